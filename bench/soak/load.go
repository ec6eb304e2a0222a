package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/loci/loci/client"
	"github.com/loci/loci/memory"
)

// load is the clients, and what the server has told them that it stored.
type load struct {
	options
	server *client.Client
	serial atomic.Uint64

	mu    sync.Mutex
	added map[string][]string // ids, by user
}

type tally struct {
	adds, searches []time.Duration
	failures       []error
}

func newLoad(server *client.Client, opts options) *load {
	return &load{options: opts, server: server, added: map[string][]string{}}
}

// run keeps every client busy for a while. Requests under way at the end are left to finish.
func (l *load) run(ctx context.Context, duration time.Duration) (all tally) {
	end := time.Now().Add(duration)
	var clients sync.WaitGroup
	for range l.clients {
		clients.Go(func() {
			rng := rand.New(rand.NewPCG(l.serial.Add(1), 0))
			for time.Now().Before(end) && ctx.Err() == nil {
				request, times := l.search, &all.searches
				if rng.Float64() < l.addShare {
					request, times = l.add, &all.adds
				}
				start := time.Now()
				err := request(ctx, rng, fmt.Sprint("user-", rng.IntN(l.users)))
				took := time.Since(start)
				l.mu.Lock()
				if *times = append(*times, took); err != nil {
					all.failures = append(all.failures, err)
				}
				l.mu.Unlock()
			}
		})
	}
	clients.Wait()
	return all
}

var (
	doings = []string{"learning the cello", "repairing an old boat", "training for a marathon", "growing tomatoes", "studying calligraphy", "keeping bees"}
	places = []string{"Porto", "Ghent", "Hangzhou", "Nairobi", "Lima", "Oslo", "Sapporo"}
)

func pick(rng *rand.Rand, words []string) string { return words[rng.IntN(len(words))] }

// add stores an exchange that no other add repeats, so each message must become a memory.
func (l *load) add(ctx context.Context, rng *rand.Rand, user string) error {
	doing, n := pick(rng, doings), l.serial.Add(1)
	event, err := l.server.For(memory.Scope{User: user}).Add(ctx, memory.AddRequest{Messages: []memory.Message{
		{Role: memory.RoleUser, Content: fmt.Sprintf("I spent day %d %s in %s with my sister.", n, doing, pick(rng, places))},
		{Role: memory.RoleAssistant, Content: fmt.Sprintf("Day %d of %s sounds rewarding. How did it go?", n, doing)},
	}})
	if err != nil {
		return err
	}
	if len(event.Results) != 2 || event.Results[0].Action != memory.Added || event.Results[1].Action != memory.Added {
		return fmt.Errorf("an add of two new messages gave %+v", event.Results)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.added[user] = append(l.added[user], event.Results[0].ID, event.Results[1].ID)
	return nil
}

// search also checks that it sees the adds acknowledged before it, and nobody else's.
func (l *load) search(ctx context.Context, rng *rand.Rand, user string) error {
	l.mu.Lock()
	held := len(l.added[user])
	l.mu.Unlock()
	query := fmt.Sprintf("When was I %s in %s, around day %d?", pick(rng, doings), pick(rng, places), rng.IntN(10_000))
	found, err := l.server.For(memory.Scope{User: user}).Search(ctx, memory.SearchRequest{Query: query, Threshold: new(0.0)})
	switch {
	case err != nil:
		return err
	case len(found.Hits) < min(held, memory.DefaultResults):
		return fmt.Errorf("%s holds %d memories, and a search with no threshold found %d", user, held, len(found.Hits))
	case slices.ContainsFunc(found.Hits, func(hit memory.Hit) bool { return hit.User != user }):
		return fmt.Errorf("a search for %s found another user's memory", user)
	}
	return nil
}

func (l *load) acknowledged() (count int) {
	for _, ids := range l.added {
		count += len(ids)
	}
	return count
}

// countLost counts the acknowledged memories that the server no longer has.
func (l *load) countLost(ctx context.Context) (lost int, err error) {
	owners := map[string]string{}
	for record, err := range l.server.For(memory.Scope{}).Export(ctx, memory.ExportRequest{Everything: true}) {
		if err != nil {
			return 0, err
		}
		owners[record.ID] = record.User
	}
	for user, ids := range l.added {
		for _, id := range ids {
			if owners[id] != user {
				lost++
			}
		}
	}
	return lost, nil
}
