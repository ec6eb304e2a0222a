// Package engine opens a store and wires the engines to it. It holds no rule about memory.
package engine

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/loci/loci/internal/engine/brief"
	"github.com/loci/loci/internal/engine/curate"
	"github.com/loci/loci/internal/engine/distil"
	"github.com/loci/loci/internal/engine/feedback"
	"github.com/loci/loci/internal/engine/ingest"
	"github.com/loci/loci/internal/engine/meter"
	"github.com/loci/loci/internal/engine/models"
	"github.com/loci/loci/internal/engine/port"
	"github.com/loci/loci/internal/engine/profile"
	"github.com/loci/loci/internal/engine/recall"
	"github.com/loci/loci/internal/engine/runs"
	"github.com/loci/loci/internal/engine/stats"
	"github.com/loci/loci/internal/engine/tenant"
	"github.com/loci/loci/internal/engine/tidy"
	"github.com/loci/loci/internal/engine/upkeep"
	"github.com/loci/loci/internal/engine/webhook"
	"github.com/loci/loci/internal/index"
	"github.com/loci/loci/internal/jobs"
	"github.com/loci/loci/internal/llm"
	"github.com/loci/loci/internal/store"
)

const defaultCacheBytes = 1 << 30

// Options are all that Open needs: it reads no environment.
type Options struct {
	DB         string // a path, or a postgres:// URL
	Models     models.Config
	LLM        llm.Config     // none if its Model is empty
	Zone       *time.Location // the machine's if nil
	CacheBytes int64
	Log        *slog.Logger // slog's default if nil
}

// Engine is an open store with everything that works on it.
type Engine struct {
	Store  *store.Store
	Index  *index.Cache
	Queue  *jobs.Queue
	Models *models.Models
	LLM    *meter.Model // nil without a language model
	Zone   *time.Location
	Log    *slog.Logger

	Ingest  *ingest.Engine
	Distil  *distil.Engine
	Recall  *recall.Engine
	Brief   *brief.Engine
	Curate  *curate.Engine
	Stats   *stats.Engine
	Tenants *tenant.Engine
	Tidy    *tidy.Engine
	Upkeep  *upkeep.Engine
	Port    *port.Engine

	Webhooks *webhook.Engine
	Profiles *profile.Engine
	Feedback *feedback.Engine
}

// Open opens or creates a store. Models are opened, and downloaded, on first use.
func Open(ctx context.Context, opts Options) (*Engine, error) {
	e := &Engine{Zone: cmp.Or(opts.Zone, time.Local), Log: cmp.Or(opts.Log, slog.Default())}
	var err error
	if e.Store, err = store.Open(ctx, opts.DB, e.Log); err != nil {
		return nil, err
	}
	if e.LLM, err = meter.New(e.Store, opts.LLM); err != nil {
		return nil, errors.Join(err, e.Store.Close())
	}
	e.Index = index.NewCache(e.Store, cmp.Or(opts.CacheBytes, defaultCacheBytes))
	e.Queue = jobs.New(e.Store, e.Log)
	e.Models = &models.Models{Store: e.Store, Config: opts.Models}

	e.Recall = &recall.Engine{Store: e.Store, Index: e.Index, Models: e.Models, Zone: e.Zone}
	e.Ingest = &ingest.Engine{Store: e.Store, Models: e.Models, Zone: e.Zone}
	e.Ingest.Recorder = &runs.Engine{Store: e.Store, Models: e.Models, LLM: e.LLM}
	e.Brief = &brief.Engine{Store: e.Store, Recall: e.Recall, Extracts: e.LLM != nil}
	e.Curate = &curate.Engine{Store: e.Store, Models: e.Models, Zone: e.Zone}
	e.Tidy = &tidy.Engine{Store: e.Store, Recall: e.Recall}
	e.Port = &port.Engine{Store: e.Store, Models: e.Models, Curate: e.Curate, Zone: e.Zone}
	e.Webhooks = webhook.New(e.Store, e.Queue)
	e.Profiles = profile.New(e.Recall, e.Queue, e.LLM)
	e.Feedback = &feedback.Engine{Store: e.Store}
	e.Tenants = &tenant.Engine{Store: e.Store}
	e.Upkeep = &upkeep.Engine{Store: e.Store, Models: e.Models, Log: e.Log}
	e.Stats = &stats.Engine{Store: e.Store, Models: e.Models, LLM: e.LLM, For: e.For}
	e.Distil = &distil.Engine{Store: e.Store, Models: e.Models, Recall: e.Recall, LLM: e.LLM, Queue: e.Queue, Log: e.Log}
	if e.LLM != nil {
		e.Ingest.Extractor = e.Distil
		e.Queue.Register(e.Distil.Kind())
	}
	return e, nil
}

// Work does the background jobs and the upkeep until ctx ends.
func (e *Engine) Work(ctx context.Context) {
	var workers sync.WaitGroup
	workers.Go(func() { e.Queue.Work(ctx) })
	workers.Go(func() { e.Upkeep.Work(ctx) })
	workers.Wait()
}

// Close stops the background work, and releases the store and the models.
func (e *Engine) Close() error {
	e.Queue.Close()
	e.Upkeep.Close()
	return errors.Join(e.Store.Close(), e.Models.Close())
}
