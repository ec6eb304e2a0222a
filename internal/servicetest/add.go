package servicetest

import (
	"encoding/json"
	"strings"
	"sync"
	"time"

	"github.com/loci/loci/memory"
)

var addCases = []testCase{
	{"a note comes back as it was given", func(w *world) {
		ana := w.in(memory.Scope{User: "ana", Agent: "coach"})
		said := time.Date(2022, 3, 1, 23, 30, 0, 123456000, time.FixedZone("", 8*3600))
		var metadata memory.Metadata
		const exact = `{"big":9007199254740993,"list":[1.0,null,{"a":"b"}]}`
		w.ok(json.Unmarshal([]byte(exact), &metadata))
		event := ana.add(memory.AddRequest{Text: " Keeps bees\x00\r\n", At: said, Metadata: metadata, Categories: []string{"hobbies"}})
		equal(w, "outcome", event.Outcome, memory.OutcomeStored)
		m := ana.get(event.Results[0].ID[:8])
		equal(w, "text", m.Text, " Keeps bees\x00\r\n")
		equal(w, "type", m.Type, memory.Semantic)
		equal(w, "owner", m.Owner, memory.Owner{User: "ana", Agent: "coach"})
		equal(w, "said", m.SaidAt().Format(time.RFC3339Nano), said.Format(time.RFC3339Nano))
		equal(w, "stored apart from said", m.StoredAt.Year() > 2022, true)
		encoded, err := json.Marshal(m.Metadata)
		w.ok(err)
		equal(w, "metadata", string(encoded), exact)
		read, err := ana.Event(w.Context(), event.ID)
		w.ok(err)
		equal(w, "event read back", read.Results, event.Results)
	}},
	{"only an exact and current twin is a duplicate", func(w *world) {
		ana := w.user("ana")
		first := ana.note("I keep two goats")
		again := ana.add(memory.AddRequest{Text: "I keep two goats", Pinned: true})
		equal(w, "twin", again.Results[0].ID+actions(again), first+"N")
		equal(w, "a repeat can pin", ana.get(first).Pinned, true)
		equal(w, "other metadata", actions(ana.add(memory.AddRequest{Text: "I keep two goats", Metadata: memory.Metadata{"k": 1}})), "A")
		equal(w, "reworded", actions(ana.add(memory.AddRequest{Text: "I own a couple of goats"})), "A")
		equal(w, "other owner", actions(w.user("bo").add(memory.AddRequest{Text: "I keep two goats"})), "A")
		ana.add(memory.AddRequest{Text: "On a diet", ExpiresOn: "2020-01-01"})
		equal(w, "expired twin", actions(ana.add(memory.AddRequest{Text: "On a diet"})), "A")
	}},
	{"ten clients adding one thing store it once", func(w *world) {
		ana := w.user("ana")
		var clients sync.WaitGroup
		for range 10 {
			clients.Go(func() {
				for _, req := range []memory.AddRequest{{Text: "I keep two goats"}, {Messages: chat("Hello there", "Hi")}} {
					if _, err := ana.Add(w.Context(), req); err != nil {
						w.Error(err)
					}
				}
			})
		}
		clients.Wait()
		equal(w, "held", ana.texts(nil), []string{"Hello there", "Hi", "I keep two goats"})
	}},
	{"bad input is refused and stores nothing", func(w *world) {
		ana := w.user("ana")
		deep := memory.Metadata{}
		for range 40 {
			deep = memory.Metadata{"a": deep}
		}
		for cause, req := range map[string]memory.AddRequest{
			"empty":           {Text: " \n"},
			"memory_type":     {Text: "x", Type: "muscle_memory"},
			"agent_id":        {Messages: chat("x"), Type: memory.Procedural},
			"expiration_date": {Text: "x", ExpiresOn: "soon"},
			"timezone":        {Text: "x", Timezone: "Mars/Olympus"},
			"deep":            {Text: "x", Metadata: deep},
		} {
			w.refused(failure(ana.Add(w.Context(), req)), memory.ErrInvalid, cause)
		}
		w.refused(failure(ana.Add(w.Context(), memory.AddRequest{Messages: chat("fine", strings.Repeat("x", memory.MaxTextBytes+1))})), memory.ErrTooLarge, "message 2")
		w.refused(failure(ana.Add(w.Context(), memory.AddRequest{Text: "x", Supersedes: []string{"00000000"}})), memory.ErrNotFound, "00000000")
		w.refused(failure(w.in(memory.Scope{}).Add(w.Context(), memory.AddRequest{Text: "x"})), memory.ErrInvalid, "user_id")
		w.refused(failure(w.user("*").Add(w.Context(), memory.AddRequest{Text: "x"})), memory.ErrInvalid, "user_id")
		equal(w, "held", ana.texts(nil), []string{})
	}},
	{"credentials are masked unless the tenant says not to", func(w *world) {
		ana := w.user("ana")
		const url = "postgres://app:not-a-real-pass@db.example/prod"
		event := ana.add(memory.AddRequest{Text: "deploy with " + url, Metadata: memory.Metadata{"where": []any{url}}})
		equal(w, "masked", event.Masked, 2)
		m := ana.get(event.Results[0].ID)
		equal(w, "text", m.Text, "deploy with postgres://app:[REDACTED]@db.example/prod")
		equal(w, "metadata", m.Metadata, memory.Metadata{"where": []any{"postgres://app:[REDACTED]@db.example/prod"}})
		m, err := ana.Update(w.Context(), m.ID, memory.Patch{Text: new(url)})
		w.ok(err)
		equal(w, "edited text", m.Text, "postgres://app:[REDACTED]@db.example/prod")
		equal(w, "masked by the edit", m.Masked, 1)
		w.ok(failure(w.in(memory.Scope{}).UpdateSettings(w.Context(), memory.SettingsPatch{KeepSecrets: new(true)})))
		equal(w, "kept", ana.get(ana.note(url)).Text, url)
	}},
	{"a context block that comes back is not stored", func(w *world) {
		ana := w.user("ana")
		ana.note("Prefers tabs for indentation")
		block, err := ana.Context(w.Context(), memory.ContextRequest{Query: "tabs or spaces for indentation?"})
		w.ok(err)
		equal(w, "block cites it", len(block.IDs), 1)
		equal(w, "results", ana.say(block.Text+"\nFormat this file", block.Text), "AN")
		equal(w, "held", len(ana.texts(memory.Filter{"keywords": memory.Filter{"contains": "tabs"}})), 1)
	}},
}
