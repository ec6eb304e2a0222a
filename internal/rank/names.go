package rank

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/loci/loci/internal/text"
)

// wordsOf yields the runs of letters and digits in s.
func wordsOf(s string) iter.Seq[text.Span] {
	return func(yield func(text.Span) bool) {
		start := -1
		for i, r := range s {
			if inWord := unicode.IsLetter(r) || unicode.IsDigit(r); inWord && start < 0 {
				start = i
			} else if !inWord && start >= 0 {
				if !yield(text.Span{Start: start, End: i}) {
					return
				}
				start = -1
			}
		}
		if start >= 0 {
			yield(text.Span{Start: start, End: len(s)})
		}
	}
}

// among reports whether word is in a list that spaces separate.
func among(word, list string) bool {
	for at := 0; word != ""; {
		i := strings.Index(list[at:], word)
		if i < 0 {
			break
		}
		start, end := at+i, at+i+len(word)
		if (start == 0 || list[start-1] == ' ') && (end == len(list) || list[end] == ' ') {
			return true
		}
		at = end
	}
	return false
}

func containsAny(s, list string) bool {
	for part := range strings.SplitSeq(list, " ") {
		if strings.Contains(s, part) {
			return true
		}
	}
	return false
}

func capitalised(word string) bool {
	r, _ := utf8.DecodeRuneInString(word)
	return unicode.IsUpper(r)
}

func midSentence(s string, at int) bool {
	r, _ := utf8.DecodeLastRuneInString(strings.TrimRight(s[:at], ` "'`))
	return unicode.IsLetter(r) || r == ','
}

// isVocative reports whether the word at w addresses someone, as in "Thanks, Ana!".
func isVocative(s string, w text.Span) bool {
	word := s[w.Start:w.End]
	if len(word) < 2 || !capitalised(word) || capitalised(word[1:]) || w.End < len(s) && !strings.ContainsRune("!,.?", rune(s[w.End])) {
		return false
	}
	before := strings.TrimRight(s[:w.Start], " ")
	before, comma := strings.CutSuffix(before, ",")
	last := before[strings.LastIndexAny(before, " \n")+1:]
	if among(strings.ToLower(last), "hey hi hello thanks wow congrats bye yeah yes oh sorry") {
		return true
	}
	// After a capital, a comma more likely belongs to a list or an address.
	return comma && (!capitalised(last) || !midSentence(s, len(before)-len(last))) && (w.End == len(s) || s[w.End] != ',')
}

// Label returns the speaker's name in a turn written as "Ana: hello", and what follows it.
// A time in brackets may come first.
func Label(s string) (name text.Span, rest string) {
	start := 0
	if stamp := strings.IndexAny(s, "])"); stamp > 0 && stamp < 48 && (s[0] == '[' || s[0] == '(') {
		start = len(s) - len(strings.TrimLeft(s[stamp+1:], " "))
	}
	head := s[start:min(len(s), start+40)]
	label, _, found := strings.Cut(head, ": ")
	skip := len(": ")
	if !found {
		label, _, found = strings.Cut(head, "：")
		skip = len("：")
	}
	odd := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(" _-.", r)
	}
	if !found || label == "" || strings.ContainsFunc(label, odd) || strings.Count(label, " ") > 2 || len(label) > 12 && text.HasCJK(label) {
		return text.Span{}, s
	}
	if _, second, several := strings.Cut(label, " "); several && !capitalised(second) {
		return text.Span{}, s
	}
	return text.Span{Start: start, End: start + len(label)}, s[start+len(label)+skip:]
}

// Unaddressed returns s without the names that it addresses. To an embedding
// model a name outweighs the rest of a short sentence.
func Unaddressed(s string) string {
	var out strings.Builder
	from := 0
	for w := range wordsOf(s) {
		if isVocative(s, w) {
			out.WriteString(strings.TrimRight(s[from:w.Start], ", "))
			from = w.End
		}
	}
	if from == 0 {
		return s
	}
	return out.String() + s[from:]
}
