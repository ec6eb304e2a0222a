package rest_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/loci/loci/internal/engine"
	"github.com/loci/loci/internal/engine/auth"
	"github.com/loci/loci/internal/engine/models"
	"github.com/loci/loci/internal/locitest"
	"github.com/loci/loci/internal/rest"
	"github.com/loci/loci/memory"
)

// BenchmarkSearch shows what the server adds to a search of ten hits: the key,
// the route and the JSON. It leaves out the encoder, which would drown that.
func BenchmarkSearch(b *testing.B) {
	e := locitest.Open(b, engine.Options{Models: models.Config{Name: "none"}})
	service := e.For(memory.Scope{User: "ana"})
	for i := range 10 {
		text := fmt.Sprintf("Ana moved hive %d of her bees to the orchard behind her sister's house in Porto, and it has done well there since.", i)
		locitest.Must(service.Add(b.Context(), memory.AddRequest{Text: text}))
	}
	b.Run("library", func(b *testing.B) {
		for b.Loop() {
			locitest.Must(service.Search(b.Context(), memory.SearchRequest{Query: "bees"}))
		}
	})
	b.Run("server", func(b *testing.B) {
		secret, _, err := (&auth.Keys{Store: e.Store}).Create(b.Context(), auth.Key{})
		server, header := rest.New(rest.Options{Engine: e}), http.Header{"Authorization": {"Token " + locitest.Must(secret, err)}}
		for b.Loop() {
			req := locitest.Must(http.NewRequest(http.MethodPost, "/v3/memories/search/", strings.NewReader(`{"query": "bees", "filters": {"user_id": "ana"}}`)))
			req.Header = header
			reply := httptest.NewRecorder()
			if server.ServeHTTP(reply, req); reply.Body.Len() < 10*400 {
				b.Fatal(reply.Body)
			}
		}
	})
}
