package ingest

import (
	"github.com/loci/loci/internal/store"
)

// utterance is an incoming message as matching sees it.
type utterance struct {
	hash    int64
	size    int
	reply   bool // the assistant's
	saidAt  int64
	dated   bool // the caller gave saidAt, for the message or for its add
	ownTime bool // for the message
}

// A run of held turns that does not reach the end of the conversation counts as
// sent again only if it is too much to have been said twice by chance.
const (
	sureTurns = 3
	sureBytes = 60
)

// matchSequence returns, for each utterance, the Seq of the turn that it sends
// again, or 0 if it is new.
//
// Each held turn knows the one that it followed, so a conversation is a tree: a
// regenerated reply, or a second chat under the same ids, is a branch. A chat
// that is sent again, whole or as a window, is a path in that tree.
func matchSequence(incoming []utterance, last store.LedgerEntry, held []store.LedgerEntry) []int64 {
	m := matcher{incoming: incoming, last: last, byHash: map[int64][]store.LedgerEntry{}, children: map[edge][]store.LedgerEntry{}}
	for _, entry := range held {
		m.byHash[entry.Hash] = append(m.byHash[entry.Hash], entry)
		key := edge{entry.Follows, entry.Hash}
		m.children[key] = append(m.children[key], entry)
	}
	matched := make([]int64, len(incoming))
	var after int64
	for i := 0; i < len(incoming); {
		path := m.bestPath(i, after)
		for j, entry := range path {
			matched[i+j], after = entry.Seq, entry.Seq
		}
		i += max(len(path), 1)
	}
	return matched
}

type edge struct{ follows, hash int64 }

type matcher struct {
	incoming []utterance
	last     store.LedgerEntry
	byHash   map[int64][]store.LedgerEntry
	children map[edge][]store.LedgerEntry
}

// maxStarts bounds the work for a message that has been said very many times:
// the latest starts are tried, and the earliest, where a whole chat begins.
const maxStarts = 256

// bestPath returns the longest credible path that begins with utterance i, beyond the turn after.
func (m *matcher) bestPath(i int, after int64) (best []store.LedgerEntry) {
	starts := m.byHash[m.incoming[i].hash]
	var path []store.LedgerEntry
	for n := len(starts) - 1; n >= 0 && starts[n].Seq > after && len(best) < len(m.incoming)-i; n-- {
		if n > 0 && n < len(starts)-maxStarts {
			n = 0
		}
		if starts[n].Seq <= after || !m.incoming[i].mayBe(starts[n]) {
			continue
		}
		if path = m.follow(append(path[:0], starts[n]), i+1); len(path) > len(best) && m.credible(i, path, after) {
			best = append(best[:0], path...)
		}
	}
	return best
}

// follow extends a path with the utterances from i on, for as long as they are held.
func (m *matcher) follow(path []store.LedgerEntry, i int) []store.LedgerEntry {
	for ; i < len(m.incoming); i++ {
		length := len(path)
		for _, child := range m.children[edge{path[length-1].Seq, m.incoming[i].hash}] {
			if m.incoming[i].mayBe(child) {
				path = append(path[:length], child)
			}
		}
		if len(path) == length {
			break
		}
	}
	return path
}

// mayBe is false if both messages carry times of their own, and those differ.
func (u utterance) mayBe(entry store.LedgerEntry) bool {
	return !u.ownTime || !entry.OwnTime || u.saidAt == entry.SaidAt
}

func (m *matcher) credible(i int, path []store.LedgerEntry, after int64) bool {
	size, redated, erased := 0, false, false
	for j, entry := range path {
		u := m.incoming[i+j]
		if u.ownTime && entry.OwnTime {
			return true
		}
		size, erased = size+u.size, erased || entry.Erased
		redated = redated || u.dated && u.saidAt != entry.SaidAt
	}
	next, end := i+len(path), path[len(path)-1]
	more := next < len(m.incoming)
	switch {
	case len(path) >= sureTurns:
		return true
	case redated && (!more || len(path) == 1 && end.Seq != m.last.Seq):
		return false // the same few words, said at another time
	case len(path) > 1 && (size >= sureBytes || erased || more && i == 0 && path[0].Follows == 0):
		return true
	case i > 0 && after == 0:
		return false // new words came first, so this is no window onto the held ones
	}
	regenerated := more && m.incoming[next].reply && end.Seq == m.last.Follows
	return end.Seq == m.last.Seq || regenerated && i == 0
}
