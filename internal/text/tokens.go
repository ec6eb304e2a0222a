package text

import "unicode/utf8"

// Tokens estimates, from above, how many tokens a language model counts in s.
func Tokens(s string) int {
	total := 0
	for s != "" {
		n, cost := nextPiece(s)
		s, total = s[n:], total+cost
	}
	return total
}

// Truncate returns the longest prefix of s within a budget of tokens, cut on a rune boundary.
func Truncate(s string, tokens int) string {
	for i := 0; i < len(s); {
		n, cost := nextPiece(s[i:])
		if cost > tokens {
			part := s[i : i+n]
			for part != "" && Tokens(part) > tokens {
				part = clip(part, len(part)-1)
			}
			return s[:i+len(part)]
		}
		i, tokens = i+n, tokens-cost
	}
	return s
}

func nextPiece(s string) (n, cost int) {
	if s[0] == ' ' && isLetter(at(s, 1)) {
		n = 1
	}
	switch c := s[n]; {
	case isLetter(c):
		end := skip(s[:min(len(s), 24)], n+1, isLower)
		return end, 1 + (end-n)/7
	case isDigit(c):
		return skip(s[:min(len(s), 3)], 0, isDigit), 1
	case c < utf8.RuneSelf:
		return 1, 1
	}
	_, n = utf8.DecodeRuneInString(s)
	return n, max(1, n-1)
}
