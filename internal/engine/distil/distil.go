// Package distil draws facts from stored turns with a language model, in the background.
package distil

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/loci/loci/internal/engine/ingest"
	"github.com/loci/loci/internal/engine/meter"
	"github.com/loci/loci/internal/engine/models"
	"github.com/loci/loci/internal/engine/recall"
	"github.com/loci/loci/internal/jobs"
	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/internal/store"
	"github.com/loci/loci/memory"
)

// JobKind names the jobs that extract facts. Such a job has the id of its add's event.
const JobKind = "extract"

// Engine extracts facts.
type Engine struct {
	Store  *store.Store
	Models *models.Models
	Recall *recall.Engine
	LLM    *meter.Model // nil if there is none, and then nothing may be enqueued
	Queue  *jobs.Queue
	Log    *slog.Logger
}

// Kind returns the extraction jobs, for the queue of a process that has a language model.
func (e *Engine) Kind() jobs.Kind {
	return jobs.Kind{Name: JobKind, Handle: e.handle, Changed: mirror, Join: 64, Workers: 8}
}

// progress is a job's payload: the turns that are still to be read, and what came of the others.
type progress struct {
	Seqs  []int64      `json:"seqs"`
	Guide memory.Guide `json:"guide,omitzero"`
	// Partial is set while the first turn, a long one, is read piece by piece.
	Partial partial `json:"partial,omitzero"`
	Done    account `json:"done,omitzero"`
}

type partial struct {
	Offset  int   `json:"offset"`
	Version int64 `json:"version"`       // the turn's UpdatedAt, since an edit voids the offset
	Cut     bool  `json:"cut,omitempty"` // the reply to one of its pieces was cut off
}

func progressOf(job *store.Job) (p progress, err error) {
	if err := json.Unmarshal(job.Payload, &p); err != nil {
		return p, jobs.Permanent(fmt.Errorf("the job is damaged: %w", err))
	}
	return p, nil
}

func spec(add *ingest.Add) jobs.Spec {
	return jobs.Spec{Kind: JobKind, ID: add.Event.ID, Owner: add.Owner, Burst: true}
}

// Enqueue implements [ingest.Extractor].
func (e *Engine) Enqueue(p *store.Partition, add *ingest.Add, turns []*record.Record) error {
	todo := progress{Guide: add.Guide}
	for _, turn := range turns {
		todo.Seqs = append(todo.Seqs, turn.Seq)
	}
	job := spec(add)
	job.Payload = todo
	_, err := e.Queue.Enqueue(p.Tx(), job)
	return err
}

// RetryPatience is how long a caller who waits for facts sits out a provider's failures.
const RetryPatience = 8 * time.Second

// Await implements [ingest.Extractor].
func (e *Engine) Await(ctx context.Context, add *ingest.Add, patience time.Duration) (memory.Event, error) {
	waiting, retries := ctx, RetryPatience
	if patience > 0 {
		var cancel context.CancelFunc
		waiting, cancel = context.WithTimeout(ctx, patience)
		defer cancel()
		retries = 0
	}
	// The turns and their job are stored, so nothing that goes wrong here undoes the add.
	if err := e.Queue.RunNow(waiting, spec(add).Ref(add.Tenant), retries); err != nil && waiting.Err() == nil {
		e.Log.Warn("an add could not wait for its facts", "event", add.Event.ID, "error", err)
	}
	var event memory.Event
	err := e.Store.Read(ctx, add.Tenant, func(tx *store.Tx) (err error) {
		event, err = tx.Event(memory.Scope{Tenant: add.Tenant}, add.Event.ID)
		return err
	})
	switch {
	case errors.Is(err, memory.ErrNotFound):
		event = add.Event
		event.Status, event.Outcome, event.Turns, event.CompletedAt = memory.Failed, memory.OutcomeFailed, nil, record.Now()
		event.Error = "its owner was deleted before its facts were stored"
	case err != nil:
		event = add.Event
		event.Error = "the turns are stored, but the wait for their facts ended: " + err.Error()
	}
	return event, nil
}

// mirror keeps the adds' events in step with their jobs.
func mirror(tx *store.Tx, changed []*store.Job) error {
	p, err := tx.Partition(changed[0].Lane.Part)
	if err != nil {
		return err
	}
	for _, job := range changed {
		if err := p.ChangeEvent(job.Owner, job.ID, func(event *memory.Event) {
			event.Status, event.Error, event.Outcome, event.Results, event.CompletedAt = job.Status, job.Error, "", nil, time.Time{}
			if job.Status == memory.Running && event.StartedAt.IsZero() {
				event.StartedAt = record.Now()
			}
			if job.Status == memory.Failed {
				event.Outcome, event.CompletedAt = memory.OutcomeFailed, record.Now()
				if todo, err := progressOf(job); err == nil {
					event.Results = todo.Done.results() // the facts of its earlier calls stay
				}
			}
		}); err != nil {
			return err
		}
		if job.Status == memory.Failed {
			if err := p.LogExtraction(store.Extraction{Owner: job.Owner, Outcome: memory.OutcomeFailed, Adds: 1}); err != nil {
				return err
			}
		}
	}
	return nil
}
