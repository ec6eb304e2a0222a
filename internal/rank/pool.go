package rank

import "github.com/loci/loci/internal/text"

// Pool is the memories among which a search chooses. Every statistic comes from
// these alone. Each has a place: turns first, in the order of their conversations.
type Pool struct {
	Corpus
	Items []Item  // by slot
	Slots []int32 // by place; a later slot was stored later
	// Sessions gives the session of each turn's place, and SessionStarts the first
	// place of each session, followed by the number of turns.
	Sessions, SessionStarts []int32
	Speakers                []string // "" for one with no name or no turn here
	Rows                    int      // above every row
	Summary                 *Summary // shared by the searches of one pool
	Dimensions              int      // 0 with no vectors
}

// Corpus reads a pool's terms, vectors and links.
type Corpus interface {
	// Matches appends the passages that hold a term. Those of one memory are adjacent.
	Matches(term Term, into []Match) []Match
	// AddVector adds a multiple of a row's vector to sum, and reports whether it has one.
	AddVector(row int32, weight float32, sum []float32) bool
	Probe(vector []float32) Probe
	// Text is valid only for as long as the pool is.
	Text(place int32) string
	// Passage returns the span of one of a memory's rows in its text.
	Passage(place, row int32) text.Span
	Links(place int32) Links
}

// Match is a passage that holds a term Count times among Length terms.
type Match struct {
	Place, Row    int32
	Count, Length uint16
}

// Probe takes dot products with one vector.
type Probe interface {
	Dot(row int32) float32
	// Scan sets each place's best product over its passages.
	Scan(best []float32)
}

// NoVector is the product with a passage that has no vector.
const NoVector = -1e9

// Links are a memory's ties to others in the pool.
type Links struct {
	Paired     []int32 // a turn's facts, or a fact's source turns
	Superseded bool
	Successor  int32 // -1 if none is in the pool
}

func (p *Pool) item(place int32) *Item { return &p.Items[p.Slots[place]] }

func (p *Pool) isTurn(place int32) bool { return int(place) < len(p.Sessions) }

// session returns the places of a turn's session, half open.
func (p *Pool) session(place int32) (from, to int32) {
	s := p.Sessions[place]
	return p.SessionStarts[s], p.SessionStarts[s+1]
}
