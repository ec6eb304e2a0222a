package wire

import (
	"cmp"
	"fmt"
	"time"

	"github.com/loci/loci/memory"
)

// Patch changes a memory. A field that is absent or null is left as it is,
// except that a null expiration_date clears it.
type Patch struct {
	Text       *string         `json:"text,omitempty"`
	Metadata   memory.Metadata `json:"metadata,omitzero" jsonschema:"Merged by top-level key."`
	Categories *Strings        `json:"categories,omitempty"`
	Timestamp  Time            `json:"timestamp,omitzero" jsonschema:"When it was said."`
	ExpiresOn  Clearable       `json:"expiration_date,omitzero" jsonschema:"YYYY-MM-DD; null clears it."`
	Pinned     *bool           `json:"pinned,omitempty"`
}

// NewPatch returns p for sending.
func NewPatch(p memory.Patch) Patch {
	w := Patch{Text: p.Text, Metadata: p.Metadata, Timestamp: NewTime(p.At), ExpiresOn: Clearable{p.ExpiresOn}, Pinned: p.Pinned}
	if p.Categories != nil {
		w.Categories = new(Strings(orEmpty(*p.Categories)))
	}
	return w
}

// Request returns the patch. A time with no offset is in zone.
func (w Patch) Request(zone *time.Location) (p memory.Patch, err error) {
	p = memory.Patch{Text: w.Text, Metadata: w.Metadata, Categories: (*[]string)(w.Categories), ExpiresOn: w.ExpiresOn.Value, Pinned: w.Pinned}
	p.At, err = w.Timestamp.In("timestamp", zone)
	return p, err
}

// SupersedeRequest names the memory that replaces another.
type SupersedeRequest struct {
	By string `json:"replaced_by"`
}

// DeleteAllRequest selects memories to erase.
type DeleteAllRequest struct {
	Selection
	Everything bool `json:"everything,omitempty" jsonschema:"Takes all that the key can see, whichever users it holds."`
	DryRun     bool `json:"dry_run,omitempty" jsonschema:"Counts what would go, and erases nothing."`
	// Scope guards against a proxy that drops the header, and so would widen the delete.
	Scope string `json:"scope,omitempty" jsonschema:"If given, the Loci-Scope header must have arrived with this value."`
}

// NewDeleteAllRequest returns r for sending.
func NewDeleteAllRequest(r memory.DeleteAllRequest) DeleteAllRequest {
	return DeleteAllRequest{Selection: Selection{Filter: r.Filter}, Everything: r.Everything, DryRun: r.DryRun}
}

// Request returns the delete. As in Mem0, four wildcards together mean everything.
func (w DeleteAllRequest) Request() memory.DeleteAllRequest {
	if w.Owner == (Owner{memory.Any, memory.Any, memory.Any, memory.Any}) {
		w.Owner, w.Everything = Owner{}, true
	}
	return memory.DeleteAllRequest{Filter: w.filter(), Everything: w.Everything, DryRun: w.DryRun}
}

// EntityDeletion returns the delete that removes an entity. A project or a run
// takes its users' memories with it. An agent does not, since what users told it
// is theirs, unless user names one of them or is [memory.Any].
func EntityDeletion(kind memory.EntityType, name, user string) (memory.DeleteAllRequest, error) {
	if name == "" || name == memory.Any {
		return memory.DeleteAllRequest{}, memory.Invalidf("%q is not the name of an entity", name)
	}
	field := string(kind) + "_id"
	switch kind {
	case memory.EntityUser, memory.EntityAgent:
	case memory.EntityApp, memory.EntityRun:
		user = cmp.Or(user, memory.Any)
	default:
		return memory.DeleteAllRequest{}, memory.Invalidf("unknown entity type %q: use user, agent, app or run", string(kind))
	}
	filter := memory.Filter{field: name}
	switch {
	case user == "" || kind == memory.EntityUser && (user == name || user == memory.Any):
	case user == memory.Any:
		filter = memory.Filter{"OR": []any{map[string]any(filter), map[string]any{field: name, "user_id": user}}}
	default:
		filter = And(filter, memory.Filter{"user_id": user})
	}
	return memory.DeleteAllRequest{Filter: filter}, nil
}

// Deletion is the reply to a delete.
type Deletion struct {
	Message string `json:"message"`
	Count   int    `json:"deleted" jsonschema:"How many memories were erased, those that went with another included."`
	Cascade *int   `json:"cascade_count,omitempty" jsonschema:"With delete_linked: how many went besides the one named."`
	EventID string `json:"event_id,omitempty"`
	DryRun  bool   `json:"dry_run,omitempty"`
	Notes
}

// NewDeletion returns d for a reply. For a delete-all, opts holds only DryRun.
func NewDeletion(d memory.Deletion, opts memory.DeleteOptions) Deletion {
	w := Deletion{Message: deleted(d.Count, opts.DryRun), Count: d.Count, EventID: d.EventID, DryRun: opts.DryRun, Notes: NewNotes(d.Notices)}
	if opts.Linked {
		w.Cascade = new(max(d.Count-1, 0))
	}
	return w
}

func deleted(count int, dryRun bool) string {
	noun, verb := "memories", "deleted successfully"
	if count == 1 {
		noun = "memory"
	}
	if dryRun {
		verb = "would be deleted"
	}
	return fmt.Sprintf("%d %s %s.", count, noun, verb)
}

// Value returns the deletion.
func (w Deletion) Value() memory.Deletion {
	return memory.Deletion{Count: w.Count, EventID: w.EventID, Notices: w.Notices}
}

// ClaimRequest asks for a repository's project id.
type ClaimRequest struct {
	Wanted     string `json:"app_id" jsonschema:"The id that the repository would like."`
	Repository string `json:"repository" jsonschema:"What tells it from other repositories, such as its remote."`
}

// Claim is the reply to a [ClaimRequest].
type Claim struct {
	App string `json:"app_id"`
}
