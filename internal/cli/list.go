package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/loci/loci/internal/wire"
	"github.com/loci/loci/memory"
)

func (a *app) listCommand() *cobra.Command {
	var req memory.ListRequest
	var filter, kind string
	var all bool
	cmd := &cobra.Command{
		Use:     "list",
		Aliases: []string{"ls"},
		Short:   "List memories, newest first",
		Long: `List memories, newest first, a page at a time. Once facts have been drawn from
turns, the facts stand for them here; --type episodic shows the turns.`,
		Example: `  loci list --user ana --page 2
  loci list --all --json --filter '{"created_at": {"gte": "2024-01-01"}}'`,
		Args:              wantArgs(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			ctx := cmd.Context()
			if err := refuseEmpty(cmd, "filter", "type"); err != nil {
				return err
			}
			switch {
			case all && (cmd.Flags().Changed("page") || cmd.Flags().Changed("limit")):
				return errors.New("--all lists every page, so it cannot go with --page or --limit")
			case req.PageSize < 1 || req.PageSize > memory.MaxPageSize:
				return fmt.Errorf("--limit must be between 1 and %d, not %d; --all lists everything", memory.MaxPageSize, req.PageSize)
			case req.Page < 1:
				return fmt.Errorf("--page counts from 1, not %d", req.Page)
			}
			if req.Filter, err = typedFilter(filter, kind); err != nil {
				return err
			}
			service, scope, err := a.scopedService(ctx)
			if err != nil {
				return err
			}
			var page memory.Page
			if all {
				page, err = listAll(ctx, service, req)
				req.PageSize = max(len(page.Memories), 1)
			} else {
				page, err = service.List(ctx, req)
			}
			if err != nil {
				return err
			}
			return a.printPage(page, req.Paging, scope)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.IntVarP(&req.PageSize, "limit", "n", memory.DefaultPageSize, "`N` memories to a page")
	flags.IntVar(&req.Page, "page", 1, "show page `N`")
	flags.BoolVar(&all, "all", false, "show every page")
	flags.StringVar(&filter, "filter", "", filterHelp)
	addTypeFlag(cmd, &kind)
	flags.BoolVar(&req.LatestOnly, "latest-only", false, "hide what has been superseded")
	flags.BoolVar(&req.ShowExpired, "show-expired", false, "include expired memories")
	return cmd
}

func addTypeFlag(cmd *cobra.Command, kind *string) {
	cmd.Flags().StringVar(kind, "type", "", "only this `TYPE`: episodic (turns), semantic (facts and notes) or procedural")
	completeWords(cmd, "type", "episodic", "semantic", "procedural")
}

// typedFilter joins --filter and --type.
func typedFilter(source, kind string) (memory.Filter, error) {
	filter, err := parseFilter(source)
	if err != nil || kind == "" {
		return filter, err
	}
	wanted, err := parseType(kind)
	return wire.And(filter, memory.Filter{"memory_type": string(wanted)}), err
}

// listAll joins every page. A write meanwhile shifts the pages, so it drops repeats.
func listAll(ctx context.Context, service memory.Service, req memory.ListRequest) (memory.Page, error) {
	var all memory.Page
	seen := map[string]bool{}
	for req.Page, req.PageSize = 1, memory.MaxPageSize; ; req.Page++ {
		page, err := service.List(ctx, req)
		if err != nil {
			return all, err
		}
		for _, m := range page.Memories {
			if !seen[m.ID] {
				seen[m.ID] = true
				all.Memories = append(all.Memories, m)
			}
		}
		if req.Page*req.PageSize >= page.Count {
			all.Count, all.Notices = len(all.Memories), page.Notices
			return all, nil
		}
	}
}

func (a *app) printPage(page memory.Page, paging memory.Paging, scope memory.Scope) error {
	if a.json {
		reply := wire.NewPage(page)
		if page.Count > len(page.Memories) {
			reply.Link(paging, func(n int) string { return fmt.Sprintf("?page=%d&page_size=%d", n, paging.PageSize) })
		}
		if err := a.printJSON(reply); err != nil {
			return err
		}
	} else {
		a.printMemories(page.Memories)
	}
	first := (paging.Page-1)*paging.PageSize + 1
	switch last := first + len(page.Memories) - 1; {
	case page.Count == 0 && !a.json:
		a.notef("No memories for %s.", describeOwner(scope.Owner()))
	case page.Count == 0:
	case len(page.Memories) == 0:
		a.notef("Page %d is past the end: there are %d in all.", paging.Page, page.Count)
	case last < page.Count:
		a.notef("Showing %d to %d of %d. For more, pass --page %d or --all.", first, last, page.Count, paging.Page+1)
	case first > 1:
		a.notef("Showing %d to %d of %d.", first, last, page.Count)
	}
	a.notices(page.Notices)
	return nil
}
