// Package store keeps memories in SQLite or PostgreSQL. The SQL is written
// once, and only ever selects by tenant and owner: filters and ranking belong
// to the index, so that both databases answer alike.
package store

import (
	"context"
	"errors"
	"log/slog"
	"strings"
)

// AllTenants opens a transaction across tenants, for the queue, keys and upkeep.
const AllTenants = "*"

// Store is an open database. It is safe for concurrent use, also by several processes.
type Store struct {
	db        dialect
	observers []Observer
}

// Observer runs inside each commit that changed a partition's memories or events.
type Observer func(p *Partition, mutations []Mutation) error

// IsPostgres reports whether location is a PostgreSQL URL rather than a file's path.
func IsPostgres(location string) bool {
	return strings.HasPrefix(location, "postgres://") || strings.HasPrefix(location, "postgresql://")
}

// Open opens the store at a path or postgres:// URL, creating or migrating it as needed.
func Open(ctx context.Context, location string, log *slog.Logger) (*Store, error) {
	open := openSQLite
	if IsPostgres(location) {
		open = openPostgres
	}
	db, err := open(ctx, location, log)
	if err != nil {
		return nil, err
	}
	s := &Store{db: db}
	if err := s.migrate(ctx); err != nil {
		return nil, errors.Join(err, db.close())
	}
	return s, nil
}

// Close releases the database.
func (s *Store) Close() error { return s.db.close() }

// Location names the store in messages, without any password.
func (s *Store) Location() string { return s.db.location() }

// Observe adds an observer. Call it before the first write.
func (s *Store) Observe(observer Observer) { s.observers = append(s.observers, observer) }

// Read runs fn on a snapshot of one tenant.
func (s *Store) Read(ctx context.Context, tenant string, fn func(*Tx) error) error {
	return s.transact(ctx, snapshot, tenant, fn)
}

// Write runs fn in a transaction on one tenant, which is on disk when Write
// returns nil. It is the one commit path. fn must not call a model, nor Write.
func (s *Store) Write(ctx context.Context, tenant string, fn func(*Tx) error) error {
	return s.transact(ctx, write, tenant, fn)
}

// peek is Read for a single statement, which needs no transaction around it.
func (s *Store) peek(ctx context.Context, tenant string, fn func(*Tx) error) error {
	return s.transact(ctx, single, tenant, fn)
}

func (s *Store) transact(ctx context.Context, mode mode, tenant string, fn func(*Tx) error) (err error) {
	conn, err := s.db.begin(ctx, mode, tenant)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, conn.release()) }()
	tx := &Tx{ctx: ctx, tenant: tenant, store: s, conn: conn, writing: mode == write}
	if err := fn(tx); err != nil {
		return err
	}
	for _, p := range tx.partitions {
		if err := p.flush(); err != nil {
			return err
		}
	}
	if err := conn.commit(ctx, tx.erased); err != nil {
		return err
	}
	for _, fn := range tx.afterCommit {
		fn()
	}
	return nil
}

// ReadPartition is [Store.Read] for one partition.
func (s *Store) ReadPartition(ctx context.Context, tenant, part string, fn func(*Partition) error) error {
	return s.Read(ctx, tenant, inPartition(part, fn))
}

// WritePartition is [Store.Write] for one partition.
func (s *Store) WritePartition(ctx context.Context, tenant, part string, fn func(*Partition) error) error {
	return s.Write(ctx, tenant, inPartition(part, fn))
}

func inPartition(part string, fn func(*Partition) error) func(*Tx) error {
	return func(tx *Tx) error {
		p, err := tx.Partition(part)
		if err != nil {
			return err
		}
		return fn(p)
	}
}
