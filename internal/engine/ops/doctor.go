// Package ops examines a store and its models, for `loci doctor`.
package ops

import (
	"context"
	"errors"
	"fmt"

	"github.com/loci/loci/internal/encoder"
	"github.com/loci/loci/internal/encoder/kernel"
	"github.com/loci/loci/internal/engine/models"
	"github.com/loci/loci/internal/store"
	"github.com/loci/loci/memory"
)

// Verdict is how a check came out.
type Verdict string

// The verdicts. Only a fault means that something is broken.
const (
	OK      Verdict = "ok"
	Warning Verdict = "warning"
	Fault   Verdict = "fault"
)

// Finding is the outcome of one check. Unless all is well, Detail names the way out.
type Finding struct {
	Check   string  `json:"check"`
	Verdict Verdict `json:"status"`
	Detail  string  `json:"detail"`
}

// Report collects findings.
type Report []Finding

// Add records a finding.
func (r *Report) Add(check string, verdict Verdict, format string, args ...any) {
	*r = append(*r, Finding{check, verdict, fmt.Sprintf(format, args...)})
}

// Passed records err, if there is one, as the check's fault.
func (r *Report) Passed(check string, err error) bool {
	if err != nil {
		r.Add(check, Fault, "%v", err)
	}
	return err == nil
}

// Store reads the whole store for damage.
func (r *Report) Store(ctx context.Context, s *store.Store) {
	r.Add("store", OK, "%s, format %d", s.Location(), store.Format)
	checked, err := s.Check(ctx)
	if !r.Passed("integrity", err) {
		return
	}
	for _, damage := range checked.Damage {
		r.Add("integrity", Fault, "%s; restore a backup, or export what can be read and import it into a new store", damage)
	}
	if len(checked.Damage) == 0 {
		r.Add("integrity", OK, "every memory was read: %d", checked.Memories)
	}
	for _, risk := range checked.Risks {
		r.Add("database", Warning, "%s", risk)
	}
}

// Model tries the embedder, which should be set not to download.
func (r *Report) Model(ctx context.Context, m *models.Models) {
	name, err := m.Try(ctx)
	switch {
	case errors.Is(err, encoder.ErrNotDownloaded):
		r.Add("model", Warning, "%s is not downloaded yet, and the first add will fetch it; with no network, set LOCI_MODEL to a model's folder, or LOCI_MODEL=none", name)
	case !r.Passed("model", err):
	case name == models.None:
		r.Add("model", OK, "none: keywords alone")
	default:
		r.Add("model", OK, "%s", name)
	}
	if kernel.Name() == "go" {
		r.Add("kernels", Warning, "plain Go, as this processor lacks the instructions for the fast ones; an embedding API may be quicker")
	} else {
		r.Add("kernels", OK, "%s assembly", kernel.Name())
	}

	held, err := m.Store.Model(ctx)
	if !r.Passed("vectors", err) {
		return
	}
	if held.Unreadable {
		r.Add("languages", Warning, "%s", models.UnreadableNotice)
	}
	if missing, err := m.Store.CountOutdated(ctx, max(held.Generation, 1)); r.Passed("vectors", err) && missing > 0 {
		r.Add("vectors", Warning, "memories that have none from the store's model, and are found by keyword alone: %d; run `loci reembed`", missing)
	}
}

// Health reports on extraction, the queue and the wall between owners.
func (r *Report) Health(stats memory.Stats) {
	if stats.LLM == "" {
		r.Add("llm", OK, "none: turns and notes are kept and found; set LOCI_LLM to distil facts too")
	} else {
		r.Add("llm", OK, "%s; `loci eval extraction` tries it", stats.LLM)
	}
	r.Add("jobs", OK, "%d waiting, %d running, %d failed", stats.Queue.Pending, stats.Queue.Running, stats.Queue.Failed)
	if x := stats.Extraction; stats.Facts > 0 || len(x.Days) > 0 {
		r.Add("extraction", OK, "owners who yield nothing: %d; facts that say nothing: %d of %d; dated on the day of processing: %d of %d",
			len(x.BarrenOwners), x.VacuousFacts, stats.Facts, x.DatedOnProcessing, x.BackdatedFacts)
	}
	switch probe := stats.Isolation; {
	case len(probe.Leaks) > 0:
		r.Add("isolation", Fault, "%d of %d reads by other owners got through", len(probe.Leaks), probe.Checks)
	case probe.Checks == 0:
		r.Add("isolation", OK, "nothing to probe yet")
	default:
		r.Add("isolation", OK, "all %d reads by other owners were refused", probe.Checks)
	}
	for _, warning := range stats.Warnings {
		r.Add("health", Warning, "%s", warning)
	}
}
