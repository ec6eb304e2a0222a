package distil

import (
	"slices"
	"strings"

	"github.com/loci/loci/internal/engine/admit"
	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/memory"
)

// account is what a job has done so far. It goes into the add's event once, at
// the end, since the event of a long add is too large to rewrite after every call.
type account struct {
	// Facts holds ids, parted by spaces, with addedMark before those that are new.
	Facts      string `json:"facts,omitempty"`
	Dropped    int    `json:"dropped,omitempty"`
	Masked     int    `json:"masked,omitempty"`
	Incomplete bool   `json:"incomplete,omitempty"` // a reply was cut off
}

const addedMark = "+"

func (a *account) note(fact *record.Record, action memory.Action) {
	if action == memory.Added {
		a.Facts += addedMark
	}
	a.Facts += fact.ID + " "
}

// plus returns the account with a later one added to it.
func (a account) plus(b account) account {
	return account{a.Facts + b.Facts, a.Dropped + b.Dropped, a.Masked + b.Masked, a.Incomplete || b.Incomplete}
}

func (a account) results() (results []memory.Result) {
	seen := map[string]bool{}
	for entry := range strings.FieldsSeq(a.Facts) {
		result := memory.Result{ID: strings.TrimPrefix(entry, addedMark), Action: memory.None}
		if result.ID != entry {
			result.Action = memory.Added
		}
		if !seen[result.ID] {
			results, seen[result.ID] = append(results, result), true
		}
	}
	return results
}

const cutOffNotice = "the model's reply was cut off, so facts may be missing; the turns are kept, and `loci jobs backfill` reads them again"

// settle ends an add's event.
func (a account) settle(event *memory.Event) {
	event.Results, event.Dropped, event.Masked = a.results(), a.Dropped, event.Masked+a.Masked
	stored := slices.ContainsFunc(event.Results, func(r memory.Result) bool { return r.Action == memory.Added })
	event.Status, event.Outcome, event.Error, event.CompletedAt = memory.Succeeded, outcome(stored, a.Incomplete), "", record.Now()
	event.Notices = append(event.Notices, admit.MaskedNotice(a.Masked)...)
	if a.Incomplete {
		event.Notices = append(event.Notices, cutOffNotice)
	}
}

func outcome(stored, incomplete bool) memory.Outcome {
	switch {
	case incomplete:
		return memory.OutcomeIncomplete
	case stored:
		return memory.OutcomeStored
	}
	return memory.OutcomeNothing
}
