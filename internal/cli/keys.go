package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/loci/loci/internal/engine/auth"
	"github.com/loci/loci/internal/store"
	"github.com/loci/loci/memory"
)

func (a *app) keysCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "keys",
		Short: "Make, list and revoke the server's keys and tenants",
		Long: `A key belongs to one tenant, and sees nothing of any other. It may be read-only,
or bound to one user. Keys are stored hashed, and a running server follows changes at once.`,
		Args: wantArgs(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(a.createKeyCommand(), a.listKeysCommand(), a.revokeKeyCommand(), a.deleteTenantCommand())
	return cmd
}

// keys returns the store's keys, and the tenant that was named, if any.
func (a *app) keys(ctx context.Context) (keys *auth.Keys, tenant string, err error) {
	e, err := a.localEngine(ctx)
	if err != nil {
		return nil, "", err
	}
	cfg, err := a.config()
	if err != nil {
		return nil, "", err
	}
	return &auth.Keys{Store: e.Store}, cfg.Tenant, nil
}

// keyUser returns --user. Passing over another owner flag would give a wider key than was meant.
func (a *app) keyUser() (string, error) {
	owner, err := a.ownerFlags()
	if err == nil && owner != (memory.Owner{User: owner.User}) {
		err = errors.New("a key can be bound to a user, but not to an agent, a project or a run: give it a tenant of its own")
	}
	return owner.User, err
}

func (a *app) createKeyCommand() *cobra.Command {
	var want auth.Key
	cmd := &cobra.Command{
		Use:   "create",
		Short: "Make a key, and its tenant if need be",
		Example: `  loci keys create --tenant acme
  loci keys create --tenant acme --user ana --read-only --name "Ana's laptop"`,
		Args: wantArgs(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			user, err := a.keyUser()
			if err != nil {
				return err
			}
			keys, tenant, err := a.keys(cmd.Context())
			if err != nil {
				return err
			}
			want.Tenant, want.User = tenant, user
			secret, key, err := keys.Create(cmd.Context(), want)
			if err != nil {
				return err
			}
			if a.json {
				return a.printJSON(struct {
					Secret string `json:"key"`
					auth.Key
				}{secret, key})
			}
			a.notef("Made key %s for tenant %q: %s. It is shown only this once.", key.ID, key.Tenant, describeRights(key))
			a.printf("%s\n", secret)
			return nil
		},
	}
	cmd.Flags().BoolVar(&want.ReadOnly, "read-only", false, "let it read and search, but change nothing")
	cmd.Flags().StringVar(&want.Name, "name", "", "a `LABEL` to know it by")
	return cmd
}

func describeRights(key auth.Key) string {
	switch {
	case key.ReadOnly && key.User != "":
		return fmt.Sprintf("reads user %q", key.User)
	case key.ReadOnly:
		return "reads all"
	case key.User != "":
		return fmt.Sprintf("reads and writes user %q", key.User)
	}
	return "admin"
}

func (a *app) listKeysCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "list",
		Short: "List the keys of every tenant, or of --tenant and --user",
		Args:  wantArgs(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			user, err := a.keyUser()
			if err != nil {
				return err
			}
			keys, tenant, err := a.keys(cmd.Context())
			if err != nil {
				return err
			}
			all, err := keys.Store.Keys(cmd.Context(), cmp.Or(tenant, store.AllTenants))
			if err != nil {
				return err
			}
			listed, rows := []auth.Key{}, [][]string(nil)
			for _, key := range all {
				if user != "" && key.User != user {
					continue
				}
				rights := describeRights(key)
				if !key.RevokedAt.IsZero() {
					rights = "revoked " + key.RevokedAt.Format(time.DateOnly)
				}
				listed, rows = append(listed, key), append(rows, []string{key.ID, key.Tenant, rights, key.CreatedAt.Format(time.DateOnly), key.Name})
			}
			switch {
			case a.json:
				return a.printJSON(map[string]any{"results": listed})
			case len(rows) == 0:
				a.notef("No keys. Make one with `loci keys create`.")
			default:
				a.printTable([]string{"ID", "TENANT", "ACCESS", "MADE", "NAME"}, rows)
			}
			return nil
		},
	}
}

func (a *app) revokeKeyCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "revoke ID",
		Short: "End a key at once, by its id or by the key itself (- reads it from standard input)",
		Args:  wantArgs(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			given := args[0]
			if given == "-" {
				input, err := a.readInput(cmd.Context(), given)
				if err != nil {
					return err
				}
				given = string(input)
			}
			keys, tenant, err := a.keys(cmd.Context())
			if err != nil {
				return err
			}
			key, err := keys.Revoke(cmd.Context(), cmp.Or(tenant, store.AllTenants), strings.TrimSpace(given))
			if err != nil {
				return err
			}
			if a.json {
				return a.printJSON(key)
			}
			a.printf("Revoked key %s of tenant %q.\n", key.ID, key.Tenant)
			return nil
		},
	}
}

func (a *app) deleteTenantCommand() *cobra.Command {
	var yes bool
	cmd := &cobra.Command{
		Use:   "delete-tenant NAME",
		Short: "Erase a tenant whole: its memories, settings, jobs and keys",
		Args:  wantArgs(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, name := cmd.Context(), args[0]
			if err := a.refuseOwner("this erases a whole tenant"); err != nil {
				return err
			}
			e, err := a.localEngine(ctx)
			if err != nil {
				return err
			}
			if tenant, err := e.Store.Tenant(ctx, name); err != nil || !tenant.Exists() {
				return cmp.Or(err, fmt.Errorf("there is no tenant %q: `loci keys list` shows those that have keys", name))
			}
			held, err := e.For(memory.Scope{Tenant: name}).DeleteAll(ctx, memory.DeleteAllRequest{Everything: true, DryRun: true})
			if err != nil {
				return err
			}
			memories := count(held.Count, "memory", "memories")
			if err := a.confirm(ctx, fmt.Sprintf("Erase tenant %q, with its keys and %s?", name, memories), yes); err != nil {
				return err
			}
			if err := e.Store.Write(ctx, name, func(tx *store.Tx) error {
				_, err := tx.DeleteTenant()
				return err
			}); err != nil {
				return err
			}
			if a.json {
				return a.printJSON(map[string]any{"tenant": name, "deleted": held.Count})
			}
			a.printf("Erased tenant %q, with its keys and %s.\n", name, memories)
			return nil
		},
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask first")
	return cmd
}
