package memory

import "time"

// Patch changes a memory. A nil or zero field is left as it is.
type Patch struct {
	Text *string
	// Metadata is merged by top-level key.
	Metadata   Metadata
	Categories *[]string
	At         time.Time // when it was said
	ExpiresOn  *string   // "" clears it
	Pinned     *bool
}

// DeleteOptions tunes the deletion of one memory.
type DeleteOptions struct {
	Linked bool // also the older memories that it superseded, transitively
	DryRun bool // count what would go
}

// DeleteAllRequest selects memories to erase. Without a filter, or with one on
// owner ids alone, all other traces of those owners go too.
type DeleteAllRequest struct {
	Filter Filter
	// Everything takes the whole scope, whichever users it holds. It is the only
	// way to empty a tenant.
	Everything bool
	DryRun     bool
}

// Deletion says how much was erased.
type Deletion struct {
	Count   int    // all memories, those that went with another included
	EventID string // the receipt of a delete-all
	Notices []string
}

// Action is what happened to a memory.
type Action string

// The actions. None means that an add found the memory already held.
const (
	Added      Action = "ADD"
	None       Action = "NONE"
	Updated    Action = "UPDATE"
	Deleted    Action = "DELETE"
	Superseded Action = "SUPERSEDE"
	Restored   Action = "RESTORE"
)

// Change is one entry in a memory's history.
type Change struct {
	ID      string    `json:"id"`
	Action  Action    `json:"event"`
	OldText string    `json:"old_memory,omitempty"`
	NewText string    `json:"new_memory,omitempty"`
	OtherID string    `json:"replaced_by,omitempty"` // the successor, if Superseded
	At      time.Time `json:"at"`
}
