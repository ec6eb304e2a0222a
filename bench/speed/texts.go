package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"

	"github.com/clipperhouse/uax29/v2/sentences"
	"github.com/tidwall/gjson"
)

// The least lengths of texts, in bytes: a turn of a chat, and an assistant's long answer.
const shortText, longText = 100, 900

// language makes the sentences that texts and queries are put together from.
type language interface {
	statement(*rand.Rand) string
	question(*rand.Rand) string
}

// corpus is one kind of text.
type corpus struct {
	language
	name    string // such as english-short
	source  string // tells generated text from that of each file
	length  int
	chinese bool
}

// writer makes texts of a corpus, the same ones for the same seed, and never one twice.
type writer struct {
	corpus
	random *rand.Rand
	seen   map[string]bool
}

func (c corpus) writer(seed uint64) *writer {
	return &writer{c, rand.New(rand.NewPCG(seed, 1)), map[string]bool{}}
}

func (w *writer) text() string { return w.extend(w.statement(w.random), w.length) }

// line is a short text in any corpus.
func (w *writer) line() string { return w.extend(w.statement(w.random), shortText/2) }

func (w *writer) query() string {
	query := w.question(w.random)
	for tries := 0; w.seen[query] && tries < 20; tries++ {
		query = w.question(w.random)
	}
	return w.extend(query, 0)
}

func (w *writer) extend(text string, length int) string {
	for len(text) < length || w.seen[text] {
		if !w.chinese {
			text += " "
		}
		text += w.statement(w.random)
	}
	w.seen[text] = true
	return text
}

func pick(random *rand.Rand, from []string) string { return from[random.IntN(len(from))] }

// sample is a language drawn from the sentences of a file.
type sample struct{ statements, questions []string }

func (s *sample) statement(random *rand.Rand) string { return pick(random, s.statements) }
func (s *sample) question(random *rand.Rand) string  { return pick(random, s.questions) }

// readSample takes the sentences of a text file, or of every string in a JSON file.
func readSample(path string) (*sample, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	s := &sample{}
	if gjson.ValidBytes(data) {
		s.walk(gjson.ParseBytes(data))
	} else {
		s.take(string(data))
	}
	slices.Sort(s.statements)
	slices.Sort(s.questions)
	s.statements, s.questions = slices.Compact(s.statements), slices.Compact(s.questions)
	if len(s.statements) < 500 || len(s.questions) < 100 {
		return nil, fmt.Errorf("%s has %d statements and %d questions; at least 500 and 100 are needed", path, len(s.statements), len(s.questions))
	}
	return s, nil
}

func (s *sample) walk(value gjson.Result) {
	if value.Type != gjson.JSON {
		s.take(value.Str)
		return
	}
	for _, inner := range value.ForEach {
		s.walk(inner)
	}
}

func (s *sample) take(text string) {
	for split := sentences.FromString(text); split.Next(); {
		sentence := strings.TrimSpace(split.Value())
		ends := func(marks ...string) bool {
			return slices.ContainsFunc(marks, func(mark string) bool { return strings.HasSuffix(sentence, mark) })
		}
		switch {
		case len(sentence) < 15 || len(sentence) > 300:
		case ends("?", "？"):
			if len(sentence) >= 30 {
				s.questions = append(s.questions, sentence)
			}
		case ends(".", "!", "。", "！"):
			s.statements = append(s.statements, sentence)
		}
	}
}
