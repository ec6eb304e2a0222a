// Package recall reads memories through the index: search, list, and the
// walks and look-ups that other engines build on.
package recall

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/loci/loci/internal/engine/models"
	"github.com/loci/loci/internal/filter"
	"github.com/loci/loci/internal/index"
	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/internal/store"
	"github.com/loci/loci/memory"
)

// Engine answers reads. It is safe for concurrent use.
type Engine struct {
	Store  *store.Store
	Index  *index.Cache
	Models *models.Models
	Zone   *time.Location // for dates in queries and filters
}

// LeftOutNotice tells a caller who named no user that users' memories would have matched.
const LeftOutNotice = `Memories that belong to a user were left out, because this call names no user_id. ` +
	`Name the user, or pass user_id "*" to cross users.`

// reach is where a read looks and what it admits there.
type reach struct {
	tenant     string
	partitions []string
	criteria   index.Criteria
	filter     *filter.Filter // nil for a whole scope
}

func criteriaOf(f *filter.Filter, view record.View) index.Criteria {
	c := index.Criteria{Owner: f.MatchOwner, View: view}
	if !f.OwnerOnly() {
		c.Match, c.ByKind = f.Match, f.OwnerAndTypeOnly()
	}
	return c
}

func (e *Engine) reach(ctx context.Context, scope memory.Scope, given memory.Filter, zone *time.Location, view record.View) (*reach, error) {
	f, err := filter.Compile(scope, given, zone)
	if err != nil {
		return nil, err
	}
	r := &reach{tenant: scope.TenantName(), criteria: criteriaOf(f, view), filter: f}
	var scan bool
	if r.partitions, scan = f.Partitions(); !scan {
		return r, nil
	}
	for _, hint := range f.Hints() {
		if err := e.widen(ctx, r, hint, f.CrossesUsers()); err != nil {
			return nil, err
		}
	}
	slices.Sort(r.partitions)
	r.partitions = slices.Compact(r.partitions)
	return r, nil
}

// widen adds the partitions that hold an owner which has hint's ids and which r admits.
func (e *Engine) widen(ctx context.Context, r *reach, hint memory.Owner, users bool) error {
	found := map[string]bool{}
	collect := func(o memory.Owner) bool {
		if r.criteria.Owner(o) {
			found[record.Partition(o)] = true
		}
		return true
	}
	err := e.Store.FindOwners(ctx, r.tenant, hint, false, collect)
	if err == nil && users {
		err = e.Store.FindOwners(ctx, r.tenant, hint, true, collect)
	}
	r.partitions = append(r.partitions, slices.Sorted(maps.Keys(found))...)
	return err
}

// visit calls fn with what r admits of one partition, unless that is nothing.
func (e *Engine) visit(ctx context.Context, r *reach, part string, fn func(*index.Partition, *index.Selection) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return e.Index.Read(ctx, r.tenant, part, func(p *index.Partition) error {
		selection := p.Select(r.criteria)
		if selection.Len() == 0 {
			return nil
		}
		return fn(p, selection)
	})
}

// Notices returns [LeftOutNotice] if a filter leaves out users' memories by naming no user.
func (e *Engine) Notices(ctx context.Context, scope memory.Scope, given memory.Filter) ([]string, error) {
	f, err := filter.Compile(scope, given, e.Zone)
	if err != nil {
		return nil, err
	}
	return e.notices(ctx, scope.TenantName(), f)
}

// notices goes by owners alone: loading other users' partitions for a hint would cost too much.
// A scope that is bound to a user is never userless, so it learns nothing of others.
func (e *Engine) notices(ctx context.Context, tenant string, f *filter.Filter) ([]string, error) {
	if !f.Userless() {
		return nil, nil
	}
	wider := f.AnyUser()
	for _, hint := range f.Hints() {
		found := false
		err := e.Store.FindOwners(ctx, tenant, hint, true, func(o memory.Owner) bool {
			found = wider.MatchOwner(o) && !f.MatchOwner(o)
			return !found
		})
		if err != nil {
			return nil, err
		}
		if found {
			return []string{LeftOutNotice}, nil
		}
	}
	return nil, nil
}
