// Package install sets loci up in a coding agent's own settings, and takes it
// out again. It plans every change before it makes one, so that a file it
// cannot understand stops it with nothing touched.
package install

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/loci/loci/internal/atomicfile"
	"github.com/loci/loci/internal/coding/skills"
)

// Hosts names the coding agents that loci can be installed in.
var Hosts = []string{"claude", "codex", "cursor", "gemini", "opencode"}

// Machine is what an installation depends on.
type Machine struct {
	Home    string // the user's home folder
	Getenv  func(string) string
	Binary  string // the absolute path of loci
	OnPath  bool   // whether plain "loci" finds Binary
	Windows bool
	// Variables are loci's settings, for hosts that pass on only the ones named.
	Variables []string
}

// Change is one file to write or remove. A file that is absent has nil contents.
type Change struct {
	Path     string
	Old, New []byte
	Skill    bool
}

// Diff shows the change. It has no lines of context, because these files often
// hold other tools' keys.
func (c Change) Diff() (string, error) {
	before, after := string(c.Old), string(c.New)
	return udiff.ToUnified(c.Path, c.Path, before, udiff.Lines(before, after), 0)
}

// Plan is all that an install or uninstall would do.
type Plan struct {
	Changes []Change
	Notes   []string // what was left alone, and what the user must still do
}

// Install plans the setting up of the MCP server, hooks and skills in a host.
func Install(host string, m Machine) (Plan, error) { return plan(host, m, false) }

// Uninstall plans the removal of what [Install] set up, and of nothing else.
func Uninstall(host string, m Machine) (Plan, error) { return plan(host, m, true) }

func plan(host string, m Machine, removing bool) (Plan, error) {
	p := &planner{Machine: m, host: host, removing: removing}
	var err error
	switch host {
	case "claude":
		err = p.claude()
	case "codex":
		err = p.codex()
	case "cursor":
		err = p.cursor()
	case "gemini":
		err = p.gemini()
	case "opencode":
		err = p.opencode()
	default:
		err = fmt.Errorf("unknown host %q: use one of %s", host, strings.Join(Hosts, ", "))
	}
	if err != nil {
		return Plan{}, err
	}
	return p.Plan, nil
}

// Apply makes the changes, each file at one stroke.
func (p Plan) Apply() error {
	for _, c := range p.Changes {
		// A running host rewrites its settings when it likes.
		now, err := read(c.Path)
		if err != nil {
			return err
		}
		if !bytes.Equal(now, c.Old) {
			return fmt.Errorf("%s changed just now, so it was left alone: run the command again", c.Path)
		}
		if err := c.apply(); err != nil {
			return err
		}
	}
	return nil
}

func (c Change) apply() error {
	dir := filepath.Dir(c.Path)
	if c.New != nil {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
		return atomicfile.Write(c.Path, c.New, 0o600)
	}
	if err := os.Remove(c.Path); err != nil {
		return err
	}
	if info, err := os.Lstat(dir); c.Skill && err == nil && info.IsDir() {
		_ = os.Remove(dir) // fails, rightly, if the user has put files there
	}
	return nil
}

func read(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}

type planner struct {
	Machine
	Plan
	host     string
	removing bool
}

func (p *planner) note(format string, args ...any) {
	p.Notes = append(p.Notes, fmt.Sprintf(format, args...))
}

// edit plans a change to one of the host's own files.
func (p *planner) edit(path string, change func(old []byte) ([]byte, error)) error {
	old, err := read(path)
	if err != nil || old == nil && p.removing {
		return err
	}
	body, marked := bytes.CutPrefix(old, []byte(byteOrderMark))
	changed, err := change(body)
	if err != nil {
		return fmt.Errorf("%s: %w; nothing was changed, so correct that and run the command again", path, err)
	}
	if bytes.Equal(changed, body) {
		return nil
	}
	if info, err := os.Stat(path); err == nil && info.Mode().Perm()&0o222 == 0 {
		return fmt.Errorf("%s is read-only; nothing was changed, so make it writable and run the command again", path)
	}
	if marked {
		changed = append([]byte(byteOrderMark), changed...)
	}
	p.Changes = append(p.Changes, Change{Path: path, Old: old, New: append([]byte{}, changed...)})
	return nil
}

const byteOrderMark = "\uFEFF"

// own plans a file that is all loci's, unless the user has taken it over.
func (p *planner) own(c Change) (err error) {
	if c.Old, err = read(c.Path); err != nil {
		return err
	}
	if p.removing {
		c.New = nil
	}
	switch {
	case c.Old != nil && !skills.Managed(c.Old):
		p.note("%s is not managed by loci, and was left alone.", c.Path)
	case !bytes.Equal(c.Old, c.New):
		p.Changes = append(p.Changes, c)
	}
	return nil
}

func (p *planner) skills(hostDir string) error {
	program := "loci"
	if !p.OnPath {
		program = p.program()
	}
	all, err := skills.All(program)
	if err != nil {
		return err
	}
	for _, skill := range all {
		path := filepath.Join(hostDir, "skills", skill.Name, "SKILL.md")
		if err := p.own(Change{Path: path, New: skill.Text, Skill: true}); err != nil {
			return err
		}
	}
	return nil
}

// lineEnd returns the line ending that a file uses.
func lineEnd(data []byte) string {
	if bytes.Contains(data, []byte("\r\n")) {
		return "\r\n"
	}
	return "\n"
}
