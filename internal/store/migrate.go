package store

import (
	"context"
	"embed"
	"fmt"
	"io/fs"

	"github.com/loci/loci/memory"
)

// Format is the version of the store that this loci reads and writes.
const Format = 1

//go:embed schema/*.sql
var schema embed.FS

// migrate brings the store to the current format. The usual case costs one read
// and takes no lock, since every hook starts cold.
func (s *Store) migrate(ctx context.Context) error {
	var have int
	check := func(tx *Tx) (err error) {
		if have, err = tx.conn.format(ctx); err == nil && have > Format {
			return memory.Errorf(memory.ErrConflict,
				"%s was written by a newer loci (store format %d; this one reads up to %d): upgrade loci", s.Location(), have, Format)
		}
		return err
	}
	if err := s.Read(ctx, AllTenants, check); err != nil || have == Format {
		return err
	}
	return s.Write(ctx, AllTenants, func(tx *Tx) error {
		if err := check(tx); err != nil {
			return err
		}
		for version := have + 1; version <= Format; version++ {
			script, err := migration(version)
			if err != nil {
				return err
			}
			if err := tx.conn.upgrade(ctx, script, version); err != nil {
				return fmt.Errorf("migrate %s to format %d: %w", s.Location(), version, err)
			}
		}
		return nil
	})
}

func migration(version int) (string, error) {
	names, err := fs.Glob(schema, fmt.Sprintf("schema/%d_*.sql", version))
	if err != nil {
		return "", err
	}
	var script []byte
	for _, name := range names {
		statements, err := schema.ReadFile(name)
		if err != nil {
			return "", err
		}
		script = append(script, statements...)
	}
	return string(script), nil
}
