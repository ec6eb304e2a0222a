package store

import (
	"maps"
	"slices"
	"strings"

	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/memory"
)

// shortestPrefix keeps a slip of the finger from naming a memory.
const shortestPrefix = 4

// Find returns the memory in scope that has the given id, or the only one whose id begins so.
func (tx *Tx) Find(scope memory.Scope, id string) (*record.Record, error) {
	prefix := strings.ToLower(id)
	if len(prefix) < shortestPrefix || len(prefix) > 36 || strings.Trim(prefix, "0123456789abcdef-") != "" {
		return nil, memory.Invalidf("%.60q is not a memory's id: give its UUID, or the first %d or more characters", id, shortestPrefix)
	}
	var matches []*record.Record
	err := eachRecord(tx.query(`SELECT record FROM memories WHERE tenant = ? AND id >= ? AND id < ?`, tx.tenant, prefix, prefix+"~"), func(r *record.Record) error {
		if scope.Holds(r.Owner) {
			matches = append(matches, r)
		}
		return nil
	})
	switch {
	case err != nil:
		return nil, err
	case len(matches) == 0:
		return nil, NoMemory(id)
	case len(matches) > 1:
		return nil, memory.Invalidf("%d memories have an id that begins with %s: give more of it", len(matches), id)
	}
	return matches[0], nil
}

// FindWithPartition is [Tx.Find] that also returns the memory's partition. In a
// write that is locked, and the record is as it stands under the lock.
func (tx *Tx) FindWithPartition(scope memory.Scope, id string) (*Partition, *record.Record, error) {
	r, err := tx.Find(scope, id)
	if err != nil {
		return nil, nil, err
	}
	p, err := tx.Partition(record.Partition(r.Owner))
	if err == nil && tx.writing {
		r, err = tx.Find(scope, r.ID)
	}
	return p, r, err
}

// NoMemory is the error for an id that is unknown or out of scope.
func NoMemory(id string) error { return memory.Errorf(memory.ErrNotFound, "memory %s not found", id) }

// Lookup returns, by id, those of the memories that the scope holds.
func (tx *Tx) Lookup(scope memory.Scope, ids ...string) (map[string]*record.Record, error) {
	found := make(map[string]*record.Record, len(ids))
	if len(ids) == 0 {
		return found, nil
	}
	err := eachRecord(tx.query(`SELECT record FROM memories WHERE tenant = ? AND id IN ?`, tx.tenant, ids), func(r *record.Record) error {
		if scope.Holds(r.Owner) {
			found[r.ID] = r
		}
		return nil
	})
	return found, err
}

// Get returns, by id, those of the memories that are in the partition.
func (p *Partition) Get(ids ...string) (map[string]*record.Record, error) {
	found, err := p.tx.Lookup(memory.Scope{}, ids...)
	maps.DeleteFunc(found, func(_ string, r *record.Record) bool { return record.Partition(r.Owner) != p.name })
	return found, err
}

// At returns those of the numbered records that still exist, in order.
func (p *Partition) At(seqs ...int64) ([]*record.Record, error) {
	if len(seqs) == 0 {
		return nil, nil
	}
	return records(p.tx.query(`SELECT record FROM memories WHERE tenant = ? AND part = ? AND seq IN ? ORDER BY seq`, p.tx.tenant, p.name, seqs))
}

// After returns up to limit records that follow seq, in order.
func (p *Partition) After(seq int64, limit int) ([]*record.Record, error) {
	return records(p.tx.query(`SELECT record FROM memories WHERE tenant = ? AND part = ? AND seq > ? ORDER BY seq LIMIT ?`, p.tx.tenant, p.name, seq, limit))
}

// Select returns the records that match, in order, by reading the whole partition.
func (p *Partition) Select(match func(*record.Head) bool) (found []*record.Record, err error) {
	var blob borrowed
	var head record.Head
	err = p.tx.query(`SELECT record FROM memories WHERE tenant = ? AND part = ? ORDER BY seq`, p.tx.tenant, p.name).each(func() error {
		if err := record.Peek(blob, &head); err != nil || !match(&head) {
			return err
		}
		r, err := record.Unpack(blob)
		found = append(found, r)
		return err
	}, &blob)
	return found, err
}

// Referrers returns the records that name any of the ids as a source, a link or their successor, in order.
func (p *Partition) Referrers(ids ...string) ([]*record.Record, error) {
	var part string
	var seq int64
	var seqs []int64
	err := p.tx.query(`SELECT part, seq FROM links WHERE tenant = ? AND target IN ?`, p.tx.tenant, ids).each(func() error {
		if part == p.name {
			seqs = append(seqs, seq)
		}
		return nil
	}, &part, &seq)
	if err != nil {
		return nil, err
	}
	return p.At(seqs...)
}

// SameText returns o's facts and notes that have exactly this text, in order, current or not.
func (p *Partition) SameText(o memory.Owner, text string) ([]*record.Record, error) {
	low := record.Digest(text) &^ metadataBits
	found, err := p.byFingerprint(o, low, low|metadataBits)
	return slices.DeleteFunc(found, func(r *record.Record) bool { return r.Text != text }), err
}

// Twins is [Partition.SameText] for those that also have the same metadata.
func (p *Partition) Twins(o memory.Owner, text string, metadata memory.Metadata) ([]*record.Record, error) {
	print, err := fingerprint(text, metadata)
	if err != nil {
		return nil, err
	}
	found, err := p.byFingerprint(o, print, print)
	return slices.DeleteFunc(found, func(r *record.Record) bool { return r.Text != text || !record.SameMetadata(r.Metadata, metadata) }), err
}

// Procedures returns the procedures of exactly this owner, in order, superseded ones included.
func (p *Partition) Procedures(o memory.Owner) ([]*record.Record, error) {
	return p.byFingerprint(o, procedurePrint, procedurePrint)
}

func (p *Partition) byFingerprint(o memory.Owner, low, high int64) ([]*record.Record, error) {
	seqs, err := column[int64](p.tx.query(`SELECT seq FROM memories WHERE tenant = ? AND part = ? AND owner = ? AND fingerprint BETWEEN ? AND ?`,
		p.tx.tenant, p.name, record.OwnerKey(o), low, high))
	if err != nil {
		return nil, err
	}
	return p.At(seqs...)
}

// Owned returns all the records of the given owners, in order.
func (p *Partition) Owned(owners []memory.Owner) ([]*record.Record, error) {
	keys := make([]int64, len(owners))
	for i, o := range owners {
		keys[i] = record.OwnerKey(o)
	}
	seqs, err := column[int64](p.tx.query(`SELECT seq FROM memories WHERE tenant = ? AND part = ? AND owner IN ?`, p.tx.tenant, p.name, keys))
	if err != nil {
		return nil, err
	}
	return p.At(seqs...)
}

func records(q query) (all []*record.Record, err error) {
	err = eachRecord(q, func(r *record.Record) error { all = append(all, r); return nil })
	return all, err
}

func eachRecord(q query, fn func(*record.Record) error) error {
	var blob borrowed
	return q.each(func() error {
		r, err := record.Unpack(blob)
		if err != nil {
			return err
		}
		return fn(r)
	}, &blob)
}
