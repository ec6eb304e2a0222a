package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/loci/loci/internal/coding/hooks"
	"github.com/loci/loci/internal/coding/install"
	"github.com/loci/loci/internal/coding/workspace"
	"github.com/loci/loci/internal/config"
	"github.com/loci/loci/internal/index"
	"github.com/loci/loci/memory"
)

func (a *app) hookCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "hook HOST EVENT",
		Short: "Answer a coding agent's event; `loci install` sets this up",
		Long: `Answer one of a coding agent's events, described as JSON on standard input.
EVENT is the host's own name for it. A hook always exits with 0 within a few
seconds, and writes any trouble to ` + hooks.LogName + ` in loci's home folder.

Hosts: ` + strings.Join(install.Hosts, ", ") + ".",
		Example:            `  echo '{"session_id": "s1", "prompt": "How are prices stored?"}' | loci hook claude UserPromptSubmit`,
		DisableFlagParsing: true, // a bad flag must not fail the host's event
		RunE: func(cmd *cobra.Command, args []string) error {
			if slices.Contains(args, "--help") || slices.Contains(args, "-h") {
				return cmd.Help()
			}
			a.hook(cmd.Context(), args)
			return nil
		},
	}
}

func (a *app) hook(ctx context.Context, args []string) {
	// A fatal error of the runtime exits with 2, which hosts take as an order to block. This makes it a signal.
	debug.SetTraceback("crash")
	signal.Ignore(syscall.SIGPIPE)

	// Work that outlives the deadline keeps its own app, which Main does not wait to close.
	own := &app{stderr: a.stderr, flags: a.flags}
	a.flags.SetOutput(io.Discard)
	err := a.flags.Parse(args)
	if args = a.flags.Args(); err == nil && len(args) != 2 {
		err = errors.New("use `loci hook HOST EVENT`")
	}
	cfg, unreadable := own.config()
	owner, invalid := own.ownerFlags()
	if err = errors.Join(err, unreadable, invalid); err != nil {
		hooks.Log(config.Home(a.flags.Lookup("home").Value.String(), os.Getenv), strings.Join(args, " "), err)
		return
	}
	hooks.Run(index.RememberQueries(ctx), hooks.Setup{
		Home: cfg.Home, Getenv: os.Getenv, NoCapture: cfg.NoCapture, Close: own.close,
		Resolve: func(dir string) (workspace.Workspace, error) {
			w, err := own.workspace(dir)
			w.User, w.Project, w.Chosen = cmp.Or(owner.User, w.User), cmp.Or(owner.App, w.Project), w.Chosen || owner.App != ""
			return w, err
		},
		For: func(ctx context.Context, scope memory.Scope) (memory.Service, error) {
			if cfg.URL == "" && own.opened == nil {
				opts, err := own.engineOptions()
				if err != nil {
					return nil, err
				}
				opts.Models.Encoder.Offline = true
				if _, err := own.openEngine(ctx, opts); err != nil {
					return nil, err
				}
			}
			return own.serviceFor(ctx, scope)
		},
	}, args[0], args[1], a.stdin, os.Stdout)
}
