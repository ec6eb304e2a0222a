// Package stats counts a scope's memories, and makes loud the ways in which extraction fails quietly.
package stats

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/loci/loci/internal/engine/meter"
	"github.com/loci/loci/internal/engine/models"
	"github.com/loci/loci/internal/store"
	"github.com/loci/loci/memory"
)

// Engine reports on a store, and changes nothing in it.
type Engine struct {
	Store  *store.Store
	Models *models.Models
	LLM    *meter.Model // nil if there is none
	// For gives the probe the same way in that callers have.
	For func(memory.Scope) memory.Service
}

// Stats implements [memory.Service]. A scope with no owner is the whole tenant.
func (e *Engine) Stats(ctx context.Context, scope memory.Scope) (s memory.Stats, err error) {
	s.LLM = e.LLM.Config().Model
	if s.Model, err = e.Models.Name(ctx); err != nil {
		return s, err
	}
	if err := e.count(ctx, scope, &s); err != nil {
		return s, err
	}
	var trouble causes
	if err := e.Store.Read(ctx, scope.TenantName(), func(tx *store.Tx) (err error) {
		if s.Usage, err = usage(tx, scope); err != nil {
			return err
		}
		if s.Queue, err = tx.QueueStats(scope); err != nil {
			return err
		}
		if trouble.failed, err = tx.LastJobError(scope, true); err != nil {
			return err
		}
		if trouble.waiting, err = tx.LastJobError(scope, false); err != nil {
			return err
		}
		return yields(tx, scope, &s.Extraction)
	}); err != nil {
		return s, err
	}
	if trouble.capped = e.LLM.CheckCap(ctx, scope.TenantName()); trouble.capped != nil && !errors.Is(trouble.capped, meter.ErrCapped) {
		return s, trouble.capped
	}
	s.Isolation, trouble.probe = e.Probe(ctx, scope)
	s.Warnings = warnings(&s, trouble)
	return s, ctx.Err()
}

// maxUsageRows bounds the reply for a tenant with many owners.
const maxUsageRows = 1000

// usage returns the largest rows by owner, and for each day and purpose a row with no owner for the rest.
func usage(tx *store.Tx, scope memory.Scope) ([]memory.Usage, error) {
	since := store.ReportStart().Format(time.DateOnly)
	totals, err := tx.UsageTotals(scope, since)
	if err != nil {
		return nil, err
	}
	top, err := tx.TopUsage(scope, since, maxUsageRows)
	rows := append([]memory.Usage{}, top...)
	for _, rest := range totals {
		for _, u := range top {
			if u.Day == rest.Day && u.Purpose == rest.Purpose {
				rest.Calls -= u.Calls
				rest.InputTokens -= u.InputTokens
				rest.CachedTokens -= u.CachedTokens
				rest.OutputTokens -= u.OutputTokens
				rest.Cost = max(rest.Cost-u.Cost, 0)
			}
		}
		if rest.Calls > 0 {
			rows = append(rows, rest)
		}
	}
	slices.SortStableFunc(rows, func(a, b memory.Usage) int { return cmp.Compare(a.Day, b.Day) })
	return rows, err
}

// histogram counts values under the first of its bars that they do not exceed.
type histogram struct {
	bounds []int // one fewer than bars
	bars   []memory.Bucket
}

func newHistogram(bounds []int, labels ...string) histogram {
	h := histogram{bounds: bounds}
	for _, label := range labels {
		h.bars = append(h.bars, memory.Bucket{Label: label})
	}
	return h
}

func (h histogram) add(value int) {
	bar, _ := slices.BinarySearch(h.bounds, value)
	h.bars[bar].Count++
}
