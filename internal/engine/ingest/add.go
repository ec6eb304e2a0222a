// Package ingest stores what an add brings: a note, or the new turns of a
// conversation. It hands extraction and agents' runs to those who do them.
package ingest

import (
	"context"
	"errors"
	"time"

	"github.com/loci/loci/internal/engine/models"
	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/internal/store"
	"github.com/loci/loci/memory"
)

// Extractor distils facts from turns.
type Extractor interface {
	// Enqueue queues the new turns of an add, in the transaction that stores
	// them and its pending event. add.Guide is the caller's own, without the tenant's.
	Enqueue(p *store.Partition, add *Add, turns []*record.Record) error
	// Await extracts the add now, or waits for whoever is at it, and returns its
	// event. It returns it still pending if the work is put off, or once patience
	// has passed, if that is not zero. The turns are stored whatever happens.
	Await(ctx context.Context, add *Add, patience time.Duration) (memory.Event, error)
}

// Recorder stores an agent's run as a procedure, with its event.
type Recorder interface {
	Record(ctx context.Context, add *Add) (memory.Event, error)
}

// Engine takes adds.
type Engine struct {
	Store     *store.Store
	Models    *models.Models
	Zone      *time.Location
	Extractor Extractor // nil without a language model
	Recorder  Recorder
}

// Add implements [memory.Service].
func (e *Engine) Add(ctx context.Context, scope memory.Scope, req memory.AddRequest) (memory.Event, error) {
	add, err := e.admit(ctx, scope, req)
	switch {
	case err != nil:
		return memory.Event{}, err
	case add.Type == memory.Procedural:
		return e.Recorder.Record(ctx, add)
	case add.Type == memory.Semantic:
		return e.addNote(ctx, add)
	}
	return e.addTurns(ctx, add)
}

// errStale means that the partition changed between an add's plan and its commit.
var errStale = errors.New("the plan is stale")

// commit runs an add in two steps, so that no lock is held while the model
// works: plan, on a snapshot, returns the records that need keys; write stores
// them, or returns errStale to have the add planned again.
func (e *Engine) commit(ctx context.Context, add *Add, plan func(*store.Partition) ([]*record.Record, error), write func(*store.Partition) error) error {
	part := record.Partition(add.Owner)
	for {
		var fresh []*record.Record
		if err := e.Store.ReadPartition(ctx, add.Tenant, part, func(p *store.Partition) (err error) {
			fresh, err = plan(p)
			return err
		}); err != nil {
			return err
		}
		if err := e.Models.Prepare(ctx, fresh); err != nil {
			return err
		}
		err := e.Store.WritePartition(ctx, add.Tenant, part, func(p *store.Partition) error {
			if err := write(p); err != nil {
				return err
			}
			advice, err := e.Models.Advise(p.Tx(), fresh)
			if err != nil {
				return err
			}
			add.Event.Notices = append(add.Event.Notices, advice...)
			return p.PutEvent(add.Event)
		})
		if !errors.Is(err, errStale) {
			return err
		}
	}
}
