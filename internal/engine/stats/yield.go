package stats

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/loci/loci/internal/store"
	"github.com/loci/loci/memory"
)

// An owner is barren after so many adds in a row with no fact. Small talk is
// normal, so it takes more for one who has yielded before.
const (
	barrenFromStart = 5
	barrenLater     = 20
	maxBarren       = 100
)

// streak is an owner's latest run of adds that gave nothing.
type streak struct {
	adds    int
	yielded bool
}

// yields sums up the scope's recent extractions.
func yields(tx *store.Tx, scope memory.Scope, s *memory.ExtractionStats) error {
	perCall := newHistogram([]int{0, 1, 3, 7, 15}, "0", "1", "2-3", "4-7", "8-15", "16+")
	s.Days, s.FactsPerCall = []memory.ExtractionDay{}, perCall.bars
	streaks := map[memory.Owner]streak{}
	err := tx.EachExtraction(scope, func(e store.Extraction) {
		if name := e.At.Format(time.DateOnly); len(s.Days) == 0 || s.Days[len(s.Days)-1].Day != name {
			s.Days = append(s.Days, memory.ExtractionDay{Day: name})
		}
		today := &s.Days[len(s.Days)-1]
		today.Facts += e.Facts
		today.Dropped += e.Dropped
		switch e.Outcome {
		case memory.OutcomeFailed:
			today.Failed++
			return
		case memory.OutcomeStored:
			today.Stored++
		case memory.OutcomeNothing:
			today.Nothing++
		case memory.OutcomeIncomplete:
			today.Incomplete++
		}
		perCall.add(e.Facts)
		if e.Owner != (memory.Owner{Run: e.Run}) {
			e.Run = "" // a streak goes on from one conversation to the next
		}
		if run := streaks[e.Owner]; e.Facts > 0 {
			streaks[e.Owner] = streak{yielded: true}
		} else {
			streaks[e.Owner] = streak{run.adds + max(e.Adds, 1), run.yielded}
		}
	})
	maps.DeleteFunc(streaks, func(_ memory.Owner, run streak) bool {
		return run.adds < barrenFromStart || run.yielded && run.adds < barrenLater
	})
	barren := slices.SortedFunc(maps.Keys(streaks), func(a, b memory.Owner) int {
		return cmp.Or(streaks[b].adds-streaks[a].adds, slices.Compare([]string{a.User, a.Agent, a.App, a.Run}, []string{b.User, b.Agent, b.App, b.Run}))
	})
	s.BarrenOwners = append([]memory.Owner{}, barren[:min(len(barren), maxBarren)]...)
	return err
}
