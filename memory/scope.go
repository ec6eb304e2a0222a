package memory

import (
	"cmp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// DefaultTenant is the tenant of a scope that names none.
const DefaultTenant = "default"

// Any, as an id in a scope or a filter, matches every memory that has such an id.
const Any = "*"

// Owner says whom a memory belongs to. At least one id is set.
type Owner struct {
	User  string `json:"user_id,omitempty"`
	Agent string `json:"agent_id,omitempty"`
	App   string `json:"app_id,omitempty"` // a coding project
	Run   string `json:"run_id,omitempty"`
}

// Validate reports whether memories can be stored under o.
func (o Owner) Validate() error {
	if o == (Owner{}) {
		return ErrNoOwner
	}
	for _, id := range [][2]string{{"user_id", o.User}, {"agent_id", o.Agent}, {"app_id", o.App}, {"run_id", o.Run}} {
		if id[1] == Any {
			return Invalidf("%s is %q, which matches everyone and so cannot own a memory", id[0], Any)
		}
		if err := ValidateID(id[0], id[1]); err != nil {
			return err
		}
	}
	return nil
}

// ValidateID checks an id or name that may be absent; field names it in the error.
func ValidateID(field, id string) error {
	switch {
	case len(id) > MaxIDBytes:
		return Invalidf("%s is %d bytes long; the limit is %d", field, len(id), MaxIDBytes)
	case !utf8.ValidString(id) || strings.ContainsFunc(id, unicode.IsControl):
		return Invalidf("%s %q holds a control character or is not UTF-8", field, id)
	case id != "" && strings.TrimSpace(id) == "":
		return Invalidf("%s is blank", field)
	}
	return nil
}

// Scope is what a [Service] may see and change: one tenant, and in it the
// memories that have every id set here. Adds are stored under these ids.
//
// Forgetting an id never widens a call: a search, list or delete-all that names
// no user, here or in its filter, matches only memories that have none. With no
// id at all, each call must name its owner or a memory's id.
type Scope struct {
	Tenant string // DefaultTenant if empty
	User   string
	Agent  string
	App    string
	Run    string
	// WithGlobal lets reads in App also see the user's memories that have no app.
	WithGlobal bool
}

// TenantName returns the scope's tenant, or [DefaultTenant].
func (s Scope) TenantName() string { return cmp.Or(s.Tenant, DefaultTenant) }

// Owner returns the scope's four ids.
func (s Scope) Owner() Owner { return Owner{s.User, s.Agent, s.App, s.Run} }

// Holds reports whether a memory of owner o, in the same tenant, can be reached by its id.
func (s Scope) Holds(o Owner) bool {
	return s.Spans(o) && (s.User != "" || o.User == "" || s.Owner() == Owner{})
}

// Spans is like Holds, but a scope that names no user takes in every user.
func (s Scope) Spans(o Owner) bool {
	global := s.WithGlobal && o.App == "" && o.User != "" && s.User != ""
	return admits(s.User, o.User) && admits(s.Agent, o.Agent) && admits(s.Run, o.Run) && (global || admits(s.App, o.App))
}

func admits(want, id string) bool { return want == "" || want == id || want == Any && id != "" }

// Narrow returns the scope with o's ids added. An id that differs from the
// scope's own is [ErrForbidden].
func (s Scope) Narrow(o Owner) (Scope, error) {
	for _, id := range []struct {
		name string
		have *string
		want string
	}{{"user_id", &s.User, o.User}, {"agent_id", &s.Agent, o.Agent}, {"app_id", &s.App, o.App}, {"run_id", &s.Run, o.Run}} {
		switch {
		case id.want == "" || id.want == Any && *id.have != "":
		case admits(*id.have, id.want):
			*id.have = id.want
		default:
			return Scope{}, Errorf(ErrForbidden, "%s %q is outside the caller's scope, which is bound to %q", id.name, id.want, *id.have)
		}
	}
	return s, nil
}
