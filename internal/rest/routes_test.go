package rest_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/loci/loci/internal/engine"
	"github.com/loci/loci/internal/engine/auth"
	"github.com/loci/loci/internal/llm/llmtest"
	"github.com/loci/loci/internal/locitest"
	"github.com/loci/loci/internal/rest"
	"github.com/loci/loci/internal/rest/resttest"
)

// An exchange is a request and what must come back. {name} stands for a value that an earlier one kept.
type exchange struct {
	request, body string
	status        int
	// want maps a gjson path to its JSON, to "~" and a part of it, to "" if it must be absent, or to "=name" to keep it.
	want want
}

type want map[string]string

func play(t *testing.T, caller resttest.Caller, exchanges ...exchange) {
	t.Helper()
	var kept []string
	for _, x := range exchanges {
		fill := strings.NewReplacer(kept...).Replace
		reply := caller.Do(t, fill(x.request), fill(x.body))
		if reply.Status != x.status || reply.Header.Get("Content-Type") != "application/json" {
			t.Fatalf("%s %.200s: got %d %.500s, want %d", x.request, x.body, reply.Status, reply.Body, x.status)
		}
		if x.status >= 400 && (reply.Get("detail").Str == "" || reply.Get("detail").Str != reply.Get("error").Str) {
			t.Errorf("%s: not an error in Mem0's shape: %s", x.request, reply.Body)
		}
		for path, want := range x.want {
			got := reply.Get(path)
			switch want = fill(want); {
			case strings.HasPrefix(want, "=") && got.Exists():
				kept = append(kept, "{"+want[1:]+"}", got.String())
			case strings.HasPrefix(want, "~") && strings.Contains(got.String(), want[1:]):
			case got.Raw != want:
				t.Errorf("%s %.200s: %s is %s, want %s, in %.900s", x.request, x.body, path, got.Raw, want, reply.Body)
			}
		}
	}
}

func admin(t *testing.T) resttest.Caller { return resttest.New(t, rest.Options{}).As(auth.Key{}) }

// note is the exchange that stores a note, and keeps its id under a name.
func note(name, text, fields string) exchange {
	return exchange{"POST /v3/memories/add/", fmt.Sprintf(`{"messages": [{"role": "user", "content": %q}], "infer": false, %s}`, text, fields),
		200, want{"results.0.id": "=" + name}}
}

// left is the exchange that checks which texts a filter lists, newest first.
func left(filter, texts string) exchange {
	return exchange{"POST /v3/memories/", `{"filters": ` + filter + `}`, 200, want{"results.#.memory": texts}}
}

const (
	ana       = `"user_id": "ana"`
	everyone  = `{"OR": [{"user_id": "*"}, {"agent_id": "*"}, {"run_id": "*"}]}`
	unknownID = "7b0c9a52-51d3-4c0e-9d1a-3f6e2b8a4c11"
)

func TestOneMemoryInMem0sShapes(t *testing.T) {
	play(t, admin(t),
		exchange{"GET /v1/ping/", "", 200, want{"status": `"ok"`, "org_id": `"local"`, "project_id": `"default"`, "user_email": "~@"}},
		exchange{"POST /v3/memories/add/", `{"messages": "Keeps two beehives", "infer": false, "user_id": "ana", "run_id": "r7", "source": "CLI",
			"timestamp": 1700000000, "expiration_date": "2999-01-01", "metadata": {"big": 9007199254740993, "deep": {"a": [1.50]}}}`, 200,
			want{"status": `"SUCCEEDED"`, "outcome": `"stored"`, "event_id": "=event", "results.0.id": "=id", "results.0.event": `"ADD"`, "masked": "0",
				"results.0.memory": `"Keeps two beehives"`, "results.0.data.memory": `"Keeps two beehives"`}},
		exchange{"GET /v1/memories/{id}/", "", 200, want{"run_id": `"r7"`, "session_id": `"r7"`, "agent_id": "null", "categories": "[]", "replaced_by": "null",
			"metadata": `{"big":9007199254740993,"deep":{"a":[1.50]}}`, "created_at": `"2023-11-14T22:13:20Z"`, "updated_at": "~Z"}},
		exchange{"GET /v1/event/{event}/", "", 200, want{"id": `"{event}"`, "event_type": `"ADD"`, "error": "null", "results.0.data.memory": "~beehives", "latency": "=ms"}},
		exchange{"GET /v1/events/", "", 200, want{"count": "1", "next": "null", "results.0.id": `"{event}"`}},
		exchange{"PUT /v1/memories/{id}/", `{"text": "Keeps three beehives", "metadata": null}`, 200,
			want{"memory": "~three", "metadata.big": "9007199254740993", "expiration_date": `"2999-01-01"`, "created_at": `"2023-11-14T22:13:20Z"`}},
		exchange{"PUT /v1/memories/{id}/", `{"text": null, "expiration_date": null, "metadata": {"more": true}}`, 200,
			want{"memory": "~three", "expiration_date": "null", "metadata.more": "true", "metadata.big": "9007199254740993"}},
		exchange{"GET /v1/memories/{id}/history/", "", 200, want{"0.event": `"ADD"`, "0.old_memory": "null", "0.input.0.content": "~two", "0.memory_id": `"{id}"`,
			"0.session_id": `"r7"`, "1.event": `"UPDATE"`, "1.old_memory": "~two", "1.new_memory": "~three"}},
		exchange{"POST /v3/memories/search/", `{"query": "does she keep bees?", "filters": {"user_id": "ana"}, "explain": true}`, 200,
			want{"results.#.id": `["{id}"]`, "results.0.score": "=score", "results.0.signals.0.name": "=signal"}},
		exchange{"POST /v3/memories/search/", `{"query": "beehives", "filters": {"user_id": "ana"}, "fields": ["memory"]}`, 200,
			want{"results.0": `{"id":"{id}","memory":"Keeps three beehives"}`}},
		exchange{"POST /v3/memories/search/", `{"query": "beehives", "filters": {"user_id": "nobody"}}`, 200, want{"results": "[]"}},
		exchange{"POST /v3/memories/search/", `{"query": "beehives", "filters": {"run_id": "r7"}}`, 200, want{"results": "[]", "notices.0": "~user_id", "mem0_notice": "~user_id"}},
		exchange{"POST /v3/memories/context/", `{"query": "beehives", "user_id": "ana"}`, 200, want{"context": "~three beehives", "memory_ids": `["{id}"]`}},
		exchange{"DELETE /v1/memories/{id}/?dry_run=true", "", 200, want{"deleted": "1", "message": "~would"}},
		exchange{"DELETE /v1/memories/{id}/?source=CLI", "", 200, want{"message": "~deleted", "cascade_count": ""}},
		exchange{"GET /v1/memories/{id}/", "", 404, nil},
		exchange{"GET /v1/memories/not-a-uuid/", "", 400, want{"detail": "~UUID"}},
		exchange{"GET /v1/event/" + unknownID + "/", "", 404, nil},
	)
}

func TestAddSaysWhatItLeftOut(t *testing.T) {
	const image = `{"type": "image_url", "image_url": {"url": "https://example.test/a.png"}}`
	play(t, admin(t),
		exchange{"POST /v3/memories/add/", `{"messages": "deploy with postgres://app:not-a-real-pass@db.example/prod", ` + ana + `}`, 200, want{"masked": "1"}},
		exchange{"POST /v3/memories/add/", `{"messages": [{"role": "user", "content": [{"type": "text", "text": "My cat"}, ` + image + `]}], ` + ana + `}`, 200,
			want{"results.0.memory": "~My cat", "notices.#": "1"}},
		exchange{"POST /v3/memories/add/", `{"messages": [{"role": "user", "content": ` + image + `}], ` + ana + `}`, 400, want{"detail": "~image"}},
		exchange{"POST /v3/memories/add/", `{"messages": "Hello"}`, 400, want{"code": `"no_owner"`}},
	)
}

func TestAddWithAModel(t *testing.T) {
	model := llmtest.New(t, llmtest.Echo)
	s := resttest.New(t, rest.Options{Engine: locitest.Open(t, engine.Options{LLM: model.Config()})})
	play(t, s.As(auth.Key{}),
		exchange{"POST /v3/memories/add/", `{"messages": "I moved to Porto", "user_id": "bo"}`, 200, want{"status": `"PENDING"`, "results": "", "outcome": "null", "event_id": "=event"}},
		exchange{"GET /v1/event/{event}/", "", 200, want{"status": `"PENDING"`, "results": "[]", "completed_at": "null"}},
		exchange{"GET /v1/jobs/", "", 200, want{"count": "1", "results.0.user_id": `"bo"`}},
		exchange{"POST /v1/memories/", `{"messages": "I teach chess", "user_id": "cy"}`, 200, want{"0.status": `"PENDING"`, "0.event_id": "=v1"}},
		exchange{"POST /v1/memories/", `{"messages": "I like teal", "user_id": "ana", "async_mode": false, "output_format": "v1.1"}`, 200,
			want{"results.0.memory": `"Fact: I like teal"`, "results.0.id": "=fact", "relations": "[]"}},
		exchange{"GET /v1/memories/{fact}/history/", "", 200, want{"0.input": `[{"role":"user","content":"I like teal"}]`}},
		exchange{"GET /v1/memories/{fact}/sources/", "", 200, want{"conversation.#.memory": `["I like teal"]`}},
	)
}

func TestListsArePaged(t *testing.T) {
	caller := admin(t)
	const filter = `{"filters": {"user_id": "ana"}`
	play(t, caller,
		note("a", "a", ana+`, "timestamp": "2020-01-01T12:00:00Z", "categories": ["food"]`),
		note("b", "B", ana+`, "timestamp": "2021-01-01T12:00:00Z", "metadata": {"n": 2}`),
		note("c", "c", ana+`, "timestamp": "2022-01-01T12:00:00Z"`),
		note("d", "d", ana+`, "timestamp": "2019-01-01T12:00:00Z", "expiration_date": "2020-01-01"`),
		exchange{"POST /v3/memories/?page_size=2", filter + `, "page_size": 1}`, 200,
			want{"count": "3", "results.#.memory": `["c","B"]`, "previous": "null", "next": `"` + caller.URL + `/v3/memories/?page=2&page_size=2"`}},
		exchange{"POST /v3/memories/?page=2", filter + `, "page_size": 2}`, 200, want{"results.#.memory": `["a"]`, "next": "null", "previous": "~page=1"}},
		exchange{"POST /v3/memories/?page=9", filter + `}`, 200, want{"results": "[]", "count": "3", "next": "null"}},
		exchange{"POST /v3/memories/", filter + `, "start_date": "2020-06-01", "end_date": "2021-01-01"}`, 200, want{"results.#.memory": `["B"]`}},
		exchange{"POST /v3/memories/", filter + `, "categories": ["food"]}`, 200, want{"results.#.memory": `["a"]`}},
		exchange{"POST /v3/memories/", filter + `, "keywords": "b"}`, 200, want{"results.#.memory": `["B"]`}},
		exchange{"POST /v3/memories/", filter + `, "show_expired": true}`, 200, want{"count": "4"}},
		exchange{"POST /v3/memories/", `{` + ana + `}`, 400, want{"detail": "~filters"}},
		exchange{"POST /v3/memories/", ``, 400, want{"code": `"no_owner"`}},
		exchange{"POST /v3/memories/?page=two", filter + `}`, 400, want{"detail": "~page"}},

		exchange{"GET /v1/memories/?user_id=ana&org_id=local", "", 200, want{"#.memory": `["c","B","a"]`}},
		exchange{"GET /v1/memories/?user_id=ana&limit=1&fields=memory&fields=user_id", "", 200, want{"@this": `[{"id":"{c}","memory":"c","user_id":"ana"}]`}},
		exchange{"GET /v1/memories/?user_id=ana&page=1&page_size=1", "", 200, want{"count": "3", "next": "~user_id=ana"}},
		exchange{"GET /v1/memories/?user_id=ana&output_format=v1.1&metadata=" + url.QueryEscape("{'n': 2}"), "", 200, want{"results.#.memory": `["B"]`}},
		exchange{"POST /v2/memories/", `{` + ana + `, "filters": {"categories": {"contains": "foo"}}}`, 200, want{"#.memory": `["a"]`}},
		exchange{"POST /v1/memories/search/", `{"query": "c", "top_k": 1, ` + ana + `}`, 200, want{"#": "1"}},
		exchange{"POST /v2/memories/search/", `{"query": "c", "limit": 2, "threshold": 0, "output_format": "v1.1", "filters": {` + ana + `}}`, 200, want{"results.#": "2", "relations": "[]"}},
	)
}

func TestADeleteIsNeverWiderThanAsked(t *testing.T) {
	const all = `["bot's","bo's","ana's 2","ana's 1"]`
	refused := func(request, body, cause string) exchange {
		return exchange{request, body, 400, want{"detail": "~" + cause}}
	}
	const del = "DELETE /v1/memories/"
	play(t, admin(t),
		note("1", "ana's 1", ana+`, "agent_id": "bot", "metadata": {"keep": false, "who": "it's é"}`),
		note("2", "ana's 2", ana+`, "run_id": "r"`),
		note("3", "bo's", `"user_id": "bo", "agent_id": "bot"`),
		note("4", "bot's", `"agent_id": "bot"`),
		refused(del, "", "no owner"),
		refused(del+"?source=CLI", "{}", "no owner"),
		refused(del+"?user_id=", "", "empty"),
		refused(del+"?user_id=ana&run_id=", "", "empty"),
		refused(del+"?user_id=ana&user_id=bo", "", "more than once"),
		refused(del+"?user_id=ana&runId=r", "", "runId"),
		refused(del+"?user_id=ana&metadata=%5Bobject+Object%5D", "", "metadata"),
		refused(del+"?user_id=ana&filters="+url.QueryEscape("{'run_id': 'r'"), "", "filters"),
		refused(del+"?user_id=ana&filters="+url.QueryEscape("{'run_id': {'nearly': 'r'}}"), "", "nearly"),
		refused(del+"?user_id=ana&run_id=%zz", "", "unreadable"),
		refused(del+"?user_id=ana;run_id=r", "", "unreadable"),
		refused(del+"?user_id=ana&dry_run=maybe", "", "dry_run"),
		refused(del+"?user_id=ana", `{"filter": {"run_id": "r"}}`, "filter"),
		refused(del+"?user_id=ana", `{"run_id": ""}`, "empty"),
		refused(del+"?user_id=ana", `{"categories": []}`, "empty"),
		refused(del+"?user_id=ana", `{"run_id": null}`, "empty"),
		refused(del+"?user_id=ana", `{"filters": `, "JSON"),
		refused(del+"/?user_id=ana", "", "missing"),
		refused("POST /v3/memories/delete/", `{"everything": true, "scope": "user_id=ana"}`, "Loci-Scope"),
		refused("DELETE /v2/entities/user/*/", "", "not the name"),
		refused("DELETE /v2/entities/person/ana/", "", "person"),
		refused("DELETE /v2/entities/user/ana/?run_id=r", "", "run_id"),
		exchange{del + "?user_id=*&dry_run=true", "", 200, want{"deleted": "3", "event_id": ""}},
		exchange{del + "?user_id=nobody", "", 200, want{"deleted": "0", "message": "~0"}},
		left(everyone, all),

		exchange{del + "?filters=" + url.QueryEscape(`{'user_id': 'ana', 'metadata': {'keep': False, 'who': "it's \xe9"}}`), "", 200, want{"deleted": "1", "event_id": "=event"}},
		exchange{"GET /v1/event/{event}/", "", 200, want{"event_type": `"DELETE_ALL"`, "deleted": "1"}},
		exchange{del + "?agent_id=bot", "", 200, want{"deleted": "1", "notices.0": "~user_id"}},
		left(everyone, `["bo's","ana's 2"]`),
		note("5", "a run's", `"run_id": "r"`),
		exchange{del + "?user_id=*&agent_id=*&app_id=*&run_id=*", "", 200, want{"deleted": "3"}},
		left(everyone, `[]`),
	)
}

func TestABoundKeyDoesNotStandInForAForgottenID(t *testing.T) {
	play(t, resttest.New(t, rest.Options{}).As(auth.Key{User: "ana"}),
		note("1", "hers", `"run_id": "r"`),
		exchange{"DELETE /v1/memories/", "", 400, nil},
		exchange{"POST /v3/memories/add/", `{"text": "his", "user_id": "bo"}`, 403, nil},
		exchange{"DELETE /v2/entities/user/bo/", "", 404, nil},
		exchange{"GET /v1/memories/{1}/", "", 200, want{"user_id": `"ana"`}},
		exchange{"DELETE /v2/entities/run/r/", "", 200, want{"deleted": "1"}},
	)
}

func TestEntities(t *testing.T) {
	const odd = "team/a b%"
	play(t, admin(t),
		note("1", "one", `"user_id": "`+odd+`"`),
		note("2", "two", ana+`, "agent_id": "bot"`),
		note("3", "three", ana+`, "run_id": "r"`),
		note("4", "four", `"agent_id": "bot"`),
		note("5", "five", `"run_id": "r"`),
		exchange{"GET /v1/entities/", "", 200, want{"count": "4", "total_users": "2", "total_apps": "0", "next": "null", `results.#(name=="ana").id`: "=ana"}},
		exchange{"GET /v1/entities/?page=1&page_size=3", "", 200, want{"results.#": "3", "next": "~page=2"}},
		exchange{"DELETE /v2/entities/user/" + url.PathEscape(odd) + "/", "", 200, want{"deleted": "1", "event_id": "=event"}},
		exchange{"DELETE /v2/entities/user/" + url.PathEscape(odd) + "/", "", 200, want{"deleted": "0"}},
		exchange{"DELETE /v2/entities/run/r/", "", 200, want{"deleted": "2"}},
		exchange{"DELETE /v2/entities/agent/bot/", "", 200, want{"deleted": "1", "notices.0": "~user_id"}},
		left(everyone, `["two"]`),
		exchange{"DELETE /v2/entities/agent/bot/?user_id=*&dry_run=true", "", 200, want{"deleted": "1"}},
		exchange{"DELETE /v1/entities/user/ana/", "", 400, nil},
		exchange{"DELETE /v1/entities/user/{ana}/", "", 200, want{"deleted": "1"}},
		exchange{"GET /v1/entities/", "", 200, want{"results": "[]"}},
		note("6", "six", `"user_id": 42`),
		left(`{"user_id": 42}`, `["six"]`),
	)
}

func TestBatchesAreAllOrNothing(t *testing.T) {
	item := func(id, more string) string { return `{"memory_id": "` + id + `"` + more + `}` }
	batch := func(items ...string) string { return `{"memories": [` + strings.Join(items, ",") + `]}` }
	play(t, admin(t),
		note("a", "a", ana), note("b", "b", ana), note("fixed", "fixed", ana+`, "immutable": true`),
		exchange{"PUT /v1/batch/", batch(item("{a}", `, "text": "A"`), item(unknownID, `, "text": "B"`)), 404, nil},
		exchange{"PUT /v1/batch/", batch(item("{a}", `, "text": "A"`), item("{fixed}", `, "text": "B"`)), 409, want{"detail": "~immutable"}},
		exchange{"DELETE /v1/batch/", batch(item("{a}", ""), item(unknownID, "")), 404, nil},
		exchange{"DELETE /v1/batch/", batch(item("{a}", ""), item("b", "")), 400, want{"detail": "~memories[1]"}},
		exchange{"DELETE /v1/batch/", batch(strings.Repeat(item("{a}", "")+",", 1000) + item("{a}", "")), 400, want{"detail": "~1000"}},
		exchange{"DELETE /v1/batch/", `{}`, 400, nil},
		left(everyone, `["fixed","b","a"]`),
		exchange{"PUT /v1/batch/", batch(item("{a}", `, "text": "A"`), item("{b}", `, "metadata": {"k": 1}`)), 200, want{"message": "~2"}},
		left(`{"user_id": "ana", "OR": [{"metadata": {"k": 1}}, {"keywords": {"contains": "A"}}]}`, `["b","A"]`),
		exchange{"DELETE /v1/batch/", batch(item("{a}", ""), item("{fixed}", "")), 200, want{"message": "~2"}},
		left(everyone, `["b"]`),
	)
}

func TestSupersedeAndRestore(t *testing.T) {
	play(t, admin(t),
		note("old", "Lives in Ghent", ana), note("new", "Lives in Porto", ana),
		exchange{"POST /v1/memories/{old}/supersede/", `{"replaced_by": "{new}"}`, 200, want{"replaced_by": `"{new}"`}},
		exchange{"POST /v3/memories/", `{"filters": {"user_id": "ana"}, "latest_only": true}`, 200, want{"results.#.id": `["{new}"]`}},
		exchange{"POST /v1/memories/{old}/restore/", "", 200, want{"replaced_by": "null"}},
		exchange{"POST /v1/memories/{old}/supersede/", `{"replaced_by": "{new}"}`, 200, nil},
		exchange{"DELETE /v1/memories/{new}/?delete_linked=True", "", 200, want{"cascade_count": "1"}},
	)
}

func TestProjectSettings(t *testing.T) {
	const project = " /api/v1/orgs/organizations/local/projects/{project}/"
	play(t, resttest.New(t, rest.Options{}).As(auth.Key{Tenant: "研发/部"}),
		exchange{"GET /v1/ping/", "", 200, want{"project_id": "=project"}},
		exchange{"GET" + project + "?fields=custom_instructions", "", 200, want{"custom_instructions": "null", "custom_categories": "null", "name": `"研发/部"`}},
		exchange{"PATCH" + project, `{"custom_instructions": "Food only", "custom_categories": [{"food": "meals"}, "misc"], "decay": true, "org_id": "local"}`, 200,
			want{"message": "~Updated", "notices.0": "~decay"}},
		exchange{"GET" + project, "", 200, want{"custom_instructions": `"Food only"`, "custom_categories": `[{"food":"meals"},"misc"]`, "decay": "true"}},
		exchange{"PATCH" + project, `{"custom_instructions": "", "custom_categories": [], "keep_turns": "30d"}`, 200, nil},
		exchange{"GET /v1/settings/", "", 200, want{"custom_instructions": "null", "custom_categories": "null", "keep_turns": `"30d"`, "decay": "true"}},
		exchange{"PATCH /v1/settings/", `{"keep_turns": "a while"}`, 400, nil},
		exchange{"GET /api/v1/orgs/organizations/local/projects/default/", "", 404, nil},
		exchange{"GET" + project + "members/", "", 400, want{"code": `"unsupported"`, "detail": "~hosted"}},
		exchange{"POST /v1/users/", "", 400, want{"code": `"unsupported"`, "detail": "~hosted"}},
		exchange{"DELETE" + project, "", 400, want{"code": `"unsupported"`}},
	)
}

func TestAReaderLearnsAProjectIDWithoutTakingIt(t *testing.T) {
	s := resttest.New(t, rest.Options{})
	claim := func(repository, id string) exchange {
		return exchange{"POST /v1/projects/claim/", `{"app_id": "shop", "repository": "` + repository + `"}`, 200, want{"app_id": id}}
	}
	reader := s.As(auth.Key{ReadOnly: true})
	play(t, reader, claim("first", `"shop"`))
	play(t, s.As(auth.Key{User: "ana"}), claim("second", `"shop"`))
	play(t, reader, claim("first", "~shop-"), claim("second", `"shop"`))
}

func TestImportGoesOnPastABadLine(t *testing.T) {
	const good = `{"memory": "Keeps bees", "memory_type": "semantic_memory"}`
	play(t, admin(t),
		exchange{"POST /v3/memories/import/?user_id=ana", "\uFEFF{not json\r\n\r\n" + `{"memory": ""}` + "\r\n" + good, 200,
			want{"total": "3", "imported": "1", "failures.#.index": "[0,1]", "failures.0.error": "~record 1 is not valid JSON"}},
		exchange{"POST /v3/memories/import/?user_id=ana", good, 200, want{"already_held": "1"}},
		exchange{"POST /v3/memories/import/?user_id=ana", "[\n" + good + ",\n7]", 200, want{"already_held": "1", "failures.#.index": "[1]"}},
		exchange{"POST /v3/memories/import/?user_id=ana", "[" + good, 400, want{"detail": "~not valid JSON"}},
		exchange{"POST /v3/memories/import/?user_id=ana", "# Memories\n- Keeps bees", 400, want{"detail": "~JSON Lines"}},
		exchange{"POST /v3/memories/import/?user_id=ana", strings.Repeat("1\n", 100_001), 413, nil},
		exchange{"POST /v3/memories/export/", `{}`, 400, want{"code": `"no_owner"`}},
	)
}
