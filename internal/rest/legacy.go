package rest

import (
	"cmp"
	"strings"

	"github.com/loci/loci/internal/engine/auth"
	"github.com/loci/loci/internal/wire"
	"github.com/loci/loci/memory"
)

// legacyRoutes are Mem0's older ones, which its older clients and several current integrations still call.
func legacyRoutes() []route {
	lists, hits := shapes([]wire.Memory{}, wire.Page{}, wrapped[[]wire.Memory]{}), shapes([]wire.Hit{}, wrapped[[]wire.Hit]{})
	return []route{
		handle(route{method: "POST", path: "/v1/memories/", access: auth.Write, legacy: true, name: "add_v1",
			replies: shapes([]wire.Result{}, []wire.Added{}, wrapped[[]wire.Result]{}, wrapped[[]wire.Added]{}),
			summary: "Add. The reply lists the results or, while facts are awaited, the event."}, addV1),
		handle(route{method: "GET", path: "/v1/memories/", access: auth.Read, legacy: true, name: "list_v1", replies: lists,
			summary: "List. The reply is a page only when both page and page_size are given."}, listV1),
		handle(route{method: "POST", path: "/v2/memories/", access: auth.Read, legacy: true, name: "list_v2", replies: lists,
			summary: "List. The reply is a page only when both page and page_size are given."}, listV2),
		handle(route{method: "POST", path: "/v1/memories/search/", access: auth.Read, legacy: true, name: "search_v1", replies: hits,
			summary: "Search, with ids at the top level."}, searchLegacy),
		handle(route{method: "POST", path: "/v2/memories/search/", access: auth.Read, legacy: true, name: "search_v2", replies: hits,
			summary: "Search, with ids in filters or at the top level."}, searchLegacy),
		handle(route{method: "DELETE", path: "/v1/entities/{type}/{id}/", access: auth.Write, legacy: true, strict: true, name: "delete_entity_v1",
			summary: "Delete an entity by its numeric id."}, deleteEntityByID),
	}
}

type outputFormat struct {
	Format string `json:"output_format,omitempty" jsonschema:"v1.1 puts the list under results."`
}

// wrapped is a list in the output format v1.1.
type wrapped[List any] struct {
	Results   List     `json:"results"`
	Relations []string `json:"relations" jsonschema:"Always empty."`
	wire.Notes
}

// shape returns a list in the format that was asked for. A bare one has no room for notices, so they go in a header.
func (f outputFormat) shape(c *call, list any, notes wire.Notes) any {
	if f.Format == "v1.1" {
		return wrapped[any]{list, []string{}, notes}
	}
	if notes.Notice != "" {
		c.w.Header().Set("X-Mem0-Notice-Message", strings.Map(func(r rune) rune {
			if r < ' ' || r > '~' {
				return '?'
			}
			return r
		}, notes.Notice))
	}
	return list
}

type addV1Body struct {
	wire.AddRequest
	outputFormat
}

func addV1(c *call, _ none, body addV1Body) (any, error) {
	added, err := add(c, none{}, body.AddRequest)
	if added.Results != nil {
		return body.shape(c, added.Results, added.Notes), err
	}
	return body.shape(c, []wire.Added{added}, added.Notes), err
}

type listLegacy struct {
	wire.ListRequest
	Limit int `json:"limit,omitempty" jsonschema:"The most to return when no page is asked for."`
	outputFormat
}

func listV1(c *call, query listLegacy, _ none) (any, error) { return listV2(c, memory.Paging{}, query) }

// maxBareList bounds a list that has no pages. Past it the request fails, since a bare list cannot say that it was cut.
const maxBareList = 10 * memory.MaxPageSize

func listV2(c *call, query memory.Paging, body listLegacy) (any, error) {
	number, size := cmp.Or(query.Page, body.Page), cmp.Or(query.PageSize, body.PageSize)
	if number == 0 && size == 0 && body.Limit == 0 {
		all, notices, err := c.listAll(body.Request())
		if err != nil {
			return nil, err
		}
		picked, err := wire.Pick(all, body.Fields)
		return body.shape(c, picked, wire.NewNotes(notices)), err
	}
	page, err := c.list(memory.Paging{Page: number, PageSize: cmp.Or(size, body.Limit)}, body.ListRequest)
	if number != 0 && size != 0 {
		return page, err
	}
	return body.shape(c, page.Results, page.Notes), err
}

func (c *call) listAll(req memory.ListRequest) (all []wire.Memory, notices []string, err error) {
	all, seen := []wire.Memory{}, map[string]bool{}
	for req.Paging = (memory.Paging{Page: 1, PageSize: memory.MaxPageSize}); ; req.Page++ {
		page, err := c.Service.List(c.ctx, req)
		if err != nil {
			return nil, nil, err
		}
		if page.Count > maxBareList {
			return nil, nil, memory.Invalidf("%d memories match, and a list without pages holds at most %d: give page and page_size", page.Count, maxBareList)
		}
		for _, m := range page.Memories {
			if !seen[m.ID] { // an add in between shifts the pages
				seen[m.ID], all = true, append(all, wire.NewMemory(m))
			}
		}
		if req.Page*req.PageSize >= page.Count {
			return all, page.Notices, nil
		}
	}
}

type searchLegacyBody struct {
	wire.SearchRequest
	outputFormat
}

func searchLegacy(c *call, _ none, body searchLegacyBody) (any, error) {
	found, err := c.search(body.SearchRequest)
	return body.shape(c, found.Results, found.Notes), err
}

func deleteEntityByID(c *call, query entityDeletion, _ none) (wire.Deletion, error) {
	kind, id := memory.EntityType(c.path("type")), c.path("id")
	if strings.Trim(id, "0123456789") != "" {
		return wire.Deletion{}, memory.Invalidf("an entity's id is a whole number, not %.60q: to delete by name, use /v2/entities/", id)
	}
	all, err := c.Service.Entities(c.ctx, memory.EntitiesRequest{Type: kind})
	if err != nil {
		return wire.Deletion{}, err
	}
	for _, entity := range all.Entities {
		if entity.ID == id {
			return c.deleteEntity(kind, entity.Name, query)
		}
	}
	return wire.Deletion{}, memory.Errorf(memory.ErrNotFound, "no %s has the id %.60s: /v1/entities/ lists them", kind, id)
}
