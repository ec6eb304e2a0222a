package web

import (
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/loci/loci/memory"
)

// checkOrigin refuses what another site makes a browser send, whether from its
// own origin or by pointing its own name at this server (DNS rebinding).
func (p *Page) checkOrigin(r *http.Request) error {
	if name := hostOf(r).Hostname(); !p.answersTo(name) {
		return memory.Errorf(memory.ErrForbidden, "the page is not served under the name %.100q: use the server's IP address, or name it with `loci serve --page-host`", name)
	}
	site, origin := r.Header.Get("Sec-Fetch-Site"), r.Header.Get("Origin")
	followsLink := r.Method == http.MethodGet && r.URL.Path == "/" && r.Header.Get("Sec-Fetch-Dest") == "document"
	foreign := (site == "cross-site" || site == "same-site") && !followsLink
	if foreign || origin != "" && !strings.EqualFold(origin, "http://"+r.Host) && !strings.EqualFold(origin, "https://"+r.Host) {
		return memory.Errorf(memory.ErrForbidden, "the request came from another origin: open the page at its own address, and let any proxy pass the Host header on")
	}
	return nil
}

// answersTo reports whether a host name is one that no stranger's DNS decides.
func (p *Page) answersTo(name string) bool {
	if _, err := netip.ParseAddr(name); err == nil || strings.EqualFold(name, "localhost") {
		return true
	}
	return slices.ContainsFunc(p.Hosts, func(host string) bool { return strings.EqualFold(host, name) })
}

func hostOf(r *http.Request) *url.URL { return &url.URL{Host: r.Host} }
