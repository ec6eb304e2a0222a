package tokenizer

import (
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// readWordPiece does BERT's cleaning, splitting and matching in one pass, so that it can stop at the limit.
func (t *Tokenizer) readWordPiece(out *Tokens, text string) {
	for text != "" && !out.full() {
		if added := t.addedAt(text); added != nil {
			t.endWord(out)
			out.ids, text = append(out.ids, added.ID), text[len(added.Text):]
			continue
		}
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case t.Clean && isDropped(r):
		case t.SplitHan && isHan(r):
			t.endWord(out)
			t.decompose(out, r, text[:size])
			t.endWord(out)
		default:
			t.decompose(out, r, text[:size])
		}
		text = text[size:]
	}
	t.endWord(out)
}

// decompose adds r, whose bytes are encoded, without its accents if the model wants that.
func (t *Tokenizer) decompose(out *Tokens, r rune, encoded string) {
	if !t.StripAccents || r < utf8.RuneSelf {
		t.addRune(out, r)
		return
	}
	out.decomposed.InitString(norm.NFD, encoded)
	for !out.decomposed.Done() {
		for _, part := range string(out.decomposed.Next()) {
			if !unicode.Is(unicode.Mn, part) {
				t.addRune(out, part)
			}
		}
	}
}

func (t *Tokenizer) addRune(out *Tokens, r rune) {
	if t.Lowercase {
		if r == 'İ' { // the one letter whose lower case is two
			t.addRune(out, 'i')
			r = '\u0307'
		}
		r = unicode.ToLower(r)
	}
	alone := isPunctuation(r)
	if alone || unicode.IsSpace(r) {
		t.endWord(out)
		if !alone {
			return
		}
	}
	if out.runes++; out.runes <= t.MaxWordRunes {
		out.word = utf8.AppendRune(out.word, r)
	}
	if alone {
		t.endWord(out)
	}
}

// endWord covers the word with the longest pieces from the left. One that cannot be covered is unknown.
func (t *Tokenizer) endWord(out *Tokens) {
	word, tooLong, before := out.word, out.runes > t.MaxWordRunes, len(out.ids)
	out.word, out.runes = out.word[:0], 0
	for from := int32(0); len(word) > 0; from = t.continuation {
		longest, id := 0, int32(none)
		t.pieces.prefixes(from, word, func(size int, found int32) { longest, id = size, found })
		if id == none || tooLong {
			out.ids = append(out.ids[:before], t.Unknown)
			return
		}
		out.ids, word = append(out.ids, id), word[longest:]
	}
}

func isDropped(r rune) bool {
	if r <= unicode.MaxASCII {
		return unicode.IsControl(r) && r != '\t' && r != '\n' && r != '\r'
	}
	return r == utf8.RuneError || unicode.In(r, unicode.Cc, unicode.Cf, unicode.Co)
}

// isPunctuation counts ASCII's symbols too, as BERT does.
func isPunctuation(r rune) bool {
	return unicode.IsPunct(r) || r <= unicode.MaxASCII && unicode.IsSymbol(r)
}

// bertHan is the ideographs that Hugging Face's BERT normaliser sets apart.
var bertHan = &unicode.RangeTable{
	R16: []unicode.Range16{{Lo: 0x3400, Hi: 0x4dbf, Stride: 1}, {Lo: 0x4e00, Hi: 0x9fff, Stride: 1}, {Lo: 0xf900, Hi: 0xfaff, Stride: 1}},
	R32: []unicode.Range32{
		{Lo: 0x20000, Hi: 0x2a6df, Stride: 1}, {Lo: 0x2a700, Hi: 0x2b81f, Stride: 1},
		{Lo: 0x2b920, Hi: 0x2ceaf, Stride: 1}, {Lo: 0x2f800, Hi: 0x2fa1f, Stride: 1},
	},
}

func isHan(r rune) bool { return r >= 0x3400 && unicode.Is(bertHan, r) }
