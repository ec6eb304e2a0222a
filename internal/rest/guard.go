package rest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"runtime/debug"
	"strings"
	"time"

	"github.com/loci/loci/internal/engine/auth"
	"github.com/loci/loci/internal/wire"
	"github.com/loci/loci/memory"
)

// Caller is who made a request.
type Caller struct {
	Key auth.Key
	// Scope is the key's, narrowed by the request's Loci-Scope header.
	Scope memory.Scope
	// Service is the memory of Scope, and refuses what Key may not do.
	Service memory.Service

	server *Server
}

type callerKey struct{}

// CallerOf returns who made a request that reached [Options.MCP].
func CallerOf(r *http.Request) Caller { return r.Context().Value(callerKey{}).(Caller) }

// Narrow returns the caller confined to a part of its scope. Asking for more is [memory.ErrForbidden].
func (c Caller) Narrow(want memory.Scope) (_ Caller, err error) {
	if c.Scope, err = auth.Narrow(c.Scope, want); err != nil {
		return Caller{}, err
	}
	c.Service = auth.Confine(throttled{c.server.Engine.For(c.Scope), c.server, c.Scope.Tenant}, c.Key)
	return c, nil
}

// Disclose returns an error as the caller may see it, and logs one that is the
// server's own. The cause of a fault, or where the database is, stays in the log.
func (c Caller) Disclose(err error) error {
	status, _ := wire.NewError(err)
	if status < http.StatusInternalServerError || errors.Is(err, errOverloaded) {
		return err
	}
	incident := rand.Text()[:10]
	c.server.Log.Error("request failed", "incident", incident, "error", err)
	switch {
	case status == http.StatusInternalServerError && errors.Is(err, context.DeadlineExceeded):
		return memory.Errorf(memory.ErrUnavailable, "the request took more than %v: send less at a time", requestTimeout)
	case status == http.StatusInternalServerError:
		return fmt.Errorf("the server failed: its log has the cause, under incident %s", incident)
	case strings.Contains(err.Error(), c.server.Engine.Store.Location()):
		return memory.Errorf(memory.ErrUnavailable, "the database is busy or out of reach: try again, or see the server's log under incident %s", incident)
	}
	return err
}

// guard is the one way to a tenant's data: it checks the key and its rights, and admits the request.
func (s *Server) guard(r route) http.Handler {
	return s.open(strings.TrimSpace(r.method+" "+r.path), func(c *call) error {
		caller, err := s.authenticate(c.r)
		if err != nil {
			return err
		}
		c.Caller = caller
		if err := auth.Permit(caller.Key, r.access); err != nil {
			return err
		}
		leave, err := s.load.admit(c)
		if err != nil {
			return err
		}
		defer leave()
		if !r.endless {
			ctx, cancel := context.WithTimeout(c.ctx, requestTimeout)
			defer cancel()
			c.ctx = ctx
		}
		return r.serve(c)
	})
}

func (s *Server) authenticate(r *http.Request) (Caller, error) {
	secret, err := s.secretOf(r)
	if err != nil {
		return Caller{}, err
	}
	key, err := s.keys.Check(r.Context(), secret)
	if err != nil {
		return Caller{}, err
	}
	var want memory.Scope
	if headers := r.Header.Values(wire.ScopeHeader); len(headers) > 0 {
		if want, err = wire.ParseScope(strings.Join(headers, "&")); err != nil {
			return Caller{}, err
		}
	}
	return Caller{Key: key, Scope: auth.ScopeOf(key), server: s}.Narrow(want)
}

func (s *Server) secretOf(r *http.Request) (string, error) {
	scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if strings.EqualFold(scheme, "Token") || strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(secret), nil
	}
	if secret := r.Header.Get("X-API-Key"); secret != "" || s.Session == nil {
		return secret, nil
	}
	return s.Session(r)
}

// open runs a handler with no key: it turns errors and panics into replies, and counts and logs the request.
func (s *Server) open(name string, serve func(*call) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		start := time.Now()
		c := &call{Caller: Caller{server: s}, ctx: r.Context(), w: &recorder{ResponseWriter: w}, r: r}
		err := safely(serve, c)
		cutShort := err != nil && c.w.status != 0
		switch {
		case err == nil:
		case r.Context().Err() != nil || errors.Is(err, errGone):
			c.w.status, cutShort = statusGone, true
		case !cutShort:
			c.refuse(err, r)
		}
		took := time.Since(start)
		s.metrics.observe(name, c.w.status, took)
		// The route's pattern is logged, not the path or the error: those may quote users.
		s.Log.LogAttrs(r.Context(), slog.LevelDebug, "request", slog.String("route", name), slog.Int("status", c.w.status),
			slog.Duration("took", took), slog.String("tenant", c.Key.Tenant), slog.String("key_id", c.Key.ID))
		if cutShort {
			panic(http.ErrAbortHandler) // so that half a reply cannot pass for a whole one
		}
	})
}

// statusGone is what is counted when the client left before its answer.
const statusGone = 499

var errGone = errors.New("the client has gone")

func safely(serve func(*call) error, c *call) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return serve(c)
}

// recorder notes the status of a reply.
type recorder struct {
	http.ResponseWriter
	status int
}

func (r *recorder) WriteHeader(status int) {
	r.status = status
	r.ResponseWriter.WriteHeader(status)
}

func (r *recorder) Write(data []byte) (int, error) {
	if r.status == 0 {
		r.status = http.StatusOK
	}
	// This fails only where there is no connection to stall, as in a test.
	_ = http.NewResponseController(r.ResponseWriter).SetWriteDeadline(time.Now().Add(bodyTimeout))
	n, err := r.ResponseWriter.Write(data)
	if err != nil {
		return n, fmt.Errorf("%w: %w", errGone, err)
	}
	return n, nil
}

func (r *recorder) Unwrap() http.ResponseWriter { return r.ResponseWriter }
