package memory

import (
	"bytes"
	"encoding/json"
	"time"
)

// Type is the kind of a memory.
type Type string

// The kinds of memory.
const (
	Episodic   Type = "episodic_memory"   // a turn: one message, verbatim
	Semantic   Type = "semantic_memory"   // a fact, or a note
	Procedural Type = "procedural_memory" // an agent's run, step by step
)

// Validate reports whether t is a known kind, or empty.
func (t Type) Validate() error {
	switch t {
	case "", Episodic, Semantic, Procedural:
		return nil
	}
	return Invalidf("unknown memory_type %q: use %s, %s or %s", string(t), Episodic, Semantic, Procedural)
}

// Memory is one turn, fact, note or procedure. Times are in UTC, to the microsecond.
type Memory struct {
	ID   string `json:"id"` // a UUID
	Text string `json:"memory"`
	Type Type   `json:"memory_type"`
	Owner
	Role       string   `json:"role,omitempty"` // who said it: "user" or "assistant", say
	Name       string   `json:"name,omitempty"` // the speaker
	Metadata   Metadata `json:"metadata,omitempty"`
	Categories []string `json:"categories,omitempty"`

	CreatedAt time.Time `json:"created_at"` // when it was said
	StoredAt  time.Time `json:"stored_at,omitzero"`
	UpdatedAt time.Time `json:"updated_at,omitzero"`
	// Offset is the speaker's distance from UTC in seconds, which decides the day of CreatedAt.
	Offset    int       `json:"utc_offset,omitempty"`
	Date      string    `json:"date,omitempty"`            // the day that a fact is about, as YYYY-MM-DD
	ExpiresOn string    `json:"expiration_date,omitempty"` // the last day, in UTC, on which it is found
	EraseAt   time.Time `json:"erase_at,omitzero"`         // when retention deletes it

	SourceIDs  []string `json:"source_ids,omitempty"` // the turns that a fact came from
	LinkedIDs  []string `json:"linked_memory_ids,omitempty"`
	ReplacedBy string   `json:"replaced_by,omitempty"`
	StepCount  int      `json:"step_count,omitempty"` // of a procedure

	Pinned    bool `json:"pinned,omitempty"` // leads every context
	Immutable bool `json:"immutable,omitempty"`
	Inferred  bool `json:"inferred,omitempty"`  // a fact that a model wrote
	Captured  bool `json:"captured,omitempty"`  // recorded word for word by a hook
	Extracted bool `json:"extracted,omitempty"` // a turn that a model has read; out of the default listing
	Withheld  bool `json:"withheld,omitempty"`  // a turn whose fact was deleted or edited; out of recall

	// Masked counts the credentials that an update masked. Only its reply has it.
	Masked int `json:"masked,omitempty"`
}

// SaidAt returns CreatedAt on the speaker's clock.
func (m Memory) SaidAt() time.Time { return m.CreatedAt.In(time.FixedZone("", m.Offset)) }

// Metadata is the caller's own JSON object. It round-trips exactly: numbers
// come back as [json.Number].
type Metadata map[string]any

// UnmarshalJSON keeps numbers out of floating point.
func (m *Metadata) UnmarshalJSON(data []byte) error { return decodeExact(data, (*map[string]any)(m)) }

// Filter narrows a call, in Mem0's filter language:
//
//	Filter{"categories": Filter{"in": []string{"travel"}}, "created_at": Filter{"gte": "2024-01-01"}}
type Filter map[string]any

// UnmarshalJSON keeps numbers out of floating point.
func (f *Filter) UnmarshalJSON(data []byte) error { return decodeExact(data, (*map[string]any)(f)) }

func decodeExact(data []byte, into *map[string]any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return decoder.Decode(into)
}

// Step is one action of an agent's run, with its whole result.
type Step struct {
	Number int    `json:"number"` // from 1
	Action string `json:"action"`
	Result string `json:"result,omitempty"`
	Failed bool   `json:"failed,omitempty"`
	// Findings, Navigation and Context are the annotations shown in the record.
	Findings   string `json:"findings,omitempty"`
	Navigation string `json:"navigation,omitempty"`
	Context    string `json:"context,omitempty"`
}

// Trace shows where a memory came from and what became of it.
type Trace struct {
	Memory Memory `json:"memory"`
	// Conversation holds a fact's source turns, or a turn itself, among their neighbours, in order.
	Conversation []Memory `json:"conversation"`
	Facts        []Memory `json:"facts"`    // drawn from this turn
	Timeline     []Memory `json:"timeline"` // what it replaced, itself and what replaced it, oldest first
}
