package text

import (
	_ "embed"
	"unicode"
	"unicode/utf8"
)

// vocabulary is a hash table of the tokens that the cl100k and o200k encodings share.
// It is read in place, so it costs nothing at start-up.
//
//go:generate go run -C vocabgen .
//go:embed vocabulary.bin
var vocabulary string

const (
	maxToken = 24 // bytes of the longest token in the vocabulary
	maxPiece = 64 // bytes judged at once

	fnvOffset = 14695981039346656037
	fnvPrime  = 1099511628211
)

// Tokens estimates, from above, how many tokens a language model counts in s.
//
// It cuts s as the cl100k and o200k tokenizers do. A piece that is one token in both
// counts one; any other is covered with the longest known tokens, plus a margin, because
// byte-pair merging does not always find that cover. A short run of odd letters can still
// come out one token low.
func Tokens(s string) int {
	total := 0
	for s != "" {
		n := pieceLength(s)
		s, total = s[n:], total+pieceCost(s[:n])
	}
	return total
}

// Truncate returns the longest prefix of s within a budget of tokens, cut on a rune boundary.
func Truncate(s string, tokens int) string {
	end, left := 0, tokens
	for end < len(s) {
		piece := s[end : end+pieceLength(s[end:])]
		cost := pieceCost(piece)
		if cost <= left {
			end, left = end+len(piece), left-cost
			continue
		}
		for piece != "" && Tokens(piece) > left {
			piece = clip(piece, len(piece)-1)
		}
		// White space at the very end is cut into pieces differently from white space before a word.
		for s = s[:end+len(piece)]; s != "" && isSpace(s[len(s)-1]) && Tokens(s) > tokens; {
			s = s[:len(s)-1]
		}
		break
	}
	return s
}

type runeClass uint8

const (
	symbolClass runeClass = iota
	letterClass
	digitClass
	blankClass
	newlineClass
	endClass
)

func classAt(s string, i int) (class runeClass, size int) {
	if i >= len(s) {
		return endClass, 0
	}
	switch c := s[i]; {
	case isLetter(c):
		return letterClass, 1
	case c >= utf8.RuneSelf:
	case isDigit(c):
		return digitClass, 1
	case c == '\n' || c == '\r':
		return newlineClass, 1
	case isSpace(c):
		return blankClass, 1
	default:
		return symbolClass, 1
	}
	r, size := utf8.DecodeRuneInString(s[i:])
	switch {
	case isCommonHan(r) || unicode.IsLetter(r):
		return letterClass, size
	case unicode.IsNumber(r):
		return digitClass, size
	case unicode.IsSpace(r):
		return blankClass, size
	}
	return symbolClass, size
}

// runEnd returns the end of the run of one class at i, or the first rune boundary from limit on.
func runEnd(s string, i, limit int, class runeClass) int {
	for i < limit {
		if class == letterClass && i < len(s) && isLetter(s[i]) {
			i++
			continue
		}
		next, size := classAt(s, i)
		if next != class {
			break
		}
		i += size
	}
	return i
}

// pieceLength returns the length of the first piece of s: a word with the character before
// it, up to three digits, a run of symbols, or white space.
func pieceLength(s string) int {
	first, size := classAt(s, 0)
	second, _ := classAt(s, size)
	switch {
	case first == digitClass:
		return runEnd(s, size, 3, digitClass)
	case first == letterClass, second == letterClass && first != newlineClass:
		return runEnd(s, size, maxPiece, letterClass)
	case first == symbolClass, second == symbolClass && s[0] == ' ':
		return runEnd(s, runEnd(s, size, maxPiece, symbolClass), maxPiece, newlineClass)
	}
	end, lineEnd, lastStart := 0, 0, 0
	for end < maxPiece {
		class, size := classAt(s, end)
		if class != blankClass && class != newlineClass {
			break
		}
		if lastStart, end = end, end+size; class == newlineClass {
			lineEnd = end
		}
	}
	switch {
	case lineEnd > 0:
		return lineEnd
	case end < len(s) && lastStart > 0:
		return lastStart // the last space goes with what follows
	}
	return end
}

func pieceCost(piece string) int {
	hash := uint64(fnvOffset)
	for i := range len(piece) {
		hash = (hash ^ uint64(piece[i])) * fnvPrime
	}
	if len(piece) == 1 || isToken(hash) {
		return 1
	}
	count := 0
	for rest := piece; rest != ""; count++ {
		rest = rest[longestToken(rest):]
	}
	return min(len(piece), count+2+count/6)
}

// longestToken returns the length of the longest token that s starts with. Every byte is one.
func longestToken(s string) int {
	hash, longest := uint64(fnvOffset), 1
	// A long token nearly always starts with a slightly shorter one, so the search can give up early.
	for i := 0; i < min(len(s), maxToken, longest+6); i++ {
		if hash = (hash ^ uint64(s[i])) * fnvPrime; i > 0 && isToken(hash) {
			longest = i + 1
		}
	}
	return longest
}

// isToken looks up an FNV-1a hash in the table that vocabgen lays out.
func isToken(hash uint64) bool {
	mixed := hash * 0x9E3779B97F4A7C15
	want := max(uint16(mixed>>31), 1)
	for i := 2 * int(mixed>>47); ; i = (i + 2) & (len(vocabulary) - 1) {
		switch uint16(vocabulary[i]) | uint16(vocabulary[i+1])<<8 {
		case want:
			return true
		case 0:
			return false
		}
	}
}
