package index

// mapFrom is the size from which a block is kept outside the Go heap, where the
// collector would reserve as much again.
const mapFrom = 64 << 10

// arena holds bytes that are appended and never changed. What it hands out is
// valid until the next call of add or free.
type arena struct {
	blockSize int
	blocks    []block
	used      int64
}

type block struct {
	data  []byte
	unmap func() // nil on the heap
}

// extent is a place in an arena.
type extent struct{ block, start, size uint32 }

// add reserves size zeroed bytes within one block. A small arena has one block, which
// grows by doubling; expect says how many bytes it will come to, if that is known.
func (a *arena) add(size, expect int) (extent, []byte) {
	last := len(a.blocks) - 1
	if last < 0 || len(a.blocks[last].data)+size > max(a.blockSize, cap(a.blocks[last].data)) {
		a.blocks = append(a.blocks, block{})
		last++
	}
	b := &a.blocks[last]
	start := len(b.data)
	if start+size > cap(b.data) {
		var grown block
		if capacity := max(2*start, start+size, expect); last == 0 && capacity < min(mapFrom, a.blockSize) {
			grown.data = make([]byte, 0, capacity)
		} else {
			grown = mapBlock(max(a.blockSize, size), a.used+int64(a.blockSize/2) <= int64(expect))
		}
		grown.data = append(grown.data, b.data...)
		*b = grown
	}
	b.data = b.data[:start+size]
	a.used += int64(size)
	return extent{uint32(last), uint32(start), uint32(size)}, b.data[start:]
}

func (a *arena) at(e extent) []byte { return a.blocks[e.block].data[e.start : e.start+e.size] }

// resident estimates the memory that the arena costs, the collector's slack included.
func (a *arena) resident() int64 {
	if len(a.blocks) > 0 && a.blocks[0].unmap == nil {
		return 2 * max(a.used, int64(cap(a.blocks[0].data)))
	}
	return a.used
}

func (a *arena) free() {
	for _, b := range a.blocks {
		if b.unmap != nil {
			b.unmap()
		}
	}
	*a = arena{}
}
