package distil

import (
	"context"
	"errors"
	"slices"

	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/internal/text"
	"github.com/loci/loci/memory"
)

// leastLikeness is the cosine below which a message that shares no word with a fact does not restate it.
const leastLikeness = 0.3

// doubt withdraws a draft's claim to repeat a known fact, if its sources do not bear that out.
func (e *Engine) doubt(ctx context.Context, r *round, d *draft) (err error) {
	d.parrot, err = e.parrots(ctx, r, d)
	if d.parrot && d.Repeats >= 0 && !shareATerm(d.record.Text, r.known[d.Repeats].Text) {
		d.parrot, d.Repeats = false, -1 // its own words are new, so only the number was wrong
	}
	return err
}

func shareATerm(a, b string) bool {
	terms := text.Terms(b)
	return slices.ContainsFunc(text.Terms(a), func(term string) bool { return slices.Contains(terms, term) })
}

// parrots reports whether a draft repeats a known fact that none of its sources
// is about, as a weak model does when it copies from the prompt. Such a turn
// must not become a source: it would be erased with the fact, and stand behind it in searches.
func (e *Engine) parrots(ctx context.Context, r *round, d *draft) (bool, error) {
	n := d.Repeats
	if n < 0 {
		n = slices.IndexFunc(r.known, func(known *record.Record) bool { return known.Text == d.record.Text })
	}
	if n < 0 {
		return false, nil
	}
	texts := []string{r.known[n].Text}
	for _, source := range d.Sources {
		said := r.Batch.Messages[source].Text
		if shareATerm(said, texts[0]) {
			return false, nil
		}
		texts = append(texts, said)
	}
	// Without an embedder that reads these texts there is no telling, and the model has the last word.
	embedder, err := e.Models.At(ctx, d.record.Generation)
	const legible = 0.9
	if embedder == nil || slices.ContainsFunc(texts, func(s string) bool { return embedder.Reads(s) < legible }) {
		return false, err
	}
	vectors, err := embedder.EmbedTexts(ctx, texts)
	if errors.Is(err, memory.ErrUnavailable) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	return !slices.ContainsFunc(vectors[1:], func(vector []float32) bool {
		var cosine float32
		for i, x := range vector {
			cosine += x * vectors[0][i]
		}
		return cosine >= leastLikeness
	}), nil
}
