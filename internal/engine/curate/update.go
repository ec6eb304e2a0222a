package curate

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/loci/loci/internal/engine/admit"
	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/internal/store"
	"github.com/loci/loci/memory"
)

// Edit is a patch for one memory.
type Edit struct {
	ID string
	memory.Patch
}

// errStale means that a memory changed while its new keys were being made.
var errStale = errors.New("the keys are stale")

// Update implements [memory.Service].
func (e *Engine) Update(ctx context.Context, scope memory.Scope, id string, patch memory.Patch) (memory.Memory, error) {
	updated, err := e.UpdateMany(ctx, scope, []Edit{{id, patch}})
	if err != nil {
		return memory.Memory{}, err
	}
	return updated[0], nil
}

// UpdateMany makes all of the edits or none, and returns the memories in their order.
func (e *Engine) UpdateMany(ctx context.Context, scope memory.Scope, edits []Edit) ([]memory.Memory, error) {
	tenant, err := e.Store.Tenant(ctx, scope.TenantName())
	if err != nil {
		return nil, err
	}
	gate := admit.Gate{KeepSecrets: tenant.KeepSecrets}
	ids, patches, masked := make([]string, len(edits)), make([]memory.Patch, len(edits)), make([]int, len(edits))
	for i, edit := range edits {
		ids[i], patches[i] = edit.ID, admitPatch(&gate, edit.Patch)
		masked[i], gate.Masked = gate.Masked, 0
	}
	if gate.Err != nil {
		return nil, gate.Err
	}
	for {
		drafts, err := e.draft(ctx, scope, ids, patches)
		if err != nil {
			return nil, err
		}
		updated := make([]memory.Memory, len(ids))
		err = e.Store.Write(ctx, scope.TenantName(), func(tx *store.Tx) error {
			found, err := lockAll(tx, scope, ids)
			for i := 0; err == nil && i < len(found); i++ {
				err = inPartitions(tx, found[i:i+1], func(p *store.Partition, _ []*record.Record) error {
					return edit(p, found, i, patches[i], drafts[i])
				})
				updated[i] = found[i].Memory
				updated[i].Masked = masked[i]
			}
			return err
		})
		if !errors.Is(err, errStale) {
			return updated, err
		}
	}
}

func admitPatch(gate *admit.Gate, patch memory.Patch) memory.Patch {
	if patch.Text == nil && patch.Metadata == nil && patch.Categories == nil && patch.At.IsZero() && patch.ExpiresOn == nil && patch.Pinned == nil {
		gate.Fail(memory.Invalidf("there is nothing to update: give a text, metadata, categories, a timestamp, an expiration date or a pin"))
	}
	if patch.Text != nil {
		patch.Text = new(gate.Statement("the text", *patch.Text))
	}
	if patch.Categories != nil {
		patch.Categories = new(gate.Categories(*patch.Categories))
	}
	if patch.ExpiresOn != nil {
		gate.Day("expiration_date", *patch.ExpiresOn)
	}
	patch.Metadata, patch.At = gate.Metadata(patch.Metadata), gate.Time("timestamp", patch.At)
	return patch
}

// draft applies the patches to a snapshot, and returns the outcome, with new
// keys, of each that needs them. No lock is held while the model works.
func (e *Engine) draft(ctx context.Context, scope memory.Scope, ids []string, patches []memory.Patch) ([]*record.Record, error) {
	drafts := make([]*record.Record, len(ids))
	var rekeyed []*record.Record
	err := e.Store.Read(ctx, scope.TenantName(), func(tx *store.Tx) error {
		found, err := findAll(tx, scope, ids)
		for i := 0; err == nil && i < len(found); i++ {
			before := *found[i]
			if err = apply(found[i], patches[i]); !before.SameKeys(found[i]) {
				drafts[i] = new(*found[i])
				rekeyed = append(rekeyed, drafts[i])
			}
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return drafts, e.Models.Prepare(ctx, rekeyed)
}

// edit patches the i-th of the batch's locked records.
func edit(p *store.Partition, batch []*record.Record, i int, patch memory.Patch, draft *record.Record) error {
	r := batch[i]
	before := *r
	if err := apply(r, patch); err != nil {
		return err
	}
	if !before.SameKeys(r) {
		if draft == nil || !draft.SameKeys(r) {
			return errStale
		}
		r.Keys, r.Generation = draft.Keys, draft.Generation
	}
	if r.Text != before.Text && len(r.SourceIDs) > 0 {
		if err := withholdSources(p, r, idSet(batch)); err != nil {
			return err
		}
	}
	return save(p, r, memory.Change{Action: memory.Updated, OldText: before.Text, NewText: r.Text})
}

// withholdSources takes an edited fact's turns out of recall, since they still say the old thing.
func withholdSources(p *store.Partition, fact *record.Record, batch map[string]*record.Record) error {
	sources, err := p.Get(fact.SourceIDs...)
	if err != nil {
		return err
	}
	for id, turn := range sources {
		if batch[id] != nil {
			turn = batch[id]
		}
		turn.Withheld = true
		if err := p.Put(turn); err != nil {
			return err
		}
	}
	return nil
}

func apply(r *record.Record, patch memory.Patch) error {
	if r.Immutable && (patch.Text != nil || patch.Metadata != nil || patch.Categories != nil || !patch.At.IsZero() || patch.ExpiresOn != nil) {
		return immutable(r)
	}
	if patch.Text != nil {
		r.Text = *patch.Text
	}
	if patch.Categories != nil {
		r.Categories = *patch.Categories
	}
	if !patch.At.IsZero() {
		// A time in UTC names no zone, so the speaker's stays.
		if r.CreatedAt = patch.At.UTC(); patch.At.Location() != time.UTC {
			_, r.Offset = patch.At.Zone()
		}
	}
	if patch.ExpiresOn != nil {
		r.ExpiresOn = *patch.ExpiresOn
	}
	if patch.Pinned != nil {
		if r.Pinned = *patch.Pinned; r.Pinned {
			r.EraseAt = time.Time{} // retention spares pins
		}
	}
	if patch.Metadata == nil {
		return nil
	}
	merged := memory.Metadata{}
	maps.Copy(merged, r.Metadata)
	maps.Copy(merged, patch.Metadata)
	limits := admit.Gate{KeepSecrets: true}
	r.Metadata = limits.Metadata(merged)
	return limits.Err
}
