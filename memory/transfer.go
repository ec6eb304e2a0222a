package memory

// Portable is a memory with everything that belongs to it.
type Portable struct {
	Memory
	Steps   []Step   `json:"steps,omitempty"`
	History []Change `json:"history,omitempty"` // the changes since it was added

	// Follows is the turn that this one answered, where that is not the one before
	// it, as with a regenerated reply. With OwnTime, which says that CreatedAt came
	// with the message, it lets a chat that is sent again be recognised.
	Follows string `json:"follows,omitempty"`
	OwnTime bool   `json:"own_time,omitempty"`
}

// ExportRequest selects the memories to export, expired and superseded ones included.
type ExportRequest struct {
	Filter Filter
	// Everything takes the whole scope, whichever users it holds.
	Everything bool
}

// ImportOptions tunes an import.
type ImportOptions struct {
	// KeepOwners stores each record under its own ids, which must lie in the
	// scope. Otherwise records take the scope's user, and each other id that it has.
	KeepOwners bool
}

// ImportReport says what became of each record.
type ImportReport struct {
	Total    int `json:"total"`
	Imported int `json:"imported"`
	Held     int `json:"already_held"`
	// Updated records were held in another form, and replaced it. Outdated ones
	// did not, because the memory is newer, immutable, or a pin that another user wrote to.
	Updated  int             `json:"updated,omitempty"`
	Outdated int             `json:"outdated,omitempty"`
	Masked   int             `json:"masked,omitempty"` // credentials, in what was imported
	Failures []ImportFailure `json:"failures,omitempty"`
	Notices  []string        `json:"notices,omitempty"`
}

// Add adds the counts and notices of a report on further records. Failures are
// left to the caller, who knows where those records stood in the whole.
func (r *ImportReport) Add(more ImportReport) {
	r.Total += more.Total
	r.Imported += more.Imported
	r.Held += more.Held
	r.Updated += more.Updated
	r.Outdated += more.Outdated
	r.Masked += more.Masked
	r.Notices = append(r.Notices, more.Notices...)
}

// ImportFailure is a record that was refused.
type ImportFailure struct {
	Index int    `json:"index"` // its place in the input, from 0
	Error string `json:"error"`
}
