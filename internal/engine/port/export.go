// Package port takes memories out of a store and puts them into one, with their
// ids, dates, links, steps and histories.
package port

import (
	"context"
	"iter"
	"slices"
	"time"

	"github.com/loci/loci/internal/engine/curate"
	"github.com/loci/loci/internal/engine/models"
	"github.com/loci/loci/internal/filter"
	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/internal/store"
	"github.com/loci/loci/memory"
)

// Engine exports from one store and imports into it.
type Engine struct {
	Store  *store.Store
	Models *models.Models
	Curate *curate.Engine
	Zone   *time.Location
}

// Export implements [memory.Service]. Memories come in the order in which they
// were stored, a page to a transaction, so that a slow reader holds nothing up.
func (e *Engine) Export(ctx context.Context, scope memory.Scope, req memory.ExportRequest) iter.Seq2[memory.Portable, error] {
	return func(yield func(memory.Portable, error) bool) {
		if err := e.export(ctx, scope, req, yield); err != nil {
			yield(memory.Portable{}, err)
		}
	}
}

func (e *Engine) export(ctx context.Context, scope memory.Scope, req memory.ExportRequest, yield func(memory.Portable, error) bool) error {
	match, err := e.compile(scope, req)
	if err != nil {
		return err
	}
	owners, err := e.Store.Owners(ctx, scope.TenantName(), match.Hint())
	if err != nil {
		return err
	}
	var parts []string
	for _, owner := range owners {
		if match.MatchOwner(owner) {
			parts = append(parts, record.Partition(owner))
		}
	}
	view := record.ViewAt(record.Now())
	view.ShowExpired, view.ShowWithheld = true, true
	keep := func(h *record.Head) bool { return view.Shows(h) && match.Match(h) }
	for _, part := range slices.Compact(parts) {
		lastTurns := map[memory.Owner]int64{}
		for seq, more := int64(0), true; more; more = seq != 0 {
			var page []memory.Portable
			if err := e.Store.ReadPartition(ctx, scope.TenantName(), part, func(p *store.Partition) (err error) {
				var records []*record.Record
				if records, seq, err = p.Scan(seq, keep); err == nil && len(records) > 0 {
					page, err = portables(p, records, lastTurns)
				}
				return err
			}); err != nil {
				return err
			}
			for _, m := range page {
				if !yield(m, nil) {
					return nil
				}
			}
		}
	}
	return nil
}

func (e *Engine) compile(scope memory.Scope, req memory.ExportRequest) (*filter.Filter, error) {
	if !req.Everything || scope.Owner() != (memory.Owner{}) {
		return filter.Compile(scope, req.Filter, e.Zone)
	}
	var anyID []any
	for _, id := range []string{"user_id", "agent_id", "app_id", "run_id"} {
		anyID = append(anyID, map[string]any{id: memory.Any})
	}
	all := memory.Filter{"OR": anyID}
	if len(req.Filter) > 0 {
		all["AND"] = []any{map[string]any(req.Filter)}
	}
	match, err := filter.Compile(scope, all, e.Zone)
	if err != nil {
		return nil, err
	}
	return match.AnyUser(), nil
}

// portables adds to records what is kept beside them. lastTurns holds the Seq of
// the turn that each conversation exported last.
func portables(p *store.Partition, records []*record.Record, lastTurns map[memory.Owner]int64) ([]memory.Portable, error) {
	var seqs []int64
	var turns []*record.Record
	for _, r := range records {
		if seqs = append(seqs, r.Seq); r.Type == memory.Episodic {
			turns = append(turns, r)
		}
	}
	histories, err := p.Changes(seqs...)
	if err != nil {
		return nil, err
	}
	ledger, err := p.LedgerOf(turns)
	if err != nil {
		return nil, err
	}
	page := make([]memory.Portable, len(records))
	for i, r := range records {
		m := &page[i]
		m.Memory, m.History, m.OwnTime = r.Memory, histories[r.Seq], ledger[r.Seq].OwnTime
		if r.StepCount > 0 {
			if m.Steps, err = p.Steps(r, 1, r.StepCount); err != nil {
				return nil, err
			}
		}
		if r.Type != memory.Episodic {
			continue
		}
		if follows := ledger[r.Seq].Follows; follows != 0 && follows < lastTurns[r.Owner] {
			answered, err := p.At(follows)
			if err != nil {
				return nil, err
			}
			if len(answered) > 0 {
				m.Follows = answered[0].ID
			}
		}
		lastTurns[r.Owner] = r.Seq
	}
	return page, nil
}
