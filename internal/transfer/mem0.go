package transfer

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/loci/loci/internal/chat"
	"github.com/loci/loci/memory"
)

// importSource is the metadata "source" of a record from Mem0 that has none of its own.
const importSource = "import"

// textKeys are where Mem0 keeps a text: in listings, in stored payloads, and in its command line's files.
var textKeys = []string{"memory", "data", "text", "content"}

// payloadKeys are Mem0's own keys in a stored payload. The rest are its user's metadata.
var payloadKeys = []string{
	"id", "data", "hash", "text_lemmatized", "textLemmatized", "created_at", "createdAt", "updated_at", "updatedAt",
	"user_id", "userId", "agent_id", "agentId", "run_id", "runId", "actor_id", "role", "attributed_to", "attributedTo",
	"expiration_date", "memory_type",
}

// readMem0 reads one memory of a listing, or a payload as the open-source edition stores it.
func (f *File) readMem0(m *memory.Memory, fields object) error {
	id, stored := fields["id"], fields["data"].Exists() && !fields["memory"].Exists()
	if payload := fields["payload"]; payload.Exists() && !fields.first(textKeys...).Exists() {
		if payload.Type == gjson.String { // a text column
			if err := checkSyntax(payload.Str); err != nil {
				return fmt.Errorf("payload is %w", err)
			}
			payload = gjson.Parse(payload.Str)
		}
		fields, stored = objectOf(payload), true
	}
	text := fields.first(textKeys...)
	if stored {
		text = fields["data"]
	}
	switch {
	case fields["entity_type"].Exists() && fields["linked_memory_ids"].Exists():
		return errors.New("this is one of Mem0's linked entities, not a memory: dump the collection or table whose name does not end in _entities")
	case fields["messages"].Exists() && !text.Exists(), fields["role"].Exists() && !fields.first("memory", "data", "text").Exists():
		return errors.New("this is a conversation, not a memory: use `loci add --file`")
	case text.Type != gjson.String:
		return fmt.Errorf("no text: expected a string under one of %s", strings.Join(textKeys, ", "))
	}
	m.Text = text.Str

	r := fieldReader{object: fields, zone: f.Zone}
	m.ID = r.scalar("id", id)
	m.User, m.Agent, m.Run = r.text("user_id", "userId"), r.text("agent_id", "agentId"), r.text("run_id", "runId")
	m.Role, m.Name = r.text("role", "attributed_to", "attributedTo"), r.text("actor_id")
	m.Type = memory.Type(r.text("memory_type", "memoryType"))
	setSaidAt(m, r.time("created_at", "createdAt", "timestamp"))
	m.UpdatedAt = r.time("updated_at", "updatedAt").UTC()
	if expires := r.time("expiration_date", "expirationDate"); !expires.IsZero() {
		m.ExpiresOn = expires.Format(time.DateOnly)
	}
	if stored {
		m.Metadata = r.flatMetadata()
	} else {
		r.listed(m)
	}
	if m.Metadata == nil {
		m.Metadata = memory.Metadata{}
	}
	if _, own := m.Metadata["source"]; !own {
		m.Metadata["source"] = importSource
	}
	return r.err
}

// setSaidAt keeps a time with its offset.
func setSaidAt(m *memory.Memory, at time.Time) {
	if m.CreatedAt, m.Offset = at.UTC(), 0; !at.IsZero() {
		_, m.Offset = at.Zone()
	}
}

// fieldReader reads a record's fields, and keeps the first error.
type fieldReader struct {
	object
	zone *time.Location
	err  error
}

func (r *fieldReader) fail(key string, err error) {
	if r.err == nil && err != nil {
		r.err = fmt.Errorf("%s: %w", key, err)
	}
}

func (r *fieldReader) text(keys ...string) string { return r.scalar(keys[0], r.first(keys...)) }

// scalar reads a string or, since apps number their users, a number.
func (r *fieldReader) scalar(key string, value gjson.Result) string {
	switch value.Type {
	case gjson.Null, gjson.String:
		return value.Str
	case gjson.Number:
		return value.Raw
	}
	r.fail(key, fmt.Errorf("expected a string, not %.40s", value.Raw))
	return ""
}

func (r *fieldReader) time(keys ...string) time.Time {
	at, err := chat.Time(json.RawMessage(r.first(keys...).Raw), r.zone)
	r.fail(keys[0], err)
	return at
}

// list reads a list of strings, or one string.
func (r *fieldReader) list(keys ...string) (items []string) {
	for _, item := range r.first(keys...).Array() {
		if s := r.scalar(keys[0], item); s != "" {
			items = append(items, s)
		}
	}
	return items
}

// listed reads the fields that only a listing has.
func (r *fieldReader) listed(m *memory.Memory) {
	m.App, m.Run = r.text("app_id", "appId"), r.text("run_id", "runId", "session_id", "sessionId")
	m.Categories, m.LinkedIDs = r.list("categories"), r.list("linked_memory_ids")
	m.ReplacedBy, m.Immutable = r.text("replaced_by", "replacedBy"), r.object["immutable"].Bool()
	switch metadata := r.first("metadata"); {
	case metadata.IsObject():
		r.fail("metadata", m.Metadata.UnmarshalJSON([]byte(metadata.Raw)))
	case metadata.Exists():
		r.fail("metadata", fmt.Errorf("expected an object, not %.40s", metadata.Raw))
	}
}

// flatMetadata collects the keys of a payload that are not Mem0's.
func (r *fieldReader) flatMetadata() memory.Metadata {
	own := map[string]json.RawMessage{}
	for key, value := range r.object {
		own[key] = json.RawMessage(value.Raw)
	}
	maps.DeleteFunc(own, func(key string, _ json.RawMessage) bool { return slices.Contains(payloadKeys, key) })
	var metadata memory.Metadata
	encoded, err := json.Marshal(own)
	if err == nil {
		err = metadata.UnmarshalJSON(encoded)
	}
	r.fail("payload", err)
	return metadata
}
