package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/loci/loci/internal/engine"
	"github.com/loci/loci/internal/store"
)

func (a *app) backupCommand() *cobra.Command {
	var output string
	cmd := &cobra.Command{
		Use:   "backup [FILE]",
		Short: "Write a consistent copy of the store to a new file",
		Long: `Write a snapshot of the whole store, which may be in use, to a new SQLite file,
and check it. The file is a store like any other: to restore it, point LOCI_DB at
it, or "loci copy --db FILE" it into a new database.`,
		Example: "  loci backup\n  loci backup /backups/loci.db",
		Args:    wantArgs(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case len(args) == 1 && output != "":
				return errors.New("name the file once: as an argument, or with --output")
			case len(args) == 1:
				output = args[0]
			case output == "":
				output = time.Now().UTC().Format("loci-backup-2006-01-02-150405.db")
			}
			e, err := a.wholeStore(cmd.Context())
			if err != nil {
				return err
			}
			checked, err := e.Store.Backup(cmd.Context(), output, e.Log, a.copyProgress)
			if err != nil {
				return err
			}
			if len(checked.Damage) > 0 {
				return errors.New(output + " is written, but the store is damaged, so keep your older backups: " + checked.Damage[0])
			}
			if a.json {
				return a.printJSON(map[string]any{"file": output, "memories": checked.Memories})
			}
			a.printf("Backed up %s to %s\n", count(checked.Memories, "memory", "memories"), output)
			return nil
		},
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", "the `FILE` to write")
	return cmd
}

func (a *app) copyCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "copy DESTINATION",
		Short: "Copy the whole store to SQLite or PostgreSQL, and verify it",
		Long: `Copy a snapshot of the store that --db or LOCI_DB names, with every tenant, key,
vector and job, into an empty one: a file's path or a postgres:// URL. The copy is
read back and compared before it is committed. Writes that come after the snapshot
are not copied, so stop the servers first when you are moving for good.`,
		Example: "  loci copy postgres://loci@db.example/loci\n  loci copy --db postgres://loci@db.example/loci local.db",
		Args:    wantArgs(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			e, err := a.wholeStore(cmd.Context())
			if err != nil {
				return err
			}
			destination, err := store.Open(cmd.Context(), args[0], e.Log)
			if err != nil {
				return err
			}
			rows, err := e.Store.CopyTo(cmd.Context(), destination, a.copyProgress)
			if err := errors.Join(err, destination.Close()); err != nil {
				return err
			}
			if a.json {
				return a.printJSON(map[string]any{"destination": destination.Location(), "rows": rows})
			}
			a.printf("Copied and verified %s, %s and %s in %s\n", count(rows["memories"], "memory", "memories"),
				count(rows["tenants"], "tenant", "tenants"), count(rows["api_keys"], "key", "keys"), destination.Location())
			return nil
		},
	}
}

// wholeStore opens a store to be copied. A mistyped path must not pass for an empty store.
func (a *app) wholeStore(ctx context.Context) (*engine.Engine, error) {
	if err := a.refuseOwner("it takes the whole store"); err != nil {
		return nil, err
	}
	cfg, err := a.config()
	if err != nil {
		return nil, err
	}
	if cfg.URL == "" && !store.IsPostgres(cfg.DB) {
		if _, err := os.Stat(cfg.DB); err != nil {
			return nil, fmt.Errorf("there is no store to copy: %w", err)
		}
	}
	return a.localEngine(ctx)
}

func (a *app) copyProgress(done, total int) { a.progress("Copying", done, total) }
