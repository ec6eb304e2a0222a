package transfer

import (
	"cmp"
	"encoding/json"
	"path"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/loci/loci/memory"
)

// RuleFiles lists where coding agents keep their instructions, from a project's
// root, by the agent's name.
var RuleFiles = []struct {
	Tool     string
	Patterns []string
}{
	{"cursor", []string{".cursorrules", ".cursor/rules/*.mdc", ".cursor/rules/*.md"}},
	{"copilot", []string{".github/copilot-instructions.md", ".github/instructions/*.md"}},
	{"cline", []string{"memory-bank/*.md", ".clinerules", ".clinerules/*.md"}},
	{"continue", []string{".continue/rules.md", ".continue/rules/*.md"}},
	{"windsurf", []string{".windsurfrules", ".windsurf/rules/*.md"}},
	{"agents", []string{"AGENTS.md", "CLAUDE.md", "GEMINI.md"}},
}

// ruleSource returns the metadata "source" for a rule file, or "" if the path is not one's.
func ruleSource(name string) string {
	parts := strings.Split(filepath.ToSlash(name), "/")
	for _, tool := range RuleFiles {
		for _, pattern := range tool.Patterns {
			tail := parts[max(len(parts)-strings.Count(pattern, "/")-1, 0):]
			if matched, _ := path.Match(pattern, path.Join(tail...)); matched {
				return tool.Tool + "-import"
			}
		}
	}
	return ""
}

// Origin returns the metadata that marks the memories from a [Rules] or [Notes]
// file, so that those of an earlier version of it can be found.
func (f *File) Origin() memory.Metadata {
	source := cmp.Or(ruleSource(f.Name), "rules-import")
	if f.Format == Notes {
		source = "memory-md-import"
	}
	return memory.Metadata{"source": source, "file": filepath.ToSlash(f.Name)}
}

// readRules makes a memory of each section of a rule file, or each item of a file of notes.
func (f *File) readRules(in *lines, emit func(Entry) bool) error {
	var all []string
	size := 0
	for line, ok := in.next(); ok; line, ok = in.next() {
		if size += len(line) + 1; size > maxRuleBytes {
			return memory.Errorf(memory.ErrTooLarge, "a rule file may be up to %d MiB: split it", maxRuleBytes>>20)
		}
		all = append(all, line)
	}
	if err := in.err(); err != nil {
		return err
	}
	at, appliesTo := frontMatter(all)
	var chunk []string
	var fence fence
	said := false // the chunk holds more than headings
	first := 0
	flush := func() bool {
		e := Entry{Line: first}
		e.Text, e.Metadata = strings.TrimSpace(strings.Join(chunk, "\n")), f.Origin()
		if e.Metadata["type"] = "project_profile"; f.Format == Notes {
			e.Text = withoutBullet(e.Text)
			e.Metadata["type"], e.Metadata["confidence"] = "task_learning", json.Number("0.8")
		}
		if appliesTo != "" {
			e.Metadata["applies_to"] = appliesTo
		}
		keep := said
		chunk, said = nil, false
		return !keep || emit(e)
	}
	for ; at < len(all); at++ {
		line := all[at]
		fenced := fence.covers(line)
		heading, rule := !fenced && isHeading(line), !fenced && isDelimiter(line)
		cut := rule || heading && strings.HasPrefix(line, "## ")
		if f.Format == Notes { // an indented line or a block of code belongs to the item above
			cut = !fenced && line != "" && !unicode.IsSpace(rune(line[0]))
		}
		if cut && said && !flush() {
			return nil
		}
		if rule || heading && f.Format == Notes || len(chunk) == 0 && trim(line) == "" {
			continue
		}
		if len(chunk) == 0 {
			first = at + 1
		}
		chunk = append(chunk, line)
		said = said || !heading && strings.ContainsFunc(line, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) })
	}
	said = said || f.Format == Rules && len(chunk) > 0 // a heading with nothing under it may be the rule
	flush()
	return nil
}

const maxRuleBytes = 16 << 20

// frontMatter returns how many lines a rule file's settings take, and which files they apply it to.
func frontMatter(lines []string) (size int, appliesTo string) {
	if len(lines) == 0 || !isDelimiter(lines[0]) {
		return 0, ""
	}
	for i, line := range lines[1:] {
		if isDelimiter(line) {
			h := parseHeader(strings.Join(lines[1:i+1], "\n"))
			if len(h.values) == 0 {
				break
			}
			return i + 2, unquote(cmp.Or(h.values["globs"], h.values["applyto"], h.values["paths"]))
		}
	}
	return 0, ""
}

func isHeading(line string) bool {
	rest := strings.TrimLeft(line, "#")
	return rest != line && (rest == "" || rest[0] == ' ')
}

func withoutBullet(item string) string {
	for _, bullet := range []string{"- ", "* ", "+ "} {
		if rest, ok := strings.CutPrefix(item, bullet); ok {
			return strings.TrimSpace(rest)
		}
	}
	return item
}

// fence is the mark that opened the block of code being read, if any.
type fence string

// covers reports whether a line is code, or one of the marks around it.
func (f *fence) covers(line string) bool {
	line = strings.TrimSpace(line)
	if *f != "" {
		if strings.HasPrefix(line, string(*f)) && strings.Trim(line, string(*f)) == "" {
			*f = ""
		}
		return true
	}
	if strings.HasPrefix(line, "```") || strings.HasPrefix(line, "~~~") {
		if info := strings.TrimLeft(line, line[:1]); !strings.Contains(info, "`") {
			*f = fence(line[:len(line)-len(info)])
		}
	}
	return *f != ""
}
