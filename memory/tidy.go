package memory

// TidyRequest selects the memories to look over.
type TidyRequest struct {
	Filter Filter `json:"filters,omitempty"`
	// RetentionDays maps a value of metadata "type" to the age at which such notes are stale; 0 or less is never.
	RetentionDays map[string]int `json:"retention_days,omitempty"`
}

// TidyKind is a reason to retire a memory.
type TidyKind string

// The reasons.
const (
	TidyDuplicate TidyKind = "duplicate"
	TidyConflict  TidyKind = "conflict"
	TidyStale     TidyKind = "stale"
	// TidySimilar is for suggestions: the two may be one statement, or at odds, or neither.
	TidySimilar TidyKind = "similar"
)

// TidyPlan lists memories to retire. Nothing in it erases, and it leaves pins alone.
type TidyPlan struct {
	Actions []TidyAction `json:"actions"`
	// Suggestions need someone's judgement, and are carried out only if moved to Actions.
	Suggestions []TidyAction `json:"suggestions,omitempty"`
	Examined    int          `json:"examined"`
}

// TidyAction supersedes a memory by the one to keep or, if it is stale, expires it.
type TidyAction struct {
	Kind     TidyKind `json:"kind"`
	ID       string   `json:"id"`
	Text     string   `json:"memory"`
	KeepID   string   `json:"keep_id,omitempty"`
	KeepText string   `json:"keep_memory,omitempty"`
	Reason   string   `json:"reason"`
	// Skipped says why ApplyTidy left it, such as a change since the plan was made.
	Skipped string `json:"skipped,omitempty"`
}
