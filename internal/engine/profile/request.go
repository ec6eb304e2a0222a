package profile

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/loci/loci/internal/jobs"
	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/internal/store"
	"github.com/loci/loci/internal/wire"
	"github.com/loci/loci/memory"
)

// The operations that a request may ask for.
const (
	trigger = "trigger"
	sample  = "sample"
)

const (
	defaultSample = 5
	largestSample = 10
	samplePause   = 10 * time.Second
)

// The statuses of a task, and of a whole request.
const (
	taskQueued    = "QUEUED"
	taskRunning   = "RUNNING"
	taskSucceeded = "SUCCEEDED"
	taskFailed    = "FAILED"
	taskSkipped   = "SKIPPED"
	partly        = "PARTIALLY_SUCCEEDED"
)

// Start has profiles built afresh. A request that repeats its scope's key gets the first one's receipt, and starts nothing.
func (e *Engine) Start(ctx context.Context, scope memory.Scope, req wire.ProfileJobRequest, key string) (receipt wire.ProfileReceipt, err error) {
	if e.model == nil {
		return receipt, errNoModel
	}
	if err := checkRequest(scope, req); err != nil {
		return receipt, err
	}
	err = e.store.Write(ctx, scope.TenantName(), func(tx *store.Tx) error {
		if err := tx.LockTenant(); err != nil {
			return err
		}
		tenant, err := tx.Settings()
		if err != nil {
			return err
		}
		id := uuid.NewSHA1(uuid.Nil, fmt.Append(nil, tenant.Hash(scope.User, cmp.Or(key, uuid.NewString())))).String()
		tasks, err := tx.ProfileTasks(id)
		if err != nil {
			return err
		}
		replayed := len(tasks) > 0
		if !replayed {
			tasks, err = e.startTasks(tx, id, req)
		} else if first := tasks[0]; first.Operation != req.Operation || req.Operation == trigger && first.Part != partitionOf(string(req.EntityID)) {
			err = memory.Errorf(memory.ErrConflict, "this Idempotency-Key was used for another request: send a new one")
		}
		if err == nil {
			receipt = receiptOf(tasks, replayed)
		}
		return err
	})
	return receipt, err
}

func checkRequest(scope memory.Scope, req wire.ProfileJobRequest) error {
	switch err := checkEntityType(cmp.Or(req.EntityType, entityType)); {
	case err != nil:
		return err
	case req.Operation == trigger && req.EntityID == "":
		return memory.Invalidf("a trigger needs an entity_id: the user whose profile is to be built")
	case req.Operation == trigger:
		return reach(scope, string(req.EntityID))
	case req.Operation != sample:
		return memory.Invalidf("operation must be trigger or sample, not %.40q", req.Operation)
	case req.Limit != nil && (*req.Limit < 1 || *req.Limit > largestSample):
		return memory.Invalidf("limit must be between 1 and %d, not %d", largestSample, *req.Limit)
	case scope.Owner() != (memory.Owner{}):
		return memory.Errorf(memory.ErrForbidden, "a sample is drawn from the whole tenant, and this caller is bound to an owner: trigger that user's profile instead")
	}
	return nil
}

func (e *Engine) startTasks(tx *store.Tx, id string, req wire.ProfileJobRequest) (tasks []store.ProfileTask, err error) {
	s, err := tx.ProfileSettings()
	if err != nil {
		return nil, err
	}
	if !e.builds(s) {
		return nil, memory.Invalidf("profiles are not enabled, or have no schema: set both in the profile settings")
	}
	users := []string{string(req.EntityID)}
	if req.Operation == sample {
		if users, err = chooseSample(tx, *cmp.Or(req.Limit, new(defaultSample))); err != nil {
			return nil, err
		}
	}
	for _, user := range users {
		t := store.ProfileTask{Part: partitionOf(user), Request: id, Job: uuid.NewString(), Operation: req.Operation, Status: taskQueued}
		if err := e.startTask(tx, user, t); err != nil {
			return nil, err
		}
		tasks = append(tasks, t)
	}
	return tasks, nil
}

// chooseSample returns users in the order in which their partitions are locked.
func chooseSample(tx *store.Tx, limit int) ([]string, error) {
	recent, err := tx.HasProfileTaskSince(sample, record.Now().Add(-samplePause))
	if err != nil {
		return nil, err
	}
	if recent {
		return nil, memory.Errorf(wire.ErrBusy, "a sample was started less than %v ago: try again shortly", samplePause)
	}
	users, err := tx.RecentUsers(limit)
	if err == nil && len(users) == 0 {
		err = memory.Invalidf("no user has memories yet, so there is nobody to sample")
	}
	slices.Sort(users)
	return users, err
}

func (e *Engine) startTask(tx *store.Tx, user string, t store.ProfileTask) error {
	p, err := tx.Partition(t.Part)
	if err != nil {
		return err
	}
	if err := checkKnown(tx, user); err != nil {
		return err
	}
	f, err := p.Profile()
	if err != nil {
		return err
	}
	f.Status = pending // so that a caller who polls the profile waits for the new one
	if err := e.enqueue(p, f, jobs.Spec{ID: t.Job, Payload: true}); err != nil {
		return err
	}
	return p.PutProfileTask(t, record.Now().Add(-life))
}

func receiptOf(tasks []store.ProfileTask, replayed bool) wire.ProfileReceipt {
	job := jobOf(tasks)
	receipt := wire.ProfileReceipt{JobID: job.ID, Status: job.Status, Operation: job.Operation, EntityType: entityType, Reserved: job.Total, Replayed: replayed}
	if job.Operation == sample {
		receipt.Sampled = job.Total
		for _, t := range tasks {
			user, _ := userOf(t.Part)
			receipt.EntityIDs = append(receipt.EntityIDs, user)
		}
	}
	return receipt
}

func jobOf(tasks []store.ProfileTask) wire.ProfileJob {
	counts := map[string]int{}
	for _, t := range tasks {
		counts[t.Status]++
	}
	job := wire.ProfileJob{
		ID: tasks[0].Request, Operation: tasks[0].Operation, EntityType: entityType, Total: len(tasks), Enumerated: true,
		Succeeded: counts[taskSucceeded], Failed: counts[taskFailed], Skipped: counts[taskSkipped],
	}
	switch job.Completed = job.Succeeded + job.Failed + job.Skipped; {
	case counts[taskQueued] == job.Total:
		job.Status = taskQueued
	case job.Completed < job.Total:
		job.Status = taskRunning
	case job.Failed == 0:
		job.Status = taskSucceeded
	case job.Succeeded == 0:
		job.Status = taskFailed
	default:
		job.Status = partly
	}
	return job
}

// Job says how far a request has come, for those of its users whom the scope holds and who have not been erased.
func (e *Engine) Job(ctx context.Context, scope memory.Scope, id string) (job wire.ProfileJob, err error) {
	missing := memory.Errorf(memory.ErrNotFound, "profile job %.60q not found", id)
	if uuid.Validate(id) != nil {
		return job, missing
	}
	err = e.store.Read(ctx, scope.TenantName(), func(tx *store.Tx) error {
		tasks, err := tx.ProfileTasks(strings.ToLower(id))
		if err != nil {
			return err
		}
		tasks = slices.DeleteFunc(tasks, func(t store.ProfileTask) bool {
			user, _ := userOf(t.Part)
			return reach(scope, user) != nil
		})
		if len(tasks) == 0 {
			return missing
		}
		job = jobOf(tasks)
		return nil
	})
	return job, err
}
