package main

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/loci/loci/internal/serveproc"
)

// footprint is the server's memory, in bytes.
type footprint struct{ resident, cache float64 }

func (f footprint) own() float64 { return f.resident - f.cache }

func median(samples []footprint) footprint {
	return slices.SortedFunc(slices.Values(samples), func(a, b footprint) int { return cmp.Compare(a.own(), b.own()) })[len(samples)/2]
}

// sample reads the server's metrics at even steps through a period.
func sample(ctx context.Context, s *serveproc.Server, period time.Duration) (samples []footprint, err error) {
	const count = 30
	ticker := time.NewTicker(period / count)
	defer ticker.Stop()
	for end := time.Now().Add(period); len(samples) == 0 || time.Now().Before(end); <-ticker.C {
		metrics, err := s.Metrics(ctx, s.Key)
		if err != nil {
			return nil, err
		}
		resident, ok := metrics["process_resident_memory_bytes"]
		if !ok {
			return nil, errors.New("the server reports no resident memory on this system")
		}
		samples = append(samples, footprint{resident, metrics["loci_index_cache_bytes"]})
	}
	return samples, nil
}
