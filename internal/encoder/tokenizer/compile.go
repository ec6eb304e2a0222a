package tokenizer

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/rangetable"

	"github.com/loci/loci/internal/encoder/flat"
)

// description is the part of tokenizer.json that decides the ids.
type description struct {
	AddedTokens []struct {
		ID                  int32
		Content             string
		Special, Normalized bool
		SingleWord          bool `json:"single_word"`
	} `json:"added_tokens"`
	Normalizer    *stage
	PreTokenizer  *stage        `json:"pre_tokenizer"`
	PostProcessor postProcessor `json:"post_processor"`
	Model         struct {
		Type         string
		Vocab        json.RawMessage
		UnknownToken string `json:"unk_token"`
		UnknownID    *int32 `json:"unk_id"`
		Continuation string `json:"continuing_subword_prefix"`
		MaxWordRunes int    `json:"max_input_chars_per_word"`
		ByteFallback bool   `json:"byte_fallback"`
	}
}

// stage is a normaliser or a pre-tokenizer.
type stage struct {
	Type                       string
	Normalizers, Pretokenizers []*stage
	Lowercase                  bool
	Clean                      bool   `json:"clean_text"`
	SplitHan                   bool   `json:"handle_chinese_chars"`
	StripAccents               *bool  `json:"strip_accents"`
	Charmap                    []byte `json:"precompiled_charsmap"`
	Pattern                    struct{ Regex string }
	Replacement                string
	AddPrefix                  *bool  `json:"add_prefix_space"`
	Prepend                    string `json:"prepend_scheme"`
}

func (s *stage) flatten() (stages []*stage) {
	if s == nil {
		return nil
	}
	if s.Type != "Sequence" {
		return []*stage{s}
	}
	for _, inner := range slices.Concat(s.Normalizers, s.Pretokenizers) {
		stages = append(stages, inner.flatten()...)
	}
	return stages
}

// Compile returns the tokenizer that a tokenizer.json describes in the form that Load reads. Its ids must be below
// vocabulary, and its token types below types. What it could not follow exactly is an error.
func Compile(data []byte, vocabulary, types int) ([]byte, error) {
	var d description
	if err := json.Unmarshal(data, &d); err != nil {
		return nil, err
	}
	t := &Tokenizer{}
	var pieces []piece
	var err error
	switch d.Model.Type {
	case "WordPiece":
		pieces, err = t.compileWordPiece(&d)
	case "Unigram":
		pieces, err = t.compileUnigram(&d)
	default:
		err = fmt.Errorf("the tokenizer is of type %q; WordPiece and Unigram are supported", d.Model.Type)
	}
	if err = cmp.Or(err, t.compileAdded(&d), t.compileTemplates(&d.PostProcessor)); err != nil {
		return nil, err
	}
	if err := t.checkIDs(pieces, vocabulary, types); err != nil {
		return nil, err
	}
	var compiled bytes.Buffer
	w := &flat.Writer{To: &compiled}
	w.PutJSON(t.settings)
	buildTrie(pieces).write(w)
	flat.Put(w, t.scores)
	flat.Put(w, t.charmap.units)
	flat.Put(w, t.charmap.replacements)
	flat.Put(w, knownLetters(pieces, t.Continuation))
	return compiled.Bytes(), w.Err
}

func unsupported(s *stage) error {
	return fmt.Errorf("the tokenizer's %s step is not supported", s.Type)
}

func (t *Tokenizer) compileWordPiece(d *description) ([]piece, error) {
	splits := false
	for _, s := range append(d.Normalizer.flatten(), d.PreTokenizer.flatten()...) {
		switch s.Type {
		case "BertNormalizer":
			t.Clean, t.SplitHan, t.Lowercase = s.Clean, s.SplitHan, s.Lowercase
			t.StripAccents = *cmp.Or(s.StripAccents, &s.Lowercase)
		case "BertPreTokenizer":
			splits = true
		default:
			return nil, unsupported(s)
		}
	}
	var vocab map[string]int32
	if err := json.Unmarshal(d.Model.Vocab, &vocab); err != nil {
		return nil, err
	}
	unknown, ok := vocab[d.Model.UnknownToken]
	if !ok || !splits || d.Model.MaxWordRunes <= 0 {
		return nil, errors.New("a WordPiece tokenizer needs a BertPreTokenizer, max_input_chars_per_word, and its unk_token in the vocabulary")
	}
	t.Unknown, t.Continuation, t.MaxWordRunes = unknown, d.Model.Continuation, d.Model.MaxWordRunes
	pieces := make([]piece, 0, len(vocab))
	for text, id := range vocab {
		pieces = append(pieces, piece{text, id})
	}
	return pieces, nil
}

func (t *Tokenizer) compileUnigram(d *description) ([]piece, error) {
	for _, s := range append(d.Normalizer.flatten(), d.PreTokenizer.flatten()...) {
		switch {
		case s.Type == "Precompiled":
			if err := t.charmap.parse(s.Charmap); err != nil {
				return nil, err
			}
		case s.Type == "Metaspace" && (s.AddPrefix == nil || *s.AddPrefix) && cmp.Or(s.Prepend, "always") == "always":
			t.WordMark, _ = utf8.DecodeRuneInString(s.Replacement)
		case s.Type == "WhitespaceSplit", s.Type == "Strip", s.Type == "Replace" && s.Pattern.Regex == " {2,}":
			// Runs of white space only part words here.
		default:
			return nil, unsupported(s)
		}
	}
	var vocab [][2]any
	if err := json.Unmarshal(d.Model.Vocab, &vocab); err != nil {
		return nil, err
	}
	if t.WordMark == 0 || d.Model.UnknownID == nil || d.Model.ByteFallback || len(vocab) == 0 {
		return nil, errors.New("a Unigram tokenizer needs a vocabulary, a Metaspace step and an unk_id, and no byte_fallback")
	}
	pieces := make([]piece, len(vocab))
	for id, entry := range vocab {
		text, isText := entry[0].(string)
		score, isScore := entry[1].(float64)
		if !isText || !isScore {
			return nil, fmt.Errorf("entry %d of the vocabulary is not a piece and a score", id)
		}
		pieces[id], t.scores, t.LongestPiece = piece{text, int32(id)}, append(t.scores, score), max(t.LongestPiece, len(text))
	}
	const unknownPenalty = 10
	t.Unigram, t.Unknown, t.UnknownScore = true, *d.Model.UnknownID, slices.Min(t.scores)-unknownPenalty
	return pieces, nil
}

func (c *charmap) parse(data []byte) error {
	if len(data) == 0 {
		return nil
	}
	if len(data) < 4 || uint64(binary.LittleEndian.Uint32(data)) > uint64(len(data)-4) {
		return errors.New("the precompiled_charsmap is cut short")
	}
	size := binary.LittleEndian.Uint32(data)
	c.units, c.replacements = make([]uint32, size/4), data[4+size:]
	_, err := binary.Decode(data[4:], binary.LittleEndian, c.units)
	return err
}

func (t *Tokenizer) compileAdded(d *description) error {
	for _, added := range d.AddedTokens {
		if added.Content == "" || added.SingleWord || added.Normalized && !added.Special {
			return fmt.Errorf("the added token %q is not supported: only ones that match the raw text are", added.Content)
		}
		t.Added = append(t.Added, addedToken{added.Content, added.ID})
	}
	slices.SortStableFunc(t.Added, func(a, b addedToken) int { return len(b.Text) - len(a.Text) })
	return nil
}

func (t *Tokenizer) checkIDs(pieces []piece, vocabulary, types int) error {
	ids := []int32{t.Unknown}
	for _, p := range pieces {
		ids = append(ids, p.id)
	}
	for _, added := range t.Added {
		ids = append(ids, added.ID)
	}
	for _, s := range slices.Concat(t.Single, t.Pair) {
		if ids = append(ids, s.ID); s.Type < 0 || int(s.Type) >= types {
			return fmt.Errorf("the tokenizer uses token type %d, but the model has %d", s.Type, types)
		}
	}
	if low, high := slices.Min(ids), slices.Max(ids); low < 0 || int(high) >= vocabulary {
		return fmt.Errorf("the tokenizer's ids run from %d to %d, but the model has %d", low, high, vocabulary)
	}
	return nil
}

// scriptPieces is how many pieces a vocabulary spends on a script that its model reads. English BERT's has
// at most 244 for any but Latin: stray letters, which keep foreign names from being unknown and mean nothing.
const scriptPieces = 400

// knownLetters returns a bit for each character of the scripts that the vocabulary covers in earnest.
func knownLetters(pieces []piece, continuation string) []byte {
	starts, seen := map[rune]int{}, map[string]bool{}
	for _, p := range pieces {
		text := strings.TrimLeftFunc(strings.TrimPrefix(p.text, continuation), unicode.IsSymbol)
		if r, _ := utf8.DecodeRuneInString(text); unicode.IsLetter(r) && !seen[text] {
			starts[r]++
			seen[text] = true
		}
	}
	const planes = 4 // later ones hold no letters
	known := make([]byte, planes<<16/8)
	for _, script := range unicode.Scripts {
		count := 0
		rangetable.Visit(script, func(r rune) { count += starts[r] })
		if count >= scriptPieces {
			rangetable.Visit(script, func(r rune) {
				if int(r/8) < len(known) {
					known[r/8] |= 1 << (r % 8)
				}
			})
		}
	}
	return known
}
