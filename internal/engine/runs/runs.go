// Package runs stores an agent's execution history as a procedure, and keeps
// one current record of a run as the agent checkpoints it.
package runs

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/loci/loci/internal/engine/ingest"
	"github.com/loci/loci/internal/engine/meter"
	"github.com/loci/loci/internal/engine/models"
	"github.com/loci/loci/internal/llm"
	"github.com/loci/loci/internal/procedure"
	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/internal/store"
	"github.com/loci/loci/memory"
)

// Engine takes procedural adds.
type Engine struct {
	Store  *store.Store
	Models *models.Models
	LLM    *meter.Model // nil without a language model
}

// errGone means that the record that made an add needless was deleted before the add ended.
var errGone = errors.New("the held record is gone")

// Record implements [ingest.Recorder].
func (e *Engine) Record(ctx context.Context, add *ingest.Add) (memory.Event, error) {
	run, err := procedure.Parse(add.Messages)
	if err != nil {
		return memory.Event{}, err
	}
	switch {
	case add.Prompt == "":
	case e.LLM == nil:
		return memory.Event{}, memory.Invalidf("a prompt needs a language model: set LOCI_LLM, or leave out the prompt")
	case !mayAsk(add):
		return memory.Event{}, memory.Invalidf("a prompt needs a call to the language model, which a raw add or one that never waits does not make")
	}
	id, err := idOf(add, run)
	if err != nil {
		return memory.Event{}, err
	}
	c := checkpoint{add: add, run: run, id: id}
	for {
		if err := e.store(ctx, c); !errors.Is(err, errGone) {
			if err != nil {
				return memory.Event{}, err
			}
			return add.Event, nil
		}
	}
}

func mayAsk(add *ingest.Add) bool { return add.Wait != memory.WaitNever && !add.Raw }

// idOf derives a memory's id from the add, so that one look-up finds a repeat among any number of procedures.
func idOf(add *ingest.Add, run procedure.Run) (string, error) {
	identity, err := json.Marshal([]any{add.Owner, add.Metadata, add.Prompt, run.Request, copied(run.Steps)})
	return uuid.NewHash(sha256.New(), uuid.Nil, identity, 4).String(), err
}

// copied returns what was copied from the history into the steps, without what was made of it.
func copied(steps []memory.Step) (texts []string) {
	for _, s := range steps {
		texts = append(texts, s.Action, s.Result)
	}
	return texts
}

// store looks at what is held, writes the record with no lock taken, then looks again as it commits.
func (e *Engine) store(ctx context.Context, c checkpoint) error {
	add, part := c.add, record.Partition(c.add.Owner)
	var before standing
	if err := e.Store.ReadPartition(ctx, add.Tenant, part, func(p *store.Partition) (err error) {
		before, err = c.survey(p)
		return err
	}); err != nil {
		return err
	}
	var fresh []*record.Record
	steps := slices.Clone(c.run.Steps)
	if before.held == nil {
		r, err := e.compose(ctx, c, steps, before)
		if err != nil {
			return err
		}
		fresh = []*record.Record{r}
		if err := e.Models.Prepare(ctx, fresh); err != nil {
			return err
		}
	}
	return e.Store.WritePartition(ctx, add.Tenant, part, func(p *store.Partition) error {
		now, err := c.survey(p)
		switch {
		case err != nil:
			return err
		case now.held != nil:
			add.Finish([]memory.Result{now.held.Result(memory.None)})
		case fresh == nil:
			return errGone
		default:
			if err := now.place(p, fresh[0], steps); err != nil {
				return err
			}
			add.Finish([]memory.Result{fresh[0].Result(memory.Added)})
		}
		advice, err := e.Models.Advise(p.Tx(), fresh)
		if err != nil {
			return err
		}
		add.Event.Notices = slices.Concat(add.Event.Notices, now.notices, advice)
		return p.PutEvent(add.Event)
	})
}

// compose annotates the steps and returns the memory, without keys.
func (e *Engine) compose(ctx context.Context, c checkpoint, steps []memory.Step, before standing) (r *record.Record, err error) {
	add, run := c.add, c.run
	run.Steps = steps
	var ended time.Time
	for _, m := range add.Messages {
		ended = cmp.Or(m.At, ended)
	}
	r = add.NewRecord(memory.Procedural, "", ended)
	if r.StepCount = len(steps); !before.idTaken {
		r.ID = c.id
	}
	ask := asker(func(ctx context.Context, req llm.Request) (llm.Reply, error) {
		return e.LLM.Complete(ctx, add.Tenant, add.Owner, req)
	})
	if add.Prompt != "" {
		r.Text, err = ask.custom(ctx, add.Prompt, add.Messages)
		return r, err
	}
	first, progress := before.carryOver(steps)
	if e.LLM != nil && mayAsk(add) {
		if err := ask.annotate(ctx, &run, first, progress); ctx.Err() != nil {
			return nil, ctx.Err()
		} else if err != nil {
			add.Event.Notices = append(add.Event.Notices, "the record has every step, but lacks the model's annotations: "+err.Error())
		}
	}
	var tightened bool
	if r.Text, tightened = run.Record(r.Memory); tightened {
		add.Event.Notices = append(add.Event.Notices, fmt.Sprintf(
			"the history is longer than one memory may be, so the record cuts it shorter than usual; `%s` gives each step whole", procedure.StepCommand(r.Memory, "N")))
	}
	return r, nil
}
