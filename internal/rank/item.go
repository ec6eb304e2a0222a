// Package rank scores memories against a query. The score is a weighted sum of
// signals from keywords, meaning, time and the shape of the conversation; the
// program in ./fit fits the weights. docs/recall.md describes the method.
package rank

import (
	"strings"
	"time"
	"unicode"

	"github.com/loci/loci/internal/text"
)

// Term is the hash of a search term.
type Term uint32

// Hash returns a term's hash. Stores hold these, so it cannot change.
func Hash(term string) Term {
	h := uint32(2166136261) // FNV-1a
	for i := range len(term) {
		h = (h ^ uint32(term[i])) * 16777619
	}
	return Term(h)
}

// Kind says which signals apply to a memory.
type Kind uint8

// The kinds. A fact is a Note.
const (
	Turn Kind = iota
	Note
	Procedure
)

// Traits are what a memory's wording shows, whatever the query. Stores hold them.
type Traits uint16

// The traits.
const (
	FirstPerson Traits = 1 << iota
	Asks
	EndsInQuestion
	TimePhrase
	PastTense
	Number
	ProperName
	Directive
	Preference

	// These come from the record, and are not stored with the rest.
	Extracted Traits = 1 << 14
	Assistant Traits = 1 << 15
)

// Item is what ranking knows of a memory without reading it.
type Item struct {
	At        int64 // when it was said, in microseconds
	Day       int32 // the same on the speaker's calendar, as by [Day]
	About     int32 // the first day that it speaks of
	Row, Rows int32 // its passages
	Speaker   int32 // an index into [Pool.Speakers]; 0 for none
	Length    int32 // in terms
	Novel     int32 // terms that no earlier memory has
	AboutDays uint16
	Traits    Traits
	Kind      Kind
}

func (item *Item) novelty() float32 { return float32(item.Novel) / float32(item.Length+2) }

// Day numbers the days of t's own calendar.
func Day(t time.Time) int32 {
	year, month, day := t.Date()
	return int32(time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Unix() / (24 * 60 * 60))
}

// TraitsOf reads the traits of a text.
func TraitsOf(s string) Traits {
	var traits Traits
	mark := func(trait Traits, has bool) {
		if has {
			traits |= trait
		}
	}
	mark(FirstPerson, text.FirstPerson(s))
	mark(Asks, text.Asks(s))
	mark(EndsInQuestion, strings.HasSuffix(s, "?") || strings.HasSuffix(s, "？"))
	mark(TimePhrase, text.HasTimePhrase(s))
	mark(PastTense, strings.ContainsAny(s, "了过"))
	mark(Directive, text.IsDirective(s))
	mark(Preference, containsAny(s, "我喜欢 我更喜欢 我最喜欢 我不喜欢 我讨厌 我偏好 我不吃"))
	subject := 0 // words left in which a verb belongs to "I" or "we"
	for w := range wordsOf(s) {
		word := s[w.Start:w.End]
		lower := strings.ToLower(word)
		mark(PastTense, subject > 0 && isPast(lower))
		mark(Preference, subject > 1 && among(lower, "prefer like love hate dislike enjoy avoid rather") || among(lower, "favorite favourite"))
		mark(Number, unicode.IsDigit(rune(word[0])) || among(lower, "two three four five six seven eight nine ten twice"))
		mark(ProperName, len(word) > 1 && word != lower && midSentence(s, w.Start) && !isVocative(s, w))
		if subject--; lower == "i" || lower == "we" || lower == "just" {
			subject = 3
		}
	}
	return traits
}

func isPast(word string) bool {
	return len(word) > 4 && strings.HasSuffix(word, "ed") || among(word,
		"went got had took made saw met bought found won lost ran did gave began came left wrote read been was were spent tried")
}
