package stats

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/loci/loci/internal/extract"
	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/internal/store"
	"github.com/loci/loci/memory"
)

const day = 24 * time.Hour

// owners returns the owners that the scope holds, by partition.
func (e *Engine) owners(ctx context.Context, scope memory.Scope) ([]memory.Owner, error) {
	hint := scope.Owner()
	if scope.WithGlobal {
		hint.App = ""
	}
	owners, err := e.Store.Owners(ctx, scope.TenantName(), hint)
	return slices.DeleteFunc(owners, func(o memory.Owner) bool { return !scope.Holds(o) }), err
}

// count reads the scope's memories from the store. Through the index, a whole
// tenant would push out the partitions that searches are using.
func (e *Engine) count(ctx context.Context, scope memory.Scope, s *memory.Stats) error {
	owners, err := e.owners(ctx, scope)
	if err != nil {
		return err
	}
	var partitions []string
	for _, o := range owners {
		partitions = append(partitions, record.Partition(o))
	}
	t := tally{Stats: s, view: record.ViewAt(record.Now()), gaps: newHistogram([]int{0, 7, 30, 365}, "same day", "1-7 days", "8-30 days", "31-365 days", "over a year")}
	t.view.ShowExpired = true
	s.Categories, s.Extraction.DateGaps = map[string]int{}, t.gaps.bars
	for _, name := range slices.Compact(partitions) {
		if err := e.Store.ReadPartition(ctx, scope.TenantName(), name, func(p *store.Partition) error {
			_, err := p.Select(func(h *record.Head) bool {
				if scope.Holds(h.Owner) && t.view.Shows(h) {
					t.add(h)
				}
				return false
			})
			return err
		}); err != nil {
			return err
		}
	}
	return nil
}

type tally struct {
	*memory.Stats
	view record.View
	gaps histogram
}

func (t *tally) add(h *record.Head) {
	t.Memories++
	switch {
	case h.Type == memory.Episodic:
		t.Turns++
	case h.Type == memory.Procedural:
		t.Procedures++
	case h.Flags&record.Inferred == 0:
		t.Notes++
	default:
		t.addFact(h)
	}
	if h.Flags&record.Pinned != 0 {
		t.Pinned++
	}
	if h.ReplacedBy != "" {
		t.Superseded++
	}
	if h.ExpiresOn != "" && h.ExpiresOn < t.view.Today {
		t.Expired++
	}
	for category := range h.Categories.All() {
		t.Categories[strings.Clone(category)]++
	}
	age, _ := slices.BinarySearch([]int64{7, 30, 90}, (t.view.Now-h.CreatedAt)/day.Microseconds()+1)
	t.Ages[age]++
}

func (t *tally) addFact(h *record.Head) {
	t.Facts++
	if extract.Vacuous(h.Text) {
		t.Extraction.VacuousFacts++
	}
	about, err := time.Parse(time.DateOnly, h.Date)
	if err != nil {
		return // it has no date
	}
	dayOf := func(micros int64) time.Time {
		return record.Time(micros).Add(time.Duration(h.Offset) * time.Second).Truncate(day)
	}
	processed := dayOf(h.StoredAt)
	t.gaps.add(int(processed.Sub(about).Abs() / day))
	if processed.After(dayOf(h.CreatedAt)) {
		t.Extraction.BackdatedFacts++
		if about.Equal(processed) {
			t.Extraction.DatedOnProcessing++
		}
	}
}
