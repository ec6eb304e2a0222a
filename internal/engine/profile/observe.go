package profile

import (
	"maps"
	"slices"

	"github.com/loci/loci/internal/jobs"
	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/internal/store"
	"github.com/loci/loci/memory"
)

// refreshEvery is how many new messages and notes call for a refresh.
const refreshEvery = 10

// observe erases what drew on a commit's deleted and reworded memories, and queues a refresh when one is due.
func (e *Engine) observe(p *store.Partition, mutations []store.Mutation) error {
	stale, err := staleFillings(p.Tx(), mutations)
	if err != nil {
		return err
	}
	if len(stale) > 0 {
		if err := e.erase(p, stale); err != nil {
			return err
		}
	}
	said := 0
	for _, m := range mutations {
		if m.Action == memory.Added && !m.Record.Inferred && m.Record.User != "" {
			said++
		}
	}
	if said == 0 || e.model == nil {
		return nil
	}
	return e.count(p, said)
}

// staleFillings returns the ids of the fillings that may hold words which the mutations took away.
func staleFillings(tx *store.Tx, mutations []store.Mutation) ([]string, error) {
	// What each touched memory now says: nothing, if it is gone or withheld.
	const nothing = -1
	digests := map[string]int64{}
	var sources []string
	for _, m := range mutations {
		switch m.Action {
		case memory.Deleted:
			digests[m.Record.ID] = nothing
		case memory.Updated:
			digests[m.Record.ID] = record.Digest(m.Record.Text)
		default:
			continue
		}
		sources = append(sources, m.Record.SourceIDs...)
	}
	if len(digests) == 0 {
		return nil, nil
	}
	// The model may have read a turn before its fact was drawn from it.
	turns, err := tx.Lookup(memory.Scope{}, sources...)
	if err != nil {
		return nil, err
	}
	for id, turn := range turns {
		if turn.Withheld {
			digests[id] = nothing
		}
	}
	readings, err := tx.Readings(slices.Collect(maps.Keys(digests)))
	stale := map[string]bool{}
	for _, r := range readings {
		if r.Digest != digests[r.Memory] {
			stale[r.Filling] = true
		}
	}
	return slices.Sorted(maps.Keys(stale)), err
}

// erase deletes fillings. If the partition's profile is one, and its user remains, it is built again.
func (e *Engine) erase(p *store.Partition, ids []string) error {
	old, err := p.Profile()
	if err != nil {
		return err
	}
	if err := p.Tx().EraseFillings(ids); err != nil || !slices.Contains(ids, old.ID) {
		return err
	}
	if holdings, err := p.Holdings(); err != nil || len(holdings) == 0 {
		return err
	}
	return e.enqueue(p, store.Filling{ID: old.ID, Part: old.Part, Generations: old.Generations}, jobs.Spec{Burst: true})
}

func (e *Engine) count(p *store.Partition, said int) error {
	s, err := p.Tx().ProfileSettings()
	if err != nil || !e.builds(s) {
		return err
	}
	f, err := p.Profile()
	if err != nil {
		return err
	}
	if f.Unread += said; f.Unread < refreshEvery {
		return p.Tx().PutFilling(f)
	}
	return e.enqueue(p, f, jobs.Spec{Burst: true})
}

// enqueue queues a refresh of the partition's profile f. One that is built stays readable as it is.
func (e *Engine) enqueue(p *store.Partition, f store.Filling, spec jobs.Spec) error {
	if f.Unread = 0; f.Status != succeeded {
		f.Status, f.Error = pending, ""
	}
	if err := p.Tx().PutFilling(f); err != nil {
		return err
	}
	spec.Kind = jobKind
	spec.Owner.User, _ = userOf(p.Name())
	_, err := e.queue.Enqueue(p.Tx(), spec)
	return err
}
