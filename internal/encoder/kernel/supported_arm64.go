package kernel

import "golang.org/x/sys/cpu"

// supported lists the routines that this processor can run.
func supported() []*routines {
	if !cpu.ARM64.HasASIMDDP {
		return nil
	}
	return []*routines{&neon}
}
