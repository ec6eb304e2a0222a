package rest_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/loci/loci/internal/llm/llmtest"
	"github.com/loci/loci/internal/locitest"
	"github.com/loci/loci/internal/rest/resttest"
)

// parrot fills any schema with all the memories that it was shown, so that a leak shows.
func parrot(c llmtest.Call) llmtest.Reply {
	if texts := c.Texts("memories"); texts != nil {
		return llmtest.Reply{Text: string(locitest.Must(json.Marshal(map[string]string{"summary": strings.Join(texts, " ")})))}
	}
	return llmtest.Echo(c)
}

const webhookBody = `{"name": "audit", "url": "{hook_url}", "event_types": ["memory_add"]}`

func makeWebhook(t *testing.T, owner resttest.Caller, v map[string]string) {
	receiver := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(receiver.Close)
	v["hook_url"] = strings.Replace(receiver.URL, "127.0.0.1", "localhost", 1)
	made := owner.OK(t, "POST /api/v1/webhooks/projects/"+v["project_id"]+"/", strings.Replace(webhookBody, "{hook_url}", v["hook_url"], 1))
	v["webhook_id"] = made.Get("webhook_id").Str
}

func rateFirst(t *testing.T, owner resttest.Caller, v map[string]string) {
	owner.OK(t, "POST /v1/feedback/", `{"memory_id": "`+v["memory_id"]+`", "feedback": "POSITIVE", "feedback_reason": "`+marker+`"}`)
}

func startProfile(t *testing.T, owner resttest.Caller, v map[string]string) {
	owner.OK(t, "POST /v2/profiles/settings/", `{"enabled": true, "entities": {"user": {"schema": {"properties": {"summary": {"description": "All"}}}}}}`)
	v["job_id"] = owner.OK(t, "POST /v2/profiles/jobs/", `{"operation": "trigger", "entity_id": "ana"}`).Get("job_id").Str
}

func makeExport(t *testing.T, owner resttest.Caller, v map[string]string) {
	v["export_id"] = owner.OK(t, "POST /v1/exports/", `{"schema": {"type": "object"}, "filters": {"user_id": "ana"}}`).Get("id").Str
}
