package kernel

import "golang.org/x/sys/cpu"

// supported lists the routines that this processor can run, fastest first.
func supported() []*routines {
	switch x := &cpu.X86; {
	case !x.HasAVX2 || !x.HasFMA:
		return nil
	case x.HasAVX512VNNI && x.HasAVX512BW && x.HasAVX512DQ && x.HasAVX512VL:
		return []*routines{&vnni, &avx2}
	default:
		return []*routines{&avx2}
	}
}
