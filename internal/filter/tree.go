package filter

import (
	"cmp"
	"slices"

	"github.com/loci/loci/internal/record"
)

// node is a condition, or an AND or OR of nodes. NOT is pushed down to the conditions,
// and alternatives are never multiplied out, so every walk is linear in the filter's size.
type node struct {
	leaf     *condition
	or       bool
	children []node
}

func allOf(nodes ...node) node { return group(false, nodes) }
func anyOf(nodes ...node) node { return group(true, nodes) }

func group(or bool, nodes []node) node {
	n := node{or: or}
	for _, child := range nodes {
		if child.leaf == nil && child.or == or {
			n.children = append(n.children, child.children...)
		} else {
			n.children = append(n.children, child)
		}
	}
	if len(n.children) == 1 {
		return n.children[0]
	}
	// Fields are numbered from cheap to dear, so the cheap tests come first.
	slices.SortStableFunc(n.children, func(a, b node) int { return cmp.Compare(a.cost(), b.cost()) })
	return n
}

func (n node) cost() field {
	if n.leaf != nil {
		return n.leaf.field
	}
	if len(n.children) == 0 {
		return 0
	}
	return n.children[len(n.children)-1].cost()
}

// negate returns the opposite of n. Nothing under a NOT names an owner, not even under two.
func (n node) negate() node {
	if n.leaf != nil {
		c := *n.leaf
		c.negated, c.namesOwner = !c.negated, false
		return node{leaf: &c}
	}
	opposite := node{or: !n.or, children: make([]node, len(n.children))}
	for i, child := range n.children {
		opposite.children[i] = child.negate()
	}
	return opposite
}

// verdict is the best that any alternative of a node achieves.
type verdict uint8

const (
	unmatched verdict = iota
	matched
	matchedUser // by an alternative that names the user
)

// eval takes conditions on fields outside known to hold. An OR stops once it has enough.
func (n *node) eval(h *record.Head, known fieldSet, enough verdict) verdict {
	if c := n.leaf; c != nil {
		switch {
		case known&c.field.set() != 0 && c.holds(h) == c.negated:
			return unmatched
		case c.namesUser():
			return matchedUser
		}
		return matched
	}
	best := matched
	if n.or {
		best = unmatched
	}
	for i := range n.children {
		v := n.children[i].eval(h, known, enough)
		if n.or && v >= enough || !n.or && v == unmatched {
			return v
		}
		if best = max(best, v); best == matchedUser {
			enough = matched
		}
	}
	return best
}

// always reports whether every alternative, taken with the ANDs around it, has a condition that passes test.
func (n node) always(test func(*condition) bool) bool {
	if n.leaf != nil {
		return test(n.leaf)
	}
	for _, child := range n.children {
		if child.always(test) != n.or {
			return !n.or
		}
	}
	return n.or
}

func (n node) each(visit func(*condition)) {
	if n.leaf != nil {
		visit(n.leaf)
	}
	for _, child := range n.children {
		child.each(visit)
	}
}

// fixed returns the one value that a field has in every match, or "".
func (n node) fixed(f field) string {
	if c := n.leaf; c != nil {
		if c.field == f && c.op == opIn && !c.negated && len(c.strings) == 1 {
			return c.text
		}
		return ""
	}
	common := ""
	for i, child := range n.children {
		id := child.fixed(f)
		if !n.or && id != "" {
			return id
		}
		if n.or && i > 0 && id != common {
			return ""
		}
		common = id
	}
	return common
}
