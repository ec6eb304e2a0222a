package config

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// load reads the settings with the given config.toml, and the given NAME=VALUE pairs for an environment.
func load(t *testing.T, file string, flags map[string]string, env ...string) (*Config, error) {
	t.Helper()
	values := map[string]string{"LOCI_HOME": t.TempDir()}
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		values[name] = value
	}
	if err := os.WriteFile(filepath.Join(values["LOCI_HOME"], FileName), []byte(file), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(flags, func(name string) string { return values[name] })
}

func TestFlagsWinOverTheEnvironmentWhichWinsOverTheFile(t *testing.T) {
	file := "\uFEFFmodel = 'file'\r\ntenant = 'file'\r\nuser_id = 42\r\nindex_cache = '64MiB'\r\ndb = 'other.db'\r\n"
	c, err := load(t, file, map[string]string{"model": "flag"}, "LOCI_MODEL=env", "LOCI_TENANT= env ", "LOCI_USER_ID=")
	if err != nil {
		t.Fatal(err)
	}
	if c.Model != "flag" || c.Tenant != "env" || c.UserID != "42" || c.IndexBytes != 64<<20 || c.DB != filepath.Join(c.Home, "other.db") {
		t.Errorf("got %+v", c)
	}
	if c, err = load(t, "", nil, "LOCI_DB=here.db"); err != nil || c.DB != "here.db" {
		t.Errorf("a path in the environment counts from the working directory: got %+v, %v", c, err)
	}
}

func TestBadSettingsAreNamedAndKeysAreNot(t *testing.T) {
	for _, test := range []struct{ file, env, want string }{
		{"colour = 'x'", "", `unknown setting "colour"`},
		{"[llm]\nkey = 'hunter2'", "", "llm must be one value"},
		{"model = 'x'\nllm_key = hunter2", "", "line 2"},
		{"timezone = 'Mars/Olympus'", "", `timezone in `},
		{"", "LOCI_TIMEZONE=CST8", `LOCI_TIMEZONE: unknown time zone "CST8"`},
		{"", "LOCI_LLM_URL=hunter2", "LOCI_LLM_URL: not a URL"},
		{"", "LOCI_URL=localhost:8765", "LOCI_URL: not a URL"},
		{"", "LOCI_INDEX_CACHE=512", "with its unit"},
		{"", "LOCI_USER_ID=*", "matches everyone"},
	} {
		_, err := load(t, test.file, nil, test.env)
		if err == nil || !strings.Contains(err.Error(), test.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q %q: got %v, want %q", test.file, test.env, err, test.want)
		}
	}
	if _, err := load(t, "", map[string]string{"db": ""}); err == nil {
		t.Error("an empty --db fell back on the default store")
	}
}

func TestValuesShowNoSecret(t *testing.T) {
	c, err := load(t, "api_key = 'hunter2'", nil, "LOCI_LLM_KEY=hunter2", "HF_TOKEN=hunter2", "LOCI_MODEL_KEY=hunter2",
		"LOCI_DB=postgres://app:hunter2@db/loci?password=hunter2", "LOCI_LLM_URL=https://hunter2@gateway/v1")
	if err != nil {
		t.Fatal(err)
	}
	if shown := fmt.Sprint(c.Values); strings.Contains(shown, "hunter2") || !strings.Contains(shown, "db/loci") {
		t.Error(shown)
	}
}

func TestHomeIsPrivateUnlessItIsShared(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("no file modes")
	}
	for holds, want := range map[string]os.FileMode{"": 0o700, FileName: 0o700, "thesis.txt": 0o755} {
		c := Config{Home: t.TempDir()}
		if err := os.Chmod(c.Home, 0o755); err != nil {
			t.Fatal(err)
		}
		if holds != "" {
			if err := os.WriteFile(filepath.Join(c.Home, holds), nil, 0o600); err != nil {
				t.Fatal(err)
			}
		}
		if err := c.MakeHome(); err != nil {
			t.Fatal(err)
		}
		if info, err := os.Stat(c.Home); err != nil || info.Mode().Perm() != want {
			t.Errorf("holding %q: got %v, %v", holds, info.Mode(), err)
		}
	}
}

func TestEverySettingIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../docs/settings.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range Table {
		if !strings.Contains(string(page), "`"+s.Env+"`") {
			t.Errorf("docs/settings.md lacks %s", s.Env)
		}
		if s.Secret && s.Flag != "" {
			t.Errorf("%s is a secret with a flag", s.Env)
		}
	}
}
