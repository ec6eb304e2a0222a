package runs

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/loci/loci/internal/llm"
	"github.com/loci/loci/internal/llm/answer"
	"github.com/loci/loci/internal/procedure"
	"github.com/loci/loci/memory"
)

const (
	purpose       = "procedure"
	parallelCalls = 4
)

// asker makes one metered call to the language model.
type asker func(context.Context, llm.Request) (llm.Reply, error)

// annotate has the model annotate the steps from index first on; before is the
// progress up to there. What was annotated before a failure stays.
func (ask asker) annotate(ctx context.Context, run *procedure.Run, first int, before string) error {
	parts := procedure.Parts(run.Steps[first:])
	last := len(parts) - 1
	progress := make([]string, last)
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(parallelCalls)
	for i, part := range parts[:last] {
		group.Go(func() error {
			if groupCtx.Err() != nil {
				return groupCtx.Err()
			}
			summary, err := ask.part(groupCtx, run, part, nil)
			progress[i] = summary.Progress
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	// The last part hears what the others found, so that its progress is that of the whole run.
	earlier := slices.DeleteFunc(append([]string{before}, progress...), func(s string) bool { return s == "" })
	summary, err := ask.part(ctx, run, parts[last], earlier)
	run.Objective, run.Progress = cmp.Or(summary.Objective, run.Objective), cmp.Or(summary.Progress, run.Progress)
	return err
}

// part annotates some steps, in halves if they are too much for the model.
func (ask asker) part(ctx context.Context, run *procedure.Run, steps []memory.Step, earlier []string) (procedure.Summary, error) {
	reply, err := ask(ctx, llm.Request{Purpose: purpose, System: procedure.Prompt, User: run.Question(steps, earlier), Schema: json.RawMessage(procedure.Schema)})
	refusal, refused := errors.AsType[*llm.Error](err)
	if half := len(steps) / 2; half > 0 && (reply.Truncated || refused && refusal.TooLong) {
		summary, err := ask.part(ctx, run, steps[:half], earlier)
		if err != nil {
			return procedure.Summary{}, err
		}
		return ask.part(ctx, run, steps[half:], append(slices.Clip(earlier), summary.Progress))
	}
	if err != nil {
		return procedure.Summary{}, err
	}
	return procedure.Annotate(steps, reply.Text)
}

// custom returns the reply to a caller's own prompt. There is nothing to fall back on, so any failure is an error.
func (ask asker) custom(ctx context.Context, prompt string, messages []memory.Message) (string, error) {
	reply, err := ask(ctx, llm.Request{Purpose: purpose, System: prompt, User: procedure.History(messages)})
	if refusal, ok := errors.AsType[*llm.Error](err); ok && refusal.TooLong {
		return "", memory.Errorf(memory.ErrTooLarge, "the history is too long for the model to read with your prompt; without one it is read in parts: %s", err.Error())
	}
	if err != nil {
		return "", fmt.Errorf("nothing was stored: %w", err)
	}
	// A fence around the whole reply is the model's wrapping, but one of several is content.
	written := strings.TrimSpace(reply.Text)
	if inside := answer.Unfenced(written); wrapped(written, inside) {
		written = inside
	}
	switch {
	case written == "":
		return "", memory.Errorf(memory.ErrUnavailable, "%w, so nothing was stored: try again, or leave out the prompt", procedure.ErrEmptyReply)
	case reply.Truncated:
		return "", memory.Errorf(memory.ErrUnavailable, "the model's reply was cut off, so nothing was stored: ask for less, or raise its limit on output")
	case len(written) > memory.MaxTextBytes:
		return "", memory.Errorf(memory.ErrTooLarge, "the model's reply is over the limit of %d bytes, so nothing was stored", memory.MaxTextBytes)
	}
	return written, nil
}

// wrapped reports whether the fence that opens a reply is a wrapper around prose, and not a block of code.
func wrapped(reply, inside string) bool {
	opening, _, _ := strings.Cut(reply, "\n")
	switch strings.ToLower(strings.Trim(opening, "` \r")) {
	case "markdown", "md", "text", "plaintext":
		return true
	case "":
		_, firstInner, found := strings.Cut(inside, "```")
		return !found || !strings.HasPrefix(firstInner, "\n") // a bare fence next would close the first
	}
	return false
}
