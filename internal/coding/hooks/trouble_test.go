package hooks

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/loci/loci/memory"
)

func TestTroubleIsLoggedAndNeverShown(t *testing.T) {
	stuck := make(chan struct{})
	for name, c := range map[string]struct {
		event, stdin, want string
		open               func() error
	}{
		"unknown event": {event: "Nope", want: "unknown host or event"},
		"empty input":   {want: "EOF"},
		"not an object": {stdin: "[]", want: "JSON object"},
		"silent input":  {stdin: "…", want: "gave up"},
		"broken store":  {stdin: `{"prompt":"x"}`, want: "app:[REDACTED]@db", open: func() error { return errors.New("postgres://app:s3cretpass@db/x") }},
		"panic":         {stdin: `{"prompt":"x"}`, want: "panic: oops", open: func() error { panic("oops") }},
		"hanging store": {stdin: "\uFEFF" + `{"prompt":"x"}`, want: "gave up", open: func() error { <-stuck; return io.EOF }},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				stuck = make(chan struct{})
				defer close(stuck)
				setup := setupFor(t, func(context.Context, memory.Scope) (memory.Service, error) { return nil, c.open() })
				// The stream is never closed while the hook runs.
				stdin, writer := io.Pipe()
				defer writer.Close()
				go func() {
					if c.stdin == "" {
						writer.Close()
					} else if c.stdin != "…" {
						_, _ = io.WriteString(writer, c.stdin)
					}
				}()
				var out bytes.Buffer
				Run(t.Context(), setup, "claude", cmp.Or(c.event, "UserPromptSubmit"), stdin, &out)
				logged, _ := os.ReadFile(filepath.Join(setup.Home, LogName))
				expectSilence(t, out.String())
				expect(t, string(logged), c.want)
			})
		})
	}
}

func TestLogIsBounded(t *testing.T) {
	home := t.TempDir()
	for range 400 {
		Log(home, "x", errors.New(strings.Repeat("trouble ", 1000)))
	}
	files, _ := os.ReadDir(home)
	for _, file := range files {
		if info, _ := file.Info(); len(files) != 2 || info.Size() > maxLogBytes+16<<10 {
			t.Errorf("%d files, one of %d bytes", len(files), info.Size())
		}
	}
}

func TestDirectory(t *testing.T) {
	getenv := func(name string) string { return map[string]string{"CLAUDE_PROJECT_DIR": "/src/shop"}[name] }
	for _, c := range []struct {
		host string
		in   input
		want string
	}{
		{"claude", input{cwd: "/src/shop/vendor"}, "/src/shop"},
		{"claude", input{cwd: "/src/blog"}, "/src/blog"},
		{"codex", input{cwd: "/src/shop/vendor"}, "/src/shop/vendor"},
		{"cursor", input{cwd: "/home/ana/.cursor", root: "work"}, "work"},
	} {
		if got := c.in.directory(c.host, getenv); got != c.want {
			t.Errorf("%s in %s: got %s, want %s", c.host, c.in.cwd, got, c.want)
		}
	}
}

func TestFailures(t *testing.T) {
	for _, c := range []struct {
		in   input
		want string
	}{
		{input{output: "ok  \tshop\t0.1s\n0 errors"}, ""},
		{input{output: "Output: fine\nExit Code: 0"}, ""},
		{input{command: "cat old.log", output: "panic: nil map"}, ""},
		{input{output: "Error: stopped", interrupted: true}, ""},
		{input{command: "go test | tail", output: "--- FAIL: TestX\npanic: nil map\n"}, "panic: nil map"},
		{input{output: "Traceback (most recent call last):\n  File \"a.py\"\nKeyError: 'id'"}, "KeyError: 'id'"},
		{input{output: "\x1b[1;31merror[E0382]\x1b[0m: moved value"}, "error[E0382]: moved value"},
		{input{output: "Exit code 2\nbuilding\nno rule for target"}, "no rule for target"},
		{input{output: "编译失败：找不到模块\n完成", exitCode: 1}, "编译失败：找不到模块"},
	} {
		if got := c.in.failure(false); got != c.want {
			t.Errorf("%q: got %q, want %q", c.in.output, got, c.want)
		}
	}
}

func FuzzInput(f *testing.F) {
	f.Add(`{"prompt":"<private>x","tool_output":"{\"stdout\":\"Error: \u001b[\"}","tool_input":{"command":[1]}}`)
	f.Fuzz(func(t *testing.T, data string) {
		in, _ := readInput(strings.NewReader(data))
		if got := in.failure(true) + clean(in.prompt, 20); len(got) > 8000 {
			t.Errorf("%d bytes", len(got))
		}
		if got := cleanArguments(data, resultTokens); len(data) < 1000 && json.Valid([]byte(data)) && strings.HasPrefix(data, "{") && !json.Valid([]byte(got)) {
			t.Errorf("%q became %q", data, got)
		}
	})
}
