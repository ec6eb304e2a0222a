package ingest

import (
	"context"
	"slices"
	"strings"

	"github.com/loci/loci/internal/engine/curate"
	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/internal/store"
	"github.com/loci/loci/memory"
)

// addNote stores one statement, unless its twin is already held.
func (e *Engine) addNote(ctx context.Context, add *Add) (memory.Event, error) {
	message := add.Messages[add.spoken[0]]
	note := add.NewRecord(memory.Semantic, message.Content, message.At)
	note.Role, note.Name = message.Role, message.Name
	blank := strings.TrimSpace(note.Text) == ""

	plan := func(p *store.Partition) ([]*record.Record, error) {
		if twin, err := currentTwin(p, note); err != nil || twin != nil || blank {
			return nil, err
		}
		return []*record.Record{note}, nil
	}
	write := func(p *store.Partition) error {
		held, err := currentTwin(p, note)
		action := memory.None
		switch {
		case err != nil:
			return err
		case blank:
		case held != nil:
			err = reinforce(p, held, note)
		case note.Keys == nil:
			return errStale
		default:
			held, action = note, memory.Added
			err = p.Put(note)
		}
		if err != nil {
			return err
		}
		add.Finish([]memory.Result{held.Result(action)})
		return supersedeAll(p, add, held, action == memory.Added)
	}
	if err := e.commit(ctx, add, plan, write); err != nil {
		return memory.Event{}, err
	}
	return add.Event, nil
}

func currentTwin(p *store.Partition, note *record.Record) (*record.Record, error) {
	twins, err := p.Twins(note.Owner, note.Text, note.Metadata)
	if i := slices.IndexFunc(twins, func(r *record.Record) bool { return r.Current(note.StoredAt) }); i >= 0 {
		return twins[i], err
	}
	return nil, err
}

// reinforce gives a held note whatever a repeat of it asks for beyond it, so
// that a repeat never means less than a first add would.
func reinforce(p *store.Partition, held, repeat *record.Record) error {
	before := held.Memory
	held.Pinned = held.Pinned || repeat.Pinned
	held.Immutable = held.Immutable || repeat.Immutable
	held.Captured = held.Captured && repeat.Captured
	if held.ExpiresOn != "" && (repeat.ExpiresOn == "" || repeat.ExpiresOn > held.ExpiresOn) {
		held.ExpiresOn = repeat.ExpiresOn
	}
	if repeat.EraseAt.IsZero() {
		held.EraseAt = repeat.EraseAt
	}
	if held.Pinned == before.Pinned && held.Immutable == before.Immutable && held.Captured == before.Captured &&
		held.ExpiresOn == before.ExpiresOn && held.EraseAt.Equal(before.EraseAt) {
		return nil
	}
	return p.Put(held)
}

func supersedeAll(p *store.Partition, add *Add, note *record.Record, isNew bool) error {
	if note == nil {
		return nil
	}
	// A note that was held already has just been said again, whatever its date.
	supersede := curate.Supersede
	if isNew {
		supersede = curate.SupersedeInOrder
	}
	for _, id := range add.Supersedes {
		old, err := p.Tx().Find(add.Scope, id)
		if err != nil {
			return err
		}
		if old.ID == note.ID {
			continue
		}
		if err := supersede(p, old, note); err != nil {
			return err
		}
	}
	return nil
}
