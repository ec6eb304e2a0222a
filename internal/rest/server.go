// Package rest serves loci over HTTP: Mem0's routes, and our own in their style.
// It holds no rule about memory: each route translates onto a [memory.Service].
//
// A route is a row in one table, which also yields the OpenAPI document. Keys
// are checked in [Server.guard] alone, which stands before every row.
package rest

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/loci/loci/internal/engine"
	"github.com/loci/loci/internal/engine/auth"
	"github.com/loci/loci/memory"
)

// How long things may take.
const (
	headerTimeout  = 10 * time.Second
	bodyTimeout    = 2 * time.Minute  // to receive a request, or to hand over each part of a reply
	requestTimeout = 5 * time.Minute  // as long as Mem0's Python client waits
	discardTimeout = 10 * time.Second // for the body of a request that was refused
	idleTimeout    = 2 * time.Minute
	shutdownGrace  = 20 * time.Second
)

// Options configure a [Server]. Only Engine is needed.
type Options struct {
	Engine *engine.Engine
	// Fixed keys are honoured besides those in the store.
	Fixed   []auth.Fixed
	Log     *slog.Logger
	Version string
	Limits  Limits

	// MCP is served at /mcp, behind the same keys; [CallerOf] tells it who asks.
	MCP http.Handler
	// Page is served at / and under /ui/ with no key, so it must hold no data.
	Page http.Handler
	// Session returns the key of a request that has none in a header, such as
	// from the page's cookie, or "". It must itself refuse other origins.
	Session func(*http.Request) (secret string, err error)
}

// Server is loci's HTTP interface.
type Server struct {
	Options
	keys    auth.Keys
	mux     *http.ServeMux
	load    *load
	metrics *meter
}

// New returns a server on an open engine, whose Work the caller runs.
func New(opts Options) *Server {
	opts.Log = cmp.Or(opts.Log, slog.New(slog.DiscardHandler))
	s := &Server{Options: opts, mux: http.NewServeMux(), load: newLoad(opts.Limits), metrics: newMeter()}
	s.keys = auth.Keys{Store: opts.Engine.Store, Fixed: opts.Fixed}

	table := routes()
	for _, r := range table {
		handler := s.guard(r)
		s.mux.Handle(r.method+" "+strings.TrimSuffix(r.path, "/"), handler)
		if strings.HasSuffix(r.path, "/") {
			s.mux.Handle(r.method+" "+r.path+"{$}", handler)
		}
	}
	if opts.MCP != nil {
		handler := s.guard(route{path: "/mcp", access: auth.Read, serve: func(c *call) error {
			opts.MCP.ServeHTTP(c.w, c.r.WithContext(context.WithValue(c.ctx, callerKey{}, c.Caller)))
			return nil
		}})
		s.mux.Handle("/mcp", handler)
		s.mux.Handle("/mcp/{$}", handler)
	}

	// These need no key, and none of them reads what a tenant has stored.
	document := sync.OnceValues(func() ([]byte, error) { return openAPI(table, opts.Version) })
	s.mux.Handle("GET /openapi.json", s.open("/openapi.json", func(c *call) error {
		data, err := document()
		if err != nil {
			return err
		}
		return c.send(http.StatusOK, jsonType, data)
	}))
	s.mux.Handle("GET /healthz", s.open("/healthz", health))
	if opts.Page != nil {
		s.mux.Handle("GET /{$}", opts.Page)
		s.mux.Handle("/ui/", opts.Page)
	}
	s.mux.Handle("/", s.open("unknown", unknownRoute))
	return s
}

// routes returns every route that needs a key.
func routes() []route {
	return slices.Concat(
		memoryRoutes(),
		changeRoutes(),
		deleteRoutes(),
		activityRoutes(),
		projectRoutes(),
		transferRoutes(),
		webhookRoutes(),
		profileRoutes(),
		feedbackRoutes(),
		legacyRoutes(),
		metricsRoutes(),
	)
}

// ServeHTTP answers a request. It never redirects: Mem0's clients do not follow,
// and tidying an empty id out of a path would turn one delete into another.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("X-Content-Type-Options", "nosniff")
	// A host that was configured with a slash at its end gives two at the start.
	if strings.HasPrefix(r.URL.Path, "//") {
		r.URL.Path, r.URL.RawPath = r.URL.Path[1:], strings.TrimPrefix(r.URL.RawPath, "/")
	}
	escaped := r.URL.EscapedPath()
	if clean := path.Clean("/" + escaped); escaped != clean && escaped != clean+"/" {
		s.open("unknown", func(*call) error {
			return memory.Invalidf("a part of the path is empty, or only dots: is an id missing?")
		}).ServeHTTP(w, r)
		return
	}
	s.mux.ServeHTTP(w, r)
}

// Serve answers on a listener until ctx ends, then lets the requests under way finish.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	server := &http.Server{
		Handler: s, ErrorLog: slog.NewLogLogger(s.Log.Handler(), slog.LevelWarn), MaxHeaderBytes: 128 << 10,
		ReadHeaderTimeout: headerTimeout, ReadTimeout: bodyTimeout, IdleTimeout: idleTimeout,
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return errors.Join(err, server.Close())
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	err := server.Shutdown(grace)
	if errors.Is(err, context.DeadlineExceeded) {
		s.Log.Warn("ending the requests that did not finish in time", "grace", shutdownGrace)
		err = server.Close()
		s.load.close() // their contexts have ended; the store must outlive them
	}
	return err
}

type healthReply struct {
	Status string `json:"status"`
}

func health(c *call) error {
	if _, err := c.server.Engine.Store.Tenant(c.ctx, memory.DefaultTenant); err != nil {
		return memory.Errorf(memory.ErrUnavailable, "%s: %w", c.server.Engine.Store.Location(), err)
	}
	return c.reply(http.StatusOK, healthReply{"ok"})
}
