package distil

import (
	"context"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/loci/loci/internal/extract"
	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/internal/store"
	"github.com/loci/loci/memory"
)

// round is one model call, and the stretch of one conversation that it covers.
type round struct {
	tenant   string
	owner    memory.Owner
	settings store.Tenant
	extract.Cutter

	shares []*share
	shown  []piece          // one for each of Batch.Messages
	known  []*record.Record // one for each of Batch.Known
	newest []*record.Record // the current facts that were stored last
	asked  bool             // the model was called
}

// share is one job's part in a round.
type share struct {
	job *store.Job
	progress
	taken int     // how many of Seqs the round reads to their end, or passes over
	added account // by this round
}

// piece is the part of a turn that a message shows.
type piece struct {
	turn     *record.Record
	from, to int
	share    *share
}

func (p piece) endsTurn() bool { return p.to == len(p.turn.Text) }

// showable reports whether a turn may go into a prompt.
func showable(turn *record.Record) bool {
	return extract.Readable(turn.Role) && !turn.Withheld && (turn.EraseAt.IsZero() || turn.EraseAt.After(time.Now()))
}

// gather cuts the next round from the jobs' turns, within a budget of tokens.
func (e *Engine) gather(ctx context.Context, tenant string, jobs []*store.Job, budget int) (*round, error) {
	r := &round{tenant: tenant, owner: jobs[0].Owner, Cutter: extract.Cutter{Budget: budget}}
	err := e.Store.ReadPartition(ctx, tenant, jobs[0].Lane.Part, func(p *store.Partition) (err error) {
		if r.settings, err = p.Tx().Settings(); err != nil {
			return err
		}
		for i, job := range jobs {
			todo, err := progressOf(job)
			if err != nil && i == 0 {
				return err
			}
			guide := extract.GuideFor(r.owner, todo.Guide, r.settings.Guide)
			if i > 0 && (err != nil || !reflect.DeepEqual(guide, r.Batch.Guide)) {
				break
			}
			r.Batch.Guide = guide
			s, before := &share{job: job, progress: todo}, len(r.shown)
			if err := r.take(p, s); err != nil {
				return err
			}
			if i == 0 || s.taken > 0 || len(r.shown) > before {
				r.shares = append(r.shares, s)
			}
			if s.taken < len(s.Seqs) {
				break
			}
		}
		if err := r.readNewest(p); err != nil {
			return err
		}
		return r.readEarlier(p)
	})
	if err != nil {
		return nil, err
	}
	return r, e.findKnown(ctx, r)
}

// take adds as many of a job's turns as the round has room for.
func (r *round) take(p *store.Partition, s *share) error {
	const window = 32 // turns read at once
	for seqs := range slices.Chunk(s.Seqs, window) {
		turns, err := p.At(seqs...)
		if err != nil {
			return err
		}
		for _, seq := range seqs {
			i := slices.IndexFunc(turns, func(turn *record.Record) bool { return turn.Seq == seq })
			if i < 0 || turns[i].Extracted || !showable(turns[i]) {
				s.taken++
				continue
			}
			next := piece{turn: turns[i], share: s}
			if s.taken == 0 && s.Partial.Version == record.Micros(next.turn.UpdatedAt) {
				next.from = s.Partial.Offset
			}
			if next.to = r.Take(&next.turn.Memory, next.from); next.to > next.from {
				r.shown = append(r.shown, next)
			}
			if !next.endsTurn() {
				return nil
			}
			s.taken++
		}
	}
	return nil
}

func (r *round) readEarlier(p *store.Partition) error {
	if len(r.shown) == 0 {
		return nil
	}
	first := r.shown[0]
	turns, err := p.Around(r.owner, first.turn.Seq, extract.MaxEarlier, 0)
	today := record.ViewAt(record.Now()).Today
	for _, turn := range turns {
		if showable(turn) && (turn.ExpiresOn == "" || turn.ExpiresOn >= today) {
			r.Batch.Earlier = append(r.Batch.Earlier, extract.Message{Role: turn.Role, Name: turn.Name, Text: turn.Text})
		}
	}
	if first.from > 0 {
		r.Batch.Earlier = append(r.Batch.Earlier, extract.Message{Role: first.turn.Role, Name: first.turn.Name, Text: first.turn.Text[:first.from]})
	}
	return err
}

// knownPerMessage is how many facts are looked up for each message, of which the prompt's budget may take fewer.
const knownPerMessage = 10

// kindred reports whether o's facts are known to the round: it is the same user, agent and app, in any run.
func (r *round) kindred(o memory.Owner) bool {
	return o.User == r.owner.User && o.Agent == r.owner.Agent && o.App == r.owner.App
}

func (r *round) readNewest(p *store.Partition) (err error) {
	r.newest, err = p.NewestStatements(4 * knownPerMessage)
	now := record.Now()
	r.newest = slices.DeleteFunc(r.newest, func(fact *record.Record) bool { return !r.kindred(fact.Owner) || !fact.Current(now) })
	r.newest = r.newest[:min(len(r.newest), knownPerMessage)]
	return err
}

// findKnown looks up the facts that bear on each message.
func (e *Engine) findKnown(ctx context.Context, r *round) error {
	if len(r.shown) == 0 {
		return nil
	}
	var examples, unprepared []*record.Record
	for _, p := range r.shown {
		example := p.turn
		if p.from > 0 || !p.endsTurn() {
			example = &record.Record{Memory: p.turn.Memory}
			example.Text = strings.Clone(p.turn.Text[p.from:p.to])
			unprepared = append(unprepared, example)
		}
		examples = append(examples, example)
	}
	if err := e.prepare(ctx, unprepared); err != nil {
		return err
	}
	nearest, err := e.Recall.Nearest(ctx, r.tenant, []string{record.Partition(r.owner)}, r.kindred, examples, knownPerMessage)
	r.known = extract.PickKnown(nearest, r.newest)
	if r.Budget < extract.BatchTokens {
		// The model has refused a longer prompt, so all of its parts shrink.
		const tokensPerEntry = 50
		entries := r.Budget / tokensPerEntry
		r.known, r.Batch.Earlier = r.known[:min(len(r.known), entries)], r.Batch.Earlier[max(len(r.Batch.Earlier)-entries, 0):]
	}
	for _, fact := range r.known {
		r.Batch.Known = append(r.Batch.Known, extract.Known{Text: fact.Text, Date: fact.SaidAt().Format(time.DateOnly)})
	}
	return err
}
