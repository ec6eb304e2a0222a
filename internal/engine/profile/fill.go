// Package profile has a model fill a JSON Schema from memories. That one
// mechanism gives users' profiles, structured exports and summaries.
//
// What is stored keeps a list of the memories that the model read, and is
// erased in the same commit that deletes or rewords any of them.
package profile

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/loci/loci/internal/engine/meter"
	"github.com/loci/loci/internal/engine/recall"
	"github.com/loci/loci/internal/jobs"
	"github.com/loci/loci/internal/llm"
	"github.com/loci/loci/internal/llm/answer"
	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/internal/store"
	"github.com/loci/loci/internal/text"
	"github.com/loci/loci/internal/wire"
	"github.com/loci/loci/memory"
)

const (
	memoryTokens = 2000    // read of each memory
	callTokens   = 8000    // of memories in one call; more are worked in by further calls
	fillTokens   = 128_000 // of memories in one filling
	// lineTokens is what a memory costs besides its text.
	lineTokens = 16
	tries      = 3
)

//go:embed system.txt
var system string

// Engine fills schemas from the memories of one store.
type Engine struct {
	store  *store.Store
	recall *recall.Engine
	queue  *jobs.Queue
	model  *meter.Model
}

// New returns an engine that follows the changes to r's store. Without a model
// it builds nothing, but still erases what a deletion reaches.
func New(r *recall.Engine, queue *jobs.Queue, model *meter.Model) *Engine {
	e := &Engine{store: r.Store, recall: r, queue: queue, model: model}
	e.store.Observe(e.observe)
	if model != nil {
		queue.Register(jobs.Kind{Name: jobKind, Handle: e.refresh, Changed: jobsChanged, Join: 64, Workers: 2})
	}
	return e
}

var (
	errNoModel = memory.Errorf(wire.ErrUnsupported, "profiles, structured exports and summaries need a language model, and this server has none: set LOCI_LLM")
	errUnfit   = memory.Errorf(memory.ErrUnavailable, "the model's replies did not fit the schema, or were cut off: try again, or with a simpler schema or a stronger model")
	errChanged = memory.Errorf(memory.ErrConflict, "the memories kept changing while the model read them: try again")
)

// line is a memory as the model reads it.
type line struct {
	Day  string `json:"day"`
	User string `json:"user_id,omitempty"`
	Role string `json:"role,omitempty"`
	Name string `json:"name,omitempty"`
	Text string `json:"text"`

	id, part  string
	seq, said int64
	digest    int64
	tokens    int
}

func newLine(h *record.Head) line {
	l := line{
		Day: record.Time(h.CreatedAt).In(time.FixedZone("", h.Offset)).Format(time.DateOnly), Text: text.Truncate(h.Text, memoryTokens),
		id: h.ID, part: record.Partition(h.Owner), seq: h.Seq, said: h.CreatedAt, digest: record.Digest(h.Text),
	}
	if l.tokens = text.Tokens(l.Text) + lineTokens; h.Type == memory.Episodic {
		l.Role, l.Name = h.Role, h.Name
	}
	return l
}

func sortLines(lines []line) {
	slices.SortStableFunc(lines, func(a, b line) int { return cmp.Compare(a.said, b.said) })
}

// currentView shows what holds now.
func currentView() record.View {
	view := record.ViewAt(record.Now())
	view.LatestOnly = true
	return view
}

// task is one object to fill.
type task struct {
	tenant  string
	owner   memory.Owner // who is billed
	purpose string

	schema       *schema
	instructions string
}

type prompt struct {
	Schema       json.RawMessage `json:"schema"`
	Instructions string          `json:"instructions,omitempty"`
	Current      memory.Metadata `json:"current,omitempty"`
	Memories     []line          `json:"memories"`
	Problem      string          `json:"problem,omitempty"`
}

// fill works lines into the current object, which may be nil, as many at a time as the model can take.
func (e *Engine) fill(ctx context.Context, t task, current memory.Metadata, lines []line) (memory.Metadata, error) {
	for budget := callTokens; len(lines) > 0; {
		count, tokens := 1, lines[0].tokens
		for ; count < len(lines) && tokens+lines[count].tokens <= budget; count++ {
			tokens += lines[count].tokens
		}
		filled, err := e.ask(ctx, t, prompt{Schema: t.schema.text, Instructions: t.instructions, Current: current, Memories: lines[:count]})
		if refusal, ok := errors.AsType[*llm.Error](err); ok && refusal.TooLong && count > 1 {
			budget = tokens / 2
			continue
		}
		if err != nil {
			return nil, err
		}
		current, lines = filled, lines[count:]
	}
	return current, nil
}

// ask does not have the provider enforce the schema: strict ones refuse most that people write.
func (e *Engine) ask(ctx context.Context, t task, p prompt) (memory.Metadata, error) {
	for range tries {
		question, err := wire.Marshal(p)
		if err != nil {
			return nil, err
		}
		reply, err := e.model.Complete(ctx, t.tenant, t.owner, llm.Request{Purpose: t.purpose, System: system, User: string(question)})
		if err != nil {
			return nil, err
		}
		var filled memory.Metadata
		object, problem := answer.Object(reply.Text)
		if reply.Truncated {
			problem = errors.New("it was too long, and was cut off")
		} else if problem == nil {
			filled, problem = t.schema.fit(object)
		}
		if problem == nil {
			return filled, nil
		}
		p.Problem = text.Truncate(problem.Error(), 300)
	}
	return nil, errUnfit
}

// save stores a filling, or returns errChanged if one of its sources is no longer
// as the model read it. tx must hold the locks of their partitions.
func save(tx *store.Tx, f store.Filling, object memory.Metadata, sources store.Sources) (err error) {
	held, err := tx.Lookup(memory.Scope{}, slices.Collect(maps.Keys(sources))...)
	if err != nil {
		return err
	}
	for id, digest := range sources {
		if r := held[id]; r == nil || r.Withheld || record.Digest(r.Text) != digest {
			return errChanged
		}
	}
	if f.Body, err = wire.Marshal(object); err != nil {
		return err
	}
	f.Status, f.Error, f.UpdatedAt = succeeded, "", record.Now()
	if err := tx.PutFilling(f); err != nil {
		return err
	}
	return tx.SetSources(f.ID, sources)
}

// objectOf returns a filling's object, which is empty unless built.
func objectOf(f store.Filling) (memory.Metadata, error) {
	object := memory.Metadata{}
	if len(f.Body) == 0 {
		return object, nil
	}
	return object, json.Unmarshal(f.Body, &object)
}

// untilSettled runs build again while its memories change under it.
func untilSettled(build func() error) (err error) {
	for range tries {
		if err = build(); !errors.Is(err, errChanged) {
			break
		}
	}
	return err
}
