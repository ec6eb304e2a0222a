package store

import (
	"context"
	"errors"
)

// A dialect is all that differs between the databases. Statements use ? for
// arguments, and "IN ?" for a []int64 or []string. Arguments and destinations
// are strings, integers, bools, float64s, []byte (which may be any bytes) or nil.
type dialect interface {
	begin(ctx context.Context, mode mode, tenant string) (conn, error)
	location() string
	close() error
}

type mode int

const (
	single mode = iota
	snapshot
	write
)

// A conn is one transaction.
type conn interface {
	// exec runs a statement once for each list of arguments, and counts the rows changed.
	exec(ctx context.Context, sql string, argLists ...[]any) (int64, error)
	// post is exec with no count, so it may wait for the next statement or the commit, and fail there.
	post(ctx context.Context, sql string, argLists ...[]any) error
	query(ctx context.Context, sql string, args, dest []any, onRow func() error) error
	// format returns the store's format version, 0 if it is new; in a write it keeps other migrators out.
	format(ctx context.Context) (int, error)
	// upgrade runs the statements that lead to a format version.
	upgrade(ctx context.Context, script string, version int) error
	// checks returns queries, each row of which describes damage, or a setting that is a risk.
	checks() (damage, risks []string)
	// commit ends the transaction; erased asks that deleted bytes leave the disk too.
	commit(ctx context.Context, erased bool) error
	// release rolls back what was not committed.
	release() error
}

// borrowed is a destination whose bytes are valid only until the next row.
type borrowed []byte

// Tx is a transaction on one tenant.
type Tx struct {
	ctx         context.Context
	tenant      string
	store       *Store
	conn        conn
	writing     bool
	erased      bool
	partitions  map[string]*Partition
	afterCommit []func()
}

// Tenant returns the name of the transaction's tenant.
func (tx *Tx) Tenant() string { return tx.tenant }

// AfterCommit has fn run once the transaction is durable, to wake a worker, say. fn must not use the store.
func (tx *Tx) AfterCommit(fn func()) { tx.afterCommit = append(tx.afterCommit, fn) }

// exec runs a statement and counts the rows that it changed.
func (tx *Tx) exec(sql string, args ...any) (int64, error) { return tx.conn.exec(tx.ctx, sql, args) }

// post is execAll for one list of arguments.
func (tx *Tx) post(sql string, args ...any) error { return tx.conn.post(tx.ctx, sql, args) }

// execAll runs a statement for each list of arguments, no later than the next
// statement or the commit. The arguments must not change meanwhile.
func (tx *Tx) execAll(sql string, argLists [][]any) error {
	if len(argLists) == 0 {
		return nil
	}
	return tx.conn.post(tx.ctx, sql, argLists...)
}

// query prepares to read rows; finish it with one or each.
func (tx *Tx) query(sql string, args ...any) query { return query{tx, sql, args} }

type query struct {
	tx   *Tx
	sql  string
	args []any
}

// one scans the only row into dest, and reports whether there was one.
func (q query) one(dest ...any) (found bool, err error) {
	err = q.each(func() error { found = true; return nil }, dest...)
	return found, err
}

// each scans every row into dest and calls onRow, which must not use the transaction.
// Integers and strings scan from NULL as zero only through COALESCE.
func (q query) each(onRow func() error, dest ...any) error {
	err := q.tx.conn.query(q.tx.ctx, q.sql, q.args, dest, onRow)
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

// errEnough ends each early.
var errEnough = errors.New("enough rows")

// column returns the values of a query of one column.
func column[T any](q query) ([]T, error) {
	var value T
	var values []T
	err := q.each(func() error { values = append(values, value); return nil }, &value)
	return values, err
}
