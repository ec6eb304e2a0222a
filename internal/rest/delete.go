package rest

import (
	"cmp"
	"strings"

	"github.com/loci/loci/internal/engine/auth"
	"github.com/loci/loci/internal/wire"
	"github.com/loci/loci/memory"
)

func deleteRoutes() []route {
	return []route{
		handle(route{method: "DELETE", path: "/v1/memories/{memory_id}/", access: auth.Write, name: "delete",
			summary: "Erase a memory, and what rests on it alone."}, deleteOne),
		handle(route{method: "DELETE", path: "/v1/memories/", access: auth.Write, strict: true, name: "delete_all",
			summary: "Erase every memory that matches. All four ids set to * erase all that the key can see."}, deleteAll),
		handle(route{method: "POST", path: "/v3/memories/delete/", access: auth.Write, strict: true, name: "delete_matching",
			summary: "Erase every memory that matches the filters in the body."}, deleteMatching),
		handle(route{method: "DELETE", path: "/v2/entities/{type}/{name}/", access: auth.Write, strict: true, name: "delete_entity",
			summary: "Erase a user, agent, app or run. An agent's users keep their memories unless user_id is given."}, deleteEntity),
	}
}

type deleteQuery struct {
	byID
	Linked bool `json:"delete_linked,omitempty" jsonschema:"Also erases the older memories that it superseded."`
	DryRun bool `json:"dry_run,omitempty" jsonschema:"Counts what would go, and erases nothing."`
}

func deleteOne(c *call, query deleteQuery, _ none) (wire.Deletion, error) {
	id, err := c.memoryID(query.byID)
	if err != nil {
		return wire.Deletion{}, err
	}
	opts := memory.DeleteOptions{Linked: query.Linked, DryRun: query.DryRun}
	deletion, err := c.Service.Delete(c.ctx, id, opts)
	return wire.NewDeletion(deletion, opts), err
}

func deleteMatching(c *call, _ none, body wire.DeleteAllRequest) (wire.Deletion, error) {
	return deleteAll(c, wire.DeleteAllRequest{}, body)
}

// deleteAll erases what both the query and the body match.
func deleteAll(c *call, query, body wire.DeleteAllRequest) (wire.Deletion, error) {
	header := strings.Join(c.r.Header.Values(wire.ScopeHeader), "&")
	if expected := cmp.Or(body.Scope, query.Scope, header); expected != header {
		return wire.Deletion{}, memory.Invalidf("the %s header did not arrive as it was sent, so nothing was deleted: let it through any proxy", wire.ScopeHeader)
	}
	a, b := query.Request(), body.Request()
	req := memory.DeleteAllRequest{Filter: wire.And(a.Filter, b.Filter), Everything: a.Everything || b.Everything, DryRun: a.DryRun || b.DryRun}
	// A key that is bound to a user does not stand in for the id that was forgotten.
	if req.Filter == nil && !req.Everything && header == "" {
		return wire.Deletion{}, memory.ErrNoOwner
	}
	return c.deleteAll(req)
}

func (c *call) deleteAll(req memory.DeleteAllRequest) (wire.Deletion, error) {
	deletion, err := c.Service.DeleteAll(c.ctx, req)
	return wire.NewDeletion(deletion, memory.DeleteOptions{DryRun: req.DryRun}), err
}

type entityDeletion struct {
	User   string `json:"user_id,omitempty" jsonschema:"Whose memories go with an agent, app or run: one user's, or * for all."`
	DryRun bool   `json:"dry_run,omitempty" jsonschema:"Counts what would go, and erases nothing."`
}

func deleteEntity(c *call, query entityDeletion, _ none) (wire.Deletion, error) {
	return c.deleteEntity(memory.EntityType(c.path("type")), c.path("name"), query)
}

func (c *call) deleteEntity(kind memory.EntityType, name string, query entityDeletion) (wire.Deletion, error) {
	req, err := wire.EntityDeletion(kind, name, query.User)
	if err != nil {
		return wire.Deletion{}, err
	}
	if kind == memory.EntityUser && c.Key.User != "" && c.Key.User != name {
		return wire.Deletion{}, memory.Errorf(memory.ErrNotFound, "this key knows no user %.60q", name)
	}
	req.DryRun = query.DryRun
	return c.deleteAll(req)
}
