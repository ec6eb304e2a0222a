// Package tokenizer turns text into the token ids that Hugging Face's WordPiece and Unigram tokenizers give.
// Compile reads a tokenizer.json once; Load uses the result in place, whatever the vocabulary's size.
package tokenizer

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/loci/loci/internal/encoder/flat"
)

// settings is the part of a compiled tokenizer that is not an array.
type settings struct {
	Unigram      bool
	Unknown      int32
	Added        []addedToken // longest first
	Single, Pair []slot

	// WordPiece
	Clean, SplitHan, StripAccents, Lowercase bool
	Continuation                             string
	MaxWordRunes                             int

	// Unigram
	WordMark     rune
	UnknownScore float64
	LongestPiece int
}

// addedToken is found in the raw text, before anything else.
type addedToken struct {
	Text string
	ID   int32
}

// slot is one place in the template of an input: a text, or a fixed token.
type slot struct {
	Text     int // 1 or 2, or 0 for a fixed token
	ID, Type int32
}

// Tokenizer is safe for concurrent use.
type Tokenizer struct {
	settings
	pieces       trie
	scores       []float64
	charmap      charmap
	known        []byte // a bit for each letter of a script that the model reads
	addedStarts  [256]bool
	continuation int32 // the node below which a word's later pieces lie
}

// Load reads what Compile returned, and shares its memory.
func Load(compiled []byte) (*Tokenizer, error) {
	t, r := &Tokenizer{}, &flat.Reader{Data: compiled}
	r.GetJSON(&t.settings)
	t.pieces = loadTrie(r)
	t.scores = flat.Get[float64](r)
	t.charmap = charmap{flat.Get[uint32](r), flat.Get[byte](r)}
	t.known = flat.Get[byte](r)
	if r.Err != nil {
		return nil, r.Err
	}
	t.continuation = t.pieces.find(t.Continuation)
	for _, added := range t.Added {
		t.addedStarts[added.Text[0]] = true
	}
	return t, nil
}

// Tokens collects inputs end to end. It holds the tokenizer's scratch space too, so that one that is reused
// allocates nothing.
type Tokens struct {
	IDs, Types []int32

	texts      [2][]int32
	ids        []int32 // of the text being read
	limit      int
	word       []byte
	runes      int // in word
	lattice    []step
	decomposed norm.Iter
}

// Reset empties t and keeps its memory.
func (t *Tokens) Reset() { t.IDs, t.Types = t.IDs[:0], t.Types[:0] }

func (t *Tokens) full() bool { return len(t.ids) >= t.limit }

// Encode appends text to out, with the model's special tokens, cut to limit tokens in all.
// It reads little further than that takes.
func (t *Tokenizer) Encode(out *Tokens, text string, limit int) {
	t.read(out, 0, text, limit-(len(t.Single)-1))
	out.fill(t.Single)
}

// EncodePair appends two texts as one input of at most limit tokens. The longer gives way first.
func (t *Tokenizer) EncodePair(out *Tokens, first, second string, limit int) {
	room := max(limit-(len(t.Pair)-2), 0)
	t.read(out, 0, first, room)
	t.read(out, 1, second, room)
	short, long := &out.texts[0], &out.texts[1]
	if len(*short) > len(*long) {
		short, long = long, short
	}
	if len(*short)+len(*long) > room {
		*short = (*short)[:min(len(*short), room/2)]
		*long = (*long)[:room-len(*short)]
	}
	out.fill(t.Pair)
}

func (t *Tokens) fill(template []slot) {
	for _, s := range template {
		if s.Text == 0 {
			t.IDs = append(t.IDs, s.ID)
		} else {
			t.IDs = append(t.IDs, t.texts[s.Text-1]...)
		}
		for len(t.Types) < len(t.IDs) {
			t.Types = append(t.Types, s.Type)
		}
	}
}

// read leaves up to limit tokens of text in out.texts[which].
func (t *Tokenizer) read(out *Tokens, which int, text string, limit int) {
	out.ids, out.limit, out.word, out.runes = out.texts[which][:0], max(limit, 0), out.word[:0], 0
	if t.Unigram {
		t.readUnigram(out, text)
	} else {
		t.readWordPiece(out, text)
	}
	out.texts[which] = out.ids[:min(len(out.ids), out.limit)]
}

// addedAt returns the added token that text starts with, or nil.
func (t *Tokenizer) addedAt(text string) *addedToken {
	if !t.addedStarts[text[0]] {
		return nil
	}
	for i := range t.Added {
		if strings.HasPrefix(text, t.Added[i].Text) {
			return &t.Added[i]
		}
	}
	return nil
}

// Reads returns the share of text's letters that are in scripts which the model reads, or 1 if it has none.
func (t *Tokenizer) Reads(text string) float32 {
	var letters, known int
	for _, r := range text {
		if unicode.IsLetter(r) && (r <= unicode.MaxASCII || !unicode.Is(unicode.Lm, r)) { // modifiers belong to no one script
			letters++
			if int(r/8) < len(t.known) {
				known += int(t.known[r/8] >> (r % 8) & 1)
			}
		}
	}
	if letters == 0 {
		return 1
	}
	return float32(known) / float32(letters)
}
