package store

import (
	"context"
	"encoding/binary"
	"slices"

	"github.com/loci/loci/internal/record"
)

// Version is the state of a partition. Epoch and Counter are zero if it does not exist.
type Version struct {
	Epoch, Counter int64
	Generation     int64 // of the store's model; 0 until it has one
}

// Sink receives a partition's records, in ascending Seq within one Sync.
type Sink interface {
	// Reset drops everything; count records follow.
	Reset(count int)
	// Put adds or replaces a record. blob is valid only during the call.
	Put(blob []byte) error
	// Remove drops a record, which the sink may never have seen.
	Remove(seq int64)
}

// Version returns the present state of a partition, at the cost of one small query.
func (s *Store) Version(ctx context.Context, tenant, part string) (v Version, err error) {
	err = s.peek(ctx, tenant, func(tx *Tx) error {
		v, err = tx.version(part)
		return err
	})
	return v, err
}

func (tx *Tx) version(part string) (v Version, err error) {
	_, err = tx.query(`
		SELECT COALESCE(p.epoch, 0), COALESCE(p.counter, 0), COALESCE((SELECT generation FROM model), 0)
		FROM (SELECT 1) AS always LEFT JOIN partitions p ON p.tenant = ? AND p.part = ?`,
		tx.tenant, part).one(&v.Epoch, &v.Counter, &v.Generation)
	return v, err
}

// Sync brings a sink from the version that it has to the present one, from one
// snapshot. A changed epoch or model, or a gap in the log, reloads it whole.
// After an error the sink is in no known state.
func (s *Store) Sync(ctx context.Context, tenant, part string, have Version, sink Sink) (now Version, err error) {
	err = s.Read(ctx, tenant, func(tx *Tx) error {
		if now, err = tx.version(part); err != nil || now == have {
			return err
		}
		if now.Epoch == have.Epoch && now.Generation == have.Generation {
			seqs, commits, err := tx.changesSince(part, have.Counter)
			if err != nil {
				return err
			}
			if commits == now.Counter-have.Counter {
				return tx.catchUp(part, seqs, sink)
			}
		}
		return tx.load(part, sink)
	})
	return now, err
}

func (tx *Tx) changesSince(part string, counter int64) (seqs []int64, commits int64, err error) {
	var packed borrowed
	err = tx.query(`SELECT seqs FROM changes WHERE tenant = ? AND part = ? AND counter > ?`, tx.tenant, part, counter).each(func() error {
		for commits++; len(packed) > 0; {
			seq, size := binary.Uvarint(packed)
			if size <= 0 {
				return record.ErrCorrupt
			}
			seqs, packed = append(seqs, int64(seq)), packed[size:]
		}
		return nil
	}, &packed)
	slices.Sort(seqs)
	return slices.Compact(seqs), commits, err
}

func (tx *Tx) catchUp(part string, seqs []int64, sink Sink) error {
	var seq int64
	var blob borrowed
	rest := seqs
	err := tx.query(`SELECT seq, record FROM memories WHERE tenant = ? AND part = ? AND seq IN ? ORDER BY seq`, tx.tenant, part, seqs).each(func() error {
		for ; rest[0] != seq; rest = rest[1:] {
			sink.Remove(rest[0])
		}
		rest = rest[1:]
		return sink.Put(blob)
	}, &seq, &blob)
	if err != nil {
		return err
	}
	for _, gone := range rest {
		sink.Remove(gone)
	}
	return nil
}

func (tx *Tx) load(part string, sink Sink) error {
	var count int
	if _, err := tx.query(`SELECT CAST(COALESCE(SUM(memories), 0) AS BIGINT) FROM owners WHERE tenant = ? AND part = ?`, tx.tenant, part).one(&count); err != nil {
		return err
	}
	sink.Reset(count)
	var blob borrowed
	return tx.query(`SELECT record FROM memories WHERE tenant = ? AND part = ? ORDER BY seq`, tx.tenant, part).each(func() error { return sink.Put(blob) }, &blob)
}
