package recall

import (
	"context"
	"slices"

	"github.com/loci/loci/internal/index"
	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/memory"
)

// Each calls fn with every memory that the filter matches and the view shows, partition by
// partition in the order of Seq, and stops at the first error. No lock is held during fn,
// which may read and write. The head is reused, but its strings may be kept; it has no Keys.
func (e *Engine) Each(ctx context.Context, scope memory.Scope, f memory.Filter, view record.View, fn func(*record.Head) error) error {
	r, err := e.reach(ctx, scope, f, e.Zone, view)
	if err != nil {
		return err
	}
	return e.each(ctx, r, fn)
}

// EachInScope is [Engine.Each] over all that the scope holds, as by [memory.Scope.Holds]:
// the whole tenant, if it has no id.
func (e *Engine) EachInScope(ctx context.Context, scope memory.Scope, view record.View, fn func(*record.Head) error) error {
	hint := scope.Owner()
	if scope.WithGlobal {
		hint.App = ""
	}
	r := &reach{tenant: scope.TenantName(), criteria: index.Criteria{Owner: scope.Holds, View: view}}
	if err := e.widen(ctx, r, hint, scope.User != "" || scope.Owner() == (memory.Owner{})); err != nil {
		return err
	}
	return e.each(ctx, r, fn)
}

func (e *Engine) each(ctx context.Context, r *reach, fn func(*record.Head) error) error {
	const batch = 1024
	var h record.Head
	for _, part := range r.partitions {
		var seqs []int64
		err := e.visit(ctx, r, part, func(_ *index.Partition, s *index.Selection) error {
			seqs = make([]int64, 0, s.Len())
			for place := range s.InOrder() {
				seqs = append(seqs, s.Key(place).Seq)
			}
			return nil
		})
		if err != nil {
			return err
		}
		for some := range slices.Chunk(seqs, batch) {
			blobs, err := e.blobs(ctx, r, part, some)
			if err != nil {
				return err
			}
			for _, blob := range blobs {
				if blob == nil {
					continue
				}
				if err := record.Peek(blob, &h); err != nil {
					return err
				}
				if err := fn(&h); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
