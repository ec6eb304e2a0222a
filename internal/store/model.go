package store

import (
	"context"

	"github.com/loci/loci/internal/record"
)

// Model is the embedder whose vectors count. Generation is 0 until the store has one.
type Model struct {
	Generation  int64
	Name        string
	Fingerprint string
	Unreadable  bool // it has been given a script that it cannot read
}

// Model returns the store's model.
func (s *Store) Model(ctx context.Context) (m Model, err error) {
	err = s.peek(ctx, AllTenants, func(tx *Tx) error {
		_, err := tx.query(`SELECT generation, name, fingerprint, unreadable FROM model`).one(&m.Generation, &m.Name, &m.Fingerprint, &m.Unreadable)
		return err
	})
	return m, err
}

// SetModel records m, unless the store is already at its generation or past it.
func (s *Store) SetModel(ctx context.Context, m Model) error {
	return s.Write(ctx, AllTenants, func(tx *Tx) error {
		_, err := tx.exec(`INSERT INTO model (one, generation, name, fingerprint, unreadable) VALUES (1, ?, ?, ?, 0)
			ON CONFLICT (one) DO UPDATE SET generation = excluded.generation, name = excluded.name, fingerprint = excluded.fingerprint, unreadable = 0
			WHERE model.generation < excluded.generation`, m.Generation, m.Name, m.Fingerprint)
		return err
	})
}

// MarkUnreadable sets [Model.Unreadable], and reports whether it was the first to.
func (tx *Tx) MarkUnreadable() (bool, error) {
	changed, err := tx.exec(`UPDATE model SET unreadable = 1 WHERE unreadable = 0`)
	return changed > 0, err
}

// Place names a partition in the whole store.
type Place struct{ Tenant, Part string }

// Outdated returns the partitions that hold records from before a generation.
// Generation 1 asks for those with records that have no vectors at all.
func (s *Store) Outdated(ctx context.Context, generation int64) (places []Place, err error) {
	var place Place
	err = s.peek(ctx, AllTenants, func(tx *Tx) error {
		return tx.query(`SELECT tenant, part FROM partitions WHERE oldest_generation < ? ORDER BY tenant, part`, generation).each(func() error {
			places = append(places, place)
			return nil
		}, &place.Tenant, &place.Part)
	})
	return places, err
}

// CountOutdated counts the records from before a generation.
func (s *Store) CountOutdated(ctx context.Context, generation int64) (count int, err error) {
	err = s.peek(ctx, AllTenants, func(tx *Tx) error {
		_, err := tx.query(`SELECT COUNT(*) FROM partitions p CROSS JOIN memories m
			WHERE p.oldest_generation < ? AND m.tenant = p.tenant AND m.part = p.part AND m.generation < ?`, generation, generation).one(&count)
		return err
	})
	return count, err
}

// Outdated returns up to limit records after seq that are from before a generation, in order.
func (p *Partition) Outdated(generation, seq int64, limit int) ([]*record.Record, error) {
	return records(p.tx.query(`SELECT record FROM memories WHERE tenant = ? AND part = ? AND seq > ? AND generation < ? ORDER BY seq LIMIT ?`,
		p.tx.tenant, p.name, seq, generation, limit))
}

// Regenerated notes that the partition may no longer hold records from before a generation.
func (p *Partition) Regenerated(generation int64) error {
	_, err := p.tx.query(`UPDATE partitions SET oldest_generation = (SELECT COALESCE(MIN(generation), ?) FROM memories WHERE tenant = ? AND part = ?)
		WHERE tenant = ? AND part = ? RETURNING oldest_generation`, generation, p.tx.tenant, p.name, p.tx.tenant, p.name).one(&p.oldestGeneration)
	return err
}
