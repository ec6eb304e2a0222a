package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/loci/loci/memory"
)

// Completion has nowhere to show an error, so a store that cannot be read offers nothing.

// completeID offers the short ids of the newest memories, with their texts.
func (a *app) completeID(cmd *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	service, err := a.service(cmd.Context())
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	page, err := service.List(cmd.Context(), memory.ListRequest{ShowExpired: true})
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	var ids []cobra.Completion
	for _, m := range page.Memories {
		if strings.HasPrefix(shortID(m.ID), typed) {
			ids = append(ids, cobra.CompletionWithDesc(shortID(m.ID), clip(oneLine(m.Text), 60)))
		}
	}
	return ids, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}

// completeOwner offers the ids in the store for one owner flag.
func (a *app) completeOwner(flag string) cobra.CompletionFunc {
	kind := memory.EntityType(flag)
	if flag == "project" {
		kind = memory.EntityApp
	}
	return func(cmd *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		service, err := a.serviceFor(cmd.Context(), memory.Scope{})
		if err != nil {
			return nil, cobra.ShellCompDirectiveError
		}
		page, err := service.Entities(cmd.Context(), memory.EntitiesRequest{Type: kind, Contains: typed, Paging: memory.Paging{Page: 1}})
		if err != nil {
			return nil, cobra.ShellCompDirectiveError
		}
		var names []cobra.Completion
		for _, entity := range page.Entities {
			names = append(names, entity.Name)
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
}

// completeWords offers a fixed set of values for a flag.
func completeWords(cmd *cobra.Command, flag string, words ...string) {
	mustComplete(cmd, flag, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp))
}

func mustComplete(cmd *cobra.Command, flag string, complete cobra.CompletionFunc) {
	if err := cmd.RegisterFlagCompletionFunc(flag, complete); err != nil {
		panic(err) // no such flag
	}
}
