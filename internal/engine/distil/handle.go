package distil

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/loci/loci/internal/engine/admit"
	"github.com/loci/loci/internal/engine/meter"
	"github.com/loci/loci/internal/extract"
	"github.com/loci/loci/internal/index"
	"github.com/loci/loci/internal/jobs"
	"github.com/loci/loci/internal/llm"
	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/internal/store"
	"github.com/loci/loci/memory"
)

const (
	// An unreadable reply is asked for again this often, unless the model is slow.
	askAgain       = 2
	askAgainWithin = 20 * time.Second
	// smallestBudget is the fewest tokens worth a call of their own.
	smallestBudget = 100
)

// handle extracts a lease's jobs. Each round is committed on its own, so a
// crash or an outage costs one call however long the conversation is.
func (e *Engine) handle(ctx context.Context, lease *jobs.Lease) error {
	budget, alone := extract.BatchTokens, false
	for pending := lease.Jobs(); len(pending) > 0; pending = lease.Jobs() {
		if alone {
			pending = pending[:1]
		}
		r, err := e.gather(ctx, lease.Tenant(), pending, budget)
		if err != nil {
			return err
		}
		result, err := e.ask(ctx, r)
		refusal, refused := errors.AsType[*llm.Error](err)
		unreadable := errors.Is(err, extract.ErrUnreadable) || errors.Is(err, extract.ErrCutOff)
		switch {
		case err == nil:
			err = e.commit(ctx, lease, r, result)
		case refused && refusal.TooLong && budget > smallestBudget:
			budget, err = max(r.Used()/2, smallestBudget), nil
		case len(r.shares) > 1 && (unreadable || refused && refusal.BadRequest()):
			alone, err = true, nil // so that one add's words do not fail the rest of its burst
		case unreadable:
			err = jobs.Permanent(err)
		default:
			err = meter.JobError(pending[0], err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// ask makes the round's call.
func (e *Engine) ask(ctx context.Context, r *round) (extract.Result, error) {
	// If only the user's words count, a round with none of them cannot yield a fact.
	if !slices.ContainsFunc(r.Batch.Messages, r.Batch.Counts) {
		return extract.Result{}, nil
	}
	for start, again := time.Now(), 0; ; again++ {
		r.Batch.Again = again > 0
		reply, err := e.LLM.Complete(ctx, r.tenant, r.owner, llm.Request{
			Purpose: extract.Purpose, System: extract.System(), User: r.Batch.Prompt(), Schema: json.RawMessage(extract.Schema),
		})
		if err != nil {
			return extract.Result{}, err
		}
		r.asked = true
		result, err := r.Batch.Read(reply.Text, reply.Truncated)
		if err == nil || again == askAgain || again > 0 && time.Since(start) > askAgainWithin {
			return result, err
		}
	}
}

// draft is a fact from the reply, with the record that it becomes if it is new.
type draft struct {
	extract.Fact
	record  *record.Record
	primary int // the source whose time, speaker and metadata it takes
	masked  int
	parrot  bool // see [Engine.parrots]
}

// commit stores the round's facts, and moves its jobs on.
func (e *Engine) commit(ctx context.Context, lease *jobs.Lease, r *round, result extract.Result) error {
	drafts := make([]draft, len(result.Facts))
	records := make([]*record.Record, len(drafts))
	for i, fact := range result.Facts {
		drafts[i] = r.draft(fact)
		records[i] = drafts[i].record
	}
	if err := e.prepare(ctx, records); err != nil {
		return err
	}
	for i := range drafts {
		if err := e.doubt(ctx, r, &drafts[i]); err != nil {
			return err
		}
	}
	return lease.Commit(ctx, func(tx *store.Tx) error {
		w, err := beginWrite(tx, r, result)
		if err != nil {
			return err
		}
		if err := w.storeFacts(drafts); err != nil {
			return fmt.Errorf("store facts: %w", err)
		}
		return w.advance(lease)
	})
}

func (r *round) draft(fact extract.Fact) draft {
	d := draft{Fact: fact, primary: fact.Sources[len(fact.Sources)-1]}
	for _, n := range fact.Sources {
		if r.shown[n].turn.Role == memory.RoleUser {
			d.primary = n // the user's last word, rather than the assistant's nod to it
		}
	}
	gate := admit.Gate{KeepSecrets: r.settings.KeepSecrets}
	turn := r.shown[d.primary].turn
	d.record = &record.Record{Memory: memory.Memory{
		ID: uuid.NewString(), Text: gate.Text("a fact", fact.Text), Type: memory.Semantic, Owner: r.owner, Inferred: true,
		Role: turn.Role, Name: turn.Name, CreatedAt: turn.CreatedAt, Offset: turn.Offset, Date: fact.Date, Categories: fact.Categories, Pinned: fact.Standing,
	}}
	d.masked = gate.Masked
	return d
}

// prepare fills in records' keys. If an embedding API is down they get keywords
// now and vectors from upkeep later, which is cheaper than paying for the reply again.
func (e *Engine) prepare(ctx context.Context, records []*record.Record) error {
	err := e.Models.Prepare(ctx, records)
	if !errors.Is(err, memory.ErrUnavailable) {
		return err
	}
	e.Log.Warn("facts are stored without vectors for now", "error", err)
	for _, r := range records {
		r.Generation = 0
	}
	return index.Prepare(ctx, nil, records)
}
