package profile

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/internal/store"
	"github.com/loci/loci/internal/wire"
	"github.com/loci/loci/memory"
)

// The statuses of a profile.
const (
	succeeded    = "succeeded"
	pending      = "pending"
	failed       = "failed"
	notEnabled   = "not_enabled"
	insufficient = "insufficient_data"
)

func partitionOf(user string) string { return record.Partition(memory.Owner{User: user}) }

// userOf is the inverse of partitionOf, and reports false for a partition that is no user's.
func userOf(part string) (string, bool) { return strings.CutPrefix(part, "u:") }

func noUser(user string) error {
	return memory.Errorf(memory.ErrNotFound, "user %.60q has no memories", user)
}

// reach checks that a scope holds all of a user's memories, as their profile may draw on any.
func reach(scope memory.Scope, user string) error {
	if err := (memory.Owner{User: user}).Validate(); err != nil {
		return err
	}
	if !scope.Holds(memory.Owner{User: user}) {
		return noUser(user)
	}
	return nil
}

func checkKnown(tx *store.Tx, user string) error {
	holdings, err := tx.Holdings(memory.Owner{User: user})
	if err == nil && !slices.ContainsFunc(holdings, func(h store.Holding) bool { return h.Memories > 0 }) {
		return noUser(user)
	}
	return err
}

// Profile returns a user's profile as it was last built.
func (e *Engine) Profile(ctx context.Context, scope memory.Scope, kind, user string) (wire.Profile, error) {
	shown := wire.Profile{Profile: memory.Metadata{}, Status: notEnabled, EntityType: entityType, EntityID: user}
	if err := cmp.Or(checkEntityType(kind), reach(scope, user)); err != nil {
		return shown, err
	}
	err := e.store.ReadPartition(ctx, scope.TenantName(), partitionOf(user), func(p *store.Partition) error {
		s, err := p.Tx().ProfileSettings()
		if err != nil || !e.builds(s) {
			return err
		}
		if err := checkKnown(p.Tx(), user); err != nil {
			return err
		}
		f, err := p.Profile()
		if err != nil {
			return err
		}
		shown.Status, shown.Generations, shown.Error = cmp.Or(f.Status, insufficient), f.Generations, f.Error
		if len(f.Body) > 0 {
			shown.UpdatedAt = &f.UpdatedAt
		}
		shown.Profile, err = objectOf(f)
		return err
	})
	return shown, err
}
