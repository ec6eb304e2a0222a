package rank

import "strings"

// Signal numbers one term of the score.
type Signal int

// The signals of any memory.
const (
	Keywords Signal = iota
	Coverage
	NameCoverage
	Meaning
	MeaningSquared
	Opening
	Typical
	Agreement
	SaidThen
	AboutThen
	TimeAnswer
	NumberAnswer
	NameAnswer
	Mentions
	Subject
	Length
	Passages
	Bias

	// The signals of a turn.
	WindowTerms
	WideTerms
	WideMeaning
	SessionTerms
	SessionMeaning
	QuestionTerms
	QuestionMeaning
	HeardTerms
	HeardMeaning
	ReplyTerms
	ReplyMeaning
	SaidBeforeTerms
	SaidBeforeMeaning
	SaidAfterTerms
	SaidAfterMeaning
	EchoTerms
	NamedSpeaker
	FirstNamed
	Novelty
	NovelTerms
	FirstMention
	SpeaksOfSelf
	SpeaksOfOther
	Past
	Timed
	Names
	Early
	Closing
	Asking
	EndsAsking
	Answers
	Questioned
	AssistantSpoke
	AssistantVerbose
	AssistantAsked
	FactTerms
	FactMeaning
	FactGain
	Barren

	// Signals counts the signals.
	Signals
)

var signalNames = [Signals]string{
	Keywords: "keywords", Coverage: "coverage", NameCoverage: "name_coverage", Meaning: "meaning", MeaningSquared: "meaning_squared",
	Opening: "opening", Typical: "typical", Agreement: "agreement", SaidThen: "said_then", AboutThen: "about_then",
	TimeAnswer: "time_answer", NumberAnswer: "number_answer", NameAnswer: "name_answer", Mentions: "mentions", Subject: "subject",
	Length: "length", Passages: "passages", Bias: "bias",
	WindowTerms: "window_terms", WideTerms: "wide_terms", WideMeaning: "wide_meaning", SessionTerms: "session_terms", SessionMeaning: "session_meaning",
	QuestionTerms: "question_terms", QuestionMeaning: "question_meaning", HeardTerms: "heard_terms", HeardMeaning: "heard_meaning",
	ReplyTerms: "reply_terms", ReplyMeaning: "reply_meaning", SaidBeforeTerms: "said_before_terms", SaidBeforeMeaning: "said_before_meaning",
	SaidAfterTerms: "said_after_terms", SaidAfterMeaning: "said_after_meaning", EchoTerms: "echo_terms",
	NamedSpeaker: "named_speaker", FirstNamed: "first_named", Novelty: "novelty", NovelTerms: "novel_terms", FirstMention: "first_mention",
	SpeaksOfSelf: "first_person", SpeaksOfOther: "second_person", Past: "past", Timed: "time_phrase", Names: "names",
	Early: "early", Closing: "closing", Asking: "asks", EndsAsking: "ends_asking", Answers: "answers", Questioned: "questioned",
	AssistantSpoke: "assistant", AssistantVerbose: "verbose_assistant", AssistantAsked: "assistant_asked_for",
	FactTerms: "fact_terms", FactMeaning: "fact_meaning", FactGain: "fact_gain", Barren: "no_fact",
}

func (s Signal) String() string { return signalNames[s] }

// Values holds a number for each signal.
type Values [Signals]float32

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
	place  int32
	links  Links
	near   nearness
	terms  float32 // BM25 over the best
	cover  float32
	z      float32
	direct float32 // keywords and meaning together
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
	s.agree(candidates)
	return candidates
}

func (s *Search) evidence(place int32, links Links) evidence {
	k, q, item := &s.keywords, &s.query, s.pool.item(place)
	e := evidence{place: place, links: links, near: s.meaning.look(item), terms: k.relative(place), cover: k.cover(k.masks[place]), z: s.meaning.z[place]}
	if s.meaning.active && !e.near.known {
		// A memory with no vector is taken to mean what its words suggest.
		e.z = e.terms * e.cover
		e.near.centred, e.near.opening = e.z, e.z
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
	v[NameCoverage] = ratio(k.weigh(mask&k.proper), k.weigh(k.proper))
	v[Meaning], v[Opening], v[Typical] = c.own.near.centred, c.own.near.opening, c.own.near.typical
	v[MeaningSquared] = min(max(v[Meaning], 0), 1.2) * min(max(v[Meaning], 0), 1.2)
	v[SaidThen], v[AboutThen] = q.saidThen(item), q.aboutThen(item)
	v[TimeAnswer] = one(q.when && (has(TimePhrase) || item.AboutDays > 0))
	v[NumberAnswer] = one(q.howMany && has(Number))
	v[NameAnswer] = one(q.whichName && has(ProperName))
	v[Mentions] = one(mask&k.speakers != 0)
	v[Length] = log(float32(min(item.Length, 64)+2)/16) / 2
	v[Passages] = log(float32(min(max(item.Rows, 1), 16))) / 2
	v[Bias] = 1
	if c.Kind == Note && len(q.proper) > 0 {
		v[Subject] = one(strings.HasPrefix(s.pool.Text(c.Place), q.proper[0]))
	}
}

func (s *Search) turnSignals(c *Candidate) {
	pool, k, q, item, v := s.pool, &s.keywords, &s.query, s.pool.item(c.Place), &c.Values
	has := func(t Traits) float32 { return one(item.Traits&t != 0) }
	session := pool.Sessions[c.Place]
	from, to := pool.session(c.Place)
	v[SessionTerms], v[SessionMeaning] = ratio(k.sessions[session], k.topOfSess), s.meaning.sessions[session]
	if len(q.named) > 0 && item.Speaker == q.named[0] {
		v[NamedSpeaker], v[FirstNamed] = one(len(q.named) == 1), one(len(q.named) > 1)
	}
	v[Novelty], v[NovelTerms] = float32(item.Novel)/float32(item.Length+2), log(float32(1+min(item.Novel, 16)))/2
	v[SpeaksOfSelf], v[SpeaksOfOther], v[Past], v[Timed], v[Names] = has(FirstPerson), has(SecondPerson), has(PastTense), has(TimePhrase), has(ProperName)
	v[Asking], v[EndsAsking] = has(Asks), has(EndsInQuestion)
	v[Early], v[Closing] = 4/float32(4+c.Place-from), 2/float32(1+to-c.Place)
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
	var window, around, earlier uint64
	var sum float32
	for place := max(from, c.Place-wide); place < min(to, c.Place+wide+1); place++ {
		around, sum = around|k.masks[place], sum+z[place]
		if place >= c.Place-near && place <= c.Place+near {
			window |= k.masks[place]
		}
		if place < c.Place {
			earlier |= k.masks[place]
		}
	}
	v[WindowTerms], v[WideTerms] = k.cover(window), k.cover(around)
	v[WideMeaning] = sum / float32(min(to, c.Place+wide+1)-max(from, c.Place-wide))
	v[FirstMention] = k.cover(k.masks[c.Place] &^ earlier)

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
	heard, reply := nearest(-1, false), nearest(1, false)
	lend(heard, HeardTerms, HeardMeaning)
	lend(reply, ReplyTerms, ReplyMeaning)
	lend(nearest(-1, true), SaidBeforeTerms, SaidBeforeMeaning)
	lend(nearest(1, true), SaidAfterTerms, SaidAfterMeaning)
	if heard >= 0 {
		v[EchoTerms] = k.cover(k.masks[heard] & k.masks[c.Place])
		if pool.item(heard).Traits&Asks != 0 {
			lend(heard, QuestionTerms, QuestionMeaning)
			v[Answers] = 1
			// "Porto" says nothing by itself: it is as strong as the question that it answers.
			c.own.strength = max(c.own.strength, k.cover(k.masks[heard]), s.meaning.look(pool.item(heard)).cosine)
		}
	}
	v[Questioned] = one(reply >= 0 && pool.item(reply).Traits&Asks != 0)
}

func (s *Search) factSignals(c *Candidate) {
	paired := c.own.links.Paired
	if len(paired) == 0 {
		c.Values[Barren] = one(s.pool.item(c.Place).Traits&Extracted != 0)
		return
	}
	c.facts = s.bestFacts(paired)
	best, v := &c.facts[0], &c.Values
	v[FactTerms], v[FactMeaning], v[FactGain] = best.terms-c.own.terms, best.z-c.own.z, max(best.direct-c.own.direct, 0)
	v[AboutThen] = max(v[AboutThen], s.query.aboutThen(s.pool.item(best.place)))
}

// agree sets how much each candidate resembles the best few, which finds further answers
// that are worded unlike the query.
func (s *Search) agree(candidates []Candidate) {
	m := &s.meaning
	if !m.active {
		return
	}
	const leaders = 4
	best, weights := newTop(leaders), s.weights()
	for i := range candidates {
		if c := &candidates[i]; c.own.near.known {
			best.offer(weights.Score(c), s.pool.Slots[c.Place], int32(i))
		}
	}
	centre, leading := make([]float32, len(m.mean)), best.places()
	for _, i := range leading {
		s.pool.AddVector(candidates[i].own.near.row, 1, centre)
		for d, x := range m.mean {
			centre[d] -= x
		}
	}
	probe, shift := s.pool.Probe(centre), dot(centre, m.mean)
	for i := range candidates {
		if c := &candidates[i]; c.own.near.known {
			c.Values[Agreement] = probe.Dot(c.own.near.row) - shift
		}
	}
	for _, i := range leading {
		near := &candidates[i].own.near
		candidates[i].Values[Agreement] -= 1 - m.meanSquare - 2*near.typical*m.spread // its likeness to itself
	}
	for i := range candidates {
		candidates[i].Values[Agreement] /= leaders * max(1-m.meanSquare, 0.01)
	}
}
