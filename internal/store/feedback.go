package store

import "github.com/loci/loci/internal/record"

// PutFeedback replaces the feedback on a record that was read in this transaction.
func (p *Partition) PutFeedback(r *record.Record, rating, reason string) error {
	_, err := p.tx.exec(`INSERT INTO feedback (tenant, part, seq, rating, reason) VALUES (?, ?, ?, ?, ?)
		ON CONFLICT (tenant, part, seq) DO UPDATE SET rating = excluded.rating, reason = excluded.reason`, p.tx.tenant, p.name, r.Seq, rating, []byte(reason))
	return err
}

// Feedback returns the feedback on a record, which is empty if there is none.
func (tx *Tx) Feedback(r *record.Record) (rating, reason string, err error) {
	var words []byte
	_, err = tx.query(`SELECT rating, reason FROM feedback WHERE tenant = ? AND part = ? AND seq = ?`, tx.tenant, record.Partition(r.Owner), r.Seq).one(&rating, &words)
	return rating, string(words), err
}
