package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"github.com/loci/loci/internal/coding/install"
	"github.com/loci/loci/internal/config"
	"github.com/loci/loci/internal/engine"
)

func (a *app) installCommand() *cobra.Command {
	return a.setupCommand(false, &cobra.Command{
		Use:   "install HOST",
		Short: "Give a coding agent memory: MCP tools, hooks and skills",
		Long: `Set up the MCP server, the hooks and the skills in a coding agent's user
settings, and fetch the model. Everything else in those files stays as it is.
Run it again after moving or upgrading loci.

Hosts: ` + strings.Join(install.Hosts, ", ") + ".",
		Example: `  loci install claude
  loci install codex --dry-run`,
	})
}

func (a *app) uninstallCommand() *cobra.Command {
	return a.setupCommand(true, &cobra.Command{
		Use:   "uninstall HOST",
		Short: "Take loci out of a coding agent's settings; memories stay",
	})
}

func (a *app) setupCommand(removing bool, cmd *cobra.Command) *cobra.Command {
	dryRun := cmd.Flags().Bool("dry-run", false, "show the changes, and make none")
	cmd.Args, cmd.ValidArgs = wantArgs(1, 1), install.Hosts
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		machine, err := thisMachine()
		if err != nil {
			return err
		}
		planFor := install.Install
		if removing {
			planFor = install.Uninstall
		}
		plan, err := planFor(args[0], machine)
		if err == nil && !*dryRun {
			err = plan.Apply()
		}
		if err == nil {
			err = a.printSetup(plan, *dryRun)
		}
		if err != nil || *dryRun || removing {
			return err
		}
		a.readyForHooks(cmd.Context())
		if len(plan.Changes) > 0 {
			a.notef("Restart %s to load loci. Its hooks keep your conversations, for 90 days unless you set otherwise; LOCI_CAPTURE=false stops that.", args[0])
		}
		return nil
	}
	return cmd
}

func thisMachine() (install.Machine, error) {
	home, err := os.UserHomeDir()
	if err != nil {
		return install.Machine{}, fmt.Errorf("cannot find the host's settings: %w", err)
	}
	m := install.Machine{Home: home, Getenv: os.Getenv, Windows: runtime.GOOS == "windows"}
	if m.Binary, err = os.Executable(); err != nil {
		return m, fmt.Errorf("cannot tell where this program is: %w", err)
	}
	if strings.Contains(m.Binary, "go-build") && filepath.Base(filepath.Dir(m.Binary)) == "exe" {
		return m, errors.New("`go run` removes its program when it ends: use `go install` first")
	}
	// A package manager's link on PATH outlives an upgrade, and the file behind it does not.
	if found, err := exec.LookPath("loci"); err == nil && sameFile(found, m.Binary) {
		m.Binary, m.OnPath = found, true
	}
	for _, setting := range config.Table {
		if strings.HasPrefix(setting.Env, "LOCI_") {
			m.Variables = append(m.Variables, setting.Env)
		}
	}
	return m, nil
}

func sameFile(one, other string) bool {
	a, errA := os.Stat(one)
	b, errB := os.Stat(other)
	return errA == nil && errB == nil && os.SameFile(a, b)
}

func (a *app) printSetup(plan install.Plan, dryRun bool) error {
	defer a.notices(plan.Notes)
	type file struct {
		Path   string `json:"path"`
		Action string `json:"action"`
	}
	files := []file{}
	var skills []string
	for _, change := range plan.Changes {
		f := file{change.Path, "update"}
		if change.New == nil {
			f.Action = "remove"
		} else if change.Old == nil {
			f.Action = "create"
		}
		switch files = append(files, f); {
		case a.json:
		case change.Skill:
			skills = append(skills, filepath.Dir(change.Path))
		case dryRun:
			diff, err := change.Diff()
			if err != nil {
				return err
			}
			a.printf("%s", diff)
		default:
			a.printf("%sd %s\n", capitalised(f.Action), f.Path)
		}
	}
	switch {
	case a.json:
		return a.printJSON(map[string]any{"files": files, "dry_run": dryRun})
	case len(files) == 0:
		a.printf("Nothing to change.\n")
	case len(skills) > 0:
		verb := capitalised(files[len(files)-1].Action) + "d"
		if dryRun {
			verb = "Would " + files[len(files)-1].Action
		}
		a.printf("%s %s in %s\n", verb, count(len(skills), "skill", "skills"), filepath.Dir(skills[0]))
	}
	return nil
}

func capitalised(word string) string { return strings.ToUpper(word[:1]) + word[1:] }

// readyForHooks opens the store and fetches its model, which hooks never do. The
// installation stands without them, so a failure is only reported.
func (a *app) readyForHooks(ctx context.Context) {
	cfg, err := a.config()
	var e *engine.Engine
	if err == nil && cfg.URL == "" {
		if e, err = a.engine(ctx); err == nil {
			_, err = e.Models.Load(ctx)
		}
	}
	if err != nil {
		a.notef("Note: the store or its model is not ready: %v. Until the model arrives hooks match by keywords; `loci doctor` says more.", err)
	}
}
