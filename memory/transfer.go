package memory

// Portable is a memory with everything that belongs to it.
type Portable struct {
	Memory
	Steps   []Step   `json:"steps,omitempty"`
	History []Change `json:"history,omitempty"` // the changes since it was added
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
	// scope. Otherwise records take the scope's ids.
	KeepOwners bool
}

// ImportReport says what became of each record.
type ImportReport struct {
	Total    int             `json:"total"`
	Imported int             `json:"imported"`
	Held     int             `json:"already_held"`
	Masked   int             `json:"masked,omitempty"`
	Failures []ImportFailure `json:"failures,omitempty"`
}

// ImportFailure is a record that was refused.
type ImportFailure struct {
	Index int    `json:"index"` // its place in the input, from 0
	Error string `json:"error"`
}
