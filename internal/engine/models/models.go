// Package models opens the store's embedder and the reranker on first use, and
// sees to it that a store never mixes the vectors of two models.
package models

import (
	"cmp"
	"context"
	"errors"
	"io"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/loci/loci/internal/encoder"
	"github.com/loci/loci/internal/index"
	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/internal/store"
	"github.com/loci/loci/memory"
)

// None is the name of no model: keywords alone.
const None = "none"

// Config says which models to use, and where they come from.
type Config struct {
	// Name is the embedder that the caller wants; if empty, the store's own.
	Name     string
	URL, Key string // of an embedding API
	Reranker string
	// Encoder.Offline also lets calls go on by keywords while the model is not downloaded.
	Encoder encoder.Options
}

// Models is the embedder and the reranker of one store.
type Models struct {
	Store  *store.Store
	Config Config

	active atomic.Pointer[opened]

	opening sync.Mutex
	closers []io.Closer // kept until Close, since a search may still use a replaced model

	openingReranker sync.Mutex
	reranker        *encoder.Reranker
}

// opened is an embedder, nil for keywords alone, and the generation of its vectors.
type opened struct {
	store.Model
	embedder index.Embedder
}

// At returns the embedder of the given generation, or nil if vectors do not count.
func (m *Models) At(ctx context.Context, generation int64) (index.Embedder, error) {
	if generation == 0 {
		return nil, nil
	}
	current := m.active.Load()
	if current == nil || current.Generation < generation {
		var err error
		if current, err = m.current(ctx); err != nil {
			return nil, err
		}
	}
	if current.Generation != generation {
		return nil, nil
	}
	return current.embedder, nil
}

// Prepare fills in the records' keys with the store's model, which a new store adopts here.
func (m *Models) Prepare(ctx context.Context, records []*record.Record) error {
	if len(records) == 0 {
		return nil
	}
	current, err := m.current(ctx)
	if err != nil {
		return err
	}
	for _, r := range records {
		r.Generation = current.Generation
	}
	return index.Prepare(ctx, current.embedder, records)
}

// Load opens the model now, downloading it if need be, and returns the
// generation that Prepare would give: 0 if vectors have to wait.
func (m *Models) Load(ctx context.Context) (generation int64, err error) {
	current, err := m.current(ctx)
	if err != nil {
		return 0, err
	}
	return current.Generation, nil
}

// Name returns the store's model or, if it has none yet, the one that it would adopt.
func (m *Models) Name(ctx context.Context) (string, error) {
	held, err := m.Store.Model(ctx)
	return cmp.Or(held.Name, canonical(m.Config.Name), encoder.DefaultModel), err
}

func (m *Models) current(ctx context.Context) (*opened, error) {
	held, err := m.Store.Model(ctx)
	if err != nil {
		return nil, err
	}
	if current := m.active.Load(); current != nil && current.Generation == held.Generation {
		return current, nil
	}
	m.opening.Lock()
	defer m.opening.Unlock()
	if current := m.active.Load(); current != nil && current.Generation >= held.Generation {
		return current, nil
	}
	name := m.wanted(held)
	switch {
	case name == None && held.Generation != 0 && held.Name != None:
		return &opened{}, nil // the way out when offline; upkeep adds the vectors later
	case clashes(held, name):
		return nil, mismatch(held, name)
	}
	current, err := m.open(ctx, name, held)
	if m.Config.Encoder.Offline && errors.Is(err, encoder.ErrNotDownloaded) {
		return &opened{}, nil
	} else if err != nil {
		return nil, err
	}
	if held.Generation == 0 {
		if held, err = m.adopt(ctx, current.Model, 1); err != nil {
			return nil, err
		}
	}
	if held.Fingerprint != current.Fingerprint {
		return nil, mismatch(held, name)
	}
	current.Generation = held.Generation
	m.active.Store(current)
	return current, nil
}

// Try embeds a text with the model that an add would use, and returns its name.
// It changes nothing: a new store stays free to take another.
func (m *Models) Try(ctx context.Context) (string, error) {
	m.opening.Lock()
	defer m.opening.Unlock()
	held, err := m.Store.Model(ctx)
	if err != nil {
		return "", err
	}
	name := m.wanted(held)
	if clashes(held, name) && name != None {
		return name, mismatch(held, name)
	}
	model, err := m.open(ctx, name, held)
	if err != nil || model.embedder == nil {
		return name, err
	}
	if held.Generation != 0 && held.Fingerprint != model.Fingerprint {
		return name, mismatch(held, name)
	}
	_, err = model.embedder.EmbedQuery(ctx, "Is the model working?")
	return name, err
}

func (m *Models) wanted(held store.Model) string {
	return cmp.Or(canonical(m.Config.Name), held.Name, encoder.DefaultModel)
}

// clashes reports whether the name alone rules a model out, which saves its
// download. Only a folder can be the store's model under another name.
func clashes(held store.Model, name string) bool {
	return held.Generation != 0 && name != held.Name && !filepath.IsAbs(name) && !filepath.IsAbs(held.Name)
}

// adopt proposes a model for a generation, and returns the one that the store has then.
func (m *Models) adopt(ctx context.Context, model store.Model, generation int64) (store.Model, error) {
	model.Generation = generation
	if err := m.Store.SetModel(ctx, model); err != nil {
		return store.Model{}, err
	}
	return m.Store.Model(ctx)
}

// Switch makes the named model the store's own, or else the configured one.
// Until records are prepared again, they are found by keywords alone.
func (m *Models) Switch(ctx context.Context, name string) error {
	m.opening.Lock()
	defer m.opening.Unlock()
	held, err := m.Store.Model(ctx)
	if err != nil {
		return err
	}
	name = cmp.Or(canonical(name), m.wanted(held))
	next, err := m.open(ctx, name, store.Model{})
	if err != nil {
		return err
	}
	if next.Fingerprint != held.Fingerprint {
		if held, err = m.adopt(ctx, next.Model, held.Generation+1); err != nil {
			return err
		}
	}
	if next.Fingerprint != held.Fingerprint {
		return memory.Errorf(memory.ErrConflict, "another process has just changed the store's model to %s", held.Name)
	}
	next.Generation = held.Generation
	m.active.Store(next)
	return nil
}

func mismatch(held store.Model, wanted string) error {
	if wanted == held.Name {
		return memory.Errorf(memory.ErrConflict, "the model %s is not what it was when this store was embedded: run `loci reembed`", wanted)
	}
	return memory.Errorf(memory.ErrConflict,
		"this store was embedded with %s, not %s: unset LOCI_MODEL to keep it, or run `loci reembed --model %s` to change it", held.Name, wanted, wanted)
}

// Reranker returns the cross-encoder.
func (m *Models) Reranker(ctx context.Context) (_ *encoder.Reranker, err error) {
	m.openingReranker.Lock()
	defer m.openingReranker.Unlock()
	if m.reranker == nil {
		m.reranker, err = encoder.OpenReranker(ctx, cmp.Or(m.Config.Reranker, encoder.DefaultReranker), m.Config.Encoder)
	}
	return m.reranker, usable(err)
}

// Close releases the models.
func (m *Models) Close() (err error) {
	m.opening.Lock()
	defer m.opening.Unlock()
	m.openingReranker.Lock()
	defer m.openingReranker.Unlock()
	for _, closer := range m.closers {
		err = errors.Join(err, closer.Close())
	}
	if m.reranker != nil {
		err = errors.Join(err, m.reranker.Close())
	}
	m.closers, m.reranker = nil, nil
	m.active.Store(nil)
	return err
}
