package rest

import (
	"net/url"
	"strconv"

	"github.com/loci/loci/internal/engine/auth"
	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/internal/wire"
	"github.com/loci/loci/memory"
)

func projectRoutes() []route {
	const project = "/api/v1/orgs/organizations/{org_id}/projects/{project_id}/"
	return []route{
		handle(route{method: "GET", path: "/v1/ping/", access: auth.Read, name: "ping",
			summary: "Check a key, and learn the ids that stand for its tenant."}, ping),
		handle(route{method: "GET", path: "/v1/settings/", access: auth.Read, name: "settings",
			summary: "Get the tenant's settings."}, settings),
		handle(route{method: "PATCH", path: "/v1/settings/", access: auth.Admin, name: "update_settings",
			summary: "Change the tenant's settings that are given."}, updateSettings),
		handle(route{method: "GET", path: project, access: auth.Read, name: "project",
			summary: "Get the tenant's settings, under the ids that ping gave."}, settings),
		handle(route{method: "PATCH", path: project, access: auth.Admin, name: "update_project",
			summary: "Change the tenant's settings, under the ids that ping gave."}, updateSettings),
		handle(route{method: "POST", path: "/v1/projects/claim/", access: auth.Read, name: "claim_app_id",
			summary: "Get a repository's app_id: the wanted one, or that with a suffix if another repository used it first."}, claimProject),
	}
}

// projectID stands for the caller's tenant. Mem0's clients paste it into URLs unescaped.
func (c *call) projectID() string {
	tenant := c.Scope.Tenant
	if url.QueryEscape(tenant) == tenant && tenant[0] != '.' {
		return tenant
	}
	return "tenant-" + strconv.FormatInt(record.Digest(tenant), 36)
}

// checkProject answers 404 for any organisation or project in the path but the caller's own.
func (c *call) checkProject() error {
	org, project := c.path("org_id"), c.path("project_id")
	if org != "" && org != wire.OrgID || project != "" && project != c.projectID() {
		return memory.Errorf(memory.ErrNotFound, "no such project: this key's is %q, in the organisation %q", c.projectID(), wire.OrgID)
	}
	return nil
}

type pingReply struct {
	Status    string `json:"status"`
	OrgID     string `json:"org_id"`
	ProjectID string `json:"project_id"`
	Email     string `json:"user_email" jsonschema:"A stand-in: loci has no accounts."`
	Tenant    string `json:"tenant"`
	User      string `json:"user_id,omitempty" jsonschema:"The user that the key is bound to."`
	ReadOnly  bool   `json:"read_only"`
	Version   string `json:"version"`
}

func ping(c *call, _, _ none) (pingReply, error) {
	// Mem0's clients send the address to their telemetry, so it says nothing of the caller.
	return pingReply{"ok", wire.OrgID, c.projectID(), "owner@loci.invalid", c.Scope.Tenant, c.Key.User, c.Key.ReadOnly, c.server.Version}, nil
}

func (c *call) project(settings memory.Settings) wire.Settings {
	project := wire.NewSettings(settings)
	if project.ProjectID = c.projectID(); project.Name == nil {
		project.Name = c.Scope.Tenant
	}
	return project
}

func settings(c *call, _, _ none) (wire.Settings, error) {
	if err := c.checkProject(); err != nil {
		return wire.Settings{}, err
	}
	current, err := c.Service.Settings(c.ctx)
	return c.project(current), err
}

type settingsUpdated struct {
	wire.Message
	wire.Settings
}

func updateSettings(c *call, _ none, body wire.SettingsPatch) (settingsUpdated, error) {
	if err := c.checkProject(); err != nil {
		return settingsUpdated{}, err
	}
	updated, err := c.Service.UpdateSettings(c.ctx, body.Request())
	return settingsUpdated{wire.Message{Text: "Updated the settings.", Notes: wire.NewNotes(body.Notices())}, c.project(updated)}, err
}

func claimProject(c *call, _ none, body wire.ClaimRequest) (wire.Claim, error) {
	if c.Key.ReadOnly { // a reader needs the id too, but reserves nothing
		app, err := c.server.Engine.Tenants.ProjectID(c.ctx, c.Scope, body.Wanted, body.Repository)
		return wire.Claim{App: app}, err
	}
	app, err := c.Service.ClaimProject(c.ctx, body.Wanted, body.Repository)
	return wire.Claim{App: app}, err
}
