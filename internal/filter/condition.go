package filter

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/memory"
)

// field is what a condition looks at, from the cheapest to test to the dearest.
type field uint8

const (
	fieldUser field = iota
	fieldApp
	fieldAgent
	fieldRun
	fieldType
	fieldPinned
	fieldCreated
	fieldUpdated
	fieldStored
	fieldID
	fieldRole
	fieldName
	fieldExpires
	fieldCategories
	fieldMetadata
	fieldText
)

type fieldSet uint32

const (
	ownerSet  = fieldSet(1)<<fieldType - 1
	allFields = ^fieldSet(0)
)

// ownerFields are in the order in which they decide a memory's partition.
var ownerFields = [...]field{fieldUser, fieldApp, fieldAgent, fieldRun}

func (f field) set() fieldSet { return 1 << f }
func (f field) isOwner() bool { return f <= fieldRun }
func (f field) isTime() bool  { return f >= fieldCreated && f <= fieldStored || f == fieldExpires }

// of returns the place of an owner field in o.
func (f field) of(o *memory.Owner) *string {
	switch f {
	case fieldUser:
		return &o.User
	case fieldApp:
		return &o.App
	case fieldAgent:
		return &o.Agent
	}
	return &o.Run
}

// op is a positive test. Equality is opIn with one value; ne and nin are its negation.
type op uint8

const (
	opIn op = iota
	opExists
	opContains
	opContainsFold
	opGreater
	opAtLeast
	opLess
	opAtMost
)

// condition is one test of one field.
type condition struct {
	field      field
	op         op
	negated    bool
	namesOwner bool     // it says positively whose memories are meant
	paths      []string // where to look in the metadata; the first that exists counts
	flatKey    string   // the name, if it is no field and was not written under metadata
	zone       *time.Location

	// The operands, by kind. A range has one number or one span.
	text     string              // the needle, or the last string added
	strings  map[string]struct{} // equal strings
	numbers  map[float64][]string
	literals []string // true, false, objects and arrays, as stored JSON
	spans    []span
	bound    number
}

func (c *condition) namesUser() bool { return c.namesOwner && c.field == fieldUser }

func (c *condition) addString(s string) {
	if c.strings == nil {
		c.strings = map[string]struct{}{}
	}
	c.text, c.strings[s] = s, struct{}{}
}

// holds ignores c.negated.
func (c *condition) holds(h *record.Head) bool {
	var s string
	switch c.field {
	case fieldUser, fieldApp, fieldAgent, fieldRun:
		s = *c.field.of(&h.Owner)
	case fieldType:
		s = string(h.Type)
	case fieldID:
		s = h.ID
	case fieldText:
		s = h.Text
	case fieldRole:
		s = h.Role
	case fieldName:
		s = h.Name
	case fieldPinned:
		return c.op == opExists || slices.Contains(c.literals, boolText(h.Flags&record.Pinned != 0))
	case fieldCreated:
		return c.holdsTime(h.CreatedAt)
	case fieldStored:
		return c.holdsTime(h.StoredAt)
	case fieldUpdated:
		if h.UpdatedAt == record.Never {
			return c.holdsTime(h.StoredAt)
		}
		return c.holdsTime(h.UpdatedAt)
	case fieldExpires:
		s = h.ExpiresOn
	case fieldCategories:
		for category := range h.Categories.All() {
			if c.holdsString(category) {
				return true
			}
		}
		return false
	}
	if s != "" {
		return c.holdsString(s)
	}
	// In Mem0's open-source edition a role or a name may have come as metadata, so they have paths too.
	for _, path := range c.paths {
		if v := gjson.Get(h.Metadata, path); v.Exists() {
			return c.holdsJSON(&v)
		}
	}
	return false
}

func boolText(b bool) string {
	if b {
		return "true"
	}
	return "false"
}

func (c *condition) holdsString(s string) bool {
	switch c.op {
	case opExists:
		return true
	case opContains:
		return strings.Contains(s, c.text)
	case opContainsFold:
		return containsFold(s, c.text)
	case opIn:
		if len(c.strings) == 1 {
			if s == c.text {
				return true
			}
		} else if _, found := c.strings[s]; found {
			return true
		}
	}
	if len(c.spans) == 0 {
		return false
	}
	t, ok := parseTime(s, c.zone)
	return ok && c.holdsTime(t.UnixMicro())
}

func (c *condition) holdsTime(t int64) bool {
	if c.op == opExists {
		return true
	}
	for _, s := range c.spans {
		if c.accepts(s.compare(t)) {
			return true
		}
	}
	return false
}

// accepts judges the result of comparing a stored value with the operand.
func (c *condition) accepts(order int) bool {
	switch c.op {
	case opGreater:
		return order > 0
	case opAtLeast:
		return order >= 0
	case opLess:
		return order < 0
	case opAtMost:
		return order <= 0
	}
	return order == 0
}

// holdsJSON tests a metadata value. A list passes if any of its items does.
func (c *condition) holdsJSON(v *gjson.Result) bool {
	if c.op == opExists {
		return v.Type != gjson.Null
	}
	if !v.IsArray() {
		return c.holdsItem(v)
	}
	found := slices.Contains(c.literals, v.Raw)
	v.ForEach(func(_, item gjson.Result) bool {
		switch {
		case item.Type == gjson.String && c.op == opContains:
			found = item.Str == c.text // a list of tags contains "go" only if that is one of them
		case item.Type == gjson.String && c.op == opContainsFold:
			found = strings.EqualFold(item.Str, c.text)
		default:
			found = found || c.holdsItem(&item)
		}
		return !found
	})
	return found
}

func (c *condition) holdsItem(v *gjson.Result) bool {
	switch {
	case v.Type == gjson.String:
		return c.holdsString(v.Str)
	case v.Type != gjson.Number:
		return slices.Contains(c.literals, v.Raw)
	case c.bound.raw != "":
		return c.accepts(number{v.Num, v.Raw}.compare(c.bound))
	}
	for _, raw := range c.numbers[v.Num] {
		if (number{v.Num, v.Raw}).compare(number{v.Num, raw}) == 0 {
			return true
		}
	}
	return false
}

// number is a JSON number with its digits, which tell apart the integers that a float64 cannot.
type number struct {
	value float64
	raw   string
}

func (a number) compare(b number) int {
	if a.value != b.value || a.value == 0 || strings.ContainsAny(a.raw, ".eE") || strings.ContainsAny(b.raw, ".eE") {
		return cmp.Compare(a.value, b.value)
	}
	order := cmp.Or(cmp.Compare(len(a.raw), len(b.raw)), strings.Compare(a.raw, b.raw))
	if a.value < 0 {
		return -order
	}
	return order
}

// containsFold is strings.Contains on the lower case of s, without making that. The needle is in lower case.
func containsFold(s, needle string) bool {
	first, _ := utf8.DecodeRuneInString(needle)
	for i, r := range s {
		if unicode.ToLower(r) == first && hasPrefixFold(s[i:], needle) {
			return true
		}
	}
	return false
}

func hasPrefixFold(s, prefix string) bool {
	for _, want := range prefix {
		r, n := utf8.DecodeRuneInString(s)
		if n == 0 || unicode.ToLower(r) != want {
			return false
		}
		s = s[n:]
	}
	return true
}
