package wire

import (
	"cmp"
	"time"

	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/memory"
)

// Selection holds Mem0's ways to narrow a read. They all apply.
type Selection struct {
	Filter memory.Filter `json:"filters,omitempty" jsonschema:"In Mem0's filter language. One that names no user_id matches only memories that have no user."`
	Owner
	Categories Strings       `json:"categories,omitempty" jsonschema:"Keeps memories that have any of these."`
	Metadata   memory.Filter `json:"metadata,omitempty" jsonschema:"Keeps memories whose metadata has these values."`
}

func (s Selection) filter(more ...memory.Filter) memory.Filter {
	filters := append([]memory.Filter{s.Filter, s.Owner.Filter()}, more...)
	if len(s.Categories) > 0 {
		filters = append(filters, clause("categories", "in", convert(s.Categories, func(name string) any { return name })))
	}
	if len(s.Metadata) > 0 {
		filters = append(filters, memory.Filter{"metadata": map[string]any(s.Metadata)})
	}
	return And(filters...)
}

func clause(field, operator string, value any) memory.Filter {
	return memory.Filter{field: map[string]any{operator: value}}
}

// Clock says when a question is asked, and of when.
type Clock struct {
	Now      Time   `json:"reference_date,omitzero" jsonschema:"The day that 'yesterday' in the query counts from; now if absent."`
	AsOf     Time   `json:"as_of,omitzero" jsonschema:"Answers with what held then."`
	Timezone string `json:"timezone,omitempty" jsonschema:"An IANA zone."`
}

func (c Clock) read(zone *time.Location) (now, asOf time.Time, err error) {
	if zone, err = record.Zone(c.Timezone, zone); err != nil {
		return now, asOf, err
	}
	if now, err = c.Now.In("reference_date", zone); err != nil {
		return now, asOf, err
	}
	asOf, err = c.AsOf.Through("as_of", zone)
	return now, asOf, err
}

// SearchRequest is a question put to the memory.
type SearchRequest struct {
	Query string `json:"query"`
	Selection
	TopK        *int     `json:"top_k,omitempty" jsonschema:"From 1 to 1000; 10 if absent."`
	Limit       *int     `json:"limit,omitempty" jsonschema:"An older name for top_k."`
	Threshold   *float64 `json:"threshold,omitempty" jsonschema:"Drops what is weak in both meaning and keywords, from 0 (off) to 1; 0.1 if absent."`
	Rerank      bool     `json:"rerank,omitempty" jsonschema:"Adds a cross-encoder's opinion of the best candidates."`
	Explain     bool     `json:"explain,omitempty" jsonschema:"Gives the signals behind each score."`
	LatestOnly  bool     `json:"latest_only,omitempty" jsonschema:"Hides what is superseded."`
	ShowExpired bool     `json:"show_expired,omitempty"`
	Clock
	Fields   Strings `json:"fields,omitempty" jsonschema:"The keys to return, besides id."`
	MaxChars int     `json:"max_chars,omitempty" jsonschema:"Cuts each text to so many characters and an ellipsis."`
}

// NewSearchRequest returns r for sending.
func NewSearchRequest(r memory.SearchRequest) SearchRequest {
	return SearchRequest{
		Query: r.Query, Selection: Selection{Filter: r.Filter}, TopK: orNull(r.Limit), Threshold: r.Threshold, Rerank: r.Rerank,
		Explain: r.Explain, LatestOnly: r.LatestOnly, ShowExpired: r.ShowExpired, Clock: Clock{NewTime(r.Now), NewTime(r.AsOf), r.Timezone},
	}
}

// Request returns the search. Times with no offset are in its timezone, else in zone.
func (w SearchRequest) Request(zone *time.Location) (r memory.SearchRequest, err error) {
	limit := cmp.Or(w.TopK, w.Limit)
	if limit != nil && *limit == 0 {
		return r, memory.Invalidf("top_k must be between 1 and %d, not 0", memory.MaxResults)
	}
	r = memory.SearchRequest{
		Query: w.Query, Filter: w.filter(), Limit: orZero(limit), Threshold: w.Threshold, Rerank: w.Rerank, Explain: w.Explain,
		LatestOnly: w.LatestOnly, ShowExpired: w.ShowExpired, Timezone: w.Timezone,
	}
	r.Now, r.AsOf, err = w.read(zone)
	return r, err
}

// ListRequest selects a page of memories.
type ListRequest struct {
	Selection
	memory.Paging
	Keywords    string  `json:"keywords,omitempty" jsonschema:"Keeps memories whose text holds this, in any case."`
	StartDate   Time    `json:"start_date,omitzero" jsonschema:"Keeps what was said then or later."`
	EndDate     Time    `json:"end_date,omitzero" jsonschema:"Keeps what was said then or earlier."`
	LatestOnly  bool    `json:"latest_only,omitempty" jsonschema:"Hides what is superseded."`
	ShowExpired bool    `json:"show_expired,omitempty"`
	Fields      Strings `json:"fields,omitempty" jsonschema:"The keys to return, besides id."`
	MaxChars    int     `json:"max_chars,omitempty" jsonschema:"Cuts each text to so many characters and an ellipsis."`
}

// NewListRequest returns r for sending.
func NewListRequest(r memory.ListRequest) ListRequest {
	return ListRequest{Selection: Selection{Filter: r.Filter}, Paging: r.Paging, LatestOnly: r.LatestOnly, ShowExpired: r.ShowExpired}
}

// Request returns the list.
func (w ListRequest) Request() memory.ListRequest {
	var more []memory.Filter
	if w.Keywords != "" {
		more = append(more, clause("keywords", "icontains", w.Keywords))
	}
	if !w.StartDate.IsZero() {
		more = append(more, clause("created_at", "gte", w.StartDate.given()))
	}
	if !w.EndDate.IsZero() {
		more = append(more, clause("created_at", "lte", w.EndDate.given()))
	}
	return memory.ListRequest{Filter: w.filter(more...), Paging: w.Paging, LatestOnly: w.LatestOnly, ShowExpired: w.ShowExpired}
}

// ContextRequest asks for a block to put in a prompt.
type ContextRequest struct {
	Query string `json:"query,omitempty" jsonschema:"May be absent, for pins and recent turns alone."`
	Selection
	Tokens       int      `json:"tokens,omitempty" jsonschema:"The budget; 1000 if absent."`
	Resume       bool     `json:"resume,omitempty" jsonschema:"Gives the record of an agent's run instead of a search."`
	Omit         []string `json:"omit,omitempty" jsonschema:"The ids of memories that the prompt already holds."`
	RelevantOnly bool     `json:"relevant_only,omitempty" jsonschema:"Leaves out pins and recent turns that do not match the query."`
	MinScore     float64  `json:"min_score,omitempty" jsonschema:"The score below which a memory is not relevant."`
	Rerank       bool     `json:"rerank,omitempty"`
	Clock
}

// NewContextRequest returns r for sending.
func NewContextRequest(r memory.ContextRequest) ContextRequest {
	return ContextRequest{
		Query: r.Query, Selection: Selection{Filter: r.Filter}, Tokens: r.Tokens, Resume: r.Resume, Omit: r.Omit,
		RelevantOnly: r.RelevantOnly, MinScore: r.MinScore, Rerank: r.Rerank, Clock: Clock{NewTime(r.Now), NewTime(r.AsOf), r.Timezone},
	}
}

// Request returns the request. Times with no offset are in its timezone, else in zone.
func (w ContextRequest) Request(zone *time.Location) (r memory.ContextRequest, err error) {
	r = memory.ContextRequest{
		Query: w.Query, Filter: w.filter(), Tokens: w.Tokens, Resume: w.Resume, Omit: w.Omit,
		RelevantOnly: w.RelevantOnly, MinScore: w.MinScore, Rerank: w.Rerank, Timezone: w.Timezone,
	}
	r.Now, r.AsOf, err = w.read(zone)
	return r, err
}

// Lines is the media type of exports and imports: one [memory.Portable] a line.
const Lines = "application/x-ndjson"

// ExportRequest selects the memories to export.
type ExportRequest struct {
	Selection
	Everything bool `json:"everything,omitempty" jsonschema:"Takes all that the key can see, whichever users it holds."`
}

// NewExportRequest returns r for sending.
func NewExportRequest(r memory.ExportRequest) ExportRequest {
	return ExportRequest{Selection{Filter: r.Filter}, r.Everything}
}

// Request returns the export.
func (w ExportRequest) Request() memory.ExportRequest {
	return memory.ExportRequest{Filter: w.filter(), Everything: w.Everything}
}
