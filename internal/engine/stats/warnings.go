package stats

import (
	"fmt"
	"strings"
	"time"

	"github.com/loci/loci/memory"
)

const (
	// A few odd facts are noise: a warning takes this many, and a share of them all.
	fewestOdd     = 3
	vacuousShare  = 0.1
	misdatedShare = 0.25
	droppedShare  = 0.25
	// unworkedAfter is far longer than any worker takes to notice a job.
	unworkedAfter = 5 * time.Second
	behindAfter   = 5 * time.Minute
)

// causes are what the warnings quote beside the figures.
type causes struct {
	failed, waiting string // the errors of the newest such jobs
	capped, probe   error
}

func warnings(s *memory.Stats, c causes) []string {
	found := []string{}
	warn := func(when bool, format string, args ...any) {
		if when {
			found = append(found, fmt.Sprintf(format, args...))
		}
	}
	many := func(part, whole int, share float64) bool {
		return part >= fewestOdd && float64(part) >= share*float64(whole)
	}
	x, sum, q := s.Extraction, s.Extraction.Total(), s.Queue
	overdue := (time.Duration(q.OverdueSeconds) * time.Second).Round(time.Second)

	warn(len(s.Isolation.Leaks) > 0, "ISOLATION IS BROKEN: one owner can read another's memory (%s); stop serving and report this", strings.Join(s.Isolation.Leaks, "; "))
	warn(c.probe != nil, "the isolation probe could not finish: %v", c.probe)
	warn(q.Failed > 0, "jobs that have failed: %d, the last because %s; `loci jobs retry` queues them again", q.Failed, c.failed)
	warn(c.capped != nil, "%v", c.capped)
	warn(c.waiting != "" && c.capped == nil, "jobs are waiting to be tried again, because %s", c.waiting)
	warn(q.Running == 0 && overdue >= unworkedAfter,
		"jobs are waiting and nothing is working them: %d, ready for %s; run `loci jobs drain`, or keep `loci serve` running, with LOCI_LLM set", q.Pending, overdue)
	warn(q.Running > 0 && overdue >= behindAfter, "the workers are %s behind, with %d jobs waiting", overdue, q.Pending)
	warn(len(x.BarrenOwners) > 0,
		"owners whose conversations keep yielding nothing: %d; check the instructions, includes and excludes, and grade the model with `loci eval extraction`", len(x.BarrenOwners))
	warn(many(x.VacuousFacts, s.Facts, vacuousShare),
		"%d of %d facts say nothing, like \"the user asked a question\"; grade the model with `loci eval extraction`", x.VacuousFacts, s.Facts)
	warn(many(x.DatedOnProcessing, x.BackdatedFacts, misdatedShare),
		"%d of %d dated facts from earlier conversations carry the day of processing: the model goes by today's date, not the conversation's", x.DatedOnProcessing, x.BackdatedFacts)
	warn(many(sum.Dropped, sum.Dropped+sum.Facts, droppedShare),
		"%d of %d facts in the model's replies were dropped for want of a valid source or text; grade the model with `loci eval extraction`", sum.Dropped, sum.Dropped+sum.Facts)
	warn(sum.Incomplete > 0, "replies that were cut off: %d; raise LOCI_LLM_MAX_OUTPUT, then run `loci jobs backfill`", sum.Incomplete)
	return found
}
