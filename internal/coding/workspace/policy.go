package workspace

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/loci/loci/memory"
)

// The sections of a policy file.
const (
	Retention         = "Retention"
	Instructions      = "Instructions"
	AgentInstructions = "Agent Instructions"
)

// Forever is the retention of what is never erased.
const Forever = -1

const (
	maxPolicyBytes = 1 << 20
	maxDays        = 36_500
	byteOrderMark  = "\uFEFF"
)

// Policy is a project's loci.md, or its mem0.md.
type Policy struct {
	// Path is the file that was read or, if Found is false, the one to create.
	Path  string
	Found bool
	// Instructions and AgentInstructions guide extraction. Each is one line.
	Instructions      string
	AgentInstructions string
	// Retention gives days, or Forever, by type of memory in lower case.
	Retention map[string]int
	// Problems names each line that was not understood, for the caller to show.
	Problems []string
}

// Policy reads the nearest loci.md or mem0.md between the directory and the top of its work tree.
func (w Workspace) Policy() (Policy, error) {
	for _, dir := range upTo(w.Dir, w.Root) {
		for _, name := range []string{"loci.md", "mem0.md"} {
			if p, err := ReadPolicy(filepath.Join(dir, name)); err != nil || p.Found {
				return p, err
			}
		}
	}
	return Policy{Path: filepath.Join(w.Root, "loci.md")}, nil
}

// ReadPolicy reads one policy file. A file that is not there is an empty policy.
func ReadPolicy(path string) (Policy, error) {
	d, found, err := readDocument(path)
	if err != nil || !found {
		return Policy{Path: path}, err
	}
	p := Policy{Path: path, Found: true, Instructions: d.prose(Instructions), AgentInstructions: d.prose(AgentInstructions), Retention: map[string]int{}}
	from, to := d.section(Retention)
	for i := from; i < to; i++ {
		kind, period := splitRule(d.lines[i])
		if kind == "" {
			continue
		}
		if days, err := ParseDays(period); err != nil {
			p.Problems = append(p.Problems, fmt.Sprintf("%s:%d: not a rule such as `decision: 90d` or `decision: forever`", path, i+1))
		} else {
			p.Retention[kind] = days
		}
	}
	return p, nil
}

// splitRule reads "- type: 45d # comment". The kind is "" for a line with no rule on it.
func splitRule(line string) (kind, period string) {
	line, _, _ = strings.Cut(line, "#")
	kind, period, _ = strings.Cut(strings.Replace(line, "：", ":", 1), ":")
	return strings.ToLower(strings.Trim(kind, "-*+`~ \t\r\n")), strings.Trim(period, "*` \t\r\n")
}

// ParseDays reads a retention period: 45d, 45 days or forever.
func ParseDays(period string) (int, error) {
	period = strings.ToLower(strings.TrimSpace(period))
	if period == "forever" {
		return Forever, nil
	}
	for _, unit := range []string{"d", "day", "days", "天"} {
		count, found := strings.CutSuffix(period, unit)
		if days, err := strconv.Atoi(strings.TrimSpace(count)); found && err == nil && days >= 1 && days <= maxDays {
			return days, nil
		}
	}
	return 0, memory.Invalidf("%q is not a retention period: write 1d to %dd, or forever", period, maxDays)
}

// SetSection replaces the text of one section, adding the section or the file if need be.
// An empty body removes the section. The rest of the file stays byte for byte.
func SetSection(path, name, body string) error {
	body = strings.TrimSpace(strings.ReplaceAll(body, "\r\n", "\n"))
	if probe := parseDocument(body + "\n## end\n"); !slices.Equal(probe.headings, []int{len(probe.lines) - 1}) {
		return memory.Invalidf("the text of %s cannot hold a line that starts with \"## \", or an unclosed code fence", name)
	}
	d, _, err := readDocument(path)
	if err != nil {
		return err
	}
	from, to := d.section(name)
	switch {
	case body == "" && from == 0:
		return nil
	case body == "":
		d.lines = slices.Delete(d.lines, from-1, to)
	default:
		from, to = d.ensure(name)
		lines := []string{d.newline, strings.ReplaceAll(body+"\n", "\n", d.newline)}
		if to < len(d.lines) {
			lines = append(lines, d.newline)
		}
		d.lines = slices.Replace(d.lines, from, to, lines...)
	}
	return d.write(path)
}

// SetRetention sets the days, or Forever, for each given type, and removes the rule of a
// type given 0. Other rules and comments stay.
func SetRetention(path string, rules map[string]int) error {
	d, _, err := readDocument(path)
	if err != nil {
		return err
	}
	for _, given := range slices.Sorted(maps.Keys(rules)) {
		days, period := rules[given], "forever"
		if days != Forever {
			period = strconv.Itoa(days) + "d"
		}
		kind, _ := splitRule(given)
		if kind == "" || kind != strings.ToLower(given) || strings.ContainsAny(kind, "\r\n") {
			return memory.Invalidf("%q is not the name of a type of memory", given)
		}
		if _, err := ParseDays(period); err != nil && days != 0 {
			return err
		}
		d.setRule(kind, period, days == 0)
	}
	return d.write(path)
}

func (d *document) setRule(kind, period string, remove bool) {
	from, to := d.section(Retention)
	found := false
	for i := from; i < to; i++ {
		if have, old := splitRule(d.lines[i]); have == kind && old != "" {
			at := strings.IndexAny(d.lines[i], ":：")
			d.lines[i], found = d.lines[i][:at]+strings.Replace(d.lines[i][at:], old, period, 1), true
			if remove {
				d.lines[i] = ""
			}
		}
	}
	if found || remove {
		return
	}
	from, to = d.ensure(Retention)
	for to > from && strings.TrimSpace(d.lines[to-1]) == "" {
		to--
	}
	d.endLine(to - 1)
	d.lines = slices.Insert(d.lines, to, kind+": "+period+d.newline)
	d.index()
}
