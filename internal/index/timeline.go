package index

import (
	"cmp"
	"slices"
	"sync"

	"github.com/loci/loci/internal/rank"
)

// timeline orders slots by when they were said. It is brought up to date only
// when a listing asks, by readers that share the partition.
type timeline struct {
	mu    sync.Mutex
	slots []int32
}

func (t *timeline) clear() { t.slots = nil }

// oldestFirst returns every slot, by time and then by Seq.
func (t *timeline) oldestFirst(items []rank.Item) []int32 {
	t.mu.Lock()
	defer t.mu.Unlock()
	known := len(t.slots)
	if known == len(items) {
		return t.slots
	}
	order := func(a, b int32) int { return cmp.Or(cmp.Compare(items[a].At, items[b].At), cmp.Compare(a, b)) }
	fresh := make([]int32, len(items)-known)
	for i := range fresh {
		fresh[i] = int32(known + i)
	}
	slices.SortFunc(fresh, order)
	t.slots = append(t.slots, fresh...)
	for to := len(t.slots) - 1; len(fresh) > 0; to-- {
		if last := fresh[len(fresh)-1]; known == 0 || order(t.slots[known-1], last) < 0 {
			t.slots[to], fresh = last, fresh[:len(fresh)-1]
		} else {
			known--
			t.slots[to] = t.slots[known]
		}
	}
	return t.slots
}
