package feedback_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/loci/loci/internal/engine"
	"github.com/loci/loci/internal/locitest"
	"github.com/loci/loci/internal/store/storetest"
	"github.com/loci/loci/memory"
)

func TestARatingIsMaskedKeptAndReplaced(t *testing.T) {
	storetest.OnBoth(t, func(t *testing.T, db string) {
		e, ana := locitest.Open(t, engine.Options{DB: db}), memory.Scope{User: "ana"}
		id := locitest.Must(e.For(ana).Add(t.Context(), memory.AddRequest{Text: "Keeps goats"})).Results[0].ID
		locitest.Must(e.Feedback.Rate(t.Context(), ana, id, "negative", "It is postgres://app:not-a-real-pass@db.example/prod\x00"))
		got := locitest.Must(e.Feedback.Rating(t.Context(), ana, id))
		if *got.Rating != "NEGATIVE" || !strings.HasPrefix(*got.Reason, "It is") || strings.Contains(*got.Reason, "not-a-real-pass") {
			t.Errorf("got %s, %q", *got.Rating, *got.Reason)
		}
		if _, err := e.Feedback.Rate(t.Context(), ana, id, "MEH", ""); !errors.Is(err, memory.ErrInvalid) {
			t.Errorf("an unknown rating: %v", err)
		}
		if _, err := e.Feedback.Rate(t.Context(), memory.Scope{User: "bo"}, id, "POSITIVE", ""); !errors.Is(err, memory.ErrNotFound) {
			t.Errorf("another user's memory: %v", err)
		}
		locitest.Must(e.Feedback.Rate(t.Context(), ana, id, "", ""))
		if got := locitest.Must(e.Feedback.Rating(t.Context(), ana, id)); got.Rating != nil || got.Reason != nil {
			t.Errorf("after taking it back: %+v", got)
		}
	})
}
