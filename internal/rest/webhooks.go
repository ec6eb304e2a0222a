package rest

import (
	"net/http"

	"github.com/loci/loci/internal/engine/auth"
	"github.com/loci/loci/internal/wire"
	"github.com/loci/loci/memory"
)

// webhookRoutes are all an admin's: a webhook hears of every user, and its address may hold a secret.
func webhookRoutes() []route {
	const project, one = "/api/v1/webhooks/projects/{project_id}/", "/api/v1/webhooks/{webhook_id}/"
	return []route{
		handle(route{method: "GET", path: project, access: auth.Admin, name: "webhooks",
			summary: "List the tenant's webhooks."}, listWebhooks),
		handle(route{method: "POST", path: project, access: auth.Admin, name: "create_webhook", status: http.StatusCreated,
			summary: "Have changes sent to an address. The reply holds the secret that signs them, which is not shown again."}, createWebhook),
		handle(route{method: "PUT", path: one, access: auth.Admin, name: "update_webhook",
			summary: "Change the fields of a webhook that are given."}, updateWebhook),
		handle(route{method: "DELETE", path: one, access: auth.Admin, name: "delete_webhook",
			summary: "Delete a webhook, with the deliveries that it has not had."}, deleteWebhook),
	}
}

// wholeTenant returns the tenant of a call that concerns all of it, unless the call was narrowed to an owner.
func (c *call) wholeTenant() (string, error) {
	if c.Scope.Owner() != (memory.Owner{}) {
		return "", memory.Errorf(memory.ErrForbidden, "this concerns the whole tenant: send it with no owner in the %s header", wire.ScopeHeader)
	}
	return c.Scope.Tenant, c.checkProject()
}

func listWebhooks(c *call, _, _ none) ([]wire.Webhook, error) {
	tenant, err := c.wholeTenant()
	if err != nil {
		return nil, err
	}
	hooks, err := c.server.Engine.Webhooks.List(c.ctx, tenant)
	for i := range hooks {
		hooks[i].Project = c.projectID()
	}
	return hooks, err
}

func createWebhook(c *call, _ none, body wire.WebhookRequest) (wire.Webhook, error) {
	tenant, err := c.wholeTenant()
	if err != nil {
		return wire.Webhook{}, err
	}
	hook, err := c.server.Engine.Webhooks.Create(c.ctx, tenant, body)
	hook.Project = c.projectID()
	return hook, err
}

type webhookUpdated struct {
	wire.Message
	wire.Webhook
}

func updateWebhook(c *call, _ none, body wire.WebhookRequest) (webhookUpdated, error) {
	tenant, err := c.wholeTenant()
	if err != nil {
		return webhookUpdated{}, err
	}
	hook, err := c.server.Engine.Webhooks.Update(c.ctx, tenant, c.path("webhook_id"), body)
	hook.Project = c.projectID()
	return webhookUpdated{wire.Message{Text: "Webhook updated successfully."}, hook}, err
}

func deleteWebhook(c *call, _, _ none) (wire.Message, error) {
	tenant, err := c.wholeTenant()
	if err != nil {
		return wire.Message{}, err
	}
	return wire.Message{Text: "Webhook deleted successfully."}, c.server.Engine.Webhooks.Delete(c.ctx, tenant, c.path("webhook_id"))
}
