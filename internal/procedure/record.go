package procedure

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/loci/loci/internal/pack"
	"github.com/loci/loci/memory"
)

// CutBytes is the length past which a record keeps only the head and tail of an action or a result, unless it is an error.
const CutBytes = 8000

const (
	title          = "## Summary of the agent's execution history\n\n"
	objectiveLabel = "**Task Objective**: "
	progressLabel  = "**Progress Status**: "
	requestLabel   = "**Request**:\n"
	shortestCut    = 160
)

// cuts are the lengths past which a record shortens what a step holds.
type cuts struct{ plain, errors int }

// Record writes the run as the text of the memory m. If that
// would be too long for one memory it cuts results shorter, then errors, and at
// last leaves out the earliest steps; tightened says so.
func (r Run) Record(m memory.Memory) (record string, tightened bool) {
	c, first := cuts{CutBytes, math.MaxInt}, 0
	for {
		if record, ok := r.write(m, c, first); ok {
			return record, tightened
		}
		switch tightened = true; {
		case c.plain > shortestCut:
			c.plain = max(c.plain*2/3, shortestCut)
		case c.errors > shortestCut:
			c.errors = max(min(c.errors, memory.MaxTextBytes)/2, shortestCut)
		default:
			first += (len(r.Steps) - first + 3) / 4
		}
	}
}

func (r Run) write(m memory.Memory, c cuts, first int) (string, bool) {
	var b strings.Builder
	b.WriteString(title + objectiveLabel + r.Objective + "\n" + progressLabel + r.Progress + "\n")
	if r.Request != "" && strings.TrimSpace(r.Request) != r.Objective {
		b.WriteString("\n" + requestLabel + fenced(r.Request))
	}
	if first > 0 {
		fmt.Fprintf(&b, "\n[Steps 1 to %d are left out; `%s` gives each.]\n", first, StepCommand(m, "N"))
	}
	for _, s := range r.Steps[first:] {
		mark := func(cut int) string {
			return fmt.Sprintf("[… %d bytes cut; `%s` gives all …]", cut, StepCommand(m, strconv.Itoa(s.Number)))
		}
		limit := c.plain
		if s.Failed {
			limit = c.errors
		}
		s.Action, s.Result = shorten(s.Action, c.plain, mark), shorten(s.Result, limit, mark)
		if b.Len()+len(s.Result) > memory.MaxTextBytes {
			return "", false
		}
		b.WriteString("\n" + writeStep(s))
	}
	return strings.TrimSuffix(b.String(), "\n"), b.Len() <= memory.MaxTextBytes
}

// StepCommand returns the command that prints a step of m whole. An agent may run
// it as it stands, so an id that would mean something to a shell is left out.
func StepCommand(m memory.Memory, step string) string {
	flag, id := "agent", m.Agent
	if m.User != "" {
		flag, id = "user", m.User
	}
	if !shellWord().MatchString(id) {
		id = strings.ToUpper(flag)
	}
	return "loci get " + pack.ShortID(m.ID) + " --step " + step + " --" + flag + " " + id
}

var shellWord = pattern(`^[\pL\d_][\pL\d_.@:/+-]{0,63}$`)

func writeStep(s memory.Step) string {
	var b strings.Builder
	b.WriteString(strconv.Itoa(s.Number) + ". **Agent Action**:")
	if strings.ContainsAny(s.Action, "\n\r\v\f\u0085\u2028\u2029") {
		b.WriteString("\n" + fenced(s.Action))
	} else {
		b.WriteString(" " + s.Action + "\n")
	}
	if s.Result != "" || s.Failed {
		b.WriteString("   **Action Result**:")
		if s.Failed {
			b.WriteString(" (error)")
		}
		b.WriteString("\n")
	}
	if s.Result != "" {
		b.WriteString(fenced(s.Result))
	}
	for _, note := range [][2]string{{"Key Findings", s.Findings}, {"Navigation History", s.Navigation}, {"Current Context", s.Context}} {
		if note[1] != "" {
			b.WriteString("   **" + note[0] + "**: " + note[1] + "\n")
		}
	}
	return b.String()
}

// Head reads back what a record says above its steps. It reports false for a
// text that loci did not lay out, such as the reply to a caller's own prompt.
func Head(record string) (run Run, ok bool) {
	rest, ok := strings.CutPrefix(record, title+objectiveLabel)
	if !ok {
		return Run{}, false
	}
	run.Objective, rest, _ = strings.Cut(rest, "\n"+progressLabel)
	run.Progress, rest, _ = strings.Cut(rest, "\n")
	if rest, ok = strings.CutPrefix(rest, "\n"+requestLabel); ok {
		fence, rest, _ := strings.Cut(rest, "\n")
		run.Request, _, _ = strings.Cut(rest, "\n"+fence)
	}
	return run, true
}
