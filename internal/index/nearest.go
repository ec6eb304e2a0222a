package index

import (
	"github.com/loci/loci/internal/rank"
	"github.com/loci/loci/internal/record"
)

// maxProbes bounds the passages of one record that [Selection.Nearest] looks for.
const maxProbes = 16

// Nearest returns the count selected memories that bear most on any passage of a prepared record.
func (s *Selection) Nearest(r *record.Record, count int) ([]rank.Near, error) {
	var k keys
	if err := k.unpack(r.Keys, len(r.Text)); err != nil {
		return nil, err
	}
	examples := make([]rank.Example, min(len(k.passages), maxProbes))
	for i := range examples {
		passage, example := &k.passages[i*len(k.passages)/len(examples)], &examples[i]
		for terms := passage.terms; len(terms) > 0; terms = terms[termBytes:] {
			term, _ := termAt(terms)
			example.Terms = append(example.Terms, term)
		}
		if r.Generation == s.p.generation && passage.scale != 0 {
			for _, x := range signed(passage.vector) {
				example.Vector = append(example.Vector, float32(x)*passage.scale)
			}
		}
	}
	return rank.Nearest(s.Pool(), examples, count), nil
}
