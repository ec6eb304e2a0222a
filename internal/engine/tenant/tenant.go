// Package tenant keeps what a tenant's owners share: its settings and its project ids.
package tenant

import (
	"context"
	"fmt"
	"maps"

	"github.com/loci/loci/internal/engine/admit"
	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/internal/store"
	"github.com/loci/loci/memory"
)

// Engine serves the tenants of one store.
type Engine struct{ Store *store.Store }

// Settings implements [memory.Service].
func (e *Engine) Settings(ctx context.Context, scope memory.Scope) (memory.Settings, error) {
	tenant, err := e.Store.Tenant(ctx, scope.TenantName())
	return tenant.Settings, err
}

// UpdateSettings implements [memory.Service]. Settings bear on every owner, so a scope that names one cannot change them.
func (e *Engine) UpdateSettings(ctx context.Context, scope memory.Scope, patch memory.SettingsPatch) (settings memory.Settings, err error) {
	if scope.Owner() != (memory.Owner{}) {
		return settings, memory.Errorf(memory.ErrForbidden, "settings belong to the whole tenant: change them from a scope that names no owner")
	}
	if _, err := e.Store.EnsureTenant(ctx, scope.TenantName()); err != nil {
		return settings, err
	}
	err = e.Store.Write(ctx, scope.TenantName(), func(tx *store.Tx) error {
		settings, err = tx.ChangeSettings(func(s *memory.Settings) error { return apply(s, patch) })
		return err
	})
	return settings, err
}

func apply(s *memory.Settings, patch memory.SettingsPatch) error {
	assign(&s.Instructions, patch.Instructions)
	assign(&s.AgentInstructions, patch.AgentInstructions)
	assign(&s.Includes, patch.Includes)
	assign(&s.Excludes, patch.Excludes)
	assign(&s.Categories, patch.Categories)
	assign(&s.Roles, patch.Roles)
	assign(&s.KeepTurns, patch.KeepTurns)
	assign(&s.WaitForFacts, patch.WaitForFacts)
	assign(&s.KeepSecrets, patch.KeepSecrets)
	extra := memory.Metadata{}
	maps.Copy(extra, s.Extra)
	maps.Copy(extra, patch.Extra)

	gate := admit.Gate{KeepSecrets: s.KeepSecrets}
	s.Guide, s.Extra = gate.Guide(s.Guide), gate.Metadata(extra)
	days, err := admit.TurnDays(s.KeepTurns)
	if gate.Fail(err); days > 0 {
		s.KeepTurns = fmt.Sprintf("%dd", days)
	}
	return gate.Err
}

func assign[T any](field, value *T) {
	if value != nil {
		*field = *value
	}
}

// ClaimProject implements [memory.Service].
func (e *Engine) ClaimProject(ctx context.Context, scope memory.Scope, wanted, repository string) (string, error) {
	return e.projectID(ctx, scope, wanted, repository, true)
}

// ProjectID is ClaimProject for a caller who may not write: an id that is free stays free.
func (e *Engine) ProjectID(ctx context.Context, scope memory.Scope, wanted, repository string) (string, error) {
	return e.projectID(ctx, scope, wanted, repository, false)
}

func (e *Engine) projectID(ctx context.Context, scope memory.Scope, wanted, repository string, claim bool) (string, error) {
	if repository == "" {
		return "", memory.Invalidf("a project is claimed for a repository, and none is named")
	}
	if err := (memory.Owner{App: wanted}).Validate(); err != nil {
		return "", err
	}
	tenant, err := e.Store.EnsureTenant(ctx, scope.TenantName())
	if err != nil {
		return "", err
	}
	claimant := tenant.Hash(repository)
	var holder int64
	ask := func(tx *store.Tx) (err error) {
		holder, err = tx.ProjectHolder(wanted, claimant)
		return err
	}
	// Every hook asks, so the usual case must not take the write lock.
	if err = e.Store.Read(ctx, scope.TenantName(), ask); err == nil && holder == 0 && claim {
		err = e.Store.Write(ctx, scope.TenantName(), ask)
	}
	if err != nil {
		return "", err
	}
	if holder == claimant || holder == 0 {
		return wanted, nil
	}
	return fmt.Sprintf("%s-%06x", wanted, record.Digest(repository)>>39), nil
}
