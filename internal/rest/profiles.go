package rest

import (
	"net/http"

	"github.com/loci/loci/internal/engine/auth"
	"github.com/loci/loci/internal/wire"
	"github.com/loci/loci/memory"
)

const profileJobsPath = "/v2/profiles/jobs/"

func profileRoutes() []route {
	return []route{
		handle(route{method: "GET", path: "/v2/entities/{type}/{name}/profile/", access: auth.Read, name: "profile",
			summary: "Get what a model has drawn from a user's memories, in the shape of the tenant's schema."}, getProfile),
		handle(route{method: "GET", path: "/v2/profiles/settings/", access: auth.Read, name: "profile_settings",
			summary: "Get the tenant's settings for profiles."}, profileSettings),
		handle(route{method: "POST", path: "/v2/profiles/settings/", access: auth.Admin, name: "update_profile_settings",
			summary: "Change the settings for profiles that are given."}, updateProfileSettings),
		handle(route{method: "POST", path: profileJobsPath, access: auth.Write, name: "start_profile_job", status: http.StatusAccepted,
			summary: "Build one user's profile, or a sample of profiles, afresh. A repeated Idempotency-Key header starts nothing."}, startProfileJob),
		handle(route{method: "GET", path: profileJobsPath + "{job_id}/", access: auth.Read, name: "profile_job",
			summary: "Report how far a request for profiles has come."}, profileJob),
		handle(route{method: "POST", path: "/v1/exports/", access: auth.Write, name: "create_structured_export", status: http.StatusCreated,
			summary: "Have a model fill a JSON Schema from the memories that match. It is ready when this returns."}, createStructuredExport),
		handle(route{method: "POST", path: "/v1/exports/get/", access: auth.Read, name: "structured_export",
			summary: "Get a structured export by its id, or the newest one of the owners that the filters name."}, structuredExport),
		handle(route{method: "POST", path: "/v1/summary/", access: auth.Read, name: "summary",
			summary: "Have a model sum up the memories that match."}, summarise),
	}
}

func getProfile(c *call, _, _ none) (wire.Profile, error) {
	return c.server.Engine.Profiles.Profile(c.ctx, c.Scope, c.path("type"), c.path("name"))
}

func profileSettings(c *call, _, _ none) (wire.ProfileSettings, error) {
	return c.server.Engine.Profiles.Settings(c.ctx, c.Scope.Tenant)
}

func updateProfileSettings(c *call, _ none, body wire.ProfileSettingsPatch) (wire.ProfileSettings, error) {
	tenant, err := c.wholeTenant()
	if err != nil {
		return wire.ProfileSettings{}, err
	}
	return c.server.Engine.Profiles.UpdateSettings(c.ctx, tenant, body)
}

func startProfileJob(c *call, _ none, body wire.ProfileJobRequest) (wire.ProfileReceipt, error) {
	receipt, err := c.server.Engine.Profiles.Start(c.ctx, c.Scope, body, c.r.Header.Get("Idempotency-Key"))
	receipt.StatusURL = profileJobsPath + receipt.JobID + "/"
	return receipt, err
}

type profileJobReply struct {
	Job wire.ProfileJob `json:"job"`
}

func profileJob(c *call, _, _ none) (profileJobReply, error) {
	job, err := c.server.Engine.Profiles.Job(c.ctx, c.Scope, c.path("job_id"))
	return profileJobReply{job}, err
}

type exportCreated struct {
	wire.Message
	ID string `json:"id"`
}

func createStructuredExport(c *call, _ none, body wire.StructuredExportRequest) (exportCreated, error) {
	id, err := c.server.Engine.Profiles.Export(c.ctx, c.Scope, body)
	return exportCreated{wire.Message{Text: "The export is ready."}, id}, err
}

func structuredExport(c *call, _ none, body wire.StructuredExportQuery) (memory.Metadata, error) {
	return c.server.Engine.Profiles.Exported(c.ctx, c.Scope, body)
}

func summarise(c *call, _ none, body wire.Selection) ([]wire.Summary, error) {
	return c.server.Engine.Profiles.Summarise(c.ctx, c.Scope, body.Combined())
}
