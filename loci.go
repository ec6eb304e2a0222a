// Package loci is long-term memory for AI agents, in the caller's own process.
//
//	db, err := loci.Open(ctx, loci.Options{DB: "loci.db"})
//	ana := db.For(loci.Scope{User: "ana"})
//	ana.Add(ctx, loci.AddRequest{Text: "Moved to Porto in May"})
//	ana.Search(ctx, loci.SearchRequest{Query: "where does she live?"})
//
// The types live in [github.com/loci/loci/memory], and
// [github.com/loci/loci/client] offers the same [Service] over HTTP.
package loci

import (
	"context"
	"log/slog"
	"time"

	"github.com/loci/loci/internal/encoder"
	"github.com/loci/loci/internal/engine"
	"github.com/loci/loci/internal/engine/models"
	"github.com/loci/loci/internal/llm"
	"github.com/loci/loci/memory"
)

// The types that most programs need, so that one import serves.
type (
	Service        = memory.Service
	Scope          = memory.Scope
	Memory         = memory.Memory
	Message        = memory.Message
	Metadata       = memory.Metadata
	Filter         = memory.Filter
	AddRequest     = memory.AddRequest
	SearchRequest  = memory.SearchRequest
	ContextRequest = memory.ContextRequest
	ListRequest    = memory.ListRequest
	Patch          = memory.Patch
)

// Options configure [Open], which reads none of loci's environment variables. Only DB is required.
type Options struct {
	// DB is a SQLite file's path, or a postgres:// URL.
	DB string

	// Model is the embedder: a Hugging Face name, a folder, "multilingual",
	// "openai/<model>" for any compatible API, or "none" for keywords alone. The
	// default is the store's own and, for a new store, all-MiniLM-L6-v2.
	Model              string
	ModelURL, ModelKey string // of an embedding API
	// ModelCache is the folder for downloaded models; "loci" in the user's cache folder if empty.
	ModelCache       string
	HubURL, HubToken string // a Hugging Face mirror, and a token for private models
	// Progress, if set, hears how a model's download is going.
	Progress func(file string, done, total int64)

	// LLM distils facts: "openai/<model>" for any compatible API, "anthropic/…",
	// "deepseek/…" or "ollama/…". Without one, loci keeps and finds turns and notes.
	LLM            string
	LLMURL, LLMKey string
	// Prices are for a million tokens, in any one currency, and let loci report cost.
	InputPrice, CachedPrice, OutputPrice float64
	// DailyTokens and DailyCost, if set, put off a tenant's extraction until the next day.
	DailyTokens int64
	DailyCost   float64

	// Timezone decides which day "yesterday" was; the machine's if nil.
	Timezone *time.Location
	// CacheBytes bounds the indexes held in memory; 1 GiB if zero.
	CacheBytes int64
	// Logger hears of trouble in the background; slog's default if nil.
	Logger *slog.Logger
}

// DB is an open store. It is safe for concurrent use, and several processes may open the same one.
type DB struct{ engine *engine.Engine }

// Open opens or creates a store. The embedder is opened, and downloaded if need be, on first use.
func Open(ctx context.Context, opts Options) (*DB, error) {
	e, err := engine.Open(ctx, engine.Options{
		DB: opts.DB,
		Models: models.Config{
			Name: opts.Model, URL: opts.ModelURL, Key: opts.ModelKey,
			Encoder: encoder.Options{CacheDir: opts.ModelCache, Endpoint: opts.HubURL, Token: opts.HubToken, Progress: opts.Progress},
		},
		LLM: llm.Config{
			Model: opts.LLM, URL: opts.LLMURL, Key: opts.LLMKey, DailyTokens: opts.DailyTokens, DailyCost: opts.DailyCost,
			Prices: llm.Prices{Input: opts.InputPrice, Cached: opts.CachedPrice, Output: opts.OutputPrice},
		},
		Zone: opts.Timezone, CacheBytes: opts.CacheBytes, Log: opts.Logger,
	})
	if err != nil {
		return nil, err
	}
	return &DB{e}, nil
}

// For returns the memory of one scope. It costs nothing, so call it for each request.
func (db *DB) For(scope Scope) Service { return db.engine.For(scope) }

// Work does the background work, extraction above all, until ctx ends or the
// store is closed. Run it in a goroutine of any process that lives for long.
func (db *DB) Work(ctx context.Context) { db.engine.Work(ctx) }

// Reembed changes the store's model, and returns how many memories it embedded.
// If it is interrupted, calling it again resumes. progress may be nil.
func (db *DB) Reembed(ctx context.Context, model string, progress func(done, total int)) (int, error) {
	return db.engine.Upkeep.Reembed(ctx, model, progress)
}

// Close stops the background work and releases the store. Queued jobs wait for the next process.
func (db *DB) Close() error { return db.engine.Close() }
