package procedure

import (
	"strings"
	"unicode/utf8"
)

// head returns at most the first n bytes of s, in whole runes.
func head(s string, n int) string {
	if len(s) <= n {
		return s
	}
	for n > 0 && !utf8.RuneStart(s[n]) {
		n--
	}
	return s[:n]
}

// tail returns at most the last n bytes of s, from the start of a line if one is near.
func tail(s string, n int) string {
	if len(s) <= n {
		return s
	}
	s = s[len(s)-n:]
	if line := strings.IndexByte(s[:n/2], '\n'); line >= 0 {
		return s[line+1:]
	}
	for s != "" && !utf8.RuneStart(s[0]) {
		s = s[1:]
	}
	return s
}

// shorten keeps the head and tail of s, n bytes together, around a mark for the bytes that it cut.
func shorten(s string, n int, mark func(cut int) string) string {
	if len(s) <= n {
		return s
	}
	start, end := head(s, n/2), tail(s, n/2)
	return start + "\n" + mark(len(s)-len(start)-len(end)) + "\n" + end
}

// oneLine returns the start of s with no line breaks, so that it cannot pass for a line of the record.
func oneLine(s string, n int) string {
	s = strings.TrimSpace(s)
	start := head(s, n)
	line := strings.Join(strings.Fields(start), " ")
	if len(start) < len(s) {
		line += "…"
	}
	return line
}

// fenced puts s, unchanged, between fences that no line of it can close.
func fenced(s string) string {
	fence := strings.Repeat("`", max(longestRun(s, '`')+1, 3))
	if len(fence) > 8 {
		if tildes := max(longestRun(s, '~')+1, 3); tildes < len(fence) {
			fence = strings.Repeat("~", tildes)
		}
	}
	return fence + "\n" + s + "\n" + fence + "\n"
}

func longestRun(s string, c byte) (longest int) {
	for {
		start := strings.IndexByte(s, c)
		if start < 0 {
			return longest
		}
		rest := strings.TrimLeft(s[start:], string(c))
		longest, s = max(longest, len(s)-start-len(rest)), rest
	}
}
