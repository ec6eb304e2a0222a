package faults

import (
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/loci/loci/internal/locitest"
	"github.com/loci/loci/memory"
)

var (
	kills = flag.Int("kills", 5, "how many servers to kill on each database")
	seed  = flag.Uint64("seed", 1, "the seed of the faults and the clients")
)

func build(t *testing.T, flags ...string) string {
	t.Helper()
	program := filepath.Join(t.TempDir(), "loci")
	args := append(append([]string{"build", "-ldflags=-w", "-o", program}, flags...), "../../cmd/loci")
	if out, err := exec.CommandContext(t.Context(), "go", args...).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return program
}

func TestNothingAcknowledgedIsLost(t *testing.T) {
	t.Parallel()
	program := build(t)
	for name, open := range map[string]func(*testing.T) database{"sqlite": newSQLite, "postgres": newPostgres} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newCluster(t, program, open(t))
			c.startClients()
			c.wreak(*kills)
			c.settle()
			for _, finding := range c.found() {
				t.Error(finding)
			}
			t.Log(c.summary())
		})
	}
}

// The planted bug ignores a failed commit, and so does no harm until a fault is injected.
func TestHarnessCatchesAPlantedBug(t *testing.T) {
	t.Parallel()
	const sound, planted = "conn.commit(ctx, tx.erased); err != nil", "conn.commit(ctx, tx.erased); err != nil && false"
	original := locitest.Must(filepath.Abs("../../internal/store/store.go"))
	source := string(locitest.Must(os.ReadFile(original)))
	if !strings.Contains(source, sound) {
		t.Fatalf("%s no longer holds %q: plant the bug anew", original, sound)
	}
	write := func(name string, data []byte) string {
		path := filepath.Join(t.TempDir(), name)
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	broken := write("store.go", []byte(strings.Replace(source, sound, planted, 1)))
	overlay := write("overlay.json", locitest.Must(json.Marshal(map[string]any{"Replace": map[string]string{original: broken}})))

	c := newCluster(t, build(t, "-overlay", overlay), newSQLite(t))
	c.startClients()
	c.awaitWrites()
	if early := c.found(); len(early) > 0 {
		t.Fatalf("found before any fault: %v", early)
	}
	c.await("the lost write to be noticed", func() bool {
		c.db.fill(c)
		return strings.Contains(strings.Join(c.found(), "\n"), "lost")
	})
}

func TestLedgerNoticesEachKindOfHarm(t *testing.T) {
	note := memory.Memory{ID: "n", Text: "ana: second wording"}
	turn := memory.Memory{ID: "t", Text: "ana: said"}
	fact := func(id, source string) memory.Memory {
		return memory.Memory{ID: id, Text: "ana: fact", Inferred: true, SourceIDs: []string{source}}
	}
	l := ledger{mark: "ana:", held: map[string]entry{"n": {text: note.Text}, "t": {text: turn.Text, turn: true}}, deleted: map[string]bool{"d": true}}
	for want, memories := range map[string][]memory.Memory{
		"":                {note, turn, fact("f", "t")},
		"lost":            {turn, fact("f", "t")},
		"lost update":     {{ID: "n", Text: "ana: first wording"}, turn, fact("f", "t")},
		"never distilled": {note, turn},
		"deleted":         {note, turn, fact("f", "t"), {ID: "d", Text: "ana: gone"}},
		"deleted turn":    {note, turn, fact("f", "t"), fact("g", "d")},
		"doubled fact":    {note, turn, fact("f", "t"), fact("g", "t")},
		"doubled add":     {note, turn, fact("f", "t"), {ID: "m", Text: note.Text}},
		"leaked":          {note, turn, fact("f", "t"), {ID: "x", Text: "bo: private"}},
	} {
		got := l.audit(memories, true)
		if want == "" && len(got) > 0 || want != "" && (len(got) != 1 || !strings.HasPrefix(got[0], want+":")) {
			t.Errorf("want %q, got %q", want, got)
		}
	}
}
