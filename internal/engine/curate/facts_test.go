package curate_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/loci/loci/internal/engine"
	"github.com/loci/loci/internal/engine/curate"
	"github.com/loci/loci/internal/engine/models"
	"github.com/loci/loci/internal/locitest"
	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/internal/store"
	"github.com/loci/loci/memory"
)

var scope = memory.Scope{User: "ana"}

// withFacts stores three turns and three facts, and returns their ids by text.
func withFacts(t *testing.T) (*engine.Engine, map[string]string) {
	e := locitest.Open(t, engine.Options{Models: models.Config{Name: models.None}})
	event := locitest.Must(e.For(scope).Add(t.Context(), memory.AddRequest{Messages: []memory.Message{{Content: "t1"}, {Content: "t2"}, {Content: "t3"}}}))
	ids := map[string]string{}
	for _, result := range event.Results {
		ids[result.Text] = result.ID
	}
	for text, sources := range map[string][]string{"f1": {ids["t1"]}, "f12": {ids["t1"], ids["t2"]}, "f3": {ids["t3"]}} {
		ids[text] = uuid.NewString()
		fact := []*record.Record{{Memory: memory.Memory{ID: ids[text], Text: text, Type: memory.Semantic, Owner: scope.Owner(), SourceIDs: sources, Inferred: true}}}
		if err := e.Models.Prepare(t.Context(), fact); err != nil {
			t.Fatal(err)
		}
		if err := e.Store.WritePartition(t.Context(), memory.DefaultTenant, "u:ana", func(p *store.Partition) error { return p.Put(fact...) }); err != nil {
			t.Fatal(err)
		}
	}
	return e, ids
}

// remains describes each memory that is left: its text, whether it is withheld, and its number of sources.
func remains(t *testing.T, e *engine.Engine) string {
	var left []string
	for m, err := range e.For(scope).Export(t.Context(), memory.ExportRequest{}) {
		if err != nil {
			t.Fatal(err)
		}
		switch {
		case m.Withheld:
			m.Text += "-withheld"
		case m.Inferred:
			m.Text += fmt.Sprint("/", len(m.SourceIDs))
		}
		left = append(left, m.Text)
	}
	slices.Sort(left)
	return fmt.Sprint(left)
}

func TestDeletingFollowsSources(t *testing.T) {
	for deleted, want := range map[string]string{
		"f1":  "[f12/2 f3/1 t1-withheld t2 t3]",
		"f12": "[f1/1 f3/1 t1-withheld t3]",
		"f3":  "[f1/1 f12/2 t1 t2]",
		"t1":  "[f12/1 f3/1 t2 t3]",
		"t2":  "[f1/1 f12/1 f3/1 t1 t3]",
	} {
		e, ids := withFacts(t)
		locitest.Must(e.For(scope).Delete(t.Context(), ids[deleted], memory.DeleteOptions{}))
		if got := remains(t, e); got != want {
			t.Errorf("deleting %s left %s, want %s", deleted, got, want)
		}
	}
}

func TestANoteOutlivesATurnThatRepeatedIt(t *testing.T) {
	e, ids := withFacts(t)
	if err := e.Store.WritePartition(t.Context(), memory.DefaultTenant, "u:ana", func(p *store.Partition) error {
		note := locitest.Must(p.Get(ids["f3"]))[ids["f3"]]
		note.Inferred = false
		return p.Put(note)
	}); err != nil {
		t.Fatal(err)
	}
	locitest.Must(e.For(scope).Delete(t.Context(), ids["t3"], memory.DeleteOptions{}))
	if got, want := remains(t, e), "[f1/1 f12/2 f3 t1 t2]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestEditingAFactWithholdsItsTurns(t *testing.T) {
	e, ids := withFacts(t)
	locitest.Must(e.For(scope).Update(t.Context(), ids["f12"], memory.Patch{Text: new("g")}))
	locitest.Must(e.For(scope).Update(t.Context(), ids["f3"], memory.Patch{Pinned: new(true)}))
	if got, want := remains(t, e), "[f1/1 f3/1 g/2 t1-withheld t2-withheld t3]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if hits := locitest.Must(e.For(scope).Search(t.Context(), memory.SearchRequest{Query: "t2"})).Hits; len(hits) != 0 {
		t.Errorf("a withheld turn was found: %+v", hits)
	}
}

func TestABatchIsAllOrNothing(t *testing.T) {
	e, ids := withFacts(t)
	before, unknown := remains(t, e), uuid.NewString()
	patch := memory.Patch{Text: new("changed")}
	_, updateErr := e.Curate.UpdateMany(t.Context(), scope, []curate.Edit{{ID: ids["f1"], Patch: patch}, {ID: unknown, Patch: patch}})
	_, deleteErr := e.Curate.DeleteMany(t.Context(), scope, []string{ids["f1"], unknown}, memory.DeleteOptions{})
	if after := remains(t, e); updateErr == nil || deleteErr == nil || after != before {
		t.Errorf("got %v and %v, leaving %s", updateErr, deleteErr, after)
	}
}

func TestAWithheldTurnShowsInNoEventOrTrace(t *testing.T) {
	e, ids := withFacts(t)
	ana := e.For(scope)
	locitest.Must(ana.Delete(t.Context(), ids["f1"], memory.DeleteOptions{}))
	var shown []string
	for _, result := range locitest.Must(ana.Events(t.Context(), memory.Paging{})).Events[0].Results {
		shown = append(shown, result.Text)
	}
	for _, turn := range locitest.Must(ana.Trace(t.Context(), ids["f12"])).Conversation {
		shown = append(shown, turn.Text)
	}
	if got, want := strings.Join(shown, ","), ",t2,t3,t2,t3"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestANewTimeBringsItsOwnDay(t *testing.T) {
	e, ids := withFacts(t)
	midnight := time.Date(2023, 5, 22, 0, 0, 0, 0, time.FixedZone("", 14*3600))
	for _, at := range []time.Time{midnight, midnight.Add(time.Hour).UTC()} {
		if said := locitest.Must(e.For(scope).Update(t.Context(), ids["t3"], memory.Patch{At: at})).SaidAt(); said.Day() != 22 {
			t.Errorf("%v became %v", at, said)
		}
	}
}
