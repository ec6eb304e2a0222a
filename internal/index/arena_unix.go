//go:build unix

package index

import "golang.org/x/sys/unix"

// mapBlock returns an empty block whose pages cost nothing until they are written.
func mapBlock(capacity int) block {
	data, err := unix.Mmap(-1, 0, capacity, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		return block{data: make([]byte, 0, capacity)} // the process may be out of mappings
	}
	return block{data: data[:0], unmap: func() { _ = unix.Munmap(data) }} // fails only for what is not mapped
}
