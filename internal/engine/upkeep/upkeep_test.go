package upkeep_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/loci/loci/internal/encoder"
	"github.com/loci/loci/internal/engine"
	"github.com/loci/loci/internal/engine/models"
	"github.com/loci/loci/internal/llm/llmtest"
	"github.com/loci/loci/internal/locitest"
	"github.com/loci/loci/internal/store/storetest"
	"github.com/loci/loci/memory"
)

var ana = memory.Scope{User: "ana"}

func open(t *testing.T, location string, config models.Config) *engine.Engine {
	return locitest.Open(t, engine.Options{DB: location, Models: config})
}

func add(t *testing.T, e *engine.Engine, req memory.AddRequest) memory.Event {
	return locitest.Must(e.For(ana).Add(t.Context(), req))
}

// knowsTheDog reports whether a search by meaning alone works.
func knowsTheDog(t *testing.T, e *engine.Engine) bool {
	hits := locitest.Must(e.For(ana).Search(t.Context(), memory.SearchRequest{Query: "dog"})).Hits
	return len(hits) > 0 && hits[0].Text == "My beagle is called Pip"
}

func TestRetentionErasesTurnsButNotPinsOrNotes(t *testing.T) {
	storetest.OnBoth(t, func(t *testing.T, location string) {
		e := open(t, location, models.Config{Name: models.None})
		chat := []memory.Message{{Content: "turn"}, {Content: "pinned turn"}}
		event := add(t, e, memory.AddRequest{Messages: chat})
		locitest.Must(e.For(ana).Update(t.Context(), event.Results[1].ID, memory.Patch{Pinned: new(true)}))
		add(t, e, memory.AddRequest{Text: "note"})
		add(t, e, memory.AddRequest{Messages: []memory.Message{{Content: "captured"}}, KeepFor: 48 * time.Hour})
		locitest.Must(e.For(memory.Scope{}).UpdateSettings(t.Context(), memory.SettingsPatch{KeepTurns: new("10d")}))
		for _, step := range []struct{ day, memories, events int }{{1, 4, 3}, {3, 3, 3}, {11, 2, 3}, {31, 2, 0}} {
			if err := e.Upkeep.Sweep(t.Context(), time.Now().AddDate(0, 0, step.day), 0, memory.DefaultTenant); err != nil {
				t.Fatal(err)
			}
			memories, events := locitest.Must(e.For(ana).List(t.Context(), memory.ListRequest{})), locitest.Must(e.For(ana).Events(t.Context(), memory.Paging{}))
			if memories.Count != step.memories || events.Count != step.events {
				t.Errorf("%d memories and %d events, want %+v", memories.Count, events.Count, step)
			}
		}
		if again := add(t, e, memory.AddRequest{Messages: append(chat, memory.Message{Content: "more"})}); again.Results[0].Action != memory.None {
			t.Errorf("the erased turn came back: %+v", again.Results)
		}
	})
}

func TestKeepingTurnsUntilExtractedAlsoTakesThoseAlreadyRead(t *testing.T) {
	e := locitest.Open(t, engine.Options{Models: models.Config{Name: models.None}, LLM: llmtest.New(t, llmtest.Echo).Config()})
	event := add(t, e, memory.AddRequest{Messages: []memory.Message{{Content: "I keep two goats"}}, Wait: memory.WaitAlways})
	add(t, e, memory.AddRequest{Messages: []memory.Message{{Content: "raw"}, {Content: "turns"}}, Raw: true})
	locitest.Must(e.For(memory.Scope{}).UpdateSettings(t.Context(), memory.SettingsPatch{KeepTurns: new(memory.KeepUntilExtracted)}))
	turns := locitest.Must(e.For(ana).List(t.Context(), memory.ListRequest{Filter: memory.Filter{"memory_type": memory.Episodic}}))
	if fact := locitest.Must(e.For(ana).Get(t.Context(), event.Results[0].ID)); turns.Count != 2 || len(fact.SourceIDs) != 0 {
		t.Errorf("%d turns are left, and the fact has the sources %v", turns.Count, fact.SourceIDs)
	}
}

func TestReembedResumesAndTheStoreNeverMixesModels(t *testing.T) {
	storetest.OnBoth(t, func(t *testing.T, location string) {
		e := open(t, location, models.Config{Name: models.None})
		messages := make([]memory.Message, 200)
		for i := range messages {
			messages[i].Content = fmt.Sprint(i)
		}
		add(t, e, memory.AddRequest{Messages: messages})
		add(t, e, memory.AddRequest{Text: "My beagle is called Pip"})
		_, err := open(t, location, models.Config{Name: encoder.DefaultModel}).For(ana).Add(t.Context(), memory.AddRequest{Text: "x"})
		if !errors.Is(err, memory.ErrConflict) || !strings.Contains(err.Error(), "loci reembed") {
			t.Fatalf("another model was met with %v", err)
		}
		running := open(t, location, models.Config{})
		if knowsTheDog(t, running) {
			t.Fatal("found by meaning with no model")
		}

		ctx, interrupt := context.WithCancel(t.Context())
		first, err := open(t, location, models.Config{}).Upkeep.Reembed(ctx, encoder.DefaultModel, func(int, int) { interrupt() })
		if !errors.Is(err, context.Canceled) {
			t.Fatalf("got %v, want an interruption", err)
		}
		rest := locitest.Must(open(t, location, models.Config{}).Upkeep.Reembed(t.Context(), "", nil))
		if first == 0 || first+rest != 201 {
			t.Errorf("embedded %d and then %d, want 201 in all", first, rest)
		}
		if !knowsTheDog(t, running) {
			t.Error("a running process did not follow the change of model")
		}
	})
}

func TestWhatIsStoredWithoutTheModelGetsItsVectorsLater(t *testing.T) {
	location := storetest.SQLite(t)
	offline := open(t, location, models.Config{Encoder: encoder.Options{Offline: true, CacheDir: t.TempDir()}})
	add(t, offline, memory.AddRequest{Text: "My beagle is called Pip"})
	if knowsTheDog(t, offline) {
		t.Fatal("found by meaning with no model")
	}
	online := open(t, location, models.Config{})
	if add(t, online, memory.AddRequest{Text: "Lunch is at noon"}); !knowsTheDog(t, online) {
		t.Error("the earlier note still has no vector")
	}
}
