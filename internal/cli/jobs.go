package cli

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/loci/loci/internal/engine"
	"github.com/loci/loci/internal/engine/distil"
	"github.com/loci/loci/internal/wire"
	"github.com/loci/loci/memory"
)

func (a *app) jobsCommand() *cobra.Command {
	var paging memory.Paging
	list := func(cmd *cobra.Command, _ []string) error { return a.listJobs(cmd.Context(), paging) }
	cmd := &cobra.Command{
		Use:   "jobs",
		Short: "List, retry and run background work, such as extracting facts",
		Long: `List the background jobs that are waiting or have failed. With no owner flag,
this and its subcommands cover the whole tenant.

A long-lived process with LOCI_LLM set, such as serve or mcp, works the queue.`,
		Args: wantArgs(0, 0),
		RunE: list,
	}
	explicit := &cobra.Command{Use: "list", Short: "List the jobs that are waiting or have failed", Args: wantArgs(0, 0), RunE: list}
	for _, c := range []*cobra.Command{cmd, explicit} {
		c.Flags().IntVar(&paging.PageSize, "limit", memory.DefaultPageSize, "jobs on a page")
		c.Flags().IntVar(&paging.Page, "page", 1, "page to show")
	}
	cmd.AddCommand(explicit, a.retryCommand(), a.drainCommand(), a.backfillCommand())
	return cmd
}

// wideScope returns the ids of the owner flags or, with none, the whole tenant.
func (a *app) wideScope() (memory.Scope, error) {
	cfg, err := a.config()
	if err != nil {
		return memory.Scope{}, err
	}
	owner, err := a.ownerFlags()
	scope := memory.Scope{User: owner.User, Agent: owner.Agent, App: owner.App, Run: owner.Run}
	if cfg.URL == "" {
		scope.Tenant = cfg.Tenant
	}
	return scope, err
}

// wideService is the memory of wideScope.
func (a *app) wideService(ctx context.Context) (memory.Service, error) {
	scope, err := a.wideScope()
	if err != nil {
		return nil, err
	}
	return a.serviceFor(ctx, scope)
}

// wideEngine is wideScope in the local store.
func (a *app) wideEngine(ctx context.Context) (*engine.Engine, memory.Scope, error) {
	scope, err := a.wideScope()
	if err != nil {
		return nil, scope, err
	}
	e, err := a.localEngine(ctx)
	return e, scope, err
}

func (a *app) listJobs(ctx context.Context, paging memory.Paging) error {
	service, err := a.wideService(ctx)
	if err != nil {
		return err
	}
	page, err := service.Jobs(ctx, paging)
	switch {
	case err != nil:
		return err
	case a.json:
		return a.printJSON(wire.NewJobPage(page))
	case page.Count == 0:
		a.notef("No jobs are waiting, and none has failed.")
		return nil
	}
	var rows [][]string
	for _, job := range page.Jobs {
		rows = append(rows, []string{job.ID, job.Kind, string(job.Status), strconv.Itoa(job.Attempts), humanize.Time(job.CreatedAt), describeOwner(job.Owner), job.Error})
	}
	a.printTable([]string{"ID", "KIND", "STATUS", "TRIES", "QUEUED", "OWNER", "ERROR"}, rows)
	if len(rows) < page.Count {
		a.notef("Showing %d of %d; --page gives the others.", len(rows), page.Count)
	}
	return nil
}

func (a *app) retryCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "retry [ID...]",
		Short: "Queue failed jobs again: those named, or all",
		RunE: func(cmd *cobra.Command, ids []string) error {
			service, err := a.wideService(cmd.Context())
			if err != nil {
				return err
			}
			retried, err := service.RetryJobs(cmd.Context(), ids...)
			switch {
			case err != nil:
				return err
			case a.json:
				return a.printJSON(wire.Retried{Count: retried})
			}
			a.printf("Queued %s again\n", count(retried, "job", "jobs"))
			if retried > 0 && a.loaded.URL == "" {
				a.notef("If no server is running, `loci jobs drain` does the work now.")
			}
			return nil
		},
	}
}

func (a *app) drainCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "drain",
		Short: "Do the waiting jobs now",
		Long:  "Do the waiting jobs now, and exit 1 if any is left waiting or has failed.",
		Args:  wantArgs(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			e, scope, err := a.wideEngine(cmd.Context())
			if err != nil {
				return err
			}
			return a.drain(cmd.Context(), e, scope, nil)
		},
	}
}

// drained is what `jobs drain` and `jobs backfill` print.
type drained struct {
	Finished int             `json:"finished"`
	Left     int             `json:"left"` // waiting or failed
	Estimate *distil.Backlog `json:"estimate,omitempty"`
}

func (a *app) drain(ctx context.Context, e *engine.Engine, scope memory.Scope, estimate *distil.Backlog) error {
	start := time.Now()
	before, err := e.Queue.Jobs(ctx, scope, memory.Paging{PageSize: 1})
	if err != nil {
		return err
	}
	if err := e.Queue.Drain(ctx, scope, distil.RetryPatience, func(done, total int) { a.progress("Working", done, total) }); err != nil {
		return err
	}
	left, err := e.Queue.Jobs(ctx, scope, memory.Paging{PageSize: 1})
	if err != nil {
		return err
	}
	finished := max(before.Count-left.Count, 0)
	if a.json {
		err = a.printJSON(drained{finished, left.Count, estimate})
	} else {
		a.printf("Finished %s in %s\n", count(finished, "job", "jobs"), time.Since(start).Round(100*time.Millisecond))
	}
	if err != nil || left.Count == 0 {
		return err
	}
	switch first, many := left.Jobs[0], count(left.Count, "job is", "jobs are"); {
	case first.Status == memory.Failed:
		return fmt.Errorf("%s left, and the first failed because %s; `loci jobs retry` queues failed jobs again", many, first.Error)
	case first.Kind == distil.JobKind && e.LLM == nil:
		return fmt.Errorf("%s left: %w", many, distil.ErrNoModel)
	default:
		return fmt.Errorf("%s left for later: %s", many, cmp.Or(first.Error, "more came in meanwhile"))
	}
}

func (a *app) backfillCommand() *cobra.Command {
	var yes, dryRun bool
	cmd := &cobra.Command{
		Use:   "backfill",
		Short: "Extract facts from turns that no model has read",
		Long: `Estimate what it costs to extract facts from the turns that no model has read,
ask, and then do it. These are the turns stored before there was a model, those
added raw, and those whose reply was cut off. If it is interrupted, the jobs stay queued.`,
		Example: "  loci jobs backfill --dry-run\n  loci jobs backfill --user ana --yes",
		Args:    wantArgs(0, 0),
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.backfill(cmd.Context(), yes, dryRun) },
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "only show the estimate")
	return cmd
}

func (a *app) backfill(ctx context.Context, yes, dryRun bool) error {
	e, scope, err := a.wideEngine(ctx)
	if err != nil {
		return err
	}
	if e.LLM == nil && !dryRun {
		return distil.ErrNoModel
	}
	b, err := e.Distil.PlanBackfill(ctx, scope)
	if err != nil {
		return err
	}
	cost := "set LOCI_LLM_PRICES to see the cost"
	if b.Cost > 0 {
		cost = "costing about " + money(b.Cost)
	}
	estimate := fmt.Sprintf("%s in %s to read: about %s, %s tokens in and %s out; %s.",
		count(b.Turns, "turn", "turns"), count(b.Conversations, "conversation", "conversations"), count(b.Calls, "call", "calls"),
		humanize.Comma(int64(b.InputTokens)), humanize.Comma(int64(b.OutputTokens)), cost)
	switch {
	case a.json && (dryRun || b.Turns == 0):
		return a.printJSON(drained{Estimate: b})
	case b.Turns == 0:
		a.printf("Every turn has been read, or is queued\n")
		return nil
	case dryRun:
		a.printf("%s\n", estimate)
		return nil
	}
	a.notef("%s", estimate)
	if err := a.confirm(ctx, "Send them to "+e.LLM.Config().Model+"?", yes); err != nil {
		return err
	}
	if err := e.Distil.Backfill(ctx, b); err != nil {
		return err
	}
	return a.drain(ctx, e, scope, b)
}

// money shows an amount in the currency of the configured prices, with enough digits for a small one.
func money(amount float64) string {
	if amount > 0 && amount < 1 {
		return strconv.FormatFloat(amount, 'f', 4, 64)
	}
	return strconv.FormatFloat(amount, 'f', 2, 64)
}
