package filter

import (
	"maps"
	"slices"

	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/memory"
)

// maxHints is where one broad look-up becomes cheaper than many narrow ones.
const maxHints = 32

// Hints is [Filter.Hint] for alternatives: every match has all the ids of at least one.
func (f *Filter) Hints() []memory.Owner {
	hint := f.Hint()
	if hints := f.root.hints(); hint == (memory.Owner{}) && len(hints) > 0 && len(hints) <= maxHints {
		return hints
	}
	return []memory.Owner{hint}
}

// hints is nil if some alternative gives no id.
func (n node) hints() []memory.Owner {
	var hints []memory.Owner
	if c := n.leaf; c != nil && c.field.isOwner() && c.op == opIn && c.namesOwner {
		for _, id := range slices.Sorted(maps.Keys(c.strings)) {
			var hint memory.Owner
			*c.field.of(&hint) = id
			hints = append(hints, hint)
		}
	}
	for _, child := range n.children {
		some := child.hints()
		switch {
		case n.or && some == nil:
			return nil
		case n.or:
			hints = append(hints, some...)
		case hints == nil || some != nil && len(some) < len(hints):
			hints = some
		}
	}
	return hints
}

// CrossesUsers reports whether memories can match whose user the filter does not mention.
func (f *Filter) CrossesUsers() bool {
	return f.admits(&record.Head{Owner: memory.Owner{User: unmentioned}}, fieldUser.set())
}

// No id holds a NUL, so this stands for every id that a filter does not mention.
const unmentioned = "\x00"
