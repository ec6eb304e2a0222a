package rest

import (
	"bytes"
	"context"
	"io"
	"sync"
	"time"

	"github.com/VictoriaMetrics/metrics"

	"github.com/loci/loci/memory"
)

// A census reads every memory of a tenant. One that is slow is used again for a
// multiple of its time, so that scraping takes about a hundredth of a core at most.
const (
	slowCensus  = 250 * time.Millisecond
	censusReuse = 100
	maxReuse    = 15 * time.Minute
	// censusPatience is within the ten seconds after which Prometheus gives up on a scrape.
	censusPatience = 5 * time.Second
)

// census holds a tenant's latest figures. Counting outlives the scrape that
// began it, or a large tenant's would be begun for ever and never end.
type census struct {
	mu       sync.Mutex
	counting chan struct{} // closed when the count under way ends; nil if there is none
	gauges   []byte
	err      error
	at, till time.Time
}

func writeCensus(c *call, out io.Writer) error {
	var kept any = new(census)
	if c.Scope.Owner() == (memory.Owner{}) { // narrower scopes are too many to keep
		kept, _ = c.server.metrics.censuses.LoadOrStore(c.Scope, kept)
	}
	return kept.(*census).write(c.ctx, out, c.Service, censusPatience)
}

// write gives new figures if they come in time, and else the last ones, if any.
func (c *census) write(ctx context.Context, out io.Writer, service memory.Service, patience time.Duration) error {
	c.mu.Lock()
	if c.counting == nil && !time.Now().Before(c.till) {
		c.counting = make(chan struct{})
		go c.count(context.WithoutCancel(ctx), service)
	}
	counting := c.counting
	c.mu.Unlock()
	if counting != nil {
		select {
		case <-counting:
		case <-time.After(patience):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.gauges == nil {
		return c.err
	}
	metrics.WriteGaugeFloat64(out, "loci_census_age_seconds", time.Since(c.at).Seconds())
	_, err := out.Write(c.gauges)
	return err
}

func (c *census) count(ctx context.Context, service memory.Service) {
	start := time.Now()
	stats, err := service.Stats(ctx)
	c.mu.Lock()
	defer c.mu.Unlock()
	close(c.counting)
	if c.counting, c.gauges, c.err = nil, nil, err; err != nil {
		return
	}
	var gauges bytes.Buffer
	writeStats(&gauges, stats)
	c.gauges, c.at = gauges.Bytes(), start
	if took := time.Since(start); took > slowCensus {
		c.till = time.Now().Add(min(took*censusReuse, maxReuse))
	}
}
