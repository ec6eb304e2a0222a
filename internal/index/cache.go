package index

import (
	"container/list"
	"context"
	"errors"
	"runtime"
	"sync"

	"github.com/loci/loci/internal/store"
)

// Cache keeps the partitions that were read last. It is safe for concurrent use.
type Cache struct {
	store    *store.Store
	maxBytes int64

	mu     sync.Mutex
	held   map[cacheKey]*cached
	recent list.List // of *cached, the latest first
	stats  Stats
}

// Stats describes a cache.
type Stats struct {
	Partitions int
	Bytes      int64 // an estimate of resident memory
	Loads      int64 // how often a whole partition was read from the store
}

type cacheKey struct{ tenant, part string }

type cached struct {
	key cacheKey

	// The cache's lock guards these.
	place   *list.Element
	readers int
	bytes   int64

	mu        sync.RWMutex
	version   store.Version // zero until loaded
	partition *Partition
}

// NewCache returns a cache of about maxBytes.
// Partitions in use and the latest one are kept whatever their size.
func NewCache(s *store.Store, maxBytes int64) *Cache {
	return &Cache{store: s, maxBytes: maxBytes, held: map[cacheKey]*cached{}}
}

// Stats describes the cache as it is now.
func (c *Cache) Stats() Stats {
	c.mu.Lock()
	defer c.mu.Unlock()
	stats := c.stats
	stats.Partitions = len(c.held)
	return stats
}

// Holds reports whether a partition is cached, so that reading it will be quick.
func (c *Cache) Holds(tenant, part string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.held[cacheKey{tenant, part}] != nil
}

// Read calls fn with a partition that holds every write acknowledged so far, unless
// it is empty. Nothing that points into it may outlive the call, and fn must not use the cache.
func (c *Cache) Read(ctx context.Context, tenant, part string, fn func(*Partition) error) error {
	want, err := c.store.Version(ctx, tenant, part)
	if err != nil {
		return err
	}
	if want.Epoch == 0 && !c.Holds(tenant, part) {
		return nil
	}
	e := c.acquire(cacheKey{tenant, part})
	defer c.release(e)
	for synced := false; ; synced = true {
		e.mu.RLock()
		// After this read's own sync any version will do, unless a later one failed.
		if have := e.version; have.Epoch != 0 && (synced || covers(have, want)) {
			defer e.mu.RUnlock()
			return fn(e.partition)
		}
		e.mu.RUnlock()
		if exists, err := c.sync(ctx, e, want); err != nil || !exists {
			return err
		}
	}
}

func covers(have, want store.Version) bool {
	return have.Epoch == want.Epoch && have.Generation == want.Generation && have.Counter >= want.Counter
}

// sink notes what a sync did to a partition.
type sink struct {
	*Partition
	touched bool
	loads   int64
}

func (s *sink) Reset(count int)       { s.touched = true; s.loads++; s.Partition.Reset(count) }
func (s *sink) Put(blob []byte) error { s.touched = true; return s.Partition.Put(blob) }
func (s *sink) Remove(seq int64)      { s.touched = true; s.Partition.Remove(seq) }

func (c *Cache) sync(ctx context.Context, e *cached, want store.Version) (exists bool, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if want.Epoch != 0 && covers(e.version, want) {
		return true, nil
	}
	to := sink{Partition: e.partition}
	defer func() { c.account(e, to.loads) }()
	for generation := want.Generation; ; {
		have := e.version
		if have.Epoch == 0 || to.generation != generation || to.wasteful() {
			have, e.version = store.Version{Epoch: -1}, store.Version{}
		}
		to.generation = generation
		now, err := c.store.Sync(ctx, e.key.tenant, e.key.part, have, &to)
		if err == nil && now.Generation == generation {
			to.Settle()
			e.version = now
			return now.Epoch != 0, nil
		}
		if to.touched {
			e.version = store.Version{}
			to.Partition.Reset(0)
		}
		if err == nil {
			generation = now.Generation
		} else if !errors.Is(err, errOutOfOrder) || have.Epoch < 0 {
			return false, err
		}
	}
}

func (c *Cache) account(e *cached, loads int64) {
	size := e.partition.resident()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stats.Bytes += size - e.bytes
	c.stats.Loads += loads
	e.bytes = size
}

func (c *Cache) acquire(key cacheKey) *cached {
	c.mu.Lock()
	defer c.mu.Unlock()
	e := c.held[key]
	if e == nil {
		e = &cached{key: key, partition: new(Partition)}
		// A cache that is dropped whole must not leave its mappings behind.
		runtime.AddCleanup(e, func(p *Partition) { p.Reset(0) }, e.partition)
		e.place, c.held[key] = c.recent.PushFront(e), e
	}
	c.recent.MoveToFront(e.place)
	e.readers++
	return e
}

func (c *Cache) release(e *cached) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e.readers--
	for place := c.recent.Back(); c.stats.Bytes > c.maxBytes && place != c.recent.Front(); {
		old := place.Value.(*cached)
		if place = place.Prev(); old.readers == 0 {
			c.recent.Remove(old.place)
			delete(c.held, old.key)
			c.stats.Bytes -= old.bytes
			old.partition.Reset(0)
		}
	}
}

// Generation names the model whose vectors the partition holds.
func (p *Partition) Generation() int64 { return p.generation }

// HasVectors reports whether any memory has had a vector.
func (p *Partition) HasVectors() bool { return p.dimensions > 0 }

// NewPartition returns an empty partition outside any cache, for the vectors of a generation.
// [Partition.Reset] frees it.
func NewPartition(generation int64) *Partition {
	p := &Partition{generation: generation}
	p.Reset(0)
	return p
}
