package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/loci/loci/memory"
)

func (a *app) statsCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "stats",
		Short: "Count memories, and show the health and cost of extraction",
		Long: `Count memories, and show the health and cost of extraction over the last 31 days.
With no owner flag it covers the whole tenant. --json has the figures by day and owner.`,
		Example: "  loci stats\n  loci stats --user ana --json",
		Args:    wantArgs(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			service, err := a.wideService(cmd.Context())
			if err != nil {
				return err
			}
			stats, err := service.Stats(cmd.Context())
			if err != nil {
				return err
			}
			if a.json {
				return a.printJSON(stats)
			}
			a.printTable(nil, slices.Concat(memoryRows(stats), healthRows(stats)))
			a.printUsage(stats.Usage)
			for _, warning := range stats.Warnings {
				a.printf("\nWarning: %s\n", warning)
			}
			return nil
		},
	}
}

// shownInStats is how many categories or owners a listing names.
const shownInStats = 8

func memoryRows(s memory.Stats) [][]string {
	rows := [][]string{
		{"Memories", fmt.Sprintf("%d: %s, %s, %s, %s", s.Memories,
			count(s.Turns, "turn", "turns"), count(s.Facts, "fact", "facts"), count(s.Notes, "note", "notes"), count(s.Procedures, "procedure", "procedures"))},
		{"", fmt.Sprintf("%d pinned, %d superseded, %d expired", s.Pinned, s.Superseded, s.Expired)},
		{"Said", fmt.Sprintf("%d within 7 days, %d within 30, %d within 90, %d before", s.Ages[0], s.Ages[1], s.Ages[2], s.Ages[3])},
	}
	var categories []string
	for _, name := range largest(s.Categories) {
		categories = append(categories, fmt.Sprintf("%s %d", name, s.Categories[name]))
	}
	if len(categories) > 0 {
		rows = append(rows, []string{"Categories", strings.Join(categories, ", ")})
	}
	return append(rows, []string{"Embedder", s.Model}, []string{"LLM", cmp.Or(s.LLM, "none; set LOCI_LLM to distil facts")})
}

func largest(counts map[string]int) []string {
	names := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
	return names[:min(len(names), shownInStats)]
}

func healthRows(s memory.Stats) [][]string {
	var rows [][]string
	x := s.Extraction
	if len(x.Days) > 0 {
		sum := x.Total()
		rows = append(rows, []string{"Extractions", fmt.Sprintf("%d stored, %d nothing, %d incomplete, %d failed; %s kept, %d dropped",
			sum.Stored, sum.Nothing, sum.Incomplete, sum.Failed, count(sum.Facts, "fact", "facts"), sum.Dropped)})
	}
	for _, owner := range x.BarrenOwners[:min(len(x.BarrenOwners), shownInStats)] {
		rows = append(rows, []string{"Yields nothing", describeOwner(owner)})
	}
	if s.Facts > 0 {
		rows = append(rows,
			[]string{"Empty facts", fmt.Sprintf("%d of %d say nothing", x.VacuousFacts, s.Facts)},
			[]string{"Fact dates", fmt.Sprintf("%d of %d from earlier conversations fall on the day of processing", x.DatedOnProcessing, x.BackdatedFacts)})
	}
	isolation := "nothing to probe yet"
	if probe := s.Isolation; probe.Checks > 0 {
		isolation = fmt.Sprintf("%d of %d reads by other owners were refused", probe.Checks-len(probe.Leaks), probe.Checks)
	}
	return append(rows,
		[]string{"Jobs", fmt.Sprintf("%d waiting, %d running, %d failed", s.Queue.Pending, s.Queue.Running, s.Queue.Failed)},
		[]string{"Isolation", isolation})
}

// printUsage sums the usage by purpose, and by the owners who use the most.
func (a *app) printUsage(usage []memory.Usage) {
	if len(usage) == 0 {
		return
	}
	priced := slices.ContainsFunc(usage, func(u memory.Usage) bool { return u.Cost > 0 })
	table := func(heading string, name func(memory.Usage) string) {
		sums, tokens := map[string]memory.Usage{}, map[string]int{}
		for _, u := range usage {
			sum := sums[name(u)]
			sum.Add(u)
			sums[name(u)] = sum
			tokens[name(u)] += u.InputTokens + u.OutputTokens
		}
		var rows [][]string
		for _, key := range largest(tokens) {
			u, row, cost := sums[key], []string{key}, "-"
			for _, n := range []int{u.Calls, u.InputTokens, u.CachedTokens, u.OutputTokens} {
				row = append(row, humanize.Comma(int64(n)))
			}
			if priced {
				cost = money(u.Cost)
			}
			rows = append(rows, append(row, cost))
		}
		a.printf("\n")
		a.printTable([]string{heading, "CALLS", "TOKENS IN", "CACHED", "OUT", "COST"}, rows)
	}
	table("PURPOSE", func(u memory.Usage) string { return u.Purpose })
	table("TOP OWNERS", func(u memory.Usage) string {
		if u.Owner != (memory.Owner{Run: u.Run}) {
			u.Run = ""
		}
		return cmp.Or(describeOwner(u.Owner), "(others, and erased)")
	})
}
