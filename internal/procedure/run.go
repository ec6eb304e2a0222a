// Package procedure turns an agent's execution history into numbered steps and
// a plain-text record. Code copies every action and result; a language model,
// if there is one, only annotates them.
package procedure

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/loci/loci/memory"
)

// MaxSteps is the most steps that one run may have.
const MaxSteps = 20_000

const (
	maxObjectiveBytes = 400
	// A request longer than this is kept as the first step, where it can be cut and still read whole.
	maxRequestBytes = 32 << 10
	userSpoke       = "Received a message from the user"
	callLabel       = "\nCall: " // between the agent's words and the call that they led to
)

// Run is an agent's execution history.
type Run struct {
	Request   string // what the agent was first asked, verbatim
	Objective string // one line
	Progress  string // one line
	Steps     []memory.Step
}

// Parse finds the steps in a history and annotates them as far as code can.
// A step is a tool call with its result, or what the agent said with the user's reply.
func Parse(messages []memory.Message) (Run, error) {
	p := parser{waiting: map[string][]int{}}
	for _, m := range messages {
		switch m.Role {
		case memory.RoleSystem:
		case memory.RoleAssistant:
			p.assistant(m)
		case memory.RoleTool:
			p.result(m)
		default:
			p.user(m.Content)
		}
		if len(p.steps) > MaxSteps {
			return Run{}, memory.Errorf(memory.ErrTooLarge, "the history has over %d steps, which is the limit: add it as several runs", MaxSteps)
		}
	}
	ending := "The agent has not answered the last result yet."
	if p.said != "" {
		p.reply("", "")
		ending = "The agent spoke last."
	}
	run := Run{Request: strings.Join(p.request, "\n\n")}
	run.Objective = oneLine(run.Request, maxObjectiveBytes)
	if len(run.Request) > maxRequestBytes {
		p.steps = slices.Insert(p.steps, 0, step{Step: memory.Step{Action: userSpoke, Result: run.Request}})
		run.Request = ""
	}
	if run.Request == "" && len(p.steps) == 0 {
		return Run{}, memory.Invalidf("the history is empty: a procedure needs a request, an agent's message or a tool call")
	}
	for i, s := range p.steps {
		s.Number = i + 1
		s.Failed = s.Failed || reportsError(s.Result)
		s.Navigation = navigation(s.arguments, s.Result)
		if s.unanswered {
			ending = fmt.Sprintf("The call of step %d has no result.", s.Number)
		}
		run.Steps = append(run.Steps, s.Step)
	}
	if run.Objective == "" {
		run.Objective = "Not stated. The run begins with: " + oneLine(run.Steps[0].Action, maxObjectiveBytes)
	}
	run.Progress = progress(run.Steps, ending)
	return run, nil
}

type step struct {
	memory.Step
	tool       string
	arguments  string
	unanswered bool
}

type parser struct {
	request []string
	steps   []step
	said    string           // the agent's words that are in no step yet
	waiting map[string][]int // the steps without a result, by call id
	batch   []int            // the latest calls made together
	// answered is set once the batch has a result, so that the next call starts another.
	answered bool
}

func (p *parser) assistant(m memory.Message) {
	if words := strings.TrimSpace(m.Content); words != "" {
		if p.said != "" {
			p.reply("", "")
		}
		p.said = words
	}
	for _, call := range m.Calls {
		if p.answered {
			p.batch, p.answered = nil, false
			delete(p.waiting, "")
		}
		action := strings.TrimSuffix(call.Name+" "+call.Arguments, " ")
		if p.said != "" {
			action = p.said + callLabel + action
		}
		p.said = ""
		p.waiting[call.ID] = append(p.waiting[call.ID], len(p.steps))
		p.batch = append(p.batch, len(p.steps))
		p.steps = append(p.steps, step{Step: memory.Step{Action: action}, tool: call.Name, arguments: call.Arguments, unanswered: true})
	}
}

func (p *parser) user(words string) {
	switch {
	case strings.TrimSpace(words) == "":
	case len(p.steps) == 0 && p.said == "":
		p.request = append(p.request, words)
	default:
		if len(p.request) == 0 && len(p.steps) == 0 && len(words) <= maxRequestBytes {
			p.request = []string{words} // the agent opened with a greeting
		}
		p.reply(userSpoke, words)
	}
}

// reply makes a step of what the agent said and what came back.
func (p *parser) reply(ifSilent, result string) {
	p.steps = append(p.steps, step{Step: memory.Step{Action: cmp.Or(p.said, ifSilent), Result: result}, arguments: p.said})
	p.said, p.answered = "", true
}

func (p *parser) result(m memory.Message) {
	i, ok := p.caller(m)
	if !ok {
		i = len(p.steps)
		p.reply("Received a result from "+cmp.Or(m.Name, "a tool"), "")
	}
	s := &p.steps[i]
	s.Result, s.Failed, s.unanswered = m.Content, m.Failed, false
	p.answered = true
}

// caller finds the step that a result answers: by id, or else by name or by order among the latest calls.
func (p *parser) caller(m memory.Message) (int, bool) {
	for len(p.batch) > 0 && !p.steps[p.batch[0]].unanswered {
		p.batch = p.batch[1:]
	}
	if m.CallID != "" {
		// Some frameworks use an id again, so calls that were never answered give way to the latest.
		queue := p.waiting[m.CallID]
		for len(queue) > 0 && (!p.steps[queue[0]].unanswered || len(queue) > 1 && len(p.batch) > 0 && queue[0] < p.batch[0]) {
			queue = queue[1:]
		}
		if p.waiting[m.CallID] = queue; len(queue) > 0 {
			return queue[0], true
		}
		if len(p.waiting[""]) == 0 {
			return 0, false
		}
	}
	const namesToTry = 64
	for _, i := range p.batch[:min(len(p.batch), namesToTry)] {
		if p.steps[i].unanswered && p.steps[i].tool == m.Name {
			return i, true
		}
	}
	if len(p.batch) == 0 {
		return 0, false
	}
	return p.batch[0], true
}

func progress(steps []memory.Step, ending string) string {
	if len(steps) == 0 {
		return "No steps have been run."
	}
	var failed []string
	for _, s := range steps {
		if s.Failed {
			failed = append(failed, strconv.Itoa(s.Number))
		}
	}
	const named = 10
	count := fmt.Sprintf("%d steps", len(steps))
	if len(steps) == 1 {
		count = "1 step"
	}
	switch {
	case len(failed) == 0:
		return count + ", none failed. " + ending
	case len(failed) == 1:
		count += ", with an error at step " + failed[0]
	case len(failed) <= named:
		count += ", with errors at steps " + strings.Join(failed, ", ")
	default:
		count += fmt.Sprintf(", with %d errors, the latest at steps %s", len(failed), strings.Join(failed[len(failed)-named:], ", "))
	}
	if steps[len(steps)-1].Failed {
		ending = "The last step failed."
	}
	return count + ". " + ending
}

// Continues reports whether later is the same history as earlier, or that history carried on.
func Continues(later, earlier []memory.Step) bool {
	if len(later) < len(earlier) {
		return false
	}
	for i, was := range earlier {
		// The agent's last words may since have led to a call, and a call to its result.
		if now := later[i]; !strings.HasPrefix(now.Action, was.Action) || was.Result != "" && (now.Result != was.Result || now.Action != was.Action) {
			return false
		}
	}
	return true
}
