package rank

import (
	"cmp"
	"math/bits"
	"slices"
)

// The parameters of BM25.
const (
	saturation = 1.2
	lengthBias = 0.6
)

// imaginedMemories pad a small pool, where a word in every memory may still be a telling one.
const imaginedMemories = 8

// maxTerms is how many of a query's terms count: the rarest that occur, one bit each.
const maxTerms = 64

// keywords is how well each place matches a query's terms.
type keywords struct {
	weights  [maxTerms]float32
	speakers uint64 // the terms that are speakers' names
	// total is the weight of all the query's terms, those that occur nowhere included.
	total  float32
	unique float32 // the weight of a term that one memory holds

	masks      []uint64  // by place
	best       []float32 // by place: BM25 of the best passage
	passages   []float32 // by row
	sessions   []float32
	top        float32 // of best
	topSession float32

	matches []Match
	counts  []float32 // scratch, by session
	touched []int32
}

func cleared[T any](s []T, n int) []T {
	s = slices.Grow(s[:0], n)[:n]
	clear(s)
	return s
}

func rarity(holders, of int) float32 {
	return log(1 + (float32(of-holders)+0.5)/(float32(holders)+0.5))
}

func bm25(count, relativeLength float32) float32 {
	return count * (saturation + 1) / (count + saturation*(1-lengthBias+lengthBias*relativeLength))
}

// find fetches a term's matches and counts the memories among them.
func (k *keywords) find(pool *Pool, t queryTerm) (holders int) {
	if k.matches = pool.Matches(t.term, k.matches[:0]); len(k.matches) == 0 && t.kin != 0 {
		k.matches = pool.Matches(t.kin, k.matches)
	}
	last := int32(-1)
	for i := range k.matches {
		if place := k.matches[i].Place; place != last {
			holders, last = holders+1, place
		}
	}
	return holders
}

// match scores every place. meanLength is that of a passage.
func (k *keywords) match(pool *Pool, terms []queryTerm, meanLength float32) {
	size, sessions := len(pool.Slots), len(pool.SessionStarts)-1
	*k = keywords{
		unique: rarity(1, size+imaginedMemories),
		masks:  cleared(k.masks, size), best: cleared(k.best, size), passages: cleared(k.passages, pool.Rows),
		sessions: cleared(k.sessions, sessions), counts: cleared(k.counts, sessions), matches: k.matches, touched: k.touched,
	}
	if len(terms) > maxTerms {
		terms = k.rarest(pool, terms)
	}
	for i, t := range terms {
		holders, bit := k.find(pool, t), uint64(1)<<i
		if t.speaker {
			k.speakers |= bit
			for _, m := range k.matches {
				k.masks[m.Place] |= bit
			}
			continue
		}
		weight := (1 - t.discount) * rarity(max(holders, 1), size+imaginedMemories)
		k.weights[i] = weight
		k.total += weight
		k.touched = k.touched[:0]
		for _, m := range k.matches {
			k.masks[m.Place] |= bit
			k.passages[m.Row] += weight * bm25(float32(m.Count), float32(m.Length)/meanLength)
			if score := k.passages[m.Row]; score > k.best[m.Place] {
				k.best[m.Place], k.top = score, max(k.top, score)
			}
			if pool.isTurn(m.Place) {
				session := pool.Sessions[m.Place]
				if k.counts[session] == 0 {
					k.touched = append(k.touched, session)
				}
				k.counts[session] += float32(m.Count)
			}
		}
		weight = (1 - t.discount) * rarity(len(k.touched), sessions)
		for _, s := range k.touched {
			turns := float32(pool.SessionStarts[s+1] - pool.SessionStarts[s])
			k.sessions[s] += weight * bm25(k.counts[s], turns*float32(sessions)/float32(len(pool.Sessions)))
			k.counts[s], k.topSession = 0, max(k.topSession, k.sessions[s])
		}
	}
}

// rarest cuts a long query down to maxTerms.
func (k *keywords) rarest(pool *Pool, terms []queryTerm) []queryTerm {
	var held []queryTerm
	for _, t := range terms {
		if holders := k.find(pool, t); holders > 0 {
			t.weight = (1 - t.discount) * rarity(holders, len(pool.Slots))
			held = append(held, t)
		} else {
			k.total += k.unique
		}
	}
	slices.SortStableFunc(held, func(a, b queryTerm) int { return cmp.Compare(b.weight, a.weight) })
	return held[:min(len(held), maxTerms)]
}

func (k *keywords) weigh(mask uint64) (sum float32) {
	for ; mask != 0; mask &= mask - 1 {
		sum += k.weights[bits.TrailingZeros64(mask)]
	}
	return sum
}

// rareWords is the weight of a set of terms, counted in words that occur once.
func (k *keywords) rareWords(mask uint64) float32 { return k.weigh(mask) / k.unique }

// cover is the share of the query, by weight, that a set of terms makes up.
func (k *keywords) cover(mask uint64) float32 { return ratio(k.weigh(mask), k.total) }

// relative is a place's BM25 over the best.
func (k *keywords) relative(place int32) float32 { return ratio(k.best[place], k.top) }

func ratio(part, whole float32) float32 {
	if whole == 0 {
		return 0
	}
	return part / whole
}
