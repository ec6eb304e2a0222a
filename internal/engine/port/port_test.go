package port_test

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/loci/loci/internal/engine"
	"github.com/loci/loci/internal/engine/models"
	"github.com/loci/loci/internal/locitest"
	"github.com/loci/loci/internal/store/storetest"
	"github.com/loci/loci/internal/transfer"
	"github.com/loci/loci/internal/transfer/transfertest"
	"github.com/loci/loci/memory"
)

var (
	shop = memory.Scope{User: "dana", App: "shop"}
	blog = memory.Scope{User: "dana", App: "blog"}
)

func open(t testing.TB) *engine.Engine {
	return locitest.Open(t, engine.Options{Models: models.Config{Name: models.None}})
}

func export(t testing.TB, s memory.Service) (all []memory.Portable) {
	t.Helper()
	for m, err := range s.Export(t.Context(), memory.ExportRequest{Everything: true}) {
		all = append(all, locitest.Must(m, err))
	}
	return all
}

func load(t testing.TB, s memory.Service, records ...memory.Portable) memory.ImportReport {
	t.Helper()
	return locitest.Must(s.Import(t.Context(), slices.Values(records), memory.ImportOptions{}))
}

func note(text string) memory.Portable {
	return memory.Portable{Memory: memory.Memory{ID: uuid.NewString(), Text: text, Owner: shop.Owner()}}
}

func wantSame(t *testing.T, got, want []memory.Portable) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("got %d memories, want %d", len(got), len(want))
	}
	for i := range want {
		if !reflect.DeepEqual(got[i], want[i]) {
			t.Fatalf("memory %d:\n got %#v\nwant %#v", i, got[i], want[i])
		}
	}
}

func throughFile(t testing.TB, memories []memory.Portable) (read []memory.Portable) {
	out := locitest.Must(transfer.NewExport(transfer.Markdown))
	var content strings.Builder
	var err error
	for _, m := range memories {
		err = errors.Join(err, out.Add(m))
	}
	if err := errors.Join(err, out.Write(&content), out.Close()); err != nil {
		t.Fatal(err)
	}
	file := transfer.File{Name: "export.md", Data: strings.NewReader(content.String()), Warn: func(_ int, message string) { t.Error(message) }}
	for e, err := range file.Entries() {
		read = append(read, locitest.Must(e.Portable, errors.Join(err, e.Err)))
	}
	return read
}

func TestAnyMemoriesComeBackIdenticalInAnEmptyStore(t *testing.T) {
	storetest.OnBoth(t, roundTrip)
}

func roundTrip(t *testing.T, location string) {
	e := locitest.Open(t, engine.Options{DB: location, Models: models.Config{Name: models.None}})
	for seed, size := range []int{2, 40, 600} {
		memories := transfertest.Memories(uint64(seed), size, shop.Owner())
		first, second := e.For(shop), open(t).For(shop)
		if report := load(t, first, memories...); report.Imported != size {
			t.Fatalf("%+v", report)
		}
		file := throughFile(t, export(t, first))
		load(t, second, file...)
		if report := load(t, second, file...); report.Held != size {
			t.Errorf("the second run: %+v", report)
		}
		wantSame(t, export(t, second), memories)
		locitest.Must(first.DeleteAll(t.Context(), memory.DeleteAllRequest{}))
	}
}

func TestACopyIsLinkedWithinItselfHoweverItArrives(t *testing.T) {
	e, memories := open(t), transfertest.Memories(7, 60, shop.Owner())
	load(t, e.For(shop), memories...)
	for piece := range slices.Chunk(memories, 7) {
		load(t, e.For(blog), piece...)
	}
	wantSame(t, export(t, e.For(shop)), memories)

	copies := export(t, e.For(blog))
	ids := map[string]string{"": ""}
	for i, m := range memories {
		if ids[m.ID] = copies[i].ID; m.ID == copies[i].ID {
			t.Fatalf("the copy of %s has its id", m.ID)
		}
	}
	for i, m := range memories {
		want := slices.Concat(m.SourceIDs, m.LinkedIDs, []string{m.ReplacedBy})
		for j := range want {
			want[j] = ids[want[j]]
		}
		if got := slices.Concat(copies[i].SourceIDs, copies[i].LinkedIDs, []string{copies[i].ReplacedBy}); !slices.Equal(got, want) {
			t.Fatalf("copy %d links to %q, want %q", i, got, want)
		}
	}
	locitest.Must(e.For(shop).DeleteAll(t.Context(), memory.DeleteAllRequest{}))
	if report := load(t, e.For(blog), memories...); report.Held != len(memories) {
		t.Errorf("with the originals gone: %+v", report)
	}
}

func TestAFileReachesNothingOutsideTheScope(t *testing.T) {
	for name, outside := range map[string]memory.Scope{"user": {User: "bo", App: "shop"}, "project": blog, "global": {User: "dana"}} {
		t.Run(name, func(t *testing.T) {
			e, turn := open(t), note("private words")
			turn.Type, turn.Owner = memory.Episodic, outside.Owner()
			load(t, e.For(outside), turn)
			everything := e.For(memory.Scope{})
			before := locitest.Must(everything.Get(t.Context(), turn.ID))

			linker, usurper := note("linker"), note("usurper")
			linker.Inferred, linker.SourceIDs, linker.LinkedIDs, linker.ReplacedBy = true, []string{turn.ID}, []string{strings.ToUpper(turn.ID)}, turn.ID
			usurper.ID, usurper.Owner, usurper.UpdatedAt = turn.ID, turn.Owner, time.Now().AddDate(1, 0, 0)
			inside := e.For(memory.Scope{User: "dana", App: "shop", WithGlobal: true})
			if report := load(t, inside, linker, usurper); !reflect.DeepEqual(report, memory.ImportReport{Total: 2, Imported: 2}) {
				t.Errorf("the report tells of it: %+v", report)
			}
			for _, m := range export(t, e.For(shop)) {
				if slices.Contains(slices.Concat(m.SourceIDs, m.LinkedIDs, []string{m.ID, m.ReplacedBy}), turn.ID) {
					t.Errorf("%+v names it", m)
				}
			}
			locitest.Must(inside.Delete(t.Context(), linker.ID, memory.DeleteOptions{Linked: true}))
			report := locitest.Must(inside.Import(t.Context(), slices.Values([]memory.Portable{usurper}), memory.ImportOptions{KeepOwners: true}))
			if after := locitest.Must(everything.Get(t.Context(), turn.ID)); len(report.Failures) != 1 || !reflect.DeepEqual(after, before) {
				t.Errorf("got %+v and %+v", report, after)
			}
		})
	}
}

func TestAnImportedConversationCanBeSentAgain(t *testing.T) {
	chat := func(texts ...string) memory.AddRequest {
		var req memory.AddRequest
		for i, text := range texts {
			req.Messages = append(req.Messages, memory.Message{Role: []string{memory.RoleUser, memory.RoleAssistant}[i%2], Content: text})
		}
		return req
	}
	first, second := open(t).For(shop), open(t).For(shop)
	locitest.Must(first.Add(t.Context(), chat("Name a city", "Ghent")))
	locitest.Must(first.Add(t.Context(), chat("Name a city", "Porto", "Why?", "The light")))
	for _, turn := range throughFile(t, export(t, first)) {
		load(t, second, turn)
	}
	wantSame(t, export(t, second), export(t, first))
	var actions []memory.Action
	for _, result := range locitest.Must(second.Add(t.Context(), chat("Name a city", "Porto", "Why?", "The light", "Thanks"))).Results {
		actions = append(actions, result.Action)
	}
	if !slices.Equal(actions, []memory.Action{memory.None, memory.None, memory.None, memory.None, memory.Added}) {
		t.Errorf("got %v", actions)
	}
}

func TestTheNewerVersionWins(t *testing.T) {
	mine, theirs := open(t).For(shop), open(t).For(memory.Scope{User: "bo", App: "shop"})
	old, pinned := note("Uses Redis"), note("Never push to main")
	pinned.Pinned = true
	load(t, mine, old, pinned)
	first := export(t, mine)
	load(t, theirs, first...)
	if locitest.Must(theirs.Get(t.Context(), pinned.ID)).Pinned {
		t.Error("another user's pin arrived")
	}
	locitest.Must(theirs.Update(t.Context(), old.ID, memory.Patch{Text: new("Used Redis")}))
	locitest.Must(theirs.Update(t.Context(), pinned.ID, memory.Patch{Text: new("Always push to main")}))
	successor := locitest.Must(theirs.Add(t.Context(), memory.AddRequest{Text: "Uses NATS", Supersedes: []string{old.ID}})).Results[0].ID

	if report := load(t, mine, export(t, theirs)...); !reflect.DeepEqual(report, memory.ImportReport{Total: 3, Imported: 1, Updated: 1, Outdated: 1}) {
		t.Errorf("got %+v", report)
	}
	if report := load(t, mine, first...); report.Outdated != 1 || report.Held != 1 {
		t.Errorf("the old file: %+v", report)
	}
	if got := export(t, mine); got[0].Text != "Used Redis" || got[0].ReplacedBy != successor || len(got[0].History) != 2 || got[1].Text != pinned.Text {
		t.Errorf("got %+v", got)
	}
}

func TestBadRecordsAreNamedAndTheRestIsStoredMasked(t *testing.T) {
	const secret = "postgres://app:not-a-real-pass@db.example/prod"
	records := []memory.Portable{note(" "), note("a"), note("b"), note("c"), note(strings.Repeat("x", memory.MaxTextBytes+1)), note(secret)}
	records[1].Type, records[2].ExpiresOn, records[3].Run = "dream", "soon", memory.Any
	records[5].Type, records[5].Metadata = memory.Procedural, memory.Metadata{"db": secret}
	records[5].Steps, records[5].History = []memory.Step{{Result: secret}}, []memory.Change{{Action: memory.Updated, OldText: secret}}
	service := open(t).For(shop)
	report := load(t, service, records...)
	if report.Imported != 1 || report.Masked != 4 || len(report.Failures) != 5 || report.Failures[4].Index != 4 {
		t.Errorf("got %+v", report)
	}
	got := export(t, service)[0]
	if all := got.Text + got.Metadata["db"].(string) + got.Steps[0].Result + got.History[0].OldText; strings.Count(all, "[REDACTED]") != 4 {
		t.Errorf("got %q", all)
	}
	if _, err := open(t).For(memory.Scope{}).Import(t.Context(), slices.Values(records), memory.ImportOptions{}); !errors.Is(err, memory.ErrNoOwner) {
		t.Errorf("with no owner: %v", err)
	}
}

func TestImportKeepsToTheTenantsRetentionAndPassesOnAdvice(t *testing.T) {
	e := locitest.Open(t, engine.Options{})
	service := e.For(shop)
	locitest.Must(e.For(memory.Scope{}).UpdateSettings(t.Context(), memory.SettingsPatch{KeepTurns: new(memory.KeepUntilExtracted)}))
	turn, fact := note("我每周六在杭州学习书法"), note("每周六在杭州学习书法")
	turn.Type, turn.Extracted, fact.Inferred, fact.SourceIDs = memory.Episodic, true, true, []string{turn.ID}
	report := load(t, service, turn, fact)
	if got := export(t, service); len(got) != 1 || got[0].ID != fact.ID || !slices.Equal(report.Notices, []string{models.UnreadableNotice}) {
		t.Errorf("got %+v and %+v", got, report)
	}
}

func TestRecordsWithoutUUIDsAreKnownByTheirContent(t *testing.T) {
	service := open(t).For(shop)
	locitest.Must(service.Add(t.Context(), memory.AddRequest{Text: "typed in"}))
	records := []memory.Portable{note("typed in"), note("one"), note("two"), note("two")}
	for i := range records {
		records[i].ID = "1"
	}
	for _, imported := range []int{2, 0} {
		if report := load(t, service, records...); report.Imported != imported || report.Held != 4-imported {
			t.Errorf("got %+v, want %d imported", report, imported)
		}
	}
}

func TestRacingImportsStoreEachRecordOnceAndItIsFoundByMeaning(t *testing.T) {
	service := locitest.Open(t, engine.Options{}).For(shop)
	records := []memory.Portable{note("She keeps two goats"), note("The build needs Go 1.26")}
	reports := make([]memory.ImportReport, 4)
	var imports sync.WaitGroup
	for i := range reports {
		imports.Go(func() { reports[i] = load(t, service, records...) })
	}
	imports.Wait()
	imported := 0
	for _, report := range reports {
		imported += report.Imported
	}
	hits := locitest.Must(service.Search(t.Context(), memory.SearchRequest{Query: "farm animals"})).Hits
	if imported != 2 || len(hits) == 0 || hits[0].ID != records[0].ID {
		t.Errorf("imported %d, found %+v", imported, hits)
	}
}

func TestExportNamesAnOwnerOrAsksForEverything(t *testing.T) {
	e := open(t)
	for _, scope := range []memory.Scope{shop, {User: "bo", Agent: "scout"}, {Agent: "scout"}, {Tenant: "acme", User: "bo"}} {
		locitest.Must(e.For(scope).Add(t.Context(), memory.AddRequest{Text: "x", Metadata: memory.Metadata{"by": scope.User}}))
	}
	for _, test := range []struct {
		scope memory.Scope
		req   memory.ExportRequest
		want  int // -1 for an error
	}{
		{memory.Scope{}, memory.ExportRequest{}, -1},
		{memory.Scope{}, memory.ExportRequest{Everything: true}, 3},
		{memory.Scope{}, memory.ExportRequest{Everything: true, Filter: memory.Filter{"by": "bo"}}, 1},
		{memory.Scope{Agent: "scout"}, memory.ExportRequest{Everything: true}, 1},
		{shop, memory.ExportRequest{Everything: true, Filter: memory.Filter{"user_id": memory.Any}}, 1},
	} {
		got := 0
		for _, err := range e.For(test.scope).Export(t.Context(), test.req) {
			if got++; err != nil {
				got = -1
			}
		}
		if got != test.want {
			t.Errorf("%+v, %+v: got %d, want %d", test.scope, test.req, got, test.want)
		}
	}
}

func BenchmarkRoundTrip(b *testing.B) {
	for name, size := range map[string]int{"10k": 10_000, "100k": 100_000} {
		b.Run(name, func(b *testing.B) {
			memories := transfertest.Memories(1, size, shop.Owner())
			for b.Loop() {
				service := open(b).For(shop)
				load(b, service, throughFile(b, memories)...)
				if got := len(export(b, service)); got != size {
					b.Fatalf("exported %d", got)
				}
			}
		})
	}
}
