package store

import (
	"encoding/binary"
	"math"
	"math/rand/v2"

	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/memory"
)

// keptChanges is how many commits an index may lag before it must reload.
const keptChanges = 4096

// Partition is one partition inside a transaction. In a write it is locked, and
// its changes reach every index when the transaction commits.
type Partition struct {
	tx   *Tx
	name string

	counter, lastSeq, oldestGeneration int64
	touched                            []int64
	reload                             bool            // too much changed to log
	counts                             map[int64]int64 // change in each owner's number of memories
	mutations                          []Mutation
	events                             []memory.Event
	hasWebhooks                        bool
}

// Mutation tells an observer of one change that users would notice.
type Mutation struct {
	Action memory.Action
	Record *record.Record
}

// Partition returns the named partition, locking it if the transaction writes.
// To hold several, ask for them in order of name.
func (tx *Tx) Partition(name string) (*Partition, error) {
	p := &Partition{tx: tx, name: name}
	if !tx.writing {
		return p, nil
	}
	if held := tx.partitions[name]; held != nil {
		return held, nil
	}
	// The epoch tells a partition from an erased one of the same name whose counter was the same.
	found, err := tx.query(`
		INSERT INTO partitions (tenant, part, epoch, counter, last_seq, oldest_generation)
		SELECT tenant, ?, ?, 0, 0, ? FROM tenants WHERE tenant = ?
		ON CONFLICT (tenant, part) DO UPDATE SET counter = partitions.counter
		RETURNING counter, last_seq, oldest_generation, EXISTS (SELECT 1 FROM webhooks w WHERE w.tenant = ?)`,
		name, newEpoch(), int64(math.MaxInt64), tx.tenant, tx.tenant).one(&p.counter, &p.lastSeq, &p.oldestGeneration, &p.hasWebhooks)
	if err != nil {
		return nil, err
	}
	if !found {
		return nil, memory.Errorf(memory.ErrNotFound, "there is no tenant %q", tx.tenant)
	}
	p.counts = map[int64]int64{}
	if tx.partitions == nil {
		tx.partitions = map[string]*Partition{}
	}
	tx.partitions[name] = p
	return p, nil
}

func newEpoch() int64 { return 1 + rand.Int64N(math.MaxInt64) }

// Tx returns the partition's transaction.
func (p *Partition) Tx() *Tx { return p.tx }

// Name returns the partition's name.
func (p *Partition) Name() string { return p.name }

// Own makes sure that o has its row, on which its memories, events and jobs depend, and returns its key.
func (p *Partition) Own(o memory.Owner) (int64, error) {
	key := record.OwnerKey(o)
	if _, known := p.counts[key]; known {
		return key, nil
	}
	now := record.Micros(record.Now())
	err := p.tx.post(`
		INSERT INTO owners (tenant, part, owner, user_id, agent_id, app_id, run_id, memories, created_at, updated_at)
		VALUES (?, ?, ?, ?, ?, ?, ?, 0, ?, ?) ON CONFLICT DO NOTHING`,
		p.tx.tenant, p.name, key, o.User, o.Agent, o.App, o.Run, now, now)
	p.counts[key] = 0
	return key, err
}

// flush ends the transaction's work on the partition.
func (p *Partition) flush() error {
	if len(p.mutations)+len(p.events) > 0 {
		for _, observe := range p.tx.store.observers {
			if err := observe(p, p.mutations); err != nil {
				return err
			}
		}
	}
	if err := p.recount(); err != nil {
		return err
	}
	if err := p.logChanges(); err != nil {
		return err
	}
	if len(p.counts) > 0 && !p.reload {
		return nil
	}
	// A partition's name holds an id, so an empty one must not stay.
	_, err := p.tx.exec(`DELETE FROM partitions WHERE tenant = ? AND part = ?
		AND NOT EXISTS (SELECT 1 FROM owners WHERE tenant = ? AND part = ?)`, p.tx.tenant, p.name, p.tx.tenant, p.name)
	return err
}

func (p *Partition) recount() error {
	var rows [][]any
	for owner, change := range p.counts {
		if change != 0 {
			rows = append(rows, []any{change, record.Micros(record.Now()), p.tx.tenant, p.name, owner})
		}
	}
	return p.tx.execAll(`UPDATE owners SET memories = memories + ?, updated_at = ? WHERE tenant = ? AND part = ? AND owner = ?`, rows)
}

func (p *Partition) logChanges() error {
	if len(p.touched) == 0 && !p.reload {
		return nil
	}
	p.counter++
	if err := p.tx.post(`UPDATE partitions SET counter = ?, last_seq = ?, oldest_generation = ? WHERE tenant = ? AND part = ?`,
		p.counter, p.lastSeq, p.oldestGeneration, p.tx.tenant, p.name); err != nil {
		return err
	}
	if p.reload {
		return nil // the gap in the log makes every index reload
	}
	var seqs []byte
	for _, seq := range p.touched {
		seqs = binary.AppendUvarint(seqs, uint64(seq))
	}
	err := p.tx.post(`INSERT INTO changes (tenant, part, counter, seqs) VALUES (?, ?, ?, ?)`, p.tx.tenant, p.name, p.counter, seqs)
	if err == nil && p.counter%256 == 0 {
		err = p.tx.post(`DELETE FROM changes WHERE tenant = ? AND part = ? AND counter <= ?`, p.tx.tenant, p.name, p.counter-keptChanges)
	}
	return err
}
