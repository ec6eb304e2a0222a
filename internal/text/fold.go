package text

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// HasCJK reports whether s holds any Chinese, Japanese or Korean character.
func HasCJK(s string) bool { return strings.ContainsFunc(s, isCJK) }

func isCJK(r rune) bool {
	if r < 0x1100 {
		return false
	}
	return isCommonHan(r) || r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul)
}

func isCommonHan(r rune) bool { return r >= 0x4E00 && r <= 0x9FFF }

// isUnspaced reports whether r is of a script whose words spaces do not reliably separate.
func isUnspaced(r rune) bool {
	if r < 0x0E00 {
		return false
	}
	return isCJK(r) || unicode.IsLetter(r) && unicode.In(r, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar, unicode.Tibetan)
}

// fold evens out width, accents and typographic punctuation. It keeps case, which splits identifiers.
func fold(s string) string {
	if !strings.ContainsFunc(s, func(r rune) bool { return r >= utf8.RuneSelf && !isCommonHan(r) }) {
		return s
	}
	// NFKC would glue a "TM" to the name before it.
	s = norm.NFKC.String(strings.ReplaceAll(s, "™", " "))
	var b strings.Builder
	b.Grow(len(s))
	for i, r := range s {
		switch {
		case r < utf8.RuneSelf:
			b.WriteByte(byte(r))
		case isIgnorable(r):
		case r < 0x400 || r >= 0x1E00 && r < 0x2000 || r == 'ё' || r == 'Ё':
			if d := norm.NFD.PropertiesString(s[i:]).Decomposition(); d != nil {
				r, _ = utf8.DecodeRune(d)
			}
			fallthrough
		default:
			if plain := plainForm(r); plain != "" {
				b.WriteString(plain)
			} else {
				b.WriteRune(r)
			}
		}
	}
	return b.String()
}

// isIgnorable covers loose accents, Hebrew and Arabic vowel points, joiners, variation selectors and skin tones.
func isIgnorable(r rune) bool {
	return r == 0xAD || r >= 0x300 && r <= 0x36F || r >= 0x5B0 && r <= 0x5BD || r >= 0x64B && r <= 0x652 || r == 0x640 ||
		r == 0x200C || r == 0x200D || r == 0x2060 || r == 0xFEFF || r >= 0xFE00 && r <= 0xFE0F || r >= 0x1F3FB && r <= 0x1F3FF
}

// plainForm spells the characters that Unicode does not decompose, or returns "".
func plainForm(r rune) string {
	switch r {
	case '’', '‘', 'ʼ':
		return "'"
	case '‐':
		return "-"
	case 'ß', 'ẞ':
		return "ss"
	case 'æ', 'Æ':
		return "ae"
	case 'œ', 'Œ':
		return "oe"
	case 'ø', 'Ø':
		return "o"
	case 'ł', 'Ł':
		return "l"
	case 'đ', 'Đ', 'ð', 'Ð':
		return "d"
	case 'þ', 'Þ':
		return "th"
	case 'ı':
		return "i"
	case 'ς':
		return "σ"
	}
	return ""
}

func isDigit(c byte) bool  { return c-'0' < 10 }
func isLower(c byte) bool  { return c-'a' < 26 }
func isUpper(c byte) bool  { return c-'A' < 26 }
func isLetter(c byte) bool { return isLower(c | 0x20) }
func isAlnum(c byte) bool  { return isLetter(c) || isDigit(c) }
func isBlank(c byte) bool  { return c == ' ' || c == '\t' }
func isSpace(c byte) bool  { return c == ' ' || c-'\t' < 5 }

// at returns s[i], or 0 outside s.
func at(s string, i int) byte {
	if uint(i) < uint(len(s)) {
		return s[i]
	}
	return 0
}

// skip returns the first index from i whose byte fails ok.
func skip(s string, i int, ok func(byte) bool) int {
	for i < len(s) && ok(s[i]) {
		i++
	}
	return i
}

// hasByte reports whether any byte of s passes ok.
func hasByte(s string, ok func(byte) bool) bool {
	return skip(s, 0, func(c byte) bool { return !ok(c) }) < len(s)
}

// lowerASCII lowers only ASCII letters, so that offsets into the result hold for s.
func lowerASCII(s string) string {
	if !hasByte(s, isUpper) {
		return s
	}
	b := []byte(s)
	for i, c := range b {
		if isUpper(c) {
			b[i] = c | 0x20
		}
	}
	return string(b)
}

// among reports whether word is in a list of words that single spaces separate.
func among(word, list string) bool {
	for from := 0; word != ""; {
		i := strings.Index(list[from:], word)
		if i < 0 {
			return false
		}
		i += from
		if end := i + len(word); (i == 0 || list[i-1] == ' ') && (end == len(list) || list[end] == ' ') {
			return true
		}
		from = i + 1
	}
	return false
}

// containsAny reports whether s holds any item of a list that spaces separate.
func containsAny(s, list string) bool {
	for item := range strings.SplitSeq(list, " ") {
		if strings.Contains(s, item) {
			return true
		}
	}
	return false
}
