package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/loci/loci/internal/config"
)

// errReported ends a command with status 1 when it has already said why.
var errReported = errors.New("failed")

// Main runs the command in the process's arguments, and returns its exit status.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	stdout := &checkedWriter{w: os.Stdout}
	a := &app{stdin: os.Stdin, stdout: stdout, stderr: os.Stderr}
	err := a.rootCommand().ExecuteContext(ctx)
	a.endProgress()
	if err = errors.Join(err, a.close()); err == nil && stdout.err != nil {
		err = fmt.Errorf("write the output: %w", stdout.err)
	}
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errReported):
	case errors.Is(err, context.Canceled) && ctx.Err() != nil:
		a.notef("loci: interrupted")
	default:
		a.notef("loci: %v", err)
	}
	return 1
}

type commandGroup struct {
	heading  string
	commands []*cobra.Command
}

func (a *app) rootCommand() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "loci",
		Short: "Long-term memory for AI agents",
		Long: `loci keeps what was said, distils facts from it when a language model is
configured, and gives back the few memories that matter for a question.

With any of --user, --agent, --project and --run, just those given apply. With
none, the user and the project of the current directory do.`,
		Example: `  loci add --user ana "Ana moved to Porto in May"
  loci add --user ana --file chat.json
  loci search --user ana "where does she live?"`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`, and put -- before a text that starts with a hyphen", err, cmd.CommandPath())
	})

	a.flags = root.PersistentFlags()
	a.flags.SortFlags = false
	a.addOwnerFlags(root)
	a.flags.BoolVar(&a.json, "json", false, "print JSON, as the matching REST route answers")
	for _, s := range config.Table {
		if s.Flag != "" {
			a.flags.String(s.Flag, "", s.Help)
			a.flags.Lookup(s.Flag).Hidden = true // they would crowd every command's help
		}
	}
	root.SetUsageTemplate(root.UsageTemplate() + "Use \"loci help config\" for the database, the models and the other settings.\n")

	for _, group := range a.commands() {
		root.AddGroup(&cobra.Group{ID: group.heading, Title: group.heading})
		for _, cmd := range group.commands {
			cmd.GroupID = group.heading
			root.AddCommand(cmd)
		}
	}
	root.AddCommand(a.configCommand())
	return root
}

// wantArgs checks that a command has from least to most arguments; a negative most sets no bound.
func wantArgs(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		usage := strings.TrimSuffix(cmd.UseLine(), " [flags]")
		switch {
		case len(args) < least:
			return fmt.Errorf("an argument is missing: use `%s`", usage)
		case most >= 0 && len(args) > most:
			return fmt.Errorf("unexpected argument %q: use `%s`, with quotes around a text that has spaces", args[most], usage)
		}
		return nil
	}
}

// checkedWriter remembers the first failed write, so that a full disk fails the command.
type checkedWriter struct {
	w   io.Writer
	err error
}

func (c *checkedWriter) Write(p []byte) (int, error) {
	n, err := c.w.Write(p)
	if err != nil && c.err == nil {
		c.err = err
	}
	return n, err
}
