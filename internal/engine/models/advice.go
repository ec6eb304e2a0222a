package models

import (
	"slices"

	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/internal/store"
	"github.com/loci/loci/internal/text"
)

// UnreadableNotice is the advice for a store whose [store.Model] is Unreadable.
const UnreadableNotice = "this store's model reads English only, so Chinese, Japanese and Korean are found by keyword; " +
	"to find them by meaning too, run `loci reembed --model multilingual`"

// Advise returns a notice the first time that the store gets prepared records which its model cannot read.
func (m *Models) Advise(tx *store.Tx, records []*record.Record) ([]string, error) {
	current := m.active.Load()
	if current == nil || current.embedder == nil || !slices.ContainsFunc(records, func(r *record.Record) bool {
		return text.HasCJK(r.Text) && current.embedder.Reads(r.Text) < 0.8
	}) {
		return nil, nil
	}
	if first, err := tx.MarkUnreadable(); !first {
		return nil, err
	}
	return []string{UnreadableNotice}, nil
}
