package text

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxTerm bounds a term in bytes. A SHA-512 in hex just fits.
const maxTerm = 128

// Terms returns the search terms of s, in order and with repeats.
//
// Case, width and accents are folded, English is stemmed, and stop words are left
// out unless s has nothing else. An identifier yields itself and its parts. Scripts
// without spaces yield characters and pairs. No character is syntax.
func Terms(s string) []string {
	s = fold(s)
	t := termer{out: make([]string, 0, len(s)/8+4)}
	if t.scan(s); len(t.out) > 0 {
		return t.out
	}
	t.keepStops = true
	if t.scan(s); len(t.out) > 0 {
		return t.out
	}
	for mark := range strings.FieldsSeq(s) {
		t.add(mark)
	}
	return t.out
}

type termer struct {
	out       []string
	keepStops bool
}

func (t *termer) add(term string) { t.out = append(t.out, clip(term, maxTerm)) }

// clip cuts s to at most n bytes, on a rune boundary.
func clip(s string, n int) string {
	if len(s) <= n {
		return s
	}
	for n > 0 && !utf8.RuneStart(s[n]) {
		n--
	}
	return s[:n]
}

func (t *termer) scan(s string) {
	for i := 0; i < len(s); {
		if c := s[i]; c < utf8.RuneSelf {
			if isAlnum(c) {
				i = t.compound(s, i)
			} else {
				i++
			}
			continue
		}
		r, n := utf8.DecodeRuneInString(s[i:])
		switch {
		case isUnspaced(r):
			i = t.unspaced(s, i)
		case isWordRune(r):
			i = t.compound(s, i)
		default:
			if r >= 0x2600 && r != utf8.RuneError && unicode.Is(unicode.So, r) {
				t.add(s[i : i+n])
			}
			i += n
		}
	}
}

func isWordRune(r rune) bool {
	return (unicode.IsLetter(r) || unicode.IsNumber(r) || unicode.IsMark(r)) && !isUnspaced(r)
}

// wordEnd returns the end of the letters and digits at i. Thousands separators are part of a number.
func wordEnd(s string, i int) int {
	start := i
	for i < len(s) {
		if c := s[i]; isAlnum(c) || c == ',' && i > start && isThousands(s, i) {
			i++
		} else if c < utf8.RuneSelf {
			break
		} else if r, n := utf8.DecodeRuneInString(s[i:]); isWordRune(r) {
			i += n
		} else {
			break
		}
	}
	return i
}

func isThousands(s string, comma int) bool {
	return isDigit(s[comma-1]) && skip(s, comma+1, isDigit) == comma+4
}

// Joiners hold an identifier together. The loose ones separate its segments, as in pkg/auth.go.
const (
	looseJoiners = `/\=:@`
	joiners      = looseJoiners + "-_.&'"
)

// compound adds the word or identifier at start and returns its end.
func (t *termer) compound(s string, start int) int {
	end, words := wordEnd(s, start), 1
	for {
		if n := contraction(s, end); n > 0 {
			if negated := s[end+1]|0x20 == 't'; words == 1 && negated && !t.keepStops {
				return end + n
			}
			t.identifier(s[start:end], words)
			return end + n
		}
		next := joinerEnd(s, end)
		after := wordEnd(s, next)
		if next == end || after == next {
			break
		}
		end, words = after, words+1
	}
	word := s[start:end]
	if n := languageSuffix(s, end); n > 0 && (len(word) == 1 || s[end] == '+' || words > 1) {
		// C++ and C# are names of their own, not the letter C.
		last := strings.LastIndexAny(word, joiners) + 1
		t.scan(word[:last])
		if len(word)-last > 1 {
			t.word(word[last:])
		}
		t.add(strings.ToLower(s[start+last : end+n]))
		return end + n
	}
	if words == 1 && isNameNotStop(word, s[end:]) {
		t.add(strings.ToLower(word))
	} else {
		t.identifier(word, words)
	}
	return end
}

func joinerEnd(s string, i int) int {
	switch rest := s[i:]; {
	case rest == "" || rest[0] == ' ':
		return i
	case strings.HasPrefix(rest, "://"):
		return i + 3
	case strings.HasPrefix(rest, "::"), strings.HasPrefix(rest, "__"):
		return i + 2
	case strings.IndexByte(joiners, rest[0]) >= 0:
		return i + 1
	}
	return i
}

// contraction returns the length of an English ending such as 's or 'll at i.
func contraction(s string, i int) int {
	if at(s, i) != '\'' {
		return 0
	}
	if end := wordEnd(s, i+1); end-i <= 3 && among(lowerASCII(s[i+1:end]), "s t m d re ve ll") {
		return end - i
	}
	return 0
}

func languageSuffix(s string, i int) int {
	switch {
	case !isLetter(s[i-1]):
		return 0
	case strings.HasPrefix(s[i:], "++"):
		return 2
	case at(s, i) == '#' && !isAlnum(at(s, i+1)):
		return 1
	}
	return 0
}

// isNameNotStop picks out the names that are spelt like stop words.
func isNameNotStop(word, rest string) bool {
	switch word {
	case "US", "IT", "WHO":
		return true
	case "Will":
		rest = strings.TrimLeft(rest, " ")
		return !among(lowerASCII(rest[:skip(rest, 0, isLetter)]), "i you he she it we they the this that there do be")
	}
	return false
}

// identifier adds id whole, then each of its segments, then each word.
func (t *termer) identifier(id string, words int) {
	if words == 1 {
		t.word(id)
		return
	}
	t.whole(id)
	for segment := range strings.FieldsFuncSeq(id, func(r rune) bool { return strings.ContainsRune(looseJoiners, r) }) {
		if len(segment) < len(id) && strings.ContainsAny(segment, joiners) {
			t.whole(segment)
		}
		for word := range strings.FieldsFuncSeq(segment, func(r rune) bool { return strings.ContainsRune(joiners, r) }) {
			t.word(word)
		}
	}
}

func (t *termer) whole(id string) {
	if len(id) <= maxTerm {
		t.add(strings.ToLower(id))
	}
}

// word adds one run of letters and digits, and the parts of camelCase or QX7713.
func (t *termer) word(w string) {
	if skip(w, 1, isLower) == len(w) && isLetter(w[0]) {
		t.stemmed(w)
		return
	}
	w = strings.ReplaceAll(w, ",", "")
	if n := skip(w, 0, isDigit); n > 0 && isOrdinalEnding(lowerASCII(w[n:])) {
		w = w[:n]
	}
	t.stemmed(w)
	var cuts [8]int
	n, numbers := 0, 0
	for i := 1; i < len(w); i++ {
		a, b := w[i-1], w[i]
		number := isAlnum(a) && isAlnum(b) && isDigit(a) != isDigit(b)
		acronymEnd := isUpper(a) && isUpper(b) && isLower(at(w, i+1)) && isLower(at(w, i+2))
		if !number && !acronymEnd && (!isLower(a) || !isUpper(b)) {
			continue
		}
		if number {
			numbers++
		}
		if n == len(cuts)-1 || numbers > 2 {
			return // a hash or a key: its parts mean nothing
		}
		cuts[n], n = i, n+1
	}
	if n == 0 {
		return
	}
	cuts[n] = len(w)
	from := 0
	for _, to := range cuts[:n+1] {
		if to-from > 1 || isDigit(w[from]) {
			t.stemmed(w[from:to])
		}
		from = to
	}
}

func isOrdinalEnding(s string) bool { return s == "st" || s == "nd" || s == "rd" || s == "th" }

func (t *termer) stemmed(w string) {
	if term, stop := stem(clip(w, maxTerm)); !stop || t.keepStops {
		t.add(term)
	}
}

// stopHan are Chinese function words. They still count inside pairs.
const stopHan = "的了是在我你您他她它们吗呢吧啊呀哦和与也都就很这那个么什把被着之而"

// unspaced adds each character, with its marks, and each pair of the run at i.
func (t *termer) unspaced(s string, i int) int {
	for previous := -1; i < len(s); {
		r, n := utf8.DecodeRuneInString(s[i:])
		if !isUnspaced(r) {
			break
		}
		end := i + n
		for !isCommonHan(r) && end < len(s) {
			mark, size := utf8.DecodeRuneInString(s[end:])
			if !unicode.IsMark(mark) {
				break
			}
			end += size
		}
		if previous >= 0 {
			t.add(s[previous:end])
		}
		if t.keepStops || !strings.Contains(stopHan, s[i:end]) {
			t.add(s[i:end])
		}
		previous, i = i, end
	}
	return i
}
