package tidy

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// The words that a statement's grammar is reduced to. No text yields them by chance.
const (
	wordNot     = "\x01not"
	wordIs      = "\x01is"
	wordBecause = "\x01because"
	wordBreak   = "\x01." // between clauses
)

// statement is a text without what does not bear on its meaning. Search terms
// would not do: they drop the order, the negations and the signs that make two
// notes on one topic say different things.
type statement struct {
	text   string
	claim  []string
	reason []string // what follows "because"
}

func parse(text string) statement {
	words := split(norm.NFKC.String(text))
	s := statement{text: text}
	// Only a reason that ends the text can be parted from it.
	if at := slices.Index(words, wordBecause); at > 0 && !slices.Contains(trimBreaks(words[at:]), wordBreak) {
		words, s.reason = words[:at], trimBreaks(words[at+1:])
	}
	words = trimBreaks(words)
	// "For tests, use make" is "Use make for tests".
	if at := slices.Index(words, wordBreak); at > 0 && (words[0] == "in" || words[0] == "to") && !slices.Contains(words[at+1:], wordBreak) {
		words = slices.Concat(words[at+1:], words[:at])
	}
	s.claim = words
	return s
}

func trimBreaks(words []string) []string {
	for len(words) > 0 && words[0] == wordBreak {
		words = words[1:]
	}
	for len(words) > 0 && words[len(words)-1] == wordBreak {
		words = words[:len(words)-1]
	}
	return words
}

// split returns the words of a text, each in its plainest form.
func split(text string) []string {
	var words []string
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case unicode.IsSpace(r) || strings.ContainsRune("“”「」", r):
		case r == '。' || r == '、':
			words = append(words, wordBreak)
		case unicode.Is(unicode.Han, r):
			var word string
			word, size = chineseWord(text)
			words = appendMeaning(words, word, chinese)
		default:
			if size = strings.IndexFunc(text, endsField); size < 0 {
				size = len(text)
			}
			words = appendField(words, text[:size])
		}
		text = text[size:]
	}
	return words
}

func endsField(r rune) bool {
	return unicode.IsSpace(r) || r >= '“' && (strings.ContainsRune("“”「」。、", r) || unicode.Is(unicode.Han, r))
}

// chineseWord returns the longest known word that starts text, or else one character.
func chineseWord(text string) (word string, size int) {
	for end, characters := 0, 0; characters < 3 && end < len(text); characters++ {
		_, width := utf8.DecodeRuneInString(text[end:])
		end += width
		if _, known := chinese(text[:end]); known || characters == 0 {
			size = end
		}
	}
	return text[:size], size
}

// appendField adds what stands between two spaces. Anything but a plain word,
// such as a number, a flag or a path, is kept exactly.
func appendField(words []string, field string) []string {
	core := strings.TrimRight(field, ".,;!")
	breaks := core != field
	if strings.HasSuffix(core, "/") || strings.Trim(core, ".") == "" && strings.Contains(field, ".") && len(field) > 1 {
		core, breaks = field, false // ./... and the like
	}
	core = strings.Trim(core, "`\"")
	switch lower := strings.ToLower(strings.ReplaceAll(core, "’", "'")); {
	case core == "":
	case core == "=" || core == ":":
		words = append(words, wordIs)
	case core == "A" && len(words) > 0, strings.ContainsFunc(lower, func(r rune) bool { return !unicode.IsLetter(r) && r != '\'' }):
		words = append(words, core)
	case len(words) > 0 && (words[len(words)-1] == "named" || words[len(words)-1] == "called"):
		words = append(words, core)
	default:
		words = appendMeaning(words, lower, english)
	}
	if breaks {
		words = append(words, wordBreak)
	}
	return words
}

func appendMeaning(words []string, word string, lookUp func(string) (string, bool)) []string {
	meaning, known := lookUp(word)
	switch {
	case !known:
		return append(words, stem(word))
	case meaning == "" && (word == "always" || word == "总是") && len(words) > 0 && words[len(words)-1] == wordNot:
		return append(words, word) // "not always" is not "not"
	}
	return append(words, strings.Fields(meaning)...)
}

// stem removes plurals and -ing, but not tense: what was is not what is.
func stem(word string) string {
	if base, ok := strings.CutSuffix(word, "ing"); ok && len(base) > 3 {
		if n := len(base); base[n-1] == base[n-2] && !strings.ContainsRune("lsfd", rune(base[n-1])) {
			base = base[:n-1]
		}
		return base
	}
	if base, ok := strings.CutSuffix(word, "ies"); ok && len(base) > 2 {
		return base + "y"
	}
	if len(word) > 3 && !strings.HasSuffix(word, "ss") && !strings.HasSuffix(word, "ps") {
		word = strings.TrimSuffix(word, "s")
	}
	if len(word) > 4 {
		word = strings.TrimSuffix(word, "e")
	}
	return word
}
