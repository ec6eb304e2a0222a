package text

import (
	"strconv"
	"strings"
)

// cursor reads a lower-case text. A method that fails leaves it where it was, and a copy is a bookmark.
type cursor struct {
	s string
	i int
}

func (c *cursor) rest() string { return c.s[c.i:] }

// next returns where the next word or number starts: after a few spaces, or a hyphen.
func (c *cursor) next() int {
	if at(c.s, c.i) == '-' && isLetter(at(c.s, c.i+1)) {
		return c.i + 1
	}
	return skip(c.s[:min(len(c.s), c.i+4)], c.i, isBlank)
}

// peek returns the next word, or "".
func (c *cursor) peek() string {
	start := c.next()
	return c.s[start:skip(c.s, start, isLetter)]
}

// take moves past the next word.
func (c *cursor) take() { c.i = c.next() + len(c.peek()) }

// word moves past the next word if it is in a list that spaces separate.
func (c *cursor) word(list string) bool {
	found := among(c.peek(), list)
	if found {
		c.take()
	}
	return found
}

// phrase moves past the first of the phrases that comes next as whole words.
func (c *cursor) phrase(phrases ...string) bool {
	start := c.next()
	for _, p := range phrases {
		if strings.HasPrefix(c.s[start:], p) && !isLetter(at(c.s, start+len(p))) {
			c.i = start + len(p)
			return true
		}
	}
	return false
}

// text moves past the first item of a list that comes next, whatever follows it.
func (c *cursor) text(list string) bool { return c.pick(list) >= 0 }

// pick is text that returns the item's place in the list, or -1.
func (c *cursor) pick(list string) int {
	start := skip(c.s[:min(len(c.s), c.i+4)], c.i, isBlank)
	place := 0
	for item := range strings.SplitSeq(list, " ") {
		if strings.HasPrefix(c.s[start:], item) {
			c.i = start + len(item)
			return place
		}
		place++
	}
	return -1
}

// digits reads a number of between fewest and most digits.
func (c *cursor) digits(fewest, most int) (int, bool) {
	start := c.next()
	end := skip(c.s, start, isDigit)
	if end-start < fewest || end-start > most {
		return 0, false
	}
	n, err := strconv.Atoi(c.s[start:end])
	c.i = end
	return n, err == nil
}
