package client_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/loci/loci/client"
	"github.com/loci/loci/internal/engine"
	"github.com/loci/loci/internal/engine/auth"
	"github.com/loci/loci/internal/engine/models"
	"github.com/loci/loci/internal/locitest"
	"github.com/loci/loci/internal/rest"
	"github.com/loci/loci/internal/rest/resttest"
	"github.com/loci/loci/internal/servicetest"
	"github.com/loci/loci/memory"
)

func TestService(t *testing.T) {
	s := resttest.New(t, rest.Options{})
	var mu sync.Mutex
	clients := map[string]*client.Client{}
	servicetest.Run(t, func(scope memory.Scope) memory.Service {
		mu.Lock()
		defer mu.Unlock()
		if clients[scope.Tenant] == nil {
			clients[scope.Tenant] = client.New(s.URL+"/", s.As(auth.Key{Tenant: scope.Tenant}).Secret)
		}
		return clients[scope.Tenant].For(scope)
	})
}

func failure[T any](_ T, err error) error { return err }

func TestAScopeOnlyNarrowsTheKey(t *testing.T) {
	s, ctx := resttest.New(t, rest.Options{}), t.Context()
	c := client.New(s.URL, s.As(auth.Key{Tenant: "acme", User: "安娜"}).Secret+"\n")
	added := locitest.Must(c.For(memory.Scope{App: "a&b=c"}).Add(ctx, memory.AddRequest{Text: "Prefers tabs"}))
	if got := locitest.Must(c.For(memory.Scope{Tenant: "acme"}).Get(ctx, added.Results[0].ID[:8])); got.Owner != (memory.Owner{User: "安娜", App: "a&b=c"}) {
		t.Errorf("stored for %+v", got.Owner)
	}
	for _, scope := range []memory.Scope{{User: "bo"}, {Tenant: "default"}} {
		if err := failure(c.For(scope).List(ctx, memory.ListRequest{})); !errors.Is(err, memory.ErrForbidden) {
			t.Errorf("%+v: %v", scope, err)
		}
	}
	if err := failure(client.New(s.URL, "wrong").For(memory.Scope{}).Stats(ctx)); !errors.Is(err, memory.ErrUnauthorized) {
		t.Errorf("a wrong key: %v", err)
	}
}

// Each of these could turn the path of one memory into that of all.
func TestOddIDsDeleteNothing(t *testing.T) {
	s, ctx := resttest.New(t, rest.Options{}), t.Context()
	scope := memory.Scope{User: "ana"}
	local, remote := s.Engine.For(scope), client.New(s.URL, s.As(auth.Key{}).Secret).For(scope)
	locitest.Must(remote.Add(ctx, memory.AddRequest{Text: "Keeps bees"}))
	for _, id := range []string{"", ".", "..", "/", "../", "?", "#", "%", "a/b/c/d", "search"} {
		want, got := failure(local.Delete(ctx, id, memory.DeleteOptions{})), failure(remote.Delete(ctx, id, memory.DeleteOptions{}))
		for _, kind := range []error{memory.ErrInvalid, memory.ErrNotFound} {
			if got == nil || errors.Is(got, kind) != errors.Is(want, kind) {
				t.Errorf("%q: got %v, and locally %v", id, got, want)
			}
		}
	}
	if page := locitest.Must(local.List(ctx, memory.ListRequest{})); page.Count != 1 {
		t.Errorf("%d memories are left", page.Count)
	}
}

type transport func(*http.Request) (*http.Response, error)

func (t transport) RoundTrip(r *http.Request) (*http.Response, error) { return t(r) }

func TestADroppedScopeDoesNotWidenADelete(t *testing.T) {
	s := resttest.New(t, rest.Options{})
	proxied := client.New(s.URL, s.As(auth.Key{}).Secret, client.WithTransport(transport(func(r *http.Request) (*http.Response, error) {
		r.Header.Del("Loci-Scope")
		return http.DefaultTransport.RoundTrip(r)
	})))
	if err := failure(proxied.For(memory.Scope{User: "ana"}).DeleteAll(t.Context(), memory.DeleteAllRequest{Everything: true})); !errors.Is(err, memory.ErrInvalid) {
		t.Errorf("got %v", err)
	}
}

func TestTransfersGoInPieces(t *testing.T) {
	s := resttest.New(t, rest.Options{Engine: locitest.Open(t, engine.Options{Models: models.Config{Name: "none"}})})
	var requests atomic.Int32
	remote := client.New(s.URL, s.As(auth.Key{}).Secret, client.WithTransport(transport(func(r *http.Request) (*http.Response, error) {
		requests.Add(1)
		return http.DefaultTransport.RoundTrip(r)
	}))).For(memory.Scope{User: "ana"})
	id := func(i int) string { return fmt.Sprintf("00000000-0000-4000-8000-%012d", i) }
	records := make([]memory.Portable, 1100)
	for i := range records {
		records[i].Memory = memory.Memory{ID: id(i), Text: fmt.Sprint("Note ", i), Type: memory.Semantic, Owner: memory.Owner{User: "ana"},
			CreatedAt: time.Unix(1e9+int64(i), 0).UTC()}
	}
	records[0].ReplacedBy, records[1099].LinkedIDs = id(1099), []string{id(1)}
	records[5].Text, records[1050].Text = "caf\xe9", ""

	report := locitest.Must(remote.Import(t.Context(), slices.Values(records), memory.ImportOptions{}))
	if report.Total != 1100 || report.Imported != 1098 || len(report.Failures) != 2 || report.Failures[0].Index != 5 || report.Failures[1].Index != 1050 || requests.Load() != 2 {
		t.Fatalf("%d requests gave %+v", requests.Load(), report)
	}
	export := func(service memory.Service) (all []memory.Portable) {
		for record, err := range service.Export(t.Context(), memory.ExportRequest{}) {
			all = append(all, locitest.Must(record, err))
		}
		return all
	}
	got, want := export(remote), export(s.Engine.For(memory.Scope{User: "ana"}))
	if len(got) != 1098 || !reflect.DeepEqual(got, want) {
		t.Errorf("exported %d records, not the same as the store's %d", len(got), len(want))
	}
	if first := locitest.Must(remote.Get(t.Context(), id(0))); first.ReplacedBy != id(1099) {
		t.Errorf("a link into a later piece is %q", first.ReplacedBy)
	}
	for range remote.Export(t.Context(), memory.ExportRequest{}) {
		break // stopping early must not yield again
	}
}

func serve(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

func TestAnExportThatIsCutShortFails(t *testing.T) {
	for ending, want := range map[string]string{``: "cut short", `{"detail": "the disk failed", "code": "internal"}`: "the disk failed"} {
		server := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintln(w, `{"memory": "one"}`, ending)
			w.(http.Flusher).Flush()
			panic(http.ErrAbortHandler)
		})
		var texts []string
		var last error
		for record, err := range client.New(server.URL, "key").For(memory.Scope{}).Export(t.Context(), memory.ExportRequest{}) {
			texts, last = append(texts, record.Text), err
		}
		if !slices.Equal(texts, []string{"one", ""}) || last == nil || !strings.Contains(last.Error(), want) {
			t.Errorf("got %q and %v", texts, last)
		}
	}
}

func TestRedirectsAreNotFollowed(t *testing.T) {
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the request was sent on") })
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, elsewhere.URL, http.StatusTemporaryRedirect)
	})
	if err := failure(client.New(server.URL, "key").For(memory.Scope{}).Stats(t.Context())); err == nil || !strings.Contains(err.Error(), "redirects to "+elsewhere.URL) {
		t.Errorf("got %v", err)
	}
}

func TestWhatIsNotLociGivesAClearError(t *testing.T) {
	answering := func(status int) string {
		return serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(status)
			fmt.Fprint(w, "<html>")
		}).URL
	}
	hangsUp := serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	for _, c := range []struct {
		url, cause string
		kind       error
	}{
		{answering(200), "did not answer as a loci server", nil},
		{answering(404), "404 Not Found", nil},
		{answering(413), "413", memory.ErrTooLarge},
		{answering(502), "502", memory.ErrUnavailable},
		{hangsUp.URL, "no answer", memory.ErrUnavailable},
		{"localhost:8765", "scheme", memory.ErrInvalid},
	} {
		err := failure(client.New(c.url, "key").For(memory.Scope{}).Get(t.Context(), "abcd"))
		if err == nil || !strings.Contains(err.Error(), c.cause) || c.kind != nil && !errors.Is(err, c.kind) || errors.Is(err, memory.ErrNotFound) {
			t.Errorf("%s: %v", c.cause, err)
		}
	}

	ctx, cancel := context.WithCancel(t.Context())
	stalls := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		locitest.Must(io.ReadAll(r.Body))
		<-r.Context().Done()
	})
	if err := failure(client.New(stalls.URL, "key").For(memory.Scope{}).Stats(ctx)); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled call: %v", err)
	}
}
