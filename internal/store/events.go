package store

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/memory"
)

// NewEvent returns an event that begins now.
func NewEvent(kind string, owner memory.Owner) memory.Event {
	now := record.Now()
	return memory.Event{ID: uuid.Must(uuid.NewV7()).String(), Type: kind, Owner: owner, Status: memory.Pending, CreatedAt: now}
}

// eventBody is the stored form of an event. It has no place for a memory's words.
type eventBody struct {
	Type        string         `json:"type"`
	Owner       memory.Owner   `json:"owner"`
	Status      memory.Status  `json:"status"`
	Outcome     memory.Outcome `json:"outcome,omitempty"`
	Error       string         `json:"error,omitempty"`
	Results     [][2]string    `json:"results,omitempty"` // id and action
	Turns       [][2]string    `json:"turns,omitempty"`
	Masked      int            `json:"masked,omitempty"`
	Dropped     int            `json:"dropped,omitempty"`
	Deleted     int            `json:"deleted,omitempty"`
	Notices     []string       `json:"notices,omitempty"`
	CreatedAt   time.Time      `json:"created_at"`
	StartedAt   time.Time      `json:"started_at,omitzero"`
	CompletedAt time.Time      `json:"completed_at,omitzero"`
}

func packEvent(e memory.Event) ([]byte, error) {
	ids := func(results []memory.Result) (pairs [][2]string) {
		for _, r := range results {
			pairs = append(pairs, [2]string{r.ID, string(r.Action)})
		}
		return pairs
	}
	return json.Marshal(eventBody{
		e.Type, e.Owner, e.Status, e.Outcome, e.Error, ids(e.Results), ids(e.Turns),
		e.Masked, e.Dropped, e.Deleted, e.Notices, e.CreatedAt, e.StartedAt, e.CompletedAt,
	})
}

func unpackEvents(q query) (events []memory.Event, err error) {
	results := func(pairs [][2]string) (results []memory.Result) {
		for _, pair := range pairs {
			results = append(results, memory.Result{ID: pair[0], Action: memory.Action(pair[1])})
		}
		return results
	}
	var id string
	var packed borrowed
	err = q.each(func() error {
		var b eventBody
		err := json.Unmarshal(packed, &b)
		events = append(events, memory.Event{
			ID: id, Type: b.Type, Owner: b.Owner, Status: b.Status, Outcome: b.Outcome, Error: b.Error,
			Results: results(b.Results), Turns: results(b.Turns), Masked: b.Masked, Dropped: b.Dropped, Deleted: b.Deleted,
			Notices: b.Notices, CreatedAt: b.CreatedAt, StartedAt: b.StartedAt, CompletedAt: b.CompletedAt,
		})
		return err
	}, &id, &packed)
	return events, err
}

// PutEvent stores or replaces an event of one of the partition's owners.
func (p *Partition) PutEvent(e memory.Event) error {
	owner, err := p.Own(e.Owner)
	if err != nil {
		return err
	}
	body, err := packEvent(e)
	if err != nil {
		return err
	}
	p.events = append(p.events, e)
	return p.tx.post(`INSERT INTO events (tenant, part, owner, id, body) VALUES (?, ?, ?, ?, ?)
		ON CONFLICT (tenant, part, owner, id) DO UPDATE SET body = excluded.body`, p.tx.tenant, p.name, owner, e.ID, body)
}

// PutReceipt stores the event of a delete-all, without its owner's ids.
func (tx *Tx) PutReceipt(e memory.Event) error {
	tenant, err := tx.Settings()
	if err != nil {
		return err
	}
	user := e.User
	e.Owner = memory.Owner{}
	body, err := packEvent(e)
	if err != nil {
		return err
	}
	_, err = tx.exec(`INSERT INTO receipts (tenant, id, user_hash, body) VALUES (?, ?, ?, ?)`, tx.tenant, e.ID, tenant.Hash(user), body)
	return err
}

// eventsIn returns SQL that selects the id and body of each event and receipt in scope.
func (tx *Tx) eventsIn(scope memory.Scope) (string, []any, error) {
	if scope.Owner() == (memory.Owner{}) {
		return `(SELECT id, body FROM events WHERE tenant = ? UNION ALL SELECT id, body FROM receipts WHERE tenant = ?) AS e`, []any{tx.tenant, tx.tenant}, nil
	}
	tenant, err := tx.Settings()
	where, args := scopeCondition(scope)
	return `(SELECT v.id, v.body FROM owners o JOIN events v ON v.tenant = o.tenant AND v.part = o.part AND v.owner = o.owner WHERE ` + where +
		` UNION ALL SELECT id, body FROM receipts WHERE tenant = ? AND user_hash = ?) AS e`, append(args, tx.tenant, tenant.Hash(scope.User)), err
}

// Event returns an event in scope, with the present texts of its results.
func (tx *Tx) Event(scope memory.Scope, id string) (memory.Event, error) {
	missing := memory.Errorf(memory.ErrNotFound, "event %.60q not found", id)
	if uuid.Validate(id) != nil {
		return memory.Event{}, missing
	}
	from, args, err := tx.eventsIn(scope)
	if err != nil {
		return memory.Event{}, err
	}
	events, err := tx.readEvents(tx.query(`SELECT id, body FROM `+from+` WHERE id = ?`, append(args, strings.ToLower(id))...))
	if err != nil {
		return memory.Event{}, err
	}
	if len(events) == 0 {
		return memory.Event{}, missing
	}
	return events[0], nil
}

// Events returns a page of the events in scope, newest first.
func (tx *Tx) Events(scope memory.Scope, offset, size int) (page memory.EventPage, err error) {
	from, args, err := tx.eventsIn(scope)
	if err != nil {
		return page, err
	}
	if _, err := tx.query(`SELECT COUNT(*) FROM `+from, args...).one(&page.Count); err != nil {
		return page, err
	}
	page.Events, err = tx.readEvents(tx.query(`SELECT id, body FROM `+from+` ORDER BY id DESC LIMIT ? OFFSET ?`, append(args, size, offset)...))
	return page, err
}

func (tx *Tx) readEvents(q query) ([]memory.Event, error) {
	events, err := unpackEvents(q)
	if err != nil {
		return nil, err
	}
	var ids []string
	for _, e := range events {
		for _, r := range slices.Concat(e.Results, e.Turns) {
			ids = append(ids, r.ID)
		}
	}
	held, err := tx.Lookup(memory.Scope{}, ids...)
	for _, e := range events {
		for _, results := range [][]memory.Result{e.Results, e.Turns} {
			for i, r := range results {
				found := held[r.ID]
				if results[i] = found.Result(r.Action); found != nil && found.Withheld {
					results[i].Text = "" // it still says what was deleted
				}
			}
		}
	}
	return events, err
}

// PruneEvents deletes a tenant's events and receipts from before the given time.
func (s *Store) PruneEvents(ctx context.Context, tenant string, before time.Time) error {
	// A UUIDv7 begins with its time in milliseconds.
	bound := fmt.Sprintf("%08x-%04x", before.UnixMilli()>>16, before.UnixMilli()&0xffff)
	for _, table := range []string{"events", "receipts"} {
		if err := s.prune(ctx, tenant, ` FROM `+table+` WHERE tenant = ? AND id < ?`, tenant, bound); err != nil {
			return err
		}
	}
	return nil
}

// prune deletes the rows that the end of a statement selects. Looking first spares the usual case the write lock.
func (s *Store) prune(ctx context.Context, tenant, from string, args ...any) error {
	var found bool
	err := s.peek(ctx, tenant, func(tx *Tx) (err error) {
		found, err = tx.query(`SELECT 1`+from+` LIMIT 1`, args...).one(new(int))
		return err
	})
	if !found {
		return err
	}
	return s.Write(ctx, tenant, func(tx *Tx) error {
		_, err := tx.exec(`DELETE`+from, args...)
		return err
	})
}
