package recall_test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/loci/loci/internal/index"
	"github.com/loci/loci/internal/locitest"
	"github.com/loci/loci/internal/rank"
	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/internal/store"
	"github.com/loci/loci/memory"
)

var benchSize = flag.Int("memories", 10_000, "the memories of one user in BenchmarkRead")

// noise gives random vectors, so that a large store fills quickly. They cost as much to search as real ones.
type noise struct {
	index.Embedder
	random *rand.Rand
}

func (n noise) EmbedTexts(_ context.Context, texts []string) ([][]float32, error) {
	vectors := make([][]float32, len(texts))
	for i := range vectors {
		vectors[i] = make([]float32, 384)
		for d := range vectors[i] {
			vectors[i][d] = n.random.Float32() - 0.5
		}
	}
	return vectors, nil
}

// word spells a number with letters.
func word(n uint64) string {
	spelt := "zo"
	for ; n > 0; n /= 8 {
		spelt += []string{"ba", "ko", "mu", "ri", "ta", "vo", "pa", "lu"}[n%8]
	}
	return spelt
}

func BenchmarkRead(b *testing.B) {
	f, ctx, random := open(b), b.Context(), rand.New(rand.NewPCG(1, 1))
	generation := locitest.Must(f.Models.Load(ctx))
	embedder := locitest.Must(f.Models.At(ctx, generation))
	zipf := rand.NewZipf(random, 1.1, 8, 30_000)
	sentence := func(words int) string {
		picked := make([]string, words)
		for i := range picked {
			picked[i] = word(zipf.Uint64())
		}
		return strings.Join(picked, " ")
	}
	stored := 0
	add := func(count int) {
		batch := make([]*record.Record, count)
		for i := range batch {
			r := turn("2020-01-01", []string{"Ana: ", "Bo: "}[stored%2]+sentence(14))
			r.CreatedAt, r.Generation = r.CreatedAt.Add(time.Duration(stored/25)*5*time.Hour), generation
			r.Run, r.Metadata = fmt.Sprint("run", stored/500), memory.Metadata{"priority": stored % 10}
			batch[i] = r
			stored++
		}
		f.check(index.Prepare(ctx, noise{embedder, random}, batch))
		f.change(ana.Owner(), func(p *store.Partition) error { return p.Put(batch...) })
	}
	for stored < *benchSize {
		add(min(5000, *benchSize-stored))
	}
	query := func() memory.SearchRequest {
		return memory.SearchRequest{Query: "Did Ana " + sentence(4) + "?", Threshold: new(0.0)}
	}
	f.search(ana, query())
	run := func(name string, fn func()) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				fn()
			}
			b.ReportMetric(float64(f.Index.Stats().Bytes)/float64(stored), "B/memory")
		})
	}
	run("embedding alone", func() { locitest.Must(embedder.EmbedQuery(ctx, query().Query)) })
	run("search", func() { f.search(ana, query()) })
	run("search without embedding", func() {
		req := query()
		vector := locitest.Must(noise{random: random}.EmbedTexts(ctx, []string{""}))[0]
		f.check(f.Index.Read(ctx, memory.DefaultTenant, record.Partition(ana.Owner()), func(p *index.Partition) error {
			selection := p.Select(index.Criteria{})
			s := rank.Begin(selection.Pool(), req.Query, time.Now())
			defer s.Release()
			s.MatchTerms()
			s.MatchVector(vector)
			_, err := s.Hits(s.Candidates(10), rank.Options{Limit: 10})
			return err
		}))
	})
	run("search one run", func() { f.search(memory.Scope{User: "ana", Run: "run1"}, query()) })
	run("search by metadata", func() {
		req := query()
		req.Filter = memory.Filter{"priority": 3}
		f.search(ana, req)
	})
	run("list", func() { locitest.Must(f.Recall.List(ctx, ana, memory.ListRequest{})) })
	run("load and search", func() { locitest.Must(f.fresh(1<<30).Search(ctx, ana, query())) })
	run("add and search", func() { add(1); f.search(ana, query()) })
}
