package curate

import (
	"context"
	"maps"
	"slices"

	"github.com/loci/loci/internal/filter"
	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/internal/store"
	"github.com/loci/loci/memory"
)

// Delete implements [memory.Service].
func (e *Engine) Delete(ctx context.Context, scope memory.Scope, id string, opts memory.DeleteOptions) (memory.Deletion, error) {
	return e.DeleteMany(ctx, scope, []string{id}, opts)
}

// DeleteMany erases all of the memories or none.
func (e *Engine) DeleteMany(ctx context.Context, scope memory.Scope, ids []string, opts memory.DeleteOptions) (memory.Deletion, error) {
	var deletion memory.Deletion
	err := e.transaction(opts.DryRun)(ctx, scope.TenantName(), func(tx *store.Tx) error {
		found, err := lockAll(tx, scope, ids)
		if err != nil {
			return err
		}
		return inPartitions(tx, found, func(p *store.Partition, named []*record.Record) (err error) {
			if opts.Linked {
				if named, err = withPredecessors(p, named); err != nil {
					return err
				}
				named = slices.DeleteFunc(named, func(r *record.Record) bool { return !scope.Holds(r.Owner) })
			}
			count, err := eraseOrCount(p, named, opts.DryRun)
			deletion.Count += count
			return err
		})
	})
	if err != nil {
		return memory.Deletion{}, err
	}
	return deletion, nil
}

func (e *Engine) transaction(dryRun bool) func(context.Context, string, func(*store.Tx) error) error {
	if dryRun {
		return e.Store.Read
	}
	return e.Store.Write
}

func eraseOrCount(p *store.Partition, records []*record.Record, dryRun bool) (int, error) {
	if !dryRun {
		return Erase(p, records)
	}
	plan, err := planErasure(p, records)
	return len(plan.gone), err
}

// selection is the memories that a delete-all takes.
type selection struct {
	hint   memory.Owner
	owners func(memory.Owner) bool
	filter *filter.Filter // nil if the owners go whole
}

// DeleteAll implements [memory.Service].
func (e *Engine) DeleteAll(ctx context.Context, scope memory.Scope, req memory.DeleteAllRequest) (deletion memory.Deletion, err error) {
	scope.WithGlobal = false
	chosen, notices, err := e.choose(ctx, scope, req)
	if err != nil {
		return deletion, err
	}
	if !req.DryRun {
		if _, err := e.Store.EnsureTenant(ctx, scope.TenantName()); err != nil {
			return deletion, err
		}
	}
	deletion.Notices = notices
	err = e.transaction(req.DryRun)(ctx, scope.TenantName(), func(tx *store.Tx) error {
		receipt := store.NewEvent(memory.EventDeleteAll, memory.Owner{User: chosen.hint.User})
		holdings, err := tx.Holdings(chosen.hint)
		if err != nil {
			return err
		}
		var names []string
		for _, holding := range holdings {
			if chosen.owners(holding.Owner) {
				names = append(names, record.Partition(holding.Owner))
			}
		}
		slices.Sort(names)
		names = slices.Compact(names)
		if err := chosen.checkKeys(tx, names); err != nil {
			return err
		}
		for _, name := range names {
			p, err := tx.Partition(name)
			if err != nil {
				return err
			}
			count, err := chosen.erase(p, req.DryRun)
			if err != nil {
				return err
			}
			deletion.Count += count
		}
		if req.DryRun {
			return nil
		}
		receipt.Status, receipt.Deleted, receipt.StartedAt, receipt.CompletedAt = memory.Succeeded, deletion.Count, receipt.CreatedAt, record.Now()
		deletion.EventID = receipt.ID
		return tx.PutReceipt(receipt)
	})
	if err != nil {
		return memory.Deletion{}, err
	}
	return deletion, nil
}

func (e *Engine) choose(ctx context.Context, scope memory.Scope, req memory.DeleteAllRequest) (chosen selection, notices []string, err error) {
	if req.Everything {
		if len(req.Filter) > 0 {
			return chosen, nil, memory.Invalidf("delete everything, or what a filter matches, not both")
		}
		return selection{hint: scope.Owner(), owners: scope.Spans}, nil, nil
	}
	f, err := filter.Compile(scope, req.Filter, e.Zone)
	if err != nil {
		return chosen, nil, err
	}
	if chosen = (selection{f.Hint(), f.MatchOwner, f}); f.OwnerOnly() {
		chosen.filter = nil
	}
	if !f.Userless() {
		return chosen, nil, nil
	}
	owners, err := e.Store.Owners(ctx, scope.TenantName(), f.Hint())
	wider := f.AnyUser()
	if slices.ContainsFunc(owners, func(o memory.Owner) bool { return !f.MatchOwner(o) && wider.MatchOwner(o) }) {
		notices = []string{`memories that belong to users were left alone, since no user_id was named; name one, or "*" for all`}
	}
	return chosen, notices, err
}

// checkKeys refuses to erase memories for lacking a flat key that none of their
// owners' memories has: that is what a misspelt field looks like.
func (s selection) checkKeys(tx *store.Tx, partitions []string) error {
	if s.filter == nil {
		return nil
	}
	unseen, matched := s.filter.NegatedKeys(), false
	for _, name := range partitions {
		if len(unseen) == 0 {
			return nil
		}
		p, err := tx.Partition(name)
		if err != nil {
			return err
		}
		if _, err := p.Select(func(h *record.Head) bool {
			if s.owners(h.Owner) {
				maps.DeleteFunc(unseen, func(_ string, heldBy func(*record.Head) bool) bool { return heldBy(h) })
				matched = matched || s.filter.Match(h)
			}
			return false
		}); err != nil {
			return err
		}
	}
	if !matched || len(unseen) == 0 {
		return nil
	}
	key := slices.Min(slices.Collect(maps.Keys(unseen)))
	return memory.Invalidf("filter: %q is not a field, nor in the metadata of any of these memories, so its condition would spare none, "+
		"and nothing was deleted: correct the name, or write %q if it is right", key, "metadata."+key)
}

// erase takes the selection's share of one partition, and counts it.
func (s selection) erase(p *store.Partition, dryRun bool) (count int, err error) {
	if s.filter != nil {
		matches, err := p.Select(s.filter.Match)
		if err != nil {
			return 0, err
		}
		return eraseOrCount(p, matches, dryRun)
	}
	holdings, err := p.Holdings()
	if err != nil {
		return 0, err
	}
	var owners []memory.Owner
	for _, holding := range holdings {
		if s.owners(holding.Owner) {
			owners, count = append(owners, holding.Owner), count+holding.Memories
		}
	}
	if dryRun {
		return count, nil
	}
	if len(owners) < len(holdings) {
		// The owners who stay may have links to mend.
		owned, err := p.Owned(owners)
		if err != nil {
			return 0, err
		}
		if err := Drop(p, owned); err != nil {
			return 0, err
		}
		if err := reopenSources(p, owned); err != nil {
			return 0, err
		}
	}
	return count, p.RemoveOwners(owners)
}

// reopenSources marks as unread the surviving turns of dropped facts: those that restated
// them in another run. No fact stands for them now, so they are listed, and backfilled, again.
func reopenSources(p *store.Partition, dropped []*record.Record) error {
	var ids []string
	for _, r := range dropped {
		ids = append(ids, r.SourceIDs...)
	}
	turns, err := p.Get(ids...)
	if err != nil {
		return err
	}
	for _, turn := range turns {
		turn.Extracted = false
	}
	return p.Put(inOrder(turns)...)
}
