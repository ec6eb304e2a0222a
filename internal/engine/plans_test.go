package engine_test

import (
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

// PostgreSQL's statistics lag behind a tenant that grows. Whatever they say,
// one small request must not read a tenant's or a partition's every row.
func TestPostgresReadsFewRowsWithStaleStatistics(t *testing.T) {
	const grown, mostRows = 2000, 1000
	for name, analysedAt := range map[string]struct {
		tenant      string
		users, each int
	}{"when small": {"grows", 1, 5}, "before the tenant came": {"other", 1, 500}, "before the user came": {"grows", 60, 2}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, location := t.Context(), storetest.Postgres(t)
			conn := locitest.Must(pgx.Connect(ctx, location))
			defer conn.Close(ctx)
			// Each use ends its connections, which is when the server publishes their counts.
			use := func(fn func(*engine.Engine)) {
				e := locitest.Must(engine.Open(ctx, engine.Options{DB: location, Models: models.Config{Name: models.None}}))
				fn(e)
				if err := e.Close(); err != nil {
					t.Fatal(err)
				}
				for locitest.Must(conn.Exec(ctx, `SELECT FROM pg_stat_activity WHERE datname = current_database() AND usename = current_user`)).RowsAffected() > 1 {
					time.Sleep(10 * time.Millisecond)
				}
			}
			chat := func(e *engine.Engine, scope memory.Scope, from, count int) memory.Event {
				messages := make([]memory.Message, count)
				for i := range messages {
					messages[i] = memory.Message{Name: "Ana", Content: fmt.Sprint("tulip ", from+i)}
				}
				return locitest.Must(e.For(scope).Add(ctx, memory.AddRequest{Messages: messages}))
			}
			large, small := memory.Scope{Tenant: "grows", User: "large"}, memory.Scope{Tenant: "grows", User: "small"}
			use(func(e *engine.Engine) {
				locitest.Must(conn.Exec(ctx, `DO $$ DECLARE name text; BEGIN FOR name IN SELECT relname FROM pg_stat_user_tables LOOP
					EXECUTE format('ALTER TABLE %I SET (autovacuum_enabled = false)', name); END LOOP; END $$`))
				for n := range analysedAt.users {
					chat(e, memory.Scope{Tenant: analysedAt.tenant, User: fmt.Sprint(n)}, 0, analysedAt.each)
				}
				locitest.Must(conn.Exec(ctx, `ANALYZE`))
				chat(e, large, 0, grown)
			})
			rowsRead := func() (rows int, byIndex string) {
				if err := conn.QueryRow(ctx, `SELECT SUM(n)::int, string_agg(name || ' ' || n, ', ') FROM (
					SELECT relname, seq_tup_read FROM pg_stat_user_tables UNION ALL SELECT indexrelname, idx_tup_read FROM pg_stat_user_indexes
				) AS reads (name, n) WHERE n > 0`).Scan(&rows, &byIndex); err != nil {
					t.Fatal(err)
				}
				return rows, byIndex
			}
			before, then := rowsRead()
			use(func(e *engine.Engine) {
				for _, scope := range []memory.Scope{large, small} {
					s, text := e.For(scope), "keeps wasps"
					note := locitest.Must(s.Add(ctx, memory.AddRequest{Text: "keeps bees"}))
					turns := chat(e, scope, grown-1, 3)
					locitest.Must(s.Update(ctx, note.Results[0].ID, memory.Patch{Text: &text}))
					locitest.Must(s.History(ctx, note.Results[0].ID))
					locitest.Must(s.Event(ctx, turns.ID))
					locitest.Must(s.Delete(ctx, turns.Results[1].ID, memory.DeleteOptions{}))
				}
				locitest.Must(e.For(small).Search(ctx, memory.SearchRequest{Query: "wasps"}))
				locitest.Must(e.For(small).DeleteAll(ctx, memory.DeleteAllRequest{}))
			})
			if after, now := rowsRead(); after-before > mostRows || after == before {
				t.Errorf("%d rows were read\nbefore: %s\nafter: %s", after-before, then, now)
			}
		})
	}
}
