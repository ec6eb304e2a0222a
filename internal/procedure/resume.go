package procedure

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/loci/loci/internal/pack"
	"github.com/loci/loci/internal/text"
	"github.com/loci/loci/memory"
)

// Resume fits a stored run into a block of at most so many tokens, for an agent
// that is to carry on. Room goes to the objective, the progress, the latest
// errors and the last steps, in that order. It is empty if nothing fits.
func Resume(m memory.Memory, steps []memory.Step, tokens int) string {
	for room := tokens - text.Tokens(pack.Wrap("")); ; room -= 1 + room/50 {
		lines := resume(m, steps, room)
		if lines == "" {
			return ""
		}
		if block := pack.Wrap(lines); text.Tokens(block) <= tokens {
			return block
		}
	}
}

// budget counts down the tokens that are left.
type budget struct{ left int }

// take returns the longest text that fits in share, and pays for it. write makes the text from parts cut to n bytes.
func (b *budget) take(share int, write func(n int) string) string {
	const fewestBytes, bytesPerToken = 24, 6
	share = min(share, b.left)
	for n := share * bytesPerToken; n >= fewestBytes; n = n * 5 / 6 {
		s := pack.Escape(write(n))
		if cost := text.Tokens(s); cost <= share {
			b.left -= cost
			return s
		}
	}
	return ""
}

func resume(m memory.Memory, steps []memory.Step, room int) string {
	b := &budget{room}
	run, laidOut := Head(m.Text)
	cite := fmt.Sprintf("[%s] Run record of %s\n", pack.ShortID(m.ID), m.SaidAt().Format(time.DateOnly))
	b.left -= text.Tokens(cite)

	var top string
	if laidOut && len(steps) > 0 {
		top = b.take(max(room/4, 40), func(n int) string { return objectiveLabel + oneLine(run.Objective, n) + "\n" })
		top += b.take(max(room/5, 40), func(n int) string { return progressLabel + oneLine(run.Progress, n) + "\n" })
	} else {
		top = b.take(room*3/4, func(n int) string { return fenced(shorten(m.Text, n, bytesCut)) })
	}
	if top == "" {
		return ""
	}
	if len(steps) == 0 {
		return cite + top
	}
	const errorsHeading, stepsHeading = "**Errors**:\n", "**Last Steps**:\n"
	b.left -= text.Tokens(errorsHeading + stepsHeading)
	failures, shown := latestErrors(b, steps)

	// The request has the details that an objective leaves out.
	forRequest := 0
	if run.Request != "" {
		forRequest = min(b.left/5, text.Tokens(requestLabel+fenced(run.Request)))
	}
	b.left -= forRequest
	last := lastSteps(b, steps, shown)
	if b.left += forRequest; run.Request != "" {
		top += b.take(b.left, func(n int) string { return requestLabel + fenced(shorten(run.Request, n, bytesCut)) })
	}
	if failures != "" {
		top += errorsHeading + failures
	}
	if last != "" {
		top += stepsHeading + last
	}
	return cite + top
}

// latestErrors gives up to half of the budget to errors, newest first and each once. shown holds their texts.
func latestErrors(b *budget, steps []memory.Step) (lines string, shown map[string]int) {
	var entries []string
	shown = map[string]int{}
	forSteps := b.left / 2
	for _, s := range slices.Backward(steps) {
		if _, repeated := shown[s.Result]; !s.Failed || repeated {
			continue
		}
		share := min(b.left-forSteps, max(forSteps/3, 120))
		if entries == nil {
			share = max(share, 70)
		}
		entry := b.take(share, func(n int) string {
			return fmt.Sprintf("Step %d: %s\n", s.Number, oneLine(callOf(s), min(n/2, 200))) + fenced(errorText(s.Result, n))
		})
		if entry == "" {
			break
		}
		entries, shown[s.Result] = append(entries, entry), s.Number
	}
	slices.Reverse(entries)
	return strings.Join(entries, ""), shown
}

// callOf returns an action without the words that led up to its call.
func callOf(s memory.Step) string {
	if _, call, ok := strings.Cut(s.Action, callLabel); ok {
		return call
	}
	return s.Action
}

// errorText shortens an error to its last lines, where a trace names its cause.
// It keeps the first line too, where a message does.
func errorText(s string, n int) string {
	if s = strings.TrimSpace(s); len(s) <= n {
		return s
	}
	first, _, _ := strings.Cut(s, "\n")
	first = head(first, n/3)
	last := tail(s, n-len(first))
	return first + "\n" + bytesCut(len(s)-len(first)-len(last)) + "\n" + last
}

func lastSteps(b *budget, steps []memory.Step, shown map[string]int) string {
	var entries []string
	share := max(b.left/4, 160)
	for i, s := range slices.Backward(steps) {
		if number, ok := shown[s.Result]; ok && s.Failed {
			s.Result, s.Findings = "", strings.TrimSpace(fmt.Sprintf("See step %d under Errors. %s", number, s.Findings))
		}
		entry := b.take(max(share, b.left/(i+1)), func(n int) string {
			brief := s
			if len(s.Action) > n {
				brief.Action = callOf(s)
			}
			brief.Action, brief.Result = shorten(strings.TrimSpace(brief.Action), n, bytesCut), shorten(s.Result, n, bytesCut)
			brief.Findings, brief.Context, brief.Navigation = oneLine(s.Findings, n), oneLine(s.Context, n), ""
			return writeStep(brief)
		})
		if entry == "" {
			break
		}
		entries = append(entries, entry)
	}
	slices.Reverse(entries)
	return strings.Join(entries, "")
}

func bytesCut(n int) string { return fmt.Sprintf("[… %d bytes cut …]", n) }
