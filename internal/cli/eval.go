package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/loci/loci/internal/engine"
	"github.com/loci/loci/internal/eval"
	"github.com/loci/loci/internal/llm"
	"github.com/loci/loci/memory"
)

func (a *app) evalCommand() *cobra.Command {
	opts := eval.RecallOptions{Progress: a.progress}
	var format string
	cmd := &cobra.Command{
		Use:   "eval PATH...",
		Short: "Measure recall on labelled conversations",
		Long: `Store labelled conversations in a temporary store, ask their questions, and report
by kind of question: the share of the evidence that a search finds, the mean
reciprocal rank of the first piece, the share that a context holds, how often a
hook would offer one, and the time of a search.

Each PATH is a file or folder in the layout of LoCoMo or BEAM, or in loci's own.
Your store is not touched, and no language model is called.`,
		Example: `  loci eval locomo10.json
  loci eval locomo10.json --as facts
  loci eval BEAM/chats/100K --json`,
		Args: wantArgs(1, -1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			if opts.Limit < 1 || opts.Limit > memory.MaxResults {
				return fmt.Errorf("--limit must be between 1 and %d, not %d", memory.MaxResults, opts.Limit)
			}
			if opts.ContextTokens < 0 {
				return fmt.Errorf("--tokens must be 0 or more, not %d", opts.ContextTokens)
			}
			var conversations []eval.Conversation
			for _, path := range paths {
				some, err := eval.Load(path, eval.Format(format))
				if err != nil {
					return err
				}
				conversations = append(conversations, some...)
			}
			report, err := a.measureRecall(cmd.Context(), conversations, opts)
			if err != nil {
				return err
			}
			if a.json {
				return a.printJSON(report)
			}
			a.printRecall(report)
			return nil
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar((*string)(&opts.Storing), "as", string(eval.AsTurns),
		"`HOW` to store: turns; notes, for LoCoMo's facts alone; or facts, to replay them as a model's replies")
	flags.IntVarP(&opts.Limit, "limit", "n", memory.DefaultResults, "count the first `N` results")
	flags.IntVar(&opts.ContextTokens, "tokens", memory.DefaultContextTokens, "give a context `N` tokens; 0 leaves contexts out")
	flags.BoolVar(&opts.Rerank, "rerank", false, "search with the cross-encoder")
	flags.StringVar(&format, "format", "", "the files' `LAYOUT`: locomo, beam or plain (default: detected)")
	cmd.AddCommand(a.evalExtractionCommand())
	return cmd
}

func (a *app) measureRecall(ctx context.Context, conversations []eval.Conversation, opts eval.RecallOptions) (report eval.RecallReport, err error) {
	options, err := a.engineOptions()
	if err != nil {
		return eval.RecallReport{}, err
	}
	options.LLM = llm.Config{}
	if opts.Storing == eval.AsFacts {
		var replay *eval.Replay
		if replay, err = eval.NewReplay(conversations); err != nil {
			return eval.RecallReport{}, err
		}
		defer func() { err = errors.Join(err, replay.Close()) }()
		options.LLM = replay.Config()
	}
	err = inTemporaryStore(ctx, options, func(e *engine.Engine) (err error) {
		report, err = eval.Recall(ctx, e.For, conversations, opts)
		return err
	})
	return report, err
}

// inTemporaryStore runs fn on a new store, which it then deletes.
func inTemporaryStore(ctx context.Context, options engine.Options, fn func(*engine.Engine) error) (err error) {
	folder, err := os.MkdirTemp("", "loci-eval-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(folder)) }()
	options.DB = filepath.Join(folder, "loci.db")
	e, err := engine.Open(ctx, options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, e.Close()) }()
	return fn(e)
}

func (a *app) printRecall(report eval.RecallReport) {
	share := func(x *float64) string {
		if x == nil {
			return "-"
		}
		return fmt.Sprintf("%.3f", *x)
	}
	var rows [][]string
	for _, r := range report.Rows {
		rows = append(rows, []string{
			string(r.Format), oneLine(r.Kind), strconv.Itoa(r.Questions), share(r.Recall), share(r.MRR), share(r.InContext), share(r.Spoke),
			fmt.Sprintf("%.1f", r.P50), fmt.Sprintf("%.1f", r.P95),
		})
	}
	a.printTable([]string{"DATA", "KIND", "QUESTIONS", fmt.Sprint("RECALL@", report.Limit), "MRR", "IN CONTEXT", "SPOKE", "P50 MS", "P95 MS"}, rows)
}
