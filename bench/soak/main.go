// Command soak starts `loci serve` on a new store and loads it with many clients
// that mix adds and searches. It fails on any error, on any lost write, and if
// the server's memory, the index cache aside, grows by a tenth after warm-up.
//
//	go build -o loci ./cmd/loci && go run ./bench/soak -loci ./loci
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"time"

	"github.com/loci/loci/internal/serveproc"
)

const maxGrowth = 0.10

type options struct {
	program, db      string
	clients, users   int
	warmUp, duration time.Duration
	addShare         float64
}

func main() {
	var opts options
	flag.StringVar(&opts.program, "loci", "loci", "the loci `program`")
	flag.StringVar(&opts.db, "db", "", "an empty PostgreSQL database's `URL`; a new SQLite file if not given")
	flag.IntVar(&opts.clients, "clients", 64, "clients at once")
	flag.IntVar(&opts.users, "users", 1000, "users whom they act for")
	flag.DurationVar(&opts.warmUp, "warm-up", 15*time.Second, "load before the measuring starts")
	flag.DurationVar(&opts.duration, "duration", time.Minute, "load that is measured")
	flag.Float64Var(&opts.addShare, "adds", 0.3, "the share of requests that are adds")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, opts)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "soak:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, opts options) (err error) {
	home, err := os.MkdirTemp("", "loci-soak")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(home)) }()
	server, err := serveproc.Start(ctx, serveproc.Options{Program: opts.program, Home: home, DB: opts.db})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Stop()) }()

	load := newLoad(server.Client, opts)
	warm := load.run(ctx, opts.warmUp)
	footprints := make(chan []footprint, 1)
	var sampleErr error
	go func() {
		var samples []footprint
		samples, sampleErr = sample(ctx, server, opts.duration)
		footprints <- samples
	}()
	measured := load.run(ctx, opts.duration)
	samples := <-footprints
	lost, checkErr := load.countLost(ctx)
	if err := errors.Join(ctx.Err(), sampleErr, checkErr); err != nil {
		return err
	}

	fmt.Printf("%d clients, %d users, %v after %v of warm-up\n", opts.clients, opts.users, opts.duration, opts.warmUp)
	printTimes("adds", measured.adds, opts.duration)
	printTimes("searches", measured.searches, opts.duration)
	failures := append(warm.failures, measured.failures...)
	fmt.Printf("errors    %d\nlost      %d of %d memories\n", len(failures), lost, load.acknowledged())

	// Each end is the median of a fifth of the samples, since the collector saws up and down.
	part := max(len(samples)/5, 1)
	first, last := median(samples[:part]), median(samples[len(samples)-part:])
	growth := last.own()/first.own() - 1
	fmt.Printf("resident  %.1f MB, then %.1f MB\ncache     %.1f MB, then %.1f MB\ngrowth    %+.1f%%, the cache aside\n",
		first.resident/1e6, last.resident/1e6, first.cache/1e6, last.cache/1e6, 100*growth)

	switch {
	case len(failures) > 0:
		return fmt.Errorf("%d requests failed; the first: %w", len(failures), failures[0])
	case lost > 0:
		return fmt.Errorf("%d acknowledged memories are missing", lost)
	case growth >= maxGrowth:
		return fmt.Errorf("memory grew by %.1f%%", 100*growth)
	}
	return nil
}

func printTimes(name string, times []time.Duration, over time.Duration) {
	if len(times) == 0 {
		fmt.Printf("%-9s none\n", name)
		return
	}
	slices.Sort(times)
	at := func(share float64) time.Duration {
		return times[int(share*float64(len(times)-1))].Round(100 * time.Microsecond)
	}
	fmt.Printf("%-9s %d, %.0f a second; p50 %v, p95 %v, p99 %v, slowest %v\n", name, len(times), float64(len(times))/over.Seconds(), at(.5), at(.95), at(.99), at(1))
}
