package encoder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/loci/loci/internal/encoder/hub"
)

const (
	// DefaultModel is the embedding model of a new store. It reads English.
	DefaultModel = "sentence-transformers/all-MiniLM-L6-v2"
	// MultilingualModel is what the short name "multilingual" stands for.
	MultilingualModel = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
	// DefaultReranker is the cross-encoder that reranks.
	DefaultReranker = "cross-encoder/ms-marco-MiniLM-L6-v2"

	e5Small = "intfloat/e5-small-v2"
)

// pin is a revision that the tests hold to the reference implementation, and its weights' SHA-256.
type pin struct{ commit, weights string }

var pins = map[string]pin{
	DefaultModel:      {"1110a243fdf4706b3f48f1d95db1a4f5529b4d41", "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db"},
	MultilingualModel: {"e8f8c211226b894fcb81acc59f3b34ba3efd5f42", "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b"},
	e5Small:           {"ffb93f3bd4047442299a41ebb6fa998a38507c52", "45bfa60070649aae2244fbc9d508537779b93b6f353c17b0f95ceccb1c5116c1"},
	DefaultReranker:   {"233902d25c440f23af6f7d6e94d2946bac0bee0a", "821d1aa69520101d6e0737f78a042ae25b19e5cb9160701909d10434f4aeb0ae"},
}

// Canonical returns the name under which a model is recorded: the full name for a short one, and the absolute
// path for a folder. A relative path counts as a folder if it starts with a dot or holds a model. The known
// models' names never do, so that what lies in the working directory cannot stand in for them.
func Canonical(name string) string {
	if name == "multilingual" {
		return MultilingualModel
	}
	for known := range pins {
		if _, short, _ := strings.Cut(known, "/"); name == known || name == short {
			return known
		}
	}
	if !filepath.IsAbs(name) && !strings.HasPrefix(name, ".") {
		if _, err := os.Stat(filepath.Join(name, weightsFile)); err != nil || name == "" {
			return name
		}
	}
	if path, err := filepath.Abs(name); err == nil {
		return path
	}
	return name
}

// purpose is what a model is opened for.
type purpose string

const (
	embedding purpose = "embedding"
	reranking purpose = "reranking"
)

func open(ctx context.Context, name string, use purpose, opts Options) (*runner, error) {
	fallback, wayOut := DefaultModel, "set LOCI_MODEL to a folder that holds a copy, or LOCI_MODEL=none to search by keywords alone"
	if use == reranking {
		fallback, wayOut = DefaultReranker, "use a folder that holds a copy, or search without reranking"
	}
	name = Canonical(cmp.Or(name, fallback))
	model, err := load(ctx, name, use, opts)
	if errors.Is(err, ErrNotDownloaded) {
		return nil, fmt.Errorf("%s: %w. Download it once while online, %s", name, err, wayOut)
	}
	if err != nil {
		return nil, fmt.Errorf("%s model %s: %w", use, name, err)
	}
	return newRunner(model, cmp.Or(max(opts.Threads, 0), runtime.GOMAXPROCS(0))), nil
}

func load(ctx context.Context, name string, use purpose, opts Options) (*packed, error) {
	var noCache error
	if opts.CacheDir == "" {
		var base string
		if base, noCache = os.UserCacheDir(); noCache == nil {
			opts.CacheDir = filepath.Join(base, "loci")
		}
	}
	dir := name
	if !filepath.IsAbs(name) {
		if noCache != nil {
			return nil, fmt.Errorf("%w, and there is nowhere to keep it: %w", ErrNotDownloaded, noCache)
		}
		client := hub.Client{
			Dir: filepath.Join(opts.CacheDir, "models"), Endpoint: opts.Endpoint, Token: opts.Token, Offline: opts.Offline, Progress: opts.Progress,
		}
		var err error
		if dir, err = client.Fetch(ctx, hub.Repo{Name: name, Commit: pins[name].commit, Files: modelFiles(pins[name].weights)}); err != nil {
			return nil, err
		}
	}
	return loadPacked(ctx, folder{dir, use}, opts.CacheDir)
}
