package extract

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"

	"github.com/loci/loci/internal/llm/answer"
	"github.com/loci/loci/memory"
)

// Fact is a fact from a reply, with every number in range.
type Fact struct {
	Text       string
	Sources    []int  // into Batch.Messages, ascending; never empty
	Date       string // YYYY-MM-DD, or empty
	Supersedes []int  // into Batch.Known, as are Related and Repeats
	Related    []int
	Repeats    int // -1 for none
	Categories []string
	Standing   bool
}

// Result is a checked reply.
type Result struct {
	Facts      []Fact
	Dropped    int  // facts that failed the checks
	Incomplete bool // the reply was cut off
}

// The ways in which a reply cannot be read. They quote none of it, as they are stored.
var (
	ErrUnreadable = errors.New(`the model's reply is not the JSON asked for, {"facts": [...]}`)
	ErrCutOff     = errors.New("the model's reply was cut off before its first fact: raise its output limit, or turn its reasoning off")
)

// Read checks a reply against the batch that it answers. Truncated says that the provider cut it off.
func (b *Batch) Read(reply string, truncated bool) (Result, error) {
	items, whole := findFacts(reply)
	if !whole && !truncated {
		// Comments and trailing commas are the slips that leave the meaning plain.
		start := max(strings.IndexAny(reply, "{["), 0)
		items, whole = findFacts(reply[:start] + string(pretty.Spec([]byte(reply[start:]))))
	}
	switch {
	case !whole && !truncated:
		return Result{}, ErrUnreadable
	case !whole && len(items) == 0:
		return Result{}, ErrCutOff
	}
	result := Result{Incomplete: truncated}
	for _, item := range items {
		if fact, ok := b.check(item); ok {
			result.Facts = append(result.Facts, fact)
		} else {
			result.Dropped++
		}
	}
	return result, nil
}

// findFacts returns the complete items of the reply's list of facts, and whether that list is whole.
func findFacts(reply string) (items []gjson.Result, whole bool) {
	reply = answer.Unfenced(answer.WithoutReasoning(reply))
	var best gjson.Result
	var loose []gjson.Result // facts that stand in no list
	broken := false
	for raw, ok := range answer.Values(reply) {
		value := gjson.Parse(raw)
		list := value.Get("facts")
		switch {
		case list.IsArray() || list.Raw == "null":
		case value.IsArray() && (value.Get("0.text").Exists() || raw == reply && !value.Get("0").Exists()):
			// A bare empty list counts only alone: in prose it may be anything.
			list = value
		case value.Get("text").Exists() && (value.Get("sources").Exists() || !ok):
			if broken = broken || !ok; ok {
				loose = append(loose, value)
			}
			continue
		default:
			continue
		}
		// A model may quote the empty shape beside its answer.
		if broken = broken || !ok; len(list.Raw) > len(best.Raw) {
			best, whole = list, ok
		}
	}
	if !best.Exists() {
		return loose, len(loose) > 0 && !broken
	}
	items = slices.DeleteFunc(best.Array(), func(item gjson.Result) bool { return !gjson.Valid(item.Raw) })
	return items, whole && (len(items) > 0 || !broken)
}

const (
	maxCategories = 5
	promptQuote   = 24 // bytes; a shorter fact may match the prompt by chance
)

func (b *Batch) check(item gjson.Result) (Fact, bool) {
	text := item.Get("text")
	fact := Fact{
		Text:       strings.TrimSpace(strings.ReplaceAll(strings.ToValidUTF8(text.Str, "\uFFFD"), "\x00", "")),
		Supersedes: places(item.Get("supersedes"), len(b.Known)),
		Repeats:    -1,
		Categories: b.categories(item.Get("categories")),
	}
	for _, n := range places(item.Get("sources"), len(b.Messages)) {
		if b.Counts(b.Messages[n]) {
			fact.Sources = append(fact.Sources, n)
		}
		fact.Standing = fact.Standing || b.Messages[n].Role == memory.RoleUser && item.Get("standing").Bool()
	}
	if len(fact.Sources) == 0 || len(fact.Text) > memory.MaxTextBytes || !strings.ContainsFunc(fact.Text, isWordy) ||
		len(fact.Text) >= promptQuote && strings.Contains(System(), fact.Text) {
		return Fact{}, false
	}
	superseded := func(n int) bool { return slices.Contains(fact.Supersedes, n) }
	// A fact cannot both restate and contradict another; of the two readings, this one loses no words.
	if repeats := places(item.Get("repeats"), len(b.Known)); len(repeats) > 0 && !superseded(repeats[0]) {
		fact.Repeats = repeats[0]
	}
	fact.Related = slices.DeleteFunc(places(item.Get("related"), len(b.Known)), superseded)
	date, _, _ := strings.Cut(strings.TrimSpace(item.Get("date").String()), "T")
	for _, layout := range []string{"2006-1-2", "2006-1", "2006"} {
		if day, err := time.Parse(layout, date); err == nil && day.Year() > 0 {
			fact.Date = day.Format(time.DateOnly)
			break
		}
	}
	return fact, true
}

func isWordy(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// places reads a number or a list of them, and keeps those below limit, ascending and once each.
func places(value gjson.Result, limit int) []int {
	var found []int
	for _, item := range value.Array() {
		if n, err := strconv.Atoi(item.String()); err == nil && n >= 0 && n < limit {
			found = append(found, n)
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// categories keeps the labels that are on the list, in the list's spelling.
func (b *Batch) categories(value gjson.Result) []string {
	allowed := DefaultCategories
	if len(b.Guide.Categories) > 0 {
		allowed = nil
		for _, category := range b.Guide.Categories {
			allowed = append(allowed, category.Name)
		}
	}
	var found []string
	for _, item := range value.Array() {
		i := slices.IndexFunc(allowed, func(name string) bool { return strings.EqualFold(name, strings.TrimSpace(item.Str)) })
		if i >= 0 && !slices.Contains(found, allowed[i]) && len(found) < maxCategories {
			found = append(found, allowed[i])
		}
	}
	return found
}
