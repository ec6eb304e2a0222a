package curate

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/internal/store"
	"github.com/loci/loci/memory"
)

var entityTypes = []memory.EntityType{memory.EntityUser, memory.EntityAgent, memory.EntityApp, memory.EntityRun}

// Entities implements [memory.Service].
func (e *Engine) Entities(ctx context.Context, scope memory.Scope, req memory.EntitiesRequest) (page memory.EntityPage, err error) {
	if req.Type != "" && !slices.Contains(entityTypes, req.Type) {
		return page, memory.Invalidf("unknown entity type %.40q: use user, agent, app or run", string(req.Type))
	}
	offset, size, err := req.Bounds()
	if err != nil {
		return page, err
	}
	var holdings []store.Holding
	if err := e.Store.Read(ctx, scope.TenantName(), func(tx *store.Tx) (err error) {
		holdings, err = tx.Holdings(memory.Owner{User: scope.User, Agent: scope.Agent, Run: scope.Run})
		return err
	}); err != nil {
		return page, err
	}
	holdings = slices.DeleteFunc(holdings, func(h store.Holding) bool { return h.Memories == 0 || !scope.Holds(h.Owner) })

	page = memory.EntityPage{Entities: []memory.Entity{}, Totals: map[memory.EntityType]int{}}
	for i, kind := range entityTypes {
		byName := tally(holdings, func(o memory.Owner) string { return [...]string{o.User, o.Agent, o.App, o.Run}[i] })
		if page.Totals[kind] = len(byName); req.Type != "" && req.Type != kind {
			continue
		}
		for _, name := range slices.Sorted(maps.Keys(byName)) {
			if !strings.Contains(strings.ToLower(name), strings.ToLower(req.Contains)) {
				continue
			}
			if page.Count++; req.Paging == (memory.Paging{}) || page.Count > offset && page.Count <= offset+size {
				entity := byName[name]
				// 53 bits survive JavaScript's numbers.
				entity.ID, entity.Type, entity.Name = strconv.FormatInt(record.Digest(string(kind), name)>>10, 10), kind, name
				page.Entities = append(page.Entities, entity)
			}
		}
	}
	return page, nil
}

// tally sums holdings by one of their ids.
func tally(holdings []store.Holding, id func(memory.Owner) string) map[string]memory.Entity {
	byName := map[string]memory.Entity{}
	for _, h := range holdings {
		name := id(h.Owner)
		entity, known := byName[name]
		if !known || h.CreatedAt.Before(entity.CreatedAt) {
			entity.CreatedAt = h.CreatedAt
		}
		if h.UpdatedAt.After(entity.UpdatedAt) {
			entity.UpdatedAt = h.UpdatedAt
		}
		entity.Memories += h.Memories
		byName[name] = entity
	}
	delete(byName, "")
	return byName
}
