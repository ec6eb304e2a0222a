package auth

import (
	"cmp"
	"context"
	"iter"

	"github.com/loci/loci/memory"
)

// Access is what an action asks of a key. The zero value asks the most, so
// that an action whose author forgot to say is closed.
type Access int

// The kinds of access.
const (
	Admin   Access = iota // changes what the whole tenant shares
	Observe               // reads what the whole tenant shares
	Write                 // changes memories in the key's scope
	Read                  // reads memories in the key's scope
)

// Permit returns a [memory.ErrForbidden] unless the key has the access.
func Permit(key Key, access Access) error {
	switch {
	case key.ReadOnly && (access == Admin || access == Write):
		return memory.Errorf(memory.ErrForbidden, "this key is read-only: use one that was made without --read-only")
	case key.User != "" && (access == Admin || access == Observe):
		return memory.Errorf(memory.ErrForbidden, "this concerns the whole tenant, and the key is bound to one user: use one that was made without --user")
	}
	return nil
}

// Narrow returns the part of a scope that a caller asks for. Asking for more is [memory.ErrForbidden].
func Narrow(have, want memory.Scope) (memory.Scope, error) {
	if want.Tenant != "" && want.Tenant != have.TenantName() {
		return memory.Scope{}, memory.Errorf(memory.ErrForbidden, "the key does not belong to the tenant %q", want.Tenant)
	}
	scope, err := have.Narrow(want.Owner())
	scope.WithGlobal = have.WithGlobal || want.WithGlobal && have.App == ""
	return scope, err
}

// ScopeOf returns all that a key can reach.
func ScopeOf(key Key) memory.Scope {
	return memory.Scope{Tenant: cmp.Or(key.Tenant, memory.DefaultTenant), User: key.User}
}

// Confine returns a service that refuses what the key may not do. The service
// must already have a scope within [ScopeOf] the key.
func Confine(service memory.Service, key Key) memory.Service { return confined{service, key} }

// confined embeds nothing, so a new method of the service does not compile until it has a rule here.
type confined struct {
	inner memory.Service
	key   Key
}

// with runs do if the key has the access.
func with[T any](c confined, access Access, do func() (T, error)) (result T, err error) {
	if err := Permit(c.key, access); err != nil {
		return result, err
	}
	return do()
}

func (c confined) Add(ctx context.Context, req memory.AddRequest) (memory.Event, error) {
	return with(c, Write, func() (memory.Event, error) { return c.inner.Add(ctx, req) })
}

func (c confined) Update(ctx context.Context, id string, patch memory.Patch) (memory.Memory, error) {
	return with(c, Write, func() (memory.Memory, error) { return c.inner.Update(ctx, id, patch) })
}

func (c confined) Supersede(ctx context.Context, id, byID string) (memory.Memory, error) {
	return with(c, Write, func() (memory.Memory, error) { return c.inner.Supersede(ctx, id, byID) })
}

func (c confined) Restore(ctx context.Context, id string) (memory.Memory, error) {
	return with(c, Write, func() (memory.Memory, error) { return c.inner.Restore(ctx, id) })
}

func (c confined) Delete(ctx context.Context, id string, opts memory.DeleteOptions) (memory.Deletion, error) {
	return with(c, Write, func() (memory.Deletion, error) { return c.inner.Delete(ctx, id, opts) })
}

func (c confined) DeleteAll(ctx context.Context, req memory.DeleteAllRequest) (memory.Deletion, error) {
	return with(c, Write, func() (memory.Deletion, error) { return c.inner.DeleteAll(ctx, req) })
}

func (c confined) Import(ctx context.Context, records iter.Seq[memory.Portable], opts memory.ImportOptions) (memory.ImportReport, error) {
	return with(c, Write, func() (memory.ImportReport, error) { return c.inner.Import(ctx, records, opts) })
}

func (c confined) ApplyTidy(ctx context.Context, plan memory.TidyPlan) (memory.TidyPlan, error) {
	return with(c, Write, func() (memory.TidyPlan, error) { return c.inner.ApplyTidy(ctx, plan) })
}

func (c confined) RetryJobs(ctx context.Context, ids ...string) (int, error) {
	return with(c, Write, func() (int, error) { return c.inner.RetryJobs(ctx, ids...) })
}

func (c confined) UpdateSettings(ctx context.Context, patch memory.SettingsPatch) (memory.Settings, error) {
	return with(c, Admin, func() (memory.Settings, error) { return c.inner.UpdateSettings(ctx, patch) })
}

func (c confined) ClaimProject(ctx context.Context, wanted, repository string) (string, error) {
	return with(c, Write, func() (string, error) { return c.inner.ClaimProject(ctx, wanted, repository) })
}

func (c confined) Search(ctx context.Context, req memory.SearchRequest) (memory.Results, error) {
	return c.inner.Search(ctx, req)
}

func (c confined) Context(ctx context.Context, req memory.ContextRequest) (memory.Block, error) {
	return c.inner.Context(ctx, req)
}

func (c confined) List(ctx context.Context, req memory.ListRequest) (memory.Page, error) {
	return c.inner.List(ctx, req)
}

func (c confined) Get(ctx context.Context, id string) (memory.Memory, error) {
	return c.inner.Get(ctx, id)
}

func (c confined) Trace(ctx context.Context, id string) (memory.Trace, error) {
	return c.inner.Trace(ctx, id)
}

func (c confined) Step(ctx context.Context, id string, n int) (memory.Step, error) {
	return c.inner.Step(ctx, id, n)
}

func (c confined) History(ctx context.Context, id string) ([]memory.Change, error) {
	return c.inner.History(ctx, id)
}

func (c confined) Event(ctx context.Context, id string) (memory.Event, error) {
	return c.inner.Event(ctx, id)
}

func (c confined) Events(ctx context.Context, page memory.Paging) (memory.EventPage, error) {
	return c.inner.Events(ctx, page)
}

func (c confined) Entities(ctx context.Context, req memory.EntitiesRequest) (memory.EntityPage, error) {
	return c.inner.Entities(ctx, req)
}

func (c confined) Export(ctx context.Context, req memory.ExportRequest) iter.Seq2[memory.Portable, error] {
	return c.inner.Export(ctx, req)
}

func (c confined) PlanTidy(ctx context.Context, req memory.TidyRequest) (memory.TidyPlan, error) {
	return c.inner.PlanTidy(ctx, req)
}

func (c confined) Stats(ctx context.Context) (memory.Stats, error) { return c.inner.Stats(ctx) }

func (c confined) Jobs(ctx context.Context, page memory.Paging) (memory.JobPage, error) {
	return c.inner.Jobs(ctx, page)
}

func (c confined) Settings(ctx context.Context) (memory.Settings, error) {
	return c.inner.Settings(ctx)
}
