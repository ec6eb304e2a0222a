package store

import (
	"context"
	"time"

	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/memory"
)

// Lane is a line of jobs that run in order.
type Lane struct {
	Tenant string
	Part   string // empty for the tenant's own jobs
	Key    int64
}

// Job is a row of the queue. While it is Running, RunAt is the end of its lease.
type Job struct {
	memory.Job
	Lane    Lane
	Lease   string
	Payload []byte
}

// LockLane keeps other writers away from a lane. An owner's lane takes the lock
// of its partition, so that workers, adds and deletes all lock in one order.
func (tx *Tx) LockLane(lane Lane) error {
	if lane.Part == "" {
		_, err := tx.exec(`UPDATE jobs SET seq = seq WHERE tenant = ? AND part = '' AND id =
			(SELECT id FROM jobs WHERE tenant = ? AND part = '' AND lane = ? AND failed = 0 ORDER BY seq LIMIT 1)`, tx.tenant, tx.tenant, lane.Key)
		return err
	}
	_, err := tx.Partition(lane.Part)
	return err
}

// InsertJob puts a job at the end of its lane.
func (tx *Tx) InsertJob(job *Job) error {
	var owner any
	if job.Lane.Part != "" {
		p, err := tx.Partition(job.Lane.Part)
		if err != nil {
			return err
		}
		if owner, err = p.Own(job.Owner); err != nil {
			return err
		}
	}
	// The clock puts it after failed jobs too, which may be retried, but nodes' clocks differ.
	var last int64
	if _, err := tx.query(`SELECT seq FROM jobs WHERE tenant = ? AND part = ? AND lane = ? AND failed = 0 ORDER BY seq DESC LIMIT 1`,
		tx.tenant, job.Lane.Part, job.Lane.Key).one(&last); err != nil {
		return err
	}
	created := record.Micros(job.CreatedAt)
	_, err := tx.exec(`INSERT INTO jobs (tenant, part, id, owner, kind, lane, seq, failed, attempts, error, lease, run_at, created_at, payload)
		VALUES (?, ?, ?, ?, ?, ?, ?, 0, 0, '', '', ?, ?, ?)`,
		tx.tenant, job.Lane.Part, job.ID, owner, job.Kind, job.Lane.Key, max(last+1, created), record.Micros(job.RunAt), created, job.Payload)
	return err
}

// UpdateJobs stores the state of jobs, but not their payloads.
func (tx *Tx) UpdateJobs(jobs ...*Job) error {
	rows := make([][]any, len(jobs))
	for i, job := range jobs {
		rows[i] = []any{job.Status == memory.Failed, job.Attempts, job.Error, job.Lease, record.Micros(job.RunAt), tx.tenant, job.Lane.Part, job.ID}
	}
	return tx.execAll(`UPDATE jobs SET failed = ?, attempts = ?, error = ?, lease = ?, run_at = ? WHERE tenant = ? AND part = ? AND id = ?`, rows)
}

// UpdatePayload stores a job's payload.
func (tx *Tx) UpdatePayload(job *Job) error {
	_, err := tx.exec(`UPDATE jobs SET payload = ? WHERE tenant = ? AND part = ? AND id = ?`, job.Payload, tx.tenant, job.Lane.Part, job.ID)
	return err
}

// DeleteJobs deletes jobs.
func (tx *Tx) DeleteJobs(jobs ...*Job) error {
	rows := make([][]any, len(jobs))
	for i, job := range jobs {
		rows[i] = []any{tx.tenant, job.Lane.Part, job.ID}
	}
	return tx.execAll(`DELETE FROM jobs WHERE tenant = ? AND part = ? AND id = ?`, rows)
}

// PruneFailedJobs deletes a tenant's jobs of one kind that failed before the given time.
func (s *Store) PruneFailedJobs(ctx context.Context, tenant, kind string, before time.Time) error {
	return s.prune(ctx, tenant, ` FROM jobs WHERE kind = ? AND failed = 1 AND run_at < ? AND tenant = ?`, kind, record.Micros(before), tenant)
}

// RenewLease moves the end of a lease, and counts the jobs that it still holds.
func (tx *Tx) RenewLease(lane Lane, lease string, ids []string, until time.Time) (int, error) {
	held, err := tx.exec(`UPDATE jobs SET run_at = ? WHERE tenant = ? AND part = ? AND id IN ? AND lease = ?`,
		record.Micros(until), tx.tenant, lane.Part, ids, lease)
	return int(held), err
}

// ProlongQuiet puts off a lane's first job, if it is untried, to the given time
// or to the longest wait after it was made, whichever comes first.
func (tx *Tx) ProlongQuiet(lane Lane, until time.Time, longest time.Duration) error {
	at, wait := record.Micros(until), longest.Microseconds()
	_, err := tx.exec(`UPDATE jobs SET run_at = CASE WHEN created_at + ? < ? THEN created_at + ? ELSE ? END
		WHERE tenant = ? AND part = ? AND lease = '' AND error = ''
		AND id = (SELECT id FROM jobs WHERE tenant = ? AND part = ? AND lane = ? AND failed = 0 ORDER BY seq LIMIT 1)`,
		wait, at, wait, at, tx.tenant, lane.Part, tx.tenant, lane.Part, lane.Key)
	return err
}

// DelayLane has a lane's waiting jobs come due no sooner than until, so that polls pass them by.
func (tx *Tx) DelayLane(lane Lane, until time.Time) error {
	_, err := tx.exec(`UPDATE jobs SET run_at = ? WHERE tenant = ? AND part = ? AND lane = ? AND failed = 0 AND lease = '' AND run_at < ?`,
		record.Micros(until), tx.tenant, lane.Part, lane.Key, record.Micros(until))
	return err
}

// DueLanes returns the lanes, in any tenant but those given, whose first job is of this kind and due, longest overdue first.
func (s *Store) DueLanes(ctx context.Context, kind string, now time.Time, limit int, except ...string) (lanes []Lane, err error) {
	var lane Lane
	others, args := "", []any{kind, record.Micros(now)}
	if len(except) > 0 {
		others, args = ` AND tenant NOT IN ?`, append(args, except)
	}
	err = s.peek(ctx, AllTenants, func(tx *Tx) error {
		return tx.query(`SELECT tenant, part, lane FROM jobs j WHERE kind = ? AND failed = 0 AND run_at <= ?`+others+`
			AND NOT EXISTS (SELECT 1 FROM jobs e WHERE e.tenant = j.tenant AND e.part = j.part AND e.lane = j.lane AND e.failed = 0 AND e.seq < j.seq)
			ORDER BY run_at LIMIT ?`, append(args, limit)...).each(func() error {
			lanes = append(lanes, lane)
			return nil
		}, &lane.Tenant, &lane.Part, &lane.Key)
	})
	return lanes, err
}

const jobsAndOwners = ` FROM jobs j LEFT JOIN owners o ON o.tenant = j.tenant AND o.part = j.part AND o.owner = j.owner WHERE `

// jobs reads the jobs that the rest of a statement selects.
func (tx *Tx) jobs(withPayload bool, rest string, args ...any) (jobs []*Job, err error) {
	var job Job
	var failed bool
	var runAt, createdAt int64
	fields := `SELECT j.part, j.lane, j.id, j.kind, j.failed, j.attempts, j.error, j.lease, j.run_at, j.created_at,
		COALESCE(o.user_id, ''), COALESCE(o.agent_id, ''), COALESCE(o.app_id, ''), COALESCE(o.run_id, '')`
	dest := []any{&job.Lane.Part, &job.Lane.Key, &job.ID, &job.Kind, &failed, &job.Attempts, &job.Error, &job.Lease, &runAt, &createdAt,
		&job.User, &job.Agent, &job.App, &job.Run}
	if withPayload {
		fields, dest = fields+`, j.payload`, append(dest, &job.Payload)
	}
	err = tx.query(fields+jobsAndOwners+rest, args...).each(func() error {
		job := job
		job.Lane.Tenant, job.RunAt, job.CreatedAt, job.Status = tx.tenant, record.Time(runAt), record.Time(createdAt), memory.Pending
		if failed {
			job.Status = memory.Failed
		} else if job.Lease != "" && job.RunAt.After(time.Now()) {
			job.Status = memory.Running
		}
		jobs = append(jobs, &job)
		return nil
	}, dest...)
	return jobs, err
}

// LaneJobs returns the first jobs of a lane that have not failed, in order.
func (tx *Tx) LaneJobs(lane Lane, limit int, withPayload bool) ([]*Job, error) {
	return tx.jobs(withPayload, `j.tenant = ? AND j.part = ? AND j.lane = ? AND j.failed = 0 ORDER BY j.seq LIMIT ?`, tx.tenant, lane.Part, lane.Key, limit)
}

// Job returns a job, without its payload, or nil if it is finished or void.
func (tx *Tx) Job(lane Lane, id string) (*Job, error) {
	jobs, err := tx.jobs(false, `j.tenant = ? AND j.part = ? AND j.id = ?`, tx.tenant, lane.Part, id)
	if len(jobs) == 0 {
		return nil, err
	}
	return jobs[0], err
}

// OwnerJobs returns an owner's jobs of one kind, failed or not, with their payloads.
func (tx *Tx) OwnerJobs(o memory.Owner, kind string) ([]*Job, error) {
	return tx.jobs(true, `j.tenant = ? AND j.part = ? AND j.owner = ? AND j.kind = ?`, tx.tenant, record.Partition(o), record.OwnerKey(o), kind)
}

// jobsIn selects the jobs in scope. The tenant's own are in the scope that names no owner.
func jobsIn(scope memory.Scope) (where string, args []any) {
	if scope.Owner() == (memory.Owner{}) {
		return `j.tenant = ?`, []any{scope.TenantName()}
	}
	return scopeCondition(scope)
}

// Jobs returns a page of the jobs in scope, oldest first, without their payloads.
func (tx *Tx) Jobs(scope memory.Scope, offset, size int) ([]*Job, error) {
	where, args := jobsIn(scope)
	return tx.jobs(false, where+` ORDER BY j.seq, j.id LIMIT ? OFFSET ?`, append(args, size, offset)...)
}

// QueueStats counts the jobs in scope.
func (tx *Tx) QueueStats(scope memory.Scope) (stats memory.QueueStats, err error) {
	where, args := jobsIn(scope)
	now := record.Micros(record.Now())
	var all int
	var oldest, due int64
	_, err = tx.query(`SELECT COUNT(*), COUNT(*) FILTER (WHERE j.failed = 1), COUNT(*) FILTER (WHERE j.lease <> '' AND j.run_at > ?),
		COALESCE(MIN(j.created_at) FILTER (WHERE j.failed = 0), ?),
		COALESCE(MIN(j.run_at) FILTER (WHERE j.failed = 0 AND NOT EXISTS (SELECT 1 FROM jobs e
			WHERE e.tenant = j.tenant AND e.part = j.part AND e.lane = j.lane AND e.failed = 0 AND e.seq < j.seq)), ?)`+jobsAndOwners+where,
		append([]any{now, now, now}, args...)...).one(&all, &stats.Failed, &stats.Running, &oldest, &due)
	stats.Pending = all - stats.Failed - stats.Running
	stats.OldestSeconds, stats.OverdueSeconds = float64(max(now-oldest, 0))/1e6, float64(max(now-due, 0))/1e6
	return stats, err
}

// LastJobError returns the error of the newest job in scope that has failed, or else that is waiting after one.
func (tx *Tx) LastJobError(scope memory.Scope, failed bool) (message string, err error) {
	where, args := jobsIn(scope)
	_, err = tx.query(`SELECT j.error`+jobsAndOwners+where+` AND j.failed = ? AND j.error <> '' ORDER BY j.seq DESC LIMIT 1`, append(args, failed)...).one(&message)
	return message, err
}

// ChangeEvent applies change to the event of a job, if it is still kept. Its results have no texts.
func (p *Partition) ChangeEvent(o memory.Owner, id string, change func(*memory.Event)) error {
	events, err := unpackEvents(p.tx.query(`SELECT id, body FROM events WHERE tenant = ? AND part = ? AND owner = ? AND id = ?`,
		p.tx.tenant, p.name, record.OwnerKey(o), id))
	if err != nil || len(events) == 0 {
		return err
	}
	change(&events[0])
	return p.PutEvent(events[0])
}
