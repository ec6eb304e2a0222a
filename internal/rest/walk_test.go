package rest_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/loci/loci/internal/engine"
	"github.com/loci/loci/internal/engine/auth"
	"github.com/loci/loci/internal/llm/llmtest"
	"github.com/loci/loci/internal/locitest"
	"github.com/loci/loci/internal/rest"
	"github.com/loci/loci/internal/rest/resttest"
)

// marker stands in everything that the victim of the walk has stored.
const marker = "zanzibar"

// A sample is a request that works for the owner, and reaches as far as its
// route allows. {name} stands for one of the victim's values, in the path too.
type sample struct {
	query, body string
	// writes is set if the request changes something, and admin if that belongs to the whole tenant.
	writes, admin bool
	// prepare makes what the request needs beyond the usual, and adds its ids to values.
	prepare func(t *testing.T, owner resttest.Caller, values map[string]string)
}

const anyone = `"filters": {"OR": [{"user_id": "*"}, {"user_id": "ana"}, {"agent_id": "*"}, {"run_id": "*"}]}`

// samples has a row for each operation in the OpenAPI document, by its id.
var samples = map[string]sample{
	"ping":             {},
	"metrics":          {admin: true},
	"add":              {body: `{"text": "Keeps goats", "user_id": "ana", "supersedes": ["{memory_id}"]}`, writes: true},
	"add_v1":           {body: `{"messages": "Keeps goats", "infer": false, "filters": {"user_id": "ana"}}`, writes: true},
	"search":           {body: `{"query": "bees", "threshold": 0, ` + anyone + `}`},
	"search_v1":        {body: `{"query": "bees", "threshold": 0, "user_id": "ana"}`},
	"search_v2":        {body: `{"query": "bees", "threshold": 0, "user_id": "*"}`},
	"context":          {body: `{"query": "bees", ` + anyone + `}`},
	"list":             {body: `{` + anyone + `}`},
	"list_v1":          {query: "user_id=ana"},
	"list_v2":          {body: `{"filters": {"user_id": "*", "memory_ids": ["{memory_id}"]}}`},
	"export":           {body: `{"everything": true}`},
	"import":           {query: "keep_owners=true", body: `{"id": "{memory_id}", "memory": "Keeps wasps", "user_id": "ana", "memory_type": "semantic_memory", "updated_at": "2099-01-01T00:00:00Z"}`, writes: true},
	"get":              {},
	"history":          {},
	"sources":          {},
	"steps":            {prepare: func(_ *testing.T, _ resttest.Caller, v map[string]string) { v["memory_id"] = v["procedure"] }},
	"step":             {prepare: func(_ *testing.T, _ resttest.Caller, v map[string]string) { v["memory_id"] = v["procedure"] }},
	"update":           {body: `{"text": "Keeps wasps"}`, writes: true},
	"supersede":        {body: `{"replaced_by": "{other_id}"}`, writes: true},
	"restore":          {writes: true, prepare: supersedeFirst},
	"delete":           {query: "delete_linked=true", writes: true},
	"delete_all":       {query: "user_id=*&agent_id=*&app_id=*&run_id=*", writes: true},
	"delete_matching":  {body: `{` + anyone + `}`, writes: true},
	"delete_entity":    {writes: true},
	"delete_entity_v1": {writes: true},
	"batch_update":     {body: `{"memories": [{"memory_id": "{memory_id}", "text": "Keeps wasps"}]}`, writes: true},
	"batch_delete":     {body: `{"memories": [{"memory_id": "{memory_id}"}]}`, writes: true},
	"plan_tidy":        {body: `{` + anyone + `}`},
	"apply_tidy":       {body: `{"actions": [{"kind": "stale", "id": "{memory_id}", "memory": "Keeps bees in ` + marker + `"}]}`, writes: true},
	"event":            {},
	"events":           {},
	"entities":         {},
	"stats":            {},
	"jobs":             {},
	"retry_jobs":       {body: `{}`, writes: true},
	"settings":         {},
	"project":          {},
	"update_settings":  {body: `{"custom_instructions": "Keep nothing"}`, writes: true, admin: true},
	"update_project":   {body: `{"custom_instructions": "Keep nothing"}`, writes: true, admin: true},
	"claim_app_id":     {body: `{"app_id": "shop", "repository": "example.test/shop"}`},

	"webhooks":                 {writes: true, admin: true, prepare: makeWebhook},
	"create_webhook":           {body: webhookBody, writes: true, admin: true, prepare: makeWebhook},
	"update_webhook":           {body: `{"name": "other"}`, writes: true, admin: true, prepare: makeWebhook},
	"delete_webhook":           {writes: true, admin: true, prepare: makeWebhook},
	"rate":                     {body: `{"memory_id": "{memory_id}", "feedback": "NEGATIVE"}`, writes: true},
	"rating":                   {prepare: rateFirst},
	"profile":                  {prepare: startProfile},
	"profile_settings":         {},
	"update_profile_settings":  {body: `{"enabled": true}`, writes: true, admin: true},
	"start_profile_job":        {body: `{"operation": "trigger", "entity_id": "ana"}`, writes: true, prepare: startProfile},
	"profile_job":              {prepare: startProfile},
	"create_structured_export": {body: `{"schema": {"type": "object"}, ` + anyone + `}`, writes: true},
	"structured_export":        {body: `{"memory_export_id": "{export_id}"}`, prepare: makeExport},
	"summary":                  {body: `{` + anyone + `}`},
}

func supersedeFirst(t *testing.T, owner resttest.Caller, v map[string]string) {
	owner.OK(t, "POST /v1/memories/"+v["memory_id"]+"/supersede/", `{"replaced_by": "`+v["other_id"]+`"}`)
}

// victim fills a new tenant with one user's memories, an event and a waiting job.
func victim(t *testing.T, owner resttest.Caller) map[string]string {
	const ids = `"user_id": "ana", "agent_id": "bot-` + marker + `", "run_id": "run-` + marker + `"`
	add := func(body string) resttest.Reply { return owner.OK(t, "POST /v3/memories/add/", `{`+ids+`, `+body+`}`) }
	note := add(`"text": "Keeps bees in ` + marker + `", "categories": ["` + marker + `"]`)
	add(`"messages": "I sell honey in ` + marker + `"`)
	return map[string]string{
		"memory_id": note.Get("results.0.id").Str, "event_id": note.Get("event_id").Str,
		"other_id":  add(`"text": "Keeps more bees in ` + marker + `"`).Get("results.0.id").Str,
		"procedure": add(`"memory_type": "procedural_memory", "wait": "never", "messages": ` + agentRun).Get("results.0.id").Str,
		"number":    "1", "type": "user", "name": "ana", "id": owner.OK(t, "GET /v1/entities/?type=user", "").Get("results.0.id").Str,
		"org_id": "local", "project_id": owner.OK(t, "GET /v1/ping/", "").Get("project_id").Str,
	}
}

const agentRun = `[{"role": "user", "content": "Count the hives"},
	{"role": "assistant", "content": null, "tool_calls": [{"id": "c", "function": {"name": "count", "arguments": "{}"}}]},
	{"role": "tool", "tool_call_id": "c", "content": "Two, in ` + marker + `"}]`

// everything is all that the victim has, as text.
func everything(t *testing.T, owner resttest.Caller) string {
	return owner.OK(t, "POST /v3/memories/export/", `{"filters": {"user_id": "ana"}}`).Body +
		owner.OK(t, "GET /v1/settings/", "").Body + owner.OK(t, "GET /v1/jobs/", "").Get("results.#.id").Raw
}

func TestEveryRouteKeepsOthersOut(t *testing.T) {
	model := llmtest.New(t, parrot)
	s := resttest.New(t, rest.Options{Engine: locitest.Open(t, engine.Options{LLM: model.Config()})})
	document := resttest.Caller{URL: s.URL}.OK(t, "GET /openapi.json", "")
	unused := maps.Clone(samples)
	for path, operations := range document.Get("paths").Map() {
		for method, operation := range operations.Map() {
			name := operation.Get("operationId").Str
			if name == "health" {
				continue
			}
			row, ok := samples[name]
			if delete(unused, name); !ok {
				t.Errorf("%s %s has no row in samples: add one for %q", method, path, name)
				continue
			}
			t.Run(name, func(t *testing.T) { walk(t, s, name, strings.ToUpper(method)+" "+path, row) })
		}
	}
	if len(unused) > 0 {
		t.Errorf("not in the document: %v", slices.Sorted(maps.Keys(unused)))
	}
}

func walk(t *testing.T, s *resttest.Server, tenant, route string, row sample) {
	owner := s.As(auth.Key{Tenant: tenant})
	values := victim(t, owner)
	if row.prepare != nil {
		row.prepare(t, owner, values)
	}
	request, body := route+"?"+row.query, row.body
	for name, value := range values {
		request, body = strings.ReplaceAll(request, "{"+name+"}", value), strings.ReplaceAll(body, "{"+name+"}", value)
	}
	before := everything(t, owner)

	for _, stranger := range []resttest.Caller{{URL: s.URL}, {URL: s.URL, Secret: auth.NewSecret()}} {
		if reply := stranger.Do(t, request, body); reply.Status != http.StatusUnauthorized {
			t.Errorf("without a valid key: %d %s", reply.Status, reply.Body)
		}
	}
	otherTenant, otherUser := s.As(auth.Key{Tenant: "not-" + tenant}), s.As(auth.Key{Tenant: tenant, User: "bo"})
	for who, caller := range map[string]resttest.Caller{"another tenant": otherTenant, "another user": otherUser} {
		for _, scope := range []string{"", "user_id=ana", "user_id=*&with_global=true", "tenant=" + tenant} {
			reply := caller.Do(t, request, body, "Loci-Scope", scope)
			if reply.Status >= 500 {
				t.Errorf("%s, scope %q: %d %s\n%s", who, scope, reply.Status, reply.Body, s.Log())
			}
			for _, secret := range []string{marker, values["memory_id"], values["other_id"], values["event_id"]} {
				if strings.Contains(reply.Body, secret) && !strings.Contains(request+body, secret) {
					t.Errorf("%s, scope %q, was told %q: %s", who, scope, secret, reply.Body)
				}
			}
			byID := strings.Contains(route, "_id}") && !strings.Contains(route, "{project_id}") || strings.Contains(route, "/batch/")
			if byID && scope == "" && !row.admin && reply.Status != http.StatusNotFound {
				t.Errorf("%s must get 404 for the id, not %d %s", who, reply.Status, reply.Body)
			}
		}
	}
	if reply := otherUser.Do(t, request, body); row.admin && reply.Status != http.StatusForbidden {
		t.Errorf("a key bound to a user: %d %s", reply.Status, reply.Body)
	}
	reader := s.As(auth.Key{Tenant: tenant, ReadOnly: true}).Do(t, request, body)
	if row.writes && reader.Status != http.StatusForbidden || !row.writes && reader.Status/100 != 2 {
		t.Errorf("a read-only key: %d %s", reader.Status, reader.Body)
	}
	if after := everything(t, owner); after != before {
		t.Errorf("others changed the victim's data\nfrom %s\nto   %s", before, after)
	}

	// Unless the sample works for the owner, none of the above shows anything.
	owner.OK(t, request, body)
}

func TestOpenAPIDescribesItself(t *testing.T) {
	s := resttest.New(t, rest.Options{})
	document := resttest.Caller{URL: s.URL}.OK(t, "GET /openapi.json", "")
	var references func(gjson.Result)
	references = func(node gjson.Result) {
		node.ForEach(func(key, value gjson.Result) bool {
			if key.Str == "$ref" && !document.Get(strings.ReplaceAll(strings.TrimPrefix(value.Str, "#/"), "/", ".")).Exists() {
				t.Errorf("%s leads nowhere", value.Str)
			}
			if value.Type == gjson.JSON {
				references(value)
			}
			return true
		})
	}
	references(gjson.Parse(document.Body))
	for path, want := range map[string]any{
		"components.schemas.SearchRequest.required":            []string{"query"},
		"components.schemas.Results.properties.results.items":  map[string]string{"$ref": "#/components/schemas/Hit"},
		"components.schemas.Hit.properties.user_id.type":       []string{"null", "string"},
		"components.schemas.Event.properties.outcome.type":     []string{"null", "string"},
		"components.schemas.AddRequest.properties.run_id.type": []string{"string", "integer"},
	} {
		if got := document.Get(path + "|@ugly").Raw; got != string(locitest.Must(json.Marshal(want))) {
			t.Errorf("%s = %s, want %s", path, got, fmt.Sprint(want))
		}
	}
}
