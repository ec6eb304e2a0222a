package store

import (
	"context"
	"time"

	"github.com/loci/loci/internal/record"
)

// Due returns up to limit records whose own time for erasure has come, as Seqs by partition.
func (s *Store) Due(ctx context.Context, now time.Time, limit int) (map[Place][]int64, error) {
	return s.locate(ctx, AllTenants, `erase_at <= ? ORDER BY erase_at LIMIT ?`, record.Micros(now), limit)
}

// OldTurns is like [Store.Due], for a tenant's turns that were stored before the given time.
func (s *Store) OldTurns(ctx context.Context, tenant string, before time.Time, limit int) (map[Place][]int64, error) {
	return s.locate(ctx, tenant, `tenant = ? AND turn_stored_at < ? ORDER BY turn_stored_at LIMIT ?`, tenant, record.Micros(before), limit)
}

func (s *Store) locate(ctx context.Context, tenant, where string, args ...any) (map[Place][]int64, error) {
	found := map[Place][]int64{}
	var place Place
	var seq int64
	err := s.peek(ctx, tenant, func(tx *Tx) error {
		return tx.query(`SELECT tenant, part, seq FROM memories WHERE `+where, args...).each(func() error {
			found[place] = append(found[place], seq)
			return nil
		}, &place.Tenant, &place.Part, &seq)
	})
	return found, err
}
