// Package memory holds loci's types and errors, and [Service], the one
// interface that a local store and a remote server both offer.
package memory

import (
	"context"
	"iter"
)

// Service is the memory of one [Scope]. It is safe for concurrent use, and a
// read sees every write acknowledged before it, by any process.
//
// Wherever a method takes a memory's id, a unique prefix of four or more
// characters serves. An id outside the scope is [ErrNotFound], like an unknown one.
type Service interface {
	// Add stores a note, a conversation or an agent's run. What it stores is on
	// disk and searchable when it returns; facts may follow in the background.
	Add(ctx context.Context, req AddRequest) (Event, error)
	// Search returns the memories that best answer a query, best first.
	Search(ctx context.Context, req SearchRequest) (Results, error)
	// Context is search made ready for a prompt, within a token budget.
	Context(ctx context.Context, req ContextRequest) (Block, error)
	// List returns one page of memories, newest first, in a stable order.
	List(ctx context.Context, req ListRequest) (Page, error)

	// Get returns one memory, even if it is expired or superseded.
	Get(ctx context.Context, id string) (Memory, error)
	// Trace shows where a memory came from and what became of it.
	Trace(ctx context.Context, id string) (Trace, error)
	// Step returns step n of a procedure, counted from 1, with nothing cut.
	Step(ctx context.Context, id string, n int) (Step, error)
	// History returns a memory's changes, oldest first.
	History(ctx context.Context, id string) ([]Change, error)

	// Update changes the fields that the patch sets and leaves the others.
	Update(ctx context.Context, id string, patch Patch) (Memory, error)
	// Supersede marks one memory as replaced by another, and returns the former.
	Supersede(ctx context.Context, id, byID string) (Memory, error)
	// Restore makes a superseded or expired memory current again.
	Restore(ctx context.Context, id string) (Memory, error)
	// Delete erases a memory, and what rests on it alone.
	Delete(ctx context.Context, id string, opts DeleteOptions) (Deletion, error)
	// DeleteAll erases every memory in the scope that the request matches.
	DeleteAll(ctx context.Context, req DeleteAllRequest) (Deletion, error)

	// Event reports how an add or a delete went.
	Event(ctx context.Context, id string) (Event, error)
	// Events returns one page of events, newest first.
	Events(ctx context.Context, page Paging) (EventPage, error)
	// Entities returns the users, agents, projects and runs that have memories.
	Entities(ctx context.Context, req EntitiesRequest) (EntityPage, error)

	// Export streams memories with all that [Service.Import] needs to restore them.
	Export(ctx context.Context, req ExportRequest) iter.Seq2[Portable, error]
	// Import stores memories verbatim, with no call to a language model. It goes
	// on past a bad record, and a second run adds nothing.
	Import(ctx context.Context, records iter.Seq[Portable], opts ImportOptions) (ImportReport, error)

	// PlanTidy finds duplicates, conflicts and stale notes, and changes nothing.
	PlanTidy(ctx context.Context, req TidyRequest) (TidyPlan, error)
	// ApplyTidy carries out a plan's actions; [Service.Restore] undoes each.
	ApplyTidy(ctx context.Context, plan TidyPlan) (TidyPlan, error)

	// Stats counts memories and reports on the health and cost of extraction.
	Stats(ctx context.Context) (Stats, error)
	// Jobs returns one page of the background work that is waiting or has failed.
	Jobs(ctx context.Context, page Paging) (JobPage, error)
	// RetryJobs queues failed jobs again, all of them if none is named, and counts them.
	RetryJobs(ctx context.Context, ids ...string) (int, error)

	// Settings returns the tenant's settings.
	Settings(ctx context.Context) (Settings, error)
	// UpdateSettings changes the tenant's settings that the patch sets.
	UpdateSettings(ctx context.Context, patch SettingsPatch) (Settings, error)
	// ClaimProject returns the project id for a repository: the wanted one, or
	// that with a suffix if an unrelated repository used it first.
	ClaimProject(ctx context.Context, wanted, repository string) (string, error)
}

// Paging selects one page of a listing.
type Paging struct {
	Page     int `json:"page,omitempty"`      // from 1; 0 means 1
	PageSize int `json:"page_size,omitempty"` // 0 means DefaultPageSize
}

// Bounds returns how many items precede the page and how many it may hold.
func (p Paging) Bounds() (offset, size int, err error) {
	if p.Page < 0 || p.Page > maxPage {
		return 0, 0, Invalidf("page must be between 1 and %d, not %d", maxPage, p.Page)
	}
	if p.PageSize < 0 || p.PageSize > MaxPageSize {
		return 0, 0, Invalidf("page_size must be between 1 and %d, not %d", MaxPageSize, p.PageSize)
	}
	if size = p.PageSize; size == 0 {
		size = DefaultPageSize
	}
	return max(p.Page-1, 0) * size, size, nil
}
