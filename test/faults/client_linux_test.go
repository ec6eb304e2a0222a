package faults

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/loci/loci/client"
	"github.com/loci/loci/memory"
)

// mostHeld keeps a client's turns, their facts and its notes within one page.
const mostHeld = 150

// actor is one client. It makes one request at a time, each to any server, and
// repeats a request until it is answered, so that its ledger is never in doubt.
type actor struct {
	ledger
	cluster *cluster
	key     string
	scope   memory.Scope
	random  *rand.Rand
	ids     []string // of what is held, in a repeatable order
	serial  int
}

// call reports whether the request succeeded; again tells it that an earlier try may have taken effect.
func (a *actor) call(request func(ctx context.Context, s memory.Service, again bool) error) bool {
	ctx, cancel := context.WithTimeout(a.cluster.ctx, patience)
	defer cancel()
	for again := false; ; again = true {
		err := request(ctx, client.New(a.cluster.node(rand.IntN(nodes)).URL, a.key).For(a.scope), again)
		if !errors.Is(err, memory.ErrUnavailable) {
			if err != nil && a.cluster.ctx.Err() == nil {
				a.cluster.report(fmt.Sprintf("failed: %s %v", a.mark, err))
			}
			return err == nil
		}
		a.cluster.retries.Add(1)
		time.Sleep(20 * time.Millisecond)
	}
}

// step makes one write and one read, and reports whether all is well.
func (a *actor) step() bool {
	var ok bool
	switch choice := a.random.IntN(10); {
	case len(a.ids) >= mostHeld:
		ok = a.list() && a.deleteAll()
	case choice < 3 || len(a.ids) == 0:
		ok = a.add(false)
	case choice < 6:
		ok = a.add(true)
	case choice < 8:
		ok = a.update()
	default:
		ok = a.delete()
	}
	if !ok {
		return false
	}
	a.cluster.writes.Add(1)
	if a.random.IntN(2) == 0 {
		return a.search()
	}
	return a.list()
}

func (a *actor) newText() string {
	a.serial++
	return fmt.Sprintf("%s I planted %d tulips", a.mark, a.serial)
}

func (a *actor) add(turn bool) bool {
	text := a.newText()
	req := memory.AddRequest{Text: text}
	if turn {
		// A conversation's job waits for a lull, so each is kept short.
		req = memory.AddRequest{Messages: []memory.Message{{Content: text}}, Owner: memory.Owner{Run: fmt.Sprint("chat-", a.serial/8)}}
	}
	return a.call(func(ctx context.Context, s memory.Service, _ bool) error {
		event, err := s.Add(ctx, req)
		if err != nil {
			return err
		}
		results := slices.Concat(event.Turns, event.Results)
		if len(results) == 0 || results[0].Text != text {
			return fmt.Errorf("the add of %q gave %+v", text, event)
		}
		a.held[results[0].ID], a.ids = entry{text, turn}, append(a.ids, results[0].ID)
		return nil
	})
}

func (a *actor) update() bool {
	id := a.ids[a.random.IntN(len(a.ids))]
	if a.held[id].turn {
		return a.add(false)
	}
	text := a.newText()
	a.held[id] = entry{text: text}
	return a.call(func(ctx context.Context, s memory.Service, _ bool) error {
		_, err := s.Update(ctx, id, memory.Patch{Text: &text})
		return err
	})
}

func (a *actor) delete() bool {
	i := a.random.IntN(len(a.ids))
	id := a.ids[i]
	a.ids, a.deleted[id] = slices.Delete(a.ids, i, i+1), true
	delete(a.held, id)
	return a.call(func(ctx context.Context, s memory.Service, again bool) error {
		_, err := s.Delete(ctx, id, memory.DeleteOptions{})
		if again && errors.Is(err, memory.ErrNotFound) {
			return nil
		}
		return err
	})
}

func (a *actor) deleteAll() bool {
	for _, id := range a.ids {
		a.deleted[id] = true
	}
	a.ids = nil
	clear(a.held)
	return a.call(func(ctx context.Context, s memory.Service, _ bool) error {
		_, err := s.DeleteAll(ctx, memory.DeleteAllRequest{})
		return err
	})
}

func (a *actor) search() bool {
	var found memory.Results
	if !a.call(func(ctx context.Context, s memory.Service, _ bool) (err error) {
		found, err = s.Search(ctx, memory.SearchRequest{Query: fmt.Sprintf("%d tulips", a.serial), Threshold: new(0.0)})
		return err
	}) {
		return false
	}
	if len(found.Hits) == 0 && len(a.held) > 0 {
		return a.cluster.report("lost: a search finds nothing of " + a.mark)
	}
	for _, hit := range found.Hits {
		if finding := a.judge(hit.Memory); finding != "" {
			return a.cluster.report(finding)
		}
	}
	return true
}

// everything is a listing that includes the turns that facts stand for.
var everything = memory.ListRequest{
	Filter: memory.Filter{"memory_type": map[string]any{"in": []any{memory.Episodic, memory.Semantic}}},
	Paging: memory.Paging{PageSize: memory.MaxPageSize},
}

func (a *actor) list() bool {
	var page memory.Page
	return a.call(func(ctx context.Context, s memory.Service, _ bool) (err error) {
		page, err = s.List(ctx, everything)
		return err
	}) && a.cluster.report(a.audit(page.Memories, false)...)
}

// idle reports whether none of the client's jobs is left to run.
func (a *actor) idle() (idle bool) {
	return !a.call(func(ctx context.Context, s memory.Service, _ bool) error {
		page, err := s.Jobs(ctx, memory.Paging{PageSize: memory.MaxPageSize})
		idle = !slices.ContainsFunc(page.Jobs, func(job memory.Job) bool { return job.Status != memory.Failed })
		return err
	}) || idle
}
