package main

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/loci/loci/internal/engine"
	"github.com/loci/loci/internal/index"
	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/internal/store"
	"github.com/loci/loci/memory"
)

const (
	user, project = "ana", "bench"
	topics        = 10
	seedBatch     = 1000
)

// workload is what a store holds: so many memories of one user.
type workload struct {
	corpus
	size int
}

func (w workload) String() string { return fmt.Sprintf("%s-%d", w.name, w.size) }

func seededID(n int) string { return uuid.NewSHA1(uuid.Nil, fmt.Append(nil, n)).String() }

func topic(n int) memory.Metadata { return memory.Metadata{"topic": fmt.Sprint("topic-", n%topics)} }

// memories makes sessions of twelve turns and eight notes.
func (w *writer) memories(owner string, count int, id func(int) string) []memory.Memory {
	all := make([]memory.Memory, count)
	for n := range all {
		all[n] = memory.Memory{
			ID: id(n), Text: w.text(), Type: memory.Semantic, Owner: memory.Owner{User: owner, App: project}, Metadata: topic(n / 20),
			CreatedAt: time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(n/20) * 8 * time.Hour),
		}
		if n%20 < 12 {
			all[n].Type, all[n].Role = memory.Episodic, speaker(n)
		}
	}
	return all
}

func speaker(n int) string { return []string{memory.RoleUser, memory.RoleAssistant}[n%2] }

// thrifty embeds a corpus's first texts, and gives each further one the mean of two of their vectors.
type thrifty struct {
	index.Embedder
	limit  int
	byText map[string][]float32
	real   [][]float32
	random *rand.Rand
}

func (t *thrifty) EmbedTexts(ctx context.Context, texts []string) ([][]float32, error) {
	fresh := slices.DeleteFunc(slices.Clone(texts), func(text string) bool { return t.byText[text] != nil })
	if fresh = fresh[:min(len(fresh), t.limit-len(t.real))]; len(fresh) > 0 {
		vectors, err := t.Embedder.EmbedTexts(ctx, fresh)
		if err != nil {
			return nil, err
		}
		t.real = append(t.real, vectors...)
		for i, text := range fresh {
			t.byText[text] = vectors[i]
		}
	}
	vectors := make([][]float32, len(texts))
	for i, text := range texts {
		if vectors[i] = t.byText[text]; vectors[i] == nil {
			vectors[i] = between(t.real[t.random.IntN(len(t.real))], t.real[t.random.IntN(len(t.real))])
		}
	}
	return vectors, nil
}

// between returns the unit vector halfway between two others.
func between(a, b []float32) []float32 {
	cosine := 0.0
	for d := range a {
		cosine += float64(a[d] * b[d])
	}
	mean, scale := make([]float32, len(a)), float32(1/math.Sqrt(2+2*cosine))
	for d := range mean {
		mean[d] = (a[d] + b[d]) * scale
	}
	return mean
}

func (b *bench) template(system string, w workload) place {
	return b.place(system, w.String()+"-"+w.source)
}

// seed makes a workload's template in one system, unless an earlier run did.
func (b *bench) seed(ctx context.Context, system string, w workload) error {
	p := b.template(system, w)
	mark := filepath.Join(p.folder, "seeded")
	if _, err := os.Stat(mark); err == nil && (!b.reseed || isMem0(system)) {
		return nil
	}
	log.Printf("seeding %s with %s", system, w)
	vectors, err := b.vectorsFor(ctx, w.corpus)
	if err = errors.Join(err, p.reset(ctx, nil)); err != nil {
		return err
	}
	fill := seedLoci
	if isMem0(system) {
		fill = b.seedMem0
	}
	err = fill(ctx, p, w.writer(0).memories(user, w.size, seededID), vectors)
	if err == nil && p.database != "" {
		err = execute(ctx, p.url(), "VACUUM ANALYZE")
	}
	if err != nil {
		return err
	}
	return os.WriteFile(mark, nil, 0o600)
}

func (b *bench) vectorsFor(ctx context.Context, c corpus) (*thrifty, error) {
	if b.vectors[c.name] != nil {
		return b.vectors[c.name], nil
	}
	model, err := b.model(ctx)
	vectors := &thrifty{Embedder: model, limit: 1000, byText: map[string][]float32{}, random: rand.New(rand.NewPCG(1, 2))}
	if c.name == headlineCorpus {
		vectors.limit = 2 * headlineSize // all of the headline's store, as either side words it
	}
	b.vectors[c.name] = vectors
	return vectors, err
}

// seedLoci goes through the usual commit path.
func seedLoci(ctx context.Context, p place, memories []memory.Memory, vectors *thrifty) (err error) {
	e, err := engine.Open(ctx, engine.Options{DB: p.location()})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, e.Close()) }()
	// A real add makes the tenant and settles the model.
	if _, err := e.For(memory.Scope{User: "first"}).Add(ctx, memory.AddRequest{Text: "The store is new"}); err != nil {
		return err
	}
	generation, err := e.Models.Load(ctx)
	if err != nil {
		return err
	}
	for part := range slices.Chunk(memories, seedBatch) {
		batch := make([]*record.Record, len(part))
		for i, m := range part {
			batch[i] = &record.Record{Memory: m, Generation: generation}
			batch[i].StoredAt = record.Now()
		}
		if err := index.Prepare(ctx, vectors, batch); err != nil {
			return err
		}
		put := func(p *store.Partition) error { return p.Put(batch...) }
		if err := e.Store.WritePartition(ctx, memory.DefaultTenant, record.Partition(part[0].Owner), put); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) seedMem0(ctx context.Context, p place, memories []memory.Memory, embedder *thrifty) error {
	texts := make([]string, len(memories))
	for i, m := range memories {
		texts[i] = m.Text
	}
	vectors, err := embedder.EmbedTexts(ctx, texts)
	if err != nil {
		return err
	}
	data, err := binary.Append(nil, binary.LittleEndian, slices.Concat(vectors...))
	file := filepath.Join(b.scratch, "vectors")
	if err = errors.Join(err, os.WriteFile(file, data, 0o600)); err != nil {
		return err
	}
	d, err := b.openMem0(ctx, p)
	if err != nil {
		return err
	}
	_, err = d.do(ctx, call{Verb: "seed", Memories: memories, File: file})
	return errors.Join(err, d.close())
}
