package curate

import (
	"cmp"
	"maps"
	"slices"

	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/internal/store"
	"github.com/loci/loci/memory"
)

// set holds records by id.
type set = map[string]*record.Record

func idSet(records []*record.Record) set {
	byID := make(set, len(records))
	for _, r := range records {
		byID[r.ID] = r
	}
	return byID
}

func inOrder(records set) []*record.Record {
	return slices.SortedFunc(maps.Values(records), func(a, b *record.Record) int { return cmp.Compare(a.Seq, b.Seq) })
}

// erasure is what deleting some memories comes to.
type erasure struct {
	gone     set
	withheld set // turns that lose a fact but still have another
}

// planErasure adds to the named memories the facts that rest on them alone, and the turns that lose their last fact.
func planErasure(p *store.Partition, named []*record.Record) (erasure, error) {
	e := erasure{gone: idSet(named)}
	var sourceIDs []string
	for _, r := range named {
		sourceIDs = append(sourceIDs, r.SourceIDs...)
	}
	referrers, err := p.Referrers(slices.Concat(idsOf(named), sourceIDs)...)
	if err != nil {
		return e, err
	}
	stillCited := map[string]bool{}
	for _, fact := range referrers {
		if e.gone[fact.ID] != nil || len(fact.SourceIDs) == 0 {
			continue
		}
		// A note stands by itself, even if a conversation has repeated it.
		if fact.Inferred && !slices.ContainsFunc(fact.SourceIDs, func(id string) bool { return e.gone[id] == nil }) {
			e.gone[fact.ID] = fact
			continue
		}
		for _, id := range fact.SourceIDs {
			stillCited[id] = true
		}
	}
	if e.withheld, err = p.Get(sourceIDs...); err != nil {
		return e, err
	}
	for id, turn := range e.withheld {
		if e.gone[id] != nil || !stillCited[id] && turn.Type == memory.Episodic {
			e.gone[id] = turn
			delete(e.withheld, id)
		}
	}
	return e, nil
}

func (e erasure) carryOut(p *store.Partition) error {
	for _, turn := range e.withheld {
		turn.Withheld = turn.Type == memory.Episodic
	}
	if err := p.Put(inOrder(e.withheld)...); err != nil {
		return err
	}
	return Drop(p, inOrder(e.gone))
}

// Erase deletes records that were read in p's transaction as a caller's delete does, and counts all that go.
func Erase(p *store.Partition, records []*record.Record) (int, error) {
	plan, err := planErasure(p, records)
	if err != nil {
		return 0, err
	}
	return len(plan.gone), plan.carryOut(p)
}

// Drop erases just these records, as retention does: facts outlive their turns.
// Records that pointed to them are mended, so read those again before changing them.
func Drop(p *store.Partition, records []*record.Record) error {
	if len(records) == 0 {
		return nil
	}
	gone := idSet(records)
	isGone := func(id string) bool { return gone[id] != nil }
	referrers, err := p.Referrers(idsOf(records)...)
	if err != nil {
		return err
	}
	referrers = slices.DeleteFunc(referrers, func(r *record.Record) bool { return isGone(r.ID) })
	for _, r := range referrers {
		r.SourceIDs, r.LinkedIDs = slices.DeleteFunc(r.SourceIDs, isGone), slices.DeleteFunc(r.LinkedIDs, isGone)
		// The successor's own successor takes its place; with none, r is current again.
		for hops := 0; isGone(r.ReplacedBy); hops++ {
			if r.ReplacedBy = gone[r.ReplacedBy].ReplacedBy; hops > len(gone) || r.ReplacedBy == r.ID {
				r.ReplacedBy = ""
			}
		}
	}
	if err := p.Put(referrers...); err != nil {
		return err
	}
	return p.Remove(records...)
}
