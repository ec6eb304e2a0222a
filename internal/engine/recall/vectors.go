package recall

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/loci/loci/internal/index"
)

// queryVectors embeds a query beside the rest of a search, once for each wording.
type queryVectors struct {
	engine  *Engine
	mu      sync.Mutex
	started map[wording]*queryVector
	running sync.WaitGroup
}

type wording struct {
	generation int64
	text       string
}

type queryVector struct {
	done   chan struct{}
	vector []float32 // nil if vectors do not count
	err    error
}

func (q *queryVectors) start(ctx context.Context, generation int64, text string) *queryVector {
	q.mu.Lock()
	defer q.mu.Unlock()
	key := wording{generation, text}
	if v := q.started[key]; v != nil {
		return v
	}
	if q.started == nil {
		q.started = map[wording]*queryVector{}
	}
	v := &queryVector{done: make(chan struct{})}
	q.started[key] = v
	q.running.Go(func() {
		defer close(v.done)
		var embedder index.Embedder
		if embedder, v.err = q.engine.Models.At(ctx, generation); v.err == nil {
			v.vector, v.err = index.EmbedQuery(ctx, embedder, text)
		}
	})
	return v
}

// anticipate opens the model and embeds the query while a partition loads or is filtered. The wording
// changes only if the query names one of the partition's speakers.
func (q *queryVectors) anticipate(ctx context.Context, tenant, part, query string) {
	// Reading the partition reports the same error, if there is one.
	if version, err := q.engine.Store.Version(ctx, tenant, part); err == nil && version.Epoch != 0 {
		q.start(ctx, version.Generation, query)
	}
}

// wait keeps an embedding that went unused from outliving its search.
func (q *queryVectors) wait() { q.running.Wait() }

// patience is how long a search keeps its partition while it waits for the query's vector.
// A download or a slow API must not hold up the reads that need the partition brought up to date.
const patience = 25 * time.Millisecond

var errSlowModel = errors.New("the query's vector is not ready")

func (v *queryVector) get() ([]float32, error) {
	if v == nil {
		return nil, nil
	}
	select {
	case <-v.done:
		return v.vector, v.err
	case <-time.After(patience):
		return nil, errSlowModel
	}
}
