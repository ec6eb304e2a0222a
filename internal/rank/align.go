package rank

import "math"

const (
	// alignLeaders is how many hits of a kind speak for it.
	alignLeaders = 3
	// alignScale is about what a unit of direct evidence adds to a weighted sum.
	alignScale = 3
)

// align shifts the notes among sorted hits against the turns, and reports whether there are both.
// Their sums weigh different signals, so they order each kind well and compare badly: the gap
// between the best of each is set by how they match by themselves, which is measured alike.
func align(hits []Hit) bool {
	type side struct {
		seen          int
		raw, evidence float32
	}
	turns, notes := side{evidence: -math.MaxFloat32}, side{evidence: -math.MaxFloat32}
	for i := range hits {
		h, of := &hits[i], &notes
		c := h.Candidate
		evidence := max(h.shown.direct, c.own.direct) + max(c.Values[SaidThen], c.Values[AboutThen])
		if c.Kind == Turn {
			of = &turns
			evidence += 0.3 * (c.Values[QuestionTerms] + max(c.Values[QuestionMeaning], 0))
		} else {
			for _, a := range h.Adjustments {
				evidence += a.Value / alignScale
			}
		}
		if of.seen++; of.seen == 1 {
			of.raw = h.Raw
		}
		if of.seen <= alignLeaders {
			of.evidence = max(of.evidence, evidence)
		}
	}
	if turns.seen == 0 || notes.seen == 0 {
		return false
	}
	shift := alignScale*(notes.evidence-turns.evidence) - (notes.raw - turns.raw)
	for i := range hits {
		if hits[i].Candidate.Kind != Turn {
			hits[i].adjust("beside_turns", shift)
		}
	}
	return true
}
