package curate

import (
	"context"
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
		for _, name := range slices.Compact(names) {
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
	}
	return count, p.RemoveOwners(owners)
}
