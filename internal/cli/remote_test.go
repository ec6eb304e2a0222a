//go:build unix

package cli

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/loci/loci/internal/locitest"
)

func TestExportAndImportThroughAServer(t *testing.T) {
	common := []string{"LOCI_MODEL=none", "LOCI_USER_ID=dana", "LOCI_PROJECT_ID=shop"}
	with := func(more ...string) []string {
		return slices.Concat(common, []string{"LOCI_HOME=" + t.TempDir()}, more)
	}
	try := func(env []string, args ...string) (stdout, stderr string, err error) {
		var notes bytes.Buffer
		cmd := lociWith(t, env, args...)
		cmd.Stderr = &notes
		out, err := cmd.Output()
		return string(out), notes.String(), err
	}
	run := func(env []string, want string, args ...string) string {
		t.Helper()
		out, notes, err := try(env, args...)
		if err != nil || !strings.Contains(out, want) {
			t.Fatalf("loci %q: %v, want %q\n%s%s", args, err, want, out, notes)
		}
		return out
	}
	local, server := with(), with("LOCI_API_KEY=from-the-environment")
	url, stop := startServer(t, server...)
	defer stop()
	holder := func(args ...string) []string {
		return with("LOCI_URL="+url, "LOCI_API_KEY="+gjson.Get(run(server, "key", append([]string{"keys", "create", "--json"}, args...)...), "key").Str)
	}
	admin, dana, reader := holder(), holder("--user", "dana"), holder("--read-only")

	old := gjson.Get(run(local, "", "add", "--json", "Uses MySQL\n---\nnote: yes", "--meta", "ticket=9007199254740993"), "results.0.id").Str
	run(local, "", "add", "Uses PostgreSQL", "--supersedes", old)
	run(local, "", "add", "--file", locitest.Must(filepath.Abs("../../examples/chat.json")))
	run(local, "", "add", "--user", "bo", "Bo's own")
	dir := t.TempDir()
	project, tenant := filepath.Join(dir, "shop.md"), filepath.Join(dir, "tenant.jsonl")
	run(local, "Exported", "export", "--full", "--output", project)
	run(local, "Exported", "export", "--all", "--output", tenant)

	if _, notes, err := try(reader, "import", project); err == nil || !strings.Contains(notes, "read-only") {
		t.Errorf("an import with a read-only key: %v, %s", err, notes)
	}
	run(dana, "memories into project shop", "import", project)
	run(dana, "Imported 0/", "import", project)
	if got, want := run(reader, "", "export", "--full", "--output", "-"), string(locitest.Must(os.ReadFile(project))); got != want {
		t.Errorf("the project came back as\n%s\nwant\n%s", got, want)
	}

	if out, notes, err := try(dana, "import", tenant); err == nil || !strings.Contains(out, "Imported 0/") || !strings.Contains(notes, "outside the caller's scope") {
		t.Errorf("another user's record with a bound key: %v, %s%s", err, out, notes)
	}
	run(admin, "Imported 1/", "import", tenant)
	if got, want := run(admin, "", "export", "--all", "--output", "-"), string(locitest.Must(os.ReadFile(tenant))); got != want {
		t.Errorf("the tenant came back as\n%s\nwant\n%s", got, want)
	}
	if got := run(dana, "Uses MySQL", "export", "--all", "--output", "-"); strings.Contains(got, "Bo's own") {
		t.Errorf("a bound key exported another user's memory:\n%s", got)
	}
}
