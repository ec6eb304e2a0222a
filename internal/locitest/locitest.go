// Package locitest gives tests a real store with the real encoder.
package locitest

import (
	"cmp"
	"log/slog"
	"os"
	"testing"
	"time"

	"github.com/loci/loci/internal/engine"
	"github.com/loci/loci/internal/store/storetest"
)

// Open returns an engine that closes with the test. Unless opts say otherwise
// it has a new SQLite file, the default model, and UTC for its zone.
func Open(t testing.TB, opts engine.Options) *engine.Engine {
	t.Helper()
	if opts.DB == "" {
		opts.DB = storetest.SQLite(t)
	}
	opts.Zone = cmp.Or(opts.Zone, time.UTC)
	opts.Log = cmp.Or(opts.Log, slog.New(slog.NewTextHandler(t.Output(), nil)))
	opts.Models.Encoder.Endpoint = cmp.Or(opts.Models.Encoder.Endpoint, os.Getenv("HF_ENDPOINT"))
	e, err := engine.Open(t.Context(), opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := e.Close(); err != nil {
			t.Error(err)
		}
	})
	return e
}

// Must returns value, and ends the test through a panic if err is not nil.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
