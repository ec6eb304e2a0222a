package tidy

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/internal/text"
	"github.com/loci/loci/memory"
)

// defaultRetention is the age in days at which a session's working notes are stale.
const defaultRetention = 90

// maxAnswers is the most values that one setting is believed to have had. With
// more, the notes are a series, such as readings, and all of them hold.
const maxAnswers = 4

// note is a fact or note under review.
type note struct {
	*memory.Memory
	statement
	// context is all else that must be equal before two notes are compared.
	context string
	// latest is when it, or a duplicate of it, was last said.
	latest  time.Time
	retired bool
}

// review is one pass over a set of memories. Notes are grouped by key, never
// compared in pairs, so its time grows with their number.
type review struct {
	plan  memory.TidyPlan
	notes []*note
}

func newReview(memories []memory.Memory, retention map[string]int, now time.Time) *review {
	r := &review{plan: memory.TidyPlan{Actions: []memory.TidyAction{}, Examined: len(memories)}}
	for i := range memories {
		m := &memories[i]
		if reason := staleness(m, retention, now); reason != "" && !protected(m) {
			r.plan.Actions = append(r.plan.Actions, memory.TidyAction{Kind: memory.TidyStale, ID: m.ID, Text: m.Text, Reason: reason})
		} else if m.Type == memory.Semantic {
			r.notes = append(r.notes, &note{Memory: m, statement: parse(m.Text), context: contextOf(m), latest: m.CreatedAt})
		}
	}
	r.findDuplicates()
	r.findConflicts()
	return r
}

// protected also knows the two ways in which Mem0's plugin marks a pin.
func protected(m *memory.Memory) bool {
	return m.Pinned || m.Immutable || m.Metadata["pinned"] == true || strings.HasPrefix(m.Text, "[PINNED]")
}

func staleness(m *memory.Memory, retention map[string]int, now time.Time) string {
	kind, _ := m.Metadata["type"].(string)
	kind = strings.ToLower(kind)
	days, set := retention[kind]
	if !set && (kind == "session_state" || kind == "session_summary" || kind == "compact_summary") {
		days = defaultRetention
	}
	age := int(now.Sub(m.CreatedAt).Hours() / 24)
	if days <= 0 || age < days {
		return ""
	}
	return fmt.Sprintf("%d days old, and %s is kept for %d", age, kind, days)
}

// contextOf holds the owner, the day that a memory is about, and the metadata
// that a caller may filter on, which is all but that of the coding tools.
func contextOf(m *memory.Memory) string {
	day := m.Date
	if day == "" && len(text.Dates(m.Text, m.SaidAt())) > 0 {
		day = m.SaidAt().Format(time.DateOnly)
	}
	own := maps.Clone(m.Metadata)
	for _, key := range []string{"type", "confidence", "branch", "source", "session_id", "pinned"} {
		delete(own, key)
	}
	var metadata []byte
	if len(own) > 0 {
		metadata, _ = json.Marshal(own) // it was read from JSON
	}
	return fmt.Sprint(record.Digest(m.User, m.Agent, m.App, m.Run, day, string(metadata)), "\x00")
}

func (r *review) retire(kind memory.TidyKind, n, keep *note, reason string) {
	if n.retired || protected(n.Memory) || !outlasts(keep.Memory, n.Memory) {
		return
	}
	n.retired = true
	r.plan.Actions = append(r.plan.Actions, action(kind, n, keep, reason))
}

func action(kind memory.TidyKind, n, keep *note, reason string) memory.TidyAction {
	return memory.TidyAction{Kind: kind, ID: n.ID, Text: n.Text, KeepID: keep.ID, KeepText: keep.Text, Reason: reason}
}

// outlasts reports whether keep will be there for as long as other would.
func outlasts(keep, other *memory.Memory) bool {
	return (keep.ExpiresOn == "" || other.ExpiresOn != "" && keep.ExpiresOn >= other.ExpiresOn) &&
		(keep.EraseAt.IsZero() || !other.EraseAt.IsZero() && !keep.EraseAt.Before(other.EraseAt))
}

// groups collects values by key, in the order that keys first appear.
type groups[T any] struct {
	index map[string]int
	all   [][]T
}

func (g *groups[T]) add(key string, value T) {
	i, seen := g.index[key]
	if !seen {
		if g.index == nil {
			g.index = map[string]int{}
		}
		i = len(g.all)
		g.index[key], g.all = i, append(g.all, nil)
	}
	g.all[i] = append(g.all[i], value)
}

func (r *review) findDuplicates() {
	var claims groups[*note]
	for _, n := range r.notes {
		if len(n.claim) > 0 {
			claims.add(n.context+join(n.claim), n)
		}
	}
	for _, group := range claims.all {
		if len(group) == 1 {
			continue
		}
		slices.SortFunc(group, byWorth)
		keepers := map[string]*note{"": group[0]} // by the reason that they give
		for _, n := range group {
			reason := join(n.reason)
			keep := cmp.Or(keepers[reason], n)
			if keepers[reason] = keep; keep == n {
				continue
			}
			if n.latest.After(keep.latest) {
				keep.latest = n.latest
			}
			r.retire(memory.TidyDuplicate, n, keep, "it says nothing that the other does not")
		}
	}
}

// byWorth puts first the note to keep: the protected, the lasting, the reasoned, the newest.
func byWorth(a, b *note) int {
	worth := func(n *note) (sum int) {
		for _, good := range []bool{protected(n.Memory), n.ExpiresOn == "" && n.EraseAt.IsZero(), len(n.reason) > 0} {
			if sum *= 2; good {
				sum++
			}
		}
		return sum
	}
	return cmp.Or(worth(b)-worth(a), b.CreatedAt.Compare(a.CreatedAt), strings.Compare(a.ID, b.ID))
}

type opinion struct {
	*note
	stance
}

func (r *review) findConflicts() {
	var questions groups[opinion]
	for _, n := range r.notes {
		if !n.retired {
			for _, s := range n.stances() {
				questions.add(n.context+s.question, opinion{n, s})
			}
		}
	}
	for _, group := range questions.all {
		group = slices.DeleteFunc(group, func(o opinion) bool { return o.retired })
		if len(group) < 2 || len(group) > maxAnswers {
			continue
		}
		newest := slices.MaxFunc(group, func(a, b opinion) int { return a.latest.Compare(b.latest) })
		reason := "a later note gives another value"
		if newest.denial {
			reason = "a later note says the opposite"
		}
		for _, o := range group {
			if o.answer != newest.answer && o.latest.Before(newest.latest) {
				r.retire(memory.TidyConflict, o.note, newest.note, reason)
			}
		}
	}
}
