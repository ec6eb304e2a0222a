package cli

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/loci/loci/internal/engine"
	"github.com/loci/loci/internal/engine/distil"
	"github.com/loci/loci/internal/eval"
)

func (a *app) evalExtractionCommand() *cobra.Command {
	var skills []string
	cmd := &cobra.Command{
		Use:   "extraction",
		Short: "Grade the configured language model at extracting facts",
		Long: `Take short conversations, in English and Chinese, through the whole write path with
the model that LOCI_LLM names, and judge the facts in code. It makes about one
call for each case. Your store is not touched, nor are the calls counted in it.`,
		Example: "  loci eval extraction --llm ollama/qwen3\n  loci eval extraction --skill dates --json",
		Args:    wantArgs(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			cases, err := chooseCases(skills)
			if err != nil {
				return err
			}
			options, err := a.engineOptions()
			if err != nil {
				return err
			}
			if options.LLM.Model == "" {
				return distil.ErrNoModel
			}
			return inTemporaryStore(cmd.Context(), options, func(e *engine.Engine) error {
				report, err := eval.Extraction(cmd.Context(), e.For, cases, func(done, total int) { a.progress("Grading", done, total) })
				if err != nil {
					return err
				}
				return a.printGrades(report)
			})
		},
	}
	cmd.Flags().StringSliceVar(&skills, "skill", nil, "only the cases of this `SKILL`: pronouns, dates, trivia, subject, superseding, fidelity or standing")
	return cmd
}

func chooseCases(skills []string) ([]eval.ExtractionCase, error) {
	cases, err := eval.ExtractionCases()
	if err != nil || len(skills) == 0 {
		return cases, err
	}
	var known []string
	for _, c := range cases {
		known = append(known, c.Skill)
	}
	for _, skill := range skills {
		if !slices.Contains(known, skill) {
			return nil, fmt.Errorf("unknown skill %q: use %s", skill, strings.Join(slices.Compact(known), ", "))
		}
	}
	return slices.DeleteFunc(cases, func(c eval.ExtractionCase) bool { return !slices.Contains(skills, c.Skill) }), nil
}

func (a *app) printGrades(report eval.ExtractionReport) error {
	if a.json {
		return a.printJSON(report)
	}
	const shownFacts, factWidth = 3, 100
	for _, c := range report.Cases {
		if len(c.Faults) == 0 {
			continue
		}
		a.printf("%s, %s: %s\n", c.Skill, c.Name, oneLine(strings.Join(c.Faults, "; ")))
		for _, fact := range c.Facts[:min(len(c.Facts), shownFacts)] {
			a.printf("    %s\n", clip(oneLine(fact), factWidth))
		}
	}
	if report.Passed < report.Total {
		a.printf("\n")
	}
	var rows [][]string
	for _, s := range report.Skills {
		rows = append(rows, []string{s.Skill, strconv.Itoa(s.Passed), strconv.Itoa(s.Total)})
	}
	a.printTable([]string{"SKILL", "PASSED", "CASES"}, rows)
	u, cost := report.Usage, ""
	if u.Cost > 0 {
		cost = ", costing " + money(u.Cost)
	}
	a.printf("\n%s passed %d of %d, with %s tokens in and %s out%s\n",
		report.Model, report.Passed, report.Total, humanize.Comma(int64(u.InputTokens)), humanize.Comma(int64(u.OutputTokens)), cost)
	return nil
}
