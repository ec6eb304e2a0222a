package rank

import (
	"math"
	"sync"
)

// meanSample is how many memories stand for a pool's mean vector.
const meanSample = 192

// Summary holds what is true of a pool whatever the query. Its zero value is ready for use.
type Summary struct {
	counted    sync.Once
	meanLength float32 // of a passage, in terms
	// verbose is 1 where the assistant writes far more than the user, and 0 between equals.
	verbose     float32
	first, last int64 // when its memories were said
	lastDay     int32
	briefs      []brief // by place

	sampled    sync.Once
	mean       []float32 // nil if no memory has a vector
	meanSquare float32
	shrunk     float32 // what the mean was multiplied by
}

// brief is the little of an item that the pass over the whole pool reads.
type brief struct {
	speaker int32
	traits  Traits
	novelty uint16 // in 256ths
}

func (s *Summary) count(pool *Pool) {
	var terms, rows int64
	var said, turns [2]int64 // by the user, and by the assistant
	s.first, s.last, s.lastDay = math.MaxInt64, math.MinInt64, math.MinInt32
	s.briefs = make([]brief, len(pool.Sessions))
	for place, slot := range pool.Slots {
		item := &pool.Items[slot]
		terms, rows = terms+int64(item.Length), rows+int64(item.Rows)
		s.first, s.last, s.lastDay = min(s.first, item.At), max(s.last, item.At), max(s.lastDay, item.Day)
		if place < len(s.briefs) {
			s.briefs[place] = brief{item.Speaker, item.Traits, uint16(256 * item.novelty())}
			side := item.Traits / Assistant
			said[side] += int64(item.Length)
			turns[side]++
		}
	}
	s.meanLength = float32(terms+1) / float32(rows+1)
	mean := func(side int) float32 { return float32(said[side]+10) / float32(turns[side]+1) }
	s.verbose = min(max(log(mean(1)/mean(0))-0.4, 0), 1)
}

// sample estimates the pool's mean vector.
func (s *Summary) sample(pool *Pool) {
	if pool.Dimensions == 0 {
		return
	}
	size := len(pool.Slots)
	mean, taken := make([]float32, pool.Dimensions), 0
	for i := range min(size, meanSample) {
		// The golden ratio spreads the picks without falling in step with the speakers.
		place := i
		if size > meanSample {
			place = int(uint64(uint32(i)*0x9E3779B9) * uint64(size) >> 32)
		}
		if item := pool.item(int32(place)); item.Rows > 0 && pool.AddVector(item.Row, 1, mean) {
			taken++
		}
	}
	// A few memories say little about what is common, so their mean is shrunk.
	const imagined = 16
	for i := range mean {
		mean[i] /= float32(taken + imagined)
	}
	s.mean, s.meanSquare, s.shrunk = mean, dot(mean, mean), float32(taken)/float32(taken+imagined)
}
