package recall

import (
	"context"
	"sync"

	"github.com/loci/loci/internal/index"
	"github.com/loci/loci/internal/rank"
	"github.com/loci/loci/internal/text"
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

// anticipate opens the model and embeds the query while a partition loads. The wording
// changes only if the query names one of the partition's speakers.
func (q *queryVectors) anticipate(ctx context.Context, tenant, part, query string) {
	// Reading the partition reports the same error, if there is one.
	if version, err := q.engine.Store.Version(ctx, tenant, part); err == nil && version.Epoch != 0 {
		q.start(ctx, version.Generation, query)
	}
}

// wait keeps an embedding that went unused from outliving its search.
func (q *queryVectors) wait() { q.running.Wait() }

func (v *queryVector) get() ([]float32, error) {
	if v == nil {
		return nil, nil
	}
	<-v.done
	return v.vector, v.err
}

const (
	rerankDepth  = 24
	rerankWeight = 0.3
	// rerankFloor is the logit of a text that has nothing to do with the query.
	rerankFloor = -11
)

// rerank asks the cross-encoder about the leading hits. Its opinion is added to their
// scores, and is never below zero, so that they stay above the hits that it did not see.
func (s *search) rerank(ctx context.Context, ranking *rank.Search, hits []rank.Hit) ([]float32, error) {
	if s.Models.Config.Reranker == "" && text.HasCJK(s.Query) {
		return nil, nil // the default one reads English only
	}
	reranker, err := s.Models.Reranker(ctx)
	if err != nil {
		return nil, err
	}
	texts := make([]string, min(len(hits), rerankDepth))
	for i := range texts {
		texts[i] = ranking.Reading(&hits[i])
	}
	logits, err := reranker.Score(ctx, s.Query, texts)
	if err != nil {
		return nil, err
	}
	for i, logit := range logits {
		logits[i] = rerankWeight * max(logit-rerankFloor, 0)
	}
	return logits, nil
}
