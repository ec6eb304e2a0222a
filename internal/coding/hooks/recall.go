package hooks

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/loci/loci/internal/pack"
	"github.com/loci/loci/internal/text"
	"github.com/loci/loci/memory"
)

// Budgets, in tokens. The most that one event can give stays under the 10,000
// characters, or 2,500 tokens, past which hosts move a hook's output to a file.
const (
	policyTokens = 150
	pinTokens    = 500
	newestTokens = 250
	resumeTokens = 600
	promptTokens = 500
	fixTokens    = 400
	queryTokens  = 200

	newestNotes = 5
	maxGiven    = 1000
)

// answer collects the blocks of one event.
type answer struct {
	blocks []string
	err    error
}

func (a *answer) result() (string, error) { return strings.Join(a.blocks, "\n"), a.err }

func (h *hook) give(a *answer, block memory.Block, err error) {
	if a.err = errors.Join(a.err, err); block.Text != "" {
		given := append(h.session.Given, block.IDs...)
		a.blocks, h.session.Given = append(a.blocks, block.Text), given[max(len(given)-maxGiven, 0):]
	}
}

func (h *hook) start(ctx context.Context) (string, error) {
	if h.input.source == "compact" || h.input.source == "clear" {
		h.session.forgetContext()
		h.session.Compacted = h.input.source == "compact"
	}
	service, err := h.open(ctx, memory.Owner{})
	if err != nil {
		return "", err
	}
	a := answer{err: pruneSessions(h.Home)}
	h.brief(ctx, service, &a)
	return a.result()
}

// brief gives the standing context: the policy, the pins, the newest notes and,
// after a compaction, the session's checkpoint.
func (h *hook) brief(ctx context.Context, service memory.Service, a *answer) {
	pins, err := service.Context(ctx, memory.ContextRequest{Filter: allBut("metadata", map[string]any{"type": capturedTurn}), Tokens: pinTokens, Omit: h.session.Given})
	if h.give(a, pins, err); err != nil {
		return
	}
	if h.session.Compacted && h.run() != "" {
		h.resume(ctx, memory.Owner{Agent: h.host, Run: h.run()}, a)
	}
	h.session.Compacted = false
	if h.session.Briefed {
		return
	}
	h.session.Briefed = true

	page, err := service.List(ctx, memory.ListRequest{
		Filter: memory.Filter{"memory_type": string(memory.Semantic)}, LatestOnly: true, Paging: memory.Paging{PageSize: newestNotes},
	})
	var newest pack.Contents
	for _, m := range page.Memories {
		if !slices.Contains(h.session.Given, m.ID) {
			newest.Found = append(newest.Found, pack.Item{Memory: m})
		}
	}
	h.give(a, pack.Block(newest, newestTokens), err)

	policy, err := h.workspace.Policy()
	if a.err = errors.Join(a.err, err); len(a.blocks) == 0 && policy.Instructions == "" {
		return
	}
	heading := fmt.Sprintf("loci remembers %d notes for user %q in project %q. Its search_memories tool finds them, and add_memory saves more.\n",
		page.Count, h.scope.User, h.scope.App)
	if policy.Instructions != "" {
		heading += "The project's policy on what to save: " + text.Truncate(policy.Instructions, policyTokens) + "\n"
	}
	a.blocks = slices.Insert(a.blocks, 0, pack.Wrap(pack.Escape(heading)))
}

// resume gives the newest checkpoint of an agent.
func (h *hook) resume(ctx context.Context, ids memory.Owner, a *answer) {
	var block memory.Block
	service, err := h.open(ctx, ids)
	if err == nil {
		block, err = service.Context(ctx, memory.ContextRequest{Resume: true, Tokens: resumeTokens})
	}
	if errors.Is(err, memory.ErrNotFound) || len(block.IDs) > 0 && slices.Contains(h.session.Given, block.IDs[0]) {
		return
	}
	h.give(a, block, err)
}

func (h *hook) prompt(ctx context.Context) (string, error) {
	prompt := clean(h.input.prompt, turnTokens)
	// Claude Code's transcript has every prompt, and tells the person's from its own.
	if !h.NoCapture && (h.host != "claude" || h.input.transcript == "") {
		h.session.Prompt = prompt
	}
	if prompt == "" {
		return "", nil
	}
	service, err := h.open(ctx, memory.Owner{})
	if err != nil {
		return "", err
	}
	var a answer
	// These two start no session after a compaction.
	if h.session.Compacted && (h.host == "cursor" || h.host == "gemini") {
		h.brief(ctx, service, &a)
	} else if contains(strings.ToLower(prompt), "we left off", "where were we", "i left off", "继续上次", "接着上次", "上次做到哪") {
		h.resume(ctx, memory.Owner{Agent: memory.Any}, &a)
	}
	h.relevant(ctx, service, gist(prompt), promptTokens, &a)
	return a.result()
}

// gist keeps the two ends of a long prompt: the request stands before or after what was pasted.
func gist(prompt string) string { return cutMiddle(prompt, queryTokens, "\n") }

func (h *hook) knownFixes(ctx context.Context, failure string) (string, error) {
	service, err := h.open(ctx, memory.Owner{})
	if err != nil {
		return "", err
	}
	var a answer
	failure = clean(failure, queryTokens)
	h.relevant(ctx, service, failure, fixTokens, &a)
	// A note may name the command and only hint at the error.
	if command := clean(h.input.command, errorLineTokens); len(a.blocks) == 0 && a.err == nil && command != "" {
		h.relevant(ctx, service, command+" fails: "+failure, fixTokens, &a)
	}
	return a.result()
}

// relevant gives what matches a query, unless the agent has it or said it in this session.
func (h *hook) relevant(ctx context.Context, service memory.Service, query string, tokens int, a *answer) {
	req := memory.ContextRequest{Query: query, Tokens: tokens, Omit: h.session.Given, RelevantOnly: true}
	if run := h.run(); run != "" {
		req.Filter = allBut("run_id", run)
	}
	block, err := service.Context(ctx, req)
	h.give(a, block, err)
}

func allBut(field string, value any) memory.Filter {
	return memory.Filter{"NOT": []any{map[string]any{field: value}}}
}
