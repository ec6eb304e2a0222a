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
	*Summary
	pool     *Pool
	query    query
	keywords keywords
	meaning  meaning

	rough []float32 // by place
}

var searches = sync.Pool{New: func() any { return new(Search) }}

// Begin reads a query. Dates in it count from now, in now's zone. Call [Search.Release] when done.
func Begin(pool *Pool, words string, now time.Time) *Search {
	s := searches.Get().(*Search)
	s.pool, s.Summary = pool, pool.Summary
	s.counted.Do(func() { s.count(pool) })
	s.query = parseQuery(words, now, pool, s.lastDay)
	return s
}

// Release ends the use of a search.
func (s *Search) Release() {
	s.pool, s.Summary, s.query = nil, nil, query{}
	s.meaning = meaning{z: s.meaning.z, sessions: s.meaning.sessions}
	searches.Put(s)
}

// Wording returns the text to embed for the query.
func (s *Search) Wording() string { return s.query.wording }

// MatchTerms does all that needs no vector.
func (s *Search) MatchTerms() {
	pool, q, k := s.pool, &s.query, &s.keywords
	k.match(pool, q.terms, s.meanLength)
	s.sampled.Do(func() { s.sample(pool) })

	s.rough = cleared(s.rough, len(pool.Slots))
	assistant := 1.5 * s.verbose
	if q.aboutAssistant || q.overview {
		assistant = 0
	}
	named, favoured, bySession := int32(-1), Directive, ratio(1, k.topSession)
	if len(q.named) == 1 {
		named = q.named[0]
	}
	if q.request {
		favoured |= Preference
	}
	for place, b := range s.briefs {
		score := bySession*k.sessions[pool.Sessions[place]] + float32(b.novelty)/256
		if b.speaker == named {
			score += 2
		}
		if b.traits&Assistant != 0 {
			score -= assistant
		} else if b.traits&favoured != 0 {
			score += 2
		}
		s.rough[place] = score
	}
	for place := len(s.briefs); place < len(s.rough) && k.speakers != 0; place++ {
		s.rough[place] = 2 * one(k.masks[place]&k.speakers != 0)
	}
	for place := 0; place < len(s.rough) && len(q.periods) > 0; place++ {
		item := pool.item(int32(place))
		s.rough[place] += 3 * max(q.saidThen(item), q.aboutThen(item))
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
	byTerms.floor, byVector.floor = math.SmallestNonzeroFloat32, math.SmallestNonzeroFloat32
	scale, terms, z := ratio(2, k.top), k.best[:size], m.z[:size]
	var after, here float32
	if size > 0 {
		here = scale*terms[size-1] + 2.5*z[size-1]
	}
	// Going backwards meets the winner of a tie first.
	for place := size - 1; place >= 0; place-- {
		var before float32
		if place > 0 {
			before = scale*terms[place-1] + 2.5*z[place-1]
		}
		score := s.rough[place] + here
		if place < turns {
			score += 0.3*before + 0.2*after + m.sessions[pool.Sessions[place]]
		} else {
			score += here + 0.5
		}
		if score >= overall.floor || terms[place] >= byTerms.floor || z[place] >= byVector.floor {
			slot := pool.Slots[place]
			overall.offer(score, slot, int32(place))
			byTerms.offer(terms[place], slot, int32(place))
			byVector.offer(z[place], slot, int32(place))
		}
		after, here = here, before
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
