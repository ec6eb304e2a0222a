// Package upkeep does the work that no request asks for: it erases what
// retention no longer keeps, prunes old events and deliveries, and makes missing vectors.
package upkeep

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/loci/loci/internal/engine/admit"
	"github.com/loci/loci/internal/engine/curate"
	"github.com/loci/loci/internal/engine/models"
	"github.com/loci/loci/internal/engine/webhook"
	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/internal/store"
	"github.com/loci/loci/memory"
)

const (
	interval  = time.Minute
	eventLife = 30 * 24 * time.Hour
	// batchSize keeps each transaction short, and bounds the work that a passing add takes on.
	batchSize = 500
)

// Engine keeps one store in order.
type Engine struct {
	Store  *store.Store
	Models *models.Models
	Log    *slog.Logger

	mu      sync.Mutex
	closed  bool
	stops   []context.CancelFunc
	workers sync.WaitGroup
	working atomic.Int32
	lastRun atomic.Int64
}

// Close ends Work, and waits for that.
func (e *Engine) Close() {
	e.mu.Lock()
	e.closed = true
	for _, stop := range e.stops {
		stop()
	}
	e.mu.Unlock()
	e.workers.Wait()
}

// Work does the upkeep of every tenant each minute, until ctx ends or Close is called.
func (e *Engine) Work(ctx context.Context) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	e.mu.Lock()
	if e.closed {
		e.mu.Unlock()
		return
	}
	e.stops = append(e.stops, stop)
	e.workers.Add(1)
	e.mu.Unlock()
	defer e.workers.Done()
	e.working.Add(1)
	defer e.working.Add(-1)
	for {
		tenants, err := e.Store.Tenants(ctx)
		e.report(ctx, errors.Join(err, e.Sweep(ctx, time.Now(), 0, tenants...), e.embedMissing(ctx, 0)))
		select {
		case <-ctx.Done():
			return
		case <-time.After(interval):
		}
	}
}

// Nudge does a little of a tenant's upkeep if nothing else in this process does,
// so that retention also holds for those who only run commands and hooks.
func (e *Engine) Nudge(ctx context.Context, tenant string) {
	last, now := e.lastRun.Load(), time.Now()
	if e.working.Load() == 0 && now.Sub(time.Unix(0, last)) > interval && e.lastRun.CompareAndSwap(last, now.UnixNano()) {
		e.report(ctx, errors.Join(e.Sweep(ctx, now, 1, tenant), e.embedMissing(ctx, 1)))
	}
}

func (e *Engine) report(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil {
		e.Log.Warn("upkeep failed, and will be tried again", "error", err)
	}
}

// Sweep erases what is due at the given time, in at most so many batches of each kind, or all if that is 0.
func (e *Engine) Sweep(ctx context.Context, now time.Time, batches int, tenants ...string) error {
	err := e.drop(ctx, batches, func(r *record.Record) bool { return !r.EraseAt.IsZero() },
		func() (map[store.Place][]int64, error) { return e.Store.Due(ctx, now, batchSize) })
	for _, tenant := range tenants {
		err = errors.Join(err, e.sweepTenant(ctx, now, batches, tenant))
	}
	return err
}

func (e *Engine) sweepTenant(ctx context.Context, now time.Time, batches int, name string) error {
	tenant, err := e.Store.Tenant(ctx, name)
	if err != nil {
		return err
	}
	if err := e.Store.PruneEvents(ctx, name, now.Add(-eventLife)); err != nil {
		return err
	}
	if err := webhook.Prune(ctx, e.Store, name, now); err != nil {
		return err
	}
	days, err := admit.TurnDays(tenant.KeepTurns)
	if days == 0 {
		return err
	}
	return e.drop(ctx, batches, func(r *record.Record) bool { return !r.Pinned },
		func() (map[store.Place][]int64, error) {
			return e.Store.OldTurns(ctx, name, now.AddDate(0, 0, -days), batchSize)
		})
}

// Enforce erases at once what a tenant's keep_turns, just changed, no longer keeps.
func (e *Engine) Enforce(ctx context.Context, tenant, keepTurns string) error {
	if keepTurns != memory.KeepUntilExtracted {
		return e.Sweep(ctx, time.Now(), 0, tenant)
	}
	owners, err := e.Store.Owners(ctx, tenant, memory.Owner{})
	if err != nil {
		return err
	}
	parts := map[string]bool{}
	for _, owner := range owners {
		parts[record.Partition(owner)] = true
	}
	for part := range parts {
		if err := e.Store.WritePartition(ctx, tenant, part, func(p *store.Partition) error {
			read, err := p.Select(func(h *record.Head) bool { return h.Flags&(record.Extracted|record.Pinned) == record.Extracted })
			if err != nil {
				return err
			}
			return curate.Drop(p, read)
		}); err != nil {
			return err
		}
	}
	return nil
}

// drop erases what next finds, batch by batch. stillDue is asked again under the lock.
func (e *Engine) drop(ctx context.Context, batches int, stillDue func(*record.Record) bool, next func() (map[store.Place][]int64, error)) error {
	for n := 0; batches == 0 || n < batches; n++ {
		due, err := next()
		if err != nil || len(due) == 0 {
			return err
		}
		for place, seqs := range due {
			if err := e.Store.WritePartition(ctx, place.Tenant, place.Part, func(p *store.Partition) error {
				found, err := p.At(seqs...)
				if err != nil {
					return err
				}
				var gone []*record.Record
				for _, r := range found {
					if stillDue(r) {
						gone = append(gone, r)
					}
				}
				return curate.Drop(p, gone)
			}); err != nil {
				return err
			}
		}
	}
	return nil
}
