package index

import (
	"cmp"
	"slices"

	"github.com/loci/loci/internal/rank"
	"github.com/loci/loci/internal/record"
)

// kindAnswers holds what a filter said of one owner's memories of each kind.
type kindAnswers [rank.Procedure + 1]struct{ known, matches bool }

// choose returns a bit for each slot that meets the criteria.
func (s *Selection) choose(c Criteria) (chosen []uint64) {
	p := s.p
	admitted := make([]bool, len(p.owners.values))
	for i, owner := range p.owners.values {
		admitted[i] = c.Owner == nil || c.Owner(owner)
	}
	chosen = make([]uint64, (len(p.entries)+63)/64)
	hideExtracted := c.View.HideExtracted
	c.View.HideExtracted = false // decided here, with the turn's facts in sight
	var h record.Head
	var outdated []int32
	var answers []kindAnswers
	if c.ByKind {
		answers = make([]kindAnswers, len(admitted))
	}
	narrowed, overtaken := slices.Contains(admitted, false), s.overtaken()
	for slot := range p.entries {
		e := &p.entries[slot]
		if e.state == gone || !admitted[e.owner] || c.NotesOnly && e.kind != rank.Note || c.AsOf != 0 && p.items[slot].At > c.AsOf ||
			hideExtracted && e.flags&record.Extracted != 0 && (!narrowed || !s.restatesElsewhere(int32(slot), admitted)) {
			continue
		}
		if e.state != guarded && answers != nil {
			answer := &answers[e.owner][e.kind]
			if !answer.known {
				p.peek(int32(slot), &h)
				answer.known, answer.matches = true, c.Match(&h)
			}
			if !answer.matches {
				continue
			}
		} else if e.state == guarded || c.Match != nil {
			p.peek(int32(slot), &h)
			if !s.superseded(&h) && !overtaken[int32(slot)] {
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
		chosen[slot>>6] |= 1 << (slot & 63)
	}
	for _, slot := range outdated {
		if slot >= 0 && p.entries[slot].kind == rank.Turn {
			chosen[slot>>6] &^= 1 << (slot & 63)
		}
	}
	return chosen
}

// restatesElsewhere reports whether a turn has a fact of an owner that is not
// selected, as when it restates another run's. That fact cannot stand for it in a listing.
func (s *Selection) restatesElsewhere(turn int32, admitted []bool) bool {
	var h record.Head
	s.p.peek(turn, &h)
	return slices.ContainsFunc(s.p.links.facts[hashID(h.ID)], func(fact int32) bool { return !admitted[s.p.entries[fact].owner] })
}

// overtaken returns the memories that no longer held at the selection's time, although their
// successors came later. One stored after its successor, as from an old chat, is linked to
// what was current then, so its place among that one's other forerunners is known only by date.
func (s *Selection) overtaken() map[int32]bool {
	if s.asOf == 0 {
		return nil
	}
	p := s.p
	next, late := map[int32]int32{}, map[int32]bool{}
	var h record.Head
	var held []int32
	for slot := range int32(len(p.entries)) {
		if p.entries[slot].state != guarded {
			continue
		}
		if p.peek(slot, &h); h.ReplacedBy == "" || s.superseded(&h) {
			continue
		}
		next[slot] = p.links.find(h.ReplacedBy)
		if p.items[slot].At <= s.asOf {
			held, late[slot] = append(held, slot), h.Seq > p.entries[next[slot]].seq
		}
	}
	slices.SortFunc(held, func(a, b int32) int { return cmp.Compare(p.items[b].At, p.items[a].At) })
	overtaken, newest, newestLate := map[int32]bool{}, map[int32]int64{}, map[int32]int64{}
	for _, slot := range held {
		end := slot
		for range len(next) { // an imported file could hold a loop
			successor, ok := next[end]
			if !ok {
				break
			}
			end = successor
		}
		at := p.items[slot].At
		if _, ok := newest[end]; !ok {
			newest[end] = at
		}
		lateAt, anyLate := newestLate[end]
		if overtaken[slot] = late[slot] && newest[end] > at || anyLate && lateAt > at; late[slot] && !anyLate {
			newestLate[end] = at
		}
	}
	return overtaken
}

// superseded reports whether h had been replaced at the selection's time.
func (s *Selection) superseded(h *record.Head) bool {
	if h.ReplacedBy == "" || s.asOf == 0 {
		return h.ReplacedBy != ""
	}
	successor := s.p.links.find(h.ReplacedBy)
	return successor < 0 || s.p.items[successor].At <= s.asOf
}
