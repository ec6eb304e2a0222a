package web

import (
	"io/fs"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/loci/loci/internal/engine"
	"github.com/loci/loci/internal/engine/auth"
	"github.com/loci/loci/internal/locitest"
	"github.com/loci/loci/internal/rest"
)

const home = "http://127.0.0.1:8765"

// node is a server that shares nothing with another but the store.
type node struct {
	*Page
	server http.Handler
}

func newNode(e *engine.Engine) node {
	page := &Page{Keys: auth.Keys{Store: e.Store}, Hosts: []string{"Memory.example"}, Log: slog.New(slog.DiscardHandler)}
	return node{page, rest.New(rest.Options{Engine: e, Page: page, Session: page.Session})}
}

func start(t *testing.T) (e *engine.Engine, n node, secret string) {
	t.Helper()
	e = locitest.Open(t, engine.Options{})
	n = newNode(e)
	secret, _, err := n.Keys.Create(t.Context(), auth.Key{})
	if err != nil {
		t.Fatal(err)
	}
	return e, n, secret
}

// do sends a request, with headers as names and values in turn.
func (n node) do(t *testing.T, method, url, body string, headers ...string) *httptest.ResponseRecorder {
	r := httptest.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	w := httptest.NewRecorder()
	n.server.ServeHTTP(w, r)
	return w
}

func (n node) signIn(t *testing.T, body string, headers ...string) (cookie *http.Cookie, opener string) {
	t.Helper()
	w := n.do(t, "POST", home+"/ui/session", body, headers...)
	cookie, err := http.ParseSetCookie(w.Header().Get("Set-Cookie"))
	if err != nil {
		t.Fatalf("signing in: %d %s", w.Code, w.Body)
	}
	return cookie, gjson.Get(w.Body.String(), "opener").Str
}

func TestSessionNeedsBothHalvesWorksOnAnyNodeAndDiesWithItsKey(t *testing.T) {
	e, first, secret := start(t)
	cookie, opener := first.signIn(t, `{"key": "`+secret+`"}`)
	if !cookie.HttpOnly || cookie.SameSite != http.SameSiteStrictMode || cookie.Secure || strings.Contains(cookie.Value, secret) {
		t.Errorf("the cookie is %v", cookie)
	}
	second, sent := newNode(e), cookie.Name+"="+cookie.Value
	want := func(status int, headers ...string) {
		t.Helper()
		if w := second.do(t, "GET", home+"/v1/ping/", "", headers...); w.Code != status {
			t.Errorf("with %q: %d %s, want %d", headers, w.Code, w.Body, status)
		}
	}
	want(200, "Cookie", sent, openerHeader, opener)
	want(401, "Cookie", sent)
	want(401, openerHeader, opener)
	want(401, "Cookie", sent, openerHeader, opener+"A")
	want(403, "Cookie", sent, openerHeader, opener, "Origin", "http://127.0.0.1:3000")
	want(403, "Cookie", sent, openerHeader, opener, "Sec-Fetch-Site", "same-site")
	if _, ok := unseal(cookie.Value, opener, time.Now().Add(sessionLife+time.Minute)); ok {
		t.Error("the session outlived its time")
	}
	locitest.Must(first.Keys.Revoke(t.Context(), "default", secret))
	want(401, "Cookie", sent, openerHeader, opener)
}

func TestCookieIsSecureBehindTLS(t *testing.T) {
	_, n, secret := start(t)
	if cookie, _ := n.signIn(t, `{"key": "`+secret+`"}`, "Origin", "https://127.0.0.1:8765"); !cookie.Secure {
		t.Errorf("the cookie is %v", cookie)
	}
}

func TestOtherOriginsAndHostNamesAreRefused(t *testing.T) {
	_, n, secret := start(t)
	for _, c := range []struct {
		method, url string
		headers     []string
		want        int
	}{
		{"GET", home + "/", nil, 200},
		{"GET", "http://localhost/", nil, 200},
		{"GET", "http://[::1]:8765/ui/main.js", nil, 200},
		{"GET", "http://memory.example/", nil, 200},
		{"GET", home + "/", []string{"Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "document"}, 200},
		{"GET", home + "/", []string{"Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "iframe"}, 403},
		{"GET", home + "/", []string{"Origin", "http://other.example"}, 403},
		{"GET", "http://other.example/", nil, 403},
		{"GET", "http://127.0.0.1.other.example/ui/main.js", nil, 403},
		{"POST", "http://other.example/ui/session", []string{"Origin", "http://other.example"}, 403},
		{"POST", home + "/ui/session", []string{"Origin", "null"}, 403},
		{"GET", home + "/ui/absent.js", nil, 404},
		{"GET", "http://other.example/v1/ping/", []string{"Authorization", "Token " + secret}, 200},
	} {
		if w := n.do(t, c.method, c.url, `{"key": "`+secret+`"}`, c.headers...); w.Code != c.want {
			t.Errorf("%s %s %q: %d, want %d", c.method, c.url, c.headers, w.Code, c.want)
		}
	}
}

func TestTicketWorksOnceAndNotForLong(t *testing.T) {
	_, n, secret := start(t)
	refused := func(why, token string) {
		t.Helper()
		if w := n.do(t, "POST", home+"/ui/session", `{"ticket": "`+token+`"}`); w.Code != 401 {
			t.Errorf("%s: %d %s", why, w.Code, w.Body)
		}
	}
	refused("with no ticket", "guess")
	n.Ticket = NewTicket(secret)
	refused("wrong", "guess")
	refused("empty", "")
	n.signIn(t, `{"ticket": "`+n.Ticket.token+`"}`)
	refused("used", n.Ticket.token)
	n.Ticket = NewTicket(secret)
	n.Ticket.expiry = time.Now().Add(-time.Second)
	refused("old", n.Ticket.token)
}

func TestFilesAreServedUnderAStrictPolicyAndParseNoMarkup(t *testing.T) {
	_, n, _ := start(t)
	banned := regexp.MustCompile(`innerHTML|outerHTML|insertAdjacentHTML|DOMParser|\bstyle=|<style|https://`)
	for _, file := range locitest.Must(fs.ReadDir(static, "static")) {
		w := n.do(t, "GET", home+"/ui/"+file.Name(), "")
		csp := w.Header().Get("Content-Security-Policy")
		if w.Code != 200 || strings.HasPrefix(w.Header().Get("Content-Type"), ";") || !strings.Contains(csp, "default-src") || strings.Contains(csp, "unsafe-") {
			t.Errorf("%s: %d %v", file.Name(), w.Code, w.Header())
		}
		if found := banned.FindString(w.Body.String()); found != "" {
			t.Errorf("%s holds %s", file.Name(), found)
		}
	}
}
