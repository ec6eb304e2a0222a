package profile

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/loci/loci/internal/engine/meter"
	"github.com/loci/loci/internal/jobs"
	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/internal/store"
	"github.com/loci/loci/memory"
)

// jobKind builds one user's profile. Its payload is true to start afresh, and otherwise null.
const jobKind = "profile"

// refresh builds a profile once for all the jobs that wait for it.
func (e *Engine) refresh(ctx context.Context, lease *jobs.Lease) error {
	held := lease.Jobs()
	afresh := slices.ContainsFunc(held, func(job *store.Job) bool { return string(job.Payload) == "true" })
	err := untilSettled(func() error { return e.build(ctx, lease, afresh) })
	if errors.Is(err, errUnfit) {
		return jobs.Permanent(err)
	}
	return meter.JobError(held[0], err)
}

// draft is a profile on its way.
type draft struct {
	settings store.ProfileSettings
	object   memory.Metadata // nil if there is nothing to draw on
	sources  store.Sources
}

func (d draft) recipe() int64 {
	return record.Digest(string(d.settings.Schema), string(d.settings.Instructions))
}

func (e *Engine) build(ctx context.Context, lease *jobs.Lease, afresh bool) error {
	first := lease.Jobs()[0]
	d, err := e.load(ctx, first.Lane, afresh)
	if err != nil {
		return err
	}
	if e.builds(d.settings) {
		t := task{tenant: lease.Tenant(), owner: first.Owner, purpose: "profile", instructions: string(d.settings.Instructions)}
		if t.schema, err = readSchema(string(d.settings.Schema)); err != nil {
			return jobs.Permanent(err)
		}
		lines, err := e.unread(ctx, memory.Scope{Tenant: t.tenant, User: first.User}, &d)
		if err != nil {
			return err
		}
		if d.object, err = e.fill(ctx, t, d.object, lines); err != nil {
			return err
		}
	}
	return lease.Commit(ctx, func(tx *store.Tx) error { return finish(tx, lease, d) })
}

// load returns the stored profile as a draft to go on from, or an empty one if it must be built afresh.
func (e *Engine) load(ctx context.Context, lane store.Lane, afresh bool) (d draft, err error) {
	err = e.store.ReadPartition(ctx, lane.Tenant, lane.Part, func(p *store.Partition) (err error) {
		if d.settings, err = p.Tx().ProfileSettings(); err != nil || afresh || !e.builds(d.settings) {
			return err
		}
		f, err := p.Profile()
		if err != nil || len(f.Body) == 0 || f.Recipe != d.recipe() {
			return err
		}
		if d.object, err = objectOf(f); err == nil {
			d.sources, err = p.Tx().Sources(f.ID)
		}
		return err
	})
	return d, err
}

// unread returns the memories to work into a draft, the newest that fit, and adds them to its
// sources. If one of those that it rests on has been superseded or has expired, it starts afresh.
func (e *Engine) unread(ctx context.Context, scope memory.Scope, d *draft) ([]line, error) {
	var lines []line
	var lastRead int64
	stillHeld := 0
	err := e.recall.Each(ctx, scope, nil, currentView(), func(h *record.Head) error {
		if _, read := d.sources[h.ID]; read {
			stillHeld, lastRead = stillHeld+1, h.Seq
		}
		if h.Flags&record.Extracted == 0 && h.Type != memory.Procedural {
			lines = append(lines, newLine(h))
		}
		return nil
	})
	if stillHeld < len(d.sources) {
		d.object, d.sources, lastRead = nil, nil, 0
	}
	lines = slices.DeleteFunc(lines, func(l line) bool { return l.seq <= lastRead })
	sortLines(lines)
	sources := store.Sources{}
	maps.Copy(sources, d.sources)
	start := len(lines)
	for tokens := 0; start > 0 && tokens+lines[start-1].tokens <= fillTokens; start-- {
		l := lines[start-1]
		tokens, sources[l.id] = tokens+l.tokens, l.digest
	}
	d.sources = sources
	return lines[start:], err
}

// finish stores a draft, and ends the lease's jobs.
func finish(tx *store.Tx, lease *jobs.Lease, d draft) error {
	held := lease.Jobs()
	p, err := tx.Partition(held[0].Lane.Part)
	if err != nil {
		return err
	}
	f, err := p.Profile()
	if err != nil {
		return err
	}
	outcome := taskSucceeded
	if d.object != nil {
		f.Recipe, f.Generations = d.recipe(), f.Generations+1
		err = save(tx, f, d.object, d.sources)
	} else {
		outcome, err = taskSkipped, tx.EraseFillings([]string{f.ID})
	}
	if err != nil {
		return err
	}
	for _, job := range held {
		if err := p.SetProfileTask(job.ID, outcome); err != nil {
			return err
		}
	}
	return lease.Finish(tx, held...)
}

// jobsChanged shows the state of a user's jobs on their tasks and profile.
func jobsChanged(tx *store.Tx, changed []*store.Job) error {
	p, err := tx.Partition(changed[0].Lane.Part)
	if err != nil {
		return err
	}
	statuses := map[memory.Status]string{memory.Pending: taskQueued, memory.Running: taskRunning, memory.Failed: taskFailed}
	for _, job := range changed {
		if err := p.SetProfileTask(job.ID, statuses[job.Status]); err != nil {
			return err
		}
	}
	f, err := p.Profile()
	if err != nil {
		return err
	}
	if f.Error = changed[0].Error; changed[0].Status == memory.Failed {
		f.Status = failed
	} else if f.Status != succeeded {
		f.Status = pending
	}
	return tx.PutFilling(f)
}
