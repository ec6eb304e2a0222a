// Package filter compiles and evaluates Mem0's filter language. It is the one
// evaluator behind list, search, delete-all and export.
package filter

import (
	"maps"
	"slices"
	"time"

	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/memory"
)

// Filter is a scope and a caller's filter, compiled. It is safe for concurrent use.
type Filter struct {
	root    node
	tested  fieldSet
	anyUser bool
}

// Compile joins a scope and a filter, so that the filter can only narrow the scope.
// Dates with no offset are read in zone, or in UTC if that is nil.
//
// It returns [memory.ErrNoOwner] unless the scope, or every alternative of the filter,
// names an owner, and a [memory.ErrInvalid] for anything that it does not understand.
func Compile(scope memory.Scope, f memory.Filter, zone *time.Location) (*Filter, error) {
	if zone == nil {
		zone = time.UTC
	}
	p := parser{zone: zone}
	given, err := p.clauses(f, 1)
	if err != nil {
		return nil, err
	}
	if scope.Owner() == (memory.Owner{}) && !given.always(func(c *condition) bool { return c.namesOwner }) {
		return nil, memory.ErrNoOwner
	}
	compiled := &Filter{root: allOf(append(scopeNodes(scope), given)...)}
	compiled.root.each(func(c *condition) { compiled.tested |= c.field.set() })
	return compiled, nil
}

func scopeNodes(scope memory.Scope) []node {
	var nodes []node
	owner := scope.Owner()
	for _, f := range ownerFields {
		id := *f.of(&owner)
		if id == "" {
			continue
		}
		c := &condition{field: f, op: opIn, namesOwner: true}
		if c.addString(id); id == memory.Any {
			c.op = opExists
		}
		n := node{leaf: c}
		if f == fieldApp && scope.WithGlobal {
			n = anyOf(n, allOf(exists(fieldApp).negate(), exists(fieldUser)))
		}
		nodes = append(nodes, n)
	}
	return nodes
}

func exists(f field) node { return node{leaf: &condition{field: f, op: opExists}} }

// Match reports whether a memory passes.
func (f *Filter) Match(h *record.Head) bool { return f.admits(h, allFields) }

// admits reports whether a memory could pass when only the known fields of h are looked at.
func (f *Filter) admits(h *record.Head, known fieldSet) bool {
	if h.User != "" && !f.anyUser {
		return f.root.eval(h, known, matchedUser) == matchedUser
	}
	return f.root.eval(h, known, matched) != unmatched
}

// OwnerOnly reports whether only the four ids are tested, so that MatchOwner is the whole answer.
func (f *Filter) OwnerOnly() bool { return f.tested&^ownerSet == 0 }

// OwnerAndTypeOnly reports whether nothing but the four ids and memory_type is tested.
func (f *Filter) OwnerAndTypeOnly() bool { return f.tested&^(ownerSet|fieldType.set()) == 0 }

// MatchOwner is false only if no memory of that owner can match.
func (f *Filter) MatchOwner(o memory.Owner) bool { return f.admits(&record.Head{Owner: o}, ownerSet) }

// Partitions returns the partitions that the filter names and that can hold matches.
// If scan is true others can too: ask the store which hold an owner that passes MatchOwner.
func (f *Filter) Partitions() (names []string, scan bool) {
	var known fieldSet
	for _, field := range ownerFields {
		// A partition of this kind holds owners with this id and none of the ids before it.
		known |= field.set()
		ids := map[string]struct{}{}
		f.root.each(func(c *condition) {
			if c.field == field {
				maps.Copy(ids, c.strings)
			}
		})
		var h record.Head
		id := field.of(&h.Owner)
		for *id = range ids {
			if *id != memory.Any && f.admits(&h, known) {
				names = append(names, record.Partition(h.Owner))
			}
		}
		*id = unmentioned
		scan = scan || f.admits(&h, known)
	}
	slices.Sort(names)
	return names, scan
}

// Hint returns the ids that every match has, with "" for those that are not fixed.
func (f *Filter) Hint() memory.Owner {
	var hint memory.Owner
	for _, field := range ownerFields {
		*field.of(&hint) = f.root.fixed(field)
	}
	return hint
}

// Userless reports whether some alternative names no user, and so leaves users' memories out.
func (f *Filter) Userless() bool { return !f.anyUser && !f.root.always((*condition).namesUser) }

// AnyUser returns the filter without the rule that an alternative must name a user to
// match a user's memory. It is for telling a caller what was left out, never for results.
func (f *Filter) AnyUser() *Filter { return &Filter{root: f.root, tested: f.tested, anyUser: true} }

// NamesType reports whether the filter mentions memory_type or memory_ids.
func (f *Filter) NamesType() bool { return f.tested&(fieldType.set()|fieldID.set()) != 0 }
