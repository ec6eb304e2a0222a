package models

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/loci/loci/internal/encoder"
	"github.com/loci/loci/internal/index"
	"github.com/loci/loci/internal/llm"
	"github.com/loci/loci/internal/store"
	"github.com/loci/loci/internal/text"
	"github.com/loci/loci/memory"
)

const apiPrefix = "openai/"

func canonical(name string) string {
	if name == "" || name == None || strings.HasPrefix(name, apiPrefix) {
		return name
	}
	return encoder.Canonical(name)
}

// open returns the named model with its fingerprint. held is the store's, if that may save a request.
func (m *Models) open(ctx context.Context, name string, held store.Model) (*opened, error) {
	switch {
	case name == None:
		return &opened{Model: store.Model{Name: None, Fingerprint: None}}, nil
	case strings.HasPrefix(name, apiPrefix):
		return m.openAPI(ctx, name, held)
	}
	local, err := encoder.Open(ctx, name, m.Config.Encoder)
	if err != nil {
		return nil, usable(err)
	}
	m.closers = append(m.closers, local)
	return &opened{store.Model{Name: name, Fingerprint: local.Fingerprint()}, local}, nil
}

// usable lets a server answer "try again" for a model that it could not download.
func usable(err error) error {
	if errors.Is(err, encoder.ErrNotDownloaded) {
		return memory.Errorf(memory.ErrUnavailable, "%w", err)
	}
	return err
}

func (m *Models) openAPI(ctx context.Context, name string, held store.Model) (*opened, error) {
	api, err := llm.NewEmbedder(name, m.Config.URL, m.Config.Key)
	if err != nil {
		return nil, err
	}
	model := store.Model{Name: name, Fingerprint: held.Fingerprint}
	if held.Name != name {
		probe, err := api.EmbedQuery(ctx, "How long are your vectors?")
		if err != nil {
			return nil, err
		}
		model.Fingerprint = apiFingerprint(name, probe)
	}
	return &opened{model, checkedAPI{api, model}}, nil
}

// apiFingerprint is all that can be known of a model behind an API: its name and size.
func apiFingerprint(name string, vector []float32) string {
	return fmt.Sprintf("%s:%d", name, len(vector))
}

// checkedAPI refuses vectors from another model that answers to the same name.
type checkedAPI struct {
	index.Embedder
	model store.Model
}

// EmbedQuery masks the query, which unlike a stored text has passed no gate.
func (c checkedAPI) EmbedQuery(ctx context.Context, query string) ([]float32, error) {
	query, _ = text.Mask(query)
	vector, err := c.Embedder.EmbedQuery(ctx, query)
	if err != nil {
		return nil, err
	}
	return vector, c.check(vector)
}

func (c checkedAPI) EmbedTexts(ctx context.Context, texts []string) ([][]float32, error) {
	vectors, err := c.Embedder.EmbedTexts(ctx, texts)
	if err != nil {
		return nil, err
	}
	return vectors, c.check(vectors...)
}

func (c checkedAPI) check(vectors ...[]float32) error {
	for _, vector := range vectors {
		if apiFingerprint(c.model.Name, vector) != c.model.Fingerprint {
			return mismatch(c.model, c.model.Name)
		}
	}
	return nil
}
