package port

import (
	"context"
	"errors"
	"reflect"
	"slices"

	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/internal/store"
	"github.com/loci/loci/memory"
)

// reconcile brings a held memory up to its record, which someone may have edited
// by hand or exported since. The newer of the two wins, and history keeps the other.
func (im *importer) reconcile(ctx context.Context, found *placement, h holding) error {
	patch, edited := difference(h)
	replaced := h.ReplacedBy != "" && h.stored.ReplacedBy == ""
	stale := h.stored.UpdatedAt.After(h.UpdatedAt)
	if h.undated { // it was given the present, which says nothing of its age
		stale = h.stored.UpdatedAt.After(h.stored.StoredAt)
	}
	switch {
	case h.anonymous || !edited && !replaced:
		im.report.Held++
		return nil
	case stale || h.stored.Immutable || h.stored.Pinned && h.foreign:
		im.report.Outdated++
		return nil
	}
	var err error
	if edited {
		_, err = im.Curate.Update(ctx, im.scope, h.stored.ID, patch)
	}
	if replaced && err == nil {
		err = im.markReplaced(ctx, h, found.resolve(h.part, h.ReplacedBy))
	}
	switch {
	case err == nil:
		im.report.Updated++
	case errors.Is(err, memory.ErrInvalid), errors.Is(err, memory.ErrTooLarge), errors.Is(err, memory.ErrNotFound):
		im.fail(h.index, err)
	default:
		return err
	}
	return nil
}

// difference returns the patch that would make the memory say what the record does.
func difference(h holding) (patch memory.Patch, differs bool) {
	if h.Text != h.stored.Text {
		patch.Text = &h.Text
	}
	if !slices.Equal(h.Categories, h.stored.Categories) {
		patch.Categories = &h.Categories
	}
	if !h.undated && !h.CreatedAt.Equal(h.stored.CreatedAt) {
		patch.At = h.CreatedAt
	}
	if h.ExpiresOn != h.stored.ExpiresOn {
		patch.ExpiresOn = &h.ExpiresOn
	}
	for key, value := range h.Metadata {
		if !reflect.DeepEqual(value, h.stored.Metadata[key]) {
			patch.Metadata = h.Metadata
		}
	}
	return patch, !reflect.ValueOf(patch).IsZero()
}

// markReplaced supersedes a memory by a successor that may be still to come.
func (im *importer) markReplaced(ctx context.Context, h holding, successor string) error {
	return im.Store.WritePartition(ctx, im.scope.TenantName(), h.part, func(p *store.Partition) error {
		held, err := p.Get(h.stored.ID)
		r := held[h.stored.ID]
		if err != nil || r == nil {
			return err
		}
		r.ReplacedBy, r.UpdatedAt = successor, record.Now()
		if err := p.Put(r); err != nil {
			return err
		}
		return p.Log(r, memory.Change{Action: memory.Superseded, OldText: r.Text, NewText: r.Text, OtherID: successor, At: r.UpdatedAt})
	})
}
