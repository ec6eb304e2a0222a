package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/loci/loci/internal/wire"
	"github.com/loci/loci/memory"
)

func (a *app) forgetCommand() *cobra.Command {
	var opts memory.DeleteOptions
	var all, yes bool
	var filter string
	cmd := &cobra.Command{
		Use:     "forget (ID... | --all)",
		Aliases: []string{"delete", "rm"},
		Short:   "Erase memories, for good",
		Long: `Erase memories, with their history. This cannot be undone. A turn goes with its
last fact, and a fact with its last turn.

--all erases every memory of the owner, or those that --filter matches. In a
project it leaves the user's global memories alone.`,
		Example: `  loci forget 7c1e52aa 0b1d4f7e
  loci forget --all --user ana --yes`,
		ValidArgsFunction: a.completeID,
		RunE: func(cmd *cobra.Command, args []string) error {
			switch filtered := cmd.Flags().Changed("filter"); {
			case all && (len(args) > 0 || opts.Linked):
				return errors.New("--all cannot go with ids or --linked")
			case !all && len(args) == 0:
				return errors.New("nothing to forget: give ids, or --all for everything that an owner has")
			case filtered && !all:
				return errors.New("--filter goes with --all")
			case filtered && filter == "":
				return errors.New("--filter is empty: give it a value, or leave it out to erase everything that the owner has")
			case all:
				return a.forgetAll(cmd.Context(), filter, opts.DryRun, yes)
			}
			return a.byID(cmd.Context(), func(service memory.Service) error { return a.forget(cmd.Context(), service, args, opts) })
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.BoolVar(&opts.Linked, "linked", false, "also the older memories that it superseded")
	flags.BoolVar(&all, "all", false, "every memory of the owner")
	flags.StringVar(&filter, "filter", "", filterHelp)
	flags.BoolVarP(&yes, "yes", "y", false, "do not ask before --all")
	flags.BoolVar(&opts.DryRun, "dry-run", false, "say what would go, and erase nothing")
	return cmd
}

// forget erases memories by id. It finds them all first, so that a mistyped id erases nothing.
func (a *app) forget(ctx context.Context, service memory.Service, ids []string, opts memory.DeleteOptions) error {
	var found []memory.Memory
	seen := map[string]bool{}
	for _, id := range ids {
		m, err := service.Get(ctx, id)
		if err != nil {
			return err
		}
		if !seen[m.ID] {
			seen[m.ID] = true
			found = append(found, m)
		}
	}
	var total memory.Deletion
	for i, m := range found {
		deletion, err := service.Delete(ctx, m.ID, opts)
		if err != nil && (i == 0 || !errors.Is(err, memory.ErrNotFound)) { // else it went with an earlier one
			return err
		}
		total.Count += deletion.Count
		a.notices(deletion.Notices)
		if !a.json {
			with := ""
			if deletion.Count > 1 {
				with = " and " + count(deletion.Count-1, "memory", "memories") + " tied to it"
			}
			a.printf("%s %s%s: %s\n", forgetVerb(opts.DryRun), shortID(m.ID), with, clip(oneLine(m.Text), 100))
		}
	}
	if a.json {
		return a.printJSON(wire.NewDeletion(total, opts))
	}
	return nil
}

func (a *app) forgetAll(ctx context.Context, filter string, dryRun, yes bool) (err error) {
	var req memory.DeleteAllRequest
	if req.Filter, err = parseFilter(filter); err != nil {
		return err
	}
	scope, err := a.scope(ctx)
	if err != nil {
		return err
	}
	scope.WithGlobal = false
	service, err := a.serviceFor(ctx, scope)
	if err != nil {
		return err
	}
	owner := describeOwner(scope.Owner())
	if !yes && !dryRun {
		planned, err := service.DeleteAll(ctx, memory.DeleteAllRequest{Filter: req.Filter, DryRun: true})
		if err != nil {
			return err
		}
		question := fmt.Sprintf("Erase %s of %s, for good?", count(planned.Count, "memory", "memories"), owner)
		if err := a.confirm(ctx, question, false); err != nil {
			return err
		}
	}
	req.DryRun = dryRun
	deletion, err := service.DeleteAll(ctx, req)
	if err != nil {
		return err
	}
	defer a.notices(deletion.Notices)
	if a.json {
		return a.printJSON(wire.NewDeletion(deletion, memory.DeleteOptions{DryRun: dryRun}))
	}
	a.printf("%s %s of %s\n", forgetVerb(dryRun), count(deletion.Count, "memory", "memories"), owner)
	return nil
}

func forgetVerb(dryRun bool) string {
	if dryRun {
		return "Would forget"
	}
	return "Forgot"
}
