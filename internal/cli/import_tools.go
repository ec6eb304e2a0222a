package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/loci/loci/internal/coding/transcript"
	"github.com/loci/loci/internal/text"
	"github.com/loci/loci/internal/transfer"
	"github.com/loci/loci/memory"
)

// The values of --from besides the names of tools.
const (
	fromRules       = "rules"
	fromMemory      = "claude-memory"
	fromTranscripts = "claude-transcripts"
)

func importSources() []string {
	var names []string
	for _, tool := range transfer.RuleFiles {
		names = append(names, tool.Tool)
	}
	return append(names, fromRules, fromMemory, fromTranscripts)
}

// find returns the files that --from means or, without it, the exports in this directory.
func (im *importer) find(from string) ([]string, error) {
	if from == "" {
		return findFiles(".", []string{"*mem0-export*.md"}, "name the file to import, or see `loci import --help`")
	}
	if !slices.Contains(importSources(), from) {
		return nil, fmt.Errorf("unknown --from %q: use one of %s", from, strings.Join(importSources(), ", "))
	}
	place, err := im.workspace("")
	if err != nil {
		return nil, err
	}
	const hint = "if the files are elsewhere, name them"
	if from == fromMemory || from == fromTranscripts {
		home, _ := os.UserHomeDir() // with none, nothing is found
		projects := filepath.Join(cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), filepath.Join(home, ".claude")), "projects")
		var patterns []string
		for _, dir := range slices.Compact([]string{place.MainRoot, place.Root, place.Dir}) {
			if from == fromMemory {
				patterns = append(patterns, claudeKey(dir)+"/memory/MEMORY.md")
			} else {
				patterns = append(patterns, claudeKey(dir)+"/*.jsonl")
			}
		}
		im.searching = true
		return findFiles(projects, patterns, hint)
	}
	var patterns []string
	for _, tool := range transfer.RuleFiles {
		if from == tool.Tool || from == fromRules {
			patterns = append(patterns, tool.Patterns...)
		}
	}
	return findFiles(place.Root, patterns, hint)
}

// claudeKey returns the name under which Claude Code files a directory's sessions.
func claudeKey(dir string) string {
	return strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' {
			return r
		}
		return '-'
	}, dir)
}

// findFiles returns the files under dir that match. It passes over symbolic
// links: a cloned repository could point one at any file of the user's.
func findFiles(dir string, patterns []string, hint string) (files []string, err error) {
	for _, pattern := range patterns {
		matches, err := fs.Glob(os.DirFS(dir), pattern)
		if err != nil {
			return nil, err
		}
		for _, match := range matches {
			path := filepath.Join(dir, match)
			if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() {
				files = append(files, path)
			}
		}
	}
	if len(files) == 0 {
		if dir == "." {
			dir = "this directory"
		}
		return nil, fmt.Errorf("found no %s in %s: %s", strings.Join(patterns, " or "), dir, hint)
	}
	return files, nil
}

// fileUnder renames a rule file to its path from the project's root, so that
// its sections are found again from any folder or worktree. With no project, only
// the whole path tells one repository's rules from another's.
func (im *importer) fileUnder(file *transfer.File, path string) {
	place, err := im.workspace("")
	if err != nil || path == "-" {
		return // the name as given serves
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(place.Dir, path)
	}
	if inside, err := filepath.Rel(place.Root, path); err == nil && filepath.IsLocal(inside) && im.scope.App != "" {
		file.Name = inside
	} else if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(path, home+string(filepath.Separator)) {
		file.Name = "~" + strings.TrimPrefix(path, home)
	} else {
		file.Name = path
	}
}

// removeOldSections erases what an earlier version of a rule file left, unless
// someone has since edited or pinned it.
func (im *importer) removeOldSections(ctx context.Context, origin memory.Metadata, sections []transfer.Entry) error {
	current := map[[2]any]bool{}
	for _, section := range sections {
		masked, _ := text.Mask(section.Text)
		current[[2]any{section.Text, section.Metadata["applies_to"]}] = true
		current[[2]any{masked, section.Metadata["applies_to"]}] = true
	}
	held, err := listAll(ctx, im.service, memory.ListRequest{Filter: memory.Filter{"metadata": map[string]any(origin)}, ShowExpired: true})
	if err != nil {
		return err
	}
	for _, m := range held.Memories {
		if m.Owner != im.scope.Owner() || m.UpdatedAt.After(m.StoredAt) || m.Pinned || current[[2]any{m.Text, asText(m.Metadata["applies_to"])}] {
			continue
		}
		if _, err := im.service.Delete(ctx, m.ID, memory.DeleteOptions{}); err != nil {
			return err
		}
		im.report.Removed++
	}
	return nil
}

// asText returns a value of metadata if it is a string, and so can key a map, and otherwise nil.
func asText(value any) any {
	if s, ok := value.(string); ok {
		return s
	}
	return nil
}

// transcript adds a coding agent's past session as a hook would have captured
// it, so that the two never store a turn twice.
func (im *importer) transcript(ctx context.Context, path string, source io.Reader) error {
	data, err := io.ReadAll(io.LimitReader(source, maxFileBytes+1))
	if err != nil {
		return err
	}
	if len(data) > maxFileBytes {
		return memory.Invalidf("%s is over the limit of %d MiB", path, maxFileBytes>>20)
	}
	session, err := transcript.File(inputName(path), data, im.loaded.Zone, false)
	if err != nil && im.searching { // many sessions end before anything is said
		im.notef("Note: passed over: %v", err)
		return nil
	} else if err != nil {
		return err
	}
	im.notices(session.Notices)
	if im.dryRun {
		im.report.Total += len(session.Messages)
		return nil
	}
	req := memory.AddRequest{
		Messages: session.Messages, Raw: true, Type: memory.Episodic, Captured: true, Timezone: im.timezone(),
		Metadata: memory.Metadata{"type": "auto_capture", "source": "transcript-import"},
	}
	if im.scope.Run == "" {
		req.Owner.Run = cmp.Or(transcript.Session(data), strings.TrimSuffix(filepath.Base(path), ".jsonl"))
	}
	event, err := im.addInParts(ctx, im.service, req, inputName(path))
	for _, result := range event.Results {
		if im.report.Total++; result.Action == memory.None {
			im.report.Held++
		} else {
			im.report.Imported++
		}
	}
	im.report.Masked += event.Masked
	return err
}
