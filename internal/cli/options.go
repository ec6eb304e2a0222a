package cli

import (
	"cmp"
	"log/slog"
	"os"

	"github.com/loci/loci/internal/encoder"
	"github.com/loci/loci/internal/engine"
	"github.com/loci/loci/internal/engine/models"
	"github.com/loci/loci/internal/llm"
)

// engineOptions turns the settings into what the engine needs.
func (a *app) engineOptions() (engine.Options, error) {
	cfg, err := a.config()
	if err != nil {
		return engine.Options{}, err
	}
	limits := cfg.LLMLimits
	return engine.Options{
		DB: cfg.DB, Zone: cfg.Zone, CacheBytes: cfg.IndexBytes,
		Log: slog.New(slog.NewTextHandler(a.stderr, &slog.HandlerOptions{Level: slog.LevelWarn})),
		Models: models.Config{
			Name: cfg.Model, URL: cfg.ModelURL, Key: keyFor(cfg.ModelKey, cfg.Model, cfg.ModelURL), Reranker: cfg.Reranker,
			Encoder: encoder.Options{Endpoint: cfg.HubURL, Token: cfg.HubToken, Progress: a.downloadProgress},
		},
		LLM: llm.Config{
			Model: cfg.LLM, URL: cfg.LLMURL, Key: keyFor(cfg.LLMKey, cfg.LLM, cfg.LLMURL),
			Timeout: limits.Timeout, MaxOutputTokens: int(limits.MaxOutput), Parallel: int(limits.Parallel), Overrides: limits.Options,
			Prices:      llm.Prices{Input: limits.Prices[0], Output: limits.Prices[1], Cached: limits.Prices[2]},
			DailyTokens: limits.DailyTokens, DailyCost: limits.DailyCost,
		},
	}, nil
}

// keyFor returns the configured key or, for a model that was named and is on
// its provider's own host, the one in that provider's usual variable.
func keyFor(configured, model, baseURL string) string {
	return cmp.Or(configured, os.Getenv(llm.KeyVariable(model, baseURL)))
}
