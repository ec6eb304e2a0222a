package main

import (
	"context"
	"encoding/gob"
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/loci/loci/internal/atomicfile"
	"github.com/loci/loci/internal/encoder"
)

// remembering embeds each text once, across runs if it has a file.
type remembering struct {
	*encoder.Model
	file    string
	vectors map[string][]float32
	held    int
}

func remember(model *encoder.Model, file string) (*remembering, error) {
	r := &remembering{Model: model, file: file, vectors: map[string][]float32{}}
	f, err := os.Open(file)
	if errors.Is(err, fs.ErrNotExist) {
		return r, nil
	} else if err != nil {
		return nil, err
	}
	err = gob.NewDecoder(f).Decode(&r.vectors)
	r.held = len(r.vectors)
	return r, errors.Join(err, f.Close())
}

func (r *remembering) save() error {
	if r.file == "" || len(r.vectors) == r.held {
		return nil
	}
	return atomicfile.Stream(r.file, 0o600, func(w io.Writer) error { return gob.NewEncoder(w).Encode(r.vectors) })
}

func (r *remembering) key(use, text string) string { return r.Fingerprint()[:8] + use + text }

func (r *remembering) EmbedQuery(ctx context.Context, query string) (_ []float32, err error) {
	key := r.key("?", query)
	if r.vectors[key] == nil {
		r.vectors[key], err = r.Model.EmbedQuery(ctx, query)
	}
	return r.vectors[key], err
}

func (r *remembering) EmbedTexts(ctx context.Context, texts []string) ([][]float32, error) {
	var missing []string
	for _, text := range texts {
		if r.vectors[r.key(".", text)] == nil {
			missing = append(missing, text)
		}
	}
	vectors, err := r.Model.EmbedTexts(ctx, missing)
	if err != nil {
		return nil, err
	}
	for i, text := range missing {
		r.vectors[r.key(".", text)] = vectors[i]
	}
	vectors = make([][]float32, len(texts))
	for i, text := range texts {
		vectors[i] = r.vectors[r.key(".", text)]
	}
	return vectors, nil
}
