package rank

import (
	"math"
	"slices"
)

// top keeps the best of a stream of places. Of equals, the one stored later is better.
type top struct {
	size      int
	floor     float32 // nothing below it can be among the best
	floorSlot int32
	kept      []scored
}

type scored struct {
	score       float32
	slot, place int32
}

func newTop(size int) top { return top{size: max(size, 1), floor: -math.MaxFloat32} }

func (t *top) offer(score float32, slot, place int32) {
	if score > t.floor || score == t.floor && slot >= t.floorSlot {
		t.keep(scored{score, slot, place})
	}
}

func (t *top) keep(s scored) {
	if t.kept = append(t.kept, s); len(t.kept) >= 2*t.size {
		t.cut()
	}
}

func better(a, b scored) int {
	switch {
	case a.score > b.score:
		return -1
	case a.score < b.score:
		return 1
	}
	return int(b.slot - a.slot)
}

// cut drops all but the best, by quickselect.
func (t *top) cut() {
	if len(t.kept) <= t.size {
		return
	}
	s, last := t.kept, t.size-1
	for low, high := 0, len(s)-1; low < high; {
		pivot, i, j := s[(low+high)/2], low, high
		for i <= j {
			for better(s[i], pivot) < 0 {
				i++
			}
			for better(pivot, s[j]) < 0 {
				j--
			}
			if i <= j {
				s[i], s[j] = s[j], s[i]
				i, j = i+1, j-1
			}
		}
		if last <= j {
			high = j
		} else if low = i; last < i {
			break
		}
	}
	t.kept, t.floor, t.floorSlot = s[:t.size], s[last].score, s[last].slot
}

// places returns the best, best first.
func (t *top) places() []int32 {
	t.cut()
	slices.SortFunc(t.kept, better)
	places := make([]int32, len(t.kept))
	for i, s := range t.kept {
		places[i] = s.place
	}
	return places
}
