package upkeep

import (
	"context"
	"errors"

	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/internal/store"
)

// embedBatch is the most that an interrupted reembed does again, and that a passing add takes on.
const embedBatch = 128

// Reembed makes the named model the store's own, and gives every memory its
// vectors. Each batch is committed, so running it again resumes. It returns how
// many memories it embedded; progress may be nil.
func (e *Engine) Reembed(ctx context.Context, model string, progress func(done, total int)) (done int, err error) {
	if err := e.Models.Switch(ctx, model); err != nil {
		return 0, err
	}
	generation, err := e.Models.Load(ctx)
	if err != nil {
		return 0, err
	}
	total, err := e.Store.CountOutdated(ctx, generation)
	if err != nil {
		return 0, err
	}
	err = e.embedOutdated(ctx, generation, func(count int) error {
		if done += count; progress != nil {
			progress(done, max(done, total))
		}
		return nil
	})
	return done, err
}

var errEnough = errors.New("enough for now")

// embedMissing embeds what was stored while the model was out of reach, or was
// left by a reembed: so many batches, or all if that is 0.
func (e *Engine) embedMissing(ctx context.Context, batches int) error {
	held, err := e.Store.Model(ctx)
	if err != nil {
		return err
	}
	if outdated, err := e.Store.Outdated(ctx, max(held.Generation, 1)); err != nil || len(outdated) == 0 {
		return err
	}
	generation, err := e.Models.Load(ctx)
	if err != nil || generation == 0 {
		return err
	}
	err = e.embedOutdated(ctx, generation, func(int) error {
		if batches--; batches == 0 {
			return errEnough
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

func (e *Engine) embedOutdated(ctx context.Context, generation int64, afterBatch func(count int) error) error {
	places, err := e.Store.Outdated(ctx, generation)
	for i := 0; err == nil && i < len(places); i++ {
		err = e.embedPartition(ctx, places[i], generation, afterBatch)
	}
	return err
}

func (e *Engine) embedPartition(ctx context.Context, place store.Place, generation int64, afterBatch func(count int) error) error {
	for after := int64(0); ; {
		var batch []*record.Record
		if err := e.Store.ReadPartition(ctx, place.Tenant, place.Part, func(p *store.Partition) (err error) {
			batch, err = p.Outdated(generation, after, embedBatch)
			return err
		}); err != nil {
			return err
		}
		if err := e.Models.Prepare(ctx, batch); err != nil {
			return err
		}
		last := len(batch) < embedBatch
		if err := e.Store.WritePartition(ctx, place.Tenant, place.Part, func(p *store.Partition) error {
			if err := rekey(p, batch); err != nil || !last {
				return err
			}
			return p.Regenerated(generation)
		}); err != nil {
			return err
		}
		if err := afterBatch(len(batch)); err != nil || last {
			return err
		}
		after = batch[len(batch)-1].Seq
	}
}

// rekey gives records their prepared keys, but for those that have been given newer ones meanwhile.
func rekey(p *store.Partition, prepared []*record.Record) error {
	ids := make([]string, len(prepared))
	for i, r := range prepared {
		ids[i] = r.ID
	}
	held, err := p.Get(ids...)
	if err != nil {
		return err
	}
	var changed []*record.Record
	for _, fresh := range prepared {
		if r := held[fresh.ID]; r != nil && r.Generation < fresh.Generation && r.SameKeys(fresh) {
			r.Keys, r.Generation = fresh.Keys, fresh.Generation
			changed = append(changed, r)
		}
	}
	return p.Put(changed...)
}
