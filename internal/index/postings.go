package index

import (
	"iter"
	"math/bits"
	"math/rand/v2"

	"github.com/loci/loci/internal/rank"
)

// A posting is a row and, in its low bits, how often the term occurs there, less one.
const countBits = 3

// The postings of a term lie in a chain of blocks, each twice the size of the one
// before up to a limit, and each followed by the position of the next.
const (
	firstBlock   = 2
	largestBlock = 128
)

// postings finds the rows that hold a term. It only grows: readers skip dead rows.
type postings struct {
	table []chain // open addressing
	terms int
	mix   uint64 // random, so that no text can be made to crowd the table
	words []uint32
}

type chain struct {
	term       rank.Term
	head, tail uint32 // in words; tail is 0 in an empty cell
	// first is the term's row in the earliest memory that has it, or -1.
	first      int32
	size, left uint8 // of the last block
}

func (p *postings) cell(term rank.Term) *chain {
	mask := uint64(len(p.table) - 1)
	for i := uint64(term) * p.mix >> bits.LeadingZeros64(mask); ; i = (i + 1) & mask {
		if c := &p.table[i]; c.term == term || c.tail == 0 {
			return c
		}
	}
}

// reserve makes room for the usual terms of so many memories.
func (p *postings) reserve(memories int) {
	p.words = make([]uint32, 0, 24*memories)
	p.resize(1 << bits.Len(uint(min(memories, 1<<15))))
}

func (p *postings) resize(cells int) {
	old := p.table
	p.table, p.mix = make([]chain, max(cells, 16)), rand.Uint64()|1
	for _, c := range old {
		if c.tail != 0 {
			*p.cell(c.term) = c
		}
	}
}

// add records that a row holds a term, and returns the term's chain.
func (p *postings) add(term rank.Term, row int32, count uint8) *chain {
	if 4*p.terms >= 3*len(p.table) {
		p.resize(2 * len(p.table))
	}
	c := p.cell(term)
	if c.left == 0 {
		next := uint32(len(p.words))
		if c.tail == 0 {
			*c = chain{term: term, head: next, first: -1, size: firstBlock}
			p.terms++
		} else {
			p.words[c.tail] = next
			c.size = uint8(min(2*int(c.size), largestBlock))
		}
		p.words = append(p.words, make([]uint32, int(c.size)+1)...)
		c.tail, c.left = next, c.size
	}
	p.words[c.tail] = uint32(row)<<countBits | uint32(min(count, 1<<countBits)-1)
	c.tail++
	c.left--
	return c
}

// blocks yields a term's postings, in ascending rows.
func (p *postings) blocks(term rank.Term) iter.Seq[[]uint32] {
	return func(yield func([]uint32) bool) {
		if p.terms == 0 {
			return
		}
		c := p.cell(term)
		for at, size := c.head, uint32(firstBlock); c.tail != 0; at, size = p.words[at+size], min(2*size, largestBlock) {
			if c.tail <= at+size {
				yield(p.words[at:c.tail])
				return
			}
			if !yield(p.words[at : at+size]) {
				return
			}
		}
	}
}
