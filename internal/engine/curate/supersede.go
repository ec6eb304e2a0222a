package curate

import (
	"context"
	"slices"

	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/internal/store"
	"github.com/loci/loci/memory"
)

// Supersede marks old as replaced by successor; both are stored, and were read
// in p's transaction. Its refusals are [memory.ErrInvalid] or
// [memory.ErrConflict], and leave the transaction usable.
func Supersede(p *store.Partition, old, successor *record.Record) error {
	switch {
	case old.ID == successor.ID:
		return memory.Invalidf("memory %s cannot supersede itself", old.ID)
	case record.Partition(old.Owner) != p.Name() || record.Partition(successor.Owner) != p.Name():
		return memory.Invalidf("memories %s and %s belong to different owners, so one cannot supersede the other", old.ID, successor.ID)
	case old.Immutable:
		return immutable(old)
	case old.ReplacedBy == successor.ID:
		return nil
	}
	later, err := successors(p, successor)
	if err != nil {
		return err
	}
	if slices.Contains(idsOf(later), old.ID) {
		return memory.Errorf(memory.ErrConflict, "memory %s already supersedes %s: restore that first", old.ID, successor.ID)
	}
	old.ReplacedBy = successor.ID
	return save(p, old, memory.Change{Action: memory.Superseded, OldText: old.Text, NewText: old.Text, OtherID: successor.ID})
}

// SupersedeInOrder is [Supersede] with the link reversed if claimant was said
// before held, so that an old chat never displaces a newer one.
func SupersedeInOrder(p *store.Partition, held, claimant *record.Record) error {
	if claimant.CreatedAt.Before(held.CreatedAt) {
		return Supersede(p, claimant, held)
	}
	return Supersede(p, held, claimant)
}

// save stores a changed record with the entry for its history.
func save(p *store.Partition, r *record.Record, change memory.Change) error {
	r.UpdatedAt = record.Now()
	change.At = r.UpdatedAt
	if err := p.Put(r); err != nil {
		return err
	}
	return p.Log(r, change)
}

func immutable(r *record.Record) error {
	return memory.Errorf(memory.ErrConflict, "memory %s is immutable: it can be deleted, but not changed", r.ID)
}

// successors returns what replaced r, what replaced that, and so on.
func successors(p *store.Partition, r *record.Record) (chain []*record.Record, err error) {
	// An imported file could hold a loop.
	for seen := map[string]bool{r.ID: true, "": true}; !seen[r.ReplacedBy]; seen[r.ID] = true {
		found, err := p.Get(r.ReplacedBy)
		if r = found[r.ReplacedBy]; r == nil || err != nil {
			return chain, err
		}
		chain = append(chain, r)
	}
	return chain, nil
}

// withPredecessors returns the records with all that they superseded, transitively.
func withPredecessors(p *store.Partition, records []*record.Record) ([]*record.Record, error) {
	all, seen := slices.Clone(records), idSet(records)
	for frontier := records; len(frontier) > 0; {
		referrers, err := p.Referrers(idsOf(frontier)...)
		if err != nil {
			return nil, err
		}
		frontier = slices.DeleteFunc(referrers, func(r *record.Record) bool { return seen[r.ID] != nil || seen[r.ReplacedBy] == nil })
		for _, r := range frontier {
			all, seen[r.ID] = append(all, r), r
		}
	}
	return all, nil
}

// Supersede implements [memory.Service].
func (e *Engine) Supersede(ctx context.Context, scope memory.Scope, id, byID string) (memory.Memory, error) {
	return e.change(ctx, scope, []string{id, byID}, func(p *store.Partition, pair []*record.Record) error {
		return Supersede(p, pair[0], pair[1])
	})
}

// Restore implements [memory.Service].
func (e *Engine) Restore(ctx context.Context, scope memory.Scope, id string) (memory.Memory, error) {
	return e.change(ctx, scope, []string{id}, func(p *store.Partition, found []*record.Record) error {
		r := found[0]
		expired := r.ExpiresOn != "" && r.ExpiresOn < record.ViewAt(record.Now()).Today
		if r.ReplacedBy == "" && !expired {
			return nil
		}
		if r.ReplacedBy = ""; expired {
			r.ExpiresOn = ""
		}
		return save(p, r, memory.Change{Action: memory.Restored, OldText: r.Text, NewText: r.Text})
	})
}

// change runs fn on the locked memories, in the first one's partition, and returns that one.
func (e *Engine) change(ctx context.Context, scope memory.Scope, ids []string, fn func(*store.Partition, []*record.Record) error) (m memory.Memory, err error) {
	err = e.Store.Write(ctx, scope.TenantName(), func(tx *store.Tx) error {
		found, err := lockAll(tx, scope, ids)
		if err != nil {
			return err
		}
		return inPartitions(tx, found[:1], func(p *store.Partition, _ []*record.Record) error {
			err := fn(p, found)
			m = found[0].Memory
			return err
		})
	})
	if err != nil {
		return memory.Memory{}, err
	}
	return m, nil
}
