package engine_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/loci/loci/internal/engine"
	"github.com/loci/loci/internal/engine/models"
	"github.com/loci/loci/internal/locitest"
	"github.com/loci/loci/internal/store/storetest"
	"github.com/loci/loci/memory"
)

// grown is how many memories the large user has.
const grown = 2000

var (
	largeUser = memory.Scope{Tenant: "grows", User: "large"}
	smallUser = memory.Scope{Tenant: "grows", User: "small"}
)

// counted is a PostgreSQL store that is analysed only on request, and tells how many rows were read.
type counted struct {
	*testing.T
	location string
	conn     *pgx.Conn
}

func newCounted(t *testing.T) counted {
	c := counted{T: t, location: storetest.Postgres(t)}
	c.conn = locitest.Must(pgx.Connect(t.Context(), c.location))
	t.Cleanup(func() { c.check(c.conn.Close(context.Background())) })
	c.use(func(*engine.Engine) {})
	c.exec(`DO $$ DECLARE name text; BEGIN FOR name IN SELECT relname FROM pg_stat_user_tables LOOP
		EXECUTE format('ALTER TABLE %I SET (autovacuum_enabled = false)', name); END LOOP; END $$`)
	return c
}

func (c counted) check(err error) {
	if err != nil {
		c.Fatal(err)
	}
}

func (c counted) exec(sql string) int64 {
	return locitest.Must(c.conn.Exec(c.Context(), sql)).RowsAffected()
}

// use waits for its connections to end, which is when the server publishes their counts.
func (c counted) use(fn func(*engine.Engine)) {
	e := locitest.Must(engine.Open(c.Context(), engine.Options{DB: c.location, Models: models.Config{Name: models.None}}))
	fn(e)
	c.check(e.Close())
	for c.exec(`SELECT FROM pg_stat_activity WHERE datname = current_database() AND usename = current_user`) > 1 {
		time.Sleep(10 * time.Millisecond)
	}
}

func (c counted) readsAtMost(most int, fn func(*engine.Engine)) {
	read := func() (rows int, byIndex string) {
		c.check(c.conn.QueryRow(c.Context(), `SELECT SUM(n)::int, string_agg(name || ' ' || n, ', ') FILTER (WHERE n > 0) FROM (
			SELECT relname, seq_tup_read FROM pg_stat_user_tables UNION ALL SELECT indexrelname, idx_tup_read FROM pg_stat_user_indexes
			UNION ALL SELECT 'none', 1) AS reads (name, n)`).Scan(&rows, &byIndex))
		return rows, byIndex
	}
	before, then := read()
	c.use(fn)
	if after, now := read(); after-before > most || after == before {
		c.Errorf("%d rows were read\nbefore: %s\nafter: %s", after-before, then, now)
	}
}

func (c counted) chat(s memory.Service, from, count int) memory.Event {
	messages := make([]memory.Message, count)
	for i := range messages {
		messages[i] = memory.Message{Name: "Ana", Content: fmt.Sprint("tulip ", from+i)}
	}
	return locitest.Must(s.Add(c.Context(), memory.AddRequest{Messages: messages}))
}

// PostgreSQL's statistics lag behind a tenant that grows. Whatever they say,
// a small request must not read a tenant's or a partition's every row.
func TestPostgresReadsFewRowsWithStaleStatistics(t *testing.T) {
	for name, analysed := range map[string]struct {
		tenant      string
		users, each int
	}{"when small": {"grows", 1, 5}, "before the tenant came": {"other", 1, 500}, "before the user came": {"grows", 60, 2}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, c := t.Context(), newCounted(t)
			c.use(func(e *engine.Engine) {
				for n := range analysed.users {
					c.chat(e.For(memory.Scope{Tenant: analysed.tenant, User: fmt.Sprint(n)}), 0, analysed.each)
				}
				c.exec(`ANALYZE`)
				c.chat(e.For(largeUser), 0, grown)
			})
			c.readsAtMost(grown/2, func(e *engine.Engine) {
				for _, s := range []memory.Service{e.For(largeUser), e.For(smallUser)} {
					note := locitest.Must(s.Add(ctx, memory.AddRequest{Text: "keeps bees"})).Results[0]
					turns := c.chat(s, grown-1, 3)
					locitest.Must(s.Update(ctx, note.ID, memory.Patch{Text: new("keeps wasps")}))
					locitest.Must(s.History(ctx, note.ID))
					locitest.Must(s.Event(ctx, turns.ID))
					locitest.Must(s.Delete(ctx, turns.Results[1].ID, memory.DeleteOptions{}))
				}
				locitest.Must(e.For(smallUser).Search(ctx, memory.SearchRequest{Query: "wasps"}))
				locitest.Must(e.For(smallUser).DeleteAll(ctx, memory.DeleteAllRequest{}))
			})
		})
	}
}

func TestCopyIntoPostgresReadsEachRowAFewTimes(t *testing.T) {
	c, source := newCounted(t), locitest.Open(t, engine.Options{Models: models.Config{Name: models.None}})
	for _, turn := range c.chat(source.For(largeUser), 0, grown).Results[grown-30:] {
		locitest.Must(source.For(largeUser).Update(t.Context(), turn.ID, memory.Patch{Text: new("a rose")}))
	}
	c.readsAtMost(10*grown, func(e *engine.Engine) { locitest.Must(source.Store.CopyTo(t.Context(), e.Store, func(int, int) {})) })
}
