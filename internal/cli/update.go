package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/loci/loci/internal/engine/admit"
	"github.com/loci/loci/internal/wire"
	"github.com/loci/loci/memory"
)

func (a *app) updateCommand() *cobra.Command {
	var newText, at, expires, replacedBy string
	var meta, categories []string
	cmd := &cobra.Command{
		Use:   "update ID [TEXT]",
		Short: "Change a memory's text, metadata, categories or dates",
		Long:  "Change what is given and leave the rest. The old text stays in the history.\n- is standard input.",
		Example: `  loci update 7c1e52aa "Prices are stored in cents, as integers"
  loci update 7c1e52aa --meta confidence=0.9 --expires 2030-01-01`,
		Args:              wantArgs(1, 2),
		ValidArgsFunction: a.completeID,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			ctx, changed := cmd.Context(), cmd.Flags().Changed
			var patch memory.Patch
			if len(args) == 2 && changed("text") {
				return errors.New("the text is given twice: use either TEXT or --text")
			} else if len(args) == 2 {
				newText = args[1]
			}
			if len(args) == 2 || changed("text") {
				if newText, err = a.textArgument(ctx, newText); err != nil {
					return err
				}
				patch.Text = &newText
			}
			if patch.Metadata, err = parseMetadata(meta); err != nil {
				return err
			}
			if patch.At, err = a.parseTime("--at", at); err != nil {
				return err
			}
			if changed("expires") {
				if expires, err = a.parseDay("--expires", expires); err != nil {
					return err
				}
				patch.ExpiresOn = &expires
			}
			if changed("category") {
				patch.Categories = new(append([]string{}, categories...))
			}
			edits := patch.Text != nil || patch.Metadata != nil || !patch.At.IsZero() || patch.ExpiresOn != nil || patch.Categories != nil
			switch {
			case edits && replacedBy != "":
				return errors.New("--replaced-by cannot go with other changes: make them in two commands")
			case replacedBy != "":
				return a.change(ctx, "Superseded", func(s memory.Service) (memory.Memory, error) { return s.Supersede(ctx, args[0], replacedBy) })
			case !edits:
				return errors.New("nothing to change: give a new text, or --meta, --category, --at, --expires or --replaced-by")
			}
			return a.change(ctx, "Updated", func(s memory.Service) (memory.Memory, error) { return s.Update(ctx, args[0], patch) })
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&newText, "text", "", "the new `TEXT`")
	flags.StringArrayVar(&meta, "meta", nil, "set metadata `KEY=VALUE`, leaving other keys; repeatable")
	flags.StringSliceVar(&categories, "category", nil, "replace the categories with these `NAMES`; '' clears them")
	flags.StringVar(&at, "at", "", "`TIME` when it was said")
	flags.StringVar(&expires, "expires", "", "last `DATE` on which it is found; '' clears it")
	flags.StringVar(&replacedBy, "replaced-by", "", "mark it as superseded by the memory with this `ID`")
	mustComplete(cmd, "replaced-by", a.completeID)
	return cmd
}

func (a *app) pinCommand() *cobra.Command {
	return a.changeCommand("pin ID", "Make a memory lead every context", "Pinned", setPinned(true))
}

func (a *app) unpinCommand() *cobra.Command {
	return a.changeCommand("unpin ID", "Make a pinned memory an ordinary one", "Unpinned", setPinned(false))
}

func (a *app) restoreCommand() *cobra.Command {
	return a.changeCommand("restore ID", "Make a superseded or expired memory current again", "Restored", memory.Service.Restore)
}

type changeFunc func(memory.Service, context.Context, string) (memory.Memory, error)

func setPinned(pinned bool) changeFunc {
	return func(s memory.Service, ctx context.Context, id string) (memory.Memory, error) {
		return s.Update(ctx, id, memory.Patch{Pinned: &pinned})
	}
}

// changeCommand returns a command that takes just an id.
func (a *app) changeCommand(use, short, done string, apply changeFunc) *cobra.Command {
	return &cobra.Command{
		Use:               use,
		Short:             short,
		Args:              wantArgs(1, 1),
		ValidArgsFunction: a.completeID,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.change(cmd.Context(), done, func(s memory.Service) (memory.Memory, error) { return apply(s, cmd.Context(), args[0]) })
		},
	}
}

// change applies a change to one memory, and prints that memory after the word for what was done.
func (a *app) change(ctx context.Context, done string, apply func(memory.Service) (memory.Memory, error)) error {
	return a.byID(ctx, func(service memory.Service) error {
		m, err := apply(service)
		if err != nil {
			return err
		}
		defer a.notices(admit.MaskedNotice(m.Masked))
		if a.json {
			return a.printJSON(wire.NewMemory(m))
		}
		a.printf("%s %s: %s\n", done, shortID(m.ID), clip(oneLine(m.Text), 100))
		return nil
	})
}
