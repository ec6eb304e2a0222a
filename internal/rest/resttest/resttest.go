// Package resttest runs a real server on loopback, for tests.
package resttest

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/loci/loci/internal/engine"
	"github.com/loci/loci/internal/engine/auth"
	"github.com/loci/loci/internal/locitest"
	"github.com/loci/loci/internal/rest"
)

// Server is a running server.
type Server struct {
	URL    string
	Engine *engine.Engine

	mu  sync.Mutex
	log bytes.Buffer
}

// New starts a server that stops with the test. Without an engine in opts, it
// opens a new store. The engine does no background work unless [Server.Work] is called.
func New(t testing.TB, opts rest.Options) *Server {
	t.Helper()
	if opts.Engine == nil {
		opts.Engine = locitest.Open(t, engine.Options{})
	}
	s := &Server{Engine: opts.Engine}
	opts.Log = cmp.Or(opts.Log, slog.New(slog.NewTextHandler(logWriter{s}, &slog.HandlerOptions{Level: slog.LevelDebug})))
	server := httptest.NewServer(rest.New(opts))
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// Work runs the engine's background jobs until the test ends.
func (s *Server) Work(t testing.TB) {
	var workers sync.WaitGroup
	workers.Go(func() { s.Engine.Work(t.Context()) })
	t.Cleanup(workers.Wait)
}

type logWriter struct{ *Server }

func (w logWriter) Write(line []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.log.Write(line)
}

// Log returns all that the server has logged, at every level.
func (s *Server) Log() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.log.String()
}

// Caller makes requests with one key.
type Caller struct {
	URL, Secret string
}

// As makes a key, and returns a caller who holds it.
func (s *Server) As(key auth.Key) Caller {
	secret, _, err := (&auth.Keys{Store: s.Engine.Store}).Create(context.Background(), key)
	return Caller{s.URL, locitest.Must(secret, err)}
}

// Reply is a whole response.
type Reply struct {
	Status int
	Header http.Header
	Body   string
}

// Get returns a value in the body, by its gjson path.
func (r Reply) Get(path string) gjson.Result { return gjson.Get(r.Body, path) }

// Do sends a request such as "GET /v1/ping/", with headers as names and values in turn.
func (c Caller) Do(t testing.TB, request, body string, headers ...string) Reply {
	t.Helper()
	method, path, _ := strings.Cut(request, " ")
	req := locitest.Must(http.NewRequestWithContext(t.Context(), method, c.URL+path, strings.NewReader(body)))
	if c.Secret != "" {
		req.Header.Set("Authorization", "Token "+c.Secret)
	}
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	// The transport alone follows no redirect, like Mem0's clients.
	resp, err := http.DefaultTransport.RoundTrip(req)
	if err != nil {
		t.Fatalf("%s: %v", request, err)
	}
	defer resp.Body.Close()
	return Reply{resp.StatusCode, resp.Header, string(locitest.Must(io.ReadAll(resp.Body)))}
}

// OK is Do for a request that must succeed.
func (c Caller) OK(t testing.TB, request, body string, headers ...string) Reply {
	t.Helper()
	reply := c.Do(t, request, body, headers...)
	if reply.Status/100 != 2 {
		t.Fatalf("%s %.200s: %d %s", request, body, reply.Status, reply.Body)
	}
	return reply
}
