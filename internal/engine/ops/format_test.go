package ops_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"reflect"
	"testing"
	"time"

	"github.com/loci/loci/internal/engine"
	"github.com/loci/loci/internal/engine/auth"
	"github.com/loci/loci/internal/llm/llmtest"
	"github.com/loci/loci/internal/locitest"
	"github.com/loci/loci/internal/store"
	"github.com/loci/loci/internal/store/storetest"
	"github.com/loci/loci/internal/wire"
	"github.com/loci/loci/memory"
)

var writeFixture = flag.Bool("write-fixture", false, "write the fixture of the current store format; a released one must never change")

var (
	ana  = memory.Scope{User: "ana"}
	chat = []memory.Message{
		{Role: "user", Name: "Ana", Content: "My beagle is called Pip"},
		{Role: "assistant", Content: "What a good name"},
		{Role: "user", Name: "Ana", Content: "我每周六在杭州学习书法"},
	}
)

// contents is what a fixture held when it was written.
type contents struct {
	Key      string
	Memories []memory.Portable
}

func fixture(format int, extension string) string {
	return fmt.Sprintf("testdata/store-%d.%s", format, extension)
}

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func noProgress(int, int) {}

func exportAll(t *testing.T, e *engine.Engine) (all []memory.Portable) {
	for m, err := range e.For(memory.Scope{}).Export(t.Context(), memory.ExportRequest{Everything: true}) {
		ok(t, err)
		all = append(all, m)
	}
	return all
}

// fill puts something in every table, and returns a key.
func fill(t *testing.T, e *engine.Engine) string {
	ctx, service, tenant := t.Context(), e.For(ana), memory.DefaultTenant
	add := func(req memory.AddRequest) string { return locitest.Must(service.Add(ctx, req)).Results[0].ID }
	fact := add(memory.AddRequest{Messages: chat, At: time.Date(2024, 5, 1, 9, 0, 0, 0, time.FixedZone("", 8*3600)), Wait: memory.WaitAlways})
	ghent := add(memory.AddRequest{Text: "Lives in Ghent", Metadata: memory.Metadata{"big": json.Number("9007199254740993")}, ExpiresOn: "2999-01-01"})
	porto := add(memory.AddRequest{Text: "Lives in Oporto", Supersedes: []string{ghent}, Pinned: true, Categories: []string{"travel"}})
	locitest.Must(service.Update(ctx, porto, memory.Patch{Text: new("Lives in Porto")}))
	add(memory.AddRequest{Type: memory.Procedural, Owner: memory.Owner{Agent: "deployer", App: "shop", Run: "r1"}, Wait: memory.WaitNever, Messages: []memory.Message{
		{Content: "Release it"},
		{Role: "assistant", Calls: []memory.ToolCall{{ID: "1", Name: "shell", Arguments: "deploy --drain=45s"}}},
		{Role: "tool", CallID: "1", Content: "done"},
	}})
	locitest.Must(service.ClaimProject(ctx, "shop", "example.com/acme/shop"))
	locitest.Must(e.For(memory.Scope{User: "bo"}).DeleteAll(ctx, memory.DeleteAllRequest{}))
	locitest.Must(e.For(memory.Scope{}).UpdateSettings(ctx, memory.SettingsPatch{Instructions: new("Keep names")}))
	locitest.Must(e.Feedback.Rate(ctx, ana, fact, "POSITIVE", "right"))
	locitest.Must(e.Webhooks.Create(ctx, tenant, wire.WebhookRequest{Name: new("log"), URL: new("https://hooks.invalid/"), EventTypes: wire.Strings{"memory_delete"}}))
	schema := map[string]any{"type": "object", "properties": map[string]any{"city": map[string]any{"type": "string", "description": "Home"}}}
	locitest.Must(e.Profiles.UpdateSettings(ctx, tenant, wire.ProfileSettingsPatch{Enabled: new(true), Entities: map[string]memory.Metadata{"user": {"schema": schema}}}))
	locitest.Must(e.Profiles.Start(ctx, memory.Scope{}, wire.ProfileJobRequest{Operation: "trigger", EntityType: "user", EntityID: "ana"}, "once"))
	ok(t, e.Queue.Drain(ctx, memory.Scope{}, 0, nil))
	locitest.Must(service.Add(ctx, memory.AddRequest{Messages: []memory.Message{{Content: "Still to be extracted"}}}))
	secret, _, err := (&auth.Keys{Store: e.Store}).Create(ctx, auth.Key{Tenant: tenant, User: "ana"})
	ok(t, err)
	return secret
}

func filled(t *testing.T, location string) (*engine.Engine, contents) {
	model := llmtest.New(t, func(c llmtest.Call) llmtest.Reply {
		if c.Purpose == "profile" {
			return llmtest.Reply{Text: `{"city": "Porto"}`}
		}
		return llmtest.Echo(c)
	})
	e := locitest.Open(t, engine.Options{DB: location, LLM: model.Config()})
	return e, contents{fill(t, e), exportAll(t, e)}
}

func saveFixture(t *testing.T) {
	e, held := filled(t, storetest.SQLite(t))
	path := storetest.SQLite(t)
	locitest.Must(e.Store.Backup(t.Context(), path, e.Log, noProgress))
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	locitest.Must(zip.Write(locitest.Must(os.ReadFile(path))))
	ok(t, errors.Join(zip.Close(), os.WriteFile(fixture(store.Format, "db.gz"), packed.Bytes(), 0o644),
		os.WriteFile(fixture(store.Format, "json"), append(locitest.Must(json.MarshalIndent(held, "", " ")), '\n'), 0o644)))
}

// checkWhole holds an opened store to what it should contain, and to working.
func checkWhole(t *testing.T, e *engine.Engine, want contents) {
	t.Helper()
	ctx := t.Context()
	if got, want := locitest.Must(json.Marshal(exportAll(t, e))), locitest.Must(json.Marshal(want.Memories)); !bytes.Equal(got, want) {
		t.Errorf("the store holds\n%s\nwant\n%s", got, want)
	}
	if checked := locitest.Must(e.Store.Check(ctx)); len(checked.Damage) > 0 || checked.Memories != len(want.Memories) {
		t.Errorf("got %+v", checked)
	}
	if key := locitest.Must((&auth.Keys{Store: e.Store}).Check(ctx, want.Key)); key.User != "ana" {
		t.Errorf("the key is now %+v", key)
	}
	for query, part := range map[string]string{"does she have a dog?": "beagle", "书法": "杭州", "--drain=45s": "Release it"} {
		if hits := locitest.Must(e.For(ana).Search(ctx, memory.SearchRequest{Query: query})).Hits; len(hits) == 0 || !bytes.Contains([]byte(hits[0].Text), []byte(part)) {
			t.Errorf("%s found %+v", query, hits)
		}
	}
	if again := locitest.Must(e.For(ana).Add(ctx, memory.AddRequest{Messages: chat})); again.Outcome != memory.OutcomeNothing {
		t.Errorf("a chat sent again gave %+v", again.Results)
	}
}

func TestEveryReleasedFormatOpensWhole(t *testing.T) {
	if *writeFixture {
		saveFixture(t)
	}
	for format := 1; format <= store.Format; format++ {
		var want contents
		ok(t, json.Unmarshal(locitest.Must(os.ReadFile(fixture(format, "json"))), &want))
		zip := locitest.Must(gzip.NewReader(bytes.NewReader(locitest.Must(os.ReadFile(fixture(format, "db.gz"))))))
		path := storetest.SQLite(t)
		ok(t, os.WriteFile(path, locitest.Must(io.ReadAll(zip)), 0o600))
		old := locitest.Open(t, engine.Options{DB: path})
		storetest.OnBoth(t, func(t *testing.T, location string) {
			e := locitest.Open(t, engine.Options{DB: location})
			locitest.Must(old.Store.CopyTo(t.Context(), e.Store, noProgress))
			checkWhole(t, e, want)
		})
		checkWhole(t, old, want)
	}
}

func TestABackupHoldsEveryTableAndRanksAlike(t *testing.T) {
	storetest.OnBoth(t, func(t *testing.T, location string) {
		e, want := filled(t, location)
		for table, rows := range locitest.Must(e.Store.CopyTo(t.Context(), locitest.Open(t, engine.Options{}).Store, noProgress)) {
			if rows == 0 {
				t.Errorf("fill leaves the table %s empty", table)
			}
		}
		path := storetest.SQLite(t)
		locitest.Must(e.Store.Backup(t.Context(), path, e.Log, noProgress))
		backup := locitest.Open(t, engine.Options{DB: path})
		query := memory.SearchRequest{Query: "where does Ana live with her dog?", Explain: true, Now: time.Now()}
		if a, b := locitest.Must(e.For(ana).Search(t.Context(), query)), locitest.Must(backup.For(ana).Search(t.Context(), query)); len(a.Hits) < 2 || !reflect.DeepEqual(a, b) {
			t.Errorf("the store answers\n%+v\nand its backup\n%+v", a, b)
		}
		checkWhole(t, backup, want)
	})
}
