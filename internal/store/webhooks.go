package store

import (
	"strings"
	"time"

	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/memory"
)

// Webhook is an address that is told of a tenant's changes.
type Webhook struct {
	ID, Name, URL        string
	EventTypes           []string
	Active               bool
	Secret               []byte
	CreatedAt, UpdatedAt time.Time
}

// Webhooks returns the tenant's webhooks, oldest first.
func (tx *Tx) Webhooks() (hooks []Webhook, err error) {
	var h Webhook
	var types string
	var created, updated int64
	err = tx.query(`SELECT id, name, url, event_types, active, secret, created_at, updated_at FROM webhooks WHERE tenant = ? ORDER BY id`, tx.tenant).each(func() error {
		h.EventTypes, h.CreatedAt, h.UpdatedAt = strings.Split(types, ","), record.Time(created), record.Time(updated)
		hooks = append(hooks, h)
		return nil
	}, &h.ID, &h.Name, &h.URL, &types, &h.Active, &h.Secret, &created, &updated)
	return hooks, err
}

// LockTenant makes the transactions that call it take turns, without holding up writes of memories.
func (tx *Tx) LockTenant() error {
	_, err := tx.exec(`UPDATE tenants SET settings = settings WHERE tenant = ?`, tx.tenant)
	return err
}

// PutWebhook stores or replaces a webhook.
func (tx *Tx) PutWebhook(h Webhook) error {
	_, err := tx.exec(`INSERT INTO webhooks (tenant, id, name, url, event_types, active, secret, created_at, updated_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)
		ON CONFLICT (tenant, id) DO UPDATE SET name = excluded.name, url = excluded.url, event_types = excluded.event_types,
			active = excluded.active, updated_at = excluded.updated_at`,
		tx.tenant, h.ID, h.Name, h.URL, strings.Join(h.EventTypes, ","), h.Active, h.Secret, record.Micros(h.CreatedAt), record.Micros(h.UpdatedAt))
	return err
}

// DeleteWebhook erases a webhook.
func (tx *Tx) DeleteWebhook(id string) error {
	tx.erased = true
	_, err := tx.exec(`DELETE FROM webhooks WHERE tenant = ? AND id = ?`, tx.tenant, id)
	return err
}

// FailedJobs returns the tenant's failed jobs of one kind, with their payloads.
func (tx *Tx) FailedJobs(kind string) ([]*Job, error) {
	return tx.jobs(true, `j.kind = ? AND j.failed = 1 AND j.tenant = ?`, kind, tx.tenant)
}

// Webhook returns one of the tenant's webhooks.
func (tx *Tx) Webhook(id string) (Webhook, error) {
	hooks, err := tx.Webhooks()
	if err != nil {
		return Webhook{}, err
	}
	for _, h := range hooks {
		if h.ID == id {
			return h, nil
		}
	}
	return Webhook{}, memory.Errorf(memory.ErrNotFound, "webhook %.60q not found", id)
}
