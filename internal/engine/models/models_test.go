package models_test

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/loci/loci/internal/encoder"
	"github.com/loci/loci/internal/engine"
	"github.com/loci/loci/internal/engine/models"
	"github.com/loci/loci/internal/locitest"
	"github.com/loci/loci/internal/store/storetest"
	"github.com/loci/loci/memory"
)

var ana = memory.Scope{User: "ana"}

const password = "not-a-real-pass"

// embeddingAPI answers with vectors of the given size, or fails if that is 0.
func embeddingAPI(t *testing.T, size *atomic.Int32) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct{ Input []string }
		if json.NewDecoder(r.Body).Decode(&request) != nil || size.Load() == 0 {
			http.Error(w, "the embedder is down", http.StatusBadRequest)
			return
		}
		if strings.Contains(strings.Join(request.Input, " "), password) {
			t.Errorf("the API was sent %q", request.Input)
		}
		var data []map[string]any
		for i := range request.Input {
			data = append(data, map[string]any{"index": i, "embedding": slices.Repeat([]float32{1}, int(size.Load()))})
		}
		if err := json.NewEncoder(w).Encode(map[string]any{"data": data}); err != nil {
			t.Error(err)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestAnEmbeddingAPIIsHeldToItsNameAndSize(t *testing.T) {
	var size atomic.Int32
	location, url := storetest.SQLite(t), embeddingAPI(t, &size)
	open := func(model string, dimensions int32) *engine.Engine {
		size.Store(dimensions)
		return locitest.Open(t, engine.Options{DB: location, Models: models.Config{Name: model, URL: url}})
	}
	locitest.Must(open("openai/one", 768).For(ana).Add(t.Context(), memory.AddRequest{Text: "first"}))
	for _, other := range []struct {
		model string
		size  int32
		cause string
	}{{"openai/two", 1024, "reembed"}, {"openai/two", 768, "reembed"}, {"openai/one", 1024, "reembed"}, {"openai/one", 0, "is down"}} {
		service := open(other.model, other.size).For(ana)
		_, addErr := service.Add(t.Context(), memory.AddRequest{Text: "second"})
		_, searchErr := service.Search(t.Context(), memory.SearchRequest{Query: "first"})
		for _, err := range []error{addErr, searchErr} {
			if err == nil || !strings.Contains(err.Error(), other.cause) {
				t.Errorf("%+v: got %v", other, err)
			}
		}
	}
	e := open("openai/two", 1000)
	if count := locitest.Must(e.Upkeep.Reembed(t.Context(), "", nil)); count != 1 {
		t.Errorf("embedded %d memories, want just the first", count)
	}
	if hits := locitest.Must(e.For(ana).Search(t.Context(), memory.SearchRequest{Query: "unrelated"})).Hits; len(hits) != 1 {
		t.Errorf("got %+v by the new vectors", hits)
	}
}

func TestAnEmbeddingAPISeesNoCredential(t *testing.T) {
	var size atomic.Int32
	size.Store(64)
	service := locitest.Open(t, engine.Options{Models: models.Config{Name: "openai/one", URL: embeddingAPI(t, &size)}}).For(ana)
	const text = "Why does postgres://app:" + password + "@db.example/prod refuse Ana?"
	locitest.Must(service.Add(t.Context(), memory.AddRequest{Text: text}))
	if hits := locitest.Must(service.Search(t.Context(), memory.SearchRequest{Query: text})).Hits; len(hits) != 1 {
		t.Errorf("got %+v", hits)
	}
}

func TestOfflineWithNoModelNamesBothWaysOut(t *testing.T) {
	hub := httptest.NewServer(nil)
	hub.Close()
	e := locitest.Open(t, engine.Options{Models: models.Config{Encoder: encoder.Options{CacheDir: t.TempDir(), Endpoint: hub.URL}}})
	_, err := e.For(ana).Add(t.Context(), memory.AddRequest{Text: "x"})
	if !errors.Is(err, memory.ErrUnavailable) || !strings.Contains(err.Error(), "folder") || !strings.Contains(err.Error(), "LOCI_MODEL=none") {
		t.Errorf("got %v", err)
	}
}

func TestTheFirstChineseTextBringsAdvice(t *testing.T) {
	service := locitest.Open(t, engine.Options{}).For(ana)
	for i, text := range []string{"I study calligraphy", "我每周六在杭州学习书法", "我喜欢吃粤菜"} {
		notices := locitest.Must(service.Add(t.Context(), memory.AddRequest{Text: text})).Notices
		if slices.Contains(notices, models.UnreadableNotice) != (i == 1) {
			t.Errorf("%s brought %q", text, notices)
		}
	}
}
