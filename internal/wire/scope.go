package wire

import (
	"net/url"

	"github.com/loci/loci/memory"
)

// ScopeHeader narrows a key's scope for one request. Its value is written like
// a query string: user_id=ana&app_id=shop&with_global=true.
const ScopeHeader = "Loci-Scope"

// FormatScope returns s as the value of a [ScopeHeader].
func FormatScope(s memory.Scope) string {
	values := url.Values{}
	for name, id := range scopeFields(&s) {
		if *id != "" {
			values.Set(name, *id)
		}
	}
	if s.WithGlobal {
		values.Set("with_global", "true")
	}
	return values.Encode()
}

// ParseScope reads a [ScopeHeader]. It skips nothing, since that would leave the scope too wide.
func ParseScope(header string) (s memory.Scope, err error) {
	values, err := url.ParseQuery(header)
	if err != nil {
		return s, memory.Invalidf("the %s header is unreadable: %w", ScopeHeader, err)
	}
	fields := scopeFields(&s)
	for name, given := range values {
		switch {
		case len(given) != 1 || given[0] == "":
			return s, memory.Invalidf("the %s header must give %q one value", ScopeHeader, name)
		case name == "with_global" && (given[0] == "true" || given[0] == "false"):
			s.WithGlobal = given[0] == "true"
		case fields[name] == nil:
			return s, memory.Invalidf("the %s header takes tenant, user_id, agent_id, app_id, run_id and with_global=true, not %q", ScopeHeader, name)
		default:
			if err := memory.ValidateID(name, given[0]); err != nil {
				return s, err
			}
			*fields[name] = given[0]
		}
	}
	return s, nil
}

func scopeFields(s *memory.Scope) map[string]*string {
	return map[string]*string{"tenant": &s.Tenant, "user_id": &s.User, "agent_id": &s.Agent, "app_id": &s.App, "run_id": &s.Run}
}
