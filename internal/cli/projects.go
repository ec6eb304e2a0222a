package cli

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/loci/loci/internal/coding/workspace"
	"github.com/loci/loci/memory"
)

func (a *app) projectsCommand() *cobra.Command {
	list := func(cmd *cobra.Command, _ []string) error { return a.listProjects(cmd.Context()) }
	cmd := &cobra.Command{
		Use:   "projects",
		Short: "List projects, or choose this directory's",
		Long: `List the user's projects, with a star on this directory's. A repository's id
comes from its remote, or else its name; "switch" overrides that.`,
		Args: wantArgs(0, 0),
		RunE: list,
	}
	cmd.AddCommand(
		&cobra.Command{Use: "list", Short: "List the projects that have memories", Args: wantArgs(0, 0), RunE: list},
		&cobra.Command{
			Use: "switch PROJECT", Short: "Make this repository or folder mean another project; no memory moves",
			Args: wantArgs(1, 1), ValidArgsFunction: a.completeOwner("project"),
			RunE: func(cmd *cobra.Command, args []string) error {
				return a.changeProject(cmd.Context(), func(home, root string) error { return workspace.SetOverride(home, root, args[0]) })
			},
		},
		&cobra.Command{
			Use: "reset", Short: "Undo a switch", Args: wantArgs(0, 0),
			RunE: func(cmd *cobra.Command, _ []string) error {
				return a.changeProject(cmd.Context(), func(home, root string) error {
					cleared, err := workspace.ClearOverride(home, root)
					if err == nil && !cleared {
						a.notef("No switch was made in %s.", root)
					}
					return err
				})
			},
		},
	)
	return cmd
}

func (a *app) changeProject(ctx context.Context, change func(home, root string) error) error {
	w, err := a.workspace("")
	if err != nil {
		return err
	}
	if err := a.loaded.MakeHome(); err != nil {
		return err
	}
	if err := change(a.loaded.Home, w.MainRoot); err != nil {
		return err
	}
	if w, err = a.workspace(""); err != nil {
		return err
	}
	scope, err := a.scope(ctx)
	if err != nil {
		return err
	}
	if a.json {
		return a.printJSON(map[string]any{"app_id": scope.App, "from": w.ProjectFrom, "dir": w.MainRoot})
	}
	a.printf("%s means project %s (from %s)\n", w.MainRoot, scope.App, w.ProjectFrom)
	return nil
}

func (a *app) listProjects(ctx context.Context) error {
	scope, err := a.scope(ctx)
	if err != nil {
		return err
	}
	service, err := a.serviceFor(ctx, memory.Scope{User: scope.User})
	if err != nil {
		return err
	}
	page, err := service.Entities(ctx, memory.EntitiesRequest{Type: memory.EntityApp})
	if err != nil {
		return err
	}
	projects := append([]memory.Entity{}, page.Entities...)
	slices.SortStableFunc(projects, func(a, b memory.Entity) int { return b.Memories - a.Memories })
	if a.json {
		return a.printJSON(map[string]any{"results": projects, "current": scope.Owner()})
	}
	var rows [][]string
	for _, project := range projects {
		mark := ""
		if project.Name == scope.App {
			mark = "*"
		}
		rows = append(rows, []string{project.Name, strconv.Itoa(project.Memories), project.UpdatedAt.In(a.loaded.Zone).Format(time.DateOnly), mark})
	}
	if len(rows) > 0 {
		a.printTable([]string{"PROJECT", "MEMORIES", "LAST ACTIVE", "HERE"}, rows)
	} else {
		a.notef("No project has memories yet.")
	}
	a.notef("Here: %s.", describeOwner(scope.Owner()))
	return nil
}
