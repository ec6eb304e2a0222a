package memory

import "time"

// The roles of messages.
const (
	RoleUser      = "user"
	RoleAssistant = "assistant"
	RoleSystem    = "system" // never stored
	RoleTool      = "tool"
)

// Message is one message of a conversation or of an agent's run.
type Message struct {
	Role    string    `json:"role"` // RoleUser if empty
	Content string    `json:"content"`
	Name    string    `json:"name,omitempty"`     // the speaker, or the tool
	At      time.Time `json:"timestamp,omitzero"` // when it was said; else the add's time

	// Calls, CallID and Failed describe tool use, for procedures.
	Calls  []ToolCall `json:"calls,omitempty"`
	CallID string     `json:"tool_call_id,omitempty"` // the call that a RoleTool message answers
	Failed bool       `json:"is_error,omitempty"`
}

// ToolCall is an assistant's request to run a tool.
type ToolCall struct {
	ID        string `json:"id,omitempty"`
	Name      string `json:"name"`
	Arguments string `json:"arguments,omitempty"` // as the model wrote them
}

// AddRequest is something to remember. Set either Text or Messages.
type AddRequest struct {
	// Text is a note: one statement, stored as written.
	Text string
	// Messages is a conversation. It may be sent again, whole or as a sliding
	// window: only what is new is stored.
	Messages []Message
	// Owner adds ids to those of the scope.
	Owner Owner
	// Raw stores messages without distilling facts. One raw message with no name is a note.
	Raw bool
	// Type is Procedural for an agent's run, which needs an agent id. Semantic makes
	// a single message a note, and Episodic makes it a turn.
	Type Type
	// Prompt replaces loci's own for a procedure; the reply is stored as written.
	Prompt string

	// At is when it was said; now if zero. A time that is neither UTC nor local also gives the zone.
	At time.Time
	// Timezone is the IANA zone that decides which day "yesterday" was.
	Timezone   string
	Metadata   Metadata
	Categories []string // for notes and turns, which no model tags
	ExpiresOn  string   // YYYY-MM-DD
	Pinned     bool
	Immutable  bool
	// Supersedes names memories that this note replaces.
	Supersedes []string
	// Captured marks words that a hook recorded unasked; they stay out of shared exports.
	Captured bool
	// KeepFor has retention erase what this add stores verbatim after so long.
	KeepFor time.Duration

	// Wait says whether Add returns before or after extraction.
	Wait Wait
	// Guide steers extraction; what it leaves unset comes from the tenant's settings.
	Guide Guide
}

// Wait says when an add returns.
type Wait string

// The ways to wait.
const (
	WaitAuto   Wait = ""       // by the tenant's setting, and for a new standing instruction
	WaitAlways Wait = "always" // until the facts are stored, or extraction fails or is put off
	WaitNever  Wait = "never"  // not even for a standing instruction
	// WaitDirective overrides the tenant's setting: wait only for a new standing instruction.
	WaitDirective Wait = "directive"
)

// Guide steers which facts a model draws from a conversation. It has no say over turns.
type Guide struct {
	Instructions      string     `json:"custom_instructions,omitempty"`
	AgentInstructions string     `json:"agent_custom_instructions,omitempty"`
	Includes          string     `json:"includes,omitempty"`
	Excludes          string     `json:"excludes,omitempty"`
	Categories        []Category `json:"custom_categories,omitempty"`
	Roles             string     `json:"roles,omitempty"` // RoleUser, or RolesBoth, the default
}

// RolesBoth has facts drawn from the assistant's words as well as the user's.
const RolesBoth = "both"

// Category is a label that a model may put on a fact.
type Category struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
}
