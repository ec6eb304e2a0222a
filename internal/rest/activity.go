package rest

import (
	"github.com/loci/loci/internal/engine/auth"
	"github.com/loci/loci/internal/wire"
	"github.com/loci/loci/memory"
)

func activityRoutes() []route {
	return []route{
		handle(route{method: "GET", path: "/v1/event/{event_id}/", access: auth.Read, name: "event",
			summary: "Report how an add or a delete went."}, event),
		handle(route{method: "GET", path: "/v1/events/", access: auth.Read, name: "events",
			summary: "List events, newest first."}, events),
		handle(route{method: "GET", path: "/v1/entities/", access: auth.Read, name: "entities",
			summary: "List the users, agents, projects and runs that have memories: all of them, unless a page is asked for."}, entities),
		handle(route{method: "GET", path: "/v1/stats/", access: auth.Read, name: "stats",
			summary: "Count memories, and report on the health and cost of extraction."}, stats),
		handle(route{method: "GET", path: "/v1/jobs/", access: auth.Read, name: "jobs",
			summary: "List the background work that is waiting or has failed."}, jobs),
		handle(route{method: "POST", path: "/v1/jobs/retry/", access: auth.Write, name: "retry_jobs",
			summary: "Queue failed jobs again: all of them, if none is named."}, retryJobs),
	}
}

func event(c *call, _, _ none) (wire.Event, error) {
	e, err := c.Service.Event(c.ctx, c.path("event_id"))
	return wire.NewEvent(e), err
}

func events(c *call, query memory.Paging, _ none) (wire.EventPage, error) {
	found, err := c.Service.Events(c.ctx, query)
	page := wire.NewEventPage(found)
	c.link(&page.Pages, query)
	return page, err
}

type entitiesQuery struct {
	Type     memory.EntityType `json:"type,omitempty" jsonschema:"user, agent, app or run."`
	Contains string            `json:"contains,omitempty" jsonschema:"Part of the name, in any case."`
	memory.Paging
}

func entities(c *call, query entitiesQuery, _ none) (wire.EntityPage, error) {
	found, err := c.Service.Entities(c.ctx, memory.EntitiesRequest(query))
	page := wire.NewEntityPage(found)
	if query.Paging != (memory.Paging{}) {
		c.link(&page.Pages, query.Paging)
	}
	return page, err
}

func stats(c *call, query wire.Owner, _ none) (memory.Stats, error) {
	caller, err := c.Narrow(query.Scope())
	if err != nil {
		return memory.Stats{}, err
	}
	return caller.Service.Stats(c.ctx)
}

func jobs(c *call, query memory.Paging, _ none) (wire.JobPage, error) {
	found, err := c.Service.Jobs(c.ctx, query)
	page := wire.NewJobPage(found)
	c.link(&page.Pages, query)
	return page, err
}

func retryJobs(c *call, _ none, body wire.RetryRequest) (wire.Retried, error) {
	count, err := c.Service.RetryJobs(c.ctx, body.IDs...)
	return wire.Retried{Count: count}, err
}
