package webhook_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/loci/loci/internal/engine"
	"github.com/loci/loci/internal/llm/llmtest"
	"github.com/loci/loci/internal/locitest"
	"github.com/loci/loci/internal/store/storetest"
	"github.com/loci/loci/internal/wire"
	"github.com/loci/loci/memory"
)

var (
	loopback   = &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}
	everywhere = &net.TCPAddr{IP: net.IPv4zero}
)

type delivery struct {
	header http.Header
	body   gjson.Result
}

// rig is an engine with one webhook, whose receiver answers with the given statuses and then with 200.
type rig struct {
	*testing.T
	*engine.Engine
	ana  memory.Service
	hook wire.Webhook

	mu       sync.Mutex
	statuses []int
	received []delivery
}

func newRig(t *testing.T, opts engine.Options, types ...string) *rig {
	r := &rig{T: t, Engine: locitest.Open(t, opts)}
	r.ana = r.For(memory.Scope{User: "ana"})
	receiver := httptest.NewServer(r)
	t.Cleanup(receiver.Close)
	// A name passes the early check, and leaves the decision to the dialer.
	url := strings.Replace(receiver.URL, "127.0.0.1", "localhost", 1) + "/hook?token=hush"
	r.hook = locitest.Must(r.Webhooks.Create(t.Context(), memory.DefaultTenant, wire.WebhookRequest{Name: new("audit"), URL: &url, EventTypes: types}))
	r.Webhooks.Serve(loopback, nil)
	return r
}

func (r *rig) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.received = append(r.received, delivery{req.Header, gjson.ParseBytes(locitest.Must(io.ReadAll(req.Body)))})
	if len(r.statuses) > 0 {
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(r.statuses[0])
		r.statuses = r.statuses[1:]
	}
}

func (r *rig) note(text string) string {
	return locitest.Must(r.ana.Add(r.Context(), memory.AddRequest{Text: text})).Results[0].ID
}

// expect gives every waiting job one try, and compares what arrives as "type:text".
func (r *rig) expect(want ...string) []delivery {
	r.Helper()
	if err := r.Queue.Drain(r.Context(), memory.Scope{}, 0, nil); err != nil {
		r.Fatal(err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	var got []string
	for _, d := range r.received {
		got = append(got, d.body.Get("type").Str+":"+d.body.Get("event_details.data.memory").Str)
	}
	if !slices.Equal(got, want) {
		r.Fatalf("delivered %q, want %q", got, want)
	}
	received := r.received
	r.received = nil
	return received
}

func (r *rig) jobs() []memory.Job {
	return locitest.Must(r.For(memory.Scope{}).Jobs(r.Context(), memory.Paging{})).Jobs
}

func TestAMemorysLifeIsDeliveredAndSigned(t *testing.T) {
	storetest.OnBoth(t, func(t *testing.T, db string) {
		r := newRig(t, engine.Options{DB: db}, "memory_add", "memory_update", "memory_delete")
		id := r.note("Keeps goats")
		locitest.Must(r.For(memory.Scope{Tenant: "other", User: "ana"}).Add(t.Context(), memory.AddRequest{Text: "Another tenant's"}))
		d := r.expect("memory_add:Keeps goats")[0]
		if details := d.body.Get("event_details"); details.Get("id").Str != id || details.Get("event").Str != "ADD" || details.Get("user_id").Str != "ana" {
			t.Errorf("details: %s", details)
		}
		mac := hmac.New(sha256.New, locitest.Must(base64.StdEncoding.DecodeString(strings.TrimPrefix(r.hook.Secret, "whsec_"))))
		fmt.Fprintf(mac, "%s.%s.%s", d.header.Get("Webhook-Id"), d.header.Get("Webhook-Timestamp"), d.body.Raw)
		if got := d.header.Get("Webhook-Signature"); got != "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)) {
			t.Errorf("the signature %q does not verify", got)
		}
		locitest.Must(r.ana.Update(t.Context(), id, memory.Patch{Text: new("Keeps sheep")}))
		r.expect("memory_update:Keeps sheep")
		locitest.Must(r.ana.Delete(t.Context(), id, memory.DeleteOptions{}))
		if got := r.expect("memory_delete:")[0].body.Get("event_details.id").Str; got != id || len(r.jobs()) != 0 {
			t.Errorf("deleted %q, want %q; jobs left: %v", got, id, r.jobs())
		}
	})
}

func TestWhatIsDeletedFirstIsNeverSent(t *testing.T) {
	storetest.OnBoth(t, func(t *testing.T, db string) {
		r := newRig(t, engine.Options{DB: db}, "memory_add", "memory_delete")
		locitest.Must(r.ana.Delete(t.Context(), r.note("A secret"), memory.DeleteOptions{}))
		r.expect("memory_delete:")

		r.note("Another secret")
		locitest.Must(r.ana.Add(t.Context(), memory.AddRequest{Text: "A third", Owner: memory.Owner{Run: "r1"}}))
		for _, scope := range []memory.Scope{{User: "ana", Run: "r1"}, {User: "ana"}} {
			locitest.Must(r.For(scope).DeleteAll(t.Context(), memory.DeleteAllRequest{}))
		}
		if owners := locitest.Must(r.Store.Owners(t.Context(), memory.DefaultTenant, memory.Owner{})); len(owners) != 0 {
			t.Errorf("deliveries keep %v on record", owners)
		}
		for _, d := range r.expect("memory_delete:", "memory_delete:") {
			if strings.Contains(d.body.Raw, "ana") {
				t.Errorf("an erased user is named: %s", d.body.Raw)
			}
		}
	})
}

func TestTheEndsOfAddsAndCategoriesAreDelivered(t *testing.T) {
	fact := llmtest.Facts(llmtest.Fact{Text: "Keeps bees", Sources: []int{0}, Categories: []string{"hobbies"}})
	model := llmtest.New(t, llmtest.Sequence(fact))
	r := newRig(t, engine.Options{LLM: model.Config()}, "memory_categorize", "ingest_job_completed", "ingest_job_partially_completed", "ingest_job_failed")
	say := func(text string) {
		locitest.Must(r.ana.Add(t.Context(), memory.AddRequest{Messages: []memory.Message{{Content: text}}, Wait: memory.WaitAlways}))
	}
	say("I keep bees")
	got := r.expect("memory_categorize:Keeps bees", "ingest_job_completed:")
	if got[0].body.Get("event_details.categories").Raw != `["hobbies"]` || got[1].body.Get("event_details.results.0.memory").Str != "Keeps bees" {
		t.Errorf("%s\n%s", got[0].body, got[1].body)
	}
	model.SetScript(llmtest.Sequence(llmtest.Reply{Text: `{"facts": [{"text": "Sells honey", "sources": [0]}, {"te`, Truncated: true}))
	say("I sell honey")
	r.expect("ingest_job_partially_completed:")
	model.SetScript(llmtest.Sequence(llmtest.Reply{Status: http.StatusNotFound, Text: "no such model"}))
	say("I play chess")
	r.expect("ingest_job_failed:")
}

func TestARetryGoesOnFromTheFailureWithTheSameID(t *testing.T) {
	storetest.OnBoth(t, func(t *testing.T, db string) {
		r := newRig(t, engine.Options{DB: db}, "memory_add")
		r.statuses = []int{http.StatusOK, http.StatusOK, http.StatusServiceUnavailable}
		r.note("one")
		locitest.Must(r.ana.Add(t.Context(), memory.AddRequest{Messages: []memory.Message{{Content: "two"}, {Content: "three"}}}))
		r.note("four")
		failed := r.expect("memory_add:one", "memory_add:two", "memory_add:three")[2]
		if jobs := r.jobs(); len(jobs) != 2 || !strings.Contains(jobs[0].Error, "503") {
			t.Errorf("jobs: %+v", jobs)
		}
		again := r.expect("memory_add:three", "memory_add:four")
		if id := failed.header.Get("Webhook-Id"); again[0].header.Get("Webhook-Id") != id || again[1].header.Get("Webhook-Id") == id {
			t.Errorf("ids: %s, then %v", id, again)
		}
	})
}

func TestARedirectIsNotFollowed(t *testing.T) {
	storetest.OnBoth(t, func(t *testing.T, db string) {
		r := newRig(t, engine.Options{DB: db}, "memory_add")
		r.statuses = []int{http.StatusTemporaryRedirect}
		r.note("one")
		r.expect("memory_add:one")
		if jobs := r.jobs(); len(jobs) != 1 || jobs[0].Status != memory.Failed || !strings.Contains(jobs[0].Error, "redirects are not followed") {
			t.Errorf("jobs: %+v", jobs)
		}
		r.note("two")
		if err := r.Webhooks.Delete(t.Context(), memory.DefaultTenant, r.hook.ID); err != nil {
			t.Fatal(err)
		}
		if r.expect(); len(r.jobs()) != 0 {
			t.Errorf("a deleted webhook leaves %+v", r.jobs())
		}
	})
}

func TestLoopbackIsReachedOnlyWhereItIsAllowed(t *testing.T) {
	r := newRig(t, engine.Options{}, "memory_add")
	for i, c := range []struct {
		listening net.Addr
		setting   *bool
		reached   bool
	}{{everywhere, nil, false}, {loopback, new(false), false}, {everywhere, new(true), true}, {loopback, nil, true}} {
		r.Webhooks.Serve(c.listening, c.setting)
		if text := fmt.Sprint("note ", i); r.note(text) != "" && c.reached {
			r.expect("memory_add:" + text)
			continue
		}
		r.expect()
		if job := r.jobs()[i]; job.Status != memory.Failed || !strings.Contains(job.Error, "LOCI_WEBHOOKS_PRIVATE") || strings.Contains(job.Error, "hush") {
			t.Errorf("%+v: %+v", c, job)
		}
		literal := strings.Replace(r.hook.URL, "localhost", "127.0.0.1", 1)
		if _, err := r.Webhooks.Update(t.Context(), memory.DefaultTenant, r.hook.ID, wire.WebhookRequest{URL: &literal}); !errors.Is(err, memory.ErrInvalid) {
			t.Errorf("%+v: registering %s: %v", c, literal, err)
		}
	}
}

func TestBadChangesAreRefusedAndAnInactiveWebhookIsSilent(t *testing.T) {
	r := newRig(t, engine.Options{}, "memory_add")
	for want, req := range map[string]wire.WebhookRequest{
		"http or https":      {URL: new("not an address")},
		"name is empty":      {Name: new("")},
		"unknown event type": {EventTypes: wire.Strings{"memory_added"}},
		"event_types is":     {EventTypes: wire.Strings{}},
	} {
		if _, err := r.Webhooks.Update(t.Context(), memory.DefaultTenant, r.hook.ID, req); !errors.Is(err, memory.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := r.Webhooks.Update(t.Context(), "other", r.hook.ID, wire.WebhookRequest{}); !errors.Is(err, memory.ErrNotFound) {
		t.Errorf("another tenant's update: %v", err)
	}
	r.note("queued while active")
	locitest.Must(r.Webhooks.Update(t.Context(), memory.DefaultTenant, r.hook.ID, wire.WebhookRequest{Active: new(false)}))
	r.note("not queued")
	r.expect()
}

func TestFailedDeliveriesGoAfterAWeek(t *testing.T) {
	storetest.OnBoth(t, func(t *testing.T, db string) {
		r := newRig(t, engine.Options{DB: db}, "memory_add")
		r.statuses = []int{http.StatusGone}
		r.note("fails")
		r.expect("memory_add:fails")
		r.note("waits")
		for _, step := range []struct{ days, jobs int }{{6, 2}, {8, 1}} {
			if err := r.Upkeep.Sweep(t.Context(), time.Now().AddDate(0, 0, step.days), 0, memory.DefaultTenant); err != nil {
				t.Fatal(err)
			}
			if jobs := r.jobs(); len(jobs) != step.jobs {
				t.Errorf("after %d days: %+v", step.days, jobs)
			}
		}
		r.expect("memory_add:waits")
	})
}
