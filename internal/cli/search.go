package cli

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/loci/loci/internal/wire"
	"github.com/loci/loci/memory"
)

const filterHelp = "narrow by a `JSON` filter, such as '{\"metadata\": {\"type\": \"decision\"}}'"

func (a *app) searchCommand() *cobra.Command {
	var req memory.SearchRequest
	var filter, kind, asOf string
	var threshold float64
	cmd := &cobra.Command{
		Use:   "search QUERY",
		Short: "Find the memories that best answer a question",
		Long: `Find the memories that best answer a question, by meaning and by keyword, best
first. The query is plain words, never syntax. - is standard input.`,
		Example: `  loci search --user ana "where did she move?"
  loci search "why cents?" --filter '{"metadata": {"type": "decision"}}' --explain`,
		Args:              wantArgs(1, -1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			ctx := cmd.Context()
			if err := refuseEmpty(cmd, "filter", "type", "as-of"); err != nil {
				return err
			}
			if req.Limit < 1 || req.Limit > memory.MaxResults {
				return fmt.Errorf("--limit must be between 1 and %d, not %d", memory.MaxResults, req.Limit)
			}
			if req.Query, err = a.textArgument(ctx, strings.Join(args, " ")); err != nil {
				return err
			}
			if req.Filter, err = typedFilter(filter, kind); err != nil {
				return err
			}
			if req.AsOf, err = a.parseAsOf(asOf); err != nil {
				return err
			}
			req.Threshold, req.Timezone = &threshold, a.timezone()
			service, scope, err := a.scopedService(ctx)
			if err != nil {
				return err
			}
			results, err := service.Search(ctx, req)
			if err != nil {
				return err
			}
			defer a.notices(results.Notices)
			if a.json {
				return a.printJSON(wire.NewResults(results))
			}
			if len(results.Hits) == 0 {
				a.notef("Nothing found for %s.", describeOwner(scope.Owner()))
			}
			a.printHits(results.Hits)
			return nil
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.IntVarP(&req.Limit, "limit", "n", memory.DefaultResults, "show at most `N` memories")
	flags.StringVar(&filter, "filter", "", filterHelp)
	addTypeFlag(cmd, &kind)
	flags.BoolVar(&req.Explain, "explain", false, "show what each signal adds to the ranking")
	flags.BoolVar(&req.Rerank, "rerank", false, "reorder the best candidates with a cross-encoder, which is slower")
	flags.StringVar(&asOf, "as-of", "", "answer with what held on `DATE`")
	flags.BoolVar(&req.LatestOnly, "latest-only", false, "hide what has been superseded")
	flags.BoolVar(&req.ShowExpired, "show-expired", false, "include expired memories")
	flags.Float64Var(&threshold, "threshold", memory.DefaultThreshold, "drop what is weaker than this in both meaning and keywords, from 0 to 1")
	return cmd
}

func (a *app) printHits(hits []memory.Hit) {
	var rows [][]string
	for _, hit := range hits {
		rows = append(rows, []string{fmt.Sprintf("%.2f", hit.Score), shortID(hit.ID), day(hit.Memory), preview(caption(hit.Memory, hit.Passage))})
		signals := slices.Clone(hit.Signals)
		slices.SortStableFunc(signals, func(x, y memory.Signal) int {
			return cmp.Compare(math.Abs(y.Value*y.Weight), math.Abs(x.Value*x.Weight))
		})
		for _, s := range signals {
			if s.Value != 0 {
				rows = append(rows, []string{"", "", fmt.Sprintf("%+.3f", s.Value*s.Weight), fmt.Sprintf("%s (%.3f × %.3f)", s.Name, s.Value, s.Weight)})
			}
		}
	}
	a.printTable(nil, rows)
}
