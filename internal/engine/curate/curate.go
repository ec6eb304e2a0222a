// Package curate reads, edits, supersedes and erases the memories that are held.
package curate

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/loci/loci/internal/engine/models"
	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/internal/store"
	"github.com/loci/loci/memory"
)

// Engine curates one store.
type Engine struct {
	Store  *store.Store
	Models *models.Models
	Zone   *time.Location
}

// inspect runs fn on a snapshot that holds the memory.
func (e *Engine) inspect(ctx context.Context, scope memory.Scope, id string, fn func(*store.Partition, *record.Record) error) error {
	return e.Store.Read(ctx, scope.TenantName(), func(tx *store.Tx) error {
		p, r, err := tx.FindWithPartition(scope, id)
		if err != nil {
			return err
		}
		return fn(p, r)
	})
}

// findAll returns the memories with the given ids or prefixes, in that order.
// One named twice is the same record both times.
func findAll(tx *store.Tx, scope memory.Scope, ids []string) ([]*record.Record, error) {
	if len(ids) > memory.MaxBatch {
		return nil, memory.Invalidf("a batch holds %d memories; the limit is %d", len(ids), memory.MaxBatch)
	}
	byID := map[string]*record.Record{}
	found := make([]*record.Record, len(ids))
	for i, id := range ids {
		r, err := tx.Find(scope, id)
		if err != nil {
			return nil, err
		}
		if byID[r.ID] == nil {
			byID[r.ID] = r
		}
		found[i] = byID[r.ID]
	}
	return found, nil
}

// lockAll locks the partitions of the memories, and returns the memories as they are under those locks.
func lockAll(tx *store.Tx, scope memory.Scope, ids []string) ([]*record.Record, error) {
	found, err := findAll(tx, scope, ids)
	if err != nil {
		return nil, err
	}
	if err := inPartitions(tx, found, func(*store.Partition, []*record.Record) error { return nil }); err != nil {
		return nil, err
	}
	locked, err := tx.Lookup(scope, idsOf(found)...)
	if err != nil {
		return nil, err
	}
	for i, r := range found {
		if found[i] = locked[r.ID]; found[i] == nil {
			return nil, store.NoMemory(r.ID)
		}
	}
	return found, nil
}

// inPartitions calls fn for each partition with its share of the records, in the order that avoids deadlock.
func inPartitions(tx *store.Tx, records []*record.Record, fn func(*store.Partition, []*record.Record) error) error {
	shares := map[string][]*record.Record{}
	for _, r := range records {
		name := record.Partition(r.Owner)
		shares[name] = append(shares[name], r)
	}
	for _, name := range slices.Sorted(maps.Keys(shares)) {
		p, err := tx.Partition(name)
		if err != nil {
			return err
		}
		if err := fn(p, shares[name]); err != nil {
			return err
		}
	}
	return nil
}

func idsOf(records []*record.Record) []string {
	ids := make([]string, len(records))
	for i, r := range records {
		ids[i] = r.ID
	}
	return ids
}
