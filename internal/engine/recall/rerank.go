package recall

import (
	"context"

	"github.com/loci/loci/internal/index"
	"github.com/loci/loci/internal/rank"
)

const (
	rerankDepth  = 24
	rerankWeight = 0.3
	// rerankFloor is the logit of a text that has nothing to do with the query.
	rerankFloor = -11
)

// openReranker leaves the search without one if it cannot read the query.
func (s *search) openReranker(ctx context.Context) error {
	reranker, err := s.Models.Reranker(ctx)
	if err == nil && reranker.Reads(s.Query) >= index.Legible {
		s.reranker = reranker
	}
	return err
}

// rerank asks the cross-encoder about the leading hits. Its opinion is added to their
// scores, and is never below zero, so that they stay above the hits that it did not see.
func (s *search) rerank(ctx context.Context, ranking *rank.Search, hits []rank.Hit) ([]float32, error) {
	texts := make([]string, min(len(hits), rerankDepth))
	for i := range texts {
		texts[i] = ranking.Reading(&hits[i])
	}
	logits, err := s.reranker.Score(ctx, s.Query, texts)
	if err != nil {
		return nil, err
	}
	for i, logit := range logits {
		logits[i] = rerankWeight * max(logit-rerankFloor, 1e-3)
	}
	return logits, nil
}
