package hooks

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/loci/loci/internal/coding/transcript"
	"github.com/loci/loci/internal/coding/workspace"
	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/memory"
)

// The values of metadata "type" on what hooks store, by which a policy sets its retention.
const (
	capturedTurn = "auto_capture"
	capturedRun  = "session_state"
)

const (
	day         = 24 * time.Hour
	defaultKeep = 90 * day

	turnTokens = 4000
	// A long backlog is stored a batch at a time, so that each event that runs out of time still gains ground.
	batchBytes = 16 << 10
	batchTurns = 50
	maxEarly   = 8

	// unsureGrowth is how far a transcript grows between checkpoints when a compaction is only possible.
	unsureGrowth = 256 << 10
)

// run returns the run id of what this session stores.
func (h *hook) run() string {
	if id := h.input.session; id == memory.Any || memory.ValidateID("", id) != nil {
		return fmt.Sprintf("%016x", record.Digest(id))
	}
	return h.input.session
}

// read returns the host's transcript from an offset. Hosts name one before they write it.
func (h *hook) read(offset int64) (transcript.Log, error) {
	if h.input.transcript == "" {
		return transcript.Log{}, nil
	}
	log, err := transcript.Read(h.input.transcript, offset)
	if errors.Is(err, fs.ErrNotExist) {
		return transcript.Log{Offset: offset}, nil
	}
	return log, err
}

func (h *hook) transcriptSize() int64 {
	if info, err := os.Stat(h.input.transcript); err == nil {
		return info.Size()
	}
	return 0
}

func digest(m memory.Message) int64 { return record.Digest(m.Role, m.Content) }

// capture stores the turns that are new since it last ran.
func (h *hook) capture(ctx context.Context) error {
	s := h.session
	if h.NoCapture || h.input.subagent != "" {
		return nil
	}
	if s.Transcript != h.input.transcript && h.input.transcript != "" {
		s.Transcript, s.Offset, s.Done = h.input.transcript, 0, 0
	}
	log, unread := h.read(s.Offset)
	if log.Offset < s.Offset {
		s.Done = 0 // it was rewritten
	}
	words := log.Words()
	for s.Done < len(words) {
		var batch []memory.Message
		done, early := s.Done, slices.Clone(s.Early)
		for size := 0; done < len(words) && size < batchBytes && len(batch) < batchTurns; done++ {
			turn := words[done]
			turn.Content = clean(turn.Content, turnTokens)
			if at := slices.Index(early, digest(turn)); at >= 0 {
				early = early[at+1:]
			} else {
				batch, size = append(batch, turn), size+len(turn.Content)
			}
		}
		if err := h.store(ctx, batch); err != nil {
			return err
		}
		s.Done, s.Early = done, early
		if err := s.save(); err != nil {
			return err
		}
	}
	if unread == nil && h.input.transcript != "" {
		s.Offset, s.Done = log.Offset, 0
	}

	late := h.lateTurns(words)
	if err := h.store(ctx, late); err != nil {
		return errors.Join(unread, err)
	}
	for _, turn := range late {
		s.Early = append(s.Early[max(len(s.Early)+1-maxEarly, 0):], digest(turn))
	}
	s.Prompt = ""
	return unread
}

// lateTurns returns what the event knows and the transcript does not, since it
// lags behind or there is none.
func (h *hook) lateTurns(words []memory.Message) []memory.Message {
	prompt := memory.Message{Role: memory.RoleUser, Content: cmp.Or(h.session.Prompt, clean(h.input.prompt, turnTokens))}
	reply := memory.Message{Role: memory.RoleAssistant, Content: clean(h.input.reply, turnTokens)}
	if len(words) == 0 && h.session.Prompt == "" && digest(reply) == h.session.Last {
		return nil // the same event again
	}
	var late []memory.Message
	if prompt.Content != "" && !slices.ContainsFunc(words, func(m memory.Message) bool { return m.Role == memory.RoleUser }) {
		late = append(late, prompt)
	} else if n := len(words); n > 0 && words[n-1].Role == memory.RoleAssistant {
		// One reply may be several entries there.
		if logged := clean(words[n-1].Content, turnTokens); strings.HasSuffix(reply.Content, logged) || strings.HasSuffix(logged, reply.Content) {
			h.session.Last = digest(reply)
			return nil
		}
	}
	if reply.Content != "" {
		late = append(late, reply)
	}
	return late
}

// store adds turns to the session's conversation.
func (h *hook) store(ctx context.Context, turns []memory.Message) error {
	if len(turns) == 0 {
		return nil
	}
	service, err := h.open(ctx, memory.Owner{})
	if err != nil {
		return err
	}
	req, err := h.request(ctx, service, capturedTurn)
	if err != nil {
		return err
	}
	req.Type = memory.Episodic
	for _, turn := range turns {
		skip := turn.Content == ""
		if turn.Role == memory.RoleAssistant && !skip {
			if skip, err = h.echoes(ctx, service, turn.Content); err != nil {
				return err
			}
		}
		// The session's state says that this is new. With no time, a second "yes" would pass for a retry.
		if turn.At.IsZero() && h.session.Last != 0 {
			turn.At = time.Now()
		}
		if !skip {
			req.Messages = append(req.Messages, turn)
		}
	}
	if len(req.Messages) > 0 {
		if _, err := service.Add(ctx, req); err != nil {
			return err
		}
	}
	h.session.Last = digest(turns[len(turns)-1])
	return nil
}

// request returns an add, still without its messages, under the project's policy.
func (h *hook) request(ctx context.Context, service memory.Service, kind string) (memory.AddRequest, error) {
	policy, err := h.workspace.Policy()
	if err != nil {
		return memory.AddRequest{}, err
	}
	req := memory.AddRequest{
		Owner: memory.Owner{Run: h.run()}, Captured: true, Wait: memory.WaitNever, KeepFor: defaultKeep,
		Metadata: memory.Metadata{"type": kind, "source": h.host},
		Guide:    memory.Guide{Instructions: policy.Instructions, AgentInstructions: policy.AgentInstructions},
	}
	if h.workspace.Branch != "" {
		req.Metadata["branch"] = h.workspace.Branch
	}
	days := policy.Retention[kind]
	if days == 0 && kind == capturedTurn {
		settings, err := service.Settings(ctx)
		if err != nil && !errors.Is(err, memory.ErrForbidden) {
			return req, err
		}
		// Unset, or "until extracted", gives no period, and the default stands.
		days, _ = workspace.ParseDays(settings.KeepTurns)
	}
	if days != 0 {
		req.KeepFor = time.Duration(max(days, 0)) * day
	}
	return req, nil
}

// checkpoint records the session as a procedure, before the host forgets its details.
func (h *hook) checkpoint(ctx context.Context) error {
	size := h.transcriptSize()
	// Gemini CLI sends this before every call of its model, and only then decides whether to compact.
	if unsure := h.host == "gemini" && h.input.source == "auto"; !unsure {
		h.session.forgetContext()
	} else if last := h.session.Checkpointed; size == 0 || last > 0 && size < last+unsureGrowth {
		return nil
	}
	if h.NoCapture || h.input.subagent != "" {
		return nil
	}
	h.session.Checkpointed = size
	service, err := h.open(ctx, memory.Owner{})
	if err != nil {
		return err
	}
	req, err := h.request(ctx, service, capturedRun)
	if err != nil {
		return err
	}
	run, err := h.history(ctx)
	if err != nil {
		return err
	}
	req.Type, req.Owner.Agent, req.Messages = memory.Procedural, h.host, cleanRun(run)
	if !slices.ContainsFunc(req.Messages, func(m memory.Message) bool { return m.Role != memory.RoleUser }) {
		return nil // nothing has been done yet
	}
	_, err = service.Add(ctx, req)
	return err
}

// history returns the session's messages: from the event, the transcript or, failing both, what was captured.
func (h *hook) history(ctx context.Context) (run []memory.Message, err error) {
	if h.input.messages != "" {
		err = json.Unmarshal([]byte(h.input.messages), &run)
		return run, err
	}
	log, err := h.read(0)
	if err != nil || len(log.Messages) > 0 || h.run() == "" {
		return log.Messages, err
	}
	service, err := h.open(ctx, memory.Owner{Run: h.run()})
	if err != nil {
		return nil, err
	}
	page, err := service.List(ctx, memory.ListRequest{
		Filter: memory.Filter{"memory_type": string(memory.Episodic)}, Paging: memory.Paging{PageSize: memory.MaxPageSize},
	})
	for _, turn := range slices.Backward(page.Memories) {
		run = append(run, memory.Message{Role: turn.Role, Content: turn.Text, At: turn.CreatedAt})
	}
	return run, err
}
