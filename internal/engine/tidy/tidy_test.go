package tidy_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/loci/loci/internal/engine"
	"github.com/loci/loci/internal/locitest"
	"github.com/loci/loci/memory"
)

func add(t *testing.T, s memory.Service, texts ...string) (ids []string) {
	for i, text := range texts {
		req := memory.AddRequest{Text: text, At: time.Now().AddDate(-1, 0, i)}
		if text == "Was editing cart.go" {
			req.Metadata = memory.Metadata{"type": "session_state"}
		}
		ids = append(ids, locitest.Must(s.Add(t.Context(), req)).Results[0].ID)
	}
	return ids
}

func current(t *testing.T, s memory.Service) (texts []string) {
	for _, m := range locitest.Must(s.List(t.Context(), memory.ListRequest{LatestOnly: true})).Memories {
		texts = append(texts, m.Text)
	}
	slices.Reverse(texts)
	return texts
}

func TestTidyIsReversible(t *testing.T) {
	ctx, ana := t.Context(), locitest.Open(t, engine.Options{}).For(memory.Scope{User: "ana"})
	all := []string{"Was editing cart.go", "Use tabs", "The timeout is 5 s", "I keep two goats", "We use tabs.", "The timeout is 9 s", "I own a couple of goats"}
	add(t, ana, all...)

	plan := locitest.Must(ana.PlanTidy(ctx, memory.TidyRequest{}))
	if len(plan.Suggestions) != 1 || plan.Suggestions[0].Text != all[3] || !slices.Equal(current(t, ana), all) {
		t.Fatalf("planning changed the store, or missed the goats: %+v", plan)
	}
	locitest.Must(ana.ApplyTidy(ctx, plan))
	if got := current(t, ana); !slices.Equal(got, all[3:]) {
		t.Errorf("after tidying: %q", got)
	}
	for _, action := range locitest.Must(ana.ApplyTidy(ctx, plan)).Actions {
		if action.Skipped == "" {
			t.Errorf("applied twice: %+v", action)
		}
		locitest.Must(ana.Restore(ctx, action.ID))
	}
	if got := current(t, ana); !slices.Equal(got, all) {
		t.Errorf("after restoring: %q", got)
	}
}

func TestApplyChecksAgain(t *testing.T) {
	ctx, e := t.Context(), locitest.Open(t, engine.Options{})
	ana := e.For(memory.Scope{User: "ana"})
	ids := add(t, ana, "Use tabs", "use tabs.", "Use make", "use make.", "Use git", "use git.", "Use vim", "use vim.")
	plan := locitest.Must(ana.PlanTidy(ctx, memory.TidyRequest{}))
	untouched := func(s memory.Service) {
		t.Helper()
		before := current(t, ana)
		applied := locitest.Must(s.ApplyTidy(ctx, plan))
		if len(applied.Actions) != 4 || !slices.Equal(current(t, ana), before) ||
			slices.ContainsFunc(applied.Actions, func(a memory.TidyAction) bool { return a.Skipped == "" }) {
			t.Errorf("%+v", applied.Actions)
		}
	}
	untouched(e.For(memory.Scope{User: "bo"}))

	locitest.Must(ana.Update(ctx, ids[0], memory.Patch{Pinned: new(true)}))
	locitest.Must(ana.Update(ctx, ids[2], memory.Patch{Text: new("Use just")}))
	locitest.Must(ana.Update(ctx, ids[5], memory.Patch{Text: new("Use jj")}))
	locitest.Must(ana.Delete(ctx, ids[7], memory.DeleteOptions{}))
	untouched(ana)

	plan.Actions[0].KeepID = ""
	if _, err := ana.ApplyTidy(ctx, plan); !errors.Is(err, memory.ErrInvalid) {
		t.Errorf("a duplicate of nothing: %v", err)
	}
}
