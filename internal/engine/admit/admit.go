// Package admit checks and masks what callers send, before anything is stored,
// logged or shown to a model. Adds, edits and imports all pass through it.
package admit

import (
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/internal/text"
	"github.com/loci/loci/memory"
)

const maxCategories = 200

// Gate admits the parts of one request. It keeps the first error, so that
// callers pass every part through it and check Err once.
type Gate struct {
	KeepSecrets bool
	Masked      int // credentials masked so far
	Bytes       int // of text so far
	Err         error
}

// Fail keeps err, if it is the first.
func (g *Gate) Fail(err error) {
	if g.Err == nil {
		g.Err = err
	}
}

// Text admits a text that may be empty; field names it in errors.
func (g *Gate) Text(field, s string) string {
	switch g.Bytes += len(s); {
	case g.Err != nil || s == "":
	case len(s) > memory.MaxTextBytes:
		g.Err = memory.Errorf(memory.ErrTooLarge, "%s is %d bytes long; the limit is %d", field, len(s), memory.MaxTextBytes)
	case !utf8.ValidString(s):
		g.Err = memory.Invalidf("%s is not valid UTF-8", field)
	case !g.KeepSecrets:
		masked, count := text.Mask(s)
		g.Masked += count
		return masked
	}
	return s
}

// Statement admits a text that must say something.
func (g *Gate) Statement(field, s string) string {
	if strings.TrimSpace(s) == "" {
		g.Fail(memory.Invalidf("%s is empty", field))
	}
	return g.Text(field, s)
}

// Metadata admits metadata, and returns a copy in the form in which it is read back.
func (g *Gate) Metadata(metadata memory.Metadata) memory.Metadata {
	if g.Err != nil || len(metadata) == 0 {
		return nil
	}
	encoded, err := record.MetadataJSON(metadata)
	var decoded memory.Metadata
	switch {
	case err != nil:
		g.Err = err
	case len(encoded) > memory.MaxMetadataBytes:
		g.Err = memory.Errorf(memory.ErrTooLarge, "metadata is %d bytes as JSON; the limit is %d", len(encoded), memory.MaxMetadataBytes)
	case decoded.UnmarshalJSON([]byte(encoded)) != nil || depth(map[string]any(decoded)) > memory.MaxMetadataDepth:
		g.Err = memory.Invalidf("metadata is nested more than %d levels deep", memory.MaxMetadataDepth)
	case !g.KeepSecrets:
		masked, count := text.MaskValue(map[string]any(decoded))
		g.Masked += count
		return masked.(map[string]any)
	}
	return decoded
}

func depth(value any) (deepest int) {
	switch value := value.(type) {
	case map[string]any:
		for _, item := range value {
			deepest = max(deepest, depth(item))
		}
	case []any:
		for _, item := range value {
			deepest = max(deepest, depth(item))
		}
	default:
		return 0
	}
	return deepest + 1
}

// Label admits a short name that may be empty, such as a speaker's.
func (g *Gate) Label(field, s string) string {
	g.Fail(memory.ValidateID(field, s))
	return g.Text(field, s)
}

// Categories admits a memory's categories.
func (g *Gate) Categories(names []string) (admitted []string) {
	if len(names) > maxCategories {
		g.Fail(memory.Invalidf("there are %d categories; the limit is %d", len(names), maxCategories))
		return nil
	}
	for _, name := range names {
		if len(name) > memory.MaxIDBytes {
			g.Fail(memory.Invalidf("a category is %d bytes long; the limit is %d", len(name), memory.MaxIDBytes))
		}
		admitted = append(admitted, g.Statement("a category", name))
	}
	return admitted
}

// Day admits a date, or none.
func (g *Gate) Day(field, day string) string {
	if _, err := time.Parse(time.DateOnly, day); day != "" && err != nil {
		g.Fail(memory.Invalidf("%s must be a date as YYYY-MM-DD, not %.40q", field, day))
	}
	return day
}

// Time admits a time, or none, at the precision that is stored. It keeps its zone.
func (g *Gate) Time(field string, t time.Time) time.Time {
	if year := t.UTC().Year(); !t.IsZero() && (year < 1000 || year > 9000) {
		g.Fail(memory.Invalidf("%s falls in the year %d", field, year))
	}
	return t.Truncate(time.Microsecond)
}

// Guide admits guidance for extraction.
func (g *Gate) Guide(guide memory.Guide) memory.Guide {
	before := g.Bytes
	guide.Instructions = g.Text("custom_instructions", guide.Instructions)
	guide.AgentInstructions = g.Text("agent_custom_instructions", guide.AgentInstructions)
	guide.Includes, guide.Excludes = g.Text("includes", guide.Includes), g.Text("excludes", guide.Excludes)
	if guide.Roles != "" && guide.Roles != memory.RoleUser && guide.Roles != memory.RolesBoth {
		g.Fail(memory.Invalidf("roles must be %q or %q, not %.40q", memory.RoleUser, memory.RolesBoth, guide.Roles))
	}
	var names []string
	for _, category := range guide.Categories {
		names = append(names, category.Name)
	}
	var categories []memory.Category
	for i, name := range g.Categories(names) {
		categories = append(categories, memory.Category{Name: name, Description: g.Text("a category's description", guide.Categories[i].Description)})
	}
	guide.Categories = categories
	if g.Bytes-before > memory.MaxGuideBytes {
		g.Fail(memory.Errorf(memory.ErrTooLarge, "the instructions and categories are %d bytes long; the limit is %d", g.Bytes-before, memory.MaxGuideBytes))
	}
	return guide
}

// TurnDays returns for how many days a keep_turns setting keeps turns, or 0 if age does not erase them.
func TurnDays(keepTurns string) (int, error) {
	if keepTurns == "" || keepTurns == memory.KeepForever || keepTurns == memory.KeepUntilExtracted {
		return 0, nil
	}
	days, err := strconv.Atoi(strings.TrimSuffix(keepTurns, "d"))
	if err != nil || days < 1 || days > 36500 {
		return 0, memory.Invalidf("keep_turns must be %q, %q or a number of days such as \"30d\", not %.40q", memory.KeepForever, memory.KeepUntilExtracted, keepTurns)
	}
	return days, nil
}

// MaskedNotice tells the caller that credentials were masked, if any were.
func MaskedNotice(count int) []string {
	if count == 0 {
		return nil
	}
	return []string{"credentials masked before storing: " + strconv.Itoa(count)}
}
