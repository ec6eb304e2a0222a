package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/loci/loci/internal/atomicfile"
	"github.com/loci/loci/internal/transfer"
	"github.com/loci/loci/memory"
)

type exportFlags struct {
	output, format, filter string
	full, all              bool
}

// exported is what an export did.
type exported struct {
	Count int    `json:"exported"`
	File  string `json:"file,omitempty"`
	// LeftOut counts the memories, and Histories the histories, that only --full writes.
	LeftOut   int `json:"left_out"`
	Histories int `json:"histories_left_out"`
}

func (a *app) exportCommand() *cobra.Command {
	var f exportFlags
	cmd := &cobra.Command{
		Use:   "export",
		Short: "Write memories to a file that loci and Mem0 can import",
		Long: `Write the memories of this user and project to mem0-export-<project>-<date>.md.

Such files get committed and shared. So what hooks captured word for word, turns
that are out of the listing, and the earlier texts of edited memories are left
out unless --full is given.`,
		Example: `  loci export
  loci export --user ana --full --output ana.md
  loci export --format jsonl --all --output tenant.jsonl`,
		Args: wantArgs(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error { return a.export(cmd.Context(), f) },
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVarP(&f.output, "output", "o", "", "`FILE` or folder to write to; - is standard output")
	flags.BoolVar(&f.full, "full", false, "leave nothing out")
	flags.StringVar(&f.filter, "filter", "", filterHelp)
	flags.StringVar(&f.format, "format", "", "`FORMAT`: markdown, or jsonl, the default for --all and for a .jsonl file")
	flags.BoolVar(&f.all, "all", false, "the whole tenant, in full, each memory under its own owner")
	completeWords(cmd, "format", string(transfer.Markdown), string(transfer.JSON))
	return cmd
}

func (a *app) export(ctx context.Context, f exportFlags) (err error) {
	format, err := f.chooseFormat()
	if err != nil {
		return err
	}
	req := memory.ExportRequest{Everything: f.all}
	if req.Filter, err = parseFilter(f.filter); err != nil {
		return err
	}
	owner, err := a.ownerFlags()
	if err != nil {
		return err
	}
	var scope memory.Scope
	if !f.all || owner != (memory.Owner{}) {
		if scope, err = a.scope(ctx); err != nil {
			return err
		}
	}
	scope.WithGlobal = false // they are the user's own, and the file is the project's
	service, err := a.serviceFor(ctx, scope)
	if err != nil {
		return err
	}
	file, err := transfer.NewExport(format)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	file.OwnOwners = f.all

	var done exported
	for p, err := range service.Export(ctx, req) {
		if err != nil {
			return err
		}
		if !f.full && !f.all {
			if p.Captured && !p.Inferred || p.Type == memory.Episodic && (p.Extracted || p.Withheld) {
				done.LeftOut++
				continue
			}
			if len(p.History) > 0 {
				p.History = nil
				done.Histories++
			}
		}
		if err := file.Add(p); err != nil {
			return err
		}
		a.progress("Exporting", file.Count(), 0)
	}
	if done.Count = file.Count(); done.Count > 0 {
		done.File = a.exportPath(f.output, scope, format)
		if err := a.writeExport(file, done.File); err != nil {
			return err
		}
	}
	return a.reportExport(done, scope, f.output == "-")
}

func (f exportFlags) chooseFormat() (transfer.Format, error) {
	switch extension := strings.ToLower(filepath.Ext(f.output)); {
	case f.format == string(transfer.Markdown), f.format == "md":
		return transfer.Markdown, nil
	case f.format == string(transfer.JSON):
		return transfer.JSON, nil
	case f.format != "":
		return "", fmt.Errorf("unknown --format %q: use markdown or jsonl", f.format)
	case extension == ".jsonl", f.all && extension != ".md":
		return transfer.JSON, nil
	}
	return transfer.Markdown, nil
}

// exportPath returns the file that --output names, or the usual name in the folder that it names.
func (a *app) exportPath(output string, scope memory.Scope, format transfer.Format) string {
	if info, err := os.Stat(output); output != "" && (err != nil || !info.IsDir()) {
		return output
	}
	prefix, id, extension := "mem0-export-", cmp.Or(scope.App, scope.User, scope.Agent, scope.Run), ".md"
	if id == "" {
		prefix, id = "loci-export-", cmp.Or(a.loaded.Tenant, memory.DefaultTenant)
	}
	if format == transfer.JSON {
		extension = ".jsonl"
	}
	// An id is any text, and must not lead to another folder or break a system's rules for names.
	id = strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r) || strings.ContainsRune("._@+", r) {
			return r
		}
		return '-'
	}, strings.ToValidUTF8(id[:min(len(id), 200)], ""))
	return filepath.Join(output, prefix+id+"-"+time.Now().UTC().Format(time.DateOnly)+extension)
}

func (a *app) writeExport(file *transfer.Export, path string) error {
	a.endProgress()
	if path == "-" {
		return file.Write(a.stdout)
	}
	if info, err := os.Stat(path); err != nil || info.Mode().IsRegular() {
		return atomicfile.Stream(path, 0o600, file.Write)
	}
	pipe, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(file.Write(pipe), pipe.Close())
}

func (a *app) reportExport(done exported, scope memory.Scope, piped bool) error {
	line := fmt.Sprintf("Exported %d memories to %s", done.Count, done.File)
	switch {
	case done.Count == 0:
		line = fmt.Sprintf("No memories found for %s. Nothing exported.", describePlace(scope))
	case piped:
		line = fmt.Sprintf("Exported %d memories to standard output", done.Count)
	}
	switch {
	case piped:
		a.notef("%s", line)
	case a.json:
		if err := a.printJSON(done); err != nil {
			return err
		}
	default:
		a.printf("%s\n", line)
	}
	if done.LeftOut > 0 {
		a.notef("Left out %s that hooks captured or that the listing hides; --full includes them.", count(done.LeftOut, "memory", "memories"))
	}
	if done.Histories > 0 {
		a.notef("Left out the history of %s; --full includes it.", count(done.Histories, "memory", "memories"))
	}
	return nil
}

// describePlace names the project of a scope or, if it has none, its other ids.
func describePlace(scope memory.Scope) string {
	if scope.App != "" {
		return "project " + scope.App
	}
	return cmp.Or(describeOwner(scope.Owner()), "this tenant")
}
