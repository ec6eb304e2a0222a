package rest

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/VictoriaMetrics/metrics"

	"github.com/loci/loci/internal/engine/auth"
	"github.com/loci/loci/internal/store"
	"github.com/loci/loci/memory"
)

const metricsType = "text/plain; version=0.0.4; charset=utf-8"

func metricsRoutes() []route {
	return []route{
		handle(route{method: "GET", path: "/metrics", access: auth.Observe, name: "metrics", replies: shapes(""), replyType: "text/plain",
			summary: "Prometheus metrics: this process's requests, and the health and cost of the key's tenant."}, writeMetrics),
	}
}

// meter counts requests by route, and never by tenant or user.
type meter struct {
	set      *metrics.Set
	series   sync.Map // answer to *series
	censuses sync.Map // memory.Scope to *census
}

type answer struct {
	route  string
	status int
}

type series struct {
	count   *metrics.Counter
	seconds *metrics.PrometheusHistogram
}

func newMeter() *meter { return &meter{set: metrics.NewSet()} }

func (m *meter) observe(route string, status int, took time.Duration) {
	found, ok := m.series.Load(answer{route, status})
	if !ok {
		found, _ = m.series.LoadOrStore(answer{route, status}, &series{
			m.set.GetOrCreateCounter(fmt.Sprintf(`loci_http_requests_total{route=%q,status="%d"}`, route, status)),
			m.set.GetOrCreatePrometheusHistogramExt(fmt.Sprintf(`loci_http_request_duration_seconds{route=%q}`, route),
				[]float64{.001, .0025, .005, .01, .025, .05, .1, .25, 1, 5, 30}),
		})
	}
	found.(*series).count.Inc()
	found.(*series).seconds.Update(took.Seconds())
}

func writeMetrics(c *call, _, _ none) (written, error) {
	var out bytes.Buffer
	if err := cmp.Or(writeCensus(c, &out), writeQueue(c, &out)); err != nil {
		return written{}, err
	}
	cache := c.server.Engine.Index.Stats()
	metrics.WriteGaugeUint64(&out, "loci_index_cache_bytes", uint64(cache.Bytes))
	metrics.WriteCounterUint64(&out, "loci_index_loads_total", uint64(cache.Loads))
	metrics.WriteGaugeUint64(&out, "loci_http_requests_under_way", uint64(c.server.load.underWay()))
	c.server.metrics.set.WritePrometheus(&out)
	metrics.WriteProcessMetrics(&out)
	return written{}, c.send(http.StatusOK, metricsType, out.Bytes())
}

func writeQueue(c *call, out *bytes.Buffer) error {
	return c.server.Engine.Store.Read(c.ctx, c.Scope.Tenant, func(tx *store.Tx) error {
		queue, err := tx.QueueStats(c.Scope)
		metrics.WriteGaugeUint64(out, `loci_queue_jobs{status="pending"}`, uint64(queue.Pending))
		metrics.WriteGaugeUint64(out, `loci_queue_jobs{status="running"}`, uint64(queue.Running))
		metrics.WriteGaugeUint64(out, `loci_queue_jobs{status="failed"}`, uint64(queue.Failed))
		metrics.WriteGaugeFloat64(out, "loci_queue_oldest_seconds", queue.OldestSeconds)
		return err
	})
}

// writeStats writes gauges, not counters: they are read from the store, so they
// hold for all nodes, and fall when an owner is erased or a day leaves the window.
func writeStats(w io.Writer, stats memory.Stats) {
	var days memory.ExtractionDay
	for _, day := range stats.Extraction.Days {
		days.Stored, days.Nothing, days.Facts = days.Stored+day.Stored, days.Nothing+day.Nothing, days.Facts+day.Facts
		days.Incomplete, days.Failed = days.Incomplete+day.Incomplete, days.Failed+day.Failed
	}
	var used memory.Usage
	for _, u := range stats.Usage {
		used.Calls, used.Cost, used.CachedTokens = used.Calls+u.Calls, used.Cost+u.Cost, used.CachedTokens+u.CachedTokens
		used.InputTokens, used.OutputTokens = used.InputTokens+u.InputTokens, used.OutputTokens+u.OutputTokens
	}
	for _, gauge := range []struct {
		name  string
		value int
	}{
		{`loci_memories{kind="turn"}`, stats.Turns},
		{`loci_memories{kind="fact"}`, stats.Facts},
		{`loci_memories{kind="note"}`, stats.Notes},
		{`loci_memories{kind="procedure"}`, stats.Procedures},
		{`loci_extractions{outcome="stored"}`, days.Stored},
		{`loci_extractions{outcome="nothing"}`, days.Nothing},
		{`loci_extractions{outcome="incomplete"}`, days.Incomplete},
		{`loci_extractions{outcome="failed"}`, days.Failed},
		{`loci_extracted_facts`, days.Facts},
		{`loci_barren_owners`, len(stats.Extraction.BarrenOwners)},
		{`loci_vacuous_facts`, stats.Extraction.VacuousFacts},
		{`loci_backdated_facts`, stats.Extraction.BackdatedFacts},
		{`loci_facts_dated_on_processing`, stats.Extraction.DatedOnProcessing},
		{`loci_isolation_leaks`, len(stats.Isolation.Leaks)},
		{`loci_warnings`, len(stats.Warnings)},
		{`loci_llm_calls`, used.Calls},
		{`loci_llm_tokens{kind="input"}`, used.InputTokens},
		{`loci_llm_tokens{kind="cached"}`, used.CachedTokens},
		{`loci_llm_tokens{kind="output"}`, used.OutputTokens},
	} {
		metrics.WriteGaugeUint64(w, gauge.name, uint64(gauge.value))
	}
	metrics.WriteGaugeFloat64(w, "loci_llm_cost", used.Cost)
}
