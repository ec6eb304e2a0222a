//go:build !unix

package index

func mapBlock(capacity int) block { return block{data: make([]byte, 0, capacity)} }
