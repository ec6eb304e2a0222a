package wire

// FeedbackRequest rates a memory, in place of any earlier rating.
type FeedbackRequest struct {
	MemoryID string  `json:"memory_id"`
	Rating   *string `json:"feedback,omitempty" jsonschema:"POSITIVE, NEGATIVE, VERY_NEGATIVE, or null to take a rating back."`
	Reason   *string `json:"feedback_reason,omitempty"`
}

// Feedback is the rating of a memory.
type Feedback struct {
	ID     string  `json:"id" jsonschema:"The memory's."`
	Rating *string `json:"feedback"`
	Reason *string `json:"feedback_reason"`
}

// NewFeedback returns a memory's rating for a reply.
func NewFeedback(id, rating, reason string) Feedback {
	return Feedback{id, orNull(rating), orNull(reason)}
}

// Value returns the rating and its reason, each empty if null.
func (w FeedbackRequest) Value() (rating, reason string) { return orZero(w.Rating), orZero(w.Reason) }
