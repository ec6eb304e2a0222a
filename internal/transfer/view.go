package transfer

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/loci/loci/internal/wire"
	"github.com/loci/loci/memory"
)

// A Markdown block shows a memory twice: exactly, in keys that Mem0's parser
// ignores, and as a view that this parser reads safely and people can edit.

// standardKeys are the keys of Mem0's own blocks, in their order.
var standardKeys = [...]string{"id", "created_at", "type", "confidence", "branch", "files", "categories"}

// isSpace is the whitespace of Mem0's parser, which is Python's.
func isSpace(r rune) bool { return unicode.IsSpace(r) || r >= 0x1c && r <= 0x1f }

func trim(s string) string { return strings.TrimFunc(s, isSpace) }

// isDelimiter reports whether Mem0's parser would cut the file at this line.
func isDelimiter(line string) bool { return strings.HasPrefix(line, "---") && trim(line[3:]) == "" }

// viewText returns a text as a block's body: with no delimiter, and as a parser would trim it.
func viewText(text string) string {
	view := trim(strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n"))
	if view == "" {
		return "(empty)"
	}
	if !strings.Contains(view, "---") {
		return view
	}
	lines := strings.Split(view, "\n")
	for i, line := range lines {
		if isDelimiter(line) {
			lines[i] = "----"
		}
	}
	return strings.Join(lines, "\n")
}

// viewValue returns the value of one of the standard keys.
func viewValue(m *memory.Memory, key string) string {
	var value any
	switch key {
	case "id":
		value = m.ID
	case "created_at":
		value = m.CreatedAt.UTC().Format(time.RFC3339Nano)
	case "categories":
		value = m.Categories
	default:
		value = m.Metadata[key]
	}
	var items []string
	switch list := value.(type) {
	case []string:
		items = list
	case []any:
		for _, item := range list {
			items = append(items, viewScalar(item))
		}
	default:
		return viewScalar(value)
	}
	views := make([]string, len(items))
	for i, item := range items {
		views[i] = strings.ReplaceAll(viewScalar(item), ",", "%2C")
	}
	return trim(strings.Join(views, ", "))
}

func viewScalar(value any) string {
	var view string
	switch v := value.(type) {
	case nil:
	case string:
		view = v
	case json.Number, bool:
		view = fmt.Sprint(v)
	default:
		encoded, _ := wire.Marshal(v) // the block's x_record reports what is not JSON
		view = string(encoded)
	}
	return trim(strings.Map(func(r rune) rune {
		if r >= '\n' && r <= '\r' || r >= 0x1c && r <= 0x1e || r == 0x85 || r == 0x2028 || r == 0x2029 {
			return ' '
		}
		return r
	}, view))
}
