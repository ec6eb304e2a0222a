package pack

import (
	"strings"

	"github.com/loci/loci/internal/text"
)

const ellipsis = "…"

// fits reports whether s is within a budget, without reading all of a long text.
func fits(s string, tokens int) bool { return len(text.Truncate(s, tokens)) == len(s) }

// excerpt returns the stretch of s, of about so many tokens, that holds most of the terms.
func excerpt(s string, terms map[string]bool, tokens int) string {
	if fits(s, tokens) {
		return s
	}
	const pieces = 3
	spans := text.Passages(s, max(tokens/pieces, 1))
	found := make([][]string, len(spans))
	spread := map[string]int{}
	for i, span := range spans {
		for _, term := range text.Terms(s[span.Start:span.End]) {
			if terms[term] {
				found[i] = append(found[i], term)
				spread[term]++
			}
		}
	}
	best, most := 0, 0.0
	for i := range spans {
		// A stretch starts at a match, since an answer tends to follow the words that were asked for.
		if found[i] == nil {
			continue
		}
		weight, counted := 0.0, map[string]bool{}
		for _, inPiece := range found[i:min(i+pieces, len(spans))] {
			for _, term := range inPiece {
				if !counted[term] {
					counted[term] = true
					weight += 1 + 1/float64(spread[term])
				}
			}
		}
		if weight > most {
			best, most = i, weight
		}
	}
	first, last := best, best
	for last+1 < len(spans) && fits(s[spans[first].Start:spans[last+1].End], tokens) {
		last++
	}
	for first > 0 && fits(s[spans[first-1].Start:spans[last].End], tokens) {
		first--
	}
	return s[spans[first].Start:spans[last].End]
}

// markCuts shows where part lacks the start or the end of whole.
func markCuts(part, whole string) string {
	part, whole = strings.TrimSpace(part), strings.TrimSpace(whole)
	marked := part
	if !strings.HasPrefix(whole, part) {
		marked = ellipsis + marked
	}
	if !strings.HasSuffix(whole, part) {
		marked += ellipsis
	}
	return marked
}
