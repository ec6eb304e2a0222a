package filter

import (
	"strings"
	"unicode"

	"github.com/loci/loci/internal/record"
)

// A name that is no field is a flat key: a key of the metadata, as in Mem0's
// open-source edition. So is a slip of the pen, and this file tells the two apart.

// misspeltField returns the field that a flat key was surely meant to be, or "".
func misspeltField(key string) string {
	key = letters(key)
	// One letter away from these two lie real keys, such as api_id.
	for _, name := range []string{"app_id", "run_id"} {
		if key == letters(name) {
			return name
		}
	}
	for _, name := range []string{"user_id", "agent_id", "memory_type", "memory_ids", "created_at", "updated_at", "expiration_date", "categories", "metadata"} {
		if withinOneSlip(key, letters(name)) {
			return name
		}
	}
	return ""
}

func letters(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || r == ' ' {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

// withinOneSlip reports whether at most one letter is missing, added, wrong or swapped with the next.
func withinOneSlip(a, b string) bool {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return len(a) <= 1 && len(b) <= 1 || len(a) == 2 && len(b) == 2 && a[0] == b[1] && a[1] == b[0]
}

// NegatedKeys returns the flat keys whose absence satisfies a condition, each with
// a test for its presence. If one is misspelt, its condition holds for every memory.
func (f *Filter) NegatedKeys() map[string]func(*record.Head) bool {
	keys := map[string]func(*record.Head) bool{}
	f.root.each(func(c *condition) {
		if c.flatKey != "" && c.negated {
			keys[c.flatKey] = (&condition{field: c.field, op: opExists, paths: c.paths}).holds
		}
	})
	return keys
}
