package engine

import (
	"context"
	"iter"

	"github.com/loci/loci/memory"
)

// For returns the memory of one scope.
func (e *Engine) For(scope memory.Scope) memory.Service { return service{e: e, scope: scope} }

// service hands each call, with its scope, to the engine whose job it is.
type service struct {
	e     *Engine
	scope memory.Scope
}

func (s service) Add(ctx context.Context, req memory.AddRequest) (memory.Event, error) {
	event, err := s.e.Ingest.Add(ctx, s.scope, req)
	if err == nil {
		s.e.Upkeep.Nudge(ctx, s.scope.TenantName())
	}
	return event, err
}

func (s service) Search(ctx context.Context, req memory.SearchRequest) (memory.Results, error) {
	return s.e.Recall.Search(ctx, s.scope, req)
}

func (s service) Context(ctx context.Context, req memory.ContextRequest) (memory.Block, error) {
	return s.e.Brief.Context(ctx, s.scope, req)
}

func (s service) List(ctx context.Context, req memory.ListRequest) (memory.Page, error) {
	return s.e.Recall.List(ctx, s.scope, req)
}

func (s service) Get(ctx context.Context, id string) (memory.Memory, error) {
	return s.e.Curate.Get(ctx, s.scope, id)
}

func (s service) Trace(ctx context.Context, id string) (memory.Trace, error) {
	return s.e.Curate.Trace(ctx, s.scope, id)
}

func (s service) Step(ctx context.Context, id string, n int) (memory.Step, error) {
	return s.e.Curate.Step(ctx, s.scope, id, n)
}

func (s service) History(ctx context.Context, id string) ([]memory.Change, error) {
	return s.e.Curate.History(ctx, s.scope, id)
}

func (s service) Update(ctx context.Context, id string, patch memory.Patch) (memory.Memory, error) {
	return s.e.Curate.Update(ctx, s.scope, id, patch)
}

func (s service) Supersede(ctx context.Context, id, byID string) (memory.Memory, error) {
	return s.e.Curate.Supersede(ctx, s.scope, id, byID)
}

func (s service) Restore(ctx context.Context, id string) (memory.Memory, error) {
	return s.e.Curate.Restore(ctx, s.scope, id)
}

func (s service) Delete(ctx context.Context, id string, opts memory.DeleteOptions) (memory.Deletion, error) {
	return s.e.Curate.Delete(ctx, s.scope, id, opts)
}

func (s service) DeleteAll(ctx context.Context, req memory.DeleteAllRequest) (memory.Deletion, error) {
	return s.e.Curate.DeleteAll(ctx, s.scope, req)
}

func (s service) Export(ctx context.Context, req memory.ExportRequest) iter.Seq2[memory.Portable, error] {
	return s.e.Port.Export(ctx, s.scope, req)
}

func (s service) Import(ctx context.Context, records iter.Seq[memory.Portable], opts memory.ImportOptions) (memory.ImportReport, error) {
	return s.e.Port.Import(ctx, s.scope, records, opts)
}

func (s service) Event(ctx context.Context, id string) (memory.Event, error) {
	return s.e.Curate.Event(ctx, s.scope, id)
}

func (s service) Events(ctx context.Context, page memory.Paging) (memory.EventPage, error) {
	return s.e.Curate.Events(ctx, s.scope, page)
}

func (s service) Entities(ctx context.Context, req memory.EntitiesRequest) (memory.EntityPage, error) {
	return s.e.Curate.Entities(ctx, s.scope, req)
}

func (s service) PlanTidy(ctx context.Context, req memory.TidyRequest) (memory.TidyPlan, error) {
	return s.e.Tidy.PlanTidy(ctx, s.scope, req)
}

func (s service) ApplyTidy(ctx context.Context, plan memory.TidyPlan) (memory.TidyPlan, error) {
	return s.e.Tidy.ApplyTidy(ctx, s.scope, plan)
}

func (s service) Stats(ctx context.Context) (memory.Stats, error) {
	return s.e.Stats.Stats(ctx, s.scope)
}

func (s service) Jobs(ctx context.Context, page memory.Paging) (memory.JobPage, error) {
	return s.e.Queue.Jobs(ctx, s.scope, page)
}

func (s service) RetryJobs(ctx context.Context, ids ...string) (int, error) {
	return s.e.Queue.RetryJobs(ctx, s.scope, ids...)
}

func (s service) Settings(ctx context.Context) (memory.Settings, error) {
	return s.e.Tenants.Settings(ctx, s.scope)
}

func (s service) UpdateSettings(ctx context.Context, patch memory.SettingsPatch) (memory.Settings, error) {
	settings, err := s.e.Tenants.UpdateSettings(ctx, s.scope, patch)
	if err == nil && patch.KeepTurns != nil {
		err = s.e.Upkeep.Enforce(ctx, s.scope.TenantName(), settings.KeepTurns)
	}
	return settings, err
}

func (s service) ClaimProject(ctx context.Context, wanted, repository string) (string, error) {
	return s.e.Tenants.ClaimProject(ctx, s.scope, wanted, repository)
}
