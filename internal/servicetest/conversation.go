package servicetest

import (
	"time"

	"github.com/loci/loci/memory"
)

var conversationCases = []testCase{
	{"a chat sent again stores only what is new", func(w *world) {
		ana := w.user("ana")
		equal(w, "first", ana.say("q1", "a1"), "AA")
		equal(w, "retry", ana.say("q1", "a1"), "NN")
		equal(w, "whole", ana.say("q1", "a1", "q2", "a2"), "NNAA")
		equal(w, "window", ana.say("q2", "a2", "q3", "a3"), "NNAA")
		equal(w, "regenerated", ana.say("q3", "a3 again"), "NA")
		equal(w, "after that", ana.say("q1", "a1", "q2", "a2", "q3", "a3 again", "q4"), "NNNNNNA")
		equal(w, "another chat", ana.say("other", "chat"), "AA")
		equal(w, "back to the first", ana.say("q1", "a1", "q2", "a2", "q3", "a3 again", "q4", "a4"), "NNNNNNNA")
		equal(w, "count", ana.list(memory.ListRequest{}).Count, 11)
	}},
	{"a second yes is a new turn and a repeat of the last is a retry", func(w *world) {
		ana := w.user("ana")
		equal(w, "within one add", ana.say("yes", "Sure?", "yes", "Really?"), "AAAA")
		equal(w, "later", ana.say("yes"), "A")
		equal(w, "at once", ana.say("yes"), "N")
		at := time.Date(2024, 5, 1, 9, 0, 0, 0, time.UTC)
		equal(w, "at another time", actions(ana.add(memory.AddRequest{Messages: chat("yes"), At: at})), "A")
		equal(w, "at the same time", actions(ana.add(memory.AddRequest{Messages: chat("yes"), At: at})), "N")
	}},
	{"a raw add answers for each message that says something", func(w *world) {
		event := w.user("ana").add(memory.AddRequest{Raw: true, Messages: []memory.Message{
			{Role: "system", Content: "You are a ship's cook"},
			{Role: "user", Content: "What is the weather?", Name: "Ana"},
			{Role: "assistant", Calls: []memory.ToolCall{{ID: "1", Name: "weather"}}},
			{Role: "tool", CallID: "1", Content: "Rain"},
			{Role: "assistant", Content: "It rains."},
		}})
		equal(w, "results", actions(event), "AAA")
		first := w.user("ana").get(event.Results[0].ID)
		equal(w, "turn", []string{string(first.Type), first.Role, first.Name}, []string{"episodic_memory", "user", "Ana"})
	}},
	{"a note that opens a chat becomes its first turn", func(w *world) {
		ana := w.user("ana")
		id := ana.add(memory.AddRequest{Raw: true, Messages: chat("I moved to Porto")}).Results[0].ID
		equal(w, "alone", ana.get(id).Type, memory.Semantic)
		event := ana.add(memory.AddRequest{Raw: true, Messages: chat("I moved to Porto", "How nice")})
		equal(w, "results", event.Results[0].ID+actions(event), id+"NA")
		equal(w, "in a chat", ana.get(id).Type, memory.Episodic)
		equal(w, "again", ana.say("I moved to Porto", "How nice", "Yes"), "NNA")
	}},
	{"a short exchange sent again does not bring back its deleted turn", func(w *world) {
		ana := w.user("ana")
		first := ana.add(memory.AddRequest{Messages: chat("Locker 4471", "Noted")})
		ana.say("Hello", "Hi")
		w.ok(failure(ana.Delete(w.Context(), first.Results[0].ID, memory.DeleteOptions{})))
		equal(w, "results", ana.say("Locker 4471", "Noted"), "NN")
	}},
	{"a deleted or edited turn does not come back", func(w *world) {
		ana := w.user("ana")
		messages := chat("My PIN hint is my cat", "Noted", "I like tea")
		first := ana.add(memory.AddRequest{Messages: messages})
		w.ok(failure(ana.Delete(w.Context(), first.Results[0].ID, memory.DeleteOptions{})))
		w.ok(failure(ana.Update(w.Context(), first.Results[2].ID, memory.Patch{Text: new("I like coffee")})))
		again := ana.add(memory.AddRequest{Messages: messages})
		equal(w, "deleted", again.Results[0], memory.Result{Action: memory.None})
		equal(w, "held", ana.texts(nil), []string{"I like coffee", "Noted"})
		event, err := ana.Event(w.Context(), first.ID)
		w.ok(err)
		equal(w, "its first event", event.Results[0], memory.Result{Action: memory.Added})
	}},
}
