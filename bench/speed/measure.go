package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"math"
	"runtime"
	"runtime/pprof"
	"slices"
	"time"
)

const (
	minSamples      = 3
	headlineSamples = 60 // enough for a 95th percentile
)

// door is one way into a store.
type door interface {
	// do carries out a call, or returns errors.ErrUnsupported if the door does not offer it.
	do(context.Context, call) (outcome, error)
	close() error
}

// outcome is how long a call took, and how many memories it dealt with.
type outcome struct {
	took  time.Duration
	count int
}

func timed(work func() (int, error)) (outcome, error) {
	start := time.Now()
	count, err := work()
	return outcome{time.Since(start), count}, err
}

// cell names one measurement.
type cell struct {
	Feature   string `json:"feature"`
	Interface string `json:"interface"`
	System    string `json:"system"`
	Texts     string `json:"texts"`
	Size      int    `json:"size"`
}

// result is a cell's times in milliseconds or, for the feature "memory", its resident megabytes.
type result struct {
	cell
	Samples int     `json:"samples"`
	P50     float64 `json:"p50"`
	P95     float64 `json:"p95"`
}

func (b *bench) note(c cell, samples ...float64) {
	slices.Sort(samples)
	at := func(share float64) float64 { return samples[int(math.Ceil(share*float64(len(samples))))-1] }
	b.report.Results = append(b.report.Results, result{c, len(samples), at(0.5), at(0.95)})
}

// measure times every chosen feature through one door, on a copy of the workload's store.
func (b *bench) measure(ctx context.Context, system, way string, w workload) (err error) {
	start := time.Now()
	p, template := b.place(system, "work"), b.template(system, w)
	if err := p.reset(ctx, &template); err != nil {
		return err
	}
	at := cell{Interface: way, System: system, Texts: w.name, Size: w.size}
	if way == library && system == qdrant && w.headline() && b.features.has(coldStart) {
		if err := b.startMem0Cold(ctx, p, at, w); err != nil {
			return err
		}
	}
	d, err := b.open(ctx, way, p)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.close()) }()
	for i, f := range features {
		// loci's default reranker reads no Chinese, and it does not ask it.
		if !b.features.has(f.name) || isMem0(system) && f.factor == 0 || f.name == "rerank" && w.chinese {
			continue
		}
		at.Feature = f.name
		// Every door is given the same texts, and its own process or store, so no cache has seen them.
		if err := b.sample(ctx, d, f, at, w, w.writer(uint64(1+i))); err != nil && !errors.Is(err, errors.ErrUnsupported) {
			return fmt.Errorf("%s: %w", f.name, err)
		}
		if sized, ok := d.(interface{ megabytes() (float64, error) }); ok && f.name == "search" {
			resident, err := sized.megabytes()
			if err != nil {
				return err
			}
			at.Feature = residentMemory
			b.note(at, resident)
		}
	}
	log.Printf("%s, %s, %s: %.1f s", w, system, way, time.Since(start).Seconds())
	return nil
}

// sample repeats a feature until it has had its share of time. The first call is a warm-up,
// unless it takes so long that a warm-up would make no difference.
func (b *bench) sample(ctx context.Context, d door, f feature, at cell, w workload, texts *writer) error {
	least, patience := minSamples, b.patience
	if w.headline() {
		patience *= 2
		if f.name == "search" || at.Interface == hook {
			least = headlineSamples
		} else if f.name == "bulk-add" {
			least = 10
		}
	}
	runtime.GC()
	var samples []float64
	var start time.Time
	for n := 0; len(samples) < f.most && (len(samples) < least || time.Since(start) < patience); n++ {
		c, want := f.make(trial{texts, w.size, n})
		c.User = cmp.Or(c.User, user)
		pprof.SetGoroutineLabels(pprof.WithLabels(ctx, pprof.Labels("feature", f.name, "first", fmt.Sprint(n == 0))))
		got, err := d.do(ctx, c)
		pprof.SetGoroutineLabels(ctx)
		if err != nil {
			return err
		}
		if got.count < want {
			return fmt.Errorf("it dealt with %d memories, and %d were expected", got.count, want)
		}
		whole := c.Verb == "export" || c.Verb == "tidy"
		if n == 0 {
			start = time.Now()
		}
		if slow := whole && got.took > time.Second/2; n > 0 || f.most == 1 || slow {
			if samples = append(samples, got.took.Seconds()*1000); slow {
				break
			}
		}
	}
	b.note(at, samples...)
	return nil
}
