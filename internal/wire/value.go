// Package wire is loci's JSON: Mem0's shapes, extended. The command line's
// --json, REST, MCP and the Go client all speak it.
//
// NewX turns one of package memory's types into JSON's shape. A request's
// Request method and a reply's Value method go the other way.
package wire

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/loci/loci/internal/chat"
	"github.com/loci/loci/memory"
)

// Time is a time as the caller wrote it: Unix seconds, a date, or ISO 8601. It
// is read late, because one with no offset depends on the request's zone.
type Time struct {
	text   string
	number bool
}

// NewTime writes t with its offset. A local time is sent as UTC: neither names a zone.
func NewTime(t time.Time) Time {
	if t.IsZero() {
		return Time{}
	}
	return Time{text: portable(t).Format(time.RFC3339Nano)}
}

// TimeText returns a time that was written as a string.
func TimeText(text string) Time { return Time{text: text} }

func portable(t time.Time) time.Time {
	if t.Location() == time.Local {
		return t.UTC()
	}
	return t
}

// IsZero reports that the time is absent.
func (t Time) IsZero() bool { return t.text == "" }

// MarshalJSON writes the time as it was given.
func (t Time) MarshalJSON() ([]byte, error) { return json.Marshal(t.given()) }

// UnmarshalJSON takes a string or a number.
func (t *Time) UnmarshalJSON(data []byte) error {
	t.number = isNumber(data)
	return decodeScalar(data, &t.text)
}

func (t Time) given() any {
	if t.number {
		return json.Number(t.text)
	}
	return t.text
}

// In reads the time; field names it in the error. An absent time is zero.
func (t Time) In(field string, zone *time.Location) (time.Time, error) {
	at, err := chat.Time(t.given(), zone)
	if err != nil {
		return time.Time{}, memory.Invalidf("%s: %w", field, err)
	}
	return at, nil
}

// Through is [Time.In] for an upper bound, where a bare date takes in all of that day.
func (t Time) Through(field string, zone *time.Location) (time.Time, error) {
	at, err := t.In(field, zone)
	if _, notDate := time.Parse(time.DateOnly, t.text); err == nil && notDate == nil {
		at = at.AddDate(0, 0, 1).Add(-time.Microsecond)
	}
	return at, err
}

// ID is an owner's id. Apps whose users are numbered send it as a number.
type ID string

// UnmarshalJSON takes a string or a number.
func (id *ID) UnmarshalJSON(data []byte) error { return decodeScalar(data, (*string)(id)) }

func isNumber(data []byte) bool { return data[0] == '-' || '0' <= data[0] && data[0] <= '9' }

// maxScalar leaves room for the longest id with every character escaped.
const maxScalar = 8 * memory.MaxIDBytes

func decodeScalar(data []byte, into *string) error {
	if len(data) > maxScalar {
		return memory.Invalidf("an id or a time is %d bytes long; the limit is %d", len(data), memory.MaxIDBytes)
	}
	if isNumber(data) {
		*into = string(data)
		return nil
	}
	return json.Unmarshal(data, into)
}

// Owner holds the ids at the top level of a request.
type Owner struct {
	User  ID `json:"user_id,omitempty"`
	Agent ID `json:"agent_id,omitempty"`
	App   ID `json:"app_id,omitempty" jsonschema:"A coding project."`
	Run   ID `json:"run_id,omitempty"`
}

// NewOwner returns o for a request.
func NewOwner(o memory.Owner) Owner { return Owner{ID(o.User), ID(o.Agent), ID(o.App), ID(o.Run)} }

// Value returns the ids.
func (o Owner) Value() memory.Owner {
	return memory.Owner{User: string(o.User), Agent: string(o.Agent), App: string(o.App), Run: string(o.Run)}
}

// Scope returns the scope of just these ids.
func (o Owner) Scope() memory.Scope {
	return memory.Scope{User: string(o.User), Agent: string(o.Agent), App: string(o.App), Run: string(o.Run)}
}

// Filter returns the filter that asks for each of the ids, or nil if there is none.
func (o Owner) Filter() memory.Filter {
	if o == (Owner{}) {
		return nil
	}
	filter := memory.Filter{}
	for _, field := range o.fields() {
		if *field.id != "" {
			filter[field.name] = string(*field.id)
		}
	}
	return filter
}

type ownerField struct {
	name string
	id   *ID
}

func (o *Owner) fields() [4]ownerField {
	return [...]ownerField{{"user_id", &o.User}, {"agent_id", &o.Agent}, {"app_id", &o.App}, {"run_id", &o.Run}}
}

// Strings is a list that may also be written as one string.
type Strings []string

// UnmarshalJSON takes a list of strings or a string.
func (s *Strings) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		*s = Strings{""}
		return json.Unmarshal(data, &(*s)[0])
	}
	return json.Unmarshal(data, (*[]string)(s))
}

// Clearable is a string that tells null, which clears a field, from absent, which leaves it.
type Clearable struct{ Value *string }

// IsZero reports that the field is absent.
func (c Clearable) IsZero() bool { return c.Value == nil }

// MarshalJSON writes null for a cleared field.
func (c Clearable) MarshalJSON() ([]byte, error) {
	if c.Value == nil {
		return []byte("null"), nil
	}
	return json.Marshal(orNull(*c.Value))
}

// UnmarshalJSON reads null as the empty string.
func (c *Clearable) UnmarshalJSON(data []byte) error {
	c.Value = new(string)
	return json.Unmarshal(data, c.Value)
}

// Notes carries what the caller should know besides the answer.
type Notes struct {
	Notices []string `json:"notices,omitempty"`
	Notice  string   `json:"mem0_notice,omitempty" jsonschema:"The notices in one line, which Mem0's command lines show."`
}

// NewNotes returns the notices for a reply.
func NewNotes(notices []string) Notes { return Notes{notices, strings.Join(notices, " ")} }

// Message is a reply that only acknowledges.
type Message struct {
	Text string `json:"message"`
	Notes
}

// And returns the filter that matches what all the given ones do.
func And(filters ...memory.Filter) memory.Filter {
	var parts []any
	for _, filter := range filters {
		if len(filter) > 0 {
			parts = append(parts, map[string]any(filter))
		}
	}
	switch len(parts) {
	case 0:
		return nil
	case 1:
		return parts[0].(map[string]any)
	}
	return memory.Filter{"AND": parts}
}

// Pick returns memories or hits with only their ids and the named keys, or whole if none is named.
func Pick[T Memory | Hit](items []T, fields []string) (any, error) {
	if len(fields) == 0 {
		return items, nil
	}
	wanted := map[string]bool{}
	for _, field := range fields {
		for name := range strings.SplitSeq(field, ",") {
			wanted[strings.TrimSpace(name)] = true
		}
	}
	picked := make([]map[string]json.RawMessage, len(items))
	for i, item := range items {
		var err error
		if picked[i], err = pick(item, wanted); err != nil {
			return nil, err
		}
	}
	return picked, nil
}

func pick(item any, fields map[string]bool) (map[string]json.RawMessage, error) {
	data, err := Marshal(item)
	if err != nil {
		return nil, err
	}
	var all map[string]json.RawMessage
	if err := json.Unmarshal(data, &all); err != nil {
		return nil, err
	}
	picked := map[string]json.RawMessage{"id": all["id"]}
	for name, value := range all {
		if fields[name] {
			picked[name] = value
		}
	}
	return picked, nil
}

func orNull[T comparable](v T) *T {
	var zero T
	if v == zero {
		return nil
	}
	return new(v)
}

func orZero[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}

// orEmpty makes a list that is written as [], never as null.
func orEmpty[S ~[]T, T any](list S) S {
	if list == nil {
		return S{}
	}
	return list
}

// orNil is the inverse of orEmpty.
func orNil[S ~[]T, T any](list S) S {
	if len(list) == 0 {
		return nil
	}
	return list
}

func convert[From, To any](list []From, f func(From) To) []To {
	out := make([]To, len(list))
	for i, item := range list {
		out[i] = f(item)
	}
	return out
}
