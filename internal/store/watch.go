package store

import (
	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/memory"
)

// StoredEvents returns the events that this transaction stored, in order, for observers.
func (p *Partition) StoredEvents() []memory.Event { return p.events }

// Webhooks is [Tx.Webhooks] for observers. Whether there are any came with the
// partition's lock, so a tenant with none pays for no further statement.
func (p *Partition) Webhooks() ([]Webhook, error) {
	if !p.hasWebhooks {
		return nil, nil
	}
	return p.tx.Webhooks()
}

// noteErasure tells observers of the memories that are about to go with their
// owners, as records that hold only an id. Unless the tenant has a webhook or a
// filling nobody would listen, and the memories are not read.
func (p *Partition) noteErasure(owners []int64) error {
	var watched bool
	if _, err := p.tx.query(`SELECT EXISTS (SELECT 1 FROM webhooks WHERE tenant = ?) OR EXISTS (SELECT 1 FROM filling_sources WHERE tenant = ?)`,
		p.tx.tenant, p.tx.tenant).one(&watched); err != nil || !watched {
		return err
	}
	ids, err := column[string](p.tx.query(`SELECT id FROM memories WHERE tenant = ? AND part = ? AND owner IN ?`, p.tx.tenant, p.name, owners))
	for _, id := range ids {
		p.mutations = append(p.mutations, Mutation{memory.Deleted, &record.Record{Memory: memory.Memory{ID: id}}})
	}
	return err
}
