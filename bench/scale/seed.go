package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"time"

	"github.com/google/uuid"

	"github.com/loci/loci/internal/engine"
	"github.com/loci/loci/internal/index"
	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/internal/store"
	"github.com/loci/loci/memory"
)

const (
	realVectors = 500
	seedBatch   = 5000
)

// shape is what a store holds: so many users, with so many memories each.
type shape struct{ users, each int }

func (s shape) String() string { return fmt.Sprintf("loci_scale_%dx%d", s.users, s.each) }

func user(n int) memory.Scope { return memory.Scope{User: fmt.Sprint("user-", n)} }

// blender stands in for the encoder, which would need a quarter of an hour for
// a million texts. Each vector is a blend of two real ones, so none repeats.
type blender struct {
	index.Embedder
	real   [][]float32
	random *rand.Rand
}

func (b blender) EmbedTexts(_ context.Context, texts []string) ([][]float32, error) {
	vectors := make([][]float32, len(texts))
	for i := range vectors {
		one, other, share := b.real[b.random.IntN(len(b.real))], b.real[b.random.IntN(len(b.real))], b.random.Float32()
		vector, squares := make([]float32, len(one)), float32(0)
		for d := range vector {
			vector[d] = share*one[d] + (1-share)*other[d]
			squares += vector[d] * vector[d]
		}
		scale := float32(1 / math.Sqrt(float64(squares)))
		for d := range vector {
			vector[d] *= scale
		}
		vectors[i] = vector
	}
	return vectors, nil
}

// seed fills a store to its shape through the usual commit path, going on from wherever an earlier run stopped.
func seed(ctx context.Context, location string, want shape) (err error) {
	e, err := engine.Open(ctx, engine.Options{DB: location})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, e.Close()) }()
	stored := 0
	if err := e.Store.Read(ctx, memory.DefaultTenant, func(tx *store.Tx) error {
		holdings, err := tx.Holdings(memory.Owner{})
		for _, h := range holdings {
			stored += h.Memories
		}
		return err
	}); err != nil || stored >= want.users*want.each {
		return err
	}
	fmt.Fprintf(os.Stderr, "seeding %s from %d memories\n", e.Store.Location(), stored)

	words := newWriter(uint64(stored))
	// A first real add makes the tenant and settles the model.
	if stored == 0 {
		if _, err := e.For(user(0)).Add(ctx, memory.AddRequest{Text: words.statement()}); err != nil {
			return err
		}
		stored++
	}
	generation, err := e.Models.Load(ctx)
	if err != nil {
		return err
	}
	vectors := blender{random: words.random}
	if vectors.Embedder, err = e.Models.At(ctx, generation); err != nil {
		return err
	}
	texts := make([]string, realVectors)
	for i := range texts {
		texts[i] = words.statement()
	}
	if vectors.real, err = vectors.Embedder.EmbedTexts(ctx, texts); err != nil {
		return err
	}

	for stored < want.users*want.each {
		batch := make([]*record.Record, min(seedBatch, want.users*want.each-stored))
		for i := range batch {
			batch[i] = newRecord(user(stored/want.each).Owner(), stored%want.each, words.statement(), generation)
			stored++
		}
		if err := index.Prepare(ctx, vectors, batch); err != nil {
			return err
		}
		if err := e.Store.Write(ctx, memory.DefaultTenant, func(tx *store.Tx) error { return put(tx, batch) }); err != nil {
			return err
		}
	}
	return nil
}

// newRecord makes an owner's nth memory: sessions of twenty, of which a fifth are facts and the rest turns.
func newRecord(owner memory.Owner, n int, text string, generation int64) *record.Record {
	r := &record.Record{Generation: generation}
	r.ID, r.Owner, r.Text, r.Type = uuid.NewString(), owner, text, memory.Semantic
	r.CreatedAt = time.Date(2015, 1, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(n/20) * 2 * time.Hour)
	r.StoredAt = record.Now()
	if n%20 < 16 {
		r.Type, r.Role = memory.Episodic, []string{memory.RoleUser, memory.RoleAssistant}[n%2]
	}
	return r
}

// put stores records that are grouped by owner.
func put(tx *store.Tx, records []*record.Record) error {
	for len(records) > 0 {
		same := 1
		for same < len(records) && records[same].Owner == records[0].Owner {
			same++
		}
		p, err := tx.Partition(record.Partition(records[0].Owner))
		if err != nil {
			return err
		}
		if err := p.Put(records[:same]...); err != nil {
			return err
		}
		records = records[same:]
	}
	return nil
}
