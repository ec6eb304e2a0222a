package port

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/loci/loci/internal/engine/admit"
	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/memory"
)

const (
	maxLinks   = memory.MaxMessages // of each kind, on one memory
	maxChanges = 100_000
	maxOffset  = 24 * 60 * 60
)

// arrival is a record that has been checked, masked and given its owner. Its ids
// are still the file's.
type arrival struct {
	memory.Portable
	index  int
	part   string
	masked int
	bytes  int

	anonymous bool // it came without a UUID, so its id stands for its content
	undated   bool // it came with no CreatedAt
	foreign   bool // it was another user's

	// draft is what to store, once it has been found to be new.
	draft *record.Record
}

// admit checks a record as an add would be checked: a file is no more trusted than a request.
func (im *importer) admit(p memory.Portable) (*arrival, error) {
	owner, err := im.ownerOf(p.Owner)
	if err != nil {
		return nil, err
	}
	a := &arrival{Portable: p, part: record.Partition(owner), foreign: p.User != owner.User, undated: p.CreatedAt.IsZero()}
	a.Owner, a.Type = owner, cmp.Or(p.Type, memory.Semantic)
	a.Pinned = p.Pinned && !a.foreign // a pin leads every prompt, so only its own user sets one

	gate := admit.Gate{KeepSecrets: im.tenant.KeepSecrets, Err: a.Type.Validate()}
	a.Text, a.Metadata, a.Categories = gate.Statement("the text", p.Text), gate.Metadata(p.Metadata), gate.Categories(p.Categories)
	a.Role, a.Name = gate.Label("role", strings.ToLower(p.Role)), gate.Label("name", p.Name)
	if a.Type == memory.Episodic {
		a.Role = cmp.Or(a.Role, memory.RoleUser)
	} else {
		a.Extracted, a.Withheld, a.Follows = false, false, ""
	}
	if a.Extracted && !a.Pinned && im.tenant.KeepTurns == memory.KeepUntilExtracted {
		a.EraseAt = record.Now() // it leaves its trace in the conversation, as if it had been extracted here
	}
	a.admitTimes(&gate)
	a.admitLinks(&gate)
	a.admitAttachments(&gate)
	if gate.Err != nil {
		return nil, gate.Err
	}
	a.masked, a.bytes = gate.Masked, gate.Bytes
	if a.ID = canonical(p.ID); a.ID == "" {
		metadata, err := record.MetadataJSON(a.Metadata)
		if err != nil {
			return nil, err
		}
		a.anonymous = true
		a.ID = im.derive("content", owner.User, owner.Agent, owner.App, owner.Run, string(a.Type), a.Role, a.Name,
			p.CreatedAt.UTC().String(), metadata, fmt.Sprintf("%q", p.ID), a.Text)
	}
	return a, nil
}

// ownerOf returns the ids under which a record is stored.
func (im *importer) ownerOf(own memory.Owner) (memory.Owner, error) {
	s := im.scope
	if !im.keepOwners || own == (memory.Owner{}) {
		// Agent and run stay, since they tell conversations and procedures apart.
		own = memory.Owner{User: s.User, Agent: cmp.Or(s.Agent, own.Agent), App: cmp.Or(s.App, own.App), Run: cmp.Or(s.Run, own.Run)}
	}
	if err := own.Validate(); err != nil {
		return own, err
	}
	if !s.Holds(own) {
		return own, memory.Errorf(memory.ErrForbidden, "the record's owner is outside the caller's scope")
	}
	return own, nil
}

func (a *arrival) admitTimes(gate *admit.Gate) {
	now := record.Now()
	if a.StoredAt.IsZero() || a.StoredAt.After(now) { // retention counts from it
		a.StoredAt = now
	}
	if a.undated {
		a.CreatedAt = a.StoredAt
	}
	if a.UpdatedAt.IsZero() {
		a.UpdatedAt = a.CreatedAt
	}
	a.CreatedAt, a.StoredAt = gate.Time("created_at", a.CreatedAt).UTC(), gate.Time("stored_at", a.StoredAt).UTC()
	a.UpdatedAt, a.EraseAt = gate.Time("updated_at", a.UpdatedAt).UTC(), gate.Time("erase_at", a.EraseAt).UTC()
	gate.Day("date", a.Date)
	gate.Day("expiration_date", a.ExpiresOn)
	if a.Offset < -maxOffset || a.Offset > maxOffset {
		gate.Fail(memory.Invalidf("utc_offset is %d seconds, which is more than a day", a.Offset))
	}
}

// admitLinks drops the links that can name no other memory.
func (a *arrival) admitLinks(gate *admit.Gate) {
	self := canonical(a.ID)
	one := func(id string) string {
		if id = canonical(id); id != self {
			return id
		}
		return ""
	}
	all := func(ids []string) (kept []string) {
		if len(ids) > maxLinks {
			gate.Fail(memory.Invalidf("the record has %d links; the limit is %d", len(ids), maxLinks))
			return nil
		}
		for _, id := range ids {
			if id = one(id); id != "" {
				kept = append(kept, id)
			}
		}
		return kept
	}
	a.SourceIDs, a.LinkedIDs, a.ReplacedBy, a.Follows = all(a.SourceIDs), all(a.LinkedIDs), one(a.ReplacedBy), one(a.Follows)
}

func (a *arrival) admitAttachments(gate *admit.Gate) {
	switch {
	case len(a.Steps) > 0 && a.Type != memory.Procedural:
		gate.Fail(memory.Invalidf("only a procedure has steps"))
	case len(a.Steps) > memory.MaxRunMessages:
		gate.Fail(memory.Invalidf("the record has %d steps; the limit is %d", len(a.Steps), memory.MaxRunMessages))
	case len(a.History) > maxChanges:
		gate.Fail(memory.Invalidf("the record has %d changes; the limit is %d", len(a.History), maxChanges))
	}
	a.Steps, a.StepCount = slices.Clone(a.Steps), len(a.Steps)
	for i := range a.Steps {
		step := &a.Steps[i]
		step.Number = i + 1
		for _, words := range []*string{&step.Action, &step.Result, &step.Findings, &step.Navigation, &step.Context} {
			*words = gate.Text("a step", *words)
		}
	}
	a.History = slices.Clone(a.History)
	for i := range a.History {
		c := &a.History[i]
		if c.Action != memory.Updated && c.Action != memory.Superseded && c.Action != memory.Restored {
			gate.Fail(memory.Invalidf("the history has the unknown event %.40q", string(c.Action)))
		}
		c.ID, c.OtherID, c.At = cmp.Or(canonical(c.ID), uuid.NewString()), canonical(c.OtherID), gate.Time("a change", c.At).UTC()
		c.OldText, c.NewText = gate.Text("a change", c.OldText), gate.Text("a change", c.NewText)
	}
}

// links returns pointers to each id by which a memory names another.
func links(m *memory.Portable) (ids []*string) {
	for _, list := range [][]string{m.SourceIDs, m.LinkedIDs} {
		for i := range list {
			ids = append(ids, &list[i])
		}
	}
	ids = append(ids, &m.ReplacedBy, &m.Follows)
	for i := range m.History {
		ids = append(ids, &m.History[i].OtherID)
	}
	return slices.DeleteFunc(ids, func(id *string) bool { return *id == "" })
}

// canonical returns a UUID as the store writes it, or "" for any other id.
func canonical(id string) string {
	if id == "" {
		return ""
	}
	parsed, err := uuid.Parse(id)
	if err != nil {
		return ""
	}
	return parsed.String()
}

// derive returns a UUID that stands for its parts. It is keyed, so that nobody
// can work out an id of someone else's to probe for it, or to take it first.
func (im *importer) derive(parts ...string) string {
	var id uuid.UUID
	high := im.tenant.Hash(parts...)
	binary.BigEndian.PutUint64(id[:8], uint64(high)<<1)
	binary.BigEndian.PutUint64(id[8:], uint64(im.tenant.Hash(append([]string{"low"}, parts...)...)))
	id[6], id[8] = id[6]&0x0f|0x80, id[8]&0x3f|0x80 // version 8, of RFC 9562
	return id.String()
}
