// Package tidy finds duplicates, conflicts and stale notes, and retires them in
// ways that Restore undoes. It acts only on what it can be sure of from the
// words; what merely looks alike is a suggestion, for a person or an agent to judge.
package tidy

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/loci/loci/internal/engine/curate"
	"github.com/loci/loci/internal/engine/recall"
	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/internal/store"
	"github.com/loci/loci/memory"
)

const (
	// leastLikeness is the cosine from which two notes are worth a look.
	leastLikeness  = 0.8
	maxSuggestions = 20
	// applyBatch is how many actions share a transaction, which other writers wait for.
	applyBatch = 250
)

// Engine plans and applies the tidying of a store.
type Engine struct {
	Store  *store.Store
	Recall *recall.Engine
}

// PlanTidy implements [memory.Service].
func (e *Engine) PlanTidy(ctx context.Context, scope memory.Scope, req memory.TidyRequest) (memory.TidyPlan, error) {
	now := record.Now()
	view := record.ViewAt(now)
	view.LatestOnly, view.HideExtracted = true, true
	var memories []memory.Memory
	err := e.Recall.Each(ctx, scope, req.Filter, view, func(h *record.Head) error {
		r, err := h.Record()
		if err == nil {
			memories = append(memories, r.Memory)
		}
		return err
	})
	if err != nil {
		return memory.TidyPlan{}, err
	}
	r := newReview(memories, req.RetentionDays, now)
	pairs, err := e.Recall.NearDuplicates(ctx, scope, req.Filter, leastLikeness)
	if err != nil {
		return memory.TidyPlan{}, err
	}
	r.suggest(pairs)
	return r.plan, nil
}

// suggest lists the likest pairs that the plan leaves, the older of each to be retired.
func (r *review) suggest(pairs []recall.Pair) {
	open := map[string]*note{}
	for _, n := range r.notes {
		if !n.retired {
			open[n.ID] = n
		}
	}
	slices.SortStableFunc(pairs, func(a, b recall.Pair) int { return cmp.Compare(b.Likeness, a.Likeness) })
	for _, pair := range pairs {
		older, newer := open[pair.A], open[pair.B]
		if older == nil || newer == nil || older.context != newer.context || numbers(older.claim) != numbers(newer.claim) {
			continue
		}
		if newer.latest.Before(older.latest) {
			older, newer = newer, older
		}
		if protected(older.Memory) || !outlasts(newer.Memory, older.Memory) {
			continue
		}
		delete(open, older.ID)
		r.plan.Suggestions = append(r.plan.Suggestions, action(memory.TidySimilar, older, newer, "the later one may repeat or replace it, or both may hold"))
		if len(r.plan.Suggestions) == maxSuggestions {
			return
		}
	}
}

// numbers returns the words with digits, which in like notes mostly tell one ticket, host or day from another.
func numbers(claim []string) string {
	return join(slices.DeleteFunc(slices.Clone(claim), func(word string) bool { return !strings.ContainsAny(word, "0123456789") }))
}

// ApplyTidy implements [memory.Service]. Each action is checked again under the
// lock, so a plan that has aged, or is applied twice, does no harm.
func (e *Engine) ApplyTidy(ctx context.Context, scope memory.Scope, plan memory.TidyPlan) (memory.TidyPlan, error) {
	plan.Actions = append([]memory.TidyAction{}, plan.Actions...)
	for i, a := range plan.Actions {
		switch {
		case !slices.Contains([]memory.TidyKind{memory.TidyStale, memory.TidyDuplicate, memory.TidyConflict, memory.TidySimilar}, a.Kind):
			return memory.TidyPlan{}, memory.Invalidf("action %d has the unknown kind %.40q", i, string(a.Kind))
		case a.ID == "" || a.ID == a.KeepID || (a.Kind == memory.TidyStale) != (a.KeepID == ""):
			return memory.TidyPlan{}, memory.Invalidf("action %d needs an id and, unless it is stale, another as keep_id", i)
		}
	}
	for batch := range slices.Chunk(plan.Actions, applyBatch) {
		if err := e.Store.Write(ctx, scope.TenantName(), func(tx *store.Tx) error { return applyAll(tx, scope, batch) }); err != nil {
			return memory.TidyPlan{}, err
		}
	}
	return plan, nil
}

func applyAll(tx *store.Tx, scope memory.Scope, actions []memory.TidyAction) error {
	var ids []string
	for _, a := range actions {
		ids = append(ids, a.ID, cmp.Or(a.KeepID, a.ID))
	}
	found, err := tx.Lookup(scope, ids...)
	if err != nil {
		return err
	}
	// Partitions are locked in order, as by every other writer, and the records then read again.
	partitions := map[string]bool{}
	for _, r := range found {
		partitions[record.Partition(r.Owner)] = true
	}
	for _, name := range slices.Sorted(maps.Keys(partitions)) {
		if _, err := tx.Partition(name); err != nil {
			return err
		}
	}
	if found, err = tx.Lookup(scope, ids...); err != nil {
		return err
	}
	now := record.Now()
	for i := range actions {
		a := &actions[i]
		r, keep := found[a.ID], found[a.KeepID]
		if a.Skipped = obstacle(a, r, keep, now); a.Skipped != "" {
			continue
		}
		p, err := tx.Partition(record.Partition(r.Owner))
		if err == nil && keep != nil {
			err = curate.Supersede(p, r, keep)
		} else if err == nil {
			err = expire(p, r, now)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// obstacle says why an action no longer holds, or is "".
func obstacle(a *memory.TidyAction, r, keep *record.Record, now time.Time) string {
	switch {
	case r == nil:
		return "it is gone"
	case protected(&r.Memory):
		return "it is pinned or immutable"
	case !r.Current(now):
		return "it is already retired"
	case r.Text != a.Text:
		return "it was edited after the plan was made"
	case a.KeepID == "":
		return ""
	case keep == nil || !keep.Current(now):
		return "the one to keep is gone or retired"
	case keep.Text != a.KeepText:
		return "the one to keep was edited after the plan was made"
	case keep.Owner != r.Owner:
		return "the two have different owners"
	}
	return ""
}

func expire(p *store.Partition, r *record.Record, now time.Time) error {
	r.ExpiresOn, r.UpdatedAt = now.AddDate(0, 0, -1).Format(time.DateOnly), now
	if err := p.Put(r); err != nil {
		return err
	}
	return p.Log(r, memory.Change{Action: memory.Updated, OldText: r.Text, NewText: r.Text, At: now})
}
