// Package web serves the page on which people see and correct what is remembered.
// It serves static files and signs people in; all data comes from the REST API.
package web

import (
	"embed"
	"encoding/json"
	"io/fs"
	"log/slog"
	"net/http"
	"path"

	"github.com/loci/loci/internal/engine/auth"
	"github.com/loci/loci/internal/wire"
	"github.com/loci/loci/memory"
)

//go:embed static
var static embed.FS

const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// Page is the web page, to be served at / and under /ui/.
type Page struct {
	Keys auth.Keys
	// Hosts are the names under which it may be reached, besides localhost and IP addresses.
	Hosts []string
	// Ticket, if set, signs one browser in without a key.
	Ticket *Ticket
	// Log hears of the faults that a visitor is not told the cause of.
	Log *slog.Logger
}

// ServeHTTP implements [http.Handler].
func (p *Page) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", policy)
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")
	if err := p.serve(w, r); err != nil {
		status, body := wire.NewError(err)
		reply(w, status, body)
	}
}

func (p *Page) serve(w http.ResponseWriter, r *http.Request) error {
	if err := p.checkOrigin(r); err != nil {
		return err
	}
	switch route := r.Method + " " + r.URL.Path; {
	case route == "POST /ui/session":
		return p.signIn(w, r)
	case route == "DELETE /ui/session":
		signOut(w, r)
		return nil
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		return memory.Invalidf("the page's files can only be read")
	case r.URL.Path == "/":
		return serveFile(w, "index.html")
	}
	return serveFile(w, r.URL.Path[len("/ui/"):])
}

func serveFile(w http.ResponseWriter, name string) error {
	data, err := fs.ReadFile(static, "static/"+name)
	if err != nil {
		return memory.Errorf(memory.ErrNotFound, "the page has no file %.100q", name)
	}
	// Package mime would ask the system, and Windows may call scripts plain text.
	types := map[string]string{".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
	w.Header().Set("Content-Type", types[path.Ext(name)]+"; charset=utf-8")
	_, _ = w.Write(data) // it fails only if the browser has gone
	return nil
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // it fails only if the browser has gone
}
