package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/loci/loci/internal/engine"
	"github.com/loci/loci/internal/mcpserver"
	"github.com/loci/loci/memory"
)

// modelPatience is how long after the start tools wait for the model's download,
// before they go on by keywords. Hosts give a call a minute or more.
const modelPatience = 20 * time.Second

func (a *app) mcpCommand() *cobra.Command {
	var dir string
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Serve memory as MCP tools on standard input and output",
		Long: `Serve the Model Context Protocol on standard input and output, until the client
closes them. Calls that name no owner are for this directory's user and project.
Owner flags confine the client to the ids that they give.

Meanwhile it does the store's background work, such as extraction and retention.`,
		Args: wantArgs(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if _, err := a.config(); err != nil {
				return err
			}
			owner, err := a.ownerFlags()
			if err != nil {
				return err
			}
			if dir == "${workspaceFolder}" { // Cursor, with no folder open
				dir = ""
			}
			ctx, stop := context.WithCancel(cmd.Context())
			s := &mcpStore{app: a, ctx: ctx, owner: owner, dir: cmp.Or(dir, os.Getenv("CLAUDE_PROJECT_DIR"))}
			if a.loaded.URL == "" {
				s.workers.Go(func() { _, _ = s.open() }) // a failure is tried again, and shown, by each call
			}
			if err = mcpserver.Serve(ctx, a.stdin, a.stdout, version(), s.identify); ctx.Err() != nil || errors.Is(err, io.EOF) {
				err = nil
			}
			stop()
			return errors.Join(err, s.close())
		},
	}
	cmd.Flags().StringVar(&dir, "dir", "", "`FOLDER` that decides the project (default CLAUDE_PROJECT_DIR, then the current one)")
	return cmd
}

// mcpStore is the memory behind a stdio session, whose calls run side by side.
type mcpStore struct {
	app   *app
	ctx   context.Context // ends with the session
	owner memory.Owner
	dir   string

	workers sync.WaitGroup
	mu      sync.Mutex
	loading context.Context // ends when the model is loaded, or not worth waiting for
	offline *engine.Engine
}

func (s *mcpStore) identify(ctx context.Context) (mcpserver.Caller, error) {
	cfg := s.app.loaded
	caller := mcpserver.Caller{For: s.service, Zone: cfg.Zone}
	if o := s.owner; o != (memory.Owner{}) {
		caller.Bound = memory.Scope{User: o.User, Agent: o.Agent, App: o.App, Run: o.Run}
		return caller, nil
	}
	w, err := s.app.workspace(s.dir)
	if err != nil {
		return caller, err
	}
	users, err := s.service(ctx, memory.Scope{User: w.User})
	if err != nil {
		return caller, err
	}
	if caller.Project, err = w.Claim(ctx, users); err != nil {
		return caller, err
	}
	policy, err := w.Policy()
	caller.User, caller.Guide = w.User, memory.Guide{Instructions: policy.Instructions, AgentInstructions: policy.AgentInstructions}
	return caller, err
}

// errModelReady is why loading ends when all goes well.
var errModelReady = errors.New("the model is ready")

// open opens the store once, starts its work and loads its model in the background.
func (s *mcpStore) open() (*engine.Engine, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.loading != nil {
		return s.app.opened, nil
	}
	e, err := s.app.engine(s.ctx)
	if err != nil {
		return nil, err
	}
	loading, end := context.WithCancelCause(s.ctx)
	s.loading = loading
	time.AfterFunc(modelPatience, func() { end(nil) })
	s.workers.Go(func() {
		if _, err := e.Models.Load(s.ctx); err != nil {
			end(err)
		}
		end(errModelReady)
		e.Work(s.ctx)
	})
	return e, nil
}

func (s *mcpStore) service(ctx context.Context, scope memory.Scope) (memory.Service, error) {
	cfg := s.app.loaded
	if cfg.URL != "" {
		return s.app.serviceFor(ctx, scope)
	}
	e, err := s.open()
	if err != nil {
		return nil, err
	}
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-s.loading.Done():
	}
	if !errors.Is(context.Cause(s.loading), errModelReady) {
		if e, err = s.openOffline(); err != nil {
			return nil, err
		}
	}
	scope.Tenant = cfg.Tenant
	return e.For(scope), nil
}

// openOffline returns an engine that never waits for a download, and takes up the model when it has arrived.
func (s *mcpStore) openOffline() (_ *engine.Engine, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.offline != nil {
		return s.offline, nil
	}
	opts, err := s.app.engineOptions()
	if err != nil {
		return nil, err
	}
	opts.Models.Encoder.Offline = true
	s.offline, err = engine.Open(s.ctx, opts)
	return s.offline, err
}

func (s *mcpStore) close() error {
	s.workers.Wait()
	if s.offline == nil {
		return nil
	}
	return s.offline.Close()
}
