package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/loci/loci/internal/config"
)

func (a *app) configCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "config",
		Short: "Show where the data is, and which flags, variables and config.toml entries apply",
		Long:  configHelp(),
		Args:  wantArgs(0, 0),
		RunE: func(*cobra.Command, []string) error {
			cfg, err := a.config()
			if err != nil {
				return err
			}
			if a.json {
				return a.printJSON(map[string]any{"home": cfg.Home, "file": cfg.File(), "settings": append([]config.Value{}, cfg.Values...)})
			}
			a.printf("Home folder: %s\nSettings file: %s\n", cfg.Home, cfg.File())
			if len(cfg.Values) == 0 {
				a.printf("Every setting has its default; `loci help config` lists them.\n")
				return nil
			}
			var rows [][]string
			for _, v := range cfg.Values {
				rows = append(rows, []string{v.Name, v.Shown, v.Source})
			}
			a.printf("\n")
			a.printTable([]string{"SETTING", "VALUE", "FROM"}, rows)
			return nil
		},
	}
}

func configHelp() string {
	var help strings.Builder
	help.WriteString("Show the settings in force. Flags win over the environment, which wins over\nconfig.toml in the home folder. Keys are never shown.\n")
	for _, s := range config.Table {
		help.WriteString("\n  " + s.Env)
		if s.Flag != "" {
			help.WriteString(", --" + s.Flag)
		}
		if s.Key != "" {
			fmt.Fprintf(&help, ", %s in the file", s.Key)
		}
		help.WriteString("\n      " + s.Help)
		if s.Default != "" {
			help.WriteString("\n      default: " + s.Default)
		}
	}
	return help.String()
}
