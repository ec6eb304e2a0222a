package pack

import (
	"regexp"
	"strings"
	"sync"
	"unicode"

	"github.com/loci/loci/internal/text"
)

var (
	// A host may wrap the block in a system tag of its own, and an unclosed
	// <private> would hide the rest of a prompt that comes back to be stored.
	tagOpening = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)<([\s\pZ\pC/]*(?:` + text.BlockTag + `|private\b|system[-_>]))`)
	})
	citation = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\[([[:xdigit:]]{8})\]`) })
)

// Wrap puts escaped lines, each with its line ending, in the element that [text.StripInjected] removes.
func Wrap(lines string) string {
	return "<" + text.BlockTag + ">\n" + lines + "</" + text.BlockTag + ">"
}

// Escape makes s unable to open or close a block, or to pass for a citation.
func Escape(s string) string {
	if strings.Contains(s, "<") {
		s = tagOpening().ReplaceAllString(s, "&lt;$1")
	}
	if strings.Contains(s, "[") {
		s = citation().ReplaceAllString(s, "($1)")
	}
	return s
}

// quote escapes s and marks each line after its first, so that none can pass for a line of the block.
func quote(s string) string {
	s = strings.Map(func(r rune) rune {
		switch {
		case strings.ContainsRune("\n\r\v\f\u0085\u2028\u2029", r):
			return '\n'
		case r != '\t' && unicode.IsControl(r), unicode.Is(unicode.Bidi_Control, r):
			return -1
		}
		return r
	}, s)
	var lines []string
	for line := range strings.SplitSeq(Escape(strings.TrimSpace(s)), "\n") {
		if strings.TrimSpace(line) != "" {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "\n| ")
}
