package cli

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/loci/loci/internal/coding/workspace"
)

func (a *app) policyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "policy",
		Short: "Show or change what this project remembers, and for how long",
		Long: `Show or change the project's policy, which is kept in loci.md or mem0.md.
Instructions are given to the agent when a session starts, and guide extraction.
Retention is by metadata "type": tidy retires older notes, and what hooks store
from then on (auto_capture and session_state) is erased when it runs out.`,
		Example: `  loci policy set "Keep decisions and fixes. Skip customer names."
  loci policy retain auto_capture 30d`,
		Args: wantArgs(0, 0),
		RunE: func(*cobra.Command, []string) error { return a.showPolicy() },
	}
	change := func(use, short string, args int, edit func(ctx context.Context, path string, args []string) error) {
		cmd.AddCommand(&cobra.Command{Use: use, Short: short, Args: wantArgs(args, args), RunE: func(cmd *cobra.Command, args []string) error {
			policy, err := a.policy()
			if err == nil {
				err = edit(cmd.Context(), policy.Path, args)
			}
			if err != nil {
				return err
			}
			return a.showPolicy()
		}})
	}
	section := func(name string) func(context.Context, string, []string) error {
		return func(ctx context.Context, path string, args []string) error {
			body, err := a.textArgument(ctx, args[0])
			if err != nil {
				return err
			}
			return workspace.SetSection(path, name, body)
		}
	}
	change("set TEXT", "Say what is worth remembering", 1, section(workspace.Instructions))
	change("agent TEXT", "Say the same for memories that belong to an agent", 1, section(workspace.AgentInstructions))
	change("retain TYPE (DAYS | forever | default)", "Set how long one type of memory is kept", 2, func(_ context.Context, path string, args []string) (err error) {
		days := 0
		if args[1] != "default" {
			if days, err = workspace.ParseDays(args[1]); err != nil {
				return err
			}
		}
		return workspace.SetRetention(path, map[string]int{args[0]: days})
	})
	change("clear", "Remove both sets of instructions", 0, func(_ context.Context, path string, _ []string) error {
		return errors.Join(workspace.SetSection(path, workspace.Instructions, ""), workspace.SetSection(path, workspace.AgentInstructions, ""))
	})
	return cmd
}

// policy reads the policy of the working directory.
func (a *app) policy() (workspace.Policy, error) {
	w, err := a.workspace("")
	if err != nil {
		return workspace.Policy{}, err
	}
	return w.Policy()
}

func (a *app) showPolicy() error {
	policy, err := a.policy()
	if err != nil {
		return err
	}
	defer a.notices(policy.Problems)
	retention := map[string]string{}
	var rules []string
	for _, kind := range slices.Sorted(maps.Keys(policy.Retention)) {
		if retention[kind] = "forever"; policy.Retention[kind] != workspace.Forever {
			retention[kind] = strconv.Itoa(policy.Retention[kind]) + "d"
		}
		rules = append(rules, kind+" "+retention[kind])
	}
	if a.json {
		return a.printJSON(map[string]any{
			"path": policy.Path, "found": policy.Found, "retention": retention,
			"custom_instructions": policy.Instructions, "agent_custom_instructions": policy.AgentInstructions,
		})
	}
	if !policy.Found {
		a.printf("No policy yet: `loci policy set TEXT` would make %s\n", policy.Path)
		return nil
	}
	a.printf("File:                %s\nInstructions:        %s\nAgent instructions:  %s\nRetention:           %s\n", policy.Path,
		cmp.Or(policy.Instructions, "none"), cmp.Or(policy.AgentInstructions, "none"), cmp.Or(strings.Join(rules, ", "), "the defaults"))
	return nil
}
