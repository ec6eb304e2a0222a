package store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/jackc/puddle/v2"
	"github.com/ncruces/go-sqlite3"

	"github.com/loci/loci/memory"
)

const (
	sqliteReaders = 16
	busyTimeout   = time.Minute
	// scrubTimeout is short because writers wait while a checkpoint waits for readers.
	scrubTimeout = 2 * time.Second
	// applicationID, "loci" in ASCII, tells our files from other programs' databases.
	applicationID = 0x6c6f6369
)

// assumeLargeTenants fixes the planner's statistics. Without any, it takes a
// tenant to have ten rows, and reads them all rather than use an index.
const assumeLargeTenants = `
ANALYZE sqlite_schema;
DELETE FROM sqlite_stat1;
INSERT INTO sqlite_stat1
	SELECT t.name, CASE i.origin WHEN 'pk' THEN t.name ELSE i.name END,
		'1000000 ' || group_concat(CASE c.name WHEN 'tenant' THEN 1000000 WHEN 'part' THEN 100000 WHEN 'owner' THEN 10000 ELSE 1 END, ' ' ORDER BY c.seqno)
	FROM sqlite_schema t, pragma_index_list(t.name) i, pragma_index_info(i.name) c WHERE t.type = 'table' GROUP BY i.name;
ANALYZE sqlite_schema;
`

// sqliteDB has one writer and a pool of readers, each opened on first use.
type sqliteDB struct {
	path            string
	log             *slog.Logger
	readers, writer *puddle.Pool[*sqliteHandle]
	// unscrubbed is set while erased text may remain in the log. Only the writer's holder touches it.
	unscrubbed bool
}

func openSQLite(_ context.Context, path string, log *slog.Logger) (dialect, error) {
	if scheme, _, isURL := strings.Cut(path, "://"); isURL || path == "" || path == ":memory:" {
		return nil, memory.Invalidf("the database must be a file's path or a postgres:// URL, not %q", scheme)
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if err := createPrivate(path); err != nil {
		return nil, fmt.Errorf("open the store: %w", err)
	}
	db := &sqliteDB{path: path, log: log}
	if db.readers, err = db.pool(sqliteReaders, `PRAGMA query_only = ON`); err != nil {
		return nil, err
	}
	db.writer, err = db.pool(1, `
		PRAGMA page_size = 16384; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
		PRAGMA secure_delete = ON; PRAGMA foreign_keys = ON; PRAGMA temp_store = MEMORY;
		PRAGMA cache_size = -16384; PRAGMA journal_size_limit = 67108864`)
	return db, err
}

// createPrivate makes the file if need be, readable by its owner alone.
func createPrivate(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_RDONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	return file.Close()
}

// fileURI names a database so that its write-ahead log gets the same permissions.
func fileURI(path string) string {
	uri := url.URL{Scheme: "file", OmitHost: true, Path: filepath.ToSlash(path), RawQuery: "modeof=" + strings.ReplaceAll(url.QueryEscape(path), "+", "%20")}
	return uri.String()
}

func (db *sqliteDB) pool(size int32, pragmas string) (*puddle.Pool[*sqliteHandle], error) {
	return puddle.NewPool(&puddle.Config[*sqliteHandle]{
		MaxSize:     size,
		Constructor: func(ctx context.Context) (*sqliteHandle, error) { return db.connect(ctx, pragmas) },
		Destructor: func(h *sqliteHandle) {
			if err := h.close(); err != nil {
				db.log.Error("closing the store failed", "error", err)
			}
		},
	})
}

func (db *sqliteDB) connect(ctx context.Context, pragmas string) (*sqliteHandle, error) {
	conn, err := sqlite3.Open(fileURI(db.path))
	if err != nil {
		return nil, db.explain(ctx, err)
	}
	h := &sqliteHandle{conn: conn, statements: map[string]*sqlite3.Stmt{}}
	conn.SetInterrupt(ctx)
	err = conn.BusyTimeout(busyTimeout)
	// Processes that race to put a new file in WAL mode are refused without waiting.
	for deadline := time.Now().Add(busyTimeout); err == nil; time.Sleep(rand.N(10 * time.Millisecond)) {
		if err = conn.Exec(pragmas); !errors.Is(err, sqlite3.BUSY) || time.Now().After(deadline) || ctx.Err() != nil {
			break
		}
		err = nil
	}
	if err != nil {
		return nil, errors.Join(db.explain(ctx, err), conn.Close())
	}
	return h, nil
}

func (db *sqliteDB) begin(ctx context.Context, mode mode, _ string) (conn, error) {
	pool, begin := db.readers, `BEGIN`
	if mode == write {
		pool, begin = db.writer, `BEGIN IMMEDIATE`
	}
	held, err := pool.Acquire(ctx)
	if errors.Is(err, puddle.ErrClosedPool) {
		return nil, memory.Errorf(memory.ErrUnavailable, "the store is closed")
	} else if err != nil {
		return nil, err
	}
	c := &sqliteConn{sqliteHandle: held.Value(), db: db, held: held, mode: mode}
	c.conn.SetInterrupt(ctx)
	if mode != single {
		if _, err := c.exec(ctx, begin, nil); err != nil {
			return nil, errors.Join(err, c.release())
		}
	}
	return c, nil
}

func (db *sqliteDB) location() string { return db.path }

func (db *sqliteDB) close() error {
	db.readers.Close()
	db.writer.Close()
	return nil
}

// explain names the file, and gives the errors that may pass their kind.
func (db *sqliteDB) explain(ctx context.Context, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, sqlite3.NOTADB), errors.Is(err, sqlite3.CORRUPT):
		return fmt.Errorf("%s is not a loci store, or is damaged; choose another LOCI_DB or restore a backup: %w", db.path, err)
	case errors.Is(err, sqlite3.BUSY), errors.Is(err, sqlite3.FULL), errors.Is(err, sqlite3.IOERR):
		return memory.Errorf(memory.ErrUnavailable, "%s: %w", db.path, err)
	}
	return fmt.Errorf("%s: %w", db.path, err)
}

// sqliteConn is one transaction on a pooled handle.
type sqliteConn struct {
	*sqliteHandle
	db   *sqliteDB
	held *puddle.Resource[*sqliteHandle]
	mode mode
}

func (c *sqliteConn) exec(ctx context.Context, sql string, argLists ...[]any) (changed int64, err error) {
	for _, args := range argLists {
		if err := c.query(ctx, sql, args, nil, func() error { return nil }); err != nil {
			return 0, err
		}
		changed += c.conn.Changes()
	}
	return changed, nil
}

func (c *sqliteConn) post(ctx context.Context, sql string, argLists ...[]any) error {
	_, err := c.exec(ctx, sql, argLists...)
	return err
}

func (c *sqliteConn) query(ctx context.Context, sql string, args, dest []any, onRow func() error) error {
	statement, err := c.bind(sql, args)
	if err != nil {
		return c.db.explain(ctx, err)
	}
	for err == nil && statement.Step() {
		if err = scan(statement, dest); err == nil {
			err = onRow()
		}
	}
	// Reset repeats the error of a failed step. Clearing lets go of large arguments.
	return errors.Join(err, c.db.explain(ctx, errors.Join(statement.Reset(), statement.ClearBindings())))
}

func (c *sqliteConn) format(ctx context.Context) (version int, err error) {
	var application, tables int
	for sql, dest := range map[string]*int{`PRAGMA user_version`: &version, `PRAGMA application_id`: &application, `PRAGMA schema_version`: &tables} {
		if err := c.query(ctx, sql, nil, []any{dest}, func() error { return nil }); err != nil {
			return 0, err
		}
	}
	if application != applicationID && tables != 0 {
		return 0, memory.Invalidf("%s is another program's database: choose another LOCI_DB", c.db.path)
	}
	return version, nil
}

func (c *sqliteConn) upgrade(ctx context.Context, script string, version int) error {
	return c.db.explain(ctx, c.conn.Exec(script+assumeLargeTenants+fmt.Sprintf("PRAGMA user_version = %d; PRAGMA application_id = %d", version, applicationID)))
}

func (*sqliteConn) checks() (damage, risks []string) {
	return []string{
		`SELECT integrity_check FROM pragma_integrity_check WHERE integrity_check <> 'ok'`,
		`SELECT DISTINCT 'rows in ' || "table" || ' have lost their row in ' || parent FROM pragma_foreign_key_check`,
	}, nil
}

func (c *sqliteConn) commit(ctx context.Context, erased bool) error {
	if c.mode == single {
		return nil
	}
	// Once begun, a commit is seen through, so that its outcome is never in doubt.
	ctx = context.WithoutCancel(ctx)
	c.conn.SetInterrupt(ctx)
	if _, err := c.exec(ctx, `COMMIT`, nil); err != nil {
		return err
	}
	if c.mode == write && (erased || c.db.unscrubbed) {
		c.scrub(erased)
	}
	return nil
}

// scrub empties the write-ahead log, which still holds what was erased. If a
// long reader is in the way, each later write tries again without waiting.
func (c *sqliteConn) scrub(wait bool) {
	var timeout time.Duration
	if wait {
		timeout = scrubTimeout
	}
	err := c.conn.BusyTimeout(timeout)
	if err == nil {
		_, _, err = c.conn.WALCheckpoint("main", sqlite3.CHECKPOINT_TRUNCATE)
	}
	err = errors.Join(err, c.conn.BusyTimeout(busyTimeout))
	if c.db.unscrubbed = err != nil; err != nil && wait {
		c.db.log.Warn("deleted text stays in the write-ahead log until a later write can empty it", "error", err)
	}
}

func (c *sqliteConn) release() error {
	c.conn.SetInterrupt(context.Background())
	if !c.conn.GetAutocommit() {
		if _, err := c.exec(context.Background(), `ROLLBACK`, nil); err != nil {
			c.held.Destroy()
			return err
		}
	}
	c.held.Release()
	return nil
}
