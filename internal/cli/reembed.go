package cli

import (
	"fmt"

	"github.com/spf13/cobra"
)

func (a *app) reembedCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "reembed [--model NAME]",
		Short: "Change the store's embedding model",
		Long: `Make the model that --model or LOCI_MODEL names the store's own, and embed every
memory with it, in all tenants. Memories that it has not reached yet are found by
keyword. If it is interrupted, run it again: it carries on where it stopped.`,
		Example: "  loci reembed --model multilingual",
		Args:    wantArgs(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx := cmd.Context()
			if err := a.refuseOwner("a model serves the whole store"); err != nil {
				return err
			}
			e, err := a.localEngine(ctx)
			if err != nil {
				return err
			}
			done, err := e.Upkeep.Reembed(ctx, a.loaded.Model, func(done, total int) { a.progress("Embedding", done, total) })
			if err != nil && done > 0 {
				a.notef("%s embedded. Run the command again to carry on.", count(done, "memory is", "memories are"))
			}
			if err != nil {
				return fmt.Errorf("reembed: %w", err)
			}
			model, err := e.Models.Name(ctx)
			if err != nil {
				return err
			}
			if a.json {
				return a.printJSON(map[string]any{"model": model, "embedded": done})
			}
			a.printf("Embedded %s; the store's model is %s\n", count(done, "memory", "memories"), model)
			return nil
		},
	}
}
