package index

import (
	"runtime"
	"sync"
	"time"

	"github.com/loci/loci/internal/encoder/kernel"
	"github.com/loci/loci/internal/rank"
	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/internal/text"
)

// sessionPause is the silence, in microseconds, after which a conversation starts a new session.
const sessionPause = int64(4 * time.Hour / time.Microsecond)

// scanStrip is how many rows a scan takes at once. A strip with nothing selected is not read.
const scanStrip = 64

// Pool returns the selection as ranking sees it.
func (s *Selection) Pool() *rank.Pool {
	s.pooled.Do(s.fillPool)
	pool := s.pool
	pool.Corpus = s
	return &pool
}

func (s *Selection) fillPool() {
	p, pool := s.p, &s.pool
	*pool = rank.Pool{Items: p.items, Slots: s.slots, Sessions: make([]int32, s.turns), Rows: len(p.rows), Dimensions: p.dimensions, Summary: new(rank.Summary)}
	spoken := make([]int, len(p.speakers.values))
	starts, before := s.starts, int64(0)
	for place, slot := range s.slots[:s.turns] {
		item := &p.items[slot]
		opens := len(starts) > 0 && int(starts[0]) == place
		if opens {
			starts = starts[1:]
		}
		if opens || max(item.At-before, before-item.At) > sessionPause {
			pool.SessionStarts = append(pool.SessionStarts, int32(place))
		}
		pool.Sessions[place], before = int32(len(pool.SessionStarts)-1), item.At
		spoken[item.Speaker]++
	}
	pool.SessionStarts = append(pool.SessionStarts, int32(s.turns))

	// "Error: disk full" has no speaker. Labels count where most turns have one.
	labelled := 0
	for i, who := range p.speakers.values {
		if who.labelled {
			labelled += spoken[i]
		}
	}
	pool.Speakers = make([]string, len(spoken))
	for i, who := range p.speakers.values {
		if spoken[i] > 0 && (!who.labelled || 2*labelled > s.turns && spoken[i] > 1) {
			pool.Speakers[i] = who.name
		}
	}
}

// Matches implements [rank.Corpus].
func (s *Selection) Matches(term rank.Term, into []rank.Match) []rank.Match {
	rows, places := s.p.rows, s.places
	for block := range s.p.postings.blocks(term) {
		for _, posting := range block {
			number := int32(posting >> countBits)
			if r := &rows[number]; r.slot >= 0 && places[r.slot] >= 0 {
				into = append(into, rank.Match{Place: places[r.slot], Row: number, Count: uint16(posting&(1<<countBits-1)) + 1, Length: uint16(r.length)})
			}
		}
	}
	return into
}

// AddVector implements [rank.Corpus].
func (s *Selection) AddVector(row int32, weight float32, sum []float32) bool {
	weight *= s.p.rows[row].scale
	if weight == 0 {
		return false
	}
	for i, x := range s.p.vectorRun(row, 1)[:len(sum)] {
		sum[i] += weight * float32(x)
	}
	return true
}

// probe is a vector made ready to be compared with a selection's.
type probe struct {
	s      *Selection
	vector []int8
	scale  float32
}

// Probe implements [rank.Corpus].
func (s *Selection) Probe(vector []float32) rank.Probe {
	pr := &probe{s: s, vector: make([]int8, s.p.stride)}
	pr.scale = quantise(vector, pr.vector)
	return pr
}

func (pr *probe) Dot(row int32) float32 {
	p := pr.s.p
	if p.rows[row].scale == 0 {
		return rank.NoVector
	}
	kernel.DotRows(pr.vector, p.vectorRun(row, 1), pr.s.dots[:1])
	return float32(pr.s.dots[0]) * p.rows[row].scale * pr.scale
}

func (pr *probe) Scan(best []float32) {
	// One core cannot draw all of the memory's bandwidth, so a huge partition is shared out.
	const leastShare = 50_000
	pr.scanShared(best, min(runtime.GOMAXPROCS(0), len(pr.s.p.rows)/leastShare))
}

func (pr *probe) scanShared(best []float32, shares int) {
	for i := range best {
		best[i] = rank.NoVector
	}
	rows := pr.s.p.rows
	var others sync.WaitGroup
	from := 0
	for ; shares > 1; shares-- {
		start, end := from, from+(len(rows)-from)/shares
		for end > 0 && end < len(rows) && rows[end].slot >= 0 && rows[end].slot == rows[end-1].slot {
			end++ // a memory's passages stay together
		}
		others.Go(func() { pr.scanRows(start, end, best, make([]int32, scanStrip)) })
		from = end
	}
	pr.scanRows(from, len(rows), best, pr.s.dots[:])
	others.Wait()
}

func (pr *probe) scanRows(start, end int, best []float32, scratch []int32) {
	p, places, scale := pr.s.p, pr.s.places, pr.scale
	for from, to := start, 0; from < end; from = to {
		to = min((from/scanStrip+1)*scanStrip, end)
		rows, dots := p.rows[from:to], scratch[:0]
		for i := range rows {
			r := &rows[i]
			if r.slot < 0 || r.scale == 0 || places[r.slot] < 0 {
				continue
			}
			if len(dots) == 0 {
				dots = dots[:len(rows)]
				kernel.DotRows(pr.vector, p.vectorRun(int32(from+i), int32(len(rows)-i)), dots[i:])
			}
			if dot, place := float32(dots[i])*r.scale*scale, places[r.slot]; dot > best[place] {
				best[place] = dot
			}
		}
	}
}

// Text implements [rank.Corpus].
func (s *Selection) Text(place int32) string {
	var h record.Head
	s.Peek(place, &h)
	return h.Text
}

// Passage implements [rank.Corpus].
func (s *Selection) Passage(place, row int32) text.Span {
	item := &s.p.items[s.slots[place]]
	if item.Rows <= 1 {
		return text.Span{End: len(s.Text(place))}
	}
	span := text.Span{End: int(s.p.rows[row].end)}
	if row > item.Row {
		span.Start = int(s.p.rows[row-1].end)
	}
	return span
}

// Links implements [rank.Corpus].
func (s *Selection) Links(place int32) rank.Links {
	found := rank.Links{Successor: -1}
	links := &s.p.links
	if links.slots == nil {
		return found
	}
	var h record.Head
	s.Peek(place, &h)
	placeOf := func(slot int32) int32 {
		if slot < 0 {
			return -1
		}
		return s.places[slot]
	}
	if found.Superseded = s.superseded(&h); found.Superseded {
		found.Successor = placeOf(links.find(h.ReplacedBy))
	}
	if s.IsTurn(place) {
		for _, slot := range links.facts[hashID(h.ID)] {
			if fact := placeOf(slot); fact >= 0 && !s.IsTurn(fact) {
				found.Paired = append(found.Paired, fact)
			}
		}
		return found
	}
	for id := range h.SourceIDs.All() {
		if source := placeOf(links.find(id)); source >= 0 && s.IsTurn(source) {
			found.Paired = append(found.Paired, source)
		}
	}
	return found
}
