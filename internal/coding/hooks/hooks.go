// Package hooks answers the events of coding agents: it gives them memories and
// records what they learn, and never gets in their way. Whatever goes wrong, a
// hook says nothing, writes the cause to its log and ends within its deadline.
package hooks

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"time"

	"github.com/loci/loci/internal/coding/workspace"
	"github.com/loci/loci/memory"
)

// Setup connects hooks to a store.
type Setup struct {
	Home   string // loci's home folder, for the log and the sessions' state
	Getenv func(string) string
	// Resolve says who and which project a directory means.
	Resolve func(dir string) (workspace.Workspace, error)
	// NoCapture keeps hooks from storing anything.
	NoCapture bool
	// For returns the memory of a scope. It is called only if the event needs it,
	// and must not download a model.
	For func(context.Context, memory.Scope) (memory.Service, error)
	// Close releases what For opened.
	Close func() error
}

// grace is how long cancelled work gets to save its place.
const grace = 300 * time.Millisecond

// Run answers one event, whose description is on stdin. It returns by the
// event's deadline even if the work does not: the caller should then exit.
func Run(ctx context.Context, setup Setup, host, name string, stdin io.Reader, stdout io.Writer) {
	report := func(err error) { Log(setup.Home, host+" "+name, err) }
	event, known := findEvent(host, name)
	if !known {
		report(errors.New("unknown host or event; `loci install HOST` writes the right ones"))
		return
	}
	ctx, cancel := context.WithTimeout(ctx, event.Deadline()-grace)
	defer cancel()

	ended := make(chan error, 1)
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				ended <- fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
			}
		}()
		h := &hook{Setup: setup, host: host, event: event}
		ended <- errors.Join(h.answer(ctx, stdin, stdout), setup.Close())
	}()
	select {
	case err := <-ended:
		if errors.Is(err, context.DeadlineExceeded) {
			err = fmt.Errorf("out of time, as the store is locked or busy, the server is not answering, or a backlog is large: %w", err)
		}
		report(err)
	case <-time.After(event.Deadline()):
		report(fmt.Errorf("gave up after %v: the input, the store or the server is not answering", event.Deadline()))
	}
}

// hook is one event being answered.
type hook struct {
	Setup
	host    string
	event   Event
	input   input
	session *session

	// What open finds:
	workspace workspace.Workspace
	scope     memory.Scope
}

func (h *hook) answer(ctx context.Context, stdin io.Reader, stdout io.Writer) (err error) {
	if h.input, err = readInput(stdin); err != nil {
		return err
	}
	// Cursor also runs the hooks that are set up for Claude Code.
	if h.input.cursor && h.host != "cursor" {
		return nil
	}
	var failure string
	if m := h.event.moment; m == commandEnds || m == commandFails {
		if failure = h.input.failure(m == commandFails); failure == "" {
			return nil
		}
	}
	if h.session, err = openSession(ctx, h.Home, h.host, h.input.session, h.input.subagent); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, h.session.close()) }()

	var said string
	switch h.event.moment {
	case sessionStarts:
		said, err = h.start(ctx)
	case promptArrives:
		said, err = h.prompt(ctx)
	case commandEnds, commandFails:
		said, err = h.knownFixes(ctx, failure)
	case replyEnds:
		err = h.capture(ctx)
	case compactionNears:
		err = h.checkpoint(ctx)
	}
	if said == "" {
		return err
	}
	return errors.Join(err, h.say(stdout, said))
}

// open returns the memory of the session's user and project, narrowed by ids.
func (h *hook) open(ctx context.Context, ids memory.Owner) (_ memory.Service, err error) {
	if h.scope.User == "" {
		dir := h.input.directory(h.host, h.Getenv)
		if h.workspace, err = h.Resolve(dir); err != nil {
			return nil, err
		}
		users, err := h.For(ctx, memory.Scope{User: h.workspace.User})
		if err != nil {
			return nil, err
		}
		project, err := h.workspace.Claim(ctx, users)
		if err != nil {
			return nil, err
		}
		h.scope = memory.Scope{User: h.workspace.User, App: project, WithGlobal: true}
	}
	scope := h.scope
	scope.Agent, scope.Run = ids.Agent, ids.Run
	return h.For(ctx, scope)
}
