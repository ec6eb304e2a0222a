package rank

import "strings"

// Candidate is a turn with its facts, or any other memory, with its signals.
type Candidate struct {
	Place  int32
	Kind   Kind
	Values Values
	own    evidence
	facts  []evidence // of a turn, best first
}

// evidence is how one memory matches by itself.
type evidence struct {
	place   int32
	links   Links
	near    nearness
	terms   float32 // BM25 over the best
	cover   float32
	z       float32
	direct  float32 // keywords and meaning together
	byWords bool    // z stands in for a vector
	// strength is what the threshold is compared with.
	strength float32
}

const (
	// shortlistDepth is the least number of memories whose signals are all worked out.
	shortlistDepth = 96
	// maxPaired bounds the facts of a turn, and the sources of a fact, that are looked at.
	maxPaired = 16
)

// Candidates returns the memories that may be among the best so many, with their signals.
func (s *Search) Candidates(limit int) []Candidate {
	shortlist := s.shortlist(max(shortlistDepth, 2*limit))
	candidates := make([]Candidate, 0, len(shortlist))
	seen := make(map[int32]bool, len(shortlist))
	add := func(place int32, links Links) {
		if !seen[place] {
			seen[place] = true
			candidates = append(candidates, Candidate{Place: place, Kind: s.pool.item(place).Kind, own: s.evidence(place, links)})
		}
	}
	for _, place := range shortlist {
		links := s.pool.Links(place)
		if s.pool.isTurn(place) || len(links.Paired) == 0 {
			add(place, links)
			continue
		}
		for _, source := range links.Paired[:min(len(links.Paired), maxPaired)] {
			add(source, s.pool.Links(source))
		}
	}
	for i := range candidates {
		c := &candidates[i]
		if s.ownSignals(c); c.Kind == Turn {
			s.turnSignals(c)
			s.neighbourSignals(c)
			s.factSignals(c)
		}
	}
	s.crowd(candidates)
	return candidates
}

func (s *Search) evidence(place int32, links Links) evidence {
	k, q, item := &s.keywords, &s.query, s.pool.item(place)
	e := evidence{place: place, links: links, near: s.meaning.look(item), terms: k.relative(place), cover: k.cover(k.masks[place]), z: s.meaning.z[place]}
	if s.meaning.active && (!e.near.known || item.Kind != Turn && item.Rows > 1) {
		// With no vector for the part that matches, or one that an error code barely moves,
		// a memory is taken to mean what its words suggest.
		suggested := e.terms * e.cover
		if e.near.known {
			suggested *= min(k.rareWords(k.masks[place])/2, 1)
		}
		if suggested > 0 && suggested > e.z {
			e.z, e.near.centred, e.byWords = suggested, suggested, true
		}
	}
	e.direct = e.terms + 1.5*e.z
	e.strength = max(e.near.cosine, e.cover)
	if k.masks[place] != 0 {
		e.strength = max(e.strength, anyTerm*e.terms)
	}
	if q.broad || len(q.named) > 0 && (k.masks[place]&k.speakers != 0 || item.Speaker == q.named[0]) || max(q.saidThen(item), q.aboutThen(item)) == 1 {
		e.strength = max(e.strength, anyTerm)
	}
	return e
}

// anyTerm is the strength of the best match by keywords, however little of a long query it
// covers, and of a match by speaker or date. Mem0's command lines ask for 0.3.
const anyTerm = 0.3

// spread grows with a memory's passages, each of which is a chance to match by luck.
func spread(item *Item) float32 { return log(float32(min(max(item.Rows, 1), 16))) / 2 }

// bearing is from 0 to 1. It keeps a bonus for the kind of memory from lifting one on another subject.
func (e *evidence) bearing() float32 { return min(max(e.direct, 0), 1) }

func one(is bool) float32 {
	if is {
		return 1
	}
	return 0
}

func (s *Search) ownSignals(c *Candidate) {
	k, q, item, v := &s.keywords, &s.query, s.pool.item(c.Place), &c.Values
	has := func(t Traits) bool { return item.Traits&t != 0 }
	mask := k.masks[c.Place]
	v[Keywords], v[Coverage] = c.own.terms, c.own.cover
	v[Meaning], v[Typical] = c.own.near.centred, c.own.near.typical
	v[SaidThen], v[AboutThen] = q.saidThen(item), q.aboutThen(item)
	apt := 0.4 + 0.6*c.own.bearing()
	v[TimeAnswer] = apt * one(q.when && (has(TimePhrase) || item.AboutDays > 0))
	v[NumberAnswer] = apt * one(q.howMany && has(Number))
	v[NameAnswer] = apt * one(q.whichName && has(ProperName))
	v[Mentions] = one(mask&k.speakers != 0)
	v[Length] = log(float32(min(item.Length, 64)+2)/16) / 2
	v[Bias] = 1
	if q.current {
		v[Latest] = ratio(float32(item.At-s.first), float32(s.last-s.first))
	}
	if c.Kind == Note && len(q.proper) > 0 {
		v[Subject] = one(strings.HasPrefix(s.pool.Text(c.Place), q.proper[0]))
	}
}

func (s *Search) turnSignals(c *Candidate) {
	pool, k, q, item, v := s.pool, &s.keywords, &s.query, s.pool.item(c.Place), &c.Values
	has := func(t Traits) float32 { return one(item.Traits&t != 0) }
	session := pool.Sessions[c.Place]
	from, _ := pool.session(c.Place)
	// A message usually opens with its point, but one that is found further down must not be lost.
	v[Opening], v[Passages] = max(c.own.near.opening, -0.3), spread(item)
	v[SessionTerms], v[SessionMeaning] = ratio(k.sessions[session], k.topSession), s.meaning.sessions[session]
	if len(q.named) > 0 && item.Speaker == q.named[0] {
		v[NamedSpeaker], v[FirstNamed] = one(len(q.named) == 1), one(len(q.named) > 1)
	}
	v[Novelty], v[NovelTerms] = item.novelty(), log(float32(1+min(item.Novel, 16)))/2
	v[SpeaksOfSelf], v[Past], v[Timed], v[Names] = has(FirstPerson), has(PastTense), has(TimePhrase), has(ProperName)
	v[Asking], v[EndsAsking] = has(Asks), has(EndsInQuestion)
	v[Early] = 4 / float32(4+c.Place-from)
	if item.Traits&Assistant == 0 {
		v[Instruction] = has(Directive) * c.own.bearing()
		v[InstructionApplies], v[PreferenceApplies] = one(q.request)*v[Instruction], one(q.request)*has(Preference)*c.own.bearing()
	}
	v[AssistantOverview] = has(Assistant) * one(q.overview) * s.verbose
	if q.aboutAssistant {
		v[AssistantAsked] = has(Assistant)
	} else if len(q.named) == 0 {
		v[AssistantSpoke], v[AssistantVerbose] = has(Assistant)*one(q.firstPerson), has(Assistant)*s.verbose
	}
}

// neighbourSignals looks around a turn. People send several messages in a row, so
// neighbours are found by who spoke, not by distance.
func (s *Search) neighbourSignals(c *Candidate) {
	const near, wide, reach = 2, 6, 4
	pool, k, z, v := s.pool, &s.keywords, s.meaning.z, &c.Values
	from, to := pool.session(c.Place)
	var window, around uint64
	for place := max(from, c.Place-wide); place < min(to, c.Place+wide+1); place++ {
		if around |= k.masks[place]; place >= c.Place-near && place <= c.Place+near {
			window |= k.masks[place]
		}
	}
	v[WindowTerms], v[WideTerms] = k.cover(window), k.cover(around)

	speaker := pool.item(c.Place).Speaker
	nearest := func(step int32, same bool) int32 {
		for place := c.Place + step; place >= from && place < to && (place-c.Place)*step <= reach; place += step {
			if (pool.item(place).Speaker == speaker) == same {
				return place
			}
		}
		return -1
	}
	lend := func(place int32, terms, meaning Signal) {
		if place >= 0 {
			v[terms], v[meaning] = k.relative(place), z[place]
		}
	}
	lend(nearest(1, false), ReplyTerms, ReplyMeaning)
	lend(nearest(-1, true), SaidBeforeTerms, SaidBeforeMeaning)
	if after := nearest(1, true); after >= 0 {
		v[SaidAfterTerms] = k.relative(after)
	}
	if heard := nearest(-1, false); heard >= 0 {
		v[HeardTerms] = k.relative(heard)
		v[EchoTerms] = k.cover(k.masks[heard] & k.masks[c.Place])
		if pool.item(heard).Traits&Asks != 0 {
			lend(heard, QuestionTerms, QuestionMeaning)
			// "Porto" says nothing by itself: it is as strong as the question that it answers.
			c.own.strength = max(c.own.strength, k.cover(k.masks[heard]), s.meaning.look(pool.item(heard)).cosine)
		}
	}
}

func (s *Search) factSignals(c *Candidate) {
	paired := c.own.links.Paired
	if len(paired) == 0 {
		c.Values[Barren] = one(s.pool.item(c.Place).Traits&Extracted != 0)
		return
	}
	c.facts = s.bestFacts(paired)
	best, v := &c.facts[0], &c.Values
	v[FactTerms], v[FactGain] = best.terms-c.own.terms, max(best.direct-c.own.direct, 0)
	v[AboutThen] = max(v[AboutThen], s.query.aboutThen(s.pool.item(best.place)))
}

// crowd sets how many better candidates share each turn's session, which spreads the results out.
func (s *Search) crowd(candidates []Candidate) {
	order, weights := newTop(len(candidates)), s.Blend(s.model())
	for i := range candidates {
		order.offer(weights.Score(&candidates[i]), s.pool.Slots[candidates[i].Place], int32(i))
	}
	ahead := map[int32]float32{}
	for _, i := range order.places() {
		if c := &candidates[i]; c.Kind == Turn {
			session := s.pool.Sessions[c.Place]
			c.Values[Crowded] = log(1+min(ahead[session], 7)) / 2
			ahead[session]++
		}
	}
}
