package eval

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/loci/loci/memory"
)

// Storing says how conversations are put in the store.
type Storing string

// The ways to store.
const (
	AsTurns Storing = "turns" // raw
	AsNotes Storing = "notes" // their facts alone, each a note
	AsFacts Storing = "facts" // with extraction, which a [Replay] answers
)

// RecallOptions tune [Recall].
type RecallOptions struct {
	Storing Storing // AsTurns if empty
	Limit   int     // of each search; memory.DefaultResults if zero
	Rerank  bool
	// ContextTokens, unless zero, also measures the evidence inside a context of that size.
	ContextTokens int
	Progress      func(label string, done, total int)
}

// RecallReport holds a row for each kind of question in each format, and one for them all.
type RecallReport struct {
	Storing       Storing     `json:"stored_as"`
	Limit         int         `json:"limit"`
	ContextTokens int         `json:"context_tokens,omitempty"`
	Rows          []RecallRow `json:"results"`
}

// AllKinds is the kind of the row that sums up a format's answerable questions.
const AllKinds = "all"

// RecallRow averages over questions. The measures of evidence are nil where there is none to find.
type RecallRow struct {
	Format    Format   `json:"format"`
	Kind      string   `json:"kind"`
	Questions int      `json:"questions"`
	Recall    *float64 `json:"recall,omitempty"`
	MRR       *float64 `json:"mrr,omitempty"`
	InContext *float64 `json:"in_context,omitempty"`
	// Spoke is the share of questions for which a hook would offer a context.
	Spoke *float64 `json:"spoke,omitempty"`
	P50   float64  `json:"p50_ms"`
	P95   float64  `json:"p95_ms"`
}

// answered is how one question went.
type answered struct {
	Question
	found, cited []string
	spoke        float64 // 1 or 0
	took         time.Duration
}

// Recall stores each conversation under a user of its own, in a store that must be
// empty, and asks its questions. A result is credited with one turn at most.
func Recall(ctx context.Context, serviceFor func(memory.Scope) memory.Service, conversations []Conversation, opts RecallOptions) (RecallReport, error) {
	opts.Storing, opts.Limit = cmp.Or(opts.Storing, AsTurns), cmp.Or(opts.Limit, memory.DefaultResults)
	if err := checkStoring(conversations, opts.Storing); err != nil {
		return RecallReport{}, err
	}
	byFormat := map[Format][]answered{}
	for i, c := range conversations {
		if opts.Progress != nil {
			opts.Progress("Evaluating", i, len(conversations))
		}
		run := recallRun{opts, serviceFor(memory.Scope{User: fmt.Sprint("eval-", i+1)}), map[string]string{}}
		if err := run.store(ctx, c); err != nil {
			return RecallReport{}, fmt.Errorf("storing %s: %w", c.Name, err)
		}
		for _, q := range c.Questions {
			a, err := run.ask(ctx, q)
			if err != nil {
				return RecallReport{}, fmt.Errorf("asking %.60q of %s: %w", q.Text, c.Name, err)
			}
			byFormat[c.Format] = append(byFormat[c.Format], a)
		}
	}
	if len(byFormat) == 0 {
		return RecallReport{}, memory.Invalidf("the data holds no questions")
	}
	report := RecallReport{Storing: opts.Storing, Limit: opts.Limit, ContextTokens: opts.ContextTokens}
	for _, format := range slices.Sorted(maps.Keys(byFormat)) {
		report.Rows = append(report.Rows, recallRows(format, byFormat[format], opts.ContextTokens > 0)...)
	}
	return report, nil
}

func checkStoring(conversations []Conversation, storing Storing) error {
	if storing != AsTurns && storing != AsNotes && storing != AsFacts {
		return memory.Invalidf("cannot store as %q: use %s, %s or %s", storing, AsTurns, AsNotes, AsFacts)
	}
	for _, c := range conversations {
		if storing != AsTurns && len(c.Facts) == 0 && len(c.Turns) > 0 {
			return memory.Invalidf("%s comes with no facts to store as %s; LoCoMo's files do", c.Name, storing)
		}
	}
	return nil
}

type recallRun struct {
	RecallOptions
	service memory.Service
	credits map[string]string // by memory id: the evidence that it counts as
}

func (r *recallRun) store(ctx context.Context, c Conversation) error {
	if r.Storing == AsNotes {
		c = c.AsNotes()
	}
	// An add answers for each message that it stores, which is all but these.
	turns := slices.DeleteFunc(slices.Clone(c.Turns), func(t Turn) bool {
		return t.Role == memory.RoleSystem || strings.TrimSpace(t.Content) == ""
	})
	const perAdd = 500
	for some := range slices.Chunk(turns, perAdd) {
		req := memory.AddRequest{Type: memory.Episodic, Raw: r.Storing != AsFacts, Wait: memory.WaitAlways}
		for _, turn := range some {
			req.Messages = append(req.Messages, turn.Message)
		}
		event, err := r.service.Add(ctx, req)
		if err != nil {
			return err
		}
		results := event.Results
		if !req.Raw {
			if results = event.Turns; event.Status != memory.Succeeded {
				return fmt.Errorf("extraction is %s: %s", event.Status, event.Error)
			}
		}
		if len(results) != len(some) {
			return fmt.Errorf("an add of %d messages answered for %d", len(some), len(results))
		}
		for i, result := range results {
			r.credits[result.ID] = cmp.Or(r.credits[result.ID], some[i].ID)
		}
	}
	for _, note := range c.Notes {
		event, err := r.service.Add(ctx, memory.AddRequest{Text: note.Text, At: note.At, Raw: true})
		if err != nil {
			return err
		}
		if len(note.Sources) > 0 && len(event.Results) > 0 {
			r.credits[event.Results[0].ID] = cmp.Or(r.credits[event.Results[0].ID], note.Sources[0])
		}
	}
	return nil
}

func (r *recallRun) credit(m memory.Memory) string {
	if len(m.SourceIDs) > 0 {
		return r.credits[m.SourceIDs[0]]
	}
	return r.credits[m.ID]
}

func (r *recallRun) ask(ctx context.Context, q Question) (answered, error) {
	start := time.Now()
	results, err := r.service.Search(ctx, memory.SearchRequest{Query: q.Text, Limit: r.Limit, Rerank: r.Rerank})
	if err != nil {
		return answered{}, err
	}
	a := answered{Question: q, took: time.Since(start)}
	for _, hit := range results.Hits {
		a.found = append(a.found, r.credit(hit.Memory))
	}
	if r.ContextTokens == 0 {
		return a, nil
	}
	req := memory.ContextRequest{Query: q.Text, Tokens: r.ContextTokens, Rerank: r.Rerank}
	block, err := r.service.Context(ctx, req)
	if err != nil {
		return answered{}, err
	}
	req.RelevantOnly = true
	unasked, err := r.service.Context(ctx, req)
	if err != nil {
		return answered{}, err
	}
	a.spoke = float64(min(len(unasked.IDs), 1))
	for _, id := range block.IDs {
		cited, err := r.service.Get(ctx, id)
		if err != nil {
			return answered{}, err
		}
		a.cited = append(a.cited, r.credit(cited))
	}
	return a, nil
}

func recallRows(format Format, answers []answered, withContext bool) (rows []RecallRow) {
	byKind := map[string][]answered{}
	var answerable []answered
	for _, a := range answers {
		if byKind[a.Kind] = append(byKind[a.Kind], a); len(a.Evidence) > 0 {
			answerable = append(answerable, a)
		}
	}
	for _, kind := range slices.Sorted(maps.Keys(byKind)) {
		rows = append(rows, recallRow(format, kind, byKind[kind], withContext))
	}
	if len(answerable) > 0 {
		rows = append(rows, recallRow(format, AllKinds, answerable, withContext))
	}
	return rows
}

func recallRow(format Format, kind string, answers []answered, withContext bool) RecallRow {
	var recalls, ranks, inContext, spoke, milliseconds []float64
	for _, a := range answers {
		milliseconds, spoke = append(milliseconds, a.took.Seconds()*1000), append(spoke, a.spoke)
		if len(a.Evidence) > 0 {
			recalls, ranks, inContext = append(recalls, a.Recall(a.found)), append(ranks, a.ReciprocalRank(a.found)), append(inContext, a.Recall(a.cited))
		}
	}
	slices.Sort(milliseconds)
	row := RecallRow{
		Format: format, Kind: kind, Questions: len(answers), Recall: average(recalls), MRR: average(ranks),
		P50: milliseconds[len(answers)/2], P95: milliseconds[len(answers)*95/100],
	}
	if withContext {
		row.InContext, row.Spoke = average(inContext), average(spoke)
	}
	return row
}

func average(values []float64) *float64 {
	if len(values) == 0 {
		return nil
	}
	var sum float64
	for _, x := range values {
		sum += x
	}
	return new(sum / float64(len(values)))
}
