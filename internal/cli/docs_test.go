package cli

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/loci/loci/internal/locitest"
)

const repository = "../.."

var (
	shellWords = regexp.MustCompile(`"[^"]*"|'[^']*'|\S+`)
	shellRest  = regexp.MustCompile(` +[#<>&|].*|\)$`)
)

// checkCommand holds what follows "loci " in a line of shell to the real commands and flags.
func checkCommand(t *testing.T, where, line string) {
	root := (&app{stdout: io.Discard, stderr: io.Discard}).rootCommand()
	cmd, rest, err := root.Find(shellWords.FindAllString(shellRest.ReplaceAllString(line, ""), -1))
	if err == nil {
		err = cmd.ParseFlags(rest)
	}
	if err == nil {
		err = cmd.ValidateArgs(cmd.Flags().Args())
	}
	if err != nil || cmd == root {
		t.Errorf("%s: loci %s: %v", where, line, err)
	}
}

func TestTheManualsExamplesWorkAndItsLinksLead(t *testing.T) {
	blocks := regexp.MustCompile("(?ms)^```(sh|shell)\n(.*?)^```")
	commands := regexp.MustCompile(`(?m)(?:^|\| |\$\()loci (.*)`)
	links := regexp.MustCompile(`\]\(([^):#]+)(?:#[^)]*)?\)`)
	pages := append(locitest.Must(filepath.Glob(repository+"/*.md")), locitest.Must(filepath.Glob(repository+"/docs/*.md"))...)
	if len(pages) < 10 {
		t.Fatalf("found only %v", pages)
	}
	for _, page := range pages {
		t.Run(filepath.Base(page), func(t *testing.T) {
			text := string(locitest.Must(os.ReadFile(page)))
			for _, link := range links.FindAllStringSubmatch(text, -1) {
				if _, err := os.Stat(filepath.Join(filepath.Dir(page), link[1])); err != nil {
					t.Error(err)
				}
			}
			var script string
			for _, block := range blocks.FindAllStringSubmatch(text, -1) {
				for _, command := range commands.FindAllStringSubmatch(block[2], -1) {
					checkCommand(t, page, command[1])
				}
				if block[1] == "sh" {
					script += block[2]
				}
			}
			if script != "" && runtime.GOOS == "linux" {
				runInNewHome(t, script)
			}
		})
	}
}

func runInNewHome(t *testing.T, script string) {
	shell := exec.CommandContext(t.Context(), "sh", "-exc", script)
	shell.Dir = t.TempDir()
	if err := os.CopyFS(filepath.Join(shell.Dir, "examples"), os.DirFS(repository+"/examples")); err != nil {
		t.Fatal(err)
	}
	shell.Env = []string{"HOME=" + t.TempDir(), "USER=dana", "XDG_CACHE_HOME=" + locitest.Must(os.UserCacheDir()), "GORACE=atexit_sleep_ms=0"}
	for _, variable := range os.Environ() {
		if strings.HasPrefix(variable, "PATH=") || strings.HasPrefix(variable, "SSL_CERT_") || strings.HasPrefix(variable, "HF_ENDPOINT=") {
			shell.Env = append(shell.Env, variable)
		}
	}
	if output, err := shell.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}
