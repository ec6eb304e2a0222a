package workspace

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const policyFile = `# Shop

## retention rules
# by type
- decision: forever
session_state: 45d  # short-lived
soon

## Instructions
Keep decisions,
  and why.
### ignored
` + "```\n## Agent Instructions\n```" + `

## Agent Instructions
Keep tool quirks.

## Instructions
Only the first counts.`

func TestPolicyReadsTheSameHoweverItIsSaved(t *testing.T) {
	s := newSandbox(t)
	s.git("shop", "init")
	s.write("loci.md", "## Instructions\nOutside the repository.")
	if p, err := s.resolve("shop/api").Policy(); err != nil || p.Found || p.Path != filepath.Join(s.dir("shop"), "loci.md") {
		t.Fatal(p, err)
	}
	for _, content := range []string{policyFile, byteOrderMark + strings.ReplaceAll(policyFile, "\n", "\r\n"), strings.ReplaceAll(policyFile, "\n", "\r")} {
		s.write("shop/mem0.md", content)
		p, err := s.resolve("shop/api").Policy()
		if err != nil || !maps.Equal(p.Retention, map[string]int{"decision": Forever, "session_state": 45}) || p.AgentInstructions != "Keep tool quirks." ||
			p.Instructions != "Keep decisions, and why. ``` ```" || len(p.Problems) != 1 || !strings.Contains(p.Problems[0], "mem0.md:7") {
			t.Errorf("got %+v, %v", p, err)
		}
	}
	s.write("shop/loci.md", "caf\xe9")
	if _, err := s.resolve("shop").Policy(); err == nil || !strings.Contains(err.Error(), "loci.md: line 1") {
		t.Errorf("got %v", err)
	}
}

func TestEditsLeaveTheRestAlone(t *testing.T) {
	s := newSandbox(t)
	saved := func(content string) string { return byteOrderMark + strings.ReplaceAll(content, "\n", "\r\n") }
	path := s.write("loci.md", saved(policyFile))
	s.must(SetSection(path, AgentInstructions, "One.\nTwo."))
	s.must(SetRetention(path, map[string]int{"session_state": 7, "decision": 0, "bug_fix": Forever}))
	if SetSection(path, Instructions, "a\n## Retention\nx: 1d") == nil || SetRetention(path, map[string]int{"a\nb": 1}) == nil {
		t.Error("an edit could reach outside its section")
	}
	want := strings.NewReplacer("Keep tool quirks.", "\nOne.\nTwo.", "45d", "7d", "- decision: forever\n", "", "soon\n", "soon\nbug_fix: forever\n").Replace(policyFile)
	if got, err := os.ReadFile(path); err != nil || string(got) != saved(want) {
		t.Errorf("got %q, %v", got, err)
	}

	path = filepath.Join(s.root, "new.md")
	s.must(SetSection(path, Instructions, "Gone soon."))
	s.must(SetRetention(path, map[string]int{"note": 3}))
	s.must(SetSection(path, Instructions, ""))
	if got, err := os.ReadFile(path); err != nil || string(got) != "## Retention\nnote: 3d\n" {
		t.Errorf("got %q, %v", got, err)
	}
}

func FuzzPolicy(f *testing.F) {
	for _, seed := range []string{policyFile, "", "## Retention", "```\nopen", "## Retention\n: 1d\nnote：2 天"} {
		f.Add(seed)
	}
	path := filepath.Join(f.TempDir(), "loci.md")
	f.Fuzz(func(t *testing.T, content string) {
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
		if SetRetention(path, map[string]int{"note": 3}) != nil {
			return
		}
		if p, err := ReadPolicy(path); err != nil || p.Retention["note"] != 3 {
			t.Fatalf("after an edit of %q: %+v, %v", content, p, err)
		}
	})
}
