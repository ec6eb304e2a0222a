package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/loci/loci/internal/wire"
	"github.com/loci/loci/memory"
)

func (a *app) contextCommand() *cobra.Command {
	var req memory.ContextRequest
	var filter, asOf string
	cmd := &cobra.Command{
		Use:   "context [QUERY]",
		Short: "Print a block of memories ready for a prompt",
		Long: `Print one block ready for a prompt, within a budget of tokens: pins, the latest
turns, then the memories that bear on QUERY, dated and cited by short id. Nothing
is printed when nothing is relevant. - is standard input.

With --resume, print the record of an agent's run instead: its objective,
progress, errors and last steps.`,
		Example: `  loci context --user ana "what should I cook tonight?" --tokens 300
  loci context --agent scout --run r1 --resume`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			ctx := cmd.Context()
			if err := refuseEmpty(cmd, "filter", "as-of"); err != nil {
				return err
			}
			if req.Tokens < 1 {
				return fmt.Errorf("--tokens must be 1 or more, not %d", req.Tokens)
			}
			if req.Resume && len(args) > 0 {
				return errors.New("--resume takes no query: name the run with --agent and --run")
			}
			if req.Query, err = a.textArgument(ctx, strings.Join(args, " ")); err != nil {
				return err
			}
			if req.Filter, err = parseFilter(filter); err != nil {
				return err
			}
			if req.AsOf, err = a.parseAsOf(asOf); err != nil {
				return err
			}
			scope, err := a.scope(ctx)
			if err != nil {
				return err
			}
			service, err := a.serviceFor(ctx, scope)
			if err != nil {
				return err
			}
			req.Timezone = a.timezone()
			block, err := service.Context(ctx, req)
			if err != nil {
				return err
			}
			defer a.notices(block.Notices)
			switch {
			case a.json:
				return a.printJSON(wire.NewBlock(block))
			case block.Text != "":
				a.printf("%s\n", block.Text)
			case len(block.Notices) == 0:
				a.notef("Nothing relevant for %s.", describeOwner(scope.Owner()))
			}
			return nil
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.IntVar(&req.Tokens, "tokens", memory.DefaultContextTokens, "use at most `N` tokens")
	flags.BoolVar(&req.Resume, "resume", false, "give the record of the run that --agent and --run name")
	flags.StringVar(&filter, "filter", "", filterHelp)
	flags.BoolVar(&req.RelevantOnly, "relevant-only", false, "leave out pins and recent turns that do not match the query")
	flags.Float64Var(&req.MinScore, "min-score", 0, "`SCORE`, from 0 to 1, below which a memory is left out (default: loci's own)")
	flags.BoolVar(&req.Rerank, "rerank", false, "reorder the best candidates with a cross-encoder, which is slower")
	flags.StringVar(&asOf, "as-of", "", "answer with what held on `DATE`")
	return cmd
}
