package runs

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/loci/loci/internal/engine/curate"
	"github.com/loci/loci/internal/engine/ingest"
	"github.com/loci/loci/internal/pack"
	"github.com/loci/loci/internal/procedure"
	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/internal/store"
	"github.com/loci/loci/memory"
)

// checkpoint is a history that is being added.
type checkpoint struct {
	add *ingest.Add
	run procedure.Run
	id  string
}

// standing is how a history relates to the records that are stored.
type standing struct {
	held    *record.Record // holds all of this history, so there is nothing to store
	idTaken bool           // by a record of it that has expired, or was imported for another owner
	// shorter are the run's records that this history replaces, and steps those of the last.
	shorter []*record.Record
	steps   []memory.Step
	longer  *record.Record // of the same task, which this history departs from but cannot replace
	notices []string
}

func (c checkpoint) survey(p *store.Partition) (s standing, err error) {
	now := c.add.Event.CreatedAt
	found, err := p.Tx().Lookup(memory.Scope{}, c.id)
	if err != nil {
		return s, err
	}
	if twin := found[c.id]; twin != nil {
		unreplaced := *twin
		unreplaced.ReplacedBy = ""
		if s.idTaken = true; twin.Owner == c.add.Owner && unreplaced.Current(now) {
			if s.held = twin; twin.ReplacedBy != "" {
				s.notices = []string{alreadyLonger(twin.ReplacedBy)}
			}
			return s, nil
		}
	}
	if c.add.Owner.Run == "" {
		return s, nil
	}
	records, err := p.Procedures(c.add.Owner)
	if err != nil {
		return s, err
	}
	for _, r := range records {
		if !r.Current(now) {
			continue
		}
		steps, err := p.Steps(r, 1, r.StepCount)
		if err != nil {
			return s, err
		}
		sameTask, more := c.sameTask(r), len(c.run.Steps)-len(steps)
		switch {
		case sameTask && procedure.Continues(steps, c.run.Steps) && !procedure.Continues(c.run.Steps, steps):
			return standing{held: r, notices: []string{alreadyLonger(r.ID)}}, nil
		case sameTask && more < 0:
			s.longer = r
		case sameTask || more > 0 && len(steps) > 0:
			s.shorter, s.steps = append(s.shorter, r), steps
		}
	}
	return s, nil
}

func alreadyLonger(id string) string {
	return fmt.Sprintf("nothing was stored: memory %s holds a later history of this run", pack.ShortID(id))
}

// sameTask reports whether a record of the run began with this history's request, as far as it shows.
func (c checkpoint) sameTask(r *record.Record) bool {
	held, laidOut := procedure.Head(r.Text)
	if !laidOut || held.Request == "" && c.run.Request == "" {
		return r.StepCount > 0
	}
	return strings.TrimSpace(cmp.Or(held.Request, held.Objective)) == strings.TrimSpace(c.run.Request)
}

// carryOver copies an earlier checkpoint's annotations into the steps that have not
// changed. It returns the index of the first step still to annotate, and the progress up to there.
func (s standing) carryOver(steps []memory.Step) (first int, progress string) {
	for i, was := range s.steps {
		if steps[i].Action != was.Action || steps[i].Result != was.Result {
			break
		}
		if was.Findings != "" || was.Context != "" {
			steps[i].Findings, steps[i].Context, first = was.Findings, was.Context, i+1
		}
	}
	if first == 0 {
		return 0, ""
	}
	held, _ := procedure.Head(s.shorter[len(s.shorter)-1].Text)
	return first, held.Progress
}

// place stores a new record, and leaves the longest history of its run as the current one.
func (s *standing) place(p *store.Partition, r *record.Record, steps []memory.Step) error {
	if s.longer != nil {
		r.ReplacedBy, s.shorter = s.longer.ID, nil
		s.notices = append(s.notices, fmt.Sprintf(
			"stored as superseded: memory %s holds a longer history of this run; give a new attempt its own run_id", pack.ShortID(s.longer.ID)))
	}
	if err := p.Put(r); err != nil {
		return err
	}
	if err := p.PutSteps(r, steps); err != nil {
		return err
	}
	for _, old := range s.shorter {
		if old.Immutable {
			s.notices = append(s.notices, fmt.Sprintf("the run's earlier record %s is immutable, so it was not superseded", pack.ShortID(old.ID)))
		} else if err := curate.Supersede(p, old, r); err != nil {
			return err
		}
	}
	return nil
}
