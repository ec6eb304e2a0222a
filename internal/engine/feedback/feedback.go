// Package feedback keeps callers' ratings of memories. A rating goes with its
// memory, and has no say in ranking.
package feedback

import (
	"context"
	"slices"
	"strings"

	"github.com/loci/loci/internal/engine/admit"
	"github.com/loci/loci/internal/store"
	"github.com/loci/loci/internal/wire"
	"github.com/loci/loci/memory"
)

const maxReasonBytes = 64 << 10

// Engine keeps the ratings of one store.
type Engine struct{ Store *store.Store }

// Rate replaces the rating of a memory in scope. An empty one takes it back.
func (e *Engine) Rate(ctx context.Context, scope memory.Scope, id, rating, reason string) (stored wire.Feedback, err error) {
	if rating = strings.ToUpper(rating); !slices.Contains([]string{"", "POSITIVE", "NEGATIVE", "VERY_NEGATIVE"}, rating) {
		return stored, memory.Invalidf("feedback must be POSITIVE, NEGATIVE, VERY_NEGATIVE or null, not %.40q", rating)
	}
	if len(reason) > maxReasonBytes {
		return stored, memory.Errorf(memory.ErrTooLarge, "feedback_reason is %d bytes long; the limit is %d", len(reason), maxReasonBytes)
	}
	tenant, err := e.Store.Tenant(ctx, scope.TenantName())
	if err != nil {
		return stored, err
	}
	gate := admit.Gate{KeepSecrets: tenant.KeepSecrets}
	if reason = gate.Text("feedback_reason", reason); gate.Err != nil {
		return stored, gate.Err
	}
	err = e.Store.Write(ctx, scope.TenantName(), func(tx *store.Tx) error {
		p, r, err := tx.FindWithPartition(scope, id)
		if err != nil {
			return err
		}
		stored = wire.NewFeedback(r.ID, rating, reason)
		return p.PutFeedback(r, rating, reason)
	})
	return stored, err
}

// Rating returns the rating of a memory in scope.
func (e *Engine) Rating(ctx context.Context, scope memory.Scope, id string) (stored wire.Feedback, err error) {
	err = e.Store.Read(ctx, scope.TenantName(), func(tx *store.Tx) error {
		r, err := tx.Find(scope, id)
		if err != nil {
			return err
		}
		rating, reason, err := tx.Feedback(r)
		stored = wire.NewFeedback(r.ID, rating, reason)
		return err
	})
	return stored, err
}
