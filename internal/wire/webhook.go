package wire

import (
	"time"

	"github.com/loci/loci/memory"
)

// WebhookRequest makes or changes a webhook. A change leaves what is absent as it is.
type WebhookRequest struct {
	Name       *string `json:"name,omitempty"`
	URL        *string `json:"url,omitempty"`
	EventTypes Strings `json:"event_types,omitempty" jsonschema:"Any of memory_add, memory_update, memory_delete, memory_categorize, ingest_job_completed, ingest_job_partially_completed and ingest_job_failed."`
	Active     *bool   `json:"is_active,omitempty" jsonschema:"False stops deliveries."`
}

// Webhook is an address that is told of a tenant's changes.
type Webhook struct {
	ID         string    `json:"webhook_id"`
	Name       string    `json:"name"`
	URL        string    `json:"url"`
	EventTypes []string  `json:"event_types"`
	Active     bool      `json:"is_active"`
	Owner      string    `json:"owner"`
	Project    string    `json:"project"`
	CreatedAt  time.Time `json:"created_at"`
	UpdatedAt  time.Time `json:"updated_at"`
	Secret     string    `json:"secret,omitempty" jsonschema:"Signs each delivery, as Standard Webhooks describes. It is shown once, when the webhook is made."`
}

// Delivery is the body that a webhook receives.
type Delivery struct {
	Type    string          `json:"type"`
	At      time.Time       `json:"timestamp"` // of the change
	Details DeliveryDetails `json:"event_details"`
}

// DeliveryDetails describes a memory, or the event of an add, as it is at the time of delivery.
type DeliveryDetails struct {
	ID    string     `json:"id"`
	Event string     `json:"event"`
	Data  ResultData `json:"data"`
	memory.Owner

	MemoryID   string          `json:"memory_id,omitempty"`
	MemoryType memory.Type     `json:"memory_type,omitempty"`
	Categories []string        `json:"categories,omitempty"`
	Metadata   memory.Metadata `json:"metadata,omitempty"`
	ReplacedBy string          `json:"replaced_by,omitempty"`

	EventID string          `json:"event_id,omitempty"`
	Status  memory.Status   `json:"status,omitempty"`
	Outcome memory.Outcome  `json:"outcome,omitempty"`
	Error   string          `json:"error,omitempty"`
	Results []memory.Result `json:"results,omitempty"`
}
