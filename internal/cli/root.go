// Package cli is the loci command: it parses arguments, chooses the local store
// or a server, calls it and prints. Data goes to standard output, and all else
// to standard error.
package cli

import "github.com/spf13/cobra"

// commands lists every command, under its heading in the help.
func (a *app) commands() []commandGroup {
	return []commandGroup{
		{"Remember and recall:", []*cobra.Command{
			a.addCommand(),
			a.searchCommand(),
			a.contextCommand(),
			a.listCommand(),
			a.getCommand(),
		}},
		{"Correct:", []*cobra.Command{
			a.updateCommand(),
			a.forgetCommand(),
			a.pinCommand(),
			a.unpinCommand(),
			a.restoreCommand(),
			a.historyCommand(),
		}},
		{"Serve and connect:", []*cobra.Command{
			a.uiCommand(),
			a.serveCommand(),
			a.keysCommand(),
		}},
		{"Coding agents:", []*cobra.Command{
			a.installCommand(),
			a.uninstallCommand(),
			a.tourCommand(),
			a.projectsCommand(),
			a.policyCommand(),
			a.mcpCommand(),
			a.hookCommand(),
		}},
		{"Move and maintain:", []*cobra.Command{
			a.tidyCommand(),
			a.exportCommand(),
			a.importCommand(),
			a.backupCommand(),
			a.copyCommand(),
			a.doctorCommand(),
			a.statsCommand(),
			a.jobsCommand(),
			a.reembedCommand(),
			a.settingsCommand(),
			a.evalCommand(),
			a.versionCommand(),
		}},
	}
}
