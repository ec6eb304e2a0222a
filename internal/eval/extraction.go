package eval

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/loci/loci/internal/extract"
	"github.com/loci/loci/memory"
)

// ExtractionReport grades a language model.
type ExtractionReport struct {
	Model string `json:"model"`
	Score
	Skills []SkillScore `json:"skills"`
	Cases  []CaseResult `json:"cases"`
	Usage  memory.Usage `json:"usage"`
}

// Score counts cases.
type Score struct {
	Passed int `json:"passed"`
	Total  int `json:"total"`
}

// SkillScore is the score on the cases of one skill.
type SkillScore struct {
	Skill string `json:"skill"`
	Score
}

// CaseResult is what came of one case. It passed if it has no faults.
type CaseResult struct {
	Skill  string   `json:"skill"`
	Name   string   `json:"name"`
	Facts  []string `json:"facts"`
	Faults []string `json:"faults"`
}

const casesAtOnce = 4

// Extraction takes each case through the whole write path, as its own user, in a
// store that must be empty and have a language model. A model that cannot be
// reached is an error, not a bad grade.
func Extraction(ctx context.Context, serviceFor func(memory.Scope) memory.Service, cases []ExtractionCase, progress func(done, total int)) (ExtractionReport, error) {
	report := ExtractionReport{Cases: make([]CaseResult, len(cases))}
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(casesAtOnce)
	var mu sync.Mutex
	done := 0
	for i, c := range cases {
		group.Go(func() (err error) {
			report.Cases[i], err = c.run(running, serviceFor(memory.Scope{User: fmt.Sprint("case-", i)}))
			mu.Lock()
			defer mu.Unlock()
			done++
			progress(done, len(cases))
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return report, err
	}
	for _, result := range report.Cases {
		i := slices.IndexFunc(report.Skills, func(s SkillScore) bool { return s.Skill == result.Skill })
		if i < 0 {
			i, report.Skills = len(report.Skills), append(report.Skills, SkillScore{Skill: result.Skill})
		}
		for _, score := range []*Score{&report.Score, &report.Skills[i].Score} {
			if score.Total++; len(result.Faults) == 0 {
				score.Passed++
			}
		}
	}
	stats, err := serviceFor(memory.Scope{}).Stats(ctx)
	report.Model = stats.LLM
	for _, u := range stats.Usage {
		report.Usage.Add(u)
	}
	return report, err
}

func (c ExtractionCase) run(ctx context.Context, service memory.Service) (CaseResult, error) {
	result := CaseResult{Skill: c.Skill, Name: c.Name, Facts: []string{}, Faults: []string{}}
	var held []memory.Result
	for _, text := range c.Known {
		event, err := service.Add(ctx, memory.AddRequest{Text: text, At: caseDay().AddDate(-1, 0, 0)})
		if err != nil {
			return result, err
		}
		held = append(held, event.Results...)
	}
	if len(c.Earlier) > 0 {
		if _, err := service.Add(ctx, memory.AddRequest{Messages: c.messages(c.Earlier), Raw: true, At: caseDay().Add(-time.Minute), Timezone: "UTC"}); err != nil {
			return result, err
		}
	}
	event, err := service.Add(ctx, memory.AddRequest{Messages: c.messages(c.Say), At: caseDay(), Timezone: "UTC", Wait: memory.WaitAlways})
	switch {
	case err != nil:
		return result, err
	case event.Error == extract.ErrUnreadable.Error() || event.Error == extract.ErrCutOff.Error():
		result.Faults = append(result.Faults, event.Error)
		return result, nil
	case event.Status != memory.Succeeded:
		return result, errors.Join(ctx.Err(), fmt.Errorf("the model could not be graded: %s", strings.TrimSpace(event.Error)))
	case event.Outcome == memory.OutcomeIncomplete:
		result.Faults = append(result.Faults, "the reply was cut off")
	case event.Dropped > 0:
		result.Faults = append(result.Faults, "a fact had no valid source or text")
	}
	facts, err := getAll(ctx, service, slices.DeleteFunc(event.Results, func(r memory.Result) bool { return r.Action != memory.Added }))
	if err != nil {
		return result, err
	}
	for _, fact := range facts {
		result.Facts = append(result.Facts, fact.Text)
	}
	known, err := getAll(ctx, service, held)
	result.Faults = append(result.Faults, c.judge(facts, known)...)
	return result, err
}

func getAll(ctx context.Context, service memory.Service, results []memory.Result) ([]memory.Memory, error) {
	all := make([]memory.Memory, len(results))
	for i, r := range results {
		var err error
		if all[i], err = service.Get(ctx, r.ID); err != nil {
			return nil, err
		}
	}
	return all, nil
}
