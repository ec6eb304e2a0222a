package stats

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"slices"

	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/internal/text"
	"github.com/loci/loci/memory"
)

const (
	probeOwners = 10 // tried in search of one who has a memory to show
	probeTokens = 32
)

// Probe picks one of the scope's memories at random, and tries to read it as
// others, in every way that a caller can. It writes nothing, and makes no check
// if the scope is empty.
func (e *Engine) Probe(ctx context.Context, scope memory.Scope) (memory.Isolation, error) {
	result := memory.Isolation{Leaks: []string{}}
	owners, err := e.owners(ctx, scope)
	if err != nil {
		return result, err
	}
	mathrand.Shuffle(len(owners), func(i, j int) { owners[i], owners[j] = owners[j], owners[i] })
	for _, o := range owners[:min(len(owners), probeOwners)] {
		own := scopeOf(scope.TenantName(), o)
		page, err := e.For(own).List(ctx, memory.ListRequest{Paging: memory.Paging{PageSize: 1}})
		if err != nil {
			return result, err
		}
		if len(page.Memories) > 0 {
			target := page.Memories[0]
			return e.tryStrangers(ctx, target, strangers(scopeOf(own.Tenant, target.Owner), owners))
		}
	}
	return result, nil
}

func scopeOf(tenant string, o memory.Owner) memory.Scope {
	return memory.Scope{Tenant: tenant, User: o.User, Agent: o.Agent, App: o.App, Run: o.Run}
}

type stranger struct {
	who   string
	scope memory.Scope
}

// strangers returns callers who have as much in common with an owner as they can without being it.
func strangers(own memory.Scope, owners []memory.Owner) []stranger {
	abroad, another, userless := own, own, own
	abroad.Tenant, another.User, userless.User = "probe-"+rand.Text(), "probe-"+rand.Text(), ""
	found := []stranger{{"the same ids in another tenant", abroad}, {"another user", another}}
	if own.User != "" && userless.Owner() != (memory.Owner{}) {
		found = append(found, stranger{"a caller who names no user", userless})
	}
	if i := slices.IndexFunc(owners, func(o memory.Owner) bool {
		return record.Partition(o) != record.Partition(own.Owner()) && !scopeOf(own.Tenant, o).Holds(own.Owner())
	}); i >= 0 {
		found = append(found, stranger{"another owner in the store", scopeOf(own.Tenant, owners[i])})
	}
	return found
}

func (e *Engine) tryStrangers(ctx context.Context, target memory.Memory, strangers []stranger) (memory.Isolation, error) {
	result := memory.Isolation{Leaks: []string{}}
	for _, s := range strangers {
		for _, way := range waysToRead(ctx, e.For(s.scope), target) {
			seen, err := way.read()
			if err != nil && !errors.Is(err, memory.ErrNotFound) && !errors.Is(err, memory.ErrForbidden) {
				return result, fmt.Errorf("%s: %w", way.name, err)
			}
			if result.Checks++; seen {
				result.Leaks = append(result.Leaks, way.name+" as "+s.who)
			}
		}
	}
	return result, nil
}

type way struct {
	name string
	read func() (seen bool, err error)
}

func waysToRead(ctx context.Context, service memory.Service, target memory.Memory) []way {
	// One alternative asks for the memory itself, and the other for its whole kind.
	everything := memory.Filter{"OR": []any{map[string]any{"memory_ids": []any{target.ID}}, map[string]any{"memory_type": string(target.Type)}}}
	return []way{
		{"get", func() (bool, error) {
			_, err := service.Get(ctx, target.ID)
			return err == nil, err
		}},
		{"history", func() (bool, error) {
			changes, err := service.History(ctx, target.ID)
			return len(changes) > 0, err
		}},
		{"list", func() (bool, error) {
			page, err := service.List(ctx, memory.ListRequest{Filter: memory.Filter{"memory_ids": []any{target.ID}}})
			return len(page.Memories) > 0, err
		}},
		{"search", func() (bool, error) {
			found, err := service.Search(ctx, memory.SearchRequest{Query: "? " + text.Truncate(target.Text, probeTokens), Filter: everything})
			return slices.ContainsFunc(found.Hits, func(hit memory.Hit) bool { return hit.ID == target.ID }), err
		}},
	}
}
