package store

import (
	"slices"

	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/memory"
)

// Put stores records. One whose Seq is zero is new, and gets the next. Any other
// must have been read in this transaction, and replaces its earlier self.
// Observers hear of new records only; see [Partition.Log] for the rest.
func (p *Partition) Put(records ...*record.Record) error {
	var inserts, updates, links [][]any
	var replaced []int64
	for _, r := range records {
		owner, err := p.Own(r.Owner)
		if err != nil {
			return err
		}
		fresh := r.Seq == 0
		if fresh {
			p.lastSeq++
			r.Seq = p.lastSeq
		}
		row, err := columns(r)
		if err != nil {
			return err
		}
		if row = append(row, p.tx.tenant, p.name, r.Seq); fresh {
			inserts = append(inserts, append(row, r.ID, owner))
			p.counts[owner]++
			p.mutations = append(p.mutations, Mutation{memory.Added, r})
		} else {
			updates, replaced = append(updates, row), append(replaced, r.Seq)
		}
		for _, target := range slices.Concat(r.SourceIDs, r.LinkedIDs, []string{r.ReplacedBy}) {
			if target != "" {
				links = append(links, []any{p.tx.tenant, p.name, r.Seq, target})
			}
		}
		p.touched = append(p.touched, r.Seq)
		p.oldestGeneration = min(p.oldestGeneration, r.Generation)
	}
	if err := p.tx.execAll(`INSERT INTO memories (fingerprint, generation, turn_stored_at, erase_at, record, tenant, part, seq, id, owner)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`, inserts); err != nil {
		return err
	}
	if len(updates) > 0 {
		if err := p.tx.execAll(`UPDATE memories SET fingerprint = ?, generation = ?, turn_stored_at = ?, erase_at = ?, record = ?
			WHERE tenant = ? AND part = ? AND seq = ?`, updates); err != nil {
			return err
		}
		if _, err := p.tx.exec(`DELETE FROM links WHERE tenant = ? AND part = ? AND seq IN ?`, p.tx.tenant, p.name, replaced); err != nil {
			return err
		}
	}
	return p.tx.execAll(`INSERT INTO links (tenant, part, seq, target) VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING`, links)
}

// columns returns the values that change with a record.
func columns(r *record.Record) ([]any, error) {
	blob, err := record.Pack(r)
	if err != nil {
		return nil, err
	}
	var turnStoredAt, eraseAt any
	if !r.EraseAt.IsZero() {
		eraseAt = record.Micros(r.EraseAt)
	}
	var print int64
	switch r.Type {
	case memory.Episodic:
		if print = turnPrint; !r.Pinned {
			turnStoredAt = record.Micros(r.StoredAt)
		}
	case memory.Procedural:
		print = procedurePrint
	case memory.Semantic:
		print, err = fingerprint(r.Text, r.Metadata)
	}
	return []any{print, r.Generation, turnStoredAt, eraseAt, blob}, err
}

// A fact's fingerprint hashes its text into the high bits and its metadata into
// the low ones, so that one index finds twins by either rule.
const (
	turnPrint      = -1
	procedurePrint = -2
	metadataBits   = 1<<20 - 1
)

func fingerprint(text string, metadata memory.Metadata) (int64, error) {
	encoded, err := record.MetadataJSON(metadata)
	return record.Digest(text)&^metadataBits | record.Digest(encoded)&metadataBits, err
}

// Remove erases records that were read in this transaction, with their history
// and steps. It leaves alone the records that point to them.
func (p *Partition) Remove(records ...*record.Record) error {
	if len(records) == 0 {
		return nil
	}
	seqs := make([]int64, len(records))
	for i, r := range records {
		seqs[i] = r.Seq
		p.counts[record.OwnerKey(r.Owner)]--
		p.mutations = append(p.mutations, Mutation{memory.Deleted, r})
	}
	p.touched = append(p.touched, seqs...)
	p.tx.erased = true
	_, err := p.tx.exec(`DELETE FROM memories WHERE tenant = ? AND part = ? AND seq IN ?`, p.tx.tenant, p.name, seqs)
	return err
}

// RemoveOwners erases every trace of the given owners, their events, jobs and
// ledgers included. Remove their memories first if indexes should
// follow one by one; otherwise they reload.
func (p *Partition) RemoveOwners(owners []memory.Owner) error {
	keys := make([]int64, len(owners))
	for i, o := range owners {
		keys[i] = record.OwnerKey(o)
	}
	if err := p.noteErasure(keys); err != nil {
		return err
	}
	if err := p.recount(); err != nil {
		return err
	}
	clear(p.counts)
	p.tx.erased = true
	// The cascade would take them by fingerprint, and so fetch each page of a large table many times.
	if _, err := p.tx.exec(`DELETE FROM memories WHERE tenant = ? AND part = ? AND seq IN (SELECT seq FROM memories WHERE tenant = ? AND part = ? AND owner IN ?)`,
		p.tx.tenant, p.name, p.tx.tenant, p.name, keys); err != nil {
		return err
	}
	var left int
	return p.tx.query(`DELETE FROM owners WHERE tenant = ? AND part = ? AND owner IN ? RETURNING memories`, p.tx.tenant, p.name, keys).each(func() error {
		p.reload = p.reload || left > 0
		return nil
	}, &left)
}
