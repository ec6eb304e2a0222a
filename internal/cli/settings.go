package cli

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/loci/loci/internal/wire"
	"github.com/loci/loci/memory"
)

// tenantSetting is one of a tenant's settings, as the command line reads and writes it.
type tenantSetting struct {
	name, help string
	show       func(memory.Settings) string
	set        func(*memory.SettingsPatch, string) error
}

var tenantSettings = []tenantSetting{
	{"keep_turns", "how long turns stay: forever, a number of days such as 30d, or until_extracted",
		func(s memory.Settings) string { return cmp.Or(s.KeepTurns, memory.KeepForever) },
		func(p *memory.SettingsPatch, v string) error { p.KeepTurns = &v; return nil }},
	{"keep_secrets", "true turns off the masking of credentials",
		func(s memory.Settings) string { return strconv.FormatBool(s.KeepSecrets) },
		func(p *memory.SettingsPatch, v string) error { return setBool(&p.KeepSecrets, v) }},
	{"wait_for_facts", "true makes adds wait for extraction",
		func(s memory.Settings) string { return strconv.FormatBool(s.WaitForFacts) },
		func(p *memory.SettingsPatch, v string) error { return setBool(&p.WaitForFacts, v) }},
	{"roles", "whose words facts come from: user, or both",
		func(s memory.Settings) string { return cmp.Or(s.Roles, memory.RolesBoth) },
		func(p *memory.SettingsPatch, v string) error { p.Roles = &v; return nil }},
	{"custom_instructions", "what the LLM should keep or leave out",
		func(s memory.Settings) string { return s.Instructions },
		func(p *memory.SettingsPatch, v string) error { p.Instructions = &v; return nil }},
	{"agent_custom_instructions", "the same, for adds with an agent",
		func(s memory.Settings) string { return s.AgentInstructions },
		func(p *memory.SettingsPatch, v string) error { p.AgentInstructions = &v; return nil }},
	{"includes", "the topics to draw facts about",
		func(s memory.Settings) string { return s.Includes },
		func(p *memory.SettingsPatch, v string) error { p.Includes = &v; return nil }},
	{"excludes", "the topics to draw no facts about",
		func(s memory.Settings) string { return s.Excludes },
		func(p *memory.SettingsPatch, v string) error { p.Excludes = &v; return nil }},
	{"custom_categories", "labels for facts, as in 'travel: trips and plans; food'",
		func(s memory.Settings) string { return showCategories(s.Categories) },
		func(p *memory.SettingsPatch, v string) error { p.Categories = new(parseCategories(v)); return nil }},
}

func (a *app) settingsCommand() *cobra.Command {
	help := "Show the tenant's settings, or change them. They are kept in the store and hold\nfor every client; an empty value restores the default.\n"
	var names []cobra.Completion
	for _, s := range tenantSettings {
		help += fmt.Sprintf("\n  %-27s%s", s.name, s.help)
		names = append(names, cobra.CompletionWithDesc(s.name+"=", s.help))
	}
	return &cobra.Command{
		Use:               "settings [NAME=VALUE...]",
		Short:             "Show or change the tenant's settings",
		Long:              help,
		Example:           "  loci settings keep_turns=30d excludes='health, money'",
		ValidArgsFunction: cobra.FixedCompletions(names, cobra.ShellCompDirectiveNoFileComp|cobra.ShellCompDirectiveNoSpace),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := a.refuseOwner("settings belong to a whole tenant"); err != nil {
				return err
			}
			var patch memory.SettingsPatch
			for _, arg := range args {
				if err := patchSetting(&patch, arg); err != nil {
					return err
				}
			}
			service, err := a.serviceFor(cmd.Context(), memory.Scope{})
			if err != nil {
				return err
			}
			var settings memory.Settings
			if len(args) == 0 {
				settings, err = service.Settings(cmd.Context())
			} else {
				settings, err = service.UpdateSettings(cmd.Context(), patch)
			}
			if err != nil {
				return err
			}
			if a.json {
				return a.printJSON(wire.NewSettings(settings))
			}
			for _, s := range tenantSettings {
				a.printf("%s=%s\n", s.name, oneLine(s.show(settings)))
			}
			return nil
		},
	}
}

func patchSetting(patch *memory.SettingsPatch, arg string) error {
	name, value, ok := strings.Cut(arg, "=")
	if !ok {
		return fmt.Errorf("%q is not NAME=VALUE: write it as in `loci settings keep_turns=30d`", arg)
	}
	var names []string
	for _, s := range tenantSettings {
		if s.name == name {
			if err := s.set(patch, strings.TrimSpace(value)); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			return nil
		}
		names = append(names, s.name)
	}
	return fmt.Errorf("unknown setting %q: a tenant has %s; for the database and the models, see `loci help config`", name, strings.Join(names, ", "))
}

func setBool(into **bool, value string) error {
	parsed, err := strconv.ParseBool(cmp.Or(value, "false"))
	if err != nil {
		return fmt.Errorf("%q is neither true nor false", value)
	}
	*into = &parsed
	return nil
}

func parseCategories(value string) []memory.Category {
	categories := []memory.Category{}
	for item := range strings.SplitSeq(value, ";") {
		if name, description, _ := strings.Cut(item, ":"); strings.TrimSpace(item) != "" {
			categories = append(categories, memory.Category{Name: strings.TrimSpace(name), Description: strings.TrimSpace(description)})
		}
	}
	return categories
}

func showCategories(categories []memory.Category) string {
	items := make([]string, len(categories))
	for i, c := range categories {
		items[i] = strings.TrimSuffix(c.Name+": "+c.Description, ": ")
	}
	return strings.Join(items, "; ")
}
