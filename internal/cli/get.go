package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/loci/loci/internal/wire"
	"github.com/loci/loci/memory"
)

func (a *app) getCommand() *cobra.Command {
	var step int
	var sources bool
	cmd := &cobra.Command{
		Use:   "get ID",
		Short: "Show one memory in full, and where it came from",
		Long:  "Show one memory in full, even if it is expired or superseded. A unique prefix of\nfour or more characters serves as an id.",
		Example: `  loci get 7c1e52aa --sources
  loci get 0b1d --agent scout --step 3`,
		Args:              wantArgs(1, 1),
		ValidArgsFunction: a.completeID,
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			return a.readByID(ctx, args[0], func(service memory.Service) error {
				if cmd.Flags().Changed("step") {
					return a.showStep(ctx, service, args[0], step)
				}
				return a.showMemory(ctx, service, args[0], sources)
			})
		},
	}
	cmd.Flags().IntVar(&step, "step", 0, "show step `N` of a procedure, with nothing cut")
	cmd.Flags().BoolVar(&sources, "sources", false, "show the conversation around it, its facts, and what it replaced")
	cmd.MarkFlagsMutuallyExclusive("step", "sources")
	return cmd
}

func (a *app) showMemory(ctx context.Context, service memory.Service, id string, sources bool) error {
	m, err := service.Get(ctx, id)
	if err != nil {
		return err
	}
	if a.json && !sources {
		return a.printJSON(wire.NewMemory(m))
	}
	var trace memory.Trace
	if sources || len(m.SourceIDs) > 0 {
		if trace, err = service.Trace(ctx, m.ID); err != nil {
			return err
		}
	}
	if a.json {
		return a.printJSON(wire.NewTrace(trace))
	}
	if err := a.printMemory(m); err != nil {
		return err
	}
	section := func(heading string, memories []memory.Memory) {
		if len(memories) > 0 {
			a.printf("\n%s:\n", heading)
			a.printMemories(memories)
		}
	}
	section("From", slices.DeleteFunc(slices.Clone(trace.Conversation), func(turn memory.Memory) bool {
		return !slices.Contains(m.SourceIDs, turn.ID)
	}))
	if sources {
		section("Conversation", trace.Conversation)
		section("Facts", trace.Facts)
		if len(trace.Timeline) > 1 {
			section("Timeline", trace.Timeline)
		}
	}
	return nil
}

func (a *app) showStep(ctx context.Context, service memory.Service, id string, n int) error {
	step, err := service.Step(ctx, id, n)
	if err != nil {
		return err
	}
	if a.json {
		return a.printJSON(step)
	}
	result := "Result"
	if step.Failed {
		result = "Result (failed)"
	}
	var out strings.Builder
	for _, part := range [][2]string{{"Action", step.Action}, {result, step.Result}, {"Findings", step.Findings}, {"Navigation", step.Navigation}, {"Context", step.Context}} {
		if part[1] != "" {
			out.WriteString("\n" + part[0] + ":\n" + part[1] + "\n")
		}
	}
	if terminalWidth(a.stdout) > 0 {
		a.printf("Step %d\n%s", step.Number, out.String())
		return nil
	}
	// Off a terminal the result stays byte for byte, a build's colours and CRLF included.
	a.printf("Step %d\n", step.Number)
	_, err = a.stdout.Write([]byte(out.String()))
	return err
}

func (a *app) historyCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "history ID",
		Short:             "Show how a memory has changed",
		Args:              wantArgs(1, 1),
		ValidArgsFunction: a.completeID,
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			return a.readByID(ctx, args[0], func(service memory.Service) error {
				history, err := wire.ReadHistory(ctx, service, args[0])
				if err != nil {
					return err
				}
				if a.json {
					return a.printJSON(history)
				}
				changes := history.Value()
				rows := make([][]string, len(changes))
				for i, c := range changes {
					what := preview(c.NewText)
					if c.OtherID != "" && c.Action == memory.Superseded {
						what = "by " + shortID(c.OtherID)
					}
					rows[i] = []string{a.stamp(c.At), string(c.Action), what}
				}
				a.printTable(nil, rows)
				return nil
			})
		},
	}
}
