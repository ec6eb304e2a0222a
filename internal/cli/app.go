package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"time"

	"github.com/spf13/pflag"

	"github.com/loci/loci/client"
	"github.com/loci/loci/internal/config"
	"github.com/loci/loci/internal/engine"
	"github.com/loci/loci/internal/wire"
	"github.com/loci/loci/memory"
)

// app is one run of the program. It loads and opens nothing until a command asks.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	flags          *pflag.FlagSet // those that every command has
	json           bool

	bar    progressLine
	loaded *config.Config
	opened *engine.Engine
}

// config returns the settings.
func (a *app) config() (*config.Config, error) {
	if a.loaded != nil {
		return a.loaded, nil
	}
	given := map[string]string{}
	a.flags.VisitAll(func(f *pflag.Flag) {
		if f.Changed {
			given[f.Name] = f.Value.String()
		}
	})
	var err error
	a.loaded, err = config.Load(given, os.Getenv)
	return a.loaded, err
}

// engine opens the local store, once. Main closes it.
func (a *app) engine(ctx context.Context) (*engine.Engine, error) {
	if a.opened != nil {
		return a.opened, nil
	}
	opts, err := a.engineOptions()
	if err != nil {
		return nil, err
	}
	return a.openEngine(ctx, opts)
}

// openEngine is engine for a command that changes the options first.
func (a *app) openEngine(ctx context.Context, opts engine.Options) (*engine.Engine, error) {
	cfg, err := a.config()
	if err != nil {
		return nil, err
	}
	if err := cfg.MakeHome(); err != nil {
		return nil, err
	}
	a.opened, err = engine.Open(ctx, opts)
	return a.opened, err
}

// localEngine is engine for a command that a server cannot carry out, and that
// must not pass off the local store as the server's.
func (a *app) localEngine(ctx context.Context) (*engine.Engine, error) {
	cfg, err := a.config()
	if err != nil {
		return nil, err
	}
	if cfg.URL != "" {
		return nil, errors.New("this command works on a database, not through LOCI_URL: run it where the server runs, or unset LOCI_URL for the local store")
	}
	return a.engine(ctx)
}

// service returns the memory that the owner flags name or, with none, the directory's.
func (a *app) service(ctx context.Context) (memory.Service, error) {
	service, _, err := a.scopedService(ctx)
	return service, err
}

// scopedService is service for a command that also says where it looked.
func (a *app) scopedService(ctx context.Context) (memory.Service, memory.Scope, error) {
	scope, err := a.scope(ctx)
	if err != nil {
		return nil, scope, err
	}
	service, err := a.serviceFor(ctx, scope)
	return service, scope, err
}

// serviceFor returns the memory of a scope, on the server if LOCI_URL is set.
func (a *app) serviceFor(ctx context.Context, scope memory.Scope) (memory.Service, error) {
	cfg, err := a.config()
	if err != nil {
		return nil, err
	}
	if cfg.URL != "" {
		switch {
		case cfg.APIKey == "":
			return nil, errors.New("LOCI_URL names a server, but LOCI_API_KEY is not set: give it a key from `loci keys create`")
		case a.flags.Changed("tenant"):
			return nil, errors.New("--tenant is for the local store: on a server, the key decides the tenant")
		}
		return client.New(cfg.URL, cfg.APIKey).For(scope), nil
	}
	e, err := a.engine(ctx)
	if err != nil {
		return nil, err
	}
	if scope.Tenant == "" {
		scope.Tenant = cfg.Tenant
	}
	return e.For(scope), nil
}

func (a *app) close() error {
	if a.opened == nil {
		return nil
	}
	return a.opened.Close()
}

// parseTime reads the value of a flag such as --at; an empty one is the zero time.
func (a *app) parseTime(flag, value string) (time.Time, error) {
	cfg, err := a.config()
	if err != nil {
		return time.Time{}, err
	}
	return wire.TimeText(value).In(flag, cfg.Zone)
}

// parseAsOf is parseTime for --as-of, where a bare date takes in all of that day.
func (a *app) parseAsOf(value string) (time.Time, error) {
	cfg, err := a.config()
	if err != nil {
		return time.Time{}, err
	}
	return wire.TimeText(value).Through("--as-of", cfg.Zone)
}

// timezone names the configured zone for a request, or is empty for the machine's.
func (a *app) timezone() string {
	if a.loaded == nil || a.loaded.Zone == time.Local {
		return ""
	}
	return a.loaded.Zone.String()
}
