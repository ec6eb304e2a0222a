//go:build !unix

package index

func mapBlock(capacity int, _ bool) block { return block{data: make([]byte, 0, capacity)} }
