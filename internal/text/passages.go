package text

import (
	"strings"
	"unicode/utf8"
)

// Span is a range of bytes, half open.
type Span struct{ Start, End int }

// Passages cuts s into consecutive spans that cover all of it, each of at most size
// Tokens (or one rune, if that costs more). It cuts at the strongest boundary in the
// later part of each span: a paragraph, a line, a sentence, a clause, a word, a rune.
func Passages(s string, size int) []Span {
	var spans []Span
	for start := 0; start < len(s); {
		rest := s[start:]
		n := len(Truncate(rest, size))
		if n < len(rest) {
			// Leave the last passage more than a stray scrap.
			if end := Truncate(rest[n:], size/4); n+len(end) == len(rest) {
				n = len(Truncate(rest, size-size/4))
			}
			// Half a word can cost more than all of it, so the cut is checked.
			n = len(Truncate(rest[:bestCut(rest, n)], size))
		}
		if n == 0 {
			_, n = utf8.DecodeRuneInString(rest)
		}
		spans = append(spans, Span{start, start + n})
		start += n
	}
	return spans
}

// bestCut returns the latest of the strongest boundaries between limit/2 and limit.
func bestCut(s string, limit int) int {
	best, strongest := limit, 0
	for i := limit; i > limit/2; i-- {
		if strength := boundaryStrength(s[:i], s[i]); strength > strongest {
			best, strongest = i, strength
		}
	}
	return best
}

// boundaryStrength rates a cut between before and the byte after it. A space goes with
// the word that follows it, as it does in a token.
func boundaryStrength(before string, next byte) int {
	if !utf8.RuneStart(next) {
		return 0
	}
	last, _ := utf8.DecodeLastRuneInString(before)
	switch {
	case next == '\n' || next == '\r':
		return 0
	case strings.HasSuffix(before, "\n\n"), strings.HasSuffix(before, "\n\r\n"):
		return 5
	case last == '\n':
		return 4
	case last >= utf8.RuneSelf && strings.ContainsRune("。！？", last), next == ' ' && strings.ContainsRune(".!?", last):
		return 3
	case last >= utf8.RuneSelf && strings.ContainsRune("，；、：", last), next == ' ' && strings.ContainsRune(",;:", last):
		return 2
	case next == ' ':
		return 1
	}
	return 0
}
