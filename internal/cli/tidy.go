package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/loci/loci/memory"
)

func (a *app) tidyCommand() *cobra.Command {
	var apply bool
	var filter string
	var only []string
	cmd := &cobra.Command{
		Use:   "tidy [--apply [ID...]]",
		Short: "Find duplicates, conflicts and stale notes, and retire them reversibly",
		Long: `Show a plan that retires duplicates, statements that a later one contradicts,
and notes older than the policy's retention. --apply carries it out, or only its
entries for the given ids. Suggestions are applied only when named.

Nothing is erased, and pins are left alone. "loci restore ID" undoes an entry.`,
		Example: `  loci tidy
  loci tidy --apply --only duplicate,stale
  loci tidy --apply 7c1e52aa`,
		RunE: func(cmd *cobra.Command, ids []string) (err error) {
			ctx := cmd.Context()
			var req memory.TidyRequest
			if req.Filter, err = parseFilter(filter); err != nil {
				return err
			}
			if req.RetentionDays, err = a.retention(); err != nil {
				return err
			}
			service, err := a.service(ctx)
			if err != nil {
				return err
			}
			plan, err := service.PlanTidy(ctx, req)
			if err == nil {
				err = choose(&plan, only, ids)
			}
			if err == nil && apply {
				plan, err = service.ApplyTidy(ctx, plan)
			}
			if err != nil {
				return err
			}
			if a.json {
				return a.printJSON(plan)
			}
			a.printTidy(plan, apply)
			return nil
		},
	}
	cmd.Flags().BoolVar(&apply, "apply", false, "carry the plan out")
	cmd.Flags().StringSliceVar(&only, "only", nil, "only these `KINDS`: duplicate, conflict, stale")
	cmd.Flags().StringVar(&filter, "filter", "", filterHelp)
	completeWords(cmd, "only", "duplicate", "conflict", "stale")
	return cmd
}

// retention returns the directory's rules, unless owner flags name other memories than its own.
func (a *app) retention() (map[string]int, error) {
	if owner, err := a.ownerFlags(); err != nil || owner != (memory.Owner{}) {
		return nil, err
	}
	policy, err := a.policy()
	a.notices(policy.Problems)
	return policy.Retention, err
}

// choose narrows a plan to some kinds and ids. A suggestion that is named becomes an action.
func choose(plan *memory.TidyPlan, kinds, ids []string) error {
	for _, kind := range kinds {
		if !slices.Contains([]memory.TidyKind{memory.TidyDuplicate, memory.TidyConflict, memory.TidyStale}, memory.TidyKind(kind)) {
			return fmt.Errorf("unknown kind %q in --only: use duplicate, conflict or stale", kind)
		}
		plan.Suggestions = nil
	}
	plan.Actions = slices.DeleteFunc(plan.Actions, func(action memory.TidyAction) bool {
		return len(kinds) > 0 && !slices.Contains(kinds, string(action.Kind))
	})
	if len(ids) == 0 {
		return nil
	}
	entries := slices.Concat(plan.Actions, plan.Suggestions)
	named := map[string]bool{}
	for _, id := range ids {
		matches := slices.DeleteFunc(slices.Clone(entries), func(action memory.TidyAction) bool { return len(id) < 4 || !strings.HasPrefix(action.ID, id) })
		if len(matches) != 1 {
			return fmt.Errorf("%q names %s of the plan: give the first id of one entry, as `loci tidy` shows it", id, count(len(matches), "entry", "entries"))
		}
		named[matches[0].ID] = true
	}
	plan.Actions, plan.Suggestions = slices.DeleteFunc(entries, func(action memory.TidyAction) bool { return !named[action.ID] }), nil
	return nil
}

func (a *app) printTidy(plan memory.TidyPlan, applied bool) {
	show := func(action memory.TidyAction) {
		a.printf("%s: %s\n  retire %s  %s\n", action.Kind, action.Reason, shortID(action.ID), preview(action.Text))
		if action.KeepID != "" {
			a.printf("  keep   %s  %s\n", shortID(action.KeepID), preview(action.KeepText))
		}
		if action.Skipped != "" {
			a.printf("  skipped: %s\n", action.Skipped)
		}
	}
	done := 0
	for _, action := range plan.Actions {
		if show(action); action.Skipped == "" {
			done++
		}
	}
	examined := count(plan.Examined, "memory", "memories")
	switch {
	case applied && done > 0:
		a.printf("Retired %d of %s. `loci restore ID` brings one back.\n", done, examined)
	case done > 0:
		a.printf("Would retire %d of %s. `loci tidy --apply` does so.\n", done, examined)
	default:
		a.printf("Nothing to retire among %s.\n", examined)
	}
	if len(plan.Suggestions) > 0 && !applied {
		a.printf("\nFor you to judge. `loci tidy --apply ID` retires one:\n")
		for _, suggestion := range plan.Suggestions {
			show(suggestion)
		}
	}
}
