// Package encoder runs embedding and reranking models in process: BERT with 8-bit weights, from a folder or
// from a Hugging Face hub. It reads no environment of its own. See docs/models.md.
package encoder

import (
	"context"
	"errors"
	"slices"

	"github.com/loci/loci/internal/encoder/hub"
	"github.com/loci/loci/internal/encoder/tokenizer"
)

// ErrNotDownloaded means that a model is not in the cache, and downloads are off or the hub is out of reach.
var ErrNotDownloaded = hub.ErrUnavailable

// ErrClosed is returned by a model that has been closed.
var ErrClosed = errors.New("the model is closed")

// Options says where models come from and how much of the machine they use. The zero value works.
type Options struct {
	// CacheDir holds downloads and packed weights. It defaults to loci in the user's cache folder.
	CacheDir string
	// Endpoint and Token name a hub other than huggingface.co, and the key to private models.
	Endpoint, Token string
	// Offline forbids downloads.
	Offline bool
	// Threads is the most cores that bulk work uses. It defaults to all.
	Threads int
	// Progress is called as a file downloads. A total of 0 is unknown.
	Progress func(file string, done, total int64)
}

// Model embeds text. It is safe for concurrent use.
type Model struct{ runner *runner }

// Open loads an embedding model by its name on the hub, its short name or its folder. The first use downloads
// and packs it; later ones only map the packed file.
func Open(ctx context.Context, name string, opts Options) (*Model, error) {
	r, err := open(ctx, name, embedding, opts)
	if err != nil {
		return nil, err
	}
	return &Model{r}, nil
}

// Fingerprint identifies the weights, with their pooling and prefixes, wherever they came from.
func (m *Model) Fingerprint() string { return m.runner.Fingerprint }

// Dim is the length of a vector.
func (m *Model) Dim() int { return m.runner.network.Dim() }

// Close waits for calls under way, and frees the model.
func (m *Model) Close() error { return m.runner.close() }

// EmbedQuery returns the unit vector of a question. It does not queue behind EmbedTexts.
func (m *Model) EmbedQuery(ctx context.Context, text string) ([]float32, error) {
	return m.embed(ctx, m.runner.urgent, m.runner.QueryPrefix, []string{text})
}

// EmbedTexts returns the unit vector of each text to be found. A text is cut at the model's limit of tokens.
func (m *Model) EmbedTexts(ctx context.Context, texts []string) ([][]float32, error) {
	values, err := m.embed(ctx, m.runner.bulk, m.runner.TextPrefix, texts)
	if err != nil {
		return nil, err
	}
	return slices.AppendSeq(make([][]float32, 0, len(texts)), slices.Chunk(values, m.Dim())), nil
}

func (m *Model) embed(ctx context.Context, queue queue, prefix string, texts []string) ([]float32, error) {
	return m.runner.run(ctx, queue, texts, func(out *tokenizer.Tokens, text string) {
		m.runner.tokenizer.Encode(out, m.runner.cased(prefix+text), m.runner.MaxTokens)
	})
}

// Reads returns the share, from 0 to 1, of text's letters that are in scripts which the model was made to read.
// Where it is low, the text's vector is noise. Text with no letters counts as read.
func (m *Model) Reads(text string) float32 { return m.runner.reads(text) }

// Reranker scores texts against a query by reading each pair together. It is safe for concurrent use.
type Reranker struct{ runner *runner }

// OpenReranker loads a cross-encoder as Open loads an embedding model.
func OpenReranker(ctx context.Context, name string, opts Options) (*Reranker, error) {
	r, err := open(ctx, name, reranking, opts)
	if err != nil {
		return nil, err
	}
	return &Reranker{r}, nil
}

// Score returns a logit for each text: the higher, the better it answers the query.
func (r *Reranker) Score(ctx context.Context, query string, texts []string) ([]float32, error) {
	query = r.runner.cased(query)
	return r.runner.run(ctx, r.runner.bulk, texts, func(out *tokenizer.Tokens, text string) {
		r.runner.tokenizer.EncodePair(out, query, r.runner.cased(text), r.runner.MaxTokens)
	})
}

// Reads is as for a Model: where it is low, the scores are noise.
func (r *Reranker) Reads(text string) float32 { return r.runner.reads(text) }

// Close waits for calls under way, and frees the model.
func (r *Reranker) Close() error { return r.runner.close() }
