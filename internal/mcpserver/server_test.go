package mcpserver

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/loci/loci/internal/engine"
	"github.com/loci/loci/internal/locitest"
	"github.com/loci/loci/memory"
)

func newCaller(t *testing.T) Caller {
	e := locitest.Open(t, engine.Options{})
	return Caller{Zone: time.UTC, For: func(_ context.Context, scope memory.Scope) (memory.Service, error) { return e.For(scope), nil }}
}

func connect(t *testing.T, transport mcp.Transport) *mcp.ClientSession {
	return locitest.Must(mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil))
}

// overStdio returns a session, and a function that closes it and waits for the server to end.
func overStdio(t *testing.T, caller Caller) (*mcp.ClientSession, func()) {
	in, toServer := io.Pipe()
	fromServer, out := io.Pipe()
	ended := make(chan error)
	go func() {
		ended <- Serve(t.Context(), in, out, "test", func(context.Context) (Caller, error) { return caller, nil })
	}()
	session := connect(t, &mcp.IOTransport{Reader: fromServer, Writer: toServer})
	return session, func() {
		_ = session.Close()
		<-ended
	}
}

// call returns a tool's reply, or "refused: " and its error.
func call(t *testing.T, session *mcp.ClientSession, tool, arguments string) string {
	result := locitest.Must(session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)}))
	return map[bool]string{true: "refused: "}[result.IsError] + result.Content[0].(*mcp.TextContent).Text
}

func TestIdentityIsFilledIn(t *testing.T) {
	caller := newCaller(t)
	caller.User, caller.Project = "ana", "shop"
	bos := locitest.Must(locitest.Must(caller.For(t.Context(), memory.Scope{User: "bo"})).Add(t.Context(), memory.AddRequest{Text: "bo"})).Results[0].ID
	session, end := overStdio(t, caller)
	defer end()

	if got := call(t, session, "delete_memory", `{"id":"`+bos+`"}`); !strings.HasPrefix(got, "refused") {
		t.Errorf("reached the memory of a user who was never named: %s", got)
	}
	for _, arguments := range []string{`{"text":"shop"}`, `{"memory":"global","scope":"global"}`, `{"content":"blog","projectId":"blog","user_id":null}`} {
		call(t, session, "add_memory", arguments)
	}
	for arguments, want := range map[string]string{
		`{}`:                `["global","shop"]`,
		`{"user_id":"ana"}`: `["global","shop"]`,
		`{"filters":{"AND":[{"user_id":"ana"}]}}`:        `["global","shop"]`,
		`{"filters":"{\"app_id\":\"blog\"}"}`:            `["blog"]`,
		`{"filters":{"metadata":{"app_id":"blog"}}}`:     `[]`,
		`{"scope":"global","limit":2}`:                   `["blog","global"]`,
		`{"filters":{"appId":"blog"}}`:                   `["blog"]`,
		`{"userId":"bo"}`:                                `["bo"]`,
		`{"filters":{"NOT":[{"user_id":"ana"}]}}`:        `[]`,
		`{"filters":{"OR":[{"app_id":"shop"},{"x":1}]}}`: `["shop"]`,
	} {
		got := call(t, session, "get_memories", arguments)
		if texts := gjson.Get(got, "results.#.memory").Raw; texts != want && (want != "[]" || !strings.Contains(got, "no owner")) {
			t.Errorf("%s: got %s, want %s", arguments, got, want)
		}
	}
	if got := call(t, session, "get_memory", `{"memory_id":"[`+bos[:8]+`]"}`); gjson.Get(got, "memory").Str != "bo" {
		t.Errorf("an id that a listing gave is not found: %s", got)
	}
}

func TestRepliesFitAHostsLimit(t *testing.T) {
	caller := newCaller(t)
	caller.User = "ana"
	session, end := overStdio(t, caller)
	defer end()
	long := strings.Repeat("a long log line ", 6000)
	id := gjson.Get(call(t, session, "add_memory", `{"text":"`+long+`"}`), "id").Str
	for tool, arguments := range map[string]string{"get_memories": `{}`, "search_memories": `{"query":"log"}`, "list_events": `{}`} {
		if got := call(t, session, tool, arguments); len(got) > 70_000 || !strings.Contains(got, "…") {
			t.Errorf("%s: %d bytes", tool, len(got))
		}
	}
	if gjson.Get(call(t, session, "get_memory", `{"id":"`+id+`"}`), "memory").Str != long {
		t.Error("get_memory does not give the whole text")
	}
}

func TestAnyNodeAnswersAndTheURLCannotWidenAKey(t *testing.T) {
	caller := newCaller(t)
	caller.Bound = memory.Scope{User: "ana"}
	// Each request meets a handler that has seen no other.
	nodes := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		key := caller
		key.ReadOnly = r.URL.Query().Has("reader")
		Handler("test", func(*http.Request) Caller { return key }).ServeHTTP(w, r)
	}))
	defer nodes.Close()
	writer := connect(t, &mcp.StreamableClientTransport{Endpoint: nodes.URL + "?user_id=bo&app_id=shop"})
	defer writer.Close()
	reader := connect(t, &mcp.StreamableClientTransport{Endpoint: nodes.URL + "?reader"})
	defer reader.Close()

	if got := gjson.Get(call(t, writer, "add_memory", `{"text":"x"}`), "[user_id,app_id]").Raw; got != `["ana","shop"]` {
		t.Errorf("stored for %s", got)
	}
	for _, tool := range tools() {
		arguments := map[string]any{}
		for _, p := range tool.parameters {
			if p.required {
				arguments[p.name] = "abcd"
			}
		}
		got := call(t, reader, tool.name, string(locitest.Must(json.Marshal(arguments))))
		if strings.Contains(got, "read-only") != (tool.effect != reads) {
			t.Errorf("%s with a read-only key: %s", tool.name, got)
		}
	}
}

func TestSessionsLeaveNothingBehind(t *testing.T) {
	caller := newCaller(t)
	caller.Bound = memory.Scope{User: "ana"}
	server := httptest.NewServer(Handler("test", func(*http.Request) Caller { return caller }))
	defer server.Close()
	after := func(sessions int) (goroutines int, heap uint64) {
		for range sessions {
			local, end := overStdio(t, caller)
			call(t, local, "get_memories", `{}`)
			end()
			remote := connect(t, &mcp.StreamableClientTransport{Endpoint: server.URL})
			call(t, remote, "get_memories", `{}`)
			_ = remote.Close()
		}
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // the second empties the pools
		runtime.ReadMemStats(&stats)
		return runtime.NumGoroutine(), stats.HeapAlloc
	}
	goroutines, heap := after(5)
	if nowGoroutines, nowHeap := after(100); nowGoroutines > goroutines+20 || nowHeap > heap+512<<10 {
		t.Errorf("goroutines went from %d to %d, and the heap from %d to %d bytes", goroutines, nowGoroutines, heap, nowHeap)
	}
}

func FuzzArguments(f *testing.F) {
	f.Add(`{"userId":"","filters":"{\"AND\":[{\"user_id\":{\"in\":[1]}}]}","id":null}`)
	f.Fuzz(func(t *testing.T, raw string) {
		for _, tool := range tools() {
			if args, err := tool.read(json.RawMessage(raw)); err == nil && args.into(new(map[string]json.RawMessage)) != nil {
				t.Errorf("%s read %q as %q", tool.name, raw, args)
			}
		}
	})
}
