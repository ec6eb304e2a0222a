package rank

import "math"

// Cut-offs for [Hit.Score]; docs/recall.md shows how they do.
const (
	SpeakScore = 0.35
	NoiseScore = 0.002
)

// The clues to whether a hit is relevant at all. Unlike most signals they are
// absolute: the best of a bad lot does not look good by them.
const (
	clueBias = iota
	clueCosine
	clueTerms
	clueCover
	clueApt
	clueChatter
	clueBehind
	clueSlight
	clueDated
	clueCount
)

// ClueNames names the clues, in order.
var ClueNames = [clueCount]string{"bias", "cosine", "terms", "cover", "apt", "chatter", "behind", "slight", "dated"}

// Clues holds a number for each clue.
type Clues [clueCount]float32

// Clues returns the clues of each hit. A hit's do not depend on those below it.
func (s *Search) Clues(hits []Hit) []Clues {
	clues := make([]Clues, len(hits))
	for i := range hits {
		h, c := &hits[i], &clues[i]
		matches := []*evidence{h.shown}
		if h.Candidate != nil {
			matches = append(matches, &h.Candidate.own)
			c[clueApt] = max(h.Candidate.Values[TimeAnswer], h.Candidate.Values[NumberAnswer], h.Candidate.Values[NameAnswer])
			c[clueDated] = max(h.Candidate.Values[SaidThen], h.Candidate.Values[AboutThen])
		}
		if h.replaces != nil {
			matches = append(matches, h.replaces)
		}
		for _, e := range matches {
			cosine := max(e.near.cosine-s.meaning.floor, 0) / (1 - s.meaning.floor)
			if e.byWords {
				cosine = max(cosine, 0.7*e.cover)
			}
			c[clueCosine], c[clueCover] = max(c[clueCosine], cosine), max(c[clueCover], e.cover*one(!s.query.slight))
			// Two rare words in common are a match, however long the query.
			c[clueTerms] = max(c[clueTerms], min(s.keywords.rareWords(s.keywords.masks[e.place]), 3)/3)
		}
		c[clueBias], c[clueBehind] = 1, (hits[0].Raw-h.Raw)/4
		// A long conversation has touched on most things, which matters unless the query is about one of
		// its speakers. The clue stops growing, so that a good match stands out at any size.
		c[clueChatter] = one(s.pool.isTurn(h.Place) && len(s.query.named) == 0) * log(min(max(float32(len(s.pool.Sessions)), 30), 500)/30) / 3
		c[clueSlight] = one(s.query.slight)
	}
	return clues
}

// calibrate scores each hit by the chance that it is relevant, and never above the one before.
func (s *Search) calibrate(hits []Hit, weights *Clues) {
	const least, step = 1e-4, 0.999
	ceiling := 1.0
	for i, clues := range s.Clues(hits) {
		chance := 1 / (1 + math.Exp(-float64(dot(weights[:], clues[:]))))
		hits[i].Score = min(max(chance, least), ceiling)
		ceiling = hits[i].Score * step
	}
}
