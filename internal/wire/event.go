package wire

import (
	"time"

	"github.com/loci/loci/memory"
)

// Result is what an add did with one message or fact. Mem0's clients differ in
// which of the two texts they read.
type Result struct {
	memory.Result
	User string     `json:"user_id,omitempty"`
	Data ResultData `json:"data"`
}

// ResultData repeats a result's text.
type ResultData struct {
	Text string `json:"memory"`
}

// Added is the reply to an add.
type Added struct {
	EventID string          `json:"event_id"`
	Status  memory.Status   `json:"status" jsonschema:"PENDING, RUNNING, SUCCEEDED or FAILED."`
	Outcome *memory.Outcome `json:"outcome" jsonschema:"Once it has ended: stored, nothing, incomplete or failed."`
	Error   *string         `json:"error" jsonschema:"Why it failed, or why it is still waiting."`
	Message string          `json:"message"`
	// Mem0's command lines take the mere presence of results as the end of extraction.
	Results []Result `json:"results,omitzero" jsonschema:"The facts, once extracted. Without extraction, one entry for each message."`
	Turns   []Result `json:"turns,omitempty" jsonschema:"The messages' entries, when results is for facts."`
	Masked  int      `json:"masked" jsonschema:"How many credentials were masked."`
	Dropped int      `json:"dropped,omitempty" jsonschema:"How many facts in the model's reply failed the checks."`
	Deleted int      `json:"deleted,omitempty"`
	Notes

	Type string `json:"event_type"`
	memory.Owner
	CreatedAt   time.Time  `json:"created_at"`
	StartedAt   *time.Time `json:"started_at"`
	CompletedAt *time.Time `json:"completed_at"`
}

// NewAdded returns e as the reply to an add.
func NewAdded(e memory.Event) Added {
	result := func(r memory.Result) Result { return Result{r, e.User, ResultData{r.Text}} }
	w := Added{
		EventID: e.ID, Status: e.Status, Outcome: orNull(e.Outcome), Error: orNull(e.Error), Message: summary(e),
		Turns: convert(e.Turns, result), Masked: e.Masked, Dropped: e.Dropped, Deleted: e.Deleted, Notes: NewNotes(e.Notices),
		Type: e.Type, Owner: e.Owner, CreatedAt: e.CreatedAt, StartedAt: timeOrNull(e.StartedAt), CompletedAt: timeOrNull(e.CompletedAt),
	}
	if e.Status == memory.Succeeded || len(e.Results) > 0 {
		w.Results = convert(e.Results, result)
	}
	return w
}

func timeOrNull(t time.Time) *time.Time {
	if t.IsZero() {
		return nil
	}
	return &t
}

func summary(e memory.Event) string {
	switch {
	case e.Type == memory.EventDeleteAll:
		return deleted(e.Deleted, false)
	case e.Status == memory.Failed:
		return "The messages are stored and searchable, but extraction failed."
	case e.Status != memory.Succeeded:
		return "The messages are stored and searchable; facts will follow."
	case e.Outcome == memory.OutcomeNothing:
		return "Nothing new to remember."
	case e.Outcome == memory.OutcomeIncomplete:
		return "Stored, but the model's reply was cut off, so facts may be missing."
	}
	return "Stored."
}

// Value returns the event.
func (w Added) Value() memory.Event {
	results := func(list []Result) []memory.Result {
		return orNil(convert(list, func(r Result) memory.Result { return r.Result }))
	}
	return memory.Event{
		ID: w.EventID, Type: w.Type, Owner: w.Owner, Status: w.Status, Outcome: orZero(w.Outcome), Error: orZero(w.Error),
		Results: results(w.Results), Turns: results(w.Turns), Masked: w.Masked, Dropped: w.Dropped, Deleted: w.Deleted, Notices: w.Notices,
		CreatedAt: w.CreatedAt, StartedAt: orZero(w.StartedAt), CompletedAt: orZero(w.CompletedAt),
	}
}

// Event is the account of one add or delete-all.
type Event struct {
	ID string `json:"id"`
	Added
	Payload   memory.Owner    `json:"payload" jsonschema:"The request's ids. Its words are not kept here."`
	Metadata  memory.Metadata `json:"metadata"`
	Latency   *float64        `json:"latency" jsonschema:"Milliseconds from the request to its end."`
	UpdatedAt time.Time       `json:"updated_at"`
}

// NewEvent returns e for a reply.
func NewEvent(e memory.Event) Event {
	w := Event{ID: e.ID, Added: NewAdded(e), Payload: e.Owner, Metadata: memory.Metadata{}, UpdatedAt: e.CreatedAt}
	w.Results = orEmpty(w.Results)
	if w.StartedAt != nil {
		w.UpdatedAt = e.StartedAt
	}
	if w.CompletedAt != nil {
		w.UpdatedAt = e.CompletedAt
		w.Latency = new(float64(e.CompletedAt.Sub(e.CreatedAt).Microseconds()) / 1000)
	}
	return w
}

// EventPage is the reply to a request for events.
type EventPage struct {
	Pages
	Results []Event `json:"results"`
}

// NewEventPage returns p for a reply, with no links.
func NewEventPage(p memory.EventPage) EventPage {
	return EventPage{Pages{Count: p.Count}, convert(p.Events, NewEvent)}
}

// Value returns the page.
func (w EventPage) Value() memory.EventPage {
	return memory.EventPage{Events: orNil(convert(w.Results, Event.Value)), Count: w.Count}
}

// JobPage is the reply to a request for jobs.
type JobPage struct {
	Pages
	Results []memory.Job `json:"results"`
}

// NewJobPage returns p for a reply, with no links.
func NewJobPage(p memory.JobPage) JobPage { return JobPage{Pages{Count: p.Count}, orEmpty(p.Jobs)} }

// Value returns the page.
func (w JobPage) Value() memory.JobPage {
	return memory.JobPage{Jobs: orNil(w.Results), Count: w.Count}
}

// RetryRequest names the failed jobs to queue again; none means all.
type RetryRequest struct {
	IDs []string `json:"job_ids,omitempty"`
}

// Retried is the reply to a [RetryRequest].
type Retried struct {
	Count int `json:"retried"`
}
