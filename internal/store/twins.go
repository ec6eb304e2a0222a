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
