package mcpserver

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/loci/loci/memory"
)

// Caller is whom a call of a tool is for.
type Caller struct {
	// Bound is all that the caller may reach. No argument widens it.
	Bound    memory.Scope
	ReadOnly bool
	// User and Project stand in for the ids that a call leaves out.
	User, Project string
	// For returns the memory of a scope inside Bound.
	For   func(context.Context, memory.Scope) (memory.Service, error)
	Zone  *time.Location // for times with no offset
	Guide memory.Guide   // the project's instructions for extraction
	// Disclose, if set, returns the form of an error that the caller may see.
	Disclose func(error) error

	named *namedUsers
}

func (c Caller) user() string { return cmp.Or(c.Bound.User, c.User) }

// service returns the memory of exactly the given ids.
func (c Caller) service(ctx context.Context, ids memory.Owner, withGlobal bool) (memory.Service, error) {
	scope, err := c.Bound.Narrow(ids)
	if err != nil {
		return nil, err
	}
	// A key that is bound to a project decides for itself whether it sees more.
	scope.WithGlobal = withGlobal && scope.App != "" && (c.Bound.App == "" || c.Bound.WithGlobal)
	return c.For(ctx, scope)
}

// reach is the argument "scope".
type reach struct {
	Scope string `json:"scope"`
}

// fill completes the ids of a call. The caller's project goes with the caller's
// user only: a call that names someone else gets just what it names.
func (c Caller) fill(ids memory.Owner, filter memory.Filter, r reach) (memory.Owner, error) {
	if r.Scope != "" && r.Scope != "project" && r.Scope != "global" {
		return ids, memory.Invalidf("unknown scope %q: use project or global; run_id selects one session", r.Scope)
	}
	users := mentions(map[string]any(filter), "user_id")
	if ids.User != "" {
		users = append(users, ids.User)
	}
	c.named.add(users)
	if slices.ContainsFunc(users, func(user any) bool { return user != c.user() }) {
		return ids, nil
	}
	ids.User = c.user()
	if ids.App == "" && r.Scope != "global" && mentions(map[string]any(filter), "app_id") == nil {
		ids.App = c.Project
	}
	return ids, nil
}

// reader returns the memory that a read means, the user's global memories included.
func (c Caller) reader(ctx context.Context, ids memory.Owner, filter memory.Filter, r reach) (memory.Service, error) {
	filled, err := c.fill(ids, filter, r)
	if err != nil {
		return nil, err
	}
	return c.service(ctx, filled, ids.App == "")
}

// mentions returns the values that a filter tests a field against.
func mentions(filter any, field string) (values []any) {
	switch node := filter.(type) {
	case map[string]any:
		for key, value := range node {
			if key == field || key == strings.Replace(field, "_id", "Id", 1) {
				values = append(values, value)
			} else if key != "metadata" {
				values = append(values, mentions(value, field)...)
			}
		}
	case []any:
		for _, item := range node {
			values = append(values, mentions(item, field)...)
		}
	}
	return values
}

// byID runs do where an id may be: among the caller's memories in any project,
// then among those of the users that this session has named.
func byID[T any](ctx context.Context, c Caller, ids memory.Owner, do func(memory.Service) (T, error)) (result T, err error) {
	users := []string{ids.User}
	if ids.User == "" {
		users = append([]string{c.user()}, c.named.all()...)
	}
	var first error
	for _, ids.User = range users {
		service, err := c.service(ctx, ids, true)
		if err == nil {
			if result, err = do(service); err == nil {
				return result, nil
			}
		}
		if first = cmp.Or(first, err); !errors.Is(err, memory.ErrNotFound) && !errors.Is(err, memory.ErrForbidden) {
			return result, err
		}
	}
	return result, first
}

// namedUsers holds the users that a session has named lately. A nil one holds nobody.
type namedUsers struct {
	mu    sync.Mutex
	users []string
}

const maxNamedUsers = 16

func (n *namedUsers) add(values []any) {
	if n == nil {
		return
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, value := range values {
		if user, ok := value.(string); ok && user != "" && memory.ValidateID("", user) == nil && !slices.Contains(n.users, user) {
			n.users = append(n.users[max(len(n.users)+1-maxNamedUsers, 0):], user)
		}
	}
}

func (n *namedUsers) all() []string {
	if n == nil {
		return nil
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.users)
}
