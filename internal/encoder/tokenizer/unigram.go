package tokenizer

import (
	"bytes"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/clipperhouse/uax29/v2/graphemes"
)

// charmap is SentencePiece's table of replacements: a double-array trie into strings that end in a zero.
type charmap struct {
	units        []uint32
	replacements []byte
}

// lookup returns the replacement of the shortest key that text starts with, as Hugging Face does.
func (c *charmap) lookup(text string) ([]byte, bool) {
	if len(c.units) == 0 {
		return nil, false
	}
	offset := func(unit uint32) uint32 { return unit >> 10 << (unit & (1 << 9) >> 6) }
	size := uint32(len(c.units))
	node := offset(c.units[0])
	for i := 0; i < len(text) && text[i] != 0; i++ {
		if node ^= uint32(text[i]); node >= size || c.units[node]&(1<<31|0xff) != uint32(text[i]) {
			break
		}
		unit := c.units[node]
		if node ^= offset(unit); unit&(1<<8) != 0 && node < size {
			start := min(c.units[node]&^(1<<31), uint32(len(c.replacements)))
			replacement, _, _ := bytes.Cut(c.replacements[start:], []byte{0})
			return replacement, true
		}
	}
	return nil, false
}

func (t *Tokenizer) readUnigram(out *Tokens, text string) {
	for text != "" && !out.full() {
		// The text between added tokens is normalised apart, and is found as it is needed.
		end, clusters := 0, graphemes.FromString(text)
		var added *addedToken
		for added == nil && !out.full() && clusters.Next() {
			cluster := clusters.Value()
			for i := range len(cluster) {
				if added = t.addedAt(text[end+i:]); added != nil {
					cluster = cluster[:i]
					break
				}
			}
			t.normalize(out, cluster)
			end += len(cluster)
		}
		t.segment(out)
		if added == nil {
			return
		}
		out.ids, text = append(out.ids, added.ID), text[end+len(added.Text):]
	}
}

// normalize replaces a short cluster as a whole if it can, and otherwise character by character.
func (t *Tokenizer) normalize(out *Tokens, cluster string) {
	const longestWhole = 5
	for whole := len(cluster) <= longestWhole; cluster != "" && !out.full(); whole = false {
		r, size := utf8.DecodeRuneInString(cluster)
		if whole {
			if replacement, ok := t.charmap.lookup(cluster); ok {
				t.addAll(out, replacement)
				return
			}
		}
		if replacement, ok := t.charmap.lookup(cluster[:size]); ok {
			t.addAll(out, replacement)
		} else {
			t.addToWord(out, r)
		}
		cluster = cluster[size:]
	}
}

func (t *Tokenizer) addAll(out *Tokens, text []byte) {
	for _, r := range string(text) {
		t.addToWord(out, r)
	}
}

func (t *Tokenizer) addToWord(out *Tokens, r rune) {
	space := unicode.IsSpace(r)
	if space || r == t.WordMark {
		t.segment(out)
		if space {
			return
		}
	} else if out.runes == 0 {
		out.word = utf8.AppendRune(out.word, t.WordMark)
	}
	out.word, out.runes = utf8.AppendRune(out.word, r), out.runes+1
	// Text with no spaces is cut once even the longest pieces would fill the input well before the cut.
	const margin = 16
	if len(out.word) > (out.limit-len(out.ids)+margin)*t.LongestPiece {
		t.segment(out)
		out.runes = 1
	}
}

// step is the last piece of the best way to reach a place in a word.
type step struct {
	score   float64
	from    int32
	id      int32
	reached bool
}

// segment ends the word with its likeliest pieces. Unknown characters in a row become one token.
func (t *Tokenizer) segment(out *Tokens) {
	word := out.word
	out.word, out.runes = out.word[:0], 0
	out.lattice = slices.Grow(out.lattice[:0], len(word)+1)[:len(word)+1]
	best := out.lattice
	clear(best)
	for at := 0; at < len(word); {
		offer := func(size int, id int32, score float64) {
			if to := &best[at+size]; !to.reached || best[at].score+score > to.score {
				*to = step{best[at].score + score, int32(at), id, true}
			}
		}
		_, runeSize := utf8.DecodeRune(word[at:])
		known := false
		t.pieces.prefixes(0, word[at:], func(size int, id int32) {
			offer(size, id, t.scores[id])
			known = known || size == runeSize
		})
		if !known {
			offer(runeSize, t.Unknown, t.UnknownScore)
		}
		at += runeSize
	}
	before := len(out.ids)
	for at := int32(len(word)); at > 0; at = best[at].from {
		if id := best[at].id; id != t.Unknown || len(out.ids) == before || out.ids[len(out.ids)-1] != id {
			out.ids = append(out.ids, id)
		}
	}
	slices.Reverse(out.ids[before:])
}
