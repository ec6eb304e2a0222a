package wire

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/loci/loci/memory"
)

// Memory is a memory with the keys that Mem0's clients expect to be there
// even when they are empty. Its own fields hide those of the embedded value.
type Memory struct {
	memory.Memory
	User       *string         `json:"user_id"`
	Agent      *string         `json:"agent_id"`
	App        *string         `json:"app_id"`
	Run        *string         `json:"run_id"`
	Session    *string         `json:"session_id" jsonschema:"The same as run_id."`
	Metadata   memory.Metadata `json:"metadata"`
	Categories []string        `json:"categories"`
	ExpiresOn  *string         `json:"expiration_date"`
	ReplacedBy *string         `json:"replaced_by"`
	UpdatedAt  time.Time       `json:"updated_at"`
}

// NewMemory returns m for a reply.
func NewMemory(m memory.Memory) Memory {
	w := Memory{
		Memory: m, User: orNull(m.User), Agent: orNull(m.Agent), App: orNull(m.App), Run: orNull(m.Run), Session: orNull(m.Run),
		Metadata: m.Metadata, Categories: orEmpty(m.Categories), ExpiresOn: orNull(m.ExpiresOn), ReplacedBy: orNull(m.ReplacedBy),
		UpdatedAt: m.UpdatedAt,
	}
	if w.Metadata == nil {
		w.Metadata = memory.Metadata{}
	}
	if w.UpdatedAt.IsZero() {
		w.UpdatedAt = m.CreatedAt
	}
	return w
}

// Value returns the memory.
func (w Memory) Value() memory.Memory {
	m := w.Memory
	m.Owner = memory.Owner{User: orZero(w.User), Agent: orZero(w.Agent), App: orZero(w.App), Run: orZero(w.Run)}
	m.Categories, m.ExpiresOn, m.ReplacedBy, m.UpdatedAt = orNil(w.Categories), orZero(w.ExpiresOn), orZero(w.ReplacedBy), w.UpdatedAt
	if len(w.Metadata) > 0 {
		m.Metadata = w.Metadata
	}
	return m
}

// Hit is a memory that a search found.
type Hit struct {
	Memory
	Score     float64            `json:"score" jsonschema:"From 0 to 1, and comparable between searches."`
	Passage   string             `json:"passage,omitempty" jsonschema:"The part that matched, if the text is long."`
	PairedIDs []string           `json:"paired_ids,omitempty" jsonschema:"The source turns of this fact, or the facts of this turn, that it stands for."`
	Signals   []memory.Signal    `json:"signals,omitempty" jsonschema:"With explain: the terms of the weighted sum that ranks the hit."`
	Breakdown map[string]float64 `json:"score_breakdown,omitempty" jsonschema:"With explain: each signal's value."`
}

// NewHit returns h for a reply.
func NewHit(h memory.Hit) Hit {
	w := Hit{Memory: NewMemory(h.Memory), Score: h.Score, Passage: h.Passage, PairedIDs: h.PairedIDs, Signals: h.Signals}
	if len(h.Signals) > 0 {
		w.Breakdown = make(map[string]float64, len(h.Signals))
		for _, signal := range h.Signals {
			w.Breakdown[signal.Name] = signal.Value
		}
	}
	return w
}

// Value returns the hit.
func (w Hit) Value() memory.Hit {
	return memory.Hit{Memory: w.Memory.Value(), Score: w.Score, Passage: w.Passage, PairedIDs: w.PairedIDs, Signals: w.Signals}
}

// Results is the reply to a search.
type Results struct {
	Results []Hit `json:"results"`
	Notes
}

// NewResults returns r for a reply.
func NewResults(r memory.Results) Results {
	return Results{convert(r.Hits, NewHit), NewNotes(r.Notices)}
}

// Value returns the results.
func (w Results) Value() memory.Results {
	return memory.Results{Hits: orNil(convert(w.Results, Hit.Value)), Notices: w.Notices}
}

// Pages says where a page lies in a listing.
type Pages struct {
	Count    int     `json:"count" jsonschema:"The number of items over all pages."`
	Next     *string `json:"next"`
	Previous *string `json:"previous"`
}

// Link fills in Next and Previous; url returns the address of a page by its number.
func (p *Pages) Link(paging memory.Paging, url func(page int) string) {
	offset, size, err := paging.Bounds()
	if err != nil {
		return
	}
	page := offset/size + 1
	if offset+size < p.Count {
		p.Next = new(url(page + 1))
	}
	if page > 1 {
		p.Previous = new(url(page - 1))
	}
}

// Page is the reply to a list.
type Page struct {
	Pages
	Results []Memory `json:"results"`
	Notes
}

// NewPage returns p for a reply, with no links.
func NewPage(p memory.Page) Page {
	return Page{Pages{Count: p.Count}, convert(p.Memories, NewMemory), NewNotes(p.Notices)}
}

// Value returns the page.
func (w Page) Value() memory.Page {
	return memory.Page{Memories: orNil(convert(w.Results, Memory.Value)), Count: w.Count, Notices: w.Notices}
}

// NewBlock returns b for a reply.
func NewBlock(b memory.Block) memory.Block {
	b.IDs = orEmpty(b.IDs)
	return b
}

// Trace shows where a memory came from and what became of it.
type Trace struct {
	Memory       Memory   `json:"memory"`
	Conversation []Memory `json:"conversation" jsonschema:"A fact's source turns, or a turn itself, among their neighbours."`
	Facts        []Memory `json:"facts" jsonschema:"The facts drawn from this turn."`
	Timeline     []Memory `json:"timeline" jsonschema:"What it replaced, itself and what replaced it, oldest first."`
}

// NewTrace returns t for a reply.
func NewTrace(t memory.Trace) Trace {
	return Trace{NewMemory(t.Memory), convert(t.Conversation, NewMemory), convert(t.Facts, NewMemory), convert(t.Timeline, NewMemory)}
}

// Value returns the trace.
func (w Trace) Value() memory.Trace {
	values := func(list []Memory) []memory.Memory { return orNil(convert(list, Memory.Value)) }
	return memory.Trace{Memory: w.Memory.Value(), Conversation: values(w.Conversation), Facts: values(w.Facts), Timeline: values(w.Timeline)}
}

// Change is one entry in a memory's history.
type Change struct {
	ID         string          `json:"id"`
	MemoryID   string          `json:"memory_id"`
	Action     memory.Action   `json:"event"`
	OldText    *string         `json:"old_memory"`
	NewText    *string         `json:"new_memory"`
	ReplacedBy string          `json:"replaced_by,omitempty"`
	Input      []Said          `json:"input" jsonschema:"The messages that the memory came from."`
	User       *string         `json:"user_id"`
	Agent      *string         `json:"agent_id"`
	App        *string         `json:"app_id"`
	Run        *string         `json:"run_id"`
	Session    *string         `json:"session_id"`
	Categories []string        `json:"categories"`
	Metadata   memory.Metadata `json:"metadata"`
	CreatedAt  time.Time       `json:"created_at"`
	UpdatedAt  time.Time       `json:"updated_at"`
}

// Said is a message in a memory's history.
type Said struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

// History is the reply to a request for a memory's changes.
type History []Change

// ReadHistory returns a memory's history. Mem0's shape also holds the memory's
// owner and sources, so it takes two calls.
func ReadHistory(ctx context.Context, service memory.Service, id string) (History, error) {
	trace, err := service.Trace(ctx, id)
	if err != nil {
		return nil, err
	}
	changes, err := service.History(ctx, trace.Memory.ID)
	if err != nil {
		return nil, err
	}
	m := NewMemory(trace.Memory)
	return convert(changes, func(c memory.Change) Change {
		w := Change{
			ID: c.ID, MemoryID: m.ID, Action: c.Action, OldText: orNull(c.OldText), NewText: orNull(c.NewText), ReplacedBy: c.OtherID,
			Input: []Said{}, User: m.User, Agent: m.Agent, App: m.App, Run: m.Run, Session: m.Run,
			Categories: m.Categories, Metadata: m.Metadata, CreatedAt: c.At, UpdatedAt: c.At,
		}
		if c.Action == memory.Added {
			w.Input = inputOf(trace, c.NewText)
		}
		return w
	}), nil
}

// inputOf returns a fact's source turns, or else the memory's own first words.
func inputOf(trace memory.Trace, firstText string) []Said {
	if !trace.Memory.Inferred {
		return []Said{{cmp.Or(trace.Memory.Role, memory.RoleUser), firstText}}
	}
	input := []Said{}
	for _, turn := range trace.Conversation {
		if slices.Contains(trace.Memory.SourceIDs, turn.ID) {
			input = append(input, Said{turn.Role, turn.Text})
		}
	}
	return input
}

// Value returns the changes.
func (w History) Value() []memory.Change {
	return orNil(convert(w, func(c Change) memory.Change {
		return memory.Change{ID: c.ID, Action: c.Action, OldText: orZero(c.OldText), NewText: orZero(c.NewText), OtherID: c.ReplacedBy, At: c.CreatedAt}
	}))
}

// Entity is a user, agent, project or run that has memories.
type Entity struct {
	memory.Entity
	Owner    string          `json:"owner"`
	Metadata memory.Metadata `json:"metadata"`
}

// EntityPage is the reply to a request for entities.
type EntityPage struct {
	Pages
	Results []Entity `json:"results"`
	Users   int      `json:"total_users"`
	Agents  int      `json:"total_agents"`
	Apps    int      `json:"total_apps"`
	Runs    int      `json:"total_runs"`
}

// NewEntityPage returns p for a reply, with no links.
func NewEntityPage(p memory.EntityPage) EntityPage {
	return EntityPage{
		Pages:   Pages{Count: p.Count},
		Results: convert(p.Entities, func(e memory.Entity) Entity { return Entity{e, OrgID, memory.Metadata{}} }),
		Users:   p.Totals[memory.EntityUser], Agents: p.Totals[memory.EntityAgent],
		Apps: p.Totals[memory.EntityApp], Runs: p.Totals[memory.EntityRun],
	}
}

// Value returns the page.
func (w EntityPage) Value() memory.EntityPage {
	page := memory.EntityPage{Entities: orNil(convert(w.Results, func(e Entity) memory.Entity { return e.Entity })), Count: w.Count}
	if w.Users+w.Agents+w.Apps+w.Runs > 0 {
		page.Totals = map[memory.EntityType]int{memory.EntityUser: w.Users, memory.EntityAgent: w.Agents, memory.EntityApp: w.Apps, memory.EntityRun: w.Runs}
		maps.DeleteFunc(page.Totals, func(_ memory.EntityType, n int) bool { return n == 0 })
	}
	return page
}
