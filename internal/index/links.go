package index

import (
	"hash/maphash"
	"slices"

	"github.com/loci/loci/internal/record"
)

// links follow ids from one memory to another. They are kept only from the first
// memory that names one, so a partition of turns and notes pays nothing.
type links struct {
	slots map[idHash]int32
	facts map[idHash][]int32 // by source, ascending
}

type idHash uint64

func hashID(id string) idHash { return idHash(maphash.String(seed, id)) }

func (p *Partition) link(slot int32, h *record.Head) {
	if p.links.slots == nil {
		if h.SourceIDs == "" && h.ReplacedBy == "" {
			return
		}
		p.links = links{make(map[idHash]int32, max(p.expect, len(p.entries))), map[idHash][]int32{}}
		var other record.Head
		for s := range int32(len(p.entries)) {
			if p.entries[s].state != gone {
				p.peek(s, &other)
				p.links.slots[hashID(other.ID)] = s
			}
		}
	}
	p.links.slots[hashID(h.ID)] = slot
	for source := range h.SourceIDs.All() {
		id := hashID(source)
		if i, found := slices.BinarySearch(p.links.facts[id], slot); !found {
			p.links.facts[id] = slices.Insert(p.links.facts[id], i, slot)
		}
	}
}

func (p *Partition) unlink(slot int32) {
	if p.links.slots == nil {
		return
	}
	var h record.Head
	p.peek(slot, &h)
	if id := hashID(h.ID); p.links.slots[id] == slot {
		delete(p.links.slots, id)
	}
	for source := range h.SourceIDs.All() {
		id := hashID(source)
		if rest := slices.DeleteFunc(p.links.facts[id], func(s int32) bool { return s == slot }); len(rest) > 0 {
			p.links.facts[id] = rest
		} else {
			delete(p.links.facts, id)
		}
	}
}

// find returns the slot of an id, or -1.
func (l *links) find(id string) int32 {
	if slot, ok := l.slots[hashID(id)]; ok {
		return slot
	}
	return -1
}
