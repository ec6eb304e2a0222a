package encoder

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/loci/loci/internal/encoder/tokenizer"
)

// The files in testdata come from golden.py. These tests use the real models, from the user's cache or the hub.

type goldenTexts struct {
	Queries, Embedded, Awkward []string
	Pairs                      [][2]string
}

type golden struct {
	IDs                   []string
	Queries, Texts, First [][]byte
	Second                []int32
	Logits                []float64
}

func readGolden[T any](t testing.TB, name string) (value T) {
	t.Helper()
	data, err := os.ReadFile("testdata/" + path.Base(name) + ".json")
	must(t, err)
	must(t, json.Unmarshal(data, &value))
	return value
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func realOptions() Options { return Options{Endpoint: os.Getenv("HF_ENDPOINT")} }

func openModel(t testing.TB, name string, opts Options) *Model {
	t.Helper()
	m, err := Open(t.Context(), name, opts)
	must(t, err)
	t.Cleanup(func() { must(t, m.Close()) })
	return m
}

func cosine(got []float32, want []byte) float64 {
	var dot, square float64
	for i, b := range want {
		dot += float64(got[i]) * float64(int8(b))
		square += float64(int8(b)) * float64(int8(b))
	}
	return dot / math.Sqrt(square)
}

func wantIDs(t *testing.T, text string, got []int32, want string) {
	t.Helper()
	if spelt := strings.Trim(fmt.Sprint(got), "[]"); spelt != want {
		t.Errorf("%.90q:\n got %s\nwant %s", text, spelt, want)
	}
}

func TestEmbeddersMatchSentenceTransformers(t *testing.T) {
	texts := readGolden[goldenTexts](t, "texts")
	for _, name := range []string{DefaultModel, MultilingualModel, e5Small} {
		t.Run(path.Base(name), func(t *testing.T) {
			m, want := openModel(t, name, realOptions()), readGolden[golden](t, name)
			var tokens tokenizer.Tokens
			for i, text := range slices.Concat(texts.Queries, texts.Embedded, texts.Awkward) {
				tokens.Reset()
				m.runner.tokenizer.Encode(&tokens, text, m.runner.MaxTokens)
				wantIDs(t, text, tokens.IDs, want.IDs[i])
			}
			vectors, err := m.EmbedTexts(t.Context(), texts.Embedded)
			must(t, err)
			for _, query := range texts.Queries {
				vector, err := m.EmbedQuery(t.Context(), query)
				must(t, err)
				vectors = append(vectors, vector)
			}
			worst, mean := 1.0, 0.0
			for i, reference := range slices.Concat(want.Texts, want.Queries) {
				// The vector is taken at its own length, so one that is not a unit fails too.
				c := cosine(vectors[i], reference)
				if !(c >= 0.99 && c <= 1.0001) || len(vectors[i]) != m.Dim() {
					t.Errorf("vector %d: cosine %.4f", i, c)
				}
				worst, mean = min(worst, c), mean+c/float64(len(vectors))
			}
			t.Logf("cosine: mean %.4f, worst %.4f", mean, worst)
		})
	}
}

func TestRerankerMatchesSentenceTransformers(t *testing.T) {
	r, err := OpenReranker(t.Context(), DefaultReranker, realOptions())
	must(t, err)
	defer r.Close()
	texts, want := readGolden[goldenTexts](t, "texts"), readGolden[golden](t, DefaultReranker)
	for i, pair := range texts.Pairs {
		var tokens tokenizer.Tokens
		r.runner.tokenizer.EncodePair(&tokens, pair[0], pair[1], r.runner.MaxTokens)
		wantIDs(t, pair[1], tokens.IDs, want.IDs[i])
		if second := len(tokens.Types) - slices.Index(tokens.Types, 1); second != int(want.Second[i]) {
			t.Errorf("pair %d: %d tokens of the second type, want %d", i, second, want.Second[i])
		}
	}
	var logits []float32
	for _, query := range texts.Queries[:2] {
		scores, err := r.Score(t.Context(), query, texts.Embedded)
		must(t, err)
		logits = append(logits, scores...)
	}
	worst := 0.0
	for i, reference := range want.Logits {
		worst = max(worst, math.Abs(float64(logits[i])-reference))
	}
	if t.Logf("logits differ by at most %.3f", worst); !(worst <= 0.4) {
		t.Errorf("got %v, want %v", logits, want.Logits)
	}
}
