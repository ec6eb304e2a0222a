package webhook

import (
	"slices"
	"time"

	"github.com/loci/loci/internal/jobs"
	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/internal/store"
	"github.com/loci/loci/memory"
)

// The types of event.
const (
	memoryAdd        = "memory_add"
	memoryUpdate     = "memory_update"
	memoryDelete     = "memory_delete"
	memoryCategorize = "memory_categorize"
	ingestCompleted  = "ingest_job_completed"
	ingestPartial    = "ingest_job_partially_completed"
	ingestFailed     = "ingest_job_failed"
	// Mem0's clients may ask for this, but only an erasure cancels an add, and that leaves nothing to tell.
	ingestCancelled = "ingest_job_cancelled" //nolint:misspell // Mem0's spelling
)

var eventTypes = []string{memoryAdd, memoryUpdate, memoryDelete, memoryCategorize, ingestCompleted, ingestPartial, ingestFailed, ingestCancelled}

const (
	jobKind = "webhook"
	// batchSize bounds a job's payload, and what is sent again after a crash.
	batchSize = 100
)

// batch is the payload of a job: what one commit has to tell one webhook.
type batch struct {
	Webhook string    `json:"webhook"`
	At      time.Time `json:"at"`
	Notices []notice  `json:"notices"`
	Sent    int       `json:"sent,omitempty"`
}

type notice struct {
	Type string `json:"type"`
	ID   string `json:"id"` // of a memory, or of an add's event
}

// observe queues the deliveries of a commit.
func (e *Engine) observe(p *store.Partition, mutations []store.Mutation) error {
	hooks, err := p.Webhooks()
	if err != nil || len(hooks) == 0 {
		return err
	}
	for owner, notices := range noticesOf(mutations, p.StoredEvents()) {
		for _, h := range hooks {
			wanted := slices.DeleteFunc(slices.Clone(notices), func(n notice) bool { return !wants(h, n) })
			for some := range slices.Chunk(wanted, batchSize) {
				spec := jobs.Spec{Kind: jobKind, Owner: owner, Lane: h.ID, Payload: batch{Webhook: h.ID, At: record.Now(), Notices: some}}
				if _, err := e.queue.Enqueue(p.Tx(), spec); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func wants(h store.Webhook, n notice) bool { return h.Active && slices.Contains(h.EventTypes, n.Type) }

// noticesOf sorts a commit's changes by the owner whose erasure cancels their
// delivery. A deletion has none: it must be told after that erasure too, and names nobody.
func noticesOf(mutations []store.Mutation, events []memory.Event) map[memory.Owner][]notice {
	notices := map[memory.Owner][]notice{}
	tell := func(owner memory.Owner, kind, id string) { notices[owner] = append(notices[owner], notice{kind, id}) }
	for _, m := range mutations {
		switch r := m.Record; m.Action {
		case memory.Deleted:
			tell(memory.Owner{}, memoryDelete, r.ID)
		case memory.Added:
			if tell(r.Owner, memoryAdd, r.ID); len(r.Categories) > 0 {
				tell(r.Owner, memoryCategorize, r.ID)
			}
		default:
			tell(r.Owner, memoryUpdate, r.ID)
		}
	}
	latest := map[string]bool{}
	for _, event := range slices.Backward(events) {
		switch seen := latest[event.ID]; {
		case seen || event.Type != memory.EventAdd:
		case event.Status == memory.Failed:
			tell(event.Owner, ingestFailed, event.ID)
		case event.Status == memory.Succeeded && event.Outcome == memory.OutcomeIncomplete:
			tell(event.Owner, ingestPartial, event.ID)
		case event.Status == memory.Succeeded:
			tell(event.Owner, ingestCompleted, event.ID)
		}
		latest[event.ID] = true
	}
	return notices
}
