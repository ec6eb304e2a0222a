package rest_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/loci/loci/internal/engine"
	"github.com/loci/loci/internal/engine/auth"
	"github.com/loci/loci/internal/llm/llmtest"
	"github.com/loci/loci/internal/locitest"
	"github.com/loci/loci/internal/rest"
	"github.com/loci/loci/internal/rest/resttest"
	"github.com/loci/loci/internal/store"
	"github.com/loci/loci/internal/store/storetest"
	"github.com/loci/loci/memory"
)

func TestEveryWayToSendAKey(t *testing.T) {
	const fixed = "from-the-environment"
	s := resttest.New(t, rest.Options{
		Fixed: []auth.Fixed{{Secret: fixed}},
		Page:  http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "the page") }),
		Session: func(r *http.Request) (string, error) {
			if r.Header.Get("Origin") != "" {
				return "", memory.Errorf(memory.ErrForbidden, "another origin")
			}
			return strings.TrimPrefix(r.Header.Get("Cookie"), "session="), nil
		},
	})
	key, nobody := s.As(auth.Key{Tenant: "acme"}).Secret, resttest.Caller{URL: s.URL}
	for _, c := range []struct {
		headers []string
		status  int
		tenant  string
	}{
		{[]string{"Authorization", "Token " + key}, 200, "acme"},
		{[]string{"Authorization", "bearer  " + key}, 200, "acme"},
		{[]string{"X-API-Key", key}, 200, "acme"},
		{[]string{"X-API-Key", key, "Authorization", "Basic cHJveHk6cHJveHk="}, 200, "acme"},
		{[]string{"Cookie", "session=" + key}, 200, "acme"},
		{[]string{"Authorization", "Token " + fixed}, 200, "default"},
		{[]string{"Cookie", "session=" + key, "Origin", "https://example.test"}, 403, ""},
		{[]string{"Authorization", key}, 401, ""},
		{[]string{"Authorization", "Token "}, 401, ""},
		{[]string{"Authorization", "Token " + key[:len(key)-1]}, 401, ""},
		{[]string{"X-API-Key", key, "Loci-Scope", "tenant=default"}, 403, ""},
		{[]string{"X-API-Key", key, "Loci-Scope", "user=ana"}, 400, ""},
		{[]string{"X-API-Key", key, "Loci-Scope", "user_id="}, 400, ""},
	} {
		if reply := nobody.Do(t, "GET /v1/ping/", "", c.headers...); reply.Status != c.status || reply.Get("tenant").Str != c.tenant {
			t.Errorf("%q: %d %s", c.headers, reply.Status, reply.Body)
		}
	}
	if page := nobody.OK(t, "GET /", "").Body; page != "the page" {
		t.Errorf("/ is %q", page)
	}
}

func TestRevocationReachesEveryNodeAtOnce(t *testing.T) {
	storetest.OnBoth(t, func(t *testing.T, location string) {
		node := resttest.New(t, rest.Options{Engine: locitest.Open(t, engine.Options{DB: location})})
		other := locitest.Open(t, engine.Options{DB: location})
		revoked, evicted := node.As(auth.Key{}), node.As(auth.Key{Tenant: "acme"})
		play(t, revoked, exchange{"GET /v1/ping/", "", 200, nil})
		play(t, evicted, note("1", "Keeps bees", ana), left(everyone, `["Keeps bees"]`))

		locitest.Must((&auth.Keys{Store: other.Store}).Revoke(t.Context(), store.AllTenants, revoked.Secret))
		play(t, revoked, exchange{"GET /v1/ping/", "", 401, want{"detail": "~revoked"}})
		deleteTenant(t, other, "acme")
		play(t, evicted, exchange{"GET /v1/ping/", "", 401, nil})
		play(t, node.As(auth.Key{Tenant: "acme"}), left(everyone, `[]`), left(`{`+ana+`}`, `[]`))
	})
}

func deleteTenant(t *testing.T, e *engine.Engine, name string) {
	if err := e.Store.Write(t.Context(), name, func(tx *store.Tx) error {
		_, err := tx.DeleteTenant()
		return err
	}); err != nil {
		t.Fatal(err)
	}
}

func TestBadRequestsNameTheirCause(t *testing.T) {
	const add, search = "POST /v3/memories/add/", "POST /v3/memories/search/"
	nested := func(depth int, open, end string) string {
		return strings.Repeat(open, depth) + "{}" + strings.Repeat(end, depth)
	}
	play(t, admin(t),
		exchange{add, `{"messages": [`, 400, want{"detail": "~not valid JSON"}},
		exchange{add, `{"messages": "a"} {}`, 400, want{"detail": "~not valid JSON"}},
		exchange{add, `messages=hello&user_id=ana`, 400, want{"detail": "~not valid JSON"}},
		exchange{add, "{\"messages\": \"caf\xe9\", " + ana + "}", 400, want{"detail": "~UTF-8"}},
		exchange{add, `{"messages": "a", "infer": "no", ` + ana + `}`, 400, want{"detail": "~infer must be true or false"}},
		exchange{add, `{"messages": "a", "metadata": [1], ` + ana + `}`, 400, want{"detail": "~metadata must be an object"}},
		exchange{add, `{"messages": "a", "timestamp": "03/04/2021", ` + ana + `}`, 400, want{"detail": "~timestamp"}},
		exchange{add, `{"messages": "a", "timezone": "Mars/Olympus", ` + ana + `}`, 400, want{"detail": "~Mars/Olympus"}},
		exchange{add, `{"messages": "a", "metadata": ` + nested(100_000, `{"a":`, "}") + `}`, 400, want{"detail": "~depth"}},
		exchange{add, `{` + ana + `}`, 400, nil},
		exchange{"PUT /v1/batch/", `{"memories": [` + strings.Repeat("{},", 300_000) + `{}]}`, 413, want{"detail": "~JSON values"}},
		exchange{add, `{"ignored": "` + strings.Repeat(`\",`, 600_000) + `"}`, 400, want{"detail": "~own"}},
		exchange{add, `null`, 400, nil},
		exchange{add, `{"messages": "` + strings.Repeat("a", memory.MaxTextBytes+1) + `", ` + ana + `}`, 413, nil},
		exchange{search, `{"query": "a", "filters": ` + nested(1000, `{"NOT":`, "}") + `}`, 400, nil},
		exchange{search, `{"query": "", "filters": {` + ana + `}}`, 400, want{"detail": "~query"}},
		exchange{search, `{"query": "a", "top_k": 0, "filters": {` + ana + `}}`, 400, want{"detail": "~top_k"}},
		exchange{search, `{"query": "a", "top_k": 1e99, "filters": {` + ana + `}}`, 400, want{"detail": "~top_k"}},
		exchange{search, `{"query": "a", ` + ana + `}`, 400, want{"detail": "~filters"}},
		exchange{"GET /v1/memories/?user_id=%E9", "", 400, want{"detail": "~UTF-8"}},
		exchange{"GET /v4/nothing/", "", 404, want{"detail": "~/openapi.json"}},
		exchange{"POST /memories", "{}", 400, want{"detail": "~self-hosted"}},
		exchange{"GET /v3/memories/add/", "", 405, want{"detail": "~POST"}},
		exchange{"GET //v1/ping/", "", 200, nil},
		exchange{"GET /v1/ping", "", 200, nil},
		exchange{"GET /healthz", "", 200, nil},
		left(everyone, "[]"),
	)
}

type spaces struct{}

func (spaces) Read(into []byte) (int, error) {
	for i := range into {
		into[i] = ' '
	}
	return len(into), nil
}

// post sends a body of unknown length, and returns the response with its body read.
func post(t *testing.T, caller resttest.Caller, path string, body io.Reader, length int64) (*http.Response, string) {
	req := locitest.Must(http.NewRequestWithContext(t.Context(), http.MethodPost, caller.URL+path, body))
	req.Header.Set("X-API-Key", caller.Secret)
	req.ContentLength = length
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Error(err)
		return &http.Response{}, ""
	}
	defer resp.Body.Close()
	return resp, string(locitest.Must(io.ReadAll(resp.Body)))
}

// A client that writes all before it reads, as Python's does, must get the answer and not a broken connection.
func TestOversizedBodiesGet413(t *testing.T) {
	caller := admin(t)
	const size = memory.MaxRequestBytes + 8<<20
	conn := locitest.Must(net.Dial("tcp", strings.TrimPrefix(caller.URL, "http://")))
	defer conn.Close()
	fmt.Fprintf(conn, "POST /v3/memories/add/ HTTP/1.1\r\nHost: loci\r\nConnection: close\r\nX-API-Key: %s\r\nContent-Length: %d\r\n\r\n", caller.Secret, size)
	if _, err := io.CopyN(conn, spaces{}, size); err != nil {
		t.Fatal(err)
	}
	if reply := string(locitest.Must(io.ReadAll(conn))); !strings.HasPrefix(reply, "HTTP/1.1 413") || !strings.Contains(reply, "32 MB") {
		t.Errorf("with a length: %s", reply)
	}
	if resp, body := post(t, caller, "/v3/memories/add/", io.LimitReader(spaces{}, size), -1); resp.StatusCode != 413 || !strings.Contains(body, "32 MB") {
		t.Errorf("in chunks: %d %s", resp.StatusCode, body)
	}
}

// heldModel is an engine whose extractions tell when they start, and wait to be released.
func heldModel(t *testing.T) (e *engine.Engine, started <-chan struct{}, release func()) {
	calls, hold := make(chan struct{}, 16), make(chan struct{})
	model := llmtest.New(t, func(call llmtest.Call) llmtest.Reply {
		calls <- struct{}{}
		reply := llmtest.Echo(call)
		reply.Hold = hold
		return reply
	})
	return locitest.Open(t, engine.Options{LLM: model.Config()}), calls, func() { close(hold) }
}

// addAndWait starts an add that waits for its facts, and gives its status when it ends.
func addAndWait(t *testing.T, caller resttest.Caller) <-chan int {
	status := make(chan int, 1)
	go func() {
		resp, _ := post(t, caller, "/v3/memories/add/", strings.NewReader(`{"messages": "I keep bees", "async_mode": false, `+ana+`}`), -1)
		status <- resp.StatusCode
	}()
	return status
}

func TestOverloadIsRefusedWithRetryAfter(t *testing.T) {
	e, started, release := heldModel(t)
	s := resttest.New(t, rest.Options{Engine: e, Limits: rest.Limits{Requests: 2, TenantRequests: 1, BodyBytes: 1 << 10}})
	a, b, c := s.As(auth.Key{Tenant: "a"}), s.As(auth.Key{Tenant: "b"}), s.As(auth.Key{Tenant: "c"})
	refused := func(reply resttest.Reply, status int) {
		t.Helper()
		if reply.Status != status || reply.Header.Get("Retry-After") == "" {
			t.Errorf("got %d %v %s, want %d", reply.Status, reply.Header, reply.Body, status)
		}
	}
	refused(c.Do(t, "POST /v3/memories/", strings.Repeat(" ", 100<<10)), 503)
	c.OK(t, "POST /v3/memories/", `{"filters": {`+ana+`}}`+strings.Repeat(" ", 64<<10))

	first := addAndWait(t, a)
	<-started
	refused(a.Do(t, "GET /v1/ping/", ""), 429)
	b.OK(t, "GET /v1/ping/", "")
	second := addAndWait(t, b)
	<-started
	refused(c.Do(t, "GET /v1/ping/", ""), 503)
	c.OK(t, "GET /healthz", "")
	release()
	if one, two := <-first, <-second; one != 200 || two != 200 {
		t.Errorf("the admitted requests got %d and %d", one, two)
	}
	a.OK(t, "GET /v1/ping/", "")
}

func TestAFullQueueRefusesOnlyAddsThatWantFacts(t *testing.T) {
	storetest.OnBoth(t, func(t *testing.T, location string) {
		e := locitest.Open(t, engine.Options{DB: location, LLM: llmtest.New(t, llmtest.Echo).Config()})
		locitest.Must(e.For(memory.Scope{User: "bo"}).Add(t.Context(), memory.AddRequest{Messages: []memory.Message{{Content: "I teach chess"}}}))
		s := resttest.New(t, rest.Options{Engine: e, Limits: rest.Limits{Jobs: 1}})
		const add, body = "POST /v3/memories/add/", `{"messages": "I keep bees", ` + ana + `}`
		play(t, s.As(auth.Key{}), exchange{add, body, 429, want{"detail": "~nothing was stored"}}, note("1", "Keeps goats", ana), left(`{`+ana+`}`, `["Keeps goats"]`))
		play(t, s.As(auth.Key{Tenant: "acme"}), exchange{add, body, 200, nil})
	})
}

func TestAStoreThatIsDownIsNotNamed(t *testing.T) {
	path := storetest.SQLite(t)
	e := locitest.Must(engine.Open(t.Context(), engine.Options{DB: path}))
	s := resttest.New(t, rest.Options{Engine: e})
	caller := s.As(auth.Key{})
	if err := e.Close(); err != nil {
		t.Fatal(err)
	}
	for _, request := range []string{"GET /healthz", "GET /v1/ping/"} {
		if reply := caller.Do(t, request, ""); reply.Status != 503 || reply.Header.Get("Retry-After") == "" || strings.Contains(reply.Body, filepath.Base(path)) {
			t.Errorf("%s: %d %s", request, reply.Status, reply.Body)
		}
	}
	if !strings.Contains(s.Log(), "the store is closed") {
		t.Errorf("the log lacks the cause: %s", s.Log())
	}
}

func TestShutdownLetsRequestsFinish(t *testing.T) {
	e, started, release := heldModel(t)
	listener := locitest.Must(net.Listen("tcp", "127.0.0.1:0"))
	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan error)
	go func() {
		stopped <- rest.New(rest.Options{Engine: e, Fixed: []auth.Fixed{{Secret: "key"}}}).Serve(ctx, listener)
	}()
	status := addAndWait(t, resttest.Caller{URL: "http://" + listener.Addr().String(), Secret: "key"})
	<-started
	stop()
	for {
		conn, err := net.Dial("tcp", listener.Addr().String())
		if err != nil {
			break
		}
		conn.Close()
		time.Sleep(5 * time.Millisecond)
	}
	release()
	if got, err := <-status, <-stopped; got != 200 || err != nil {
		t.Errorf("the request got %d, and Serve %v", got, err)
	}
}

func TestInternalFailuresStayInTheLog(t *testing.T) {
	s := resttest.New(t, rest.Options{MCP: http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		panic("at /var/lib/loci, for " + rest.CallerOf(r).Scope.User)
	})})
	if reply := (resttest.Caller{URL: s.URL}).Do(t, "POST /mcp", "{}"); reply.Status != 401 {
		t.Errorf("MCP without a key: %d", reply.Status)
	}
	reply := s.As(auth.Key{User: "ana"}).Do(t, "POST /mcp", "{}")
	_, incident, _ := strings.Cut(reply.Get("detail").Str, "incident ")
	if reply.Status != 500 || strings.Contains(reply.Body, "/var") || !strings.Contains(s.Log(), incident+` error="panic: at /var/lib/loci, for ana`) {
		t.Errorf("got %d %s, and the log has %s", reply.Status, reply.Body, s.Log())
	}
}

func TestLogsAndMetricsHoldNoWordsOrKeys(t *testing.T) {
	model := llmtest.New(t, llmtest.Echo)
	s := resttest.New(t, rest.Options{Engine: locitest.Open(t, engine.Options{LLM: model.Config()})})
	caller := s.As(auth.Key{})
	caller.OK(t, "POST /v3/memories/add/", `{"messages": "I live in `+marker+`", "async_mode": false, "user_id": "`+marker+`"}`)
	caller.OK(t, "GET /v1/memories/?user_id="+marker, "")
	caller.Do(t, "GET /v1/memories/"+marker+"/", "")
	caller.Do(t, "GET /"+marker, "")
	metrics := caller.OK(t, "GET /metrics", "").Body
	for _, line := range []string{
		`loci_http_requests_total{route="POST /v3/memories/add/",status="200"} 1`, `loci_http_requests_total{route="unknown",status="404"} 1`,
		`loci_extractions{outcome="stored"} 1`, `loci_memories{kind="fact"} 1`, `loci_llm_calls 1`, `loci_queue_oldest_seconds 0`, `loci_vacuous_facts 0`,
	} {
		if !strings.Contains(metrics, line+"\n") {
			t.Errorf("the metrics lack %s", line)
		}
	}
	if all := metrics + s.Log(); strings.Contains(all, marker) || strings.Contains(all, caller.Secret) || !strings.Contains(all, "status=400") {
		t.Errorf("the metrics and the log:\n%s", all)
	}
}

// The files hold every table, so what is not in them is in no table either.
func TestErasureLeavesNothingOnDisk(t *testing.T) {
	for name, erase := range map[string]func(*testing.T, *resttest.Server, resttest.Caller){
		"user": func(t *testing.T, _ *resttest.Server, c resttest.Caller) {
			c.OK(t, "DELETE /v2/entities/user/ana/", "")
		},
		"delete-all": func(t *testing.T, _ *resttest.Server, c resttest.Caller) {
			c.OK(t, "DELETE /v1/memories/?user_id=ana", "")
		},
		"tenant": func(t *testing.T, s *resttest.Server, _ resttest.Caller) { deleteTenant(t, s.Engine, "acme") },
	} {
		t.Run(name, func(t *testing.T) {
			path, model := storetest.SQLite(t), llmtest.New(t, llmtest.Echo)
			s := resttest.New(t, rest.Options{Engine: locitest.Open(t, engine.Options{DB: path, LLM: model.Config()})})
			caller, neighbour := s.As(auth.Key{Tenant: "acme"}), s.As(auth.Key{})
			neighbour.OK(t, "POST /v3/memories/add/", `{"text": "Keeps goats", `+ana+`}`)
			caller.OK(t, "POST /v3/memories/add/", `{"messages": "I was born in `+marker+`", "async_mode": false, `+ana+`,
				"metadata": {"place": "`+marker+`"}, "custom_instructions": "Mind `+marker+`"}`)
			values := victim(t, caller)
			caller.OK(t, "PUT /v1/memories/"+values["memory_id"]+"/", `{"text": "Kept bees", "metadata": {"long": "`+strings.Repeat(marker+" ", 5000)+`"}}`)
			for _, row := range samples {
				if row.prepare != nil && !row.admin { // what an admin sets up is not the user's
					row.prepare(t, caller, values)
				}
			}
			onDisk := func(text string) bool {
				found := false
				for _, file := range locitest.Must(filepath.Glob(path + "*")) {
					found = found || bytes.Contains(locitest.Must(os.ReadFile(file)), []byte(text))
				}
				return found
			}
			if !onDisk(marker) || onDisk(caller.Secret) {
				t.Fatal("the marker must be on disk before, and the key never")
			}
			erase(t, s, caller)
			if onDisk(marker) || !onDisk("Keeps goats") {
				t.Error("the marker is still on disk, or the neighbour's memory is not")
			}
		})
	}
}
