package index

import (
	"bytes"
	"iter"
	"slices"
	"sync"

	"github.com/loci/loci/internal/rank"
	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/memory"
)

// Criteria say which of a partition's memories a read concerns.
type Criteria struct {
	Owner func(memory.Owner) bool // nil admits all
	Match func(*record.Head) bool // nil admits all
	View  record.View
	// ByKind says that Match looks at the owner and the type alone, so that one answer serves for many.
	ByKind bool
	// AsOf, unless 0, hides what was said later, and makes current again what was superseded later.
	AsOf int64
	// NotesOnly leaves out turns and procedures.
	NotesOnly bool
}

// Selection is the memories of a partition that meet some criteria. Each has a
// place: turns come first, conversation by conversation, and then the rest, all in
// the order of Seq. It is valid for as long as the partition does not change.
type Selection struct {
	*layout
	p    *Partition
	asOf int64
	dots [scanStrip]int32
}

// layout is what follows from which memories were chosen. A partition keeps the
// last one, since most reads choose what the one before did.
type layout struct {
	chosen []uint64 // a bit for each slot
	places []int32  // by slot; -1 if not chosen
	slots  []int32  // by place
	turns  int
	starts []int32 // the first place of each conversation

	pooled sync.Once
	pool   rank.Pool
}

// Select applies criteria.
func (p *Partition) Select(c Criteria) *Selection {
	s := &Selection{p: p, asOf: c.AsOf}
	chosen := s.choose(c)
	if s.layout = p.lastLayout.Load(); s.layout == nil || !slices.Equal(s.chosen, chosen) {
		s.layout = p.arrange(chosen)
		p.lastLayout.Store(s.layout)
	}
	return s
}

// arrange gives the chosen their places, by a counting sort on conversations.
func (p *Partition) arrange(chosen []uint64) *layout {
	l := &layout{chosen: chosen, places: make([]int32, len(p.entries))}
	// Groups are numbered from 1 as they appear; group 0 is all that is not a turn.
	groups, sizes := make([]int32, len(p.owners.values)), []int32{0}
	for slot := range p.entries {
		var group int32
		if chosen[slot>>6]&(1<<(slot&63)) == 0 {
			l.places[slot] = -1
			continue
		}
		if e := &p.entries[slot]; e.kind == rank.Turn {
			if group = groups[e.owner]; group == 0 {
				group, sizes = int32(len(sizes)), append(sizes, 0)
				groups[e.owner] = group
			}
		}
		l.places[slot] = group
		sizes[group]++
	}
	next := make([]int32, len(sizes))
	for group := 1; group < len(sizes); group++ {
		next[group] = next[0]
		next[0] += sizes[group]
	}
	l.turns, l.starts, l.slots = int(next[0]), slices.Clone(next[1:]), make([]int32, next[0]+sizes[0])
	for slot, group := range l.places {
		if group >= 0 {
			l.places[slot], l.slots[next[group]] = next[group], int32(slot)
			next[group]++
		}
	}
	return l
}

// Len counts the selected memories.
func (s *Selection) Len() int { return len(s.slots) }

// Key orders memories in time without reading them.
type Key struct{ At, Seq int64 }

// Key returns the key of the memory at a place.
func (s *Selection) Key(place int32) Key {
	slot := s.slots[place]
	return Key{s.p.items[slot].At, s.p.entries[slot].seq}
}

// Flags returns the flags of the memory at a place.
func (s *Selection) Flags(place int32) record.Flags { return s.p.entries[s.slots[place]].flags }

// IsTurn reports whether the memory at a place is a turn.
func (s *Selection) IsTurn(place int32) bool { return int(place) < s.turns }

// Record returns a copy of the memory at a place, without its keys.
func (s *Selection) Record(place int32) (*record.Record, error) {
	return record.Unpack(s.p.blobs.at(s.p.entries[s.slots[place]].blob))
}

// Peek points h at the memory at a place, inside the partition.
func (s *Selection) Peek(place int32, h *record.Head) { s.p.peek(s.slots[place], h) }

// InOrder yields the places in the order of Seq.
func (s *Selection) InOrder() iter.Seq[int32] {
	return func(yield func(int32) bool) {
		for _, place := range s.places {
			if place >= 0 && !yield(place) {
				return
			}
		}
	}
}

// NewestFirst yields the places by when they were said, and then by Seq.
func (s *Selection) NewestFirst() iter.Seq[int32] {
	return func(yield func(int32) bool) {
		for _, slot := range slices.Backward(s.p.timeline.oldestFirst(s.p.items)) {
			if place := s.places[slot]; place >= 0 && !yield(place) {
				return
			}
		}
	}
}

// Beside returns the turn that is step places from another in its conversation, or -1.
func (s *Selection) Beside(place, step int32) int32 {
	other := place + step
	if other < 0 || !s.IsTurn(place) || !s.IsTurn(other) || s.p.entries[s.slots[other]].owner != s.p.entries[s.slots[place]].owner {
		return -1
	}
	return other
}

// Blob returns a copy of the packed record with a Seq, without its keys. It is for what
// was selected a moment ago, and is nil if that has since gone or ceased to match.
func (p *Partition) Blob(seq int64, c Criteria) []byte {
	slot := p.slotOf(seq)
	if slot < 0 || p.entries[slot].state == gone {
		return nil
	}
	var h record.Head
	c.View.HideExtracted = false // the selection decided that
	if p.peek(slot, &h); !c.View.Shows(&h) || c.Owner != nil && !c.Owner(h.Owner) || c.Match != nil && !c.Match(&h) {
		return nil
	}
	return bytes.Clone(p.blobs.at(p.entries[slot].blob))
}
