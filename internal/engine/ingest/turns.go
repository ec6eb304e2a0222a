package ingest

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/internal/store"
	"github.com/loci/loci/internal/text"
	"github.com/loci/loci/memory"
)

// directivePatience is how long an add waits for a standing instruction to be extracted.
const directivePatience = 8 * time.Second

// TurnHash is the keyed hash by which a conversation's ledger knows a turn.
func TurnHash(tenant store.Tenant, turn *record.Record) int64 {
	return tenant.Hash(turn.Role, turn.Name, strings.TrimSpace(turn.Text))
}

// conversation is one add's messages on their way into the store.
type conversation struct {
	add        *Add
	turns      []*record.Record // a would-be record for each message that has words
	utterances []utterance
	slots      []int // each turn's place among the add's results

	// These are found anew on each reading of the partition.
	last    store.LedgerEntry
	matched []int64        // the Seq of each turn that is held already
	opener  *record.Record // a note that turns out to be the first turn
}

// addTurns stores the messages that the conversation does not hold yet.
func (e *Engine) addTurns(ctx context.Context, add *Add) (memory.Event, error) {
	c := newConversation(add)
	var stored []*record.Record
	write := func(p *store.Partition) error {
		unprepared, err := c.plan(p)
		if err != nil {
			return err
		}
		if len(unprepared) > 0 {
			return errStale
		}
		var results []memory.Result
		if stored, results, err = c.write(p); err != nil {
			return err
		}
		if e.Extractor == nil || add.Raw || len(stored) == 0 {
			add.Finish(results)
			return nil
		}
		add.Event.Turns = results
		return e.Extractor.Enqueue(p, add, stored)
	}
	if err := e.commit(ctx, add, c.plan, write); err != nil {
		return memory.Event{}, err
	}
	switch {
	case add.Event.Status != memory.Pending || add.Wait == memory.WaitNever:
	case add.Wait == memory.WaitAlways || add.Wait == memory.WaitAuto && add.Settings.WaitForFacts:
		return e.Extractor.Await(ctx, add, 0)
	case slices.ContainsFunc(stored, isDirective):
		return e.Extractor.Await(ctx, add, directivePatience)
	}
	return add.Event, nil
}

func isDirective(turn *record.Record) bool {
	return turn.Role == memory.RoleUser && text.IsDirective(turn.Text)
}

func newConversation(add *Add) *conversation {
	c := &conversation{add: add}
	var said time.Time
	for slot, position := range add.spoken {
		message := add.Messages[position]
		if strings.TrimSpace(message.Content) == "" {
			continue
		}
		// A message with no time of its own was said with the one before it.
		if !message.At.IsZero() || !add.At.IsZero() {
			said = message.At
		}
		turn := add.NewRecord(memory.Episodic, message.Content, said)
		turn.Role, turn.Name = message.Role, message.Name
		c.turns, c.slots = append(c.turns, turn), append(c.slots, slot)
		c.utterances = append(c.utterances, utterance{
			hash: TurnHash(add.Settings, turn), size: len(turn.Text), reply: turn.Role == memory.RoleAssistant,
			saidAt: record.Micros(turn.CreatedAt), dated: !said.IsZero() || !add.At.IsZero(), ownTime: !message.At.IsZero(),
		})
	}
	return c
}

// plan finds which turns are new, and returns those of them that have no keys yet.
func (c *conversation) plan(p *store.Partition) (unprepared []*record.Record, err error) {
	hashes := make([]int64, len(c.utterances))
	for i, u := range c.utterances {
		hashes[i] = u.hash
	}
	var held []store.LedgerEntry
	if c.last, held, err = p.Ledger(c.add.Owner, hashes); err != nil {
		return nil, err
	}
	c.matched = matchSequence(c.utterances, c.last, held)
	if err := c.findOpener(p); err != nil {
		return nil, err
	}
	for i, turn := range c.turns {
		if c.matched[i] == 0 && turn.Keys == nil {
			unprepared = append(unprepared, turn)
		}
	}
	return unprepared, nil
}

// findOpener looks for the note that a chat's first message became when it was sent alone.
func (c *conversation) findOpener(p *store.Partition) error {
	c.opener = nil
	if len(c.turns) < 2 || c.matched[0] != 0 || c.turns[0].Name != "" {
		return nil
	}
	first := c.turns[0]
	notes, err := p.SameText(first.Owner, first.Text)
	for _, note := range notes {
		sameTime := !c.utterances[0].ownTime || note.CreatedAt.Equal(first.CreatedAt)
		if sameTime && !note.Inferred && note.Role == first.Role && note.Current(first.StoredAt) {
			c.opener = note
		}
	}
	if c.opener != nil && !first.CreatedAt.Equal(c.opener.CreatedAt) {
		// Keys depend on when it was said.
		first.CreatedAt, first.Offset, first.Keys = c.opener.CreatedAt, c.opener.Offset, nil
	}
	return err
}

// write stores the new turns, and returns them with a result for every message.
func (c *conversation) write(p *store.Partition) (stored []*record.Record, results []memory.Result, err error) {
	if c.opener != nil {
		c.opener.Type, c.opener.Keys, c.opener.Generation = memory.Episodic, c.turns[0].Keys, c.turns[0].Generation
		c.turns[0] = c.opener
	}
	for i, turn := range c.turns {
		if c.matched[i] == 0 {
			stored = append(stored, turn)
		}
	}
	held, err := p.At(slices.DeleteFunc(slices.Clone(c.matched), func(seq int64) bool { return seq == 0 })...)
	if err != nil {
		return nil, nil, err
	}
	if err := p.Put(stored...); err != nil {
		return nil, nil, err
	}
	bySeq := make(map[int64]*record.Record, len(held))
	for _, turn := range held {
		bySeq[turn.Seq] = turn
	}

	results = slices.Repeat([]memory.Result{{Action: memory.None}}, len(c.add.spoken))
	var entries []store.LedgerEntry
	follows := c.last.Seq
	for i, turn := range c.turns {
		if c.matched[i] != 0 {
			results[c.slots[i]], follows = bySeq[c.matched[i]].Result(memory.None), c.matched[i]
			continue
		}
		if results[c.slots[i]] = turn.Result(memory.Added); turn == c.opener {
			results[c.slots[i]].Action = memory.None
		}
		entries = append(entries, store.LedgerEntry{
			Seq: turn.Seq, Hash: c.utterances[i].hash, Follows: follows, SaidAt: record.Micros(turn.CreatedAt), OwnTime: c.utterances[i].ownTime,
		})
		follows = turn.Seq
	}
	return stored, results, p.AppendLedger(c.add.Owner, entries)
}
