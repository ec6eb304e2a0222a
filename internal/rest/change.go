package rest

import (
	"fmt"

	"github.com/loci/loci/internal/engine/auth"
	"github.com/loci/loci/internal/engine/curate"
	"github.com/loci/loci/internal/wire"
	"github.com/loci/loci/memory"
)

func changeRoutes() []route {
	return []route{
		handle(route{method: "PUT", path: "/v1/memories/{memory_id}/", access: auth.Write, name: "update",
			summary: "Change the fields that are given, and leave the others."}, update),
		handle(route{method: "POST", path: "/v1/memories/{memory_id}/supersede/", access: auth.Write, name: "supersede",
			summary: "Mark a memory as replaced by another."}, supersede),
		handle(route{method: "POST", path: "/v1/memories/{memory_id}/restore/", access: auth.Write, name: "restore",
			summary: "Make a superseded or expired memory current again."}, restore),
		handle(route{method: "PUT", path: "/v1/batch/", access: auth.Write, name: "batch_update",
			summary: "Change up to 1000 memories: all of them or, if one fails, none."}, updateBatch),
		handle(route{method: "DELETE", path: "/v1/batch/", access: auth.Write, name: "batch_delete",
			summary: "Erase up to 1000 memories: all of them or, if one is not found, none."}, deleteBatch),
		handle(route{method: "POST", path: "/v1/tidy/plan/", access: auth.Read, name: "plan_tidy",
			summary: "Find duplicates, conflicts and stale notes, and change nothing."}, planTidy),
		handle(route{method: "POST", path: "/v1/tidy/apply/", access: auth.Write, name: "apply_tidy",
			summary: "Carry out a plan's actions; restore undoes each."}, applyTidy),
	}
}

func update(c *call, query byID, body wire.Patch) (wire.Memory, error) {
	id, err := c.memoryID(query)
	if err != nil {
		return wire.Memory{}, err
	}
	patch, err := body.Request(c.zone())
	if err != nil {
		return wire.Memory{}, err
	}
	m, err := c.Service.Update(c.ctx, id, patch)
	return wire.NewMemory(m), err
}

func supersede(c *call, query byID, body wire.SupersedeRequest) (wire.Memory, error) {
	id, err := c.memoryID(query)
	if err != nil {
		return wire.Memory{}, err
	}
	m, err := c.Service.Supersede(c.ctx, id, body.By)
	return wire.NewMemory(m), err
}

func restore(c *call, query byID, _ none) (wire.Memory, error) {
	id, err := c.memoryID(query)
	if err != nil {
		return wire.Memory{}, err
	}
	m, err := c.Service.Restore(c.ctx, id)
	return wire.NewMemory(m), err
}

type batchItem struct {
	ID string `json:"memory_id"`
}

func (b batchItem) id() string { return b.ID }

type batchUpdate struct {
	batchItem
	wire.Patch
}

type batch[Item interface{ id() string }] struct {
	Memories []Item `json:"memories"`
}

func (b batch[Item]) ids() ([]string, error) {
	if len(b.Memories) == 0 || len(b.Memories) > memory.MaxBatch {
		return nil, memory.Invalidf("memories must hold from 1 to %d items, not %d", memory.MaxBatch, len(b.Memories))
	}
	ids := make([]string, len(b.Memories))
	for i, item := range b.Memories {
		var err error
		if ids[i], err = wholeID(item.id()); err != nil {
			return nil, fmt.Errorf("memories[%d]: %w", i, err)
		}
	}
	return ids, nil
}

func updateBatch(c *call, _ none, body batch[batchUpdate]) (wire.Message, error) {
	ids, err := body.ids()
	if err != nil {
		return wire.Message{}, err
	}
	edits := make([]curate.Edit, len(ids))
	for i, item := range body.Memories {
		edits[i].ID = ids[i]
		if edits[i].Patch, err = item.Request(c.zone()); err != nil {
			return wire.Message{}, fmt.Errorf("memories[%d]: %w", i, err)
		}
	}
	updated, err := c.server.Engine.Curate.UpdateMany(c.ctx, c.Scope, edits)
	return wire.Message{Text: fmt.Sprintf("Successfully updated %d memories.", len(updated))}, err
}

func deleteBatch(c *call, _ none, body batch[batchItem]) (wire.Deletion, error) {
	ids, err := body.ids()
	if err != nil {
		return wire.Deletion{}, err
	}
	deletion, err := c.server.Engine.Curate.DeleteMany(c.ctx, c.Scope, ids, memory.DeleteOptions{})
	return wire.NewDeletion(deletion, memory.DeleteOptions{}), err
}

type planQuery struct {
	Limit int `json:"limit,omitempty" jsonschema:"Gives at most so many actions, and so many suggestions."`
}

type planReply struct {
	memory.TidyPlan
	Omitted int `json:"omitted,omitempty" jsonschema:"How many actions and suggestions the limit left out."`
}

func planTidy(c *call, query planQuery, body memory.TidyRequest) (reply planReply, err error) {
	reply.TidyPlan, err = c.Service.PlanTidy(c.ctx, body)
	for _, list := range []*[]memory.TidyAction{&reply.Actions, &reply.Suggestions} {
		if over := len(*list) - query.Limit; query.Limit > 0 && over > 0 {
			*list, reply.Omitted = (*list)[:query.Limit], reply.Omitted+over
		}
	}
	return reply, err
}

func applyTidy(c *call, _ none, body memory.TidyPlan) (memory.TidyPlan, error) {
	return c.Service.ApplyTidy(c.ctx, body)
}
