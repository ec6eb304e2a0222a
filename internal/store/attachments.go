package store

import (
	"encoding/json"
	"math"

	"github.com/google/uuid"

	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/memory"
)

// The kinds of attachment.
const (
	changeKind = "change"
	stepKind   = "step"
)

// Log appends changes to a stored record's history, and tells observers. Its
// addition needs no entry: that is read off the record.
func (p *Partition) Log(r *record.Record, changes ...memory.Change) error {
	for i := range changes {
		if changes[i].ID == "" {
			changes[i].ID = uuid.NewString()
		}
		p.mutations = append(p.mutations, Mutation{changes[i].Action, r})
	}
	return attach(p, r, changeKind, changes)
}

// PutSteps appends whole steps to a stored procedure.
func (p *Partition) PutSteps(r *record.Record, steps []memory.Step) error {
	return attach(p, r, stepKind, steps)
}

// Changes returns, by Seq, what has happened to records since they were added, oldest first.
func (p *Partition) Changes(seqs ...int64) (map[int64][]memory.Change, error) {
	return attached[memory.Change](p, changeKind, seqs, 1, math.MaxInt64)
}

// Steps returns a procedure's steps from first to last, both counted from 1.
func (p *Partition) Steps(r *record.Record, first, last int) ([]memory.Step, error) {
	steps, err := attached[memory.Step](p, stepKind, []int64{r.Seq}, int64(first), int64(last))
	return steps[r.Seq], err
}

func attach[T any](p *Partition, r *record.Record, kind string, items []T) error {
	if len(items) == 0 {
		return nil
	}
	var have int
	if _, err := p.tx.query(`SELECT COALESCE(MAX(number), 0) FROM attachments WHERE tenant = ? AND part = ? AND seq = ? AND kind = ?`,
		p.tx.tenant, p.name, r.Seq, kind).one(&have); err != nil {
		return err
	}
	rows := make([][]any, len(items))
	for i, item := range items {
		body, err := json.Marshal(item)
		if err != nil {
			return err
		}
		rows[i] = []any{p.tx.tenant, p.name, r.Seq, kind, have + 1 + i, body}
	}
	return p.tx.execAll(`INSERT INTO attachments (tenant, part, seq, kind, number, body) VALUES (?, ?, ?, ?, ?, ?)`, rows)
}

func attached[T any](p *Partition, kind string, seqs []int64, first, last int64) (map[int64][]T, error) {
	found := map[int64][]T{}
	var seq int64
	var body borrowed
	err := p.tx.query(`SELECT seq, body FROM attachments WHERE tenant = ? AND part = ? AND seq IN ? AND kind = ? AND number BETWEEN ? AND ? ORDER BY seq, number`,
		p.tx.tenant, p.name, seqs, kind, first, last).each(func() error {
		var item T
		err := json.Unmarshal(body, &item)
		found[seq] = append(found[seq], item)
		return err
	}, &seq, &body)
	return found, err
}
