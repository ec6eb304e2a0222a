//go:build unix

package index

import (
	"runtime"

	"golang.org/x/sys/unix"
)

// mapBlock returns an empty block whose pages cost nothing until they are written.
// For one that is about to be filled, it is cheaper to ask for them all at once.
func mapBlock(capacity int, filling bool) block {
	flags := unix.MAP_ANON | unix.MAP_PRIVATE
	if filling && runtime.GOOS == "linux" && (runtime.GOARCH == "amd64" || runtime.GOARCH == "arm64") {
		flags |= 0x8000 // MAP_POPULATE, which other systems lack
	}
	data, err := unix.Mmap(-1, 0, capacity, unix.PROT_READ|unix.PROT_WRITE, flags)
	if err != nil {
		return block{data: make([]byte, 0, capacity)} // the process may be out of mappings
	}
	return block{data: data[:0], unmap: func() { _ = unix.Munmap(data) }} // fails only for what is not mapped
}
