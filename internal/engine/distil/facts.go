package distil

import (
	"errors"
	"slices"
	"time"

	"github.com/loci/loci/internal/engine/curate"
	"github.com/loci/loci/internal/extract"
	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/internal/store"
	"github.com/loci/loci/memory"
)

// write is a round's commit. Anything may have been edited or deleted during the
// model call, so it trusts only what it reads again under the partition's lock.
type write struct {
	*round
	p      *store.Partition
	now    time.Time
	result extract.Result
	// held has each record once, as it now stands, so that changes to it add up.
	held map[string]*record.Record
	kept int
}

func beginWrite(tx *store.Tx, r *round, result extract.Result) (w *write, err error) {
	w = &write{round: r, now: record.Now(), result: result}
	if w.p, err = tx.Partition(record.Partition(r.owner)); err != nil {
		return nil, err
	}
	var ids []string
	for _, shown := range r.shown {
		ids = append(ids, shown.turn.ID)
	}
	for _, known := range r.known {
		ids = append(ids, known.ID)
	}
	w.held, err = w.p.Get(ids...)
	return w, err
}

// still returns a record as it stands now, or nil if it no longer says what the model saw.
func (w *write) still(seen *record.Record) *record.Record {
	if now := w.held[seen.ID]; now != nil && now.SameKeys(seen) && !now.Withheld {
		return now
	}
	return nil
}

func (w *write) storeFacts(drafts []draft) error {
	stored := make([]*record.Record, len(drafts))
	for i, d := range drafts {
		if w.void(d) {
			w.result.Dropped++
			continue
		}
		var err error
		if stored[i], err = w.storeFact(d); err != nil {
			return err
		}
	}
	// Links come last, when it is known which facts this round has said again.
	for i, fact := range stored {
		for _, n := range drafts[i].Supersedes {
			if err := w.supersede(w.still(w.known[n]), fact); err != nil {
				return err
			}
		}
	}
	return nil
}

// void reports whether a fact would bring back words that were deleted or edited during the call.
func (w *write) void(d draft) bool {
	for n, known := range w.known {
		if w.still(known) == nil && (n == d.Repeats || known.Text == d.record.Text) {
			return true
		}
	}
	return slices.ContainsFunc(d.Sources, func(n int) bool { return w.still(w.shown[n].turn) == nil })
}

// storeFact stores a new fact, or adds its sources to the one that it repeats, and returns that record, if any.
func (w *write) storeFact(d draft) (*record.Record, error) {
	turn := w.still(w.shown[d.primary].turn)
	fact, err := w.repeated(d, turn)
	if err != nil {
		return nil, err
	}
	action := memory.None
	if d.parrot {
		// The add is told that the fact is held, and nothing changes.
		if w.result.Dropped++; fact != nil {
			w.shown[d.primary].share.added.note(fact, action)
		}
		return nil, nil
	}
	if fact == nil {
		fact, action = d.record, memory.Added
		fact.StoredAt, fact.UpdatedAt = w.now, w.now
		fact.Metadata, fact.ExpiresOn = turn.Metadata, turn.ExpiresOn
		if len(fact.Categories) == 0 {
			fact.Categories = turn.Categories
		}
		w.held[fact.ID] = fact
	} else if fact.ExpiresOn != "" && !fact.Immutable && (turn.ExpiresOn == "" || turn.ExpiresOn > fact.ExpiresOn) && turn.Role == memory.RoleUser {
		fact.ExpiresOn = turn.ExpiresOn // the user's saying it again never means less than a first time would
	}
	fact.Pinned, fact.Immutable = fact.Pinned || d.Standing, fact.Immutable || turn.Immutable
	for _, n := range d.Sources {
		source := w.shown[n]
		fact.SourceIDs = appendNew(fact.SourceIDs, source.turn.ID)
		source.share.added.note(fact, action)
	}
	for _, n := range d.Related {
		if other := w.still(w.known[n]); other != nil && other != fact {
			fact.LinkedIDs = appendNew(fact.LinkedIDs, other.ID)
		}
	}
	w.shown[d.primary].share.added.Masked += d.masked
	w.kept++
	return fact, w.p.Put(fact)
}

func appendNew(ids []string, id string) []string {
	if slices.Contains(ids, id) {
		return ids
	}
	return append(ids, id)
}

// repeated returns the fact that d only restates, or nil. An exact twin counts
// whatever the model says, since another run may have stored it during the call.
func (w *write) repeated(d draft, turn *record.Record) (*record.Record, error) {
	if d.Repeats >= 0 {
		if known := w.still(w.known[d.Repeats]); known.Current(w.now) {
			return known, nil
		}
	}
	twins, err := w.p.SameTextInAnyRun(w.owner, d.record.Text)
	for _, twin := range twins {
		// The same words about another day tell of another event.
		sameDay := twin.Date == d.Date || twin.Date == "" || d.Date == ""
		if twin.Current(w.now) && sameDay || slices.Contains(twin.SourceIDs, turn.ID) {
			if w.held[twin.ID] == nil {
				w.held[twin.ID] = twin
			}
			return w.held[twin.ID], err
		}
	}
	return nil, err
}

// supersede links two facts that cannot both hold. The one said last wins.
func (w *write) supersede(known, fact *record.Record) error {
	if known == nil || fact == nil {
		return nil
	}
	older, newer := known, fact
	knownSaid, err := w.lastSaid(known)
	if err != nil {
		return err
	}
	factSaid, err := w.lastSaid(fact)
	if err != nil {
		return err
	}
	if factSaid.Before(knownSaid) {
		older, newer = fact, known
	}
	if older.ReplacedBy != "" {
		return nil
	}
	// What is immutable stays, and a loop is refused; either way both facts are kept.
	if err := curate.Supersede(w.p, older, newer); !errors.Is(err, memory.ErrConflict) && !errors.Is(err, memory.ErrInvalid) {
		return err
	}
	return nil
}

// lastSaid returns when a fact was last stated. The assistant's repeating the user does not renew it.
func (w *write) lastSaid(fact *record.Record) (time.Time, error) {
	last := fact.CreatedAt
	sources, err := w.p.Get(fact.SourceIDs...)
	for _, turn := range sources {
		if (turn.Role == memory.RoleUser || turn.Role == fact.Role) && turn.CreatedAt.After(last) {
			last = turn.CreatedAt
		}
	}
	return last, err
}
