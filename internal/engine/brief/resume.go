package brief

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/loci/loci/internal/procedure"
	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/internal/store"
	"github.com/loci/loci/internal/text"
	"github.com/loci/loci/memory"
)

// resume gives the newest current procedure that the scope and the filter admit.
func (e *Engine) resume(ctx context.Context, scope memory.Scope, req memory.ContextRequest) (memory.Block, error) {
	if !req.AsOf.IsZero() {
		return memory.Block{}, memory.Invalidf("a run is resumed from its latest record: leave out as_of")
	}
	view := record.ViewAt(record.Now())
	view.LatestOnly = true
	procedures := memory.Filter{"memory_type": string(memory.Procedural)}
	if len(req.Filter) > 0 {
		procedures = memory.Filter{"AND": []any{req.Filter, procedures}}
	}
	var id string
	var newest []int64
	if err := e.Recall.Each(ctx, scope, procedures, view, func(h *record.Head) error {
		if age := []int64{h.CreatedAt, h.StoredAt}; slices.Compare(age, newest) >= 0 {
			id, newest = strings.Clone(h.ID), age
		}
		return nil
	}); err != nil {
		return memory.Block{}, err
	}

	var run *record.Record
	var steps []memory.Step
	if err := e.Store.Read(ctx, scope.TenantName(), func(tx *store.Tx) error {
		found, err := tx.Lookup(memory.Scope{}, id)
		if run = found[id]; run == nil || err != nil {
			return err
		}
		p, err := tx.Partition(record.Partition(run.Owner))
		if err != nil {
			return err
		}
		// The steps would bring back what an edit took out of the record.
		changes, err := p.Changes(run.Seq)
		if err == nil && !slices.ContainsFunc(changes[run.Seq], func(c memory.Change) bool { return c.OldText != c.NewText }) {
			steps, err = p.Steps(run, 1, run.StepCount)
		}
		return err
	}); err != nil {
		return memory.Block{}, err
	}

	block := memory.Block{IDs: []string{}}
	if run == nil {
		notices, err := e.Recall.Notices(ctx, scope, req.Filter)
		block.Notices = append(notices, "there is no record of a run to resume under these ids")
		return block, err
	}
	if block.Text = procedure.Resume(run.Memory, steps, req.Tokens); block.Text == "" {
		block.Notices = []string{fmt.Sprintf("the run's objective does not fit in %d tokens: raise the budget", req.Tokens)}
		return block, nil
	}
	block.Tokens, block.IDs = text.Tokens(block.Text), []string{run.ID}
	return block, nil
}
