package rank

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// Weights turn signals into a score.
type Weights struct{ Turn, Note Values }

// For returns the weights of a kind of memory.
func (w *Weights) For(kind Kind) *Values {
	if kind == Turn {
		return &w.Turn
	}
	return &w.Note
}

// Score is a candidate's weighted sum.
func (w *Weights) Score(c *Candidate) float32 { return dot(w.For(c.Kind)[:], c.Values[:]) }

// Model is all that is fitted, for searches with vectors or for those without.
type Model struct {
	Weights
	// Assisted is added to the weights of turns as far as the assistant writes more than the user.
	Assisted    Values
	Calibration Clues
}

func (s *Search) model() *Model {
	if s.meaning.active {
		return &withVectors
	}
	return &keywordsAlone
}

// Assisted is 1 where the assistant writes far more than the user, and 0 between equals.
func (s *Search) Assisted() float32 { return s.verbose }

// Blend returns a model's weights for this search.
func (s *Search) Blend(m *Model) *Weights {
	w := m.Weights
	for i, extra := range m.Assisted {
		w.Turn[i] += s.verbose * extra
	}
	return &w
}

// Hit is a memory to show.
type Hit struct {
	Place  int32
	Row    int32   // its best passage
	Paired []int32 // the turns or facts that it stands for
	Raw    float32 // the weighted sum, with the adjustments below
	Score  float64 // from 0 to 1

	// Candidate holds the signals, which Weights weigh. Either may be nil for a memory
	// that is shown only because it supersedes a match.
	Candidate *Candidate
	Weights   *Values
	// Adjustments name what was added to the weighted sum.
	Adjustments []Adjustment

	shown     *evidence
	replaces  *evidence // the superseded match whose score it took
	strength  float32
	outdated  bool
	successor int32
}

// Adjustment is a part of the score that a rule sets, not the fit.
type Adjustment struct {
	Name  string
	Value float32
}

func (h *Hit) adjust(name string, value float32) {
	h.Raw += value
	h.Adjustments = append(h.Adjustments, Adjustment{name, value})
}

const (
	// factMargin is how much better a turn must match than its fact to be shown in its stead.
	factMargin = 0.15
	// unrelatedMargin is how much better a turn must match than its superseded fact for the
	// match to lie in something else that it says.
	unrelatedMargin = 0.8
	furtherFact     = -2 // for a fact that is not its turn's best
	longCost        = -0.6
	procedureCost   = -1 // a long record matches many queries a little
	supersededCost  = -1
	maxSuccessors   = 64
)

// Options tune [Search.Hits].
type Options struct {
	Limit     int
	Threshold float32
	// Rerank, if set, returns what to add to the scores of the leading hits.
	Rerank func(leading []Hit) ([]float32, error)
	// Model replaces the fitted one.
	Model *Model
}

// Hits ranks candidates, and returns the best in order.
func (s *Search) Hits(candidates []Candidate, opts Options) ([]Hit, error) {
	model := cmp.Or(opts.Model, s.model())
	hits, weights := make([]Hit, 0, len(candidates)), s.Blend(model)
	for i := range candidates {
		hits = s.appendHits(hits, &candidates[i], weights)
	}
	if opts.Threshold > 0 {
		hits = slices.DeleteFunc(hits, func(h Hit) bool { return h.strength < opts.Threshold })
	}
	s.sort(hits)
	if align(hits) {
		s.sort(hits)
	}
	if opts.Rerank != nil && len(hits) > 0 {
		hits = s.distinct(hits, len(hits))
		additions, err := opts.Rerank(hits)
		if err != nil {
			return nil, err
		}
		for i, addition := range additions {
			hits[i].adjust("rerank", addition)
		}
		s.sort(hits)
	}
	hits = s.distinct(s.currentFirst(hits), opts.Limit)
	for i := range hits {
		hits[i].Row = s.bestPassage(hits[i].shown)
	}
	s.calibrate(hits, &model.Calibration)
	return hits, nil
}

func (s *Search) sort(hits []Hit) {
	// Hits are large, so their order is found first and each is moved once.
	order := make([]scored, len(hits))
	for i := range hits {
		order[i] = scored{hits[i].Raw, s.pool.Slots[hits[i].Place], int32(i)}
	}
	slices.SortFunc(order, better)
	unsorted := slices.Clone(hits)
	for i, o := range order {
		hits[i] = unsorted[o.place]
	}
}

func (s *Search) bestFacts(places []int32) []evidence {
	if len(places) > maxPaired {
		best := newTop(maxPaired)
		for _, place := range places {
			best.offer(s.keywords.relative(place)+1.5*s.meaning.z[place], s.pool.Slots[place], place)
		}
		places = best.places()
	}
	facts := make([]evidence, len(places))
	for i, place := range places {
		facts[i] = s.evidence(place, s.pool.Links(place))
	}
	slices.SortStableFunc(facts, func(a, b evidence) int { return cmp.Compare(b.direct, a.direct) })
	return facts
}

// appendHits offers the ways to show a candidate: itself and, for a turn, each of its facts.
func (s *Search) appendHits(hits []Hit, c *Candidate, w *Weights) []Hit {
	raw := w.Score(c)
	showing := func(e *evidence) Hit {
		return Hit{
			Place: e.place, Paired: e.links.Paired, Raw: raw, Candidate: c, Weights: w.For(c.Kind),
			shown: e, strength: e.strength, outdated: e.links.Superseded, successor: e.links.Successor,
		}
	}
	own := showing(&c.own)
	if item := s.pool.item(c.Place); c.Kind != Turn && item.Rows > 1 {
		own.adjust("long_text", longCost*spread(item))
	}
	if c.Kind == Procedure {
		own.adjust("procedure", procedureCost)
	}
	if len(c.facts) == 0 {
		return append(hits, own)
	}
	best := &c.facts[0]
	margin := float32(factMargin)
	if slices.ContainsFunc(c.facts, func(f evidence) bool { return f.links.Superseded }) {
		margin = unrelatedMargin // the turn holds something that is no longer so, and cannot be marked
	}
	own.strength = max(own.strength, best.strength)
	showTurn := c.own.direct > best.direct+margin
	if showTurn {
		hits = append(hits, own)
	}
	for i := range c.facts {
		hit := showing(&c.facts[i])
		if i == 0 && !showTurn {
			hit.strength = own.strength
		} else {
			hit.adjust("further_fact", furtherFact*(1+max(best.direct, c.own.direct)-c.facts[i].direct))
		}
		hits = append(hits, hit)
	}
	return hits
}

// currentFirst puts what is superseded below its successor, which takes over its score.
func (s *Search) currentFirst(hits []Hit) []Hit {
	if !slices.ContainsFunc(hits, func(h Hit) bool { return h.outdated }) {
		return hits
	}
	first := make(map[int32]int, len(hits))
	for i := len(hits) - 1; i >= 0; i-- {
		first[hits[i].Place] = i
	}
	for i := range len(hits) {
		if hits[i].outdated {
			hits[i].adjust("superseded", supersededCost)
		}
	}
	for i := range len(hits) {
		for old, step := i, 0; hits[old].successor >= 0 && step < maxSuccessors; step++ {
			place := hits[old].successor
			next, known := first[place]
			if !known {
				e := s.evidence(place, s.pool.Links(place))
				next, first[place] = len(hits), len(hits)
				hits = append(hits, Hit{Place: place, Paired: e.links.Paired, shown: &e, outdated: e.links.Superseded, successor: e.links.Successor})
			}
			// The current one gets what the old would have had; those between, a little more than the old.
			floor := hits[old].Raw + 0.01
			if !hits[next].outdated {
				floor = max(floor, hits[i].Raw-supersededCost)
			}
			if !known || hits[next].Raw < floor {
				hits[next].adjust("supersedes_a_match", floor-hits[next].Raw)
				hits[next].replaces = hits[i].shown
			}
			hits[next].strength = max(hits[next].strength, hits[old].strength)
			old = next
		}
	}
	// A successor must be shown itself, not by way of its turn.
	stoodFor := map[int32]bool{}
	for _, h := range hits {
		if next, known := first[h.successor]; known {
			for _, turn := range hits[next].Paired {
				stoodFor[turn] = true
			}
		}
	}
	for i := range hits {
		if h := &hits[i]; stoodFor[h.Place] && len(h.Candidate.facts) > 0 {
			fact := &h.Candidate.facts[0]
			h.Place, h.Paired, h.shown, h.outdated, h.successor = fact.place, fact.links.Paired, fact, fact.links.Superseded, fact.links.Successor
		}
	}
	s.sort(hits)
	return hits
}

// distinct keeps the first so many hits among which no memory stands twice, by itself or by its pair.
func (s *Search) distinct(hits []Hit, limit int) []Hit {
	taken := make(map[int32]bool, min(limit, len(hits)))
	kept := hits[:0]
	for _, h := range hits {
		if len(kept) == limit {
			break
		}
		if !taken[h.Place] && !slices.ContainsFunc(h.Paired, func(place int32) bool { return taken[place] }) {
			taken[h.Place], kept = true, append(kept, h)
		}
	}
	return kept
}

// Reading returns what a reranker should read of a hit: who said it, and its best passage.
func (s *Search) Reading(h *Hit) string {
	span := s.pool.Passage(h.Place, s.bestPassage(h.shown))
	passage := strings.Clone(s.pool.Text(h.Place)[span.Start:span.End])
	if name := s.pool.Speakers[s.pool.item(h.Place).Speaker]; name != "" && !strings.HasPrefix(passage, name) {
		return name + ": " + passage
	}
	return passage
}

func (s *Search) bestPassage(e *evidence) int32 {
	item := s.pool.item(e.place)
	best, highest := item.Row, float32(-math.MaxFloat32)
	for row := item.Row; row < item.Row+item.Rows && item.Rows > 1; row++ {
		score := 2 * ratio(s.keywords.passages[row], s.keywords.top)
		if s.meaning.active {
			score += s.meaning.standard(s.meaning.centred.Dot(row))
		}
		if score > highest {
			best, highest = row, score
		}
	}
	return best
}
