package cli

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/loci/loci/internal/coding/hooks"
	"github.com/loci/loci/internal/config"
	"github.com/loci/loci/internal/engine/ops"
)

func (a *app) doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Check the store, the model and the background work",
		Long: `Check the settings, read the whole store for damage, try the embedder, and look
for failures that would otherwise be silent. It downloads nothing and calls no
language model. It exits 1 if it finds a fault; warnings do not count.`,
		Args: wantArgs(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			report := a.examine(cmd.Context())
			healthy := !slices.ContainsFunc(report, func(f ops.Finding) bool { return f.Verdict == ops.Fault })
			if a.json {
				if err := a.printJSON(map[string]any{"ok": healthy, "checks": report}); err != nil {
					return err
				}
			} else {
				for _, f := range report {
					a.printf("%-7s  %-10s  %s\n", f.Verdict, f.Check, oneLine(f.Detail))
				}
			}
			if !healthy {
				a.notef("loci: the doctor found a fault")
				return errReported
			}
			return nil
		},
	}
}

func (a *app) examine(ctx context.Context) (report ops.Report) {
	cfg, err := a.config()
	if !report.Passed("settings", err) {
		return report
	}
	report.Add("loci", ops.OK, "%s; home %s", version(), cfg.Home)
	if place, err := a.workspace(""); report.Passed("identity", err) {
		report.Add("identity", ops.OK, "user %s (%s), project %s (%s)", place.User, place.UserFrom, place.Project, place.ProjectFrom)
	}
	log := filepath.Join(cfg.Home, hooks.LogName)
	if info, err := os.Stat(log); err == nil && info.Size() > 0 {
		report.Add("hooks", ops.Warning, "they last logged trouble on %s: see %s", info.ModTime().In(cfg.Zone).Format("2006-01-02 15:04"), log)
	}
	if cfg.URL == "" && !a.examineStore(ctx, &report) {
		return report
	}
	a.examineHealth(ctx, cfg, &report)
	return report
}

func (a *app) examineStore(ctx context.Context, report *ops.Report) (opened bool) {
	opts, err := a.engineOptions()
	if !report.Passed("settings", err) {
		return false
	}
	opts.Models.Encoder.Offline = true
	e, err := a.openEngine(ctx, opts)
	if !report.Passed("store", err) {
		return false
	}
	report.Store(ctx, e.Store)
	report.Model(ctx, e.Models)
	return true
}

func (a *app) examineHealth(ctx context.Context, cfg *config.Config, report *ops.Report) {
	check := "health"
	if cfg.URL != "" {
		check = "server"
	}
	service, err := a.wideService(ctx)
	if !report.Passed(check, err) {
		return
	}
	stats, err := service.Stats(ctx)
	if !report.Passed(check, err) {
		return
	}
	if cfg.URL != "" {
		report.Add(check, ops.OK, "it answers and takes the key; memories: %d; model: %s", stats.Memories, stats.Model)
	}
	report.Health(stats)
}
