package store

import (
	"slices"

	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/memory"
)

// SameTextInAnyRun is [Partition.SameText] for every owner that differs from o at most in its run.
func (p *Partition) SameTextInAnyRun(o memory.Owner, text string) ([]*record.Record, error) {
	low := record.Digest(text) &^ metadataBits
	seqs, err := column[int64](p.tx.query(`SELECT seq FROM memories WHERE tenant = ? AND part = ? AND fingerprint BETWEEN ? AND ?
		AND owner IN (SELECT owner FROM owners WHERE tenant = ? AND part = ? AND agent_id = ? AND app_id = ?)`,
		p.tx.tenant, p.name, low, low|metadataBits, p.tx.tenant, p.name, o.Agent, o.App))
	if err != nil {
		return nil, err
	}
	found, err := p.At(seqs...)
	return slices.DeleteFunc(found, func(r *record.Record) bool { return r.Text != text }), err
}

// NewestStatements returns up to limit facts and notes, current or not, from
// among the partition's last few hundred records, newest first.
func (p *Partition) NewestStatements(limit int) ([]*record.Record, error) {
	const reach = 500
	seqs, err := column[int64](p.tx.query(`SELECT seq FROM memories WHERE tenant = ? AND part = ? AND fingerprint >= 0
		AND seq > (SELECT last_seq FROM partitions WHERE tenant = ? AND part = ?) - ? ORDER BY seq DESC LIMIT ?`,
		p.tx.tenant, p.name, p.tx.tenant, p.name, reach, limit))
	if err != nil {
		return nil, err
	}
	found, err := p.At(seqs...)
	slices.Reverse(found)
	return found, err
}
