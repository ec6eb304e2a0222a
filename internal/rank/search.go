package rank

import (
	"math"
	"slices"
	"sync"
	"time"
)

// Search is one query against one pool. Its steps are [Begin], [Search.MatchTerms],
// [Search.MatchVector] and [Search.Hits], so that the query can be embedded meanwhile.
type Search struct {
	pool     *Pool
	query    query
	keywords keywords
	meaning  meaning

	meanLength float32 // of a passage, in terms
	// verbose is 1 where the assistant writes far more than the user, and 0 between equals.
	verbose     float32
	first, last int64     // when the pool's memories were said
	rough       []float32 // by place
}

var searches = sync.Pool{New: func() any { return new(Search) }}

// Begin reads a query. Dates in it count from now, in now's zone. Call [Search.Release] when done.
func Begin(pool *Pool, words string, now time.Time) *Search {
	s := searches.Get().(*Search)
	s.pool = pool
	var terms, rows int64
	var said, turns [2]int64 // by the user, and by the assistant
	lastDay := int32(math.MinInt32)
	s.first, s.last = math.MaxInt64, math.MinInt64
	for place, slot := range pool.Slots {
		item := &pool.Items[slot]
		terms, rows, lastDay = terms+int64(item.Length), rows+int64(item.Rows), max(lastDay, item.Day)
		s.first, s.last = min(s.first, item.At), max(s.last, item.At)
		if place < len(pool.Sessions) {
			side := item.Traits / Assistant
			said[side] += int64(item.Length)
			turns[side]++
		}
	}
	s.meanLength = float32(terms+1) / float32(rows+1)
	mean := func(side int) float32 { return float32(said[side]+10) / float32(turns[side]+1) }
	s.verbose = min(max(log(mean(1)/mean(0))-0.4, 0), 1)
	s.query = parseQuery(words, now, pool, lastDay)
	return s
}

// Release ends the use of a search.
func (s *Search) Release() {
	s.pool, s.query = nil, query{}
	s.meaning = meaning{z: s.meaning.z, sessions: s.meaning.sessions}
	searches.Put(s)
}

// Wording returns the text to embed for the query.
func (s *Search) Wording() string { return s.query.wording }

// MatchTerms does all that needs no vector.
func (s *Search) MatchTerms() {
	pool, q, k := s.pool, &s.query, &s.keywords
	k.match(pool, q.terms, s.meanLength)
	s.meaning.sample(pool)

	s.rough = cleared(s.rough, len(pool.Slots))
	assistant := 1.5 * s.verbose
	if q.aboutAssistant || q.overview {
		assistant = 0
	}
	for place, slot := range pool.Slots {
		item := &pool.Items[slot]
		var score float32
		if len(q.periods) > 0 {
			score = 3 * max(q.saidThen(item), q.aboutThen(item))
		}
		if place < len(pool.Sessions) {
			score += ratio(k.sessions[pool.Sessions[place]], k.topSession) + float32(item.Novel)/float32(item.Length+2)
			if len(q.named) == 1 && item.Speaker == q.named[0] {
				score += 2
			}
			if item.Traits&Assistant != 0 {
				score -= assistant
			} else if item.Traits&Directive != 0 || q.request && item.Traits&Preference != 0 {
				score += 2
			}
		} else if k.masks[place]&k.speakers != 0 {
			score += 2
		}
		s.rough[place] = score
	}
}

// MatchVector takes the query's vector, or nil to go by keywords alone.
func (s *Search) MatchVector(vector []float32) { s.meaning.match(s.pool, vector) }

// shortlist returns the places that deserve a closer look, by a rough score. The
// best by keywords alone and by meaning alone are always among them.
func (s *Search) shortlist(depth int) []int32 {
	pool, k, m := s.pool, &s.keywords, &s.meaning
	size, turns := len(pool.Slots), len(pool.Sessions)
	overall, byTerms, byVector := newTop(depth), newTop(depth/8), newTop(depth/8)
	scale := ratio(2, k.top)
	own := func(place int) float32 { return scale*k.best[place] + 2.5*m.z[place] }
	var before, here float32
	if size > 0 {
		here = own(0)
	}
	for place := range size {
		var after float32
		if place+1 < size {
			after = own(place + 1)
		}
		score := s.rough[place] + here
		if place < turns {
			score += 0.3*before + 0.2*after + m.sessions[pool.Sessions[place]]
		} else {
			score += here + 0.5
		}
		slot := pool.Slots[place]
		overall.offer(score, slot, int32(place))
		if k.best[place] > 0 {
			byTerms.offer(k.best[place], slot, int32(place))
		}
		if m.z[place] > 0 {
			byVector.offer(m.z[place], slot, int32(place))
		}
		before, here = here, after
	}
	places := slices.Concat(overall.places(), byTerms.places(), byVector.places())
	slices.Sort(places)
	return slices.Compact(places)
}

// saidThen is 1 for what was said in a period that the query names. It fades slowly
// after it, since people tell of things some days late, and quickly before.
func (q *query) saidThen(item *Item) (best float32) {
	for _, p := range q.periods {
		switch {
		case item.Day < p.from:
			best = max(best, fade(p.from-item.Day, 1))
		case item.Day >= p.to:
			best = max(best, fade(item.Day-p.to+1, 5))
		default:
			return 1
		}
	}
	return best
}

// aboutThen is how well the days that a memory speaks of fit a period that the query names.
func (q *query) aboutThen(item *Item) (best float32) {
	if item.AboutDays == 0 {
		return 0
	}
	days := int32(item.AboutDays)
	for _, p := range q.periods {
		// A day's grace, for time zones and loose talk.
		if item.About <= p.to && item.About+days >= p.from {
			best = max(best, min(float32(max(p.to-p.from, 7))/float32(days), 1))
		}
	}
	return best
}

func fade(days, over int32) float32 {
	if days > 6*over {
		return 0
	}
	return float32(math.Exp(-float64(days) / float64(over)))
}
