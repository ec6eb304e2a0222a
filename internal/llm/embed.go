package llm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"
	"sync/atomic"
	"time"

	"github.com/loci/loci/memory"
)

const (
	embedBatch    = 128
	embedTimeout  = time.Minute
	embedAttempts = 3
	embedPause    = 200 * time.Millisecond
	maxEmbedPause = 5 * time.Second // a caller is waiting
)

// Embedder makes unit vectors through an OpenAI-compatible API. It is safe for concurrent use.
type Embedder struct {
	endpoint
	batch atomic.Int64 // the most texts that the provider takes at once
	size  atomic.Int64 // of its vectors; 0 until it has answered
}

// NewEmbedder returns an embedder for a model such as "openai/text-embedding-3-small".
// It makes no connection.
func NewEmbedder(model, baseURL, key string) (*Embedder, error) {
	api, err := newEndpoint(model, baseURL, key, "embeddings", embedTimeout)
	if err != nil {
		return nil, err
	}
	if api.provider.Name == "anthropic" {
		return nil, memory.Invalidf("%s cannot embed: Anthropic has no embedding API, so use openai/NAME with a compatible one", model)
	}
	e := &Embedder{endpoint: api}
	e.batch.Store(embedBatch)
	return e, nil
}

// Reads returns the share of a text that the model can read. An API does not say, so it is all.
func (*Embedder) Reads(string) float32 { return 1 }

// EmbedQuery returns the vector of a question.
func (e *Embedder) EmbedQuery(ctx context.Context, query string) ([]float32, error) {
	vectors, err := e.EmbedTexts(ctx, []string{query})
	if err != nil {
		return nil, err
	}
	return vectors[0], nil
}

// EmbedTexts returns one vector for each text, in order.
func (e *Embedder) EmbedTexts(ctx context.Context, texts []string) ([][]float32, error) {
	vectors := make([][]float32, 0, len(texts))
	for batch := int(e.batch.Load()); len(vectors) < len(texts); {
		rest := texts[len(vectors):]
		part := rest[:min(batch, len(rest))]
		got, err := e.embed(ctx, part)
		if refused, ok := errors.AsType[*Error](err); ok && refused.BadRequest() && len(part) > 1 {
			batch = len(part) / 2 // providers differ in how many they take: Qwen's limit is ten
			continue
		}
		if err != nil {
			return nil, err
		}
		vectors = append(vectors, got...)
		if len(vectors) == len(texts) {
			e.batch.Store(int64(batch))
		}
	}
	return vectors, nil
}

func (e *Embedder) embed(ctx context.Context, texts []string) ([][]float32, error) {
	input := make([]string, len(texts))
	for i, text := range texts {
		if input[i] = text; strings.TrimSpace(text) == "" {
			input[i] = "." // an empty input is refused
		}
	}
	for attempt := 1; ; attempt++ {
		data, err := e.post(ctx, "embed", map[string]any{"model": e.model, "input": input}, strings.Join(input, "\n"))
		if err == nil {
			return e.vectors(data, len(texts))
		}
		failure, ok := errors.AsType[*Error](err)
		if !ok || !failure.Temporary || failure.Status == 0 || attempt == embedAttempts || failure.RetryAfter > maxEmbedPause {
			return nil, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(max(failure.RetryAfter, time.Duration(attempt)*embedPause)):
		}
	}
}

func (e *Embedder) vectors(data []byte, want int) ([][]float32, error) {
	bad := func(format string, args ...any) error {
		return &Error{Host: e.url.Host, Message: fmt.Sprintf(format, args...)}
	}
	var reply struct {
		Data []struct {
			Index     *int      `json:"index"`
			Embedding []float32 `json:"embedding"`
		} `json:"data"`
	}
	if json.Unmarshal(data, &reply) != nil || len(reply.Data) != want {
		return nil, bad("did not send the %d embeddings asked for: check the model's name and URL", want)
	}
	vectors := make([][]float32, want)
	for i, item := range reply.Data {
		if item.Index != nil {
			i = *item.Index
		}
		if i < 0 || i >= want || vectors[i] != nil {
			return nil, bad("numbered its embeddings wrongly")
		}
		if !normalize(item.Embedding) {
			return nil, bad("sent an empty embedding")
		}
		size := int64(len(item.Embedding))
		if !e.size.CompareAndSwap(0, size) && e.size.Load() != size {
			return nil, bad("sent an embedding of %d numbers after one of %d: has its model changed?", size, e.size.Load())
		}
		vectors[i] = item.Embedding
	}
	return vectors, nil
}

// normalize scales v to unit length, and reports false if it has no length.
func normalize(v []float32) bool {
	var squares float64
	for _, x := range v {
		squares += float64(x) * float64(x)
	}
	length := math.Sqrt(squares)
	for i, x := range v {
		v[i] = float32(float64(x) / length)
	}
	return length > 0
}
