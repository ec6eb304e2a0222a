package memory

import "time"

// Stats describes the memories of a scope, and the health and cost of extraction.
type Stats struct {
	Memories   int            `json:"memories"`
	Turns      int            `json:"turns"`
	Facts      int            `json:"facts"`
	Notes      int            `json:"notes"`
	Procedures int            `json:"procedures"`
	Pinned     int            `json:"pinned"`
	Superseded int            `json:"superseded"`
	Expired    int            `json:"expired"`
	Categories map[string]int `json:"categories"`
	// Ages counts memories said within 7, 30 and 90 days, and before that.
	Ages [4]int `json:"ages"`

	Model string `json:"model"` // the embedder
	LLM   string `json:"llm"`   // empty if none is configured

	Extraction ExtractionStats `json:"extraction"`
	Queue      QueueStats      `json:"queue"`
	Usage      []Usage         `json:"usage"`
	Isolation  Isolation       `json:"isolation"`
	// Warnings spell out the failures that would otherwise be silent.
	Warnings []string `json:"warnings"`
}

// Isolation is the result of trying to read one owner's memory as others.
type Isolation struct {
	Checks int      `json:"checks"` // reads tried; 0 if there was no memory to try
	Leaks  []string `json:"leaks"`  // those that succeeded
}

// ExtractionStats shows whether extraction does its job.
type ExtractionStats struct {
	Days []ExtractionDay `json:"days"`
	// BarrenOwners are those whose conversations keep yielding nothing.
	BarrenOwners []Owner `json:"barren_owners"`
	// VacuousFacts counts the facts that say nothing.
	VacuousFacts int `json:"vacuous_facts"`
	// BackdatedFacts counts dated facts that were processed on a later day than
	// they were said, and DatedOnProcessing those of them dated on that later day.
	BackdatedFacts    int `json:"backdated_facts"`
	DatedOnProcessing int `json:"dated_on_processing"`
	// DateGaps counts dated facts by the distance of their date from the day of processing.
	DateGaps []Bucket `json:"date_gaps"`
	// FactsPerCall counts extractions by the number of facts that they gave.
	FactsPerCall []Bucket `json:"facts_per_call"`
}

// Total sums the days.
func (s ExtractionStats) Total() (sum ExtractionDay) {
	for _, d := range s.Days {
		sum.Stored += d.Stored
		sum.Nothing += d.Nothing
		sum.Incomplete += d.Incomplete
		sum.Failed += d.Failed
		sum.Facts += d.Facts
		sum.Dropped += d.Dropped
	}
	return sum
}

// Bucket is one bar of a histogram.
type Bucket struct {
	Label string `json:"label"`
	Count int    `json:"count"`
}

// ExtractionDay counts one day's extractions by outcome.
type ExtractionDay struct {
	Day        string `json:"day"`
	Stored     int    `json:"stored"`
	Nothing    int    `json:"nothing"`
	Incomplete int    `json:"incomplete"`
	Failed     int    `json:"failed"`
	Facts      int    `json:"facts"`
	Dropped    int    `json:"dropped"` // facts that failed the checks
}

// QueueStats describes the background work.
type QueueStats struct {
	Pending       int     `json:"pending"`
	Running       int     `json:"running"`
	Failed        int     `json:"failed"`
	OldestSeconds float64 `json:"oldest_seconds"` // how long the oldest unfinished job has waited
	// OverdueSeconds is how long a job has been ready with no worker taking it.
	OverdueSeconds float64 `json:"overdue_seconds"`
}

// Usage is what one owner's model calls for one purpose cost on one day, in UTC.
// A row with no owner holds the rest: erased owners, and those too many to list.
type Usage struct {
	Day     string `json:"day"`
	Purpose string `json:"purpose"`
	Owner
	Calls        int     `json:"calls"`
	InputTokens  int     `json:"input_tokens"`
	CachedTokens int     `json:"cached_tokens"` // the part of the input that the provider had cached
	OutputTokens int     `json:"output_tokens"`
	Cost         float64 `json:"cost"` // zero unless prices are configured
}

// Add adds another row's figures to u.
func (u *Usage) Add(other Usage) {
	u.Calls += other.Calls
	u.InputTokens += other.InputTokens
	u.CachedTokens += other.CachedTokens
	u.OutputTokens += other.OutputTokens
	u.Cost += other.Cost
}

// Job is a piece of background work.
type Job struct {
	ID   string `json:"id"`
	Kind string `json:"kind"`
	Owner
	Status    Status    `json:"status"`
	Attempts  int       `json:"attempts"`
	Error     string    `json:"error,omitempty"`
	CreatedAt time.Time `json:"created_at"`
	RunAt     time.Time `json:"run_at"`
}

// JobPage is one page of jobs, oldest first.
type JobPage struct {
	Jobs  []Job `json:"results"`
	Count int   `json:"count"` // over all pages
}
