package hooks

import (
	"fmt"
	"slices"
	"strings"

	"github.com/loci/loci/internal/text"
	"github.com/loci/loci/internal/wire"
	"github.com/loci/loci/memory"
)

const (
	resultTokens = 1000 // of one tool's result, or of one of its arguments
	// A checkpoint has the end of a session in full, up to fullRunBytes, and what came before in outline.
	fullRunBytes = 1 << 20
	thinTokens   = 40
	// A session too long for one record is cut at multiples of this, and each record holds two such parts at most.
	partMessages = 2000

	cutMark = "\n[…]\n"
)

// clean returns what a hook may store or send of a text. Masking comes before the
// cut, which could leave a credential unrecognisable, and holds even where the
// tenant has turned it off: nobody chose to save these words.
func clean(s string, tokens int) string {
	s, _ = text.Mask(text.StripPrivate(strings.ToValidUTF8(s, "\uFFFD")))
	return cutMiddle(strings.TrimSpace(s), tokens, cutMark)
}

// cutMiddle fits a text to about so many tokens, and keeps both its ends.
func cutMiddle(s string, tokens int, mark string) string {
	if len(text.Truncate(s, tokens)) == len(s) {
		return s
	}
	head := text.Truncate(s, tokens/2)
	return head + mark + strings.ToValidUTF8(s[max(len(s)-len(head), len(head)):], "")
}

// cleanRun is [clean] for an agent's run, tool use included. A later checkpoint
// replaces an earlier one only if it has as many steps, so those that do not fit
// are thinned rather than dropped.
func cleanRun(run []memory.Message) []memory.Message {
	if part := (len(run) - 1) / partMessages; part > 1 {
		task := memory.Message{Role: memory.RoleUser, Content: fmt.Sprintf("Part %d of a long session, which began: %s", part, run[0].Content)}
		run = append([]memory.Message{task}, run[(part-1)*partMessages:]...)
	}
	recalls := map[string]bool{}
	for _, m := range run {
		for _, call := range m.Calls {
			recalls[call.ID] = call.ID != "" && usesLoci(call)
		}
	}
	var kept []memory.Message
	size := 0
	for i, m := range slices.Backward(run) {
		words, arguments, thin := turnTokens, resultTokens, size > fullRunBytes && i > 0
		if thin {
			words, arguments = thinTokens, thinTokens
		}
		switch {
		case m.Role != memory.RoleTool:
			m.Content = clean(m.Content, words)
		case thin, recalls[m.CallID]: // a copy of what loci recalled would outlive a memory that is deleted
			m.Content = "(left out)"
		default:
			m.Content = clean(m.Content, resultTokens)
		}
		m.Calls = slices.Clone(m.Calls)
		for c := range m.Calls {
			m.Calls[c].Arguments = cleanArguments(m.Calls[c].Arguments, arguments)
			size += len(m.Calls[c].Arguments)
		}
		if size += len(m.Content); m.Content != "" || len(m.Calls) > 0 || m.Role == memory.RoleTool {
			kept = append(kept, m)
		}
	}
	slices.Reverse(kept)
	return kept
}

func usesLoci(call memory.ToolCall) bool {
	return strings.Contains(call.Name, "loci") ||
		contains(call.Arguments, "loci search ", "loci context ", "loci list", "loci get ", "loci history ", "loci tour", "loci tidy")
}

// cleanArguments looks inside JSON, where a tag or a credential may be escaped.
func cleanArguments(arguments string, tokens int) string {
	var fields memory.Metadata
	if fields.UnmarshalJSON([]byte(arguments)) != nil {
		return clean(arguments, tokens)
	}
	masked, count := text.MaskValue(map[string]any(fields))
	changed := count > 0
	var walk func(value any) any
	walk = func(value any) any {
		switch v := value.(type) {
		case string:
			if cleaned := clean(v, tokens); cleaned != strings.TrimSpace(v) {
				changed = true
				return cleaned
			}
		case map[string]any:
			for key := range v {
				v[key] = walk(v[key])
			}
		case []any:
			for i := range v {
				v[i] = walk(v[i])
			}
		}
		return value
	}
	if masked = walk(masked); changed {
		data, _ := wire.Marshal(masked) // it was read from JSON
		arguments = string(data)
	}
	return cutMiddle(arguments, 4*tokens, cutMark)
}
