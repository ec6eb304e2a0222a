package workspace

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/loci/loci/internal/atomicfile"
	"github.com/loci/loci/internal/text"
	"github.com/loci/loci/memory"
)

// document is a Markdown file as lines, each with its ending.
type document struct {
	mark     string
	newline  string
	lines    []string
	headings []int  // the lines that are level-two headings, outside code fences
	fence    string // the code fence that the file leaves open, if any
}

func readDocument(path string) (d *document, found bool, err error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, os.ErrNotExist):
		return parseDocument(""), false, nil
	case err != nil:
		return nil, false, err
	case !info.Mode().IsRegular() || info.Size() > maxPolicyBytes:
		return nil, false, memory.Invalidf("%s is not a text file of at most 1 MB", path)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, false, err
	}
	content, err := text.Decode(data)
	if err != nil {
		return nil, false, memory.Invalidf("%s: %w", path, err)
	}
	d = parseDocument(content)
	if bytes.HasPrefix(data, []byte(byteOrderMark)) {
		d.mark = byteOrderMark
	}
	return d, true, nil
}

func parseDocument(content string) *document {
	d := &document{newline: "\n", lines: slices.Collect(strings.Lines(content))}
	switch {
	case strings.Contains(content, "\r\n"):
		d.newline = "\r\n"
	case strings.Contains(content, "\r") && !strings.Contains(content, "\n"):
		d.newline, d.lines = "\r", slices.DeleteFunc(strings.SplitAfter(content, "\r"), func(line string) bool { return line == "" })
	}
	d.index()
	return d
}

func (d *document) index() {
	d.headings, d.fence = nil, ""
	for i, line := range d.lines {
		switch line = strings.TrimSpace(line); {
		case d.fence != "":
			if strings.HasPrefix(line, d.fence) {
				d.fence = ""
			}
		case strings.HasPrefix(line, "~~~"), strings.HasPrefix(line, "```") && strings.Count(line, "```") == 1:
			d.fence = line[:3]
		case strings.HasPrefix(line, "##") && len(line) > 2 && line[2] != '#' && strings.TrimSpace(line[2:]) != line[2:]:
			d.headings = append(d.headings, i)
		}
	}
}

// section returns the lines under the first heading that begins with name, or 0, 0.
func (d *document) section(name string) (from, to int) {
	for n, i := range d.headings {
		title := strings.Join(strings.Fields(strings.ToLower(d.lines[i]))[1:], " ")
		if !strings.HasPrefix(title, strings.ToLower(name)) {
			continue
		}
		if n+1 < len(d.headings) {
			return i + 1, d.headings[n+1]
		}
		return i + 1, len(d.lines)
	}
	return 0, 0
}

// ensure is section, after adding its heading at the end if there is none.
func (d *document) ensure(name string) (from, to int) {
	if from, to = d.section(name); from > 0 {
		d.endLine(from - 1)
		return from, to
	}
	if d.fence != "" {
		d.endLine(len(d.lines) - 1)
		d.lines, d.fence = append(d.lines, d.fence+d.newline), ""
	}
	if last := len(d.lines) - 1; last >= 0 && strings.TrimSpace(d.lines[last]) != "" {
		d.endLine(last)
		d.lines = append(d.lines, d.newline)
	}
	d.lines = append(d.lines, "## "+name+d.newline)
	return len(d.lines), len(d.lines)
}

func (d *document) endLine(i int) {
	if strings.TrimRight(d.lines[i], "\r\n") == d.lines[i] {
		d.lines[i] += d.newline
	}
}

// prose joins a section into one line, without the lines that start with "#".
func (d *document) prose(name string) string {
	var words []string
	from, to := d.section(name)
	for _, line := range d.lines[from:to] {
		if !strings.HasPrefix(strings.TrimSpace(line), "#") {
			words = append(words, strings.Fields(line)...)
		}
	}
	return strings.Join(words, " ")
}

func (d *document) write(path string) error {
	return atomicfile.Write(path, []byte(d.mark+strings.Join(d.lines, "")), 0o644)
}
