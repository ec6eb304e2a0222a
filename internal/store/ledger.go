package store

import (
	"slices"

	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/memory"
)

// LedgerEntry is the trace of one turn, which outlives it.
type LedgerEntry struct {
	Seq     int64 // the turn's record
	Hash    int64 // keyed, of its role, speaker and text
	Follows int64 // the Seq of the turn that it came after, or 0
	SaidAt  int64
	OwnTime bool // SaidAt came with the message, not with its add
	Erased  bool // the turn is gone; known of echoes only
}

// maxEchoes bounds the entries read for one add, in a conversation that says the same things over and over.
const maxEchoes = 4 * memory.MaxMessages

// Ledger returns the last entry of o's conversation, zero if it has none, and
// the latest entries with any of the hashes, in order.
func (p *Partition) Ledger(o memory.Owner, hashes []int64) (last LedgerEntry, echoes []LedgerEntry, err error) {
	owner := record.OwnerKey(o)
	found, err := p.tx.query(`SELECT seq, hash, follows, said_at, own_time FROM ledger WHERE tenant = ? AND part = ? AND owner = ? ORDER BY seq DESC LIMIT 1`,
		p.tx.tenant, p.name, owner).one(&last.Seq, &last.Hash, &last.Follows, &last.SaidAt, &last.OwnTime)
	if err != nil || !found || len(hashes) == 0 {
		return last, nil, err
	}
	// The two expressions keep the planner on the index of hashes.
	var e LedgerEntry
	err = p.tx.query(`SELECT seq, hash, follows, said_at, own_time,
			(SELECT COUNT(*) FROM memories m WHERE m.tenant = ledger.tenant AND m.part = ledger.part AND m.seq = ledger.seq) = 0
		FROM ledger WHERE tenant = ? AND part || '' = ? AND owner = ? AND hash IN ? ORDER BY -seq LIMIT ?`,
		p.tx.tenant, p.name, owner, hashes, maxEchoes).each(func() error {
		echoes = append(echoes, e)
		return nil
	}, &e.Seq, &e.Hash, &e.Follows, &e.SaidAt, &e.OwnTime, &e.Erased)
	slices.Reverse(echoes)
	return last, echoes, err
}

// AppendLedger notes turns of o's conversation that this transaction stored.
func (p *Partition) AppendLedger(o memory.Owner, entries []LedgerEntry) error {
	rows := make([][]any, len(entries))
	owner := record.OwnerKey(o)
	for i, e := range entries {
		rows[i] = []any{p.tx.tenant, p.name, owner, e.Seq, e.Hash, e.Follows, e.SaidAt, e.OwnTime}
	}
	return p.tx.execAll(`INSERT INTO ledger (tenant, part, owner, seq, hash, follows, said_at, own_time) VALUES (?, ?, ?, ?, ?, ?, ?, ?)`, rows)
}

// Around returns what remains of the turns of o's conversation near seq, in
// order: up to before of them ahead of it, and up to from of them from it on.
func (p *Partition) Around(o memory.Owner, seq int64, before, from int) ([]*record.Record, error) {
	owner := record.OwnerKey(o)
	seqs, err := column[int64](p.tx.query(`
		SELECT seq FROM (SELECT seq FROM ledger WHERE tenant = ? AND part = ? AND owner = ? AND seq < ? ORDER BY seq DESC LIMIT ?) AS earlier
		UNION ALL
		SELECT seq FROM (SELECT seq FROM ledger WHERE tenant = ? AND part = ? AND owner = ? AND seq >= ? ORDER BY seq LIMIT ?) AS later`,
		p.tx.tenant, p.name, owner, seq, before, p.tx.tenant, p.name, owner, seq, from))
	if err != nil {
		return nil, err
	}
	return p.At(seqs...)
}
