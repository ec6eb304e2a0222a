package text

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// BlockTag names the element that wraps the memories that loci puts into a prompt.
const BlockTag = "loci-memory"

const privateTag = "private"

// hostTags wrap what a coding agent's host, and not the person, put into a message.
var hostTags = []string{
	privateTag, BlockTag, "system-reminder", "system_instruction", "claude-mem-context", "persisted-output",
	"command-name", "command-message", "command-args", "local-command-stdout", "local-command-stderr",
	"local-command-caveat", "bash-stdout", "bash-stderr", "user-prompt-submit-hook", "task-notification",
	"ide_opened_file", "ide_selection", "ide_diagnostics", "environment_context", "user_instructions", "hook_context",
}

// StripInjected removes loci's own context blocks, so that what was recalled is not
// stored again. Text with no whole block is returned unchanged.
func StripInjected(s string) string { return stripElements(s, []string{BlockTag}) }

// StripPrivate removes <private> spans, loci's own blocks and the wrappers that hosts
// add to a message. An unclosed <private> hides all that follows it.
func StripPrivate(s string) string { return stripElements(s, hostTags) }

func stripElements(s string, names []string) string {
	spans := findElements(s, names)
	if len(spans) == 0 {
		return s
	}
	var b strings.Builder
	from := 0
	for _, span := range spans {
		b.WriteString(s[from:span.Start])
		from = span.End
		// A block on lines of its own takes its line ending with it.
		if span.Start == 0 || s[span.Start-1] == '\n' {
			from = len(s) - len(strings.TrimPrefix(strings.TrimPrefix(s[from:], "\r"), "\n"))
		}
	}
	b.WriteString(s[from:])
	return strings.TrimSpace(b.String())
}

// findElements pairs each closing tag with the nearest open one of its name, so
// elements nest, and a tag that is only mentioned hides nothing.
func findElements(s string, names []string) []Span {
	var spans []Span
	var open map[string][]int
	for i := 0; ; {
		n := strings.IndexByte(s[i:], '<')
		if n < 0 {
			break
		}
		start := i + n
		i = start + 1
		name, closing, end := readTag(s, start)
		if !slices.Contains(names, name) {
			continue
		}
		if open == nil {
			open = map[string][]int{}
		}
		if stack := open[name]; !closing {
			open[name] = append(stack, start)
		} else if last := len(stack) - 1; last >= 0 {
			spans = append(spans, Span{stack[last], end})
			open[name] = stack[:last]
		}
	}
	for _, start := range open[privateTag] {
		// "<private key>", never closed, is a placeholder in prose.
		if _, _, end := readTag(s, start); !strings.EqualFold(s[start:end], "<private key>") {
			spans = append(spans, Span{start, len(s)})
			break
		}
	}
	return merge(spans)
}

// readTag reads the tag whose "<" is at start. The name is in lower case, and "" if this is no tag.
func readTag(s string, start int) (name string, closing bool, end int) {
	i := start + 1
	if closing = at(s, i) == '/'; closing {
		i++
	}
	nameEnd := skip(s, i, func(c byte) bool { return isLetter(c) || c == '-' || c == '_' })
	end = skip(s, nameEnd, func(c byte) bool { return c != '>' && c != '<' })
	if at(s, end) != '>' || end > nameEnd && !isSpace(s[nameEnd]) || s[end-1] == '/' {
		return "", false, 0
	}
	return lowerASCII(s[i:nameEnd]), closing, end + 1
}

// merge sorts spans and joins those that overlap.
func merge(spans []Span) []Span {
	slices.SortFunc(spans, func(a, b Span) int { return a.Start - b.Start })
	out := spans[:0]
	for _, span := range spans {
		if last := len(out) - 1; last >= 0 && span.Start < out[last].End {
			out[last].End = max(out[last].End, span.End)
		} else {
			out = append(out, span)
		}
	}
	return out
}

// Decode returns a file's content as text, without a byte-order mark. Anything but
// UTF-8 is an error that names the line.
func Decode(data []byte) (string, error) {
	// UTF-16 without a mark can be valid UTF-8, but is full of NULs, which text never holds.
	isText := func(b []byte) bool { return utf8.Valid(b) && bytes.IndexByte(b, 0) < 0 }
	if isText(data) {
		return strings.TrimPrefix(string(data), "\uFEFF"), nil
	}
	number := 1
	for line := range bytes.Lines(data) {
		if !isText(line) {
			break
		}
		number++
	}
	return "", fmt.Errorf("line %d is not UTF-8 text; save the file as UTF-8 and try again", number)
}
