//go:build unix

package cli

import (
	"bufio"
	"bytes"
	"io"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/loci/loci/internal/locitest"
	"github.com/loci/loci/internal/rest/resttest"
)

// lociWith prepares the program with no settings but the given ones.
func lociWith(t *testing.T, env []string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), "loci", args...)
	inherited := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "LOCI_") || strings.HasPrefix(v, "MEM0_") })
	cmd.Dir, cmd.Env = t.TempDir(), slices.Concat(inherited, env, []string{"GORACE=atexit_sleep_ms=0"})
	return cmd
}

// startServer returns a server's URL, and a function that stops it and gives its output and its log.
func startServer(t *testing.T, env ...string) (url string, stop func() (stdout, log string)) {
	cmd := lociWith(t, env, "serve", "--listen", "127.0.0.1:0", "--json", "--log-requests")
	var stdout bytes.Buffer
	cmd.Stdout = &stdout
	log := bufio.NewReader(locitest.Must(cmd.StderrPipe()))
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	for seen := ""; url == ""; {
		line, err := log.ReadString('\n')
		if seen += line; err != nil {
			t.Fatalf("the server did not start: %v\n%s", cmd.Wait(), seen)
		}
		url = gjson.Get(line, "url").Str
	}
	return url, func() (string, string) {
		if err := cmd.Process.Signal(syscall.SIGTERM); err != nil {
			t.Fatal(err)
		}
		rest := locitest.Must(io.ReadAll(log))
		if err := cmd.Wait(); err != nil {
			t.Errorf("the server ended with %v\n%s", err, rest)
		}
		return stdout.String(), string(rest)
	}
}

func TestServe(t *testing.T) {
	home := "LOCI_HOME=" + t.TempDir()
	run := func(env []string, args ...string) string {
		t.Helper()
		out, err := lociWith(t, env, args...).CombinedOutput()
		if err != nil {
			t.Fatalf("loci %q: %v\n%s", args, err, out)
		}
		return string(out)
	}
	ping := func(url, key string) int {
		return resttest.Caller{URL: url, Secret: key}.Do(t, "GET /v1/ping/", "").Status
	}

	url, stop := startServer(t, home, "LOCI_API_KEY=from-the-environment")
	resttest.Caller{URL: url}.OK(t, "GET /healthz", "")
	remote := []string{"LOCI_HOME=" + t.TempDir(), "LOCI_PROJECT_ID=hives", "LOCI_URL=" + url, "LOCI_API_KEY=from-the-environment"}
	id := gjson.Get(run(remote, "add", "--json", "Keeps two beehives"), "results.0.id").Str
	if found := run(remote, "search", "bees") + run(remote, "get", id[:8]); strings.Count(found, "Keeps two beehives") != 2 {
		t.Errorf("through LOCI_URL: %s", found)
	}
	tools := resttest.Caller{URL: url, Secret: gjson.Get(run([]string{home}, "keys", "create", "--read-only", "--json"), "key").Str}
	call := func(tool, arguments string) gjson.Result {
		return tools.OK(t, "POST /mcp", `{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "`+tool+`", "arguments": `+arguments+`}}`,
			"Content-Type", "application/json", "Accept", "application/json, text/event-stream").Get("@this")
	}
	call("delete_memory", `{"memory_id": "`+id+`"}`)
	if got := call("get_memory", `{"memory_id": "`+id+`"}`); !strings.Contains(got.Raw, "Keeps two beehives") {
		t.Errorf("MCP with a read-only key: %s", got)
	}
	if stdout, log := stop(); stdout != "" || strings.Contains(log, "from-the-environment") || strings.Contains(log, "beehives") {
		t.Errorf("it printed %q and logged %s", stdout, log)
	}

	url, stop = startServer(t, home)
	if status := ping(url, "from-the-environment"); status != http.StatusUnauthorized {
		t.Errorf("LOCI_API_KEY outlived its setting: %d", status)
	}
	stdout, _ := stop()

	url, stop = startServer(t, home)
	if status := ping(url, gjson.Get(stdout, "key").Str); status != http.StatusOK {
		t.Errorf("the first key, from %q: %d", stdout, status)
	}
	if again, _ := stop(); again != "" {
		t.Errorf("the next start printed %q", again)
	}
}
