package store

import (
	"time"

	"github.com/loci/loci/internal/record"
)

// Filling is an object that a model filled from memories: a profile or a structured export.
type Filling struct {
	ID            string
	Part          string // a profile's partition, which is also its ID; empty for an export
	Maker, Recipe int64
	Status, Error string
	Generations   int
	Unread        int
	UpdatedAt     time.Time
	Body          []byte // JSON, or empty
}

func (tx *Tx) filling(where string, args ...any) (f Filling, found bool, err error) {
	var updated int64
	found, err = tx.query(`SELECT id, COALESCE(part, ''), maker, recipe, status, error, generations, unread, updated_at, body FROM fillings WHERE tenant = ? AND `+where,
		append([]any{tx.tenant}, args...)...).one(&f.ID, &f.Part, &f.Maker, &f.Recipe, &f.Status, &f.Error, &f.Generations, &f.Unread, &updated, &f.Body)
	if found {
		f.UpdatedAt = record.Time(updated)
	}
	return f, found, err
}

// Profile returns the profile of the partition's user, which is blank if none is stored.
func (p *Partition) Profile() (Filling, error) {
	f, _, err := p.tx.filling(`id = ?`, p.name)
	f.ID, f.Part = p.name, p.name
	return f, err
}

// Export returns a structured export, and whether there is one.
func (tx *Tx) Export(id string) (Filling, bool, error) {
	return tx.filling(`id = ? AND part IS NULL`, id)
}

// LatestExport returns the newest structured export with a recipe, and whether there is one. A maker of 0 is any.
func (tx *Tx) LatestExport(recipe, maker int64) (Filling, bool, error) {
	return tx.filling(`part IS NULL AND recipe = ? AND (maker = ? OR CAST(? AS BIGINT) = 0) ORDER BY updated_at DESC LIMIT 1`, recipe, maker, maker)
}

// PutFilling stores or replaces a filling, and leaves its sources as they are.
func (tx *Tx) PutFilling(f Filling) error {
	var part any
	if f.Part != "" {
		part = f.Part
	}
	_, err := tx.exec(`INSERT INTO fillings (tenant, id, part, maker, recipe, status, error, generations, unread, updated_at, body) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
		ON CONFLICT (tenant, id) DO UPDATE SET recipe = excluded.recipe, status = excluded.status, error = excluded.error,
			generations = excluded.generations, unread = excluded.unread, updated_at = excluded.updated_at, body = excluded.body`,
		tx.tenant, f.ID, part, f.Maker, f.Recipe, f.Status, f.Error, f.Generations, f.Unread, record.Micros(f.UpdatedAt), append([]byte{}, f.Body...))
	return err
}

// Sources maps the ids of the memories that a model has read to the digests of their texts.
type Sources map[string]int64

// Sources returns a filling's sources.
func (tx *Tx) Sources(filling string) (Sources, error) {
	sources := Sources{}
	var id string
	var digest int64
	err := tx.query(`SELECT memory, digest FROM filling_sources WHERE tenant = ? AND filling = ?`, tx.tenant, filling).each(func() error {
		sources[id] = digest
		return nil
	}, &id, &digest)
	return sources, err
}

// SetSources replaces a stored filling's sources.
func (tx *Tx) SetSources(filling string, sources Sources) error {
	if _, err := tx.exec(`DELETE FROM filling_sources WHERE tenant = ? AND filling = ?`, tx.tenant, filling); err != nil {
		return err
	}
	var rows [][]any
	for id, digest := range sources {
		rows = append(rows, []any{tx.tenant, filling, id, digest})
	}
	return tx.execAll(`INSERT INTO filling_sources (tenant, filling, memory, digest) VALUES (?, ?, ?, ?)`, rows)
}

// Reading says that a filling's model read a memory, when its text had this digest.
type Reading struct {
	Filling, Memory string
	Digest          int64
}

// Readings returns each reading of the given memories.
func (tx *Tx) Readings(ids []string) (readings []Reading, err error) {
	var r Reading
	err = tx.query(`SELECT filling, memory, digest FROM filling_sources WHERE tenant = ? AND memory IN ?`, tx.tenant, ids).each(func() error {
		readings = append(readings, r)
		return nil
	}, &r.Filling, &r.Memory, &r.Digest)
	return readings, err
}

// EraseFillings erases fillings with their sources.
func (tx *Tx) EraseFillings(ids []string) error {
	tx.erased = true
	_, err := tx.exec(`DELETE FROM fillings WHERE tenant = ? AND id IN ?`, tx.tenant, ids)
	return err
}

// PruneExports deletes the structured exports from before the given time.
func (tx *Tx) PruneExports(before time.Time) error {
	_, err := tx.exec(`DELETE FROM fillings WHERE tenant = ? AND part IS NULL AND updated_at < ?`, tx.tenant, record.Micros(before))
	return err
}
