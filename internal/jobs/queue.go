// Package jobs is a durable queue of background work, shared by every process
// on a store. A job is committed with the data that calls for it, and finished
// in the same transaction as its effects, so that it takes effect once.
package jobs

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/internal/store"
	"github.com/loci/loci/memory"
)

// Kind is a sort of job and the way to do it.
type Kind struct {
	Name string
	// Handle does the jobs of a lease. If it returns nil, those that it has not
	// finished itself are finished now. An error has them tried again after a
	// growing pause, unless it comes from [Permanent] or [Postpone].
	// Its message is stored, and so must quote no memory.
	Handle func(ctx context.Context, lease *Lease) error
	// Changed, if set, runs in each transaction that starts, puts off, fails or
	// requeues jobs of one lane. Their payloads may be missing.
	Changed func(tx *store.Tx, jobs []*store.Job) error

	Join        int // the most jobs of a lane in one lease; 1 if zero
	Workers     int // leases at once in this process; 4 if zero
	Share       int // the most of those that one tenant may hold; all if zero
	MaxAttempts int // 30 if zero, which outlasts an outage of two hours
}

// Timing is the queue's pace.
type Timing struct {
	Poll                time.Duration // between looks for other processes' jobs
	Lease               time.Duration // renewed four times within it
	Quiet, LongestQuiet time.Duration // see [Spec.Burst]
	Backoff, MaxBackoff time.Duration // after the first failure, and after many
}

// Queue enqueues jobs of any kind, and works those whose kind is registered.
type Queue struct {
	// Timing may be changed before first use.
	Timing Timing

	store *store.Store
	log   *slog.Logger
	kinds map[string]*registered

	// life ends at Close. Work that a caller stops waiting for goes on under it.
	life    context.Context
	end     context.CancelFunc
	mu      sync.Mutex
	running sync.WaitGroup
}

type registered struct {
	Kind
	wake chan struct{}
}

// New returns a queue on s.
func New(s *store.Store, log *slog.Logger) *Queue {
	q := &Queue{store: s, log: log, kinds: map[string]*registered{}, Timing: Timing{
		Poll: time.Second, Lease: 20 * time.Second, Quiet: 2 * time.Second, LongestQuiet: 15 * time.Second,
		Backoff: time.Second, MaxBackoff: 5 * time.Minute,
	}}
	q.life, q.end = context.WithCancel(context.Background())
	return q
}

// Register has this process handle a kind. Call it before the queue is used.
func (q *Queue) Register(kind Kind) {
	kind.Join, kind.Workers, kind.MaxAttempts = cmp.Or(kind.Join, 1), cmp.Or(kind.Workers, 4), cmp.Or(kind.MaxAttempts, 30)
	kind.Share = cmp.Or(kind.Share, kind.Workers)
	q.kinds[kind.Name] = &registered{kind, make(chan struct{}, 1)}
}

// Close stops all work and waits until its leases are handed back. Call it before closing the store.
func (q *Queue) Close() {
	q.mu.Lock()
	q.end()
	q.mu.Unlock()
	q.running.Wait()
}

// enter reports whether work may start; if so, Close waits for q.running.Done.
func (q *Queue) enter() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.life.Err() == nil {
		q.running.Add(1)
	}
	return q.life.Err() == nil
}

// Spec describes a new job.
type Spec struct {
	Kind string
	ID   string // made if empty
	// Owner's erasure deletes the job and voids it in flight. With none, the job is the tenant's own.
	Owner memory.Owner
	// Lane parts the jobs of one kind and owner, which otherwise run one after another.
	Lane    string
	Payload any // as JSON; ids, never a memory's words
	// Burst has the job wait until its lane has been quiet for a moment, to be joined with those that follow.
	Burst bool
}

// Ref names a job.
type Ref struct {
	Lane store.Lane
	ID   string
}

// Ref returns the name of the job that s makes in a tenant, given that it has an ID.
func (s Spec) Ref(tenant string) Ref {
	lane := store.Lane{Tenant: tenant, Key: record.Digest(s.Kind, s.Owner.User, s.Owner.Agent, s.Owner.App, s.Owner.Run, s.Lane)}
	if s.Owner != (memory.Owner{}) {
		lane.Part = record.Partition(s.Owner)
	}
	return Ref{lane, s.ID}
}

// Enqueue adds a job, which exists if and only if tx commits. It locks the owner's partition.
func (q *Queue) Enqueue(tx *store.Tx, spec Spec) (Ref, error) {
	if spec.ID == "" {
		spec.ID = uuid.NewString()
	}
	ref, now := spec.Ref(tx.Tenant()), record.Now()
	payload, err := json.Marshal(spec.Payload)
	if err != nil {
		return ref, fmt.Errorf("encode a %s job: %w", spec.Kind, err)
	}
	job := &store.Job{Job: memory.Job{ID: spec.ID, Kind: spec.Kind, Owner: spec.Owner, CreatedAt: now, RunAt: now}, Lane: ref.Lane, Payload: payload}
	if spec.Burst {
		job.RunAt = now.Add(q.Timing.Quiet)
	}
	if err := tx.InsertJob(job); err != nil {
		return ref, err
	}
	q.wakeAfter(tx, spec.Kind, job.RunAt)
	if spec.Burst {
		err = tx.ProlongQuiet(ref.Lane, job.RunAt, q.Timing.LongestQuiet)
	}
	return ref, err
}

// wakeAfter spares this process's workers the wait for their next poll.
func (q *Queue) wakeAfter(tx *store.Tx, kind string, due time.Time) {
	if k := q.kinds[kind]; k != nil && time.Until(due) < time.Minute {
		tx.AfterCommit(func() { time.AfterFunc(time.Until(due), k.nudge) })
	}
}

func (k *registered) nudge() {
	select {
	case k.wake <- struct{}{}:
	default:
	}
}

// update stores the new state of some jobs of one lane, and tells their kind.
func (q *Queue) update(tx *store.Tx, jobs []*store.Job) error {
	if err := tx.UpdateJobs(jobs...); err != nil {
		return err
	}
	if k := q.kinds[jobs[0].Kind]; k != nil && k.Changed != nil {
		return k.Changed(tx, jobs)
	}
	return nil
}
