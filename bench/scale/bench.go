package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/loci/loci/internal/serveproc"
	"github.com/loci/loci/memory"
)

const questionSeed = 1 << 40

// bench runs trials on one kind of database.
type bench struct {
	options
	home, database string
	locate         func(context.Context, shape) (string, error)

	words   writer
	servers []server
	missed  bool
}

type server struct {
	*serveproc.Server
	// observer is an empty tenant's key, since a scrape reads all the memories of its own.
	observer string
}

// serve starts a new server on a store of the given shape, which is seeded if need be.
func (b *bench) serve(ctx context.Context, want shape) (s server, err error) {
	opts := serveproc.Options{Program: b.program, Home: b.home, Settings: []string{fmt.Sprintf("LOCI_INDEX_CACHE=%dMB", b.cacheMB)}}
	if opts.DB, err = b.locate(ctx, want); err != nil {
		return s, err
	}
	if err := seed(ctx, opts.DB, want); err != nil {
		return s, err
	}
	if s.observer, err = opts.NewKey(ctx, "observer"); err != nil {
		return s, err
	}
	if s.Server, err = serveproc.Start(ctx, opts); err == nil {
		b.servers = append(b.servers, s)
	}
	return s, err
}

func (b *bench) stopServers() (err error) {
	for _, s := range b.servers {
		err = errors.Join(err, s.Stop())
	}
	b.servers = nil
	return err
}

// footprint returns the most resident memory that the server has had, in MB, and how often it has loaded an index.
func (s server) footprint(ctx context.Context) (peakMB, loads float64, err error) {
	metrics, err := s.Metrics(ctx, s.observer)
	if err != nil {
		return 0, 0, err
	}
	peak, ok := metrics["process_resident_memory_peak_bytes"]
	if !ok {
		return 0, 0, errors.New("the server reports no resident memory on this system")
	}
	return peak / 1e6, metrics["loci_index_loads_total"], nil
}

// timings are in milliseconds.
type timings []float64

func (t *timings) take(fn func() error) error {
	start := time.Now()
	err := fn()
	*t = append(*t, time.Since(start).Seconds()*1000)
	return err
}

func (t timings) at(share float64) float64 {
	return slices.Sorted(slices.Values(t))[int(share*float64(len(t)-1))]
}

func (t timings) String() string { return fmt.Sprintf("p50 %.2f ms, p95 %.2f ms", t.at(.5), t.at(.95)) }

// search times a new question, which must get a full answer.
func (b *bench) search(ctx context.Context, s server, n int, into *timings) error {
	req := memory.SearchRequest{Query: b.words.question(), Threshold: new(0.0)}
	return into.take(func() error {
		found, err := s.For(user(n)).Search(ctx, req)
		if err == nil && len(found.Hits) != memory.DefaultResults {
			return fmt.Errorf("%q found %d memories", req.Query, len(found.Hits))
		}
		return err
	})
}

func (b *bench) note(what string, measured any) {
	fmt.Printf("| %s | %s | %v | |\n", b.database, what, measured)
}

func (b *bench) judge(what, format string, measured, most float64) {
	verdict := "met"
	if measured > most {
		verdict, b.missed = "MISSED", true
	}
	fmt.Printf("| %s | %s | "+format+" | At most "+format+": %s |\n", b.database, what, measured, most, verdict)
}
