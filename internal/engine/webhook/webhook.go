// Package webhook tells a tenant's own servers of its changes. A commit queues
// ids; the words are read at delivery, so what was deleted meanwhile is never sent.
package webhook

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/loci/loci/internal/jobs"
	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/internal/store"
	"github.com/loci/loci/internal/wire"
	"github.com/loci/loci/memory"
)

const (
	maxWebhooks = 50 // of one tenant
	maxURLBytes = 2048
)

// Engine keeps the webhooks of one store.
type Engine struct {
	store *store.Store
	queue *jobs.Queue

	allowPrivate bool
	client       *http.Client
}

// New returns an engine that queues a delivery for each change to s. Only a process that calls [Engine.Serve] sends them.
func New(s *store.Store, queue *jobs.Queue) *Engine {
	e := &Engine{store: s, queue: queue}
	s.Observe(e.observe)
	return e
}

func describe(h store.Webhook) wire.Webhook {
	return wire.Webhook{
		ID: h.ID, Name: h.Name, URL: h.URL, EventTypes: h.EventTypes, Active: h.Active, Owner: wire.OrgID, CreatedAt: h.CreatedAt, UpdatedAt: h.UpdatedAt,
	}
}

// List returns a tenant's webhooks, oldest first, without their secrets.
func (e *Engine) List(ctx context.Context, tenant string) ([]wire.Webhook, error) {
	list := []wire.Webhook{}
	err := e.store.Read(ctx, tenant, func(tx *store.Tx) error {
		hooks, err := tx.Webhooks()
		for _, h := range hooks {
			list = append(list, describe(h))
		}
		return err
	})
	return list, err
}

// Create makes a webhook, and returns it with its secret.
func (e *Engine) Create(ctx context.Context, tenant string, req wire.WebhookRequest) (wire.Webhook, error) {
	if req.Name == nil || req.URL == nil || req.EventTypes == nil {
		return wire.Webhook{}, memory.Invalidf("a webhook needs a name, a url and event_types")
	}
	h := store.Webhook{ID: uuid.Must(uuid.NewV7()).String(), Active: true, Secret: make([]byte, 32), CreatedAt: record.Now()}
	rand.Read(h.Secret)
	if err := e.apply(&h, req); err != nil {
		return wire.Webhook{}, err
	}
	if _, err := e.store.EnsureTenant(ctx, tenant); err != nil {
		return wire.Webhook{}, err
	}
	made := describe(h)
	made.Secret = "whsec_" + base64.StdEncoding.EncodeToString(h.Secret)
	return made, e.change(ctx, tenant, func(tx *store.Tx) error {
		hooks, err := tx.Webhooks()
		if err != nil {
			return err
		}
		if len(hooks) >= maxWebhooks {
			return memory.Errorf(memory.ErrConflict, "the tenant has %d webhooks, which is the limit: delete one", maxWebhooks)
		}
		return tx.PutWebhook(h)
	})
}

// Update changes what the request gives. Deliveries that are waiting go to the new address.
func (e *Engine) Update(ctx context.Context, tenant, id string, req wire.WebhookRequest) (updated wire.Webhook, err error) {
	err = e.change(ctx, tenant, func(tx *store.Tx) error {
		h, err := tx.Webhook(id)
		if err != nil {
			return err
		}
		if err := e.apply(&h, req); err != nil {
			return err
		}
		updated = describe(h)
		return tx.PutWebhook(h)
	})
	return updated, err
}

// Delete erases a webhook and its failed deliveries. Those that are waiting end unsent.
func (e *Engine) Delete(ctx context.Context, tenant, id string) error {
	return e.change(ctx, tenant, func(tx *store.Tx) error {
		if _, err := tx.Webhook(id); err != nil {
			return err
		}
		failed, err := tx.FailedJobs(jobKind)
		if err != nil {
			return err
		}
		others := func(job *store.Job) bool {
			var b batch
			return json.Unmarshal(job.Payload, &b) != nil || b.Webhook != id
		}
		if err := tx.DeleteJobs(slices.DeleteFunc(failed, others)...); err != nil {
			return err
		}
		return tx.DeleteWebhook(id)
	})
}

func (e *Engine) change(ctx context.Context, tenant string, fn func(*store.Tx) error) error {
	return e.store.Write(ctx, tenant, func(tx *store.Tx) error {
		if err := tx.LockTenant(); err != nil {
			return err
		}
		return fn(tx)
	})
}

func (e *Engine) apply(h *store.Webhook, req wire.WebhookRequest) error {
	if req.Name != nil {
		if h.Name = *req.Name; h.Name == "" {
			return memory.Invalidf("the webhook's name is empty")
		}
		if err := memory.ValidateID("name", h.Name); err != nil {
			return err
		}
	}
	if req.URL != nil {
		h.URL = strings.TrimSpace(*req.URL)
		if err := checkURL(h.URL, e.allowPrivate); err != nil {
			return err
		}
	}
	if req.EventTypes != nil {
		h.EventTypes = nil
		for _, name := range req.EventTypes {
			if !slices.Contains(eventTypes, name) {
				return memory.Invalidf("unknown event type %.40q: use %s", name, strings.Join(eventTypes, ", "))
			}
			if !slices.Contains(h.EventTypes, name) {
				h.EventTypes = append(h.EventTypes, name)
			}
		}
		if h.EventTypes == nil {
			return memory.Invalidf("event_types is empty: give any of %s", strings.Join(eventTypes, ", "))
		}
	}
	if req.Active != nil {
		h.Active = *req.Active
	}
	h.UpdatedAt = record.Now()
	return nil
}

// checkURL refuses early what can be told with no look-up. What a name stands for is checked at each connection.
func checkURL(address string, allowPrivate bool) error {
	u, err := url.Parse(address)
	if err != nil || len(address) > maxURLBytes || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return memory.Invalidf("url must be an http or https address of at most %d bytes, such as https://example.com/hook", maxURLBytes)
	}
	if addr, err := netip.ParseAddr(u.Hostname()); err == nil {
		if err := checkAddress(addr, allowPrivate); err != nil {
			return memory.Invalidf("url is refused: %w", err)
		}
	}
	return nil
}
