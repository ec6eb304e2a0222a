package rest

import (
	"net/http"
	"strings"

	"github.com/loci/loci/internal/wire"
	"github.com/loci/loci/memory"
)

// elsewhere explains the paths that belong to another Mem0, by how they start.
var elsewhere = []struct{ prefix, why string }{
	{"/api/v1/orgs/", "organisations, their members and the making of projects belong to Mem0's hosted service. In loci a project is a tenant: see `loci keys --help`"},
	{"/api/v1/auth/", "signing up belongs to Mem0's hosted service: make a key with `loci keys create`"},
	{"/v1/agent-rush/", "this game belongs to Mem0's hosted service"},
	{"/v1/users/", madeByAdds},
	{"/v1/agents/", madeByAdds},
	{"/v1/apps/", madeByAdds},
	{"/v1/runs/", madeByAdds},
	{"/memories", ossServer},
	{"/search", ossServer},
	{"/entities", ossServer},
	{"/configure", ossServer},
	{"/reset", ossServer},
}

const madeByAdds = "making an entity by itself belongs to Mem0's hosted service: in loci its first add makes it"

const ossServer = "this route belongs to Mem0's self-hosted server, and loci speaks the API of Mem0's clients: see /openapi.json"

// unknownRoute answers whatever no route takes.
func unknownRoute(c *call) error {
	for _, other := range elsewhere {
		if strings.HasPrefix(c.r.URL.Path, other.prefix) {
			return memory.Errorf(wire.ErrUnsupported, "not supported: %s", other.why)
		}
	}
	var allowed []string
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete} {
		probe := *c.r
		probe.Method = method
		if _, pattern := c.server.mux.Handler(&probe); pattern != "/" {
			allowed = append(allowed, method)
		}
	}
	if allowed == nil {
		return memory.Errorf(memory.ErrNotFound, "loci has no route %.100q: /openapi.json lists those that it has", c.r.URL.Path)
	}
	methods := strings.Join(allowed, ", ")
	c.w.Header().Set("Allow", methods)
	return statusError{memory.Invalidf("%.100q takes %s, not %.20s", c.r.URL.Path, methods, c.r.Method), http.StatusMethodNotAllowed}
}
