package jobs

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/loci/loci/internal/store"
	"github.com/loci/loci/memory"
)

// Work does jobs as they come due, until ctx ends or the queue is closed. It
// then hands back its leases, so that another process can go on at once.
func (q *Queue) Work(ctx context.Context) {
	if !q.enter() {
		return
	}
	defer q.running.Done()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	defer context.AfterFunc(q.life, stop)()
	var kinds sync.WaitGroup
	// Each kind has its own workers, so that a slow one holds up no other.
	for _, k := range q.kinds {
		kinds.Go(func() { q.workKind(ctx, k) })
	}
	<-ctx.Done()
	kinds.Wait()
}

func (q *Queue) workKind(ctx context.Context, k *registered) {
	var leases sync.WaitGroup
	defer leases.Wait()
	busy := newWorkers()
	poll := time.NewTicker(q.Timing.Poll)
	defer poll.Stop()
	for failing := false; ; {
		err := q.claimDue(ctx, k, busy, func(l *Lease) {
			leases.Go(func() {
				l.run(ctx)
				busy.add(l.Tenant(), -1)
				k.nudge()
			})
		})
		if err != nil && !failing && ctx.Err() == nil {
			q.log.Error("the job queue cannot be read", "kind", k.Name, "error", err)
		}
		failing = err != nil
		select {
		case <-ctx.Done():
			return
		case <-poll.C:
		case <-k.wake:
		}
	}
}

// workers counts the leases of one kind that this process holds, by tenant.
type workers struct {
	mu   sync.Mutex
	held map[string]int
}

func newWorkers() *workers { return &workers{held: map[string]int{}} }

// add returns the tenant's new count.
func (w *workers) add(tenant string, leases int) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.held[tenant] += leases; w.held[tenant] == 0 {
		delete(w.held, tenant)
	}
	return w.held[tenant]
}

// room returns how many workers are free, and the tenants that have their share.
func (w *workers) room(k *registered) (free int, full []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	free = k.Workers
	for tenant, leases := range w.held {
		if free -= leases; leases >= k.Share {
			full = append(full, tenant)
		}
	}
	return free, full
}

// claimDue starts as many leases as there is room for. With nothing due it only reads.
func (q *Queue) claimDue(ctx context.Context, k *registered, busy *workers, start func(*Lease)) error {
	free, full := busy.room(k)
	if free == 0 {
		return nil
	}
	// Other nodes take some of the same lanes first.
	const spare = 16
	lanes, err := q.store.DueLanes(ctx, k.Name, time.Now(), min(free, k.Share)+spare, full...)
	for _, lane := range lanes {
		if slices.Contains(full, lane.Tenant) {
			continue
		}
		l, claimErr := q.claim(ctx, k, lane, whenDue)
		if claimErr != nil {
			err = claimErr
		}
		if l == nil {
			continue
		}
		if busy.add(lane.Tenant, 1) == k.Share {
			full = append(full, lane.Tenant)
			k.nudge() // its lanes may have hidden other tenants'
		}
		start(l)
		if free--; free == 0 {
			break
		}
	}
	return err
}

// watchInterval is how often a waiter looks at a job that another worker holds.
const watchInterval = 40 * time.Millisecond

// RunNow does a job, and those ahead of it in its lane, without waiting for a
// worker; if another process holds them, it watches. It returns when the job has
// finished or failed, or is put off until after patience has run out: look at
// the job or its effects to learn which. Work under way goes on after ctx ends.
func (q *Queue) RunNow(ctx context.Context, ref Ref, patience time.Duration) error {
	var deadline time.Time // set at the first setback
	for hurry := skipPause; ; hurry = skipQuiet {
		first, err := q.firstAhead(ctx, ref)
		if err != nil || first == nil {
			return err
		}
		k := q.kinds[first.Kind]
		if k == nil {
			return nil
		}
		var done <-chan struct{}
		var later <-chan time.Time
		switch {
		case ready(first, hurry):
			if done, err = q.start(ctx, k, ref.Lane, hurry); err != nil {
				return err
			}
		case first.Status == memory.Pending && deadline.IsZero():
			deadline = time.Now().Add(patience)
			continue
		case first.Status == memory.Pending && first.RunAt.After(deadline):
			return nil
		}
		if done == nil {
			later = time.After(watchInterval)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-done:
		case <-later:
		}
	}
}

// firstAhead returns the first job of ref's lane, or nil if ref has finished or failed.
func (q *Queue) firstAhead(ctx context.Context, ref Ref) (first *store.Job, err error) {
	err = q.store.Read(ctx, ref.Lane.Tenant, func(tx *store.Tx) error {
		job, err := tx.Job(ref.Lane, ref.ID)
		if err != nil || job == nil || job.Status == memory.Failed {
			return err
		}
		jobs, err := tx.LaneJobs(ref.Lane, 1, false)
		if len(jobs) > 0 {
			first = jobs[0]
		}
		return err
	})
	return first, err
}

// start claims a lane and works it in the background. The channel, nil if the claim lost a race, closes at the end.
func (q *Queue) start(ctx context.Context, k *registered, lane store.Lane, hurry urgency) (<-chan struct{}, error) {
	if !q.enter() {
		return nil, memory.Errorf(memory.ErrUnavailable, "the store is closing")
	}
	l, err := q.claim(ctx, k, lane, hurry)
	if l == nil {
		q.running.Done()
		return nil, err
	}
	done := make(chan struct{})
	go func() {
		defer q.running.Done()
		defer close(done)
		l.run(q.life)
		k.nudge()
	}()
	return done, nil
}
