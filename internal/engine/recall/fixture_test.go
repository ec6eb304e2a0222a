package recall_test

import (
	"cmp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/loci/loci/internal/engine"
	"github.com/loci/loci/internal/engine/models"
	"github.com/loci/loci/internal/locitest"
	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/internal/store"
	"github.com/loci/loci/memory"
)

var ana = memory.Scope{User: "ana"}

// fixture writes records straight to a real store, so that a test can give them any shape.
type fixture struct {
	*engine.Engine
	t testing.TB
}

func open(t testing.TB) fixture { return openWith(t, models.Config{}) }

func openWithoutModel(t testing.TB) fixture { return openWith(t, models.Config{Name: models.None}) }

func openWith(t testing.TB, model models.Config) fixture {
	e := locitest.Open(t, engine.Options{Models: model})
	locitest.Must(e.Store.EnsureTenant(t.Context(), memory.DefaultTenant))
	return fixture{e, t}
}

func day(date string) time.Time { return locitest.Must(time.Parse(time.DateOnly, date)) }

func note(text string) *record.Record {
	return &record.Record{Memory: memory.Memory{
		ID: uuid.NewString(), Text: text, Type: memory.Semantic, Owner: ana.Owner(), CreatedAt: day("2024-01-01"), StoredAt: day("2024-01-01"),
	}}
}

func notes(texts ...string) (all []*record.Record) {
	for _, text := range texts {
		all = append(all, note(text))
	}
	return all
}

// turn takes "Name: words", where the name may be a role.
func turn(date, line string) *record.Record {
	who, text, _ := strings.Cut(line, ": ")
	r := note(text)
	r.Type, r.Role, r.CreatedAt = memory.Episodic, who, day(date)
	if who != memory.RoleUser && who != memory.RoleAssistant {
		r.Role, r.Name = memory.RoleUser, who
	}
	return r
}

func turns(date string, lines ...string) (all []*record.Record) {
	for _, line := range lines {
		all = append(all, turn(date, line))
	}
	return all
}

func fact(text string, source *record.Record) *record.Record {
	r := note(text)
	r.SourceIDs, r.CreatedAt, r.Inferred, source.Extracted = []string{source.ID}, source.CreatedAt, true, true
	return r
}

func (f fixture) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f fixture) change(o memory.Owner, fn func(*store.Partition) error) {
	f.t.Helper()
	f.check(f.Store.Write(f.t.Context(), memory.DefaultTenant, func(tx *store.Tx) error {
		p, err := tx.Partition(record.Partition(o))
		if err != nil {
			return err
		}
		return fn(p)
	}))
}

// put stores records of one partition.
func (f fixture) put(records ...*record.Record) {
	f.t.Helper()
	f.check(f.Models.Prepare(f.t.Context(), records))
	f.change(records[0].Owner, func(p *store.Partition) error { return p.Put(records...) })
}

func (f fixture) remove(records ...*record.Record) {
	f.t.Helper()
	f.change(records[0].Owner, func(p *store.Partition) error { return p.Remove(records...) })
}

func (f fixture) search(scope memory.Scope, req memory.SearchRequest) []memory.Hit {
	f.t.Helper()
	results, err := f.For(scope).Search(f.t.Context(), req)
	f.check(err)
	if !slices.IsSortedFunc(results.Hits, func(a, b memory.Hit) int { return cmp.Compare(b.Score, a.Score) }) {
		f.t.Errorf("%q: scores are out of order", req.Query)
	}
	for _, hit := range results.Hits {
		if !(hit.Score > 0 && hit.Score <= 1) {
			f.t.Errorf("%q: %q scores %v", req.Query, hit.Text, hit.Score)
		}
	}
	return results.Hits
}

func (f fixture) ask(query string) []memory.Hit {
	f.t.Helper()
	return f.search(ana, memory.SearchRequest{Query: query})
}

func (f fixture) wantFirst(query, part string) memory.Hit {
	f.t.Helper()
	hits := f.ask(query)
	if position(hits, part) != 0 {
		f.t.Fatalf("%q: want %q first, got %.80q", query, part, texts(hits))
	}
	return hits[0]
}

func position(hits []memory.Hit, part string) int {
	return slices.IndexFunc(hits, func(h memory.Hit) bool { return strings.Contains(h.Text, part) })
}

func texts(hits []memory.Hit) (all []string) {
	for _, hit := range hits {
		all = append(all, hit.Text)
	}
	return all
}

func background() []*record.Record {
	return notes("Is vegetarian and avoids dairy", "Works night shifts as a nurse", "Has a beagle called Biscuit",
		"Loves science fiction films", "Prefers aisle seats on flights", "Drinks green tea, never coffee")
}
