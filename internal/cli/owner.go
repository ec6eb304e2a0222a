package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/loci/loci/internal/coding/workspace"
	"github.com/loci/loci/memory"
)

// ownerID is one of an owner's four ids, under the name of its flag.
type ownerID struct {
	flag, help string
	value      *string
}

func ownerIDs(o *memory.Owner) []ownerID {
	return []ownerID{
		{"user", "user `ID`, or '*' to read across users", &o.User},
		{"agent", "agent `ID`", &o.Agent},
		{"project", "project `ID` (app_id)", &o.App},
		{"run", "run or conversation `ID`", &o.Run},
	}
}

func (a *app) addOwnerFlags(root *cobra.Command) {
	for _, id := range ownerIDs(new(memory.Owner)) {
		a.flags.String(id.flag, "", id.help)
		mustComplete(root, id.flag, a.completeOwner(id.flag))
	}
}

// ownerFlags returns the ids given on the command line. An empty one is an
// error: a script's unset variable must not come to mean somebody else.
func (a *app) ownerFlags() (memory.Owner, error) {
	var owner memory.Owner
	for _, id := range ownerIDs(&owner) {
		flag := a.flags.Lookup(id.flag)
		if *id.value = flag.Value.String(); flag.Changed && *id.value == "" {
			return owner, memory.Invalidf("--%s is empty: give it an id, or leave it out", id.flag)
		}
		if err := memory.ValidateID("--"+id.flag, *id.value); err != nil {
			return owner, err
		}
	}
	return owner, nil
}

// refuseOwner stops a command that would reach further than its owner flags suggest.
func (a *app) refuseOwner(reason string) error {
	owner, err := a.ownerFlags()
	if err == nil && owner != (memory.Owner{}) {
		return fmt.Errorf("%s, not one owner: leave out --user, --agent, --project and --run", reason)
	}
	return err
}

// scope returns just the ids of the owner flags or, with none, the directory's user and project.
func (a *app) scope(ctx context.Context) (memory.Scope, error) {
	owner, err := a.ownerFlags()
	if err != nil || owner != (memory.Owner{}) {
		return memory.Scope{User: owner.User, Agent: owner.Agent, App: owner.App, Run: owner.Run}, err
	}
	place, err := a.workspace("")
	if err != nil {
		return memory.Scope{}, err
	}
	tenant, err := a.serviceFor(ctx, memory.Scope{})
	if err != nil {
		return memory.Scope{}, err
	}
	project, err := place.Claim(ctx, tenant)
	return memory.Scope{User: place.User, App: project, WithGlobal: true}, err
}

// workspace says who and which project a directory means; "" is the current one.
func (a *app) workspace(dir string) (workspace.Workspace, error) {
	cfg, err := a.config()
	if err != nil {
		return workspace.Workspace{}, err
	}
	return workspace.Resolve(dir, cfg.Home, func(name string) string {
		if name == "LOCI_USER_ID" {
			return cfg.UserID // which config.toml may give
		}
		return os.Getenv(name)
	})
}

// storingScope is scope for a command with --global, which leaves the project out.
func (a *app) storingScope(ctx context.Context, global bool) (memory.Scope, error) {
	if global && a.flags.Changed("project") {
		return memory.Scope{}, errors.New("--global means no project, so it cannot go with --project")
	}
	scope, err := a.scope(ctx)
	if err != nil || !global {
		return scope, err
	}
	if scope.User == "" {
		return scope, errors.New("--global stores for a user: add --user, or give no owner flag")
	}
	scope.App, scope.WithGlobal = "", false
	return scope, nil
}

// describeOwner names an owner's ids, as in `user "ana", project "shop"`.
func describeOwner(o memory.Owner) string {
	var ids []string
	for _, id := range ownerIDs(&o) {
		if *id.value != "" {
			ids = append(ids, fmt.Sprintf("%s %q", id.flag, *id.value))
		}
	}
	return strings.Join(ids, ", ")
}

// byID runs do on the memory of the command's scope. Owner flags hold for an id
// as for a search, so a miss says where it looked.
func (a *app) byID(ctx context.Context, do func(memory.Service) error) error {
	service, scope, err := a.scopedService(ctx)
	if err != nil {
		return err
	}
	return explainMiss(do(service), scope)
}

// readByID is byID for a command that only shows a memory. With no owner flag
// it also finds an agent's own, which belongs to no user and no project.
func (a *app) readByID(ctx context.Context, id string, show func(memory.Service) error) error {
	missed := a.byID(ctx, show)
	if flags, _ := a.ownerFlags(); !errors.Is(missed, memory.ErrNotFound) || flags != (memory.Owner{}) {
		return missed
	}
	agents, err := a.serviceFor(ctx, memory.Scope{Agent: memory.Any})
	if err != nil {
		return err
	}
	switch m, err := agents.Get(ctx, id); {
	case errors.Is(err, memory.ErrNotFound) || m.App != "":
		return missed
	case err != nil:
		return err
	}
	return show(agents)
}

func explainMiss(err error, scope memory.Scope) error {
	if !errors.Is(err, memory.ErrNotFound) {
		return err
	}
	return fmt.Errorf("%w; searched %s. If it is another owner's, pass --user (or --agent, --project, --run)", err, describeOwner(scope.Owner()))
}
