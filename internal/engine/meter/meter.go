// Package meter is the engines' one way to the language model. It counts what
// each call costs, by tenant, owner and purpose, and holds the daily cap.
package meter

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/loci/loci/internal/jobs"
	"github.com/loci/loci/internal/llm"
	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/internal/store"
	"github.com/loci/loci/memory"
)

// Model is a metered language model. It is safe for concurrent use.
type Model struct {
	store  *store.Store
	client *llm.Client
	// paused is the provider's last request to be left alone, which holds for every caller.
	paused atomic.Pointer[pause]
}

type pause struct {
	cause llm.Error
	until time.Time
}

// New returns the configured model, or nil if config names none.
func New(s *store.Store, config llm.Config) (*Model, error) {
	if config.Model == "" {
		return nil, nil
	}
	client, err := llm.New(config)
	if err != nil {
		return nil, err
	}
	return &Model{store: s, client: client}, nil
}

// Config returns the model's name, prices and caps. It is zero for a nil Model.
func (m *Model) Config() llm.Config {
	if m == nil {
		return llm.Config{}
	}
	return m.client.Config()
}

// ErrCapped says that a tenant has spent its daily allowance. It is a [memory.ErrUnavailable].
var ErrCapped = memory.Errorf(memory.ErrUnavailable, "the daily cap on model spending is reached")

// recordTimeout bounds the write of a call's usage, which is made even if the caller has gone.
const recordTimeout = time.Minute

// Complete makes one call on behalf of an owner. Call it outside any transaction.
func (m *Model) Complete(ctx context.Context, tenant string, owner memory.Owner, req llm.Request) (llm.Reply, error) {
	if p := m.paused.Load(); p != nil && time.Now().Before(p.until) {
		cause := p.cause
		cause.RetryAfter = max(time.Until(p.until), time.Millisecond)
		return llm.Reply{}, &cause
	}
	if err := m.CheckCap(ctx, tenant); err != nil {
		return llm.Reply{}, err
	}
	reply, err := m.client.Complete(ctx, req)
	if refusal, ok := errors.AsType[*llm.Error](err); ok && refusal.Temporary && refusal.RetryAfter > 0 {
		m.paused.Store(&pause{*refusal, time.Now().Add(refusal.RetryAfter)})
	}
	if err != nil {
		return reply, err
	}
	// Usage has its own commit, since a reply that is unreadable or comes too late is billed too.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), recordTimeout)
	defer cancel()
	return reply, m.store.Write(ctx, tenant, func(tx *store.Tx) error {
		return tx.AddUsage(memory.Usage{
			Day: today(), Purpose: req.Purpose, Owner: owner, Calls: 1, Cost: m.Config().Prices.Cost(reply.Usage),
			InputTokens: reply.Usage.Input, CachedTokens: reply.Usage.Cached, OutputTokens: reply.Usage.Output,
		})
	})
}

func today() string { return record.Now().Format(time.DateOnly) }

// CheckCap returns an [ErrCapped] if the tenant has reached a daily cap. Calls under way may still pass it.
func (m *Model) CheckCap(ctx context.Context, tenant string) error {
	config := m.Config()
	if config.DailyTokens == 0 && config.DailyCost == 0 {
		return nil
	}
	return m.store.Read(ctx, tenant, func(tx *store.Tx) error {
		totals, err := tx.UsageTotals(memory.Scope{Tenant: tenant}, today())
		var tokens int64
		var cost float64
		for _, u := range totals {
			tokens, cost = tokens+int64(u.InputTokens+u.OutputTokens), cost+u.Cost
		}
		if config.DailyTokens > 0 && tokens >= config.DailyTokens || config.DailyCost > 0 && cost >= config.DailyCost {
			return fmt.Errorf("%w: work goes on at midnight UTC, or when the cap is raised", ErrCapped)
		}
		return err
	})
}

const (
	// capRecheck is how soon a capped job notices that the cap was raised.
	capRecheck = time.Minute
	// longestRateLimit is how long a job may be put off for free by a provider that always says "later".
	longestRateLimit = 24 * time.Hour
)

// JobError tells the queue what to do with a job whose call to [Model.Complete] gave err.
func JobError(job *store.Job, err error) error {
	refusal, refused := errors.AsType[*llm.Error](err)
	switch {
	case errors.Is(err, ErrCapped):
		return jobs.Postpone(err, time.Now().Add(capRecheck))
	case refused && !refusal.Temporary:
		return jobs.Permanent(err)
	case refused && refusal.RetryAfter > 0 && time.Since(job.CreatedAt) < longestRateLimit:
		return jobs.Postpone(err, time.Now().Add(refusal.RetryAfter))
	}
	return err
}
