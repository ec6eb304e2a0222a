package wire

import (
	"time"

	"github.com/loci/loci/memory"
)

// Profile is what a model has drawn from one user's memories.
type Profile struct {
	Profile     memory.Metadata `json:"profile" jsonschema:"Empty unless built."`
	Status      string          `json:"status" jsonschema:"succeeded, pending, failed, not_enabled or insufficient_data."`
	EntityType  string          `json:"entity_type"`
	EntityID    string          `json:"entity_id"`
	UpdatedAt   *time.Time      `json:"updated_at"`
	Generations int             `json:"generation_count"`
	Error       string          `json:"error,omitempty"`
}

// ProfileSettings say whether and how profiles are built.
type ProfileSettings struct {
	Enabled  bool `json:"enabled"`
	Entities struct {
		User struct {
			Schema       memory.Metadata `json:"schema"`
			Instructions *string         `json:"custom_instructions"`
		} `json:"user"`
	} `json:"entities"`
	Capabilities map[string]bool `json:"capabilities"`
	Notes
}

// ProfileSettingsPatch changes the settings that it holds.
type ProfileSettingsPatch struct {
	Enabled  *bool                      `json:"enabled,omitempty"`
	Entities map[string]memory.Metadata `json:"entities,omitempty" jsonschema:"Under user: schema, a JSON Schema whose properties each have a description, and custom_instructions. Null clears either."`

	Schema       any `json:"schema,omitempty" jsonschema:"Refused here: it goes under entities.user."`
	Instructions any `json:"custom_instructions,omitempty" jsonschema:"Refused here: it goes under entities.user."`
}

// ProfileJobRequest asks for profiles to be built now.
type ProfileJobRequest struct {
	Operation  string `json:"operation" jsonschema:"trigger, for one user, or sample, for those who were active last."`
	EntityType string `json:"entity_type,omitempty" jsonschema:"user."`
	EntityID   ID     `json:"entity_id,omitempty" jsonschema:"The user of a trigger."`
	Limit      *int   `json:"limit,omitempty" jsonschema:"The size of a sample, from 1 to 10; 5 if absent."`
}

// ProfileReceipt is the reply to a [ProfileJobRequest].
type ProfileReceipt struct {
	JobID      string   `json:"job_id"`
	Status     string   `json:"status"`
	StatusURL  string   `json:"status_url"`
	Operation  string   `json:"operation"`
	EntityType string   `json:"entity_type"`
	Reserved   int      `json:"entity_count_reserved"`
	EventID    *string  `json:"event_id"`
	Replayed   bool     `json:"replayed" jsonschema:"The Idempotency-Key had been used, so no new job was started."`
	Sampled    int      `json:"sampled,omitempty"`
	EntityIDs  []string `json:"entity_ids,omitempty"`
}

// ProfileJob says how far a request for profiles has come.
type ProfileJob struct {
	ID         string `json:"id"`
	Operation  string `json:"operation"`
	EntityType string `json:"entity_type"`
	Status     string `json:"status" jsonschema:"QUEUED, RUNNING, SUCCEEDED, PARTIALLY_SUCCEEDED or FAILED."`
	Total      int    `json:"total"`
	Enumerated bool   `json:"enumeration_complete"`
	Succeeded  int    `json:"succeeded"`
	Failed     int    `json:"failed"`
	Skipped    int    `json:"skipped"`
	Completed  int    `json:"completed"`
}

// StructuredExportRequest has a model fill a schema from the memories that match.
type StructuredExportRequest struct {
	Schema any `json:"schema" jsonschema:"A JSON Schema of an object, or a string that holds one."`
	Selection
	Instructions string `json:"export_instructions,omitempty"`
}

// StructuredExportQuery names a structured export: by its id, or as the newest one of the owners that it selects.
type StructuredExportQuery struct {
	ID string `json:"memory_export_id,omitempty"`
	Selection
}

// Combined returns the one filter that holds all of the selection.
func (s Selection) Combined() memory.Filter { return s.filter() }

// Summary is a model's account of some memories.
type Summary struct {
	Text     string `json:"summary"`
	Memories int    `json:"memory_count" jsonschema:"How many memories it was drawn from."`
}
