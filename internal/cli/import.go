package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/loci/loci/internal/coding/transcript"
	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/internal/transfer"
	"github.com/loci/loci/memory"
)

// transcriptFormat is a coding agent's log, which is added as a conversation.
const transcriptFormat transfer.Format = "transcript"

var importFormats = []string{string(transfer.Markdown), string(transfer.JSON), string(transfer.Rules), string(transfer.Notes), string(transcriptFormat)}

const (
	// A batch is what one call imports. Its bytes are those of texts alone.
	batchRecords = 500
	batchBytes   = 8 << 20
	// shownProblems is how many failures, and how many warnings, get a line each.
	shownProblems = 100
)

// importer is one run of import.
type importer struct {
	*app
	format             transfer.Format
	keepOwners, dryRun bool
	searching          bool // the files were found, not named

	scope   memory.Scope
	service memory.Service // of the scope
	tenant  memory.Service // for records that keep their owners

	report       importReport
	owners       map[string]bool // the users, or other first ids, of records that kept theirs
	before       int             // the records of earlier files
	failed, told int
}

// numbered is a record with its place among all that were read.
type numbered struct {
	transfer.Entry
	index int
}

// importReport is the server's report, with the place of each failure.
type importReport struct {
	memory.ImportReport
	Removed  int             `json:"removed,omitempty"` // sections that are no longer in their rule file
	Failures []importFailure `json:"failures,omitempty"`
}

type importFailure struct {
	memory.ImportFailure
	File string `json:"file"`
	Line int    `json:"line"`
}

func (a *app) importCommand() *cobra.Command {
	im := importer{app: a, owners: map[string]bool{}}
	var format, from string
	cmd := &cobra.Command{
		Use:   "import [FILE...]",
		Short: "Read memories from an export, from Mem0, or from a coding agent's files",
		Long: `Store the memories in files word for word, with no call to an LLM. With no file,
import each *mem0-export*.md in this directory. A second run adds nothing. A bad
record is named and passed over, and the command then exits 1.

Exports go to this user and project. Mem0's JSON listings and stored payloads,
and an export made with --all, keep each record's own owner.`,
		Example: `  loci import
  loci import mem0-listing.json
  loci import --from rules
  loci import --from claude-transcripts`,
		RunE: func(cmd *cobra.Command, files []string) (err error) {
			if im.format = transfer.Format(format); format != "" && !slices.Contains(importFormats, format) {
				return fmt.Errorf("unknown --format %q: use one of %s", format, strings.Join(importFormats, ", "))
			}
			if from != "" && len(files) > 0 {
				return errors.New("give either files or --from, not both")
			}
			if len(files) == 0 {
				if files, err = im.find(from); err != nil {
					return err
				}
				if len(files) <= shownResults {
					a.notef("Reading %s", strings.Join(files, ", "))
				}
			}
			return im.run(cmd.Context(), files)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&from, "from", "", "find the files of a `TOOL`: "+strings.Join(importSources(), ", "))
	flags.StringVar(&format, "format", "", "read files as `FORMAT`, whatever their names: "+strings.Join(importFormats, ", "))
	flags.BoolVar(&im.keepOwners, "keep-owners", false, "store each record under its own user, agent, project and run")
	flags.BoolVar(&im.dryRun, "dry-run", false, "read the files and count, and store nothing")
	completeWords(cmd, "from", importSources()...)
	completeWords(cmd, "format", importFormats...)
	return cmd
}

func (im *importer) run(ctx context.Context, files []string) (err error) {
	if im.scope, err = im.app.scope(ctx); err != nil {
		return err
	}
	if err := im.scope.Owner().Validate(); err != nil {
		return err
	}
	im.scope.WithGlobal = false
	if im.service, err = im.serviceFor(ctx, im.scope); err != nil {
		return err
	}
	if im.tenant, err = im.serviceFor(ctx, memory.Scope{}); err != nil {
		return err
	}
	var problems []error
	for _, path := range files {
		im.before = im.report.Total
		err := im.file(ctx, path)
		// One unreadable file does not stop the others, but a store in trouble does.
		if problems = append(problems, err); err != nil && !errors.Is(err, memory.ErrInvalid) && !errors.Is(err, os.ErrNotExist) {
			if im.report.Imported > 0 {
				im.notef("The import stopped part of the way through. Run it again to carry on.")
			}
			break
		}
	}
	if im.failed > 0 {
		problems = append(problems, fmt.Errorf("%s not imported: mend the lines named above and run the command again", count(im.failed, "record was", "records were")))
	}
	if err = errors.Join(problems...); err != nil && im.report.Total == 0 {
		return err
	}
	return errors.Join(im.printReport(), err)
}

// file imports one file.
func (im *importer) file(ctx context.Context, path string) error {
	data, err := im.open(ctx, path)
	if err != nil {
		return err
	}
	defer data.Close()
	start := make([]byte, 4<<20)
	n, err := data.ReadAt(start, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if im.format == transcriptFormat || im.format == "" && !strings.HasSuffix(path, ".md") && transcript.IsLog(start[:n]) {
		return im.transcript(ctx, path, data)
	}
	file := &transfer.File{Name: inputName(path), Data: data, Format: im.format, Zone: im.loaded.Zone}
	file.Warn = func(line int, message string) {
		if im.told++; im.told <= shownProblems {
			im.notef("Note: %s, line %d: %s", file.Name, line, message)
		}
	}
	var batch []numbered
	var sections []transfer.Entry
	size, failed := 0, im.failed
	for e, err := range file.Entries() {
		if err != nil {
			return err
		}
		next := numbered{e, im.report.Total}
		if im.report.Total++; e.Err != nil {
			im.fail(file.Name, next, e.Err.Error())
			continue
		}
		if e.OwnOwner && file.Format == transfer.Markdown && !im.keepOwners {
			im.report.Total--
			// Such files are shared, and found unasked: one must not choose whose memory it enters.
			return memory.Invalidf("%s holds several owners' memories: pass --keep-owners to store each under its own", file.Name)
		}
		if file.Format == transfer.Rules || file.Format == transfer.Notes {
			if len(sections) == 0 {
				im.fileUnder(file, path)
			}
			e.Metadata["file"] = file.Origin()["file"]
			sections = append(sections, e)
		}
		next.OwnOwner = (e.OwnOwner || im.keepOwners) && e.Owner != (memory.Owner{})
		if len(batch) == batchRecords || size > batchBytes || len(batch) > 0 && batch[0].OwnOwner != next.OwnOwner {
			if err := im.store(ctx, file.Name, batch); err != nil {
				return err
			}
			batch, size = batch[:0], 0
		}
		batch, size = append(batch, next), size+len(e.Text)
		for _, step := range e.Steps {
			size += len(step.Result)
		}
	}
	if err := im.store(ctx, file.Name, batch); err != nil {
		return err
	}
	if file.Format != transfer.Rules && file.Format != transfer.Notes || path == "-" || im.failed > failed || im.dryRun {
		return nil
	}
	im.fileUnder(file, path)
	return im.removeOldSections(ctx, file.Origin(), sections)
}

// seekable is a file that can be read twice.
type seekable interface {
	io.ReadSeekCloser
	io.ReaderAt
}

type inMemory struct{ *bytes.Reader }

func (inMemory) Close() error { return nil }

func (im *importer) open(ctx context.Context, path string) (seekable, error) {
	info, err := os.Stat(path)
	switch {
	case path == "-":
	case err != nil:
		return nil, fmt.Errorf("%s: %w", path, errors.Unwrap(err))
	case info.IsDir():
		return nil, memory.Invalidf("%s is a folder: name the files in it", path)
	case info.Mode().IsRegular():
		return os.Open(path)
	}
	data, err := im.readInput(ctx, path)
	return inMemory{bytes.NewReader(data)}, err
}

// store imports records that all keep their owners, or all take the scope's.
func (im *importer) store(ctx context.Context, name string, batch []numbered) error {
	if len(batch) == 0 || im.dryRun {
		return ctx.Err()
	}
	im.progress("Importing "+name, batch[0].index-im.before, batch[0].Total)
	service, opts := im.service, memory.ImportOptions{KeepOwners: batch[0].OwnOwner}
	records := make([]memory.Portable, len(batch))
	for i, e := range batch {
		if records[i] = e.Portable; opts.KeepOwners {
			service, im.owners[record.Partition(e.Owner)] = im.tenant, true
		}
	}
	report, err := service.Import(ctx, slices.Values(records), opts)
	for _, failure := range report.Failures {
		im.fail(name, batch[failure.Index], failure.Error)
	}
	report.Total = 0 // they were counted as they were read
	im.report.Add(report)
	return err
}

func (im *importer) fail(name string, e numbered, cause string) {
	if im.failed++; im.failed <= shownProblems {
		im.notef("%s, line %d: %s", name, e.Line, cause)
	}
	if im.json {
		im.report.Failures = append(im.report.Failures, importFailure{memory.ImportFailure{Index: e.index, Error: cause}, name, e.Line})
	}
}

func (im *importer) printReport() error {
	r := im.report
	if hidden := max(im.failed-shownProblems, 0) + max(im.told-shownProblems, 0); hidden > 0 {
		im.notef("and %d more like these", hidden)
	}
	defer im.notices(r.Notices)
	if im.json {
		return im.printJSON(r)
	}
	where := "for " + describePlace(im.scope)
	if len(im.owners) > 0 {
		where = "for " + count(len(im.owners), "owner, under its own ids", "owners, each under its own ids")
	} else if im.scope.App != "" {
		where = "into " + describePlace(im.scope)
	}
	if im.dryRun {
		im.printf("Read %d/%d memories, and stored nothing\n", r.Total-im.failed, r.Total)
		return nil
	}
	im.printf("Imported %d/%d memories %s\n", r.Imported, r.Total, where)
	for _, note := range []struct {
		n         int
		one, many string
	}{
		{r.Held, "was already held", "were already held"},
		{r.Updated, "was held, and is updated from the file", "were held, and are updated from the file"},
		{r.Outdated, "differs from the file, but is newer or protected here, and was left as it is", "differ from the file, but are newer or protected here, and were left as they are"},
		{r.Removed, "that is no longer in its rule file was removed", "that are no longer in their rule file were removed"},
		{r.Masked, "credential was masked before storing", "credentials were masked before storing"},
	} {
		if note.n > 0 {
			im.notef("%s.", count(note.n, note.one, note.many))
		}
	}
	return nil
}
