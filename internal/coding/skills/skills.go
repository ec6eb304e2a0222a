// Package skills holds the SKILL.md files that teach a coding agent loci's
// commands. They live inside the Claude Code plugin, so that the plugin and
// "loci install" ship the same text.
package skills

import (
	"bytes"
	"embed"
	"fmt"
	"path"
)

//go:embed plugin/skills
var files embed.FS

const (
	root = "plugin/skills"
	mark = "managed-by: loci"
)

// Skill is one skill as it is installed among the user's own.
type Skill struct {
	// Name is also the skill's folder. Outside the plugin nothing says whose a
	// skill is, so it starts with "loci".
	Name string
	Text []byte
}

// All returns every skill. Program is how a shell runs loci; if that is not
// plain "loci", each skill says so.
func All(program string) ([]Skill, error) {
	folders, err := files.ReadDir(root)
	if err != nil {
		return nil, err
	}
	var all []Skill
	for _, folder := range folders {
		name := folder.Name()
		text, err := files.ReadFile(path.Join(root, name, "SKILL.md"))
		if err != nil {
			return nil, err
		}
		if name != "loci" {
			text = bytes.Replace(text, []byte("name: "), []byte("name: loci-"), 1)
			name = "loci-" + name
		}
		if program != "loci" {
			text = fmt.Appendf(text, "\nThe program is not on PATH here. Start each of its commands with this instead:\n\n    %s\n", program)
		}
		all = append(all, Skill{name, text})
	}
	return all, nil
}

// Managed reports whether loci may replace or remove a SKILL.md. Users take one
// over by deleting its "managed-by" line.
func Managed(text []byte) bool { return bytes.Contains(text, []byte(mark)) }
