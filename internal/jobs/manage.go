package jobs

import (
	"context"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/internal/store"
	"github.com/loci/loci/memory"
)

// Jobs returns one page of the jobs in scope, oldest first.
func (q *Queue) Jobs(ctx context.Context, scope memory.Scope, paging memory.Paging) (memory.JobPage, error) {
	page := memory.JobPage{Jobs: []memory.Job{}}
	offset, size, err := paging.Bounds()
	if err != nil {
		return page, err
	}
	err = q.store.Read(ctx, scope.TenantName(), func(tx *store.Tx) error {
		stats, err := tx.QueueStats(scope)
		if err != nil {
			return err
		}
		page.Count = stats.Pending + stats.Running + stats.Failed
		jobs, err := tx.Jobs(scope, offset, size)
		for _, job := range jobs {
			page.Jobs = append(page.Jobs, job.Job)
		}
		return err
	})
	return page, err
}

func (q *Queue) all(ctx context.Context, scope memory.Scope) (jobs []*store.Job, err error) {
	err = q.store.Read(ctx, scope.TenantName(), func(tx *store.Tx) error {
		jobs, err = tx.Jobs(scope, 0, math.MaxInt32)
		return err
	})
	return jobs, err
}

// RetryJobs queues failed jobs again, all of the scope's if none is named, and counts them.
func (q *Queue) RetryJobs(ctx context.Context, scope memory.Scope, ids ...string) (retried int, err error) {
	jobs, err := q.all(ctx, scope)
	if err == nil && len(ids) > 0 {
		jobs, err = named(jobs, ids)
	}
	if err != nil {
		return 0, err
	}
	lanes := map[store.Lane][]string{}
	for _, job := range jobs {
		if job.Status == memory.Failed {
			lanes[job.Lane] = append(lanes[job.Lane], job.ID)
		}
	}
	for lane, ids := range lanes {
		count, err := q.requeue(ctx, lane, ids)
		if err != nil {
			return retried, err
		}
		retried += count
	}
	return retried, nil
}

const shortestPrefix = 4

// named returns the job that each id, or the start of one, names.
func named(jobs []*store.Job, ids []string) ([]*store.Job, error) {
	if len(ids) > memory.MaxBatch {
		return nil, memory.Errorf(memory.ErrTooLarge, "%d jobs are named; the limit is %d, or name none to retry all", len(ids), memory.MaxBatch)
	}
	var found []*store.Job
	for _, id := range ids {
		prefix := strings.ToLower(id)
		matches := func(job *store.Job) bool { return len(prefix) >= shortestPrefix && strings.HasPrefix(job.ID, prefix) }
		i := slices.IndexFunc(jobs, matches)
		if i < 0 {
			return nil, memory.Errorf(memory.ErrNotFound, "job %.60q not found: it may have finished", id)
		}
		if slices.ContainsFunc(jobs[i+1:], matches) {
			return nil, memory.Invalidf("several jobs have an id that begins with %s: give more of it", id)
		}
		found = append(found, jobs[i])
	}
	return found, nil
}

func (q *Queue) requeue(ctx context.Context, lane store.Lane, ids []string) (count int, err error) {
	err = q.store.Write(ctx, lane.Tenant, func(tx *store.Tx) error {
		if err := tx.LockLane(lane); err != nil {
			return err
		}
		for _, id := range ids {
			job, err := tx.Job(lane, id)
			if err != nil {
				return err
			}
			if job == nil || job.Status != memory.Failed {
				continue
			}
			job.Status, job.Attempts, job.Error, job.RunAt = memory.Pending, 0, "", record.Now()
			if err := q.update(tx, []*store.Job{job}); err != nil {
				return err
			}
			q.wakeAfter(tx, job.Kind, job.RunAt)
			count++
		}
		return nil
	})
	return count, err
}

// Drain is [Queue.RunNow] for every job in scope that is waiting now and that
// this process can do. Progress, if not nil, is told how many have had their turn.
func (q *Queue) Drain(ctx context.Context, scope memory.Scope, patience time.Duration, progress func(done, total int)) error {
	jobs, err := q.all(ctx, scope)
	if err != nil {
		return err
	}
	jobs = slices.DeleteFunc(jobs, func(job *store.Job) bool { return job.Status == memory.Failed || q.kinds[job.Kind] == nil })
	sizes := map[store.Lane]int{}
	for _, job := range jobs {
		sizes[job.Lane]++
	}
	const lanesAtOnce = 4
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(lanesAtOnce)
	var mu sync.Mutex
	done, seen := 0, map[store.Lane]int{}
	for _, job := range jobs {
		if seen[job.Lane]++; seen[job.Lane] < sizes[job.Lane] {
			continue // the lane's last job takes the others along
		}
		group.Go(func() error {
			err := q.RunNow(ctx, Ref{job.Lane, job.ID}, patience)
			mu.Lock()
			defer mu.Unlock()
			if done += sizes[job.Lane]; progress != nil {
				progress(done, len(jobs))
			}
			return err
		})
	}
	return group.Wait()
}
