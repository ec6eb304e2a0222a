package index

import (
	"context"
	"sync"
)

type memoKey struct{}

// RememberQueries returns a context under which [EmbedQuery] embeds each query
// once. It is for a short task that puts one question to several selections.
func RememberQueries(ctx context.Context) context.Context {
	return context.WithValue(ctx, memoKey{}, new(sync.Map))
}

func embedOnce(ctx context.Context, e Embedder, query string) ([]float32, error) {
	memo, ok := ctx.Value(memoKey{}).(*sync.Map)
	if !ok {
		return e.EmbedQuery(ctx, query)
	}
	key := [2]any{e, query}
	if vector, ok := memo.Load(key); ok {
		return vector.([]float32), nil
	}
	vector, err := e.EmbedQuery(ctx, query)
	if err == nil {
		memo.Store(key, vector)
	}
	return vector, err
}
