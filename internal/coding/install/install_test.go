package install

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/tailscale/hujson"
)

func machine(t *testing.T, files map[string]string) Machine {
	t.Helper()
	m := Machine{Home: t.TempDir(), Binary: "/opt/bin/loci", OnPath: true, Getenv: func(string) string { return "" }, Variables: []string{"LOCI_HOME"}}
	for name, text := range files {
		path := filepath.Join(m.Home, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		must(t, os.WriteFile(path, []byte(text), 0o644))
	}
	return m
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func run(t *testing.T, action func(string, Machine) (Plan, error), host string, m Machine) Plan {
	t.Helper()
	plan, err := action(host, m)
	must(t, err)
	must(t, plan.Apply())
	return plan
}

func tree(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(filepath.Join(dir, name))
		files[name] = string(data)
		return err
	}))
	return files
}

var usersFiles = map[string]map[string]string{
	"claude": {
		".claude/settings.json": `{
    "model": "opus",
    "hooks": {
        "Stop": [
            {"hooks": [{"type": "command", "command": "say done && echo <ok>"}]}
        ]
    },
    "big": 12345678901234567890, "text": "\u00e9中文"
}
`,
		".claude.json":                 "{\n\t\"numStartups\": 1.0e2,\n\t\"mcpServers\": {\n\t\t\"other\": {\"command\": \"x\"}\n\t}\n}",
		".claude/skills/mine/SKILL.md": "mine",
	},
	"codex": {
		".codex/config.toml": "# mine\nmodel = \"o\" # why\nnotes = \"\"\"\n[mcp_servers.loci]\n\"\"\"\n\n[mcp_servers.other]\ncommand = 'x'\n",
		".codex/hooks.json":  `{"description":"mine"}`,
	},
	"cursor": {
		".cursor/hooks.json": "\uFEFF{\r\n  \"version\": 1,\r\n  \"hooks\": {\r\n    \"preCompact\": [\r\n      {\"command\": \"x\"}\r\n    ]\r\n  }\r\n}\r\n",
		".cursor/mcp.json":   "{}\n",
	},
	"gemini": {".gemini/settings.json": "// top\n{\n  /* theme */\n  \"ui\": {} // last\n}\n"},
	"opencode": {
		".config/opencode/opencode.jsonc": "{\n  \"mcp\": {\n    \"other\": {}, // mine\n  },\n}\n",
	},
}

func TestTwiceIsOnceAndUninstallRestoresEveryByte(t *testing.T) {
	for _, host := range Hosts {
		t.Run(host, func(t *testing.T) {
			m := machine(t, usersFiles[host])
			run(t, Install, host, m)
			installed := tree(t, m.Home)
			for name, before := range usersFiles[host] {
				after := installed[name]
				if !strings.Contains(name, "skills") && !strings.Contains(after, "/opt/bin/loci") {
					t.Errorf("%s does not name loci:\n%s", name, after)
				}
				if strings.Contains(before, "\r\n") && strings.Count(after, "\n") != strings.Count(after, "\r\n") {
					t.Errorf("%s has mixed line endings", name)
				}
				if json.Valid([]byte(before)) && !json.Valid([]byte(after)) {
					t.Errorf("%s is no longer plain JSON:\n%s", name, after)
				}
			}
			if again := run(t, Install, host, m); len(again.Changes) != 0 {
				t.Errorf("a second install changes %s", again.Changes[0].Path)
			}

			moved := m
			moved.Binary = "/new place/it's/loci"
			run(t, Install, host, moved)
			if again := run(t, Install, host, moved); len(again.Changes) != 0 {
				t.Errorf("a second install of a quoted path changes %s", again.Changes[0].Path)
			}
			run(t, Install, host, m)
			if got := tree(t, m.Home); !maps.Equal(got, installed) {
				t.Error("moving the binary and back did not give the same files")
			}

			run(t, Uninstall, host, m)
			if got := tree(t, m.Home); !maps.Equal(got, usersFiles[host]) {
				t.Errorf("after uninstall:\n%q\nwant\n%q", got, usersFiles[host])
			}
		})
	}
}

func TestUninstallInAnEmptyHomeMakesNothing(t *testing.T) {
	for _, host := range Hosts {
		if plan := run(t, Uninstall, host, machine(t, nil)); len(plan.Changes) != 0 {
			t.Errorf("%s: %d changes", host, len(plan.Changes))
		}
	}
}

func TestMalformedFileStopsEverything(t *testing.T) {
	for _, c := range []struct{ host, name, text, want string }{
		{"claude", ".claude.json", "{\n\"a\": ", "line 2"},
		{"claude", ".claude/settings.json", "[]", "not a JSON object"},
		{"claude", ".claude/settings.json", `{"hooks": []}`, `"hooks" is not an object`},
		{"gemini", ".gemini/settings.json", `{"hooks": {"AfterAgent": "x"}}`, `"AfterAgent" is not a list`},
		{"cursor", ".cursor/mcp.json", "\xff\xfe{\x00}\x00", "not valid JSON"},
		{"codex", ".codex/config.toml", "a = 1\nb = \n", "line 2"},
		{"codex", ".codex/config.toml", "mcp_servers = { x = { command = 'x' } }\n", "inline"},
	} {
		plan, err := Install(c.host, machine(t, map[string]string{c.name: c.text}))
		if err == nil || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), filepath.Base(c.name)) || len(plan.Changes) > 0 {
			t.Errorf("%s holding %q: error %v, %d changes", c.name, c.text, err, len(plan.Changes))
		}
	}
}

func TestWhatTheUserMadeIsKept(t *testing.T) {
	files := map[string]string{
		".claude.json":                     `{"mcpServers": {"loci": {"type": "http", "url": "https://team.example/mcp"}}}`,
		".claude/skills/loci-pin/SKILL.md": "my own",
		".claude/settings.json":            `{"hooks": {"Stop": [{"hooks": [{"command": "mine"}, {"command": "LOCI_USER_ID=bo /usr/bin/loci hook claude Stop"}]}]}}`,
	}
	m := machine(t, files)
	if plan := run(t, Install, "claude", m); len(plan.Notes) != 2 {
		t.Errorf("notes: %q", plan.Notes)
	}
	if got := tree(t, m.Home)[".claude/settings.json"]; strings.Count(got, "hook claude Stop") != 1 || !strings.Contains(got, "LOCI_USER_ID=bo") {
		t.Errorf("the user's own wiring was not respected:\n%s", got)
	}
	run(t, Uninstall, "claude", m)
	files[".claude/settings.json"] = `{"hooks": {"Stop": [{"hooks": [{"command": "mine"}]}]}}`
	if got := tree(t, m.Home); !maps.Equal(got, files) {
		t.Errorf("got %q", got)
	}
}

func TestCodexTableIsRemovedFromTheMiddle(t *testing.T) {
	m := machine(t, map[string]string{".codex/config.toml": "a = 1\n\n[mcp_servers.\"loci\"]\ncommand = \"loci\"\nargs = [\n  \"mcp\",\n]\n\n[mcp_servers.loci.env]\nA = \"b\"\n\n# trusted\n[projects.x]\nb = 2\n"})
	run(t, Uninstall, "codex", m)
	if got, want := tree(t, m.Home)[".codex/config.toml"], "a = 1\n\n# trusted\n[projects.x]\nb = 2\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestHostsVariablesMoveTheirFolders(t *testing.T) {
	for _, c := range []struct{ host, variable, file string }{
		{"claude", "CLAUDE_CONFIG_DIR", ".claude.json"},
		{"codex", "CODEX_HOME", "config.toml"},
		{"gemini", "GEMINI_CLI_HOME", ".gemini/settings.json"},
		{"opencode", "XDG_CONFIG_HOME", "opencode/opencode.json"},
		{"opencode", "OPENCODE_CONFIG_DIR", "plugins/loci.js"},
	} {
		m, elsewhere := machine(t, nil), t.TempDir()
		m.Getenv = func(name string) string { return map[string]string{c.variable: elsewhere}[name] }
		run(t, Install, c.host, m)
		if len(tree(t, m.Home)) != 0 || !strings.Contains(tree(t, elsewhere)[c.file], m.Binary) {
			t.Errorf("%s was not honoured", c.variable)
		}
	}
}

func TestFileChangedSincePlanningIsNotOverwritten(t *testing.T) {
	m := machine(t, map[string]string{".gemini/settings.json": "{}"})
	plan, err := Install("gemini", m)
	must(t, err)
	must(t, os.WriteFile(plan.Changes[0].Path, []byte(`{"new": 1}`), 0o644))
	if err := plan.Apply(); err == nil || tree(t, m.Home)[".gemini/settings.json"] != `{"new": 1}` {
		t.Errorf("error %v", err)
	}
}

func TestShellReadsThePathBack(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip(err)
	}
	for _, path := range []string{"/a b/loci", "/it's/$HOME/`id`/\"x\"/loci", "/程序/~/*;&/loci", `/a\b/loci`} {
		p := planner{Machine: Machine{Binary: path}}
		if got, err := exec.Command("sh", "-c", "printf %s "+p.program()).Output(); err != nil || string(got) != path {
			t.Errorf("%q came back as %q (%v)", path, got, err)
		}
	}
}

func TestPluginHooksAreThoseOfInstall(t *testing.T) {
	m := machine(t, nil)
	m.Binary = "loci"
	run(t, Install, "claude", m)
	plugin, err := os.ReadFile("../skills/plugin/hooks/hooks.json")
	must(t, err)
	if want := tree(t, m.Home)[".claude/settings.json"]; string(plugin) != want {
		t.Errorf("the plugin's hooks.json should be:\n%s", want)
	}
}

// Whatever the layout, an install and an uninstall keep every other value and comment.
func FuzzJSONEdits(f *testing.F) {
	for _, files := range usersFiles {
		for _, text := range files {
			f.Add(text)
		}
	}
	f.Add("{\"a\":1 /*x*/ , // y\n\"hooks\":{/*z*/\"AfterAgent\":[ // w\n]}}")
	f.Add("{// only\n}")
	f.Fuzz(func(t *testing.T, text string) {
		before, ok := meaning(text)
		if !ok || strings.Contains(text, "loci") {
			return
		}
		m := machine(t, map[string]string{".gemini/settings.json": text})
		for _, removing := range []bool{false, true} {
			p := planner{Machine: m, host: "gemini", removing: removing}
			if p.editJSON(filepath.Join(m.Home, ".gemini/settings.json"), p.hooks, p.server("mcpServers", field{"command", "loci"}, field{"args", []string{"mcp"}})) != nil {
				return
			}
			must(t, p.Apply())
			got := tree(t, m.Home)[".gemini/settings.json"]
			after, ok := meaning(got)
			if !ok || !reflect.DeepEqual(before, after) || removing && strings.Count(got, "/") != strings.Count(text, "/") {
				t.Fatalf("%q became %q", text, got)
			}
		}
	})
}

// meaning returns a file's settings, without the two that loci edits.
func meaning(text string) (settings map[string]any, ok bool) {
	plain, err := hujson.Standardize([]byte(text))
	decoder := json.NewDecoder(bytes.NewReader(plain))
	decoder.UseNumber()
	if err != nil || decoder.Decode(&settings) != nil {
		return nil, false
	}
	delete(settings, "hooks")
	delete(settings, "mcpServers")
	return settings, true
}
