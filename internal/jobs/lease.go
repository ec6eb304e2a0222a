package jobs

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	mathrand "math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/internal/store"
	"github.com/loci/loci/memory"
)

// ErrLost says that a lease's jobs were erased or taken over, so that its work must be dropped.
var ErrLost = errors.New("the job was erased or taken over")

// Permanent marks an error that trying again will not cure. The lease's first job fails, and the others go back to wait.
func Permanent(err error) error { return &verdict{error: err, permanent: true} }

// Postpone has the lease's jobs wait until the given time, at no cost in attempts.
func Postpone(err error, until time.Time) error { return &verdict{error: err, until: until} }

type verdict struct {
	error
	permanent bool
	until     time.Time
}

func (v *verdict) Unwrap() error { return v.error }

// Lease is a worker's hold on the first jobs of one lane.
type Lease struct {
	queue *Queue
	kind  *registered
	lane  store.Lane
	token string
	early bool // taken ahead of its pause, which costs no attempt
	// loudness is that of a setback in the log: lower if a caller is waiting, who is told anyway.
	loudness slog.Level

	// mu keeps renewal from mistaking a job that was just finished for a lost one.
	mu   sync.Mutex
	jobs []*store.Job
}

// Tenant returns the tenant of the lease's jobs.
func (l *Lease) Tenant() string { return l.lane.Tenant }

// Jobs returns the jobs that are not finished yet, in order. It is for the handler's goroutine alone.
func (l *Lease) Jobs() []*store.Job { return slices.Clone(l.jobs) }

// Commit runs fn in a write, with the owner's partition locked, provided that the
// lease still holds; otherwise it returns [ErrLost]. fn may call [Lease.Finish] and [Lease.Save].
func (l *Lease) Commit(ctx context.Context, fn func(*store.Tx) error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.jobs) == 0 {
		return nil
	}
	locked := false
	err := l.queue.store.Write(ctx, l.lane.Tenant, func(tx *store.Tx) error {
		if err := tx.LockLane(l.lane); err != nil {
			return err
		}
		locked = true
		ids := make([]string, len(l.jobs))
		for i, job := range l.jobs {
			ids[i] = job.ID
		}
		held, err := tx.RenewLease(l.lane, l.token, ids, record.Now().Add(l.queue.Timing.Lease))
		if err != nil {
			return err
		}
		if held != len(ids) {
			return ErrLost
		}
		return fn(tx)
	})
	if !locked && errors.Is(err, memory.ErrNotFound) {
		return ErrLost // with its tenant
	}
	return err
}

// Finish ends jobs together with whatever else tx, from [Lease.Commit], writes.
func (l *Lease) Finish(tx *store.Tx, jobs ...*store.Job) error {
	tx.AfterCommit(func() {
		l.jobs = slices.DeleteFunc(slices.Clone(l.jobs), func(job *store.Job) bool { return slices.Contains(jobs, job) })
	})
	return tx.DeleteJobs(jobs...)
}

// Save stores a job's progress as its new payload, inside [Lease.Commit]. Progress restores its attempts.
func (l *Lease) Save(tx *store.Tx, job *store.Job, payload []byte) error {
	saved := *job
	saved.Payload, saved.Attempts, saved.Error, saved.RunAt = payload, 1, "", record.Now().Add(l.queue.Timing.Lease)
	tx.AfterCommit(func() { *job = saved })
	if err := tx.UpdateJobs(&saved); err != nil {
		return err
	}
	return tx.UpdatePayload(&saved)
}

// urgency says which waits a claim may cut short.
type urgency int

const (
	whenDue urgency = iota
	skipQuiet
	skipPause
)

// suspectAfter is the number of attempts from which a job whose worker died runs
// alone, so that one that kills its workers does not take its burst down with it.
const suspectAfter = 3

// deathGrace is the age up to which a suspect's further deaths cost it no attempt.
// Workers die far more often of a bad deploy or a lack of memory than of their job.
const deathGrace = 24 * time.Hour

// claim leases the first jobs of a lane, or returns nil if they are held, gone or not ready.
func (q *Queue) claim(ctx context.Context, k *registered, lane store.Lane, hurry urgency) (*Lease, error) {
	l := &Lease{queue: q, kind: k, lane: lane, token: rand.Text()}
	if hurry == whenDue {
		l.loudness = slog.LevelWarn
	}
	err := q.store.Write(ctx, lane.Tenant, func(tx *store.Tx) error {
		if err := tx.LockLane(lane); err != nil {
			return err
		}
		jobs, err := tx.LaneJobs(lane, k.Join, true)
		if err != nil || len(jobs) == 0 || !ready(jobs[0], hurry) {
			return err
		}
		now := record.Now()
		if first := jobs[0]; first.Lease != "" && first.Attempts >= min(suspectAfter, k.MaxAttempts) {
			if jobs = jobs[:1]; now.Sub(first.CreatedAt) < deathGrace {
				first.Attempts--
			} else if first.Attempts >= k.MaxAttempts {
				first.Status, first.Lease, first.Error = memory.Failed, "", "the process that held this job stopped, on its last attempt"
				return q.update(tx, jobs)
			}
		}
		l.early = jobs[0].Error != "" && jobs[0].RunAt.After(now)
		for _, job := range jobs {
			if job.Status == memory.Running {
				break // a job that was retried has come back ahead of these
			}
			job.Status, job.Lease, job.RunAt = memory.Running, l.token, now.Add(q.Timing.Lease)
			job.Attempts++
			l.jobs = append(l.jobs, job)
		}
		return q.update(tx, l.jobs)
	})
	if errors.Is(err, memory.ErrNotFound) || err == nil && len(l.jobs) == 0 {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return l, nil
}

// ready reports whether the first job of a lane may be claimed.
func ready(job *store.Job, hurry urgency) bool {
	return job.Status == memory.Pending && (!job.RunAt.After(time.Now()) || hurry == skipPause || hurry == skipQuiet && job.Error == "")
}

// settleTimeout bounds the last write of a lease, which is made even when its worker is told to stop.
const settleTimeout = 10 * time.Second

// run has the handler do the lease's jobs, and records how that went.
func (l *Lease) run(ctx context.Context) {
	work, stop := context.WithCancel(ctx)
	var renewing sync.WaitGroup
	renewing.Go(func() { l.renew(work, stop) })
	cause := l.handle(work)
	interrupted := work.Err() != nil
	stop()
	renewing.Wait()

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), settleTimeout)
	defer cancel()
	err := l.Commit(ctx, func(tx *store.Tx) error {
		if cause == nil {
			return l.Finish(tx, l.jobs...)
		}
		return l.setBack(tx, cause, interrupted)
	})
	if err != nil && !errors.Is(err, ErrLost) {
		l.queue.log.Error("a job's end was not recorded; it runs again when its lease ends", "kind", l.kind.Name, "error", err)
	}
}

func (l *Lease) handle(ctx context.Context) (err error) {
	defer func() {
		if crash := recover(); crash != nil {
			err = Permanent(fmt.Errorf("a bug in loci stopped this job: %v", crash))
		}
	}()
	return l.kind.Handle(ctx, l)
}

func (l *Lease) renew(ctx context.Context, lost func()) {
	ticker := time.NewTicker(l.queue.Timing.Lease / 4)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if err := l.Commit(ctx, func(*store.Tx) error { return nil }); errors.Is(err, ErrLost) {
			lost()
		} else if err != nil && ctx.Err() == nil {
			l.queue.log.Warn("a job's lease was not renewed", "kind", l.kind.Name, "error", err)
		}
	}
}

// setBack hands back the jobs that the handler did not finish.
func (l *Lease) setBack(tx *store.Tx, cause error, interrupted bool) error {
	v, judged := errors.AsType[*verdict](cause)
	message := strings.ReplaceAll(strings.ToValidUTF8(cause.Error(), "?"), "\x00", "")
	next := record.Now()
	switch {
	case interrupted:
	case !judged:
		next = next.Add(l.queue.Timing.pause(l.jobs[0].Attempts))
	case !v.permanent:
		next = v.until
	}
	for i, job := range l.jobs {
		job.Status, job.Lease, job.RunAt = memory.Pending, "", next
		switch {
		case interrupted || judged && v.permanent && i > 0:
			job.Attempts--
		case judged && !v.permanent || !judged && l.early:
			job.Attempts--
			job.Error = message
		case judged || job.Attempts >= l.kind.MaxAttempts:
			job.Status, job.Error = memory.Failed, message
		default:
			job.Error = message
		}
	}
	if first := l.jobs[0]; !interrupted {
		l.queue.log.Log(context.Background(), l.loudness, "a job did not succeed", "kind", first.Kind, "id", first.ID, "status", first.Status, "attempts", first.Attempts, "error", message)
	}
	l.queue.wakeAfter(tx, l.kind.Name, next)
	if err := l.queue.update(tx, l.jobs); err != nil {
		return err
	}
	return tx.DelayLane(l.lane, next)
}

// pause doubles with each attempt. Jitter keeps the lanes that failed together from returning together.
func (t Timing) pause(attempts int) time.Duration {
	pause := min(t.Backoff<<min(attempts-1, 20), t.MaxBackoff)
	return pause - mathrand.N(pause/5+1)
}
