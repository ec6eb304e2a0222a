package distil_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/loci/loci/internal/engine"
	"github.com/loci/loci/internal/llm/llmtest"
	"github.com/loci/loci/internal/locitest"
	"github.com/loci/loci/memory"
)

type (
	fact  = llmtest.Fact
	call  = llmtest.Call
	reply = llmtest.Reply
)

func must[T any](value T, err error) T { return locitest.Must(value, err) }

// world is a store, a scripted model, and the memory of the user "ana".
type world struct {
	memory.Service
	t     testing.TB
	e     *engine.Engine
	model *llmtest.Server
}

func open(t testing.TB, script llmtest.Script, tune ...func(*engine.Options)) *world {
	w := &world{t: t, model: llmtest.New(t, script)}
	opts := engine.Options{LLM: w.model.Config()}
	for _, change := range tune {
		change(&opts)
	}
	w.e = locitest.Open(t, opts)
	w.e.Queue.Timing.Backoff, w.e.Queue.Timing.MaxBackoff = time.Millisecond, time.Millisecond
	w.Service = w.e.For(memory.Scope{User: "ana"})
	return w
}

func at(location string) func(*engine.Options) { return func(o *engine.Options) { o.DB = location } }

func keywordsOnly(o *engine.Options) { o.Models.Name = "none" }

// chat alternates the user and the assistant.
func chat(texts ...string) (messages []memory.Message) {
	for i, text := range texts {
		messages = append(messages, memory.Message{Role: []string{memory.RoleUser, memory.RoleAssistant}[i%2], Content: text})
	}
	return messages
}

func year(y int) time.Time { return time.Date(y, 3, 1, 12, 0, 0, 0, time.UTC) }

// add waits for the facts, unless the request says otherwise.
func (w *world) add(req memory.AddRequest) memory.Event {
	if req.Wait == "" {
		req.Wait = memory.WaitAlways
	}
	return must(w.Add(w.t.Context(), req))
}

func (w *world) say(texts ...string) memory.Event {
	return w.add(memory.AddRequest{Messages: chat(texts...)})
}

func (w *world) queue(texts ...string) memory.Event {
	return w.add(memory.AddRequest{Messages: chat(texts...), Wait: memory.WaitNever})
}

func (w *world) drain() {
	if err := w.e.Queue.Drain(w.t.Context(), memory.Scope{}, 0, nil); err != nil {
		w.t.Error(err)
	}
}

func (w *world) get(id string) memory.Memory        { return must(w.Get(w.t.Context(), id)) }
func (w *world) event(e memory.Event) memory.Event  { return must(w.Event(w.t.Context(), e.ID)) }
func (w *world) jobs() []memory.Job                 { return must(w.Jobs(w.t.Context(), memory.Paging{})).Jobs }
func (w *world) lastCall() call                     { calls := w.model.Calls(); return calls[len(calls)-1] }
func (w *world) first(e memory.Event) memory.Memory { return w.get(e.Results[0].ID) }

// listed returns the sorted texts of one kind of memory, or of the default listing.
func (w *world) listed(kind memory.Type) (texts []string) {
	req := memory.ListRequest{Paging: memory.Paging{PageSize: memory.MaxPageSize}}
	if kind != "" {
		req.Filter = memory.Filter{"memory_type": string(kind)}
	}
	for _, m := range must(w.List(w.t.Context(), req)).Memories {
		texts = append(texts, m.Text)
	}
	slices.Sort(texts)
	return texts
}

func (w *world) wantListed(kind memory.Type, want ...string) {
	w.t.Helper()
	if got := w.listed(kind); !slices.Equal(got, want) {
		w.t.Errorf("listed %q, want %q", got, want)
	}
}

func (w *world) wantCalls(want int) {
	w.t.Helper()
	if got := len(w.model.Calls()); got != want {
		w.t.Errorf("%d model calls, want %d", got, want)
	}
}

func wantEnd(t *testing.T, e memory.Event, status memory.Status, outcome memory.Outcome, cause string) {
	t.Helper()
	if e.Status != status || e.Outcome != outcome || !strings.Contains(e.Error, cause) || cause == "" && e.Error != "" {
		t.Errorf("the event is %s, %q, %q; want %s, %q, %q", e.Status, e.Outcome, e.Error, status, outcome, cause)
	}
}

func eventually(t *testing.T, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("waited in vain")
		}
	}
}

// moves is a model that knows that a person lives in one place.
func moves(c call) reply {
	said := c.Texts("messages")[0]
	f := fact{Text: strings.Replace(said, "I live", "Lives", 1), Sources: []int{0}}
	if n := c.Known("Lives in"); n >= 0 && strings.HasPrefix(said, "I live") {
		if c.Texts("known")[n] == f.Text {
			f.Repeats = &n
		} else {
			f.Supersedes = []int{n}
		}
	}
	return llmtest.Facts(f)
}
