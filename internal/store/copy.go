package store

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/loci/loci/memory"
)

// copyBatchBytes bounds the rows that a copy holds at once.
const copyBatchBytes = 4 << 20

// CopyTo copies a snapshot of the whole store into an empty one, and returns
// the rows of each table. It reads the copy back and compares it before it
// commits, so the other store ends up whole or empty. progress hears of memories.
func (s *Store) CopyTo(ctx context.Context, other *Store, progress func(done, total int)) (map[string]int, error) {
	tables, err := allTables()
	if err != nil {
		return nil, err
	}
	rows := map[string]int{}
	err = s.Read(ctx, AllTenants, func(from *Tx) error {
		var memories int
		if _, err := from.query(`SELECT COUNT(*) FROM memories`).one(&memories); err != nil {
			return err
		}
		return other.Write(ctx, AllTenants, func(to *Tx) error {
			if used, err := to.query(`SELECT 1 FROM tenants LIMIT 1`).one(new(int)); used {
				return memory.Errorf(memory.ErrConflict, "%s is not empty: copy into a new file or database", other.Location())
			} else if err != nil {
				return err
			}
			if _, err := to.exec(`DELETE FROM model`); err != nil {
				return err
			}
			for _, t := range tables {
				rows[t.name], err = copyTable(t, from, to, func(done int) {
					if t.name == "memories" {
						progress(done, memories)
					}
				})
				if err != nil {
					return fmt.Errorf("copy the table %s: %w", t.name, err)
				}
			}
			return nil
		})
	})
	return rows, err
}

func copyTable(t table, from, to *Tx, progress func(done int)) (int, error) {
	var sent, stored checksum
	var batch [][]any
	flushed, insert := 0, t.insert()
	flush := func() error {
		err := to.execAll(insert, batch)
		batch, flushed = nil, sent.bytes
		progress(sent.rows)
		return err
	}
	err := t.eachRow(from, func(values []any) error {
		sent.add(values)
		if batch = append(batch, values); sent.bytes-flushed < copyBatchBytes {
			return nil
		}
		return flush()
	})
	if err == nil {
		err = flush()
	}
	// With no statistics, PostgreSQL would check each later table's keys by reading a whole partition.
	if err == nil && IsPostgres(to.store.Location()) {
		_, err = to.exec(`ANALYZE ` + t.name)
	}
	if err == nil {
		err = t.eachRow(to, func(values []any) error { stored.add(values); return nil })
	}
	if err == nil && stored != sent {
		err = fmt.Errorf("the %d rows read back differ from the %d sent", stored.rows, sent.rows)
	}
	return sent.rows, err
}

// checksum sums rows' hashes, so that their order does not matter.
type checksum struct {
	rows, bytes int
	sum         uint64
}

func (c *checksum) add(values []any) {
	var row []byte
	for _, value := range values {
		if blob, ok := value.([]byte); ok {
			row = append(fmt.Appendf(row, "%d:", len(blob)), blob...)
		} else {
			row = fmt.Appendf(row, "%#v,", value)
		}
	}
	hash := sha256.Sum256(row)
	c.rows, c.bytes, c.sum = c.rows+1, c.bytes+len(row), c.sum+binary.BigEndian.Uint64(hash[:])
}

// Backup writes a snapshot of the store, which may be in use, to a new SQLite
// file, and checks it. The file appears whole or not at all.
func (s *Store) Backup(ctx context.Context, path string, log *slog.Logger, progress func(done, total int)) (result Integrity, err error) {
	if _, err := os.Lstat(path); err == nil {
		return result, memory.Errorf(memory.ErrConflict, "%s exists: name a new file", path)
	}
	folder, err := os.MkdirTemp(filepath.Dir(path), ".loci-backup-")
	if err != nil {
		return result, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(folder)) }()
	draft := filepath.Join(folder, "draft.db")
	// SQLite copies its own pages much faster than rows can be.
	if file, ok := s.db.(*sqliteDB); ok {
		if err := file.copyPages(ctx, draft); err != nil {
			return result, err
		}
	}
	backup, err := Open(ctx, draft, log)
	if err != nil {
		return result, err
	}
	if IsPostgres(s.Location()) {
		_, err = s.CopyTo(ctx, backup, progress)
	}
	if err == nil {
		result, err = backup.Check(ctx)
	}
	if err := errors.Join(err, backup.Close()); err != nil {
		return result, err
	}
	// Closing moves the log into the file, unless the disk is full.
	if _, err := os.Stat(draft + "-wal"); err == nil {
		return result, fmt.Errorf("%s could not be written whole: is the disk full?", path)
	}
	return result, os.Rename(draft, path)
}

func (db *sqliteDB) copyPages(ctx context.Context, path string) error {
	if err := createPrivate(path); err != nil {
		return err
	}
	held, err := db.readers.Acquire(ctx)
	if err != nil {
		return err
	}
	defer held.Release()
	return db.explain(ctx, held.Value().conn.Backup("main", fileURI(path)))
}
