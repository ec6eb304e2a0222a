// Package extract writes the prompt that draws facts from a conversation, and
// checks the reply. It does no I/O.
package extract

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/memory"
)

// Purpose tags the model calls that extract facts.
const Purpose = "extract"

//go:embed system.txt
var system string

// DefaultCategories are Mem0's, so that filters written for it keep working.
var DefaultCategories = []string{
	"personal_details", "family", "professional_details", "sports", "travel", "food", "music", "health",
	"technology", "hobbies", "fashion", "entertainment", "milestones", "user_preferences", "misc",
}

// System returns the system prompt. It never varies, so that providers cache it.
var System = sync.OnceValue(func() string {
	return strings.Replace(strings.TrimSpace(system), "CATEGORIES", strings.Join(DefaultCategories, ", "), 1)
})

const numbers = `{"type":"array","items":{"type":"integer"}}`

// Schema is the reply's JSON Schema, in the subset that strict providers take.
const Schema = `{"type":"object","properties":{"facts":{"type":"array","items":{"type":"object","properties":{` +
	`"text":{"type":"string"},"sources":` + numbers + `,"date":{"type":["string","null"]},` +
	`"supersedes":` + numbers + `,"related":` + numbers + `,"repeats":{"type":["integer","null"]},` +
	`"categories":{"type":"array","items":{"type":"string"}},"standing":{"type":"boolean"}},` +
	`"required":["text","sources","date","supersedes","related","repeats","categories","standing"],` +
	`"additionalProperties":false}}},"required":["facts"],"additionalProperties":false}`

// Message is a turn, or one piece of a long one.
type Message struct {
	Role string `json:"role"`
	Name string `json:"name,omitempty"`
	Text string `json:"text"`
}

// Known is a fact that is already held.
type Known struct {
	Text string `json:"text"`
	Date string `json:"date"` // the day that it was said
}

// Batch is what one model call is shown. The reply refers to Messages and Known by their place.
type Batch struct {
	Day      time.Time // when the messages were said, on the speaker's clock
	Earlier  []Message // oldest first; only the end is shown
	Known    []Known
	Messages []Message
	Guide    memory.Guide // see [GuideFor]
	Again    bool         // the last reply to it could not be read
}

// Counts reports whether facts may be drawn from a message.
func (b *Batch) Counts(m Message) bool {
	return m.Role == memory.RoleUser || b.Guide.Roles != memory.RoleUser
}

// GuideFor returns the guide for an owner's conversation: the add's own, filled in from the tenant's.
func GuideFor(owner memory.Owner, add, tenant memory.Guide) memory.Guide {
	g := memory.Guide{
		Instructions:      cmp.Or(add.Instructions, tenant.Instructions),
		AgentInstructions: cmp.Or(add.AgentInstructions, tenant.AgentInstructions),
		Includes:          cmp.Or(add.Includes, tenant.Includes),
		Excludes:          cmp.Or(add.Excludes, tenant.Excludes),
		Roles:             cmp.Or(add.Roles, tenant.Roles),
		Categories:        add.Categories,
	}
	if len(g.Categories) == 0 {
		g.Categories = tenant.Categories
	}
	switch {
	case owner.Agent == "":
		g.AgentInstructions = ""
	case owner.User == "":
		g.Instructions, g.AgentInstructions = cmp.Or(g.AgentInstructions, g.Instructions), ""
	}
	return g
}

// Prompt returns the last message of the call. It is one JSON object, so that users' text stays data.
func (b *Batch) Prompt() string {
	type numberedMessage struct {
		N int `json:"n"`
		Message
	}
	type numberedKnown struct {
		N int `json:"n"`
		Known
	}
	// What changes least comes first, to lengthen the prefix that providers cache.
	prompt := struct {
		Instructions      string            `json:"instructions,omitempty"`
		AgentInstructions string            `json:"assistant_instructions,omitempty"`
		Includes          string            `json:"includes,omitempty"`
		Excludes          string            `json:"excludes,omitempty"`
		Categories        []memory.Category `json:"categories,omitempty"`
		Roles             string            `json:"roles,omitempty"`
		Day               string            `json:"observation_date"`
		Weekday           string            `json:"observation_weekday"`
		Earlier           []Message         `json:"earlier"`
		Known             []numberedKnown   `json:"known"`
		Messages          []numberedMessage `json:"messages"`
		Reminder          string            `json:"reminder,omitempty"`
	}{
		b.Guide.Instructions, b.Guide.AgentInstructions, b.Guide.Includes, b.Guide.Excludes, b.Guide.Categories, b.Guide.Roles,
		b.Day.Format(time.DateOnly), b.Day.Weekday().String(), recent(b.Earlier), []numberedKnown{}, nil, "",
	}
	if b.Again {
		prompt.Reminder = `Reply with nothing but the JSON object {"facts":[...]}.`
	}
	for n, known := range b.Known {
		prompt.Known = append(prompt.Known, numberedKnown{n, known})
	}
	for n, message := range b.Messages {
		prompt.Messages = append(prompt.Messages, numberedMessage{n, message})
	}
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(prompt) // strings and numbers always encode
	return strings.TrimSpace(out.String())
}

// MaxEarlier is the most earlier messages that a prompt shows.
const MaxEarlier = 20

// Budgets in characters, which keep the prompt for an exchange short however long the history is.
const (
	earlierBudget  = 1200
	newestEarlier  = 500 // the message that the first new one answers
	olderEarlier   = 160
	entryOverhead  = 36 // the JSON around one text
	knownAllowance = 500
	knownBudget    = 6000
	// MaxKnownRunes is the longest fact that is shown. A model must see all of a fact to supersede it.
	MaxKnownRunes = 1000
)

// recent returns as much of the end of a conversation as the budget allows.
func recent(earlier []Message) []Message {
	shown, left, limit := []Message{}, earlierBudget, newestEarlier
	for _, m := range slices.Backward(earlier) {
		m.Text, limit = abridge(m.Text, limit), olderEarlier
		if left -= utf8.RuneCountInString(m.Text+m.Name) + entryOverhead; left < 0 || len(shown) == MaxEarlier {
			break
		}
		shown = append(shown, m)
	}
	slices.Reverse(shown)
	return shown
}

// abridge keeps both ends of a long text: its subject opens it, and its question closes it.
func abridge(s string, limit int) string {
	if utf8.RuneCountInString(s) <= limit {
		return s
	}
	runes := []rune(s)
	return string(runes[:limit/2]) + "…" + string(runes[len(runes)-limit/2:])
}

// PickKnown chooses the facts to show from those found for each message, best
// first. Every message gets its best before any gets its second. The newest facts
// take turns with them, since a correction may share no word with what it corrects.
func PickKnown(found [][]*record.Record, newest []*record.Record) []*record.Record {
	var picked []*record.Record
	seen := map[string]bool{}
	left := min(max(len(found), 2)*knownAllowance, knownBudget)
	lists := append(slices.Clip(found), newest)
	for rank, more := 0, true; more; rank++ {
		more = false
		for i, facts := range lists {
			if rank >= len(facts) {
				continue
			}
			more = true
			fact := facts[rank]
			size := utf8.RuneCountInString(fact.Text)
			room := left
			if rank == 0 && i < len(found) {
				room += knownBudget // a message's best may overdraw
			}
			if seen[fact.ID] || size > MaxKnownRunes || size+entryOverhead > room {
				continue
			}
			seen[fact.ID] = true
			left -= size + entryOverhead
			picked = append(picked, fact)
		}
	}
	return picked
}
