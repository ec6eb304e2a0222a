package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/loci/loci/memory"
)

const (
	mostSlowdown    = 1.5
	mostOverheadMB  = 150
	mostFirstCostMS = 15
	// mostOneOwnerMS is half of what Mem0 took on pgvector with 100,000 memories, on two cores.
	mostOneOwnerMS = 218 / 2.0
)

// manyUsers compares a search among many users with one in a store of a single such user.
func (b *bench) manyUsers(ctx context.Context) error {
	const each, searches = 100, 400
	users := b.memories / each
	alone, err := b.serve(ctx, shape{1, each})
	if err != nil {
		return err
	}
	crowded, err := b.serve(ctx, shape{users, each})
	if err != nil {
		return err
	}
	// Every user is read, so that the cache fills and turns over.
	for n := range users {
		if _, err := crowded.For(user(n)).List(ctx, memory.ListRequest{Paging: memory.Paging{PageSize: 1}}); err != nil {
			return err
		}
	}
	// The two stores take turns, so that any drift of the machine falls on both.
	var small, large, adds timings
	for i := range searches {
		n := users - 1 - i%users
		if err := cmp.Or(b.search(ctx, alone, 0, &small), b.search(ctx, crowded, n, &large)); err != nil {
			return err
		}
	}
	for n := range min(users, 50) {
		if err := b.addFor(ctx, crowded, n, &adds, func() error { return nil }); err != nil {
			return err
		}
	}
	peak, _, err := crowded.footprint(ctx)
	if err != nil {
		return err
	}
	b.note(fmt.Sprintf("Warm search, one user with %d memories", each), small)
	b.note(fmt.Sprintf("Warm search, %d such users", users), large)
	b.judge("Their ratio at p50", "%.2f", large.at(.5)/small.at(.5), mostSlowdown)
	b.note("Add among them", adds)
	b.judge(fmt.Sprintf("Peak resident memory, all users read, cache of %d MB", b.cacheMB), "%.0f MB", peak, float64(b.cacheMB+mostOverheadMB))
	return nil
}

// addFor times the add of a note, which is held while fn runs and then deleted, so that the store keeps its shape.
func (b *bench) addFor(ctx context.Context, s server, n int, into *timings, fn func() error) error {
	var event memory.Event
	req := memory.AddRequest{Text: b.words.statement()}
	if err := into.take(func() (err error) {
		event, err = s.For(user(n)).Add(ctx, req)
		return err
	}); err != nil {
		return err
	}
	err := fn()
	_, undone := s.For(user(n)).Delete(ctx, event.Results[0].ID, memory.DeleteOptions{})
	return cmp.Or(err, undone)
}

// oneOwner searches a single huge partition, and writes to it between searches.
func (b *bench) oneOwner(ctx context.Context) error {
	const searches, writes = 60, 20
	s, err := b.serve(ctx, shape{1, b.memories})
	if err != nil {
		return err
	}
	var first, warm, adds, after timings
	if err := b.search(ctx, s, 0, &first); err != nil {
		return err
	}
	for range searches {
		if err := b.search(ctx, s, 0, &warm); err != nil {
			return err
		}
	}
	for range writes {
		if err := b.addFor(ctx, s, 0, &adds, func() error { return b.search(ctx, s, 0, &after) }); err != nil {
			return err
		}
	}
	peak, loads, err := s.footprint(ctx)
	if err != nil {
		return err
	}
	b.note(fmt.Sprintf("One owner with %d memories: first search", b.memories), fmt.Sprintf("%.1f s", first[0]/1000))
	b.note("Warm search", warm)
	b.judge("Its p50", "%.1f ms", warm.at(.5), mostOneOwnerMS)
	b.note("Add", adds)
	b.note("Search after an add", after)
	b.judge(fmt.Sprintf("Reloads of the index in %d adds and deletes", writes), "%.0f", loads-1, 0)
	b.note("Peak resident memory", fmt.Sprintf("%.0f MB", peak))
	return nil
}

// firstSearch compares each user's first search on a server with their second.
func (b *bench) firstSearch(ctx context.Context) error {
	const users, each = 30, 1000
	s, err := b.serve(ctx, shape{users, each})
	if err != nil {
		return err
	}
	var first, warm timings
	for n := range users {
		if err := cmp.Or(b.search(ctx, s, n, &first), b.search(ctx, s, n, &warm)); err != nil {
			return err
		}
	}
	b.note(fmt.Sprintf("First search, %d memories", each), first)
	b.note("Second search", warm)
	b.judge("Their difference at p50", "%.1f ms", first.at(.5)-warm.at(.5), mostFirstCostMS)
	return nil
}
