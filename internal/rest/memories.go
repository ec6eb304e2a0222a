package rest

import (
	"cmp"
	"strconv"

	"github.com/loci/loci/internal/engine/auth"
	"github.com/loci/loci/internal/wire"
	"github.com/loci/loci/memory"
)

func memoryRoutes() []route {
	return []route{
		handle(route{method: "POST", path: "/v3/memories/add/", access: auth.Write, name: "add",
			summary: "Store a conversation, a note or an agent's run. It is searchable when this returns; facts may follow."}, add),
		handle(route{method: "POST", path: "/v3/memories/search/", access: auth.Read, name: "search", replies: shapes(wire.Results{}),
			summary: "Find the memories that best answer a query."}, search),
		handle(route{method: "POST", path: "/v3/memories/context/", access: auth.Read, name: "context",
			summary: "Get dated, cited memories as one block for a prompt, within a token budget."}, contextBlock),
		handle(route{method: "POST", path: "/v3/memories/", access: auth.Read, name: "list", replies: shapes(wire.Page{}),
			summary: "List memories, newest first."}, list),
		handle(route{method: "GET", path: "/v1/memories/{memory_id}/", access: auth.Read, name: "get",
			summary: "Get one memory, even if it is expired or superseded."}, get),
		handle(route{method: "GET", path: "/v1/memories/{memory_id}/history/", access: auth.Read, name: "history",
			summary: "List a memory's changes, oldest first."}, history),
		handle(route{method: "GET", path: "/v1/memories/{memory_id}/sources/", access: auth.Read, name: "sources",
			summary: "Show the words that a memory came from, and what became of it."}, sources),
		handle(route{method: "GET", path: "/v1/memories/{memory_id}/steps/", access: auth.Read, name: "steps",
			summary: "Outline a procedure: its objective, and a page of its steps without their results."}, steps),
		handle(route{method: "GET", path: "/v1/memories/{memory_id}/steps/{number}/", access: auth.Read, name: "step",
			summary: "Get one step of a procedure, counted from 1, with nothing cut."}, step),
	}
}

func add(c *call, _ none, body wire.AddRequest) (wire.Added, error) {
	req, notices, err := body.Request(c.zone())
	if err != nil {
		return wire.Added{}, err
	}
	event, err := c.Service.Add(c.ctx, req)
	event.Notices = append(event.Notices, notices...)
	return wire.NewAdded(event), err
}

// refuseTopLevelIDs is Mem0's rule for its current search and list.
func refuseTopLevelIDs(owner wire.Owner) error {
	if owner == (wire.Owner{}) {
		return nil
	}
	return memory.Invalidf(`top-level user_id, agent_id, app_id and run_id are not taken here: put them in filters, as in {"filters": {"user_id": "ana"}}`)
}

// pickedResults and pickedPage are replies whose items may hold only the keys that were asked for.
type (
	pickedResults struct {
		Results any `json:"results"`
		wire.Notes
	}
	pickedPage struct {
		wire.Pages
		pickedResults
	}
)

func search(c *call, _ none, body wire.SearchRequest) (pickedResults, error) {
	if err := refuseTopLevelIDs(body.Owner); err != nil {
		return pickedResults{}, err
	}
	return c.search(body)
}

func (c *call) search(body wire.SearchRequest) (reply pickedResults, err error) {
	req, err := body.Request(c.zone())
	if err != nil {
		return reply, err
	}
	found, err := c.Service.Search(c.ctx, req)
	if err != nil {
		return reply, err
	}
	results := wire.NewResults(found)
	reply.Notes = results.Notes
	for i, hit := range results.Results {
		results.Results[i].Text = excerpt(hit.Text, body.MaxChars)
	}
	reply.Results, err = wire.Pick(results.Results, body.Fields)
	return reply, err
}

func contextBlock(c *call, _ none, body wire.ContextRequest) (memory.Block, error) {
	req, err := body.Request(c.zone())
	if err != nil {
		return memory.Block{}, err
	}
	service := c.Service
	if body.Resume { // it reads the agent and the run from the scope
		caller, err := c.Narrow(body.Scope())
		if err != nil {
			return memory.Block{}, err
		}
		service = caller.Service
	}
	block, err := service.Context(c.ctx, req)
	return wire.NewBlock(block), err
}

func list(c *call, query memory.Paging, body wire.ListRequest) (pickedPage, error) {
	if err := refuseTopLevelIDs(body.Owner); err != nil {
		return pickedPage{}, err
	}
	return c.list(query, body)
}

// list returns a page; the paging of the query wins over that of the body.
func (c *call) list(query memory.Paging, body wire.ListRequest) (reply pickedPage, err error) {
	body.Paging = memory.Paging{Page: cmp.Or(query.Page, body.Page), PageSize: cmp.Or(query.PageSize, body.PageSize)}
	found, err := c.Service.List(c.ctx, body.Request())
	if err != nil {
		return reply, err
	}
	page := wire.NewPage(found)
	reply.Pages, reply.Notes = page.Pages, page.Notes
	c.link(&reply.Pages, body.Paging)
	for i, m := range page.Results {
		page.Results[i].Text = excerpt(m.Text, body.MaxChars)
	}
	reply.Results, err = wire.Pick(page.Results, body.Fields)
	return reply, err
}

func get(c *call, query byID, _ none) (wire.Memory, error) {
	id, err := c.memoryID(query)
	if err != nil {
		return wire.Memory{}, err
	}
	m, err := c.Service.Get(c.ctx, id)
	return wire.NewMemory(m), err
}

func history(c *call, query byID, _ none) (wire.History, error) {
	id, err := c.memoryID(query)
	if err != nil {
		return nil, err
	}
	return wire.ReadHistory(c.ctx, c.Service, id)
}

func sources(c *call, query byID, _ none) (wire.Trace, error) {
	id, err := c.memoryID(query)
	if err != nil {
		return wire.Trace{}, err
	}
	trace, err := c.Service.Trace(c.ctx, id)
	return wire.NewTrace(trace), err
}

func step(c *call, query byID, _ none) (memory.Step, error) {
	id, err := c.memoryID(query)
	if err != nil {
		return memory.Step{}, err
	}
	number, err := strconv.Atoi(c.path("number"))
	if err != nil {
		return memory.Step{}, memory.Invalidf("a step's number must be a whole number, not %.60q", c.path("number"))
	}
	return c.Service.Step(c.ctx, id, number)
}
