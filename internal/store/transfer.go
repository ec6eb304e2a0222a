package store

import (
	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/memory"
)

// One Scan reads at most so many records, and stops once it holds so many bytes.
const (
	scanRecords = 1000
	scanBytes   = 8 << 20
)

// Scan reads on from seq, and returns the records that keep admits, without
// their keys, and the Seq to go on from, which is 0 at the partition's end.
func (p *Partition) Scan(seq int64, keep func(*record.Head) bool) (kept []*record.Record, next int64, err error) {
	var blob borrowed
	var head record.Head
	size := 0
	err = p.tx.query(`SELECT record FROM memories WHERE tenant = ? AND part = ? AND seq > ? ORDER BY seq LIMIT ?`,
		p.tx.tenant, p.name, seq, scanRecords).each(func() error {
		if err := record.Peek(blob, &head); err != nil {
			return err
		}
		if next = head.Seq; !keep(&head) {
			return nil
		}
		r, err := record.Unpack(blob[:len(blob)-len(head.Keys)])
		if kept, size = append(kept, r), size+len(blob); err == nil && size > scanBytes {
			return errEnough
		}
		return err
	}, &blob)
	return kept, next, err
}

// LedgerOf returns, by Seq, the ledger's entries for turns, which are in order.
func (p *Partition) LedgerOf(turns []*record.Record) (map[int64]LedgerEntry, error) {
	entries := map[int64]LedgerEntry{}
	if len(turns) == 0 {
		return entries, nil
	}
	keys := map[memory.Owner]bool{}
	var owners []int64
	for _, turn := range turns {
		if !keys[turn.Owner] {
			keys[turn.Owner], owners = true, append(owners, record.OwnerKey(turn.Owner))
		}
	}
	var e LedgerEntry
	err := p.tx.query(`SELECT seq, hash, follows, said_at, own_time FROM ledger WHERE tenant = ? AND part = ? AND owner IN ? AND seq BETWEEN ? AND ?`,
		p.tx.tenant, p.name, owners, turns[0].Seq, turns[len(turns)-1].Seq).each(func() error {
		entries[e.Seq] = e
		return nil
	}, &e.Seq, &e.Hash, &e.Follows, &e.SaidAt, &e.OwnTime)
	return entries, err
}

// PutHistory gives an imported record its past. Unlike [Partition.Log] it tells no observer.
func (p *Partition) PutHistory(r *record.Record, changes []memory.Change) error {
	return attach(p, r, changeKind, changes)
}
