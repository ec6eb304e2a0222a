package curate

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/google/uuid"

	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/internal/store"
	"github.com/loci/loci/memory"
)

// neighbours is how many turns a trace shows on each side of a source.
const neighbours = 2

// Get implements [memory.Service].
func (e *Engine) Get(ctx context.Context, scope memory.Scope, id string) (m memory.Memory, err error) {
	err = e.inspect(ctx, scope, id, func(_ *store.Partition, r *record.Record) error {
		m = r.Memory
		return nil
	})
	return m, err
}

// Step implements [memory.Service].
func (e *Engine) Step(ctx context.Context, scope memory.Scope, id string, n int) (step memory.Step, err error) {
	err = e.inspect(ctx, scope, id, func(p *store.Partition, r *record.Record) error {
		if r.Type != memory.Procedural {
			return memory.Invalidf("memory %s is not a procedure, so it has no steps", r.ID)
		}
		steps, err := p.Steps(r, n, n)
		if err != nil {
			return err
		}
		if len(steps) == 0 {
			return memory.Errorf(memory.ErrNotFound, "procedure %s has no step %d: it has %d", r.ID, n, r.StepCount)
		}
		step = steps[0]
		return nil
	})
	return step, err
}

// History implements [memory.Service].
func (e *Engine) History(ctx context.Context, scope memory.Scope, id string) (history []memory.Change, err error) {
	err = e.inspect(ctx, scope, id, func(p *store.Partition, r *record.Record) error {
		changes, err := p.Changes(r.Seq)
		added := memory.Change{ID: uuid.NewSHA1(uuid.Nil, []byte(r.ID)).String(), Action: memory.Added, NewText: r.Text, At: r.StoredAt}
		if i := slices.IndexFunc(changes[r.Seq], func(c memory.Change) bool { return c.OldText != "" }); i >= 0 {
			added.NewText = changes[r.Seq][i].OldText
		}
		history = append([]memory.Change{added}, changes[r.Seq]...)
		return err
	})
	return history, err
}

// Trace implements [memory.Service].
func (e *Engine) Trace(ctx context.Context, scope memory.Scope, id string) (trace memory.Trace, err error) {
	err = e.inspect(ctx, scope, id, func(p *store.Partition, r *record.Record) error {
		conversation, err := surroundings(p, r)
		if err != nil {
			return err
		}
		referrers, err := p.Referrers(r.ID)
		if err != nil {
			return err
		}
		facts := slices.DeleteFunc(referrers, func(fact *record.Record) bool { return !slices.Contains(fact.SourceIDs, r.ID) })
		later, err := successors(p, r)
		if err != nil {
			return err
		}
		timeline, err := withPredecessors(p, []*record.Record{slices.Concat([]*record.Record{r}, later)[len(later)]})
		slices.SortFunc(timeline, func(a, b *record.Record) int {
			return cmp.Or(a.CreatedAt.Compare(b.CreatedAt), cmp.Compare(a.Seq, b.Seq))
		})
		trace = memory.Trace{Memory: r.Memory, Conversation: held(scope, conversation), Facts: held(scope, facts), Timeline: held(scope, timeline)}
		return err
	})
	return trace, err
}

// surroundings returns a turn, or a fact's sources, among their neighbours.
// A withheld turn still says what was deleted, so it shows only when asked for itself.
func surroundings(p *store.Partition, r *record.Record) ([]*record.Record, error) {
	centres, err := p.Get(r.SourceIDs...)
	if err != nil {
		return nil, err
	}
	if r.Type == memory.Episodic {
		centres[r.ID] = r
	}
	turns := maps.Clone(centres)
	for _, centre := range centres {
		near, err := p.Around(centre.Owner, centre.Seq, neighbours, neighbours+1)
		if err != nil {
			return nil, err
		}
		for _, turn := range near {
			turns[turn.ID] = turn
		}
	}
	maps.DeleteFunc(turns, func(id string, turn *record.Record) bool { return turn.Withheld && id != r.ID })
	return slices.SortedFunc(maps.Values(turns), func(a, b *record.Record) int { return cmp.Compare(a.Seq, b.Seq) }), nil
}

func held(scope memory.Scope, records []*record.Record) []memory.Memory {
	memories := []memory.Memory{}
	for _, r := range records {
		if scope.Holds(r.Owner) {
			memories = append(memories, r.Memory)
		}
	}
	return memories
}

// Event implements [memory.Service].
func (e *Engine) Event(ctx context.Context, scope memory.Scope, id string) (event memory.Event, err error) {
	err = e.Store.Read(ctx, scope.TenantName(), func(tx *store.Tx) error {
		event, err = tx.Event(scope, id)
		return err
	})
	return event, err
}

// Events implements [memory.Service].
func (e *Engine) Events(ctx context.Context, scope memory.Scope, paging memory.Paging) (page memory.EventPage, err error) {
	offset, size, err := paging.Bounds()
	if err != nil {
		return page, err
	}
	err = e.Store.Read(ctx, scope.TenantName(), func(tx *store.Tx) error {
		page, err = tx.Events(scope, offset, size)
		return err
	})
	return page, err
}
