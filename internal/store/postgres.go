package store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/loci/loci/memory"
)

const (
	postgresConnections = 16
	mostPosted          = 64
	connectTimeout      = 10 * time.Second
	rollbackTimeout     = 5 * time.Second
)

// wallOffTenants has the server itself hide other tenants' rows, from the tables' owner too.
const wallOffTenants = `
DO $$ DECLARE name text; BEGIN
	FOR name IN SELECT c.oid::regclass::text FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid
		WHERE a.attname = 'tenant' AND c.relkind = 'r' AND NOT c.relrowsecurity AND c.xmin = pg_current_xact_id()::xid
	LOOP
		EXECUTE format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY', name);
		EXECUTE format('CREATE POLICY tenant_wall ON %s USING (current_setting(''loci.tenant'', true) IN (tenant, ''*''))', name);
	END LOOP;
END $$;`

// guardWrite keeps a frozen node from holding its locks for ever, and has the
// commit reach the disk even on a server that is set not to wait for that.
const guardWrite = `SELECT set_config('idle_in_transaction_session_timeout', '60s', true),
	CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END`

type postgresDB struct {
	pool       *pgxpool.Pool
	name       string
	translated sync.Map // from our SQL to PostgreSQL's
}

func openPostgres(ctx context.Context, url string, _ *slog.Logger) (dialect, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		// The parser's message quotes the URL, and cannot find the password in one that is broken.
		return nil, memory.Invalidf("the PostgreSQL URL is not valid: write postgres://user:password@host:port/database, percent-encode special characters, and check its options")
	}
	server := config.ConnConfig
	// PgBouncer in transaction mode cannot keep named statements.
	if !strings.Contains(url, "default_query_exec_mode") {
		server.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	}
	if !strings.Contains(url, "pool_max_conns") {
		config.MaxConns = postgresConnections
	}
	if server.ConnectTimeout == 0 {
		server.ConnectTimeout = connectTimeout
	}
	pool, err := pgxpool.NewWithConfig(ctx, config)
	return &postgresDB{pool: pool, name: fmt.Sprintf("postgres://%s@%s:%d/%s", server.User, server.Host, server.Port, server.Database)}, err
}

func (db *postgresDB) begin(ctx context.Context, mode mode, tenant string) (conn, error) {
	held, err := db.pool.Acquire(ctx)
	if err != nil {
		return nil, db.explain(ctx, err)
	}
	// The opening statements travel with the first real one, to save round trips.
	opening := &pgx.Batch{}
	switch mode {
	case snapshot:
		opening.Queue(`BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY`)
	case write:
		opening.Queue(`BEGIN ISOLATION LEVEL READ COMMITTED`)
		opening.Queue(guardWrite)
	}
	opening.Queue(`SELECT set_config('loci.tenant', $1, true), `+planOnIndexes, tenant)
	return &postgresConn{db: db, held: held, mode: mode, queued: opening}, nil
}

func (db *postgresDB) location() string { return db.name }

func (db *postgresDB) close() error {
	db.pool.Close()
	return nil
}

func (db *postgresDB) translate(sql string) string {
	if known, ok := db.translated.Load(sql); ok {
		return known.(string)
	}
	var out strings.Builder
	for i, piece := range strings.Split(strings.NewReplacer("NOT IN ?", "<> ALL(?)", "IN ?", "= ANY(?)").Replace(sql), "?") {
		if i > 0 {
			out.WriteString("$" + strconv.Itoa(i))
		}
		out.WriteString(piece)
	}
	db.translated.Store(sql, out.String())
	return out.String()
}

// explain marks as unavailable every failure that is not the statement's own fault.
func (db *postgresDB) explain(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && !mayPass(refusal.Code) {
		return fmt.Errorf("%s: %w", db.name, err)
	}
	return memory.Errorf(memory.ErrUnavailable, "%s: %w", db.name, err)
}

// mayPass reports whether an error code tells of the server's state, so that trying again makes sense.
func mayPass(code string) bool {
	switch code {
	case "25006", "25P03", "55P03", "XX000": // a standby, an idle transaction, a lock's timeout, an unnamed I/O failure
		return true
	}
	// The classes are: connection, rollback, resources, operator intervention and system.
	return slices.Contains([]string{"08", "40", "53", "57", "58"}, code[:2])
}

type postgresConn struct {
	db     *postgresDB
	held   *pgxpool.Conn
	mode   mode
	queued *pgx.Batch
	posted bool // there is work to commit, even if none has been sent
}

func (c *postgresConn) queue(sql string, args []any) *pgx.QueuedQuery {
	bound := make([]any, len(args))
	for i, arg := range args {
		bound[i] = plain(arg)
		// pgx would send these as NULL.
		switch empty := bound[i].(type) {
		case []byte:
			bound[i] = orEmpty(empty)
		case []string:
			bound[i] = orEmpty(empty)
		case []int64:
			bound[i] = orEmpty(empty)
		}
	}
	return c.queued.Queue(c.db.translate(sql), bound...)
}

func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}

func (c *postgresConn) send(ctx context.Context) error {
	batch := c.queued
	c.queued = &pgx.Batch{}
	return c.db.explain(ctx, c.held.SendBatch(ctx, batch).Close())
}

func (c *postgresConn) exec(ctx context.Context, sql string, argLists ...[]any) (changed int64, err error) {
	for _, args := range argLists {
		c.queue(sql, args).Exec(func(tag pgconn.CommandTag) error {
			changed += tag.RowsAffected()
			return nil
		})
	}
	err = c.send(ctx)
	return changed, err
}

// post saves a round trip, unless so much is waiting that one no longer matters.
func (c *postgresConn) post(ctx context.Context, sql string, argLists ...[]any) error {
	for _, args := range argLists {
		c.queue(sql, args)
	}
	if c.posted = true; c.queued.Len() > mostPosted {
		return c.send(ctx)
	}
	return nil
}

// flag scans our 0 and 1, or a comparison's result, into a bool.
type flag bool

func (f *flag) Scan(value any) error {
	*f = value == true || value == int64(1)
	return nil
}

func (c *postgresConn) query(ctx context.Context, sql string, args, dest []any, onRow func() error) error {
	targets := make([]any, len(dest))
	for i, into := range dest {
		switch into := into.(type) {
		case *borrowed:
			targets[i] = (*pgtype.DriverBytes)(into)
		case *bool:
			targets[i] = (*flag)(into)
		default:
			targets[i] = into
		}
	}
	var ours error
	c.queue(sql, args).Query(func(rows pgx.Rows) error {
		for ours == nil && rows.Next() {
			if err := rows.Scan(targets...); err != nil {
				return err
			}
			ours = onRow()
		}
		rows.Close()
		return rows.Err()
	})
	if err := c.send(ctx); err != nil {
		return err
	}
	return ours
}

func (c *postgresConn) format(ctx context.Context) (version int, err error) {
	if c.mode == write {
		c.queue(`SELECT pg_advisory_xact_lock(?)`, []any{applicationID})
	}
	// pg_class is read as a table, since the catalogue cache may predate the wait for the lock.
	var exists bool
	ignore := func() error { return nil }
	err = c.query(ctx, `SELECT EXISTS (SELECT 1 FROM pg_class WHERE relname = 'loci_format' AND relnamespace = current_schema()::regnamespace)`, nil, []any{&exists}, ignore)
	if err == nil && exists {
		err = c.query(ctx, `SELECT MAX(version) FROM loci_format`, nil, []any{&version}, ignore)
	}
	return version, err
}

func (c *postgresConn) upgrade(ctx context.Context, script string, version int) error {
	// The C collation orders ids by their bytes, as SQLite does.
	types := strings.NewReplacer(" WITHOUT ROWID", "", " INTEGER", " BIGINT", " BLOB", " BYTEA", " REAL", " DOUBLE PRECISION", " TEXT", ` TEXT COLLATE "C"`)
	_, err := c.held.Conn().PgConn().Exec(ctx, types.Replace(script)+wallOffTenants+assumeLargeOwners+fmt.Sprintf(`
		CREATE TABLE IF NOT EXISTS loci_format (version BIGINT PRIMARY KEY);
		INSERT INTO loci_format VALUES (%d)`, version)).ReadAll()
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.Code == "42P07" {
		return fmt.Errorf("%w: give loci a database or schema of its own", err)
	}
	return c.db.explain(ctx, err)
}

func (*postgresConn) checks() (damage, risks []string) {
	return nil, []string{
		`SELECT 'the role ' || rolname || ' is exempt from row-level security, which backs up the wall between tenants: connect as an ordinary role'
			FROM pg_roles WHERE rolname = current_user AND (rolsuper OR rolbypassrls)`,
		`SELECT 'the server has fsync off, so a power cut can lose acknowledged writes: turn it on' WHERE current_setting('fsync') = 'off'`,
	}
}

// commit erases logically only: the server's vacuum frees the bytes later.
func (c *postgresConn) commit(ctx context.Context, _ bool) error {
	if c.idle() && !c.posted {
		return nil
	}
	c.queued.Queue(`COMMIT`).Exec(func(tag pgconn.CommandTag) error {
		if tag.String() != "COMMIT" {
			return pgx.ErrTxCommitRollback
		}
		return nil
	})
	return c.send(ctx)
}

func (c *postgresConn) idle() bool { return c.held.Conn().PgConn().TxStatus() == 'I' }

func (c *postgresConn) release() error {
	// The pool discards a connection that is broken or still in a transaction.
	defer c.held.Release()
	if c.idle() || c.held.Conn().IsClosed() {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), rollbackTimeout)
	defer cancel()
	_, err := c.held.Exec(ctx, `ROLLBACK`)
	return c.db.explain(ctx, err)
}
