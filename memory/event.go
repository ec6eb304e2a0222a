package memory

import "time"

// Status is how far an event or job has come.
type Status string

// The statuses.
const (
	Pending   Status = "PENDING"
	Running   Status = "RUNNING"
	Succeeded Status = "SUCCEEDED"
	Failed    Status = "FAILED"
)

// Outcome is how a finished add ended.
type Outcome string

// The outcomes.
const (
	OutcomeStored     Outcome = "stored"
	OutcomeNothing    Outcome = "nothing"    // nothing new was worth keeping
	OutcomeIncomplete Outcome = "incomplete" // the model's reply was cut off
	OutcomeFailed     Outcome = "failed"
)

// The types of event.
const (
	EventAdd       = "ADD"
	EventDeleteAll = "DELETE_ALL"
)

// Event is the account of one add or delete-all. It keeps ids, not words: the
// texts in its results are read afresh, so what is deleted is gone from here too.
type Event struct {
	ID   string
	Type string
	Owner
	Status  Status
	Outcome Outcome // empty until it ends
	Error   string  // why it failed, or why it is still waiting
	// Results holds the facts, once extracted. Without extraction it holds one
	// entry for each message that is neither empty nor a system message, in order.
	Results []Result
	// Turns holds the messages' entries when Results is for facts.
	Turns   []Result
	Masked  int // credentials masked
	Dropped int // facts in the model's reply that failed the checks
	Deleted int // memories erased
	Notices []string

	CreatedAt   time.Time
	StartedAt   time.Time
	CompletedAt time.Time
}

// Result is what an add did with one message or fact.
type Result struct {
	ID     string `json:"id,omitempty"` // empty if the memory has been deleted
	Action Action `json:"event"`
	Text   string `json:"memory,omitempty"`
	Type   Type   `json:"memory_type,omitempty"`
}

// EventPage is one page of events.
type EventPage struct {
	Events []Event
	Count  int // over all pages
}
