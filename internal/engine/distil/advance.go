package distil

import (
	"encoding/json"
	"slices"

	"github.com/loci/loci/internal/engine/curate"
	"github.com/loci/loci/internal/jobs"
	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/internal/store"
	"github.com/loci/loci/memory"
)

// advance retires the turns that the round has read, and saves or finishes its jobs and their events.
func (w *write) advance(lease *jobs.Lease) error {
	log := store.Extraction{Owner: w.owner, Outcome: outcome(w.kept > 0, w.result.Incomplete), Facts: w.kept, Dropped: w.result.Dropped}
	w.shares[0].added.Dropped = w.result.Dropped // a fact with no valid source belongs to no add in particular
	var read []int64
	for _, s := range w.shares {
		next, done := w.progressAfter(s)
		read = append(read, done...)
		if len(next.Seqs) == 0 {
			log.Adds++
		}
		if err := w.save(lease, s.job, next); err != nil {
			return err
		}
	}
	if err := w.retire(read); err != nil || !w.asked {
		return err
	}
	return w.p.LogExtraction(log)
}

// save stores what is left of a job or, if nothing is, ends it and its event.
func (w *write) save(lease *jobs.Lease, job *store.Job, next progress) error {
	if len(next.Seqs) == 0 {
		if err := w.p.ChangeEvent(w.owner, job.ID, next.Done.settle); err != nil {
			return err
		}
		return lease.Finish(w.p.Tx(), job)
	}
	payload, err := json.Marshal(next)
	if err != nil {
		return err
	}
	return lease.Save(w.p.Tx(), job, payload)
}

// progressAfter returns what is left of a job, and those of its turns whose facts are all stored now.
func (w *write) progressAfter(s *share) (next progress, read []int64) {
	next = progress{Seqs: s.Seqs[s.taken:], Guide: s.Guide, Done: s.Done.plus(s.added)}
	// Facts come in the order of the messages, so a reply that was cut off covers those before its last.
	covered := len(w.shown)
	if w.result.Incomplete {
		covered = 0
		if facts := w.result.Facts; len(facts) > 0 {
			covered = facts[len(facts)-1].Sources[0]
		}
	}
	var edited, unread []int64
	for n, shown := range w.shown {
		if shown.share != s {
			continue
		}
		now := w.held[shown.turn.ID]
		cut := n >= covered || shown.from > 0 && s.Partial.Cut
		next.Done.Incomplete = next.Done.Incomplete || cut
		switch {
		case now == nil:
		case !now.SameKeys(shown.turn):
			if shown.endsTurn() {
				edited = append(edited, now.Seq)
			}
		case !shown.endsTurn():
			next.Partial = partial{Offset: shown.to, Version: record.Micros(now.UpdatedAt), Cut: cut}
		case cut:
			unread = append(unread, now.Seq)
		}
	}
	next.Seqs = slices.Concat(edited, next.Seqs)
	return next, slices.DeleteFunc(slices.Clone(s.Seqs[:s.taken]), func(seq int64) bool {
		return slices.Contains(edited, seq) || slices.Contains(unread, seq)
	})
}

// retire takes turns out of the default listing or, if the tenant keeps them only until now, erases them.
func (w *write) retire(seqs []int64) error {
	settings, err := w.p.Tx().Settings()
	if err != nil {
		return err
	}
	turns, err := w.p.At(seqs...)
	if err != nil {
		return err
	}
	var kept, gone []*record.Record
	for _, turn := range turns {
		if turn.Extracted = true; settings.KeepTurns == memory.KeepUntilExtracted && !turn.Pinned {
			gone = append(gone, turn)
		} else {
			kept = append(kept, turn)
		}
	}
	if err := w.p.Put(kept...); err != nil {
		return err
	}
	return curate.Drop(w.p, gone)
}
