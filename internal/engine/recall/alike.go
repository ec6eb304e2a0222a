package recall

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/loci/loci/internal/index"
	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/memory"
)

func currentView() record.View {
	view := record.ViewAt(record.Now())
	view.LatestOnly = true
	return view
}

// Nearest returns, for each prepared record, up to count current facts and notes that bear on it,
// best first, from the admitted owners of some partitions. It embeds nothing.
func (e *Engine) Nearest(ctx context.Context, tenant string, partitions []string, admits func(memory.Owner) bool,
	records []*record.Record, count int,
) ([][]*record.Record, error) {
	type near struct {
		*record.Record
		likeness float32
	}
	found := make([][]near, len(records))
	r := &reach{tenant: tenant, criteria: index.Criteria{Owner: admits, View: currentView(), NotesOnly: true}}
	for _, part := range partitions {
		err := e.visit(ctx, r, part, func(_ *index.Partition, s *index.Selection) error {
			for i, example := range records {
				nearest, err := s.Nearest(example, count)
				if err != nil {
					return err
				}
				for _, n := range nearest {
					known, err := s.Record(n.Place)
					if err != nil {
						return err
					}
					found[i] = append(found[i], near{known, n.Likeness})
				}
			}
			return ctx.Err()
		})
		if err != nil {
			return nil, err
		}
	}
	nearest := make([][]*record.Record, len(records))
	for i, all := range found {
		slices.SortStableFunc(all, func(a, b near) int { return cmp.Compare(b.likeness, a.likeness) })
		for _, n := range all[:min(len(all), count)] {
			nearest[i] = append(nearest[i], n.Record)
		}
	}
	return nearest, nil
}

// Pair is the ids of two memories that say much the same. A was stored before B.
type Pair struct {
	A, B string
	// Likeness is the cosine of their vectors or, without both, of their terms.
	Likeness float32
}

// NearDuplicates returns pairs of current facts and notes, within a partition, that are at least so alike.
func (e *Engine) NearDuplicates(ctx context.Context, scope memory.Scope, f memory.Filter, least float32) ([]Pair, error) {
	r, err := e.reach(ctx, scope, f, e.Zone, currentView())
	if err != nil {
		return nil, err
	}
	r.criteria.NotesOnly = true
	var pairs []Pair
	for _, part := range r.partitions {
		err := e.visit(ctx, r, part, func(_ *index.Partition, s *index.Selection) error {
			var a, b record.Head
			for _, twin := range s.Twins(least) {
				s.Peek(twin.A, &a)
				s.Peek(twin.B, &b)
				pairs = append(pairs, Pair{strings.Clone(a.ID), strings.Clone(b.ID), twin.Likeness})
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return pairs, nil
}
