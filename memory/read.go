package memory

import "time"

// SearchRequest is a question put to the memory.
type SearchRequest struct {
	Query  string // plain words, never syntax
	Filter Filter
	Limit  int // DefaultResults if zero
	// Threshold drops what is weak in both meaning and keywords, from 0 (off) to
	// 1; DefaultThreshold if nil.
	Threshold *float64
	Rerank    bool // adds a cross-encoder's opinion of the best candidates
	Explain   bool // fills in each hit's Signals

	LatestOnly  bool // hides what is superseded, and the turns it came from
	ShowExpired bool
	AsOf        time.Time // answers with what held then
	Now         time.Time // the day that "yesterday" in the query counts from; now if zero
	Timezone    string
}

// Results is the answer to a search.
type Results struct {
	Hits    []Hit
	Notices []string // things the caller should know, such as users' memories left out
}

// Hit is a memory that a search found.
type Hit struct {
	Memory
	// Score is from 0 to 1, and comparable between searches: higher is better.
	Score float64 `json:"score"`
	// Passage is the part that matched, if the text is long.
	Passage string `json:"passage,omitempty"`
	// PairedIDs are the source turns of this fact, or the facts of this turn, that it stands for.
	PairedIDs []string `json:"paired_ids,omitempty"`
	Signals   []Signal `json:"signals,omitempty"`
}

// Signal is one term of the weighted sum that ranks a hit.
type Signal struct {
	Name   string  `json:"name"`
	Value  float64 `json:"value"`
	Weight float64 `json:"weight"`
}

// ListRequest selects a page of memories.
type ListRequest struct {
	Filter Filter
	Paging
	LatestOnly  bool
	ShowExpired bool
}

// Page is one page of memories.
type Page struct {
	Memories []Memory
	Count    int // over all pages
	Notices  []string
}

// ContextRequest asks for a block to put in a prompt.
type ContextRequest struct {
	Query  string // may be empty, for pins and recent turns alone
	Filter Filter
	Tokens int // the budget; DefaultContextTokens if zero
	// Resume gives the record of the scope's agent and run instead of a search.
	Resume bool
	// Omit names memories that the prompt already holds.
	Omit []string
	// RelevantOnly leaves out pins and recent turns that do not match the query.
	RelevantOnly bool
	// MinScore is the score below which a memory is not relevant; loci's own if zero.
	MinScore float64
	Rerank   bool
	AsOf     time.Time
	Now      time.Time
	Timezone string
}

// Block is remembered text ready for a prompt. It is empty when nothing is relevant.
type Block struct {
	Text    string   `json:"context"`
	Tokens  int      `json:"tokens"`     // an upper estimate
	IDs     []string `json:"memory_ids"` // what it cites, in order
	Notices []string `json:"notices,omitempty"`
}

// EntityType is one of the four kinds of owner id.
type EntityType string

// The kinds of entity.
const (
	EntityUser  EntityType = "user"
	EntityAgent EntityType = "agent"
	EntityApp   EntityType = "app"
	EntityRun   EntityType = "run"
)

// Entity is a user, agent, project or run that has memories.
type Entity struct {
	ID        string     `json:"id"` // digits, stable for a type and name
	Type      EntityType `json:"type"`
	Name      string     `json:"name"`
	Memories  int        `json:"total_memories"`
	CreatedAt time.Time  `json:"created_at"`
	UpdatedAt time.Time  `json:"updated_at"`
}

// EntitiesRequest selects entities. With no Paging it returns them all.
type EntitiesRequest struct {
	Type     EntityType // all if empty
	Contains string     // part of the name, in any case
	Paging
}

// EntityPage is one page of entities, by type and name.
type EntityPage struct {
	Entities []Entity
	Count    int                // over all pages
	Totals   map[EntityType]int // in the whole scope
}
