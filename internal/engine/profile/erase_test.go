package profile_test

import (
	"bytes"
	"encoding/hex"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/loci/loci/internal/llm/llmtest"
	"github.com/loci/loci/internal/locitest"
	"github.com/loci/loci/internal/store"
	"github.com/loci/loci/internal/store/storetest"
	"github.com/loci/loci/internal/wire"
	"github.com/loci/loci/memory"
)

const marker = "zanzibar"

// holders names the SQLite files, or the PostgreSQL tables, that hold the marker.
func holders(t *testing.T, db string) (found []string) {
	if !store.IsPostgres(db) {
		return slices.DeleteFunc(locitest.Must(filepath.Glob(db+"*")), func(file string) bool {
			return !bytes.Contains(locitest.Must(os.ReadFile(file)), []byte(marker))
		})
	}
	conn := locitest.Must(pgx.Connect(t.Context(), db))
	defer conn.Close(t.Context())
	locitest.Must(conn.Exec(t.Context(), `SELECT set_config('loci.tenant', '*', false)`))
	column := func(sql string) []string {
		return locitest.Must(pgx.CollectRows(locitest.Must(conn.Query(t.Context(), sql)), pgx.RowTo[string]))
	}
	for _, table := range column(`SELECT tablename::text FROM pg_tables WHERE schemaname = current_schema()`) {
		rows := strings.Join(column(`SELECT t::text FROM `+pgx.Identifier{table}.Sanitize()+` t`), "")
		if strings.Contains(rows, marker) || strings.Contains(rows, hex.EncodeToString([]byte(marker))) {
			found = append(found, table)
		}
	}
	return found
}

func TestErasingAUserLeavesNothingOfTheirs(t *testing.T) {
	storetest.OnBoth(t, func(t *testing.T, db string) {
		r, user := newRig(t, db), memory.Scope{User: "user-" + marker}
		// Nothing is sent to it, since this engine does not serve.
		locitest.Must(r.Webhooks.Create(t.Context(), memory.DefaultTenant, wire.WebhookRequest{
			Name: new("audit"), URL: new(strings.Replace(r.model.URL, "127.0.0.1", "localhost", 1)), EventTypes: wire.Strings{"memory_add", "memory_delete", "ingest_job_completed"},
		}))
		r.note("ana", "goats")
		locitest.Must(r.Feedback.Rate(t.Context(), user, r.note(user.User, "Born in "+marker), "POSITIVE", "Yes, "+marker))
		job := locitest.Must(r.trigger(user, user.User, marker))
		r.build()
		locitest.Must(r.trigger(user, user.User, ""))
		own, shared, others := r.export(user, user.User), r.export(admin, "*"), r.export(admin, "ana")
		if held := holders(t, db); len(held) == 0 || store.IsPostgres(db) && len(held) < 8 {
			t.Fatalf("before, the marker is only in %v", held)
		}

		locitest.Must(r.For(user).DeleteAll(t.Context(), memory.DeleteAllRequest{}))
		if held := holders(t, db); len(held) > 0 {
			t.Errorf("the marker is still in %v", held)
		}
		r.expectExport(admin, byID(own), "")
		r.expectExport(admin, byID(shared), "")
		r.expectError(memory.ErrNotFound, second(r.Profiles.Job(t.Context(), admin, job.JobID)))
		r.expectExport(admin, byID(others), "goats")
		r.expectProfile("succeeded", "goats")
	})
}

func TestWordsThatAreTakenAwayLeaveAtOnce(t *testing.T) {
	storetest.OnBoth(t, func(t *testing.T, db string) {
		r, run := newRig(t, db), memory.Scope{User: "ana", Run: "r1"}
		goats := r.note("ana", "goats")
		for _, takeAway := range []func(id string){
			func(id string) { locitest.Must(r.ana.Delete(t.Context(), id, memory.DeleteOptions{})) },
			func(string) { locitest.Must(r.For(run).DeleteAll(t.Context(), memory.DeleteAllRequest{})) },
		} {
			id := locitest.Must(r.For(run).Add(t.Context(), memory.AddRequest{Text: marker})).Results[0].ID
			r.build()
			export := r.export(admin, "ana")
			locitest.Must(r.ana.Update(t.Context(), id, memory.Patch{Pinned: new(true)}))
			r.expectProfile("succeeded", "goats "+marker)
			r.expectExport(admin, byID(export), "goats "+marker)

			takeAway(id)
			if held := holders(t, db); len(held) > 0 {
				t.Errorf("the marker is still in %v", held)
			}
			r.expectProfile("pending", "")
			r.drain()
			r.expectProfile("succeeded", "goats")
		}
		export := r.export(admin, "ana")
		locitest.Must(r.ana.Update(t.Context(), goats, memory.Patch{Text: new("sheep")}))
		r.expectExport(admin, byID(export), "")
		r.expectProfile("pending", "")
		r.drain()
		r.expectProfile("succeeded", "sheep")
	})
}

func TestEditingAFactReachesWhatWasDrawnFromItsTurn(t *testing.T) {
	r := newRig(t, "")
	added := locitest.Must(r.ana.Add(t.Context(), memory.AddRequest{Messages: []memory.Message{{Content: "I was born in " + marker}}, Wait: memory.WaitNever}))
	export := r.export(admin, "ana")
	r.drain()
	r.expectExport(admin, byID(export), "I was born in "+marker)
	fact := locitest.Must(r.ana.Event(t.Context(), added.ID)).Results[0].ID
	locitest.Must(r.ana.Update(t.Context(), fact, memory.Patch{Text: new("Born in Porto")}))
	r.expectExport(admin, byID(export), "")
	r.expectExport(admin, byID(r.export(admin, "ana")), "Born in Porto")
}

func TestADeleteDuringTheModelsCallIsHonoured(t *testing.T) {
	storetest.OnBoth(t, func(t *testing.T, db string) {
		r := newRig(t, db)
		r.note("ana", "goats")
		deleteWhenRead := func(id string) {
			r.model.SetScript(func(c llmtest.Call) llmtest.Reply {
				if strings.Contains(c.User, marker) {
					locitest.Must(r.ana.Delete(t.Context(), id, memory.DeleteOptions{}))
				}
				return parrot(c)
			})
		}
		deleteWhenRead(r.note("ana", marker))
		r.build()
		r.expectProfile("succeeded", "goats")
		deleteWhenRead(r.note("ana", marker))
		r.expectExport(admin, byID(r.export(admin, "ana")), "goats")
	})
}
