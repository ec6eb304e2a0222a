package rank

import "time"

// Example is a passage whose like is wanted.
type Example struct {
	Terms  []Term
	Vector []float32 // of length 1, or nil
}

// Near is a memory that resembles an example. Likeness is absolute, so pools can be merged by it.
type Near struct {
	Place    int32
	Likeness float32
}

// Nearest returns up to count memories that most resemble any of the examples, best first.
// With vectors there are always some: "I moved to Porto" bears on "Lives in Ghent".
func Nearest(pool *Pool, examples []Example, count int) []Near {
	s := Begin(pool, "", time.Time{})
	defer s.Release()
	size := len(pool.Slots)
	likeness, cosines := make([]float32, size), make([]float32, size)
	for _, example := range examples {
		terms := make([]queryTerm, len(example.Terms))
		for i, term := range example.Terms {
			terms[i].term = term
		}
		s.keywords.match(pool, terms, s.meanLength)
		if clear(cosines); pool.Dimensions > 0 && len(example.Vector) == pool.Dimensions {
			pool.Probe(example.Vector).Scan(cosines)
		}
		for place, cosine := range cosines {
			shared := s.keywords.best[place] / s.keywords.unique
			if cosine == NoVector {
				cosine = 0
			} else if cosine != 0 {
				cosine = max(cosine, 1e-3)
			}
			likeness[place] = max(likeness[place], cosine+0.5*shared/(shared+2))
		}
	}
	best := newTop(count)
	for place, x := range likeness {
		if x > 0 {
			best.offer(x, pool.Slots[place], int32(place))
		}
	}
	var nearest []Near
	for _, place := range best.places() {
		nearest = append(nearest, Near{place, likeness[place]})
	}
	return nearest
}
