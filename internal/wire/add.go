package wire

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/loci/loci/internal/chat"
	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/memory"
)

// Messages is a conversation as the caller wrote it: a list of chat messages, one message, or a string.
type Messages json.RawMessage

// MarshalJSON returns the messages as they are.
func (m Messages) MarshalJSON() ([]byte, error) { return json.RawMessage(m).MarshalJSON() }

// UnmarshalJSON keeps the messages for later, when the request's zone is known.
func (m *Messages) UnmarshalJSON(data []byte) error {
	if string(data) != "null" {
		*m = slices.Clone(data)
	}
	return nil
}

// AddRequest is something to remember.
type AddRequest struct {
	Messages Messages `json:"messages,omitempty" jsonschema:"A conversation, which may be sent again whole or in part: only what is new is stored."`
	Text     string   `json:"text,omitempty" jsonschema:"A note to store as written, instead of messages."`
	Owner
	Filter memory.Filter `json:"filters,omitempty" jsonschema:"Another place for the owner's ids."`
	Infer  *bool         `json:"infer,omitempty" jsonschema:"False stores the messages without distilling facts."`
	Type   memory.Type   `json:"memory_type,omitempty" jsonschema:"procedural_memory, with an agent_id, records an agent's run step by step."`
	Prompt string        `json:"prompt,omitempty" jsonschema:"Replaces loci's own prompt for a procedure."`

	Timestamp           Time            `json:"timestamp,omitzero" jsonschema:"When it was said; now if absent."`
	ObservationDatetime Time            `json:"observation_datetime,omitzero" jsonschema:"Stands in for timestamp."`
	ObservationDate     Time            `json:"observation_date,omitzero" jsonschema:"Stands in for timestamp."`
	Timezone            string          `json:"timezone,omitempty" jsonschema:"The IANA zone that decides which day 'yesterday' was."`
	Metadata            memory.Metadata `json:"metadata,omitempty"`
	Categories          Strings         `json:"categories,omitempty" jsonschema:"Labels for notes and turns."`
	ExpiresOn           string          `json:"expiration_date,omitempty" jsonschema:"The last day on which it is found, as YYYY-MM-DD."`
	Pinned              bool            `json:"pinned,omitempty" jsonschema:"Leads every context."`
	Immutable           bool            `json:"immutable,omitempty"`
	Supersedes          Strings         `json:"supersedes,omitempty" jsonschema:"The ids of memories that this note replaces."`
	Captured            bool            `json:"captured,omitempty" jsonschema:"Recorded unasked, and so left out of shared exports."`
	KeepFor             string          `json:"keep_for,omitempty" jsonschema:"Erase the verbatim words after so long, such as 720h."`

	Async *bool       `json:"async_mode,omitempty" jsonschema:"False waits for the facts."`
	Wait  memory.Wait `json:"wait,omitempty" jsonschema:"Overrides async_mode: always, never, or directive for a new standing instruction alone."`
	Guide
}

// NewAddRequest returns r for sending.
func NewAddRequest(r memory.AddRequest) (AddRequest, error) {
	w := AddRequest{
		Text: r.Text, Owner: NewOwner(r.Owner), Type: r.Type, Prompt: r.Prompt, Timestamp: NewTime(r.At), Timezone: r.Timezone,
		Metadata: r.Metadata, Categories: r.Categories, ExpiresOn: r.ExpiresOn, Pinned: r.Pinned, Immutable: r.Immutable,
		Supersedes: r.Supersedes, Captured: r.Captured, Wait: r.Wait, Guide: newGuide(r.Guide),
	}
	if r.Raw {
		w.Infer = new(false)
	}
	if r.KeepFor != 0 {
		w.KeepFor = r.KeepFor.String()
	}
	if len(r.Messages) == 0 {
		return w, nil
	}
	messages, err := Marshal(convert(r.Messages, func(m memory.Message) memory.Message {
		m.At = portable(m.At)
		return m
	}))
	if err != nil {
		return AddRequest{}, memory.Invalidf("messages: %w", err)
	}
	w.Messages = messages
	return w, nil
}

// Request returns the add, and notices for the reply about attachments that were
// left out. Times with no offset are in its timezone, else in zone.
func (w AddRequest) Request(zone *time.Location) (r memory.AddRequest, notices []string, err error) {
	r = memory.AddRequest{
		Text: w.Text, Raw: w.Infer != nil && !*w.Infer, Type: w.Type, Prompt: w.Prompt, Timezone: w.Timezone,
		Metadata: w.Metadata, Categories: w.Categories, ExpiresOn: w.ExpiresOn, Pinned: w.Pinned, Immutable: w.Immutable,
		Supersedes: w.Supersedes, Captured: w.Captured, Wait: w.Wait, Guide: w.value(),
	}
	if zone, err = record.Zone(w.Timezone, zone); err != nil {
		return r, nil, err
	}
	if r.At, err = cmp.Or(w.Timestamp, w.ObservationDatetime, w.ObservationDate).In("timestamp", zone); err != nil {
		return r, nil, err
	}
	if err = w.takeIDs(w.Filter); err != nil {
		return r, nil, err
	}
	r.Owner = w.Value()
	if w.KeepFor != "" {
		if r.KeepFor, err = time.ParseDuration(w.KeepFor); err != nil {
			return r, nil, memory.Invalidf("keep_for must be a duration such as 720h, not %q", w.KeepFor)
		}
	}
	if w.Wait == memory.WaitAuto && w.Async != nil {
		r.Wait = memory.WaitAlways
		if *w.Async {
			r.Wait = memory.WaitDirective
		}
	}
	said, err := chat.Messages(json.RawMessage(w.Messages), zone)
	r.Messages = said.Messages
	return r, said.Notices, err
}

// takeIDs adds the ids in an add's filters, where Python's typed options put
// them. An id that it cannot take is an error, lest the memory get the wrong owner.
func (o *Owner) takeIDs(filter map[string]any) error {
	for _, key := range []string{"OR", "NOT"} {
		if filter[key] != nil {
			return memory.Invalidf("the filters of an add name its owner, so they cannot hold %s: give plain ids", key)
		}
	}
	if filter["AND"] != nil {
		parts, ok := filter["AND"].([]any)
		for i := 0; ok && i < len(parts); i++ {
			var part map[string]any
			if part, ok = parts[i].(map[string]any); ok {
				if err := o.takeIDs(part); err != nil {
					return err
				}
			}
		}
		if !ok {
			return memory.Invalidf("AND in the filters of an add must be a list of objects")
		}
	}
	for _, field := range o.fields() {
		switch value := filter[field.name].(type) {
		case nil:
		case string, json.Number:
			id := ID(fmt.Sprint(value))
			if *field.id != "" && *field.id != id {
				return memory.Invalidf("%s is given as both %.60q and %.60q", field.name, *field.id, id)
			}
			*field.id = id
		default:
			return memory.Invalidf("%s in the filters of an add must be a plain string", field.name)
		}
	}
	return nil
}
