// Package servicetest is the one suite that every [memory.Service] must pass:
// on SQLite, on PostgreSQL, and through the client.
package servicetest

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/loci/loci/memory"
)

// Door returns the service of a scope in one store. The suite gives each case a tenant of its own.
type Door func(memory.Scope) memory.Service

// Run runs the suite against a store that has the default model and no language model.
func Run(t *testing.T, door Door) {
	for i, c := range slices.Concat(addCases, conversationCases, scopeCases, readCases, changeCases) {
		t.Run(c.name, func(t *testing.T) { c.run(&world{t, door, fmt.Sprintf("tenant%d", i)}) })
	}
}

type testCase struct {
	name string
	run  func(w *world)
}

// world is one case's tenant.
type world struct {
	*testing.T
	door   Door
	tenant string
}

// person drives one scope, and ends the test on any error.
type person struct {
	memory.Service
	w *world
}

func (w *world) in(scope memory.Scope) person {
	scope.Tenant = w.tenant
	return person{w.door(scope), w}
}

func (w *world) user(name string) person { return w.in(memory.Scope{User: name}) }

func (w *world) ok(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// refused checks the kind of an error, and that its message names the cause.
func (w *world) refused(err, kind error, cause string) {
	w.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), cause) {
		w.Errorf("got error %v; want %v naming %q", err, kind, cause)
	}
}

func equal[T any](w *world, what string, got, want T) {
	w.Helper()
	if g, x := fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", want); g != x {
		w.Errorf("%s: got %.600s, want %.600s", what, g, x)
	}
}

func failure[T any](_ T, err error) error { return err }

func (p person) add(req memory.AddRequest) memory.Event {
	p.w.Helper()
	event, err := p.Add(p.w.Context(), req)
	p.w.ok(err)
	return event
}

func (p person) note(text string) string {
	p.w.Helper()
	return p.add(memory.AddRequest{Text: text}).Results[0].ID
}

// chat alternates the user and the assistant.
func chat(texts ...string) []memory.Message {
	messages := make([]memory.Message, len(texts))
	for i, text := range texts {
		messages[i] = memory.Message{Role: []string{memory.RoleUser, memory.RoleAssistant}[i%2], Content: text}
	}
	return messages
}

// say adds a chat, and returns a letter for each result: A for added, N for none.
func (p person) say(texts ...string) string {
	p.w.Helper()
	return actions(p.add(memory.AddRequest{Messages: chat(texts...)}))
}

func actions(event memory.Event) (letters string) {
	for _, result := range event.Results {
		letters += string(result.Action[:1])
	}
	return letters
}

func (p person) get(id string) memory.Memory {
	p.w.Helper()
	m, err := p.Get(p.w.Context(), id)
	p.w.ok(err)
	return m
}

// texts lists what the filter matches, sorted.
func (p person) texts(filter memory.Filter) []string {
	p.w.Helper()
	texts := []string{}
	for _, m := range p.list(memory.ListRequest{Filter: filter}).Memories {
		texts = append(texts, m.Text)
	}
	slices.Sort(texts)
	return texts
}

func (p person) list(req memory.ListRequest) memory.Page {
	p.w.Helper()
	page, err := p.List(p.w.Context(), req)
	p.w.ok(err)
	return page
}

func (p person) find(req memory.SearchRequest) []string {
	p.w.Helper()
	results, err := p.Search(p.w.Context(), req)
	p.w.ok(err)
	texts := []string{}
	for _, hit := range results.Hits {
		texts = append(texts, hit.Text)
	}
	return texts
}

func (p person) best(query string) string {
	p.w.Helper()
	return append(p.find(memory.SearchRequest{Query: query}), "nothing")[0]
}

// numbered returns a chat of distinct short messages.
func numbered(format string, count int) []memory.Message {
	texts := make([]string, count)
	for i := range texts {
		texts[i] = fmt.Sprintf(format, i)
	}
	return chat(texts...)
}
