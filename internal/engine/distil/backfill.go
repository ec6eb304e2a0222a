package distil

import (
	"context"
	"slices"

	"github.com/loci/loci/internal/extract"
	"github.com/loci/loci/internal/jobs"
	"github.com/loci/loci/internal/llm"
	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/internal/store"
	"github.com/loci/loci/internal/text"
	"github.com/loci/loci/memory"
)

// Backlog is the turns that no model has read and no job waits for, with an estimate of what reading them costs.
type Backlog struct {
	Turns         int     `json:"turns"`
	Conversations int     `json:"conversations"`
	Calls         int     `json:"calls"`
	InputTokens   int     `json:"input_tokens"`
	OutputTokens  int     `json:"output_tokens"`
	Cost          float64 `json:"cost"` // zero unless prices are configured

	tenant string
	unread []*unread
}

// unread is one conversation's part of a backlog.
type unread struct {
	owner  memory.Owner
	queued map[int64]bool
	seqs   []int64
	cutter extract.Cutter
}

const (
	// contextTokens is about what the earlier messages and known facts of a call come to.
	contextTokens = 1000
	// turnsPerJob keeps a job's payload small, as it is saved after every call.
	turnsPerJob = 1000
)

// PlanBackfill finds a scope's backlog, and changes nothing.
func (e *Engine) PlanBackfill(ctx context.Context, scope memory.Scope) (*Backlog, error) {
	b := &Backlog{tenant: scope.TenantName()}
	byOwner := map[memory.Owner]*unread{}
	words := 0
	err := e.Recall.EachInScope(ctx, scope, record.ViewAt(record.Now()), func(h *record.Head) error {
		if h.Type != memory.Episodic || h.Flags&record.Extracted != 0 || !extract.Readable(h.Role) {
			return nil
		}
		u := byOwner[h.Owner]
		if u == nil {
			u = &unread{owner: h.Owner}
			byOwner[h.Owner] = u
			if err := e.Store.Read(ctx, b.tenant, func(tx *store.Tx) (err error) {
				u.queued, err = queued(tx, h.Owner)
				return err
			}); err != nil {
				return err
			}
		}
		if u.queued[h.Seq] {
			return nil
		}
		if u.seqs = append(u.seqs, h.Seq); len(u.seqs) == 1 {
			b.unread = append(b.unread, u)
		}
		b.Turns++
		turn := memory.Memory{Text: h.Text, CreatedAt: record.Time(h.CreatedAt), Offset: h.Offset}
		for from := 0; from < len(turn.Text); {
			if u.cutter.Budget == 0 {
				u.cutter.Budget = extract.BatchTokens
				b.Calls++
			}
			before := u.cutter.Used()
			from = u.cutter.Take(&turn, from)
			if words += u.cutter.Used() - before; from < len(turn.Text) {
				u.cutter = extract.Cutter{}
			}
		}
		return nil
	})
	b.Conversations = len(b.unread)
	// A fact in JSON is longer than its message, but many messages yield none.
	b.InputTokens, b.OutputTokens = words+b.Calls*(text.Tokens(extract.System()+extract.Schema)+contextTokens), words*2/3
	b.Cost = e.LLM.Config().Prices.Cost(llm.Usage{Input: b.InputTokens, Output: b.OutputTokens})
	return b, err
}

// queued returns the Seqs of the turns that an owner's jobs, failed or not, have yet to read.
func queued(tx *store.Tx, o memory.Owner) (map[int64]bool, error) {
	waiting, err := tx.OwnerJobs(o, JobKind)
	if err != nil {
		return nil, err
	}
	seqs := map[int64]bool{}
	for _, job := range waiting {
		todo, err := progressOf(job)
		if err != nil {
			return nil, err
		}
		for _, seq := range todo.Seqs {
			seqs[seq] = true
		}
	}
	return seqs, nil
}

// ErrNoModel is the error of asking for facts with no language model.
var ErrNoModel = memory.Invalidf("no language model is configured: set LOCI_LLM, such as openai/gpt-5-mini or ollama/qwen3")

// Backfill queues what is left of a backlog.
func (e *Engine) Backfill(ctx context.Context, b *Backlog) error {
	if e.LLM == nil {
		return ErrNoModel
	}
	for _, u := range b.unread {
		for seqs := range slices.Chunk(u.seqs, turnsPerJob) {
			if err := e.Store.WritePartition(ctx, b.tenant, record.Partition(u.owner), func(p *store.Partition) error {
				return e.enqueueUnread(p, u.owner, seqs)
			}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e *Engine) enqueueUnread(p *store.Partition, owner memory.Owner, seqs []int64) error {
	taken, err := queued(p.Tx(), owner)
	if err != nil {
		return err
	}
	turns, err := p.At(seqs...)
	var todo progress
	for _, turn := range turns {
		if turn.Owner == owner && turn.Type == memory.Episodic && !turn.Extracted && !taken[turn.Seq] {
			todo.Seqs = append(todo.Seqs, turn.Seq)
		}
	}
	if err != nil || len(todo.Seqs) == 0 {
		return err
	}
	_, err = e.Queue.Enqueue(p.Tx(), jobs.Spec{Kind: JobKind, Owner: owner, Payload: todo})
	return err
}
