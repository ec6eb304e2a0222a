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
	// AsOf, unless 0, hides what was said later, and makes current again what was superseded later.
	AsOf int64
	// NotesOnly leaves out turns and procedures.
	NotesOnly bool
}

// Selection is the memories of a partition that meet some criteria. Each has a
// place: turns come first, conversation by conversation, and then the rest, all in
// the order of Seq. It is valid for as long as the partition does not change.
type Selection struct {
	p      *Partition
	asOf   int64
	places []int32 // by slot; -1 if not selected
	slots  []int32 // by place
	turns  int
	// starts holds the first place of each conversation.
	starts []int32

	byOwner  []int32 // scratch
	sessions []int32
	dots     []int32
}

var selections = sync.Pool{New: func() any { return new(Selection) }}

// Select applies criteria. Call [Selection.Release] when done.
func (p *Partition) Select(c Criteria) *Selection {
	s := selections.Get().(*Selection)
	s.p, s.asOf = p, c.AsOf
	s.choose(c)
	s.arrange()
	return s
}

// Release ends the use of a selection.
func (s *Selection) Release() {
	s.p = nil
	selections.Put(s)
}

func sized[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

// choose sets places to 0 for what is selected and -1 for the rest.
func (s *Selection) choose(c Criteria) {
	p := s.p
	s.byOwner = sized(s.byOwner, len(p.owners.values))
	for i, owner := range p.owners.values {
		if s.byOwner[i] = 0; c.Owner != nil && !c.Owner(owner) {
			s.byOwner[i] = -1
		}
	}
	s.places = sized(s.places, len(p.entries))
	var h record.Head
	var outdated []int32
	for i := range p.entries {
		e, slot := &p.entries[i], int32(i)
		s.places[i] = -1
		if e.state == gone || s.byOwner[e.owner] < 0 || c.NotesOnly && e.kind != rank.Note ||
			c.View.HideExtracted && e.flags&record.Extracted != 0 || c.AsOf != 0 && p.items[i].At > c.AsOf {
			continue
		}
		if e.state == guarded || c.Match != nil {
			p.peek(slot, &h)
			if !s.superseded(&h) {
				h.ReplacedBy = ""
			} else if c.View.LatestOnly {
				for source := range h.SourceIDs.All() {
					outdated = append(outdated, p.links.find(source))
				}
			}
			if !c.View.Shows(&h) || c.Match != nil && !c.Match(&h) {
				continue
			}
		}
		s.places[i] = 0
	}
	for _, slot := range outdated {
		if slot >= 0 && p.entries[slot].kind == rank.Turn {
			s.places[slot] = -1
		}
	}
}

// superseded reports whether h had been replaced at the selection's time.
func (s *Selection) superseded(h *record.Head) bool {
	if h.ReplacedBy == "" || s.asOf == 0 {
		return h.ReplacedBy != ""
	}
	successor := s.p.links.find(h.ReplacedBy)
	return successor < 0 || s.p.items[successor].At <= s.asOf
}

// arrange gives the chosen their places, by a counting sort on conversations.
func (s *Selection) arrange() {
	entries := s.p.entries
	for i := range s.byOwner {
		s.byOwner[i] = -1
	}
	var sizes []int32
	total := 0
	for slot, place := range s.places {
		if place < 0 {
			continue
		}
		if total++; entries[slot].kind == rank.Turn {
			conversation := &s.byOwner[entries[slot].owner]
			if *conversation < 0 {
				*conversation, sizes = int32(len(sizes)), append(sizes, 0)
			}
			sizes[*conversation]++
		}
	}
	s.starts = s.starts[:0]
	var rest int32
	for i, size := range sizes {
		s.starts, sizes[i] = append(s.starts, rest), rest
		rest += size
	}
	s.turns, s.slots = int(rest), sized(s.slots, total)
	for slot, place := range s.places {
		if place < 0 {
			continue
		}
		next := &rest
		if e := &entries[slot]; e.kind == rank.Turn {
			next = &sizes[s.byOwner[e.owner]]
		}
		s.places[slot], s.slots[*next] = *next, int32(slot)
		*next++
	}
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
	if p.peek(slot, &h); !c.View.Shows(&h) || c.Owner != nil && !c.Owner(h.Owner) || c.Match != nil && !c.Match(&h) {
		return nil
	}
	return bytes.Clone(p.blobs.at(p.entries[slot].blob))
}
