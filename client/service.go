package client

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/loci/loci/internal/wire"
	"github.com/loci/loci/memory"
)

// segment escapes an id so that it stays one segment of a path, whatever it holds.
func segment(id string) string {
	if id == "" || id == "/" { // a router takes either for the end of the path
		id += " "
	}
	return strings.ReplaceAll(url.PathEscape(id), ".", "%2E")
}

// memoryPath is the address of a memory, or of something under it. Mem0's routes want a whole UUID unless told otherwise.
func memoryPath(id, under string) string {
	return "/v1/memories/" + segment(id) + "/" + under + "?prefix=true"
}

func pageQuery(page memory.Paging) url.Values {
	query := url.Values{}
	if page.Page != 0 {
		query.Set("page", strconv.Itoa(page.Page))
	}
	if page.PageSize != 0 {
		query.Set("page_size", strconv.Itoa(page.PageSize))
	}
	return query
}

func (s service) Add(ctx context.Context, req memory.AddRequest) (memory.Event, error) {
	body, err := wire.NewAddRequest(req)
	if err != nil {
		return memory.Event{}, err
	}
	return value(call[wire.Added](ctx, s, http.MethodPost, "/v3/memories/add/", body))
}

func (s service) Search(ctx context.Context, req memory.SearchRequest) (memory.Results, error) {
	return value(call[wire.Results](ctx, s, http.MethodPost, "/v3/memories/search/", wire.NewSearchRequest(req)))
}

func (s service) Context(ctx context.Context, req memory.ContextRequest) (memory.Block, error) {
	return call[memory.Block](ctx, s, http.MethodPost, "/v3/memories/context/", wire.NewContextRequest(req))
}

func (s service) List(ctx context.Context, req memory.ListRequest) (memory.Page, error) {
	return value(call[wire.Page](ctx, s, http.MethodPost, "/v3/memories/", wire.NewListRequest(req)))
}

func (s service) Get(ctx context.Context, id string) (memory.Memory, error) {
	return value(call[wire.Memory](ctx, s, http.MethodGet, memoryPath(id, ""), nil))
}

func (s service) Trace(ctx context.Context, id string) (memory.Trace, error) {
	return value(call[wire.Trace](ctx, s, http.MethodGet, memoryPath(id, "sources/"), nil))
}

func (s service) Step(ctx context.Context, id string, n int) (memory.Step, error) {
	return call[memory.Step](ctx, s, http.MethodGet, memoryPath(id, fmt.Sprintf("steps/%d/", n)), nil)
}

func (s service) History(ctx context.Context, id string) ([]memory.Change, error) {
	return value(call[wire.History](ctx, s, http.MethodGet, memoryPath(id, "history/"), nil))
}

func (s service) Update(ctx context.Context, id string, patch memory.Patch) (memory.Memory, error) {
	return value(call[wire.Memory](ctx, s, http.MethodPut, memoryPath(id, ""), wire.NewPatch(patch)))
}

func (s service) Supersede(ctx context.Context, id, byID string) (memory.Memory, error) {
	return value(call[wire.Memory](ctx, s, http.MethodPost, memoryPath(id, "supersede/"), wire.SupersedeRequest{By: byID}))
}

func (s service) Restore(ctx context.Context, id string) (memory.Memory, error) {
	return value(call[wire.Memory](ctx, s, http.MethodPost, memoryPath(id, "restore/"), nil))
}

func (s service) Delete(ctx context.Context, id string, opts memory.DeleteOptions) (memory.Deletion, error) {
	path := fmt.Sprintf("%s&delete_linked=%t&dry_run=%t", memoryPath(id, ""), opts.Linked, opts.DryRun)
	return value(call[wire.Deletion](ctx, s, http.MethodDelete, path, nil))
}

func (s service) DeleteAll(ctx context.Context, req memory.DeleteAllRequest) (memory.Deletion, error) {
	body := wire.NewDeleteAllRequest(req)
	body.Scope = s.scope
	return value(call[wire.Deletion](ctx, s, http.MethodPost, "/v3/memories/delete/", body))
}

func (s service) Event(ctx context.Context, id string) (memory.Event, error) {
	return value(call[wire.Event](ctx, s, http.MethodGet, "/v1/event/"+segment(id)+"/", nil))
}

func (s service) Events(ctx context.Context, page memory.Paging) (memory.EventPage, error) {
	return value(call[wire.EventPage](ctx, s, http.MethodGet, "/v1/events/?"+pageQuery(page).Encode(), nil))
}

func (s service) Entities(ctx context.Context, req memory.EntitiesRequest) (memory.EntityPage, error) {
	query := pageQuery(req.Paging)
	query.Set("type", string(req.Type))
	query.Set("contains", req.Contains)
	return value(call[wire.EntityPage](ctx, s, http.MethodGet, "/v1/entities/?"+query.Encode(), nil))
}

func (s service) PlanTidy(ctx context.Context, req memory.TidyRequest) (memory.TidyPlan, error) {
	return call[memory.TidyPlan](ctx, s, http.MethodPost, "/v1/tidy/plan/", req)
}

func (s service) ApplyTidy(ctx context.Context, plan memory.TidyPlan) (memory.TidyPlan, error) {
	return call[memory.TidyPlan](ctx, s, http.MethodPost, "/v1/tidy/apply/", plan)
}

func (s service) Stats(ctx context.Context) (memory.Stats, error) {
	return call[memory.Stats](ctx, s, http.MethodGet, "/v1/stats/", nil)
}

func (s service) Jobs(ctx context.Context, page memory.Paging) (memory.JobPage, error) {
	return value(call[wire.JobPage](ctx, s, http.MethodGet, "/v1/jobs/?"+pageQuery(page).Encode(), nil))
}

func (s service) RetryJobs(ctx context.Context, ids ...string) (int, error) {
	reply, err := call[wire.Retried](ctx, s, http.MethodPost, "/v1/jobs/retry/", wire.RetryRequest{IDs: ids})
	return reply.Count, err
}

func (s service) Settings(ctx context.Context) (memory.Settings, error) {
	return value(call[wire.Settings](ctx, s, http.MethodGet, "/v1/settings/", nil))
}

func (s service) UpdateSettings(ctx context.Context, patch memory.SettingsPatch) (memory.Settings, error) {
	return value(call[wire.Settings](ctx, s, http.MethodPatch, "/v1/settings/", wire.NewSettingsPatch(patch)))
}

func (s service) ClaimProject(ctx context.Context, wanted, repository string) (string, error) {
	reply, err := call[wire.Claim](ctx, s, http.MethodPost, "/v1/projects/claim/", wire.ClaimRequest{Wanted: wanted, Repository: repository})
	return reply.App, err
}
