package ingest

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/loci/loci/internal/engine/admit"
	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/internal/store"
	"github.com/loci/loci/internal/text"
	"github.com/loci/loci/memory"
)

// Add is a request that has been checked and masked. Its Owner is whole, its
// Type is set, and its words are all in Messages, each of which has a role.
type Add struct {
	memory.AddRequest
	Scope    memory.Scope // the caller's, without the ids that the request adds
	Tenant   string
	Settings store.Tenant
	Zone     *time.Location // for times that carry no offset of their own
	Event    memory.Event   // pending, until Finish

	// spoken holds the positions in Messages of those that get a result: not empty
	// as sent, and not system messages. One that held only a context block is empty now.
	spoken []int
}

// NewRecord returns a memory of this add, without keys. If said is zero, the add's time applies.
func (a *Add) NewRecord(kind memory.Type, words string, said time.Time) *record.Record {
	now := a.Event.CreatedAt
	for _, t := range []time.Time{a.At, now} {
		if said.IsZero() {
			said = t
		}
	}
	if zone := said.Location(); a.Timezone != "" || zone == time.UTC || zone == time.Local {
		said = said.In(a.Zone)
	}
	_, offset := said.Zone()
	r := &record.Record{Memory: memory.Memory{
		ID: uuid.NewString(), Text: words, Type: kind, Owner: a.Owner, Metadata: a.Metadata, Categories: a.Categories,
		CreatedAt: said.UTC(), StoredAt: now, UpdatedAt: now, Offset: offset, ExpiresOn: a.ExpiresOn,
		Pinned: a.Pinned, Immutable: a.Immutable, Captured: a.Captured,
	}}
	if a.KeepFor > 0 && !a.Pinned {
		r.EraseAt = now.Add(a.KeepFor).Truncate(time.Microsecond)
	}
	return r
}

// Finish ends the add's event with the given results.
func (a *Add) Finish(results []memory.Result) {
	e := &a.Event
	e.Results, e.Status, e.Outcome = results, memory.Succeeded, memory.OutcomeNothing
	if slices.ContainsFunc(results, func(r memory.Result) bool { return r.Action == memory.Added }) {
		e.Outcome = memory.OutcomeStored
	}
	e.StartedAt, e.CompletedAt = e.CreatedAt, record.Now()
}

func (e *Engine) admit(ctx context.Context, scope memory.Scope, req memory.AddRequest) (*Add, error) {
	narrowed, err := scope.Narrow(req.Owner)
	if err != nil {
		return nil, err
	}
	req.Owner = narrowed.Owner()
	if err := checkShape(req); err != nil {
		return nil, err
	}
	add := &Add{AddRequest: req, Scope: scope, Tenant: scope.TenantName(), Event: store.NewEvent(memory.EventAdd, req.Owner)}
	if add.Zone, err = record.Zone(req.Timezone, e.Zone); err != nil {
		return nil, err
	}
	if add.Settings, err = e.Store.EnsureTenant(ctx, add.Tenant); err != nil {
		return nil, err
	}
	if req.Text != "" {
		add.Messages = []memory.Message{{Content: req.Text}}
	}
	gate := admit.Gate{KeepSecrets: add.Settings.KeepSecrets}
	add.Text, add.Prompt = "", gate.Text("prompt", req.Prompt)
	add.At = gate.Time("timestamp", req.At)
	add.Metadata, add.Categories = gate.Metadata(req.Metadata), gate.Categories(req.Categories)
	add.ExpiresOn, add.Guide = gate.Day("expiration_date", req.ExpiresOn), gate.Guide(req.Guide)
	add.admitMessages(&gate)
	if gate.Err != nil {
		return nil, gate.Err
	}
	add.Event.Masked, add.Event.Notices = gate.Masked, admit.MaskedNotice(gate.Masked)
	return add, add.chooseType(req.Text != "")
}

// checkShape refuses what is wrong with a request before any of it is read.
func checkShape(req memory.AddRequest) error {
	if err := cmp.Or(req.Owner.Validate(), req.Type.Validate()); err != nil {
		return err
	}
	size, blank := len(req.Text), strings.TrimSpace(req.Text) == ""
	for _, m := range req.Messages {
		size += len(m.Content)
		for _, call := range m.Calls {
			size += len(call.Arguments)
		}
		blank = blank && len(m.Calls) == 0 && strings.TrimSpace(m.Content) == ""
	}
	limit := memory.MaxMessages
	if req.Type == memory.Procedural {
		limit = memory.MaxRunMessages
	}
	switch {
	case req.Text != "" && len(req.Messages) > 0:
		return memory.Invalidf("give a text or messages, not both")
	case blank:
		return memory.Invalidf("there is nothing to add: the text is empty")
	case len(req.Messages) > limit:
		return memory.Errorf(memory.ErrTooLarge, "there are %d messages; the limit for one add is %d", len(req.Messages), limit)
	case size > memory.MaxRequestBytes:
		return memory.Errorf(memory.ErrTooLarge, "the add holds %d bytes of text; the limit is %d", size, memory.MaxRequestBytes)
	case req.Type == memory.Procedural && req.Owner.Agent == "":
		return memory.Invalidf("a procedural memory needs an agent_id")
	case req.Prompt != "" && req.Type != memory.Procedural:
		return memory.Invalidf("a prompt applies only to memory_type %s; use custom_instructions to steer facts", memory.Procedural)
	case len(req.Supersedes) > memory.MaxBatch:
		return memory.Invalidf("a note may supersede at most %d memories", memory.MaxBatch)
	case req.KeepFor < 0:
		return memory.Invalidf("the time to keep a memory is negative")
	case !slices.Contains([]memory.Wait{memory.WaitAuto, memory.WaitAlways, memory.WaitNever, memory.WaitDirective}, req.Wait):
		return memory.Invalidf("unknown way to wait %.40q", string(req.Wait))
	}
	return nil
}

func (a *Add) admitMessages(gate *admit.Gate) {
	a.Messages = slices.Clone(a.Messages)
	for i := range a.Messages {
		m, field := &a.Messages[i], "the text"
		if len(a.Messages) > 1 {
			field = fmt.Sprintf("message %d", i+1)
		}
		m.Role = gate.Label("a role", strings.ToLower(cmp.Or(m.Role, memory.RoleUser)))
		if m.Role != memory.RoleSystem && strings.TrimSpace(m.Content) != "" {
			a.spoken = append(a.spoken, i)
		}
		if m.Role == memory.RoleSystem && a.Type != memory.Procedural {
			m.Content = ""
		}
		m.Content = gate.Text(field, text.StripInjected(m.Content))
		m.Name, m.At = gate.Label("a speaker's name", m.Name), gate.Time("the timestamp of "+field, m.At)
		if a.Type != memory.Procedural {
			m.Calls = nil
		}
		m.Calls = slices.Clone(m.Calls)
		for j := range m.Calls {
			call := &m.Calls[j]
			call.Name, call.Arguments = gate.Label("a tool's name", call.Name), gate.Text("a tool call in "+field, call.Arguments)
		}
	}
}

func (a *Add) chooseType(isText bool) error {
	single := len(a.spoken) == 1
	unnamed := single && a.Messages[a.spoken[0]].Name == ""
	switch {
	case a.Type == memory.Semantic && !single:
		a.Type = memory.Episodic // its facts are semantic; its words are still turns
	case a.Type != "":
	case isText || unnamed && a.Raw || single && len(a.Supersedes) > 0:
		a.Type = memory.Semantic
	default:
		a.Type = memory.Episodic
	}
	if len(a.Supersedes) > 0 && a.Type != memory.Semantic {
		return memory.Invalidf("only a single note can supersede other memories")
	}
	return nil
}
