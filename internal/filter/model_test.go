package filter

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/memory"
)

// alternative is one row of a filter multiplied out: the naive model that Compile is held to.
type alternative struct {
	holds                 func(*record.Head) bool
	namesUser, namesOwner bool
}

var idNames = []string{"user_id", "agent_id", "app_id", "run_id"}

func idsOf(o memory.Owner) []string { return []string{o.User, o.Agent, o.App, o.Run} }

func randomFilter(r *rand.Rand, depth int) (memory.Filter, []alternative) {
	if depth == 0 || r.IntN(4) == 0 {
		i, id := max(0, r.IntN(6)-2), []string{"x", "y"}[r.IntN(2)]
		leaf := func(value any, positive bool, test func(string) bool) (memory.Filter, []alternative) {
			holds := func(h *record.Head) bool { return test(idsOf(h.Owner)[i]) }
			return memory.Filter{idNames[i]: value}, []alternative{{holds, positive && i == 0, positive}}
		}
		switch r.IntN(8) {
		case 0:
			return memory.Filter{"pinned": true}, []alternative{{holds: func(h *record.Head) bool { return h.Flags != 0 }}}
		case 1:
			return leaf("*", true, func(s string) bool { return s != "" })
		case 2:
			return leaf(memory.Filter{"ne": id}, false, func(s string) bool { return s != id })
		case 3:
			return leaf(memory.Filter{"in": []string{id, "z"}}, true, func(s string) bool { return s == id || s == "z" })
		case 4:
			return leaf(memory.Filter{"exists": id == "x"}, false, func(s string) bool { return (s != "") == (id == "x") })
		}
		return leaf(id, true, func(s string) bool { return s == id })
	}
	left, lefts := randomFilter(r, depth-1)
	right, rights := randomFilter(r, depth-1)
	both, either := []memory.Filter{left, right}, slices.Concat(lefts, rights)
	switch r.IntN(5) {
	case 0:
		none := func(h *record.Head) bool {
			return !slices.ContainsFunc(either, func(a alternative) bool { return a.holds(h) })
		}
		return memory.Filter{"NOT": both}, []alternative{{holds: none}}
	case 1, 2:
		return memory.Filter{"OR": both}, either
	}
	var product []alternative
	for _, a := range lefts {
		for _, b := range rights {
			holds := func(h *record.Head) bool { return a.holds(h) && b.holds(h) }
			product = append(product, alternative{holds, a.namesUser || b.namesUser, a.namesOwner || b.namesOwner})
		}
	}
	return memory.Filter{"AND": both}, product
}

func inScope(s memory.Scope, o memory.Owner) bool {
	for i, want := range idsOf(s.Owner()) {
		have := idsOf(o)[i]
		global := idNames[i] == "app_id" && s.WithGlobal && have == "" && o.User != ""
		if want != "" && want != have && (want != "*" || have == "") && !global {
			return false
		}
	}
	return true
}

func TestNoFilterWidensAScope(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	pick := func(ids ...string) string { return ids[r.IntN(len(ids))] }
	for range 3000 {
		scope := memory.Scope{User: pick("", "", "x", "*"), Agent: pick("", "", "", "x"), App: pick("", "", "x", "*"), Run: pick("", "", "", "y"), WithGlobal: r.IntN(2) == 0}
		given, model := randomFilter(r, 3)
		f, err := Compile(scope, given, nil)
		ownerless := scope.Owner() == memory.Owner{} && slices.ContainsFunc(model, func(a alternative) bool { return !a.namesOwner })
		if errors.Is(err, memory.ErrNoOwner) != ownerless || err != nil && !ownerless {
			t.Fatalf("%+v %v: %v", scope, given, err)
		}
		if ownerless {
			continue
		}
		if f.Userless() != (scope.User == "" && slices.ContainsFunc(model, func(a alternative) bool { return !a.namesUser })) {
			t.Fatalf("%+v %v: Userless is wrong", scope, given)
		}
		names, scan := f.Partitions()
		for range 60 {
			id := func() string { return pick("", "", "x", "x", "y", "z", "other") }
			h := &record.Head{Owner: memory.Owner{User: id(), Agent: id(), App: id(), Run: id()}, Flags: record.Flags(r.IntN(2))}
			if h.Owner == (memory.Owner{}) {
				continue
			}
			passes := func(anyUser bool) bool {
				return inScope(scope, h.Owner) && slices.ContainsFunc(model, func(a alternative) bool {
					return a.holds(h) && (anyUser || h.User == "" || a.namesUser || scope.User != "")
				})
			}
			want := passes(false)
			if f.Match(h) != want || f.AnyUser().Match(h) != passes(true) || f.OwnerOnly() && f.MatchOwner(h.Owner) != want {
				t.Fatalf("%+v %v on %+v: want %v", scope, given, h.Owner, want)
			}
			hint := f.Hint()
			reachable := (scan || slices.Contains(names, record.Partition(h.Owner))) && f.MatchOwner(h.Owner) &&
				inScope(memory.Scope{User: hint.User, Agent: hint.Agent, App: hint.App, Run: hint.Run}, h.Owner)
			if want && !reachable {
				t.Fatalf("%+v %v: the plan %v %v %v misses %+v", scope, given, names, scan, hint, h.Owner)
			}
		}
	}
}
