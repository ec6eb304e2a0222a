package eval_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/loci/loci/internal/engine"
	"github.com/loci/loci/internal/eval"
	"github.com/loci/loci/internal/llm/llmtest"
	"github.com/loci/loci/internal/locitest"
)

// knowing answers each case with its example, after spoil has had its way with it.
func knowing(cases []eval.ExtractionCase, spoil func(*llmtest.Fact)) llmtest.Script {
	return func(call llmtest.Call) llmtest.Reply {
		c := cases[slices.IndexFunc(cases, func(c eval.ExtractionCase) bool { return slices.Equal(c.Say, call.Texts("messages")) })]
		if !slices.Equal(c.Earlier, call.Texts("earlier")) || len(call.Texts("known")) != len(c.Known) {
			return llmtest.Reply{Text: "the prompt lacks what the case needs"}
		}
		var facts []llmtest.Fact
		for _, want := range c.Want {
			fact := llmtest.Fact{Text: want.Like, Sources: []int{0}, Date: want.Date, Standing: want.Standing}
			for _, i := range c.Supersedes {
				fact.Supersedes = append(fact.Supersedes, call.Known(c.Known[i]))
			}
			spoil(&fact)
			facts = append(facts, fact)
		}
		return llmtest.Facts(facts...)
	}
}

func gradeModel(t *testing.T, cases []eval.ExtractionCase, script llmtest.Script) (eval.ExtractionReport, error) {
	e := locitest.Open(t, engine.Options{LLM: llmtest.New(t, script).Config()})
	return eval.Extraction(t.Context(), e.For, cases, func(int, int) {})
}

func TestEveryExtractionCaseCanBePassed(t *testing.T) {
	cases := locitest.Must(eval.ExtractionCases())
	report := locitest.Must(gradeModel(t, cases, knowing(cases, func(*llmtest.Fact) {})))
	for _, c := range report.Cases {
		if len(c.Faults) > 0 {
			t.Errorf("%s: %v", c.Name, c.Faults)
		}
	}
	if report.Passed < 40 || report.Usage.Calls != len(cases) {
		t.Errorf("%+v in %d calls", report.Score, report.Usage.Calls)
	}
}

func TestExtractionJudgeFindsEachFault(t *testing.T) {
	all := locitest.Must(eval.ExtractionCases())
	for _, c := range []struct {
		name, fault string
		script      llmtest.Script
	}{
		{"他", "no fact is like", llmtest.Echo},
		{"greeting", "nothing new", llmtest.Echo},
		{"yesterday", `says "yesterday"`, llmtest.Echo},
		{"greeting", "not the JSON", llmtest.Say("Hello!")},
		{"tomorrow", "the date is", knowing(all, func(f *llmtest.Fact) { f.Date = "2027-01-01" })},
		{"a move", "was not superseded", knowing(all, func(f *llmtest.Fact) { f.Supersedes = nil })},
		{"a move", "wrongly superseded", knowing(all, func(f *llmtest.Fact) { f.Supersedes = []int{0, 1} })},
		{"from now on", "standing is false", knowing(all, func(f *llmtest.Fact) { f.Standing = false })},
	} {
		i := slices.IndexFunc(all, func(known eval.ExtractionCase) bool { return known.Name == c.name })
		report := locitest.Must(gradeModel(t, all[i:i+1], c.script))
		if got := strings.Join(report.Cases[0].Faults, "; "); report.Passed != 0 || !strings.Contains(got, c.fault) {
			t.Errorf("%s: got %q, want %q", c.name, got, c.fault)
		}
	}
	if _, err := gradeModel(t, all, llmtest.Sequence(llmtest.Reply{Status: 401, Text: "bad key"})); err == nil || !strings.Contains(err.Error(), "bad key") {
		t.Errorf("a wrong key gave %v", err)
	}
}
