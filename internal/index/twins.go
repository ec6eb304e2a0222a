package index

import (
	"cmp"
	"math"
	"slices"

	"github.com/loci/loci/internal/encoder/kernel"
	"github.com/loci/loci/internal/rank"
)

// Twin is two memories that say much the same. A was stored before B.
type Twin struct {
	A, B int32 // places
	// Likeness is the cosine of their first passages: of the vectors or, without both, of the terms.
	Likeness float32
}

const (
	// compareAll is the size up to which every pair is compared.
	compareAll = 1500
	// Beyond it, memories are sorted by the least hashes of their terms, in each of
	// so many ways, and each is compared with those that follow it closely.
	twinOrders = 12
	twinWindow = 6
	// maxTwins bounds the pairs in which one memory is the earlier.
	maxTwins = 8
)

// Twins returns pairs of selected memories that are at least so alike, in time
// that grows as n log n. In a large selection it finds those that share most of their terms.
func (s *Selection) Twins(least float32) []Twin {
	terms := s.firstTerms()
	var twins []Twin
	found := make([][]int32, len(terms))
	compare := func(a, b int32) {
		if s.slots[a] > s.slots[b] {
			a, b = b, a
		}
		if len(found[a]) == maxTwins || slices.Contains(found[a], b) {
			return
		}
		if likeness := s.likeness(a, b, terms); likeness >= least {
			found[a], twins = append(found[a], b), append(twins, Twin{a, b, likeness})
		}
	}
	size := int32(len(terms))
	if size <= compareAll {
		for a := range size {
			for b := size - 1; b > a; b-- {
				compare(a, b)
			}
		}
		return twins
	}
	type signed struct {
		signature uint64
		place     int32
	}
	order := make([]signed, size)
	for way := range uint64(twinOrders) {
		for place := range size {
			order[place] = signed{signature(terms[place], way), place}
		}
		slices.SortFunc(order, func(a, b signed) int {
			if a.signature != b.signature {
				return cmp.Compare(a.signature, b.signature)
			}
			return cmp.Compare(a.place, b.place)
		})
		for i, a := range order {
			for _, b := range order[i+1 : min(i+1+twinWindow, len(order))] {
				compare(a.place, b.place)
			}
		}
	}
	return twins
}

// signature joins four min-hashes, so that sets which share most terms tend to share a prefix.
func signature(terms []rank.Term, way uint64) (joined uint64) {
	for part := range uint64(4) {
		mix, lowest := (4*way+part+1)*0x9E3779B97F4A7C15|1, uint64(math.MaxUint64)
		for _, term := range terms {
			lowest = min(lowest, uint64(term)*mix)
		}
		joined = joined<<16 | lowest>>24&0xffff
	}
	return joined
}

// firstTerms returns the sorted terms of each place's first passage.
func (s *Selection) firstTerms() [][]rank.Term {
	p := s.p
	terms := make([][]rank.Term, len(s.slots))
	for _, c := range p.postings.table {
		if c.tail == 0 {
			continue
		}
		for block := range p.postings.blocks(c.term) {
			for _, posting := range block {
				row := int32(posting >> countBits)
				if slot := p.rows[row].slot; slot >= 0 && s.places[slot] >= 0 && p.items[slot].Row == row {
					place := s.places[slot]
					if terms[place] == nil {
						terms[place] = make([]rank.Term, 0, p.rows[row].length)
					}
					terms[place] = append(terms[place], c.term)
				}
			}
		}
	}
	for _, t := range terms {
		slices.Sort(t)
	}
	return terms
}

func (s *Selection) likeness(a, b int32, terms [][]rank.Term) float32 {
	p := s.p
	x, y := &p.items[s.slots[a]], &p.items[s.slots[b]]
	if x.Rows == 0 || y.Rows == 0 {
		return 0
	}
	if scale := p.rows[x.Row].scale * p.rows[y.Row].scale; scale != 0 {
		kernel.DotRows(p.vectorRun(x.Row, 1), p.vectorRun(y.Row, 1), s.dots[:1])
		return min(float32(s.dots[0])*scale, 1)
	}
	shared := 0
	for left, right := terms[a], terms[b]; len(left) > 0 && len(right) > 0; {
		switch {
		case left[0] < right[0]:
			left = left[1:]
		case left[0] > right[0]:
			right = right[1:]
		default:
			shared, left, right = shared+1, left[1:], right[1:]
		}
	}
	return float32(float64(shared) / math.Sqrt(float64(max(len(terms[a])*len(terms[b]), 1))))
}
