package hooks

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/loci/loci/internal/pack"
	"github.com/loci/loci/internal/rank"
	"github.com/loci/loci/internal/text"
	"github.com/loci/loci/internal/wire"
	"github.com/loci/loci/memory"
)

// Budgets, in tokens. The most that one event can give stays under the 10,000
// characters, or 2,500 tokens, past which hosts move a hook's output to a file.
const (
	policyTokens = 150
	pinTokens    = 500
	newestTokens = 250
	resumeTokens = 600
	promptTokens = 600
	fixTokens    = 450
	queryTokens  = 200

	newestNotes   = 5
	turnsSearched = 30
	maxTurns      = 3
	maxGiven      = 1000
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
	// A fork's transcript begins with turns that its parent has captured.
	if h.input.source == "fork" && h.session.Transcript == "" {
		h.session.Transcript, h.session.Offset = h.input.transcript, h.transcriptSize()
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
	pins, err := service.Context(ctx, memory.ContextRequest{Filter: memory.Filter{"pinned": true}, Tokens: pinTokens, Omit: h.session.Given})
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
		h.relevant(ctx, service, command+"\n"+failure, fixTokens, &a)
	}
	return a.result()
}

// relevant gives what matches a query, unless the agent has it or said it in this
// session. Turns are ranked apart from the rest: people repeat their prompts, and
// the earlier ones would outrank the note that answers them.
func (h *hook) relevant(ctx context.Context, service memory.Service, query string, tokens int, a *answer) {
	isTurn := memory.Filter{"memory_type": string(memory.Episodic)}
	var elsewhere memory.Filter
	if run := h.run(); run != "" {
		elsewhere = allBut("run_id", run)
	}
	// Nobody asked, so each memory must earn its place, and not only the best.
	notes, err := service.Context(ctx, memory.ContextRequest{
		Query: query, Filter: wire.And(elsewhere, allBut("memory_type", string(memory.Episodic))),
		Tokens: tokens * 2 / 3, Omit: h.session.Given, RelevantOnly: true, MinScore: rank.SpeakScore,
	})
	if h.give(a, notes, err); err != nil {
		return
	}
	found, err := service.Search(ctx, memory.SearchRequest{Query: query, Filter: wire.And(elsewhere, isTurn), Limit: turnsSearched, LatestOnly: true})
	turns := pack.Contents{Query: query}
	seen := map[string]bool{}
	for _, hit := range found.Hits {
		if hit.Score < rank.SpeakScore || len(seen) == maxTurns {
			break
		}
		// A turn that a model has read is spoken for by its facts, if they were given.
		if seen[hit.Text] || hit.Role == memory.RoleUser && restates(hit.Text, query) || hit.Extracted && notes.Text != "" {
			continue
		}
		if seen[hit.Text] = true; !slices.Contains(h.session.Given, hit.ID) {
			item := pack.Item{Memory: hit.Memory, Passage: hit.Passage}
			if hit.Role == memory.RoleUser && err == nil {
				item.Partner, err = h.outcome(ctx, service, hit.Memory)
			}
			turns.Found = append(turns.Found, item)
		}
	}
	h.give(a, pack.Block(turns, tokens-notes.Tokens), err)
}

// outcome returns the assistant's last nearby word on an earlier request, or nil.
func (h *hook) outcome(ctx context.Context, service memory.Service, request memory.Memory) (reply *pack.Item, err error) {
	trace, err := service.Trace(ctx, request.ID)
	at := slices.IndexFunc(trace.Conversation, func(turn memory.Memory) bool { return turn.ID == request.ID })
	for _, turn := range trace.Conversation[at+1:] {
		if turn.Role != memory.RoleAssistant {
			break
		}
		if !slices.Contains(h.session.Given, turn.ID) {
			reply = &pack.Item{Memory: turn, Seq: 1}
		}
	}
	return reply, err
}

// restates reports whether an earlier prompt is much the same request as this one, and so tells nothing.
func restates(earlier, prompt string) bool {
	if text.Asks(prompt) && !text.Asks(earlier) {
		return false
	}
	terms, known := text.Terms(earlier), text.Terms(prompt)
	count := len(terms)
	return 2*len(slices.DeleteFunc(terms, func(term string) bool { return slices.Contains(known, term) })) < count
}

func allBut(field string, value any) memory.Filter {
	return memory.Filter{"NOT": []any{map[string]any{field: value}}}
}
