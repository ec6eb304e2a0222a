package cli

import (
	"regexp"
	"testing"

	"github.com/loci/loci/internal/coding/skills"
)

func TestSkillsAreWellFormedAndNameRealCommands(t *testing.T) {
	all, err := skills.All("loci")
	if err != nil || len(all) != 17 {
		t.Fatalf("%d skills: %v", len(all), err)
	}
	commands := regexp.MustCompile("(?m)(?:`|^ +)loci ([^`\n]+)")
	for _, skill := range all {
		// A colon or a hash would make the description something else in YAML.
		if !regexp.MustCompile(`^---\nname: ` + skill.Name + `\ndescription: [^\n:#]{40,1000}\n`).Match(skill.Text) {
			t.Errorf("%s: bad front matter", skill.Name)
		}
		lines := commands.FindAllStringSubmatch(string(skill.Text), -1)
		if len(lines) == 0 {
			t.Errorf("%s names no command", skill.Name)
		}
		for _, line := range lines {
			checkCommand(t, skill.Name, line[1])
		}
	}
}
