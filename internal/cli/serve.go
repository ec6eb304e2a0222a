package cli

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"

	"github.com/spf13/cobra"

	"github.com/loci/loci/internal/engine"
	"github.com/loci/loci/internal/engine/auth"
	"github.com/loci/loci/internal/mcpserver"
	"github.com/loci/loci/internal/rest"
	"github.com/loci/loci/internal/web"
	"github.com/loci/loci/memory"
)

const defaultListen = "127.0.0.1:8765"

func (a *app) serveCommand() *cobra.Command {
	var listen string
	var logRequests bool
	var pageHosts []string
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve the REST API, which Mem0's clients speak, MCP and the web page",
		Long: `Serve the local store over HTTP, and do its background work.

Every request needs a key. LOCI_API_KEY is the admin key of the default tenant;
without it, one is made at the first start and shown once. "loci keys" makes more.
The log goes to standard error, and holds neither memories nor keys.`,
		Example: `  loci serve
  MemoryClient(api_key=KEY, host="http://127.0.0.1:8765")    # in Python`,
		Args: wantArgs(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			listener, err := listenOn(cmd.Context(), listen)
			if err != nil {
				return err
			}
			defer listener.Close()
			opts, err := a.serverOptions(cmd.Context(), logRequests)
			if err != nil {
				return err
			}
			if opts.Fixed, err = a.adminKey(cmd.Context(), opts.Engine); err != nil {
				return err
			}
			cfg, err := a.config()
			if err != nil {
				return err
			}
			opts.Engine.Webhooks.Serve(listener.Addr(), cfg.PrivateWebhooks)
			mountPage(&opts, &web.Page{Hosts: pageHosts})
			return runServer(cmd.Context(), opts, listener)
		},
	}
	cmd.Flags().StringVar(&listen, "listen", defaultListen, "`HOST:PORT` to listen on; port 0 picks a free one")
	cmd.Flags().BoolVar(&logRequests, "log-requests", false, "log every request's route, status and time")
	cmd.Flags().StringSliceVar(&pageHosts, "page-host", nil, "host `NAME`, with no port, under which the web page may be reached besides localhost and IP addresses")
	return cmd
}

func listenOn(ctx context.Context, address string) (net.Listener, error) {
	if _, _, err := net.SplitHostPort(address); err != nil {
		return nil, fmt.Errorf("--listen %q is not HOST:PORT: write it as in %s, or 0.0.0.0:8765 for other machines too", address, defaultListen)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --listen", err)
	}
	return listener, nil
}

// serverOptions opens the store and its model, so that a server is ready when it first answers.
func (a *app) serverOptions(ctx context.Context, logRequests bool) (rest.Options, error) {
	if err := a.refuseOwner("a server serves the whole store"); err != nil {
		return rest.Options{}, err
	}
	opts, err := a.engineOptions()
	if err != nil {
		return rest.Options{}, err
	}
	opts.Log = a.serverLog(logRequests)
	e, err := a.openEngine(ctx, opts)
	if err != nil {
		return rest.Options{}, err
	}
	if _, err := e.Models.Load(ctx); err != nil {
		return rest.Options{}, err
	}
	a.endProgress()
	mcp := mcpserver.Handler(version(), func(r *http.Request) mcpserver.Caller {
		caller := rest.CallerOf(r)
		return mcpserver.Caller{
			Bound: caller.Scope, ReadOnly: caller.Key.ReadOnly, Zone: e.Zone, Disclose: caller.Disclose,
			For: func(_ context.Context, scope memory.Scope) (memory.Service, error) {
				narrowed, err := caller.Narrow(scope)
				return narrowed.Service, err
			},
		}
	})
	return rest.Options{Engine: e, Log: opts.Log, Version: version(), MCP: mcp}, nil
}

func (a *app) serverLog(logRequests bool) *slog.Logger {
	opts := &slog.HandlerOptions{Level: slog.LevelInfo}
	if logRequests {
		opts.Level = slog.LevelDebug
	}
	if a.json {
		return slog.New(slog.NewJSONHandler(a.stderr, opts))
	}
	return slog.New(slog.NewTextHandler(a.stderr, opts))
}

// adminKey returns LOCI_API_KEY as a key. Without one, it makes and shows the store's first.
func (a *app) adminKey(ctx context.Context, e *engine.Engine) ([]auth.Fixed, error) {
	cfg, err := a.config()
	if err != nil {
		return nil, err
	}
	keys := auth.Keys{Store: e.Store}
	if cfg.APIKey != "" {
		fixed, err := keys.Adopt(ctx, "LOCI_API_KEY", cfg.APIKey)
		if err != nil {
			return nil, fmt.Errorf("LOCI_API_KEY: %w", err)
		}
		return fixed, nil
	}
	secret, err := keys.CreateFirst(ctx)
	switch {
	case secret == "":
		return nil, err
	case a.json:
		return nil, a.printJSON(map[string]string{"key": secret})
	}
	a.printf("The admin key, shown only this once (`loci keys create` makes another):\n\n  %s\n\n", secret)
	return nil, nil
}

// runServer serves and works until ctx ends. The workers stop last, since a request may be waiting for one.
func runServer(ctx context.Context, opts rest.Options, listener net.Listener) error {
	working, stopWork := context.WithCancel(context.WithoutCancel(ctx))
	var workers sync.WaitGroup
	workers.Go(func() { opts.Engine.Work(working) })
	server := rest.New(opts)
	opts.Log.Info("listening", "url", "http://"+listener.Addr().String(), "store", opts.Engine.Store.Location(), "version", opts.Version)
	err := server.Serve(ctx, listener)
	stopWork()
	workers.Wait()
	opts.Log.Info("stopped")
	return err
}
