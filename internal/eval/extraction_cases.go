package eval

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/loci/loci/memory"
)

//go:embed extraction_cases.jsonl
var extractionCases string

// caseDay is when every case is said. It is a Monday.
func caseDay() time.Time { return time.Date(2023, 5, 22, 10, 0, 0, 0, time.UTC) }

// ExtractionCase is a short conversation and what must come of it. The cases are model-labelled.
type ExtractionCase struct {
	Skill, Name string
	Known       []string // facts that are held already
	// Earlier and Say alternate between the user and the assistant.
	Earlier, Say []string
	Speaker      string

	Want       []WantedFact // if there are none, nothing new may be stored, unless Others
	Others     bool
	Avoid      []*pattern // in any fact
	Supersedes []int      // exactly these of Known
}

// WantedFact describes a fact that a case must yield.
type WantedFact struct {
	Like     string // one right answer
	Has      []*pattern
	Date     string // the start of its date
	Standing bool
}

// pattern is a regular expression that ignores case.
type pattern struct{ *regexp.Regexp }

func (p *pattern) UnmarshalText(text []byte) (err error) {
	p.Regexp, err = regexp.Compile("(?i)" + string(text))
	return err
}

// ExtractionCases returns the built-in cases, in English and Chinese.
func ExtractionCases() (cases []ExtractionCase, err error) {
	decoder := json.NewDecoder(strings.NewReader(extractionCases))
	decoder.DisallowUnknownFields()
	for decoder.More() {
		var c ExtractionCase
		if err := decoder.Decode(&c); err != nil {
			return nil, fmt.Errorf("extraction case %d: %w", len(cases)+1, err)
		}
		cases = append(cases, c)
	}
	return cases, nil
}

func (c ExtractionCase) messages(texts []string) (messages []memory.Message) {
	for i, text := range texts {
		if i%2 == 0 {
			messages = append(messages, memory.Message{Role: memory.RoleUser, Name: c.Speaker, Content: text})
		} else {
			messages = append(messages, memory.Message{Role: memory.RoleAssistant, Content: text})
		}
	}
	return messages
}

// judge returns what is wrong with the new facts, and with the known ones as they now stand.
func (c ExtractionCase) judge(facts, known []memory.Memory) (faults []string) {
	fault := func(format string, args ...any) { faults = append(faults, fmt.Sprintf(format, args...)) }
	if len(c.Want) == 0 && !c.Others && len(facts) > 0 {
		fault("nothing new should be stored")
	}
	for _, want := range c.Want {
		worded := slices.DeleteFunc(slices.Clone(facts), func(fact memory.Memory) bool {
			return slices.ContainsFunc(want.Has, func(p *pattern) bool { return !p.MatchString(fact.Text) })
		})
		switch {
		case len(worded) == 0:
			fault("no fact is like %q", want.Like)
		case !slices.ContainsFunc(worded, func(fact memory.Memory) bool { return strings.HasPrefix(fact.Date, want.Date) }):
			fault("the date is %q, not %s", worded[0].Date, want.Date)
		case worded[0].Pinned != want.Standing:
			fault("standing is %t, not %t", worded[0].Pinned, want.Standing)
		}
	}
	for _, fact := range facts {
		for _, avoid := range c.Avoid {
			if found := avoid.FindString(fact.Text); found != "" {
				fault("a fact says %q", found)
			}
		}
	}
	for i, held := range known {
		if replaced := held.ReplacedBy != ""; replaced && !slices.Contains(c.Supersedes, i) {
			fault("%q was wrongly superseded", held.Text)
		} else if !replaced && slices.Contains(c.Supersedes, i) {
			fault("%q was not superseded", held.Text)
		}
	}
	return faults
}
