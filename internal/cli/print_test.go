package cli

import (
	"strings"
	"testing"
)

func TestClipCountsCellsAndKeepsCharactersWhole(t *testing.T) {
	for _, test := range []struct {
		in    string
		width int
		want  string
	}{
		{"abcde", 5, "abcde"},
		{"abcdef", 5, "abcd…"},
		{"我每周六在杭州", 8, "我每周…"},
		{"我每周六", 8, "我每周六"},
		{"👩‍👩‍👧👩‍👩‍👧👩‍👩‍👧", 5, "👩‍👩‍👧👩‍👩‍👧…"},
	} {
		if got := clip(test.in, test.width); got != test.want {
			t.Errorf("clip(%q, %d) = %q, want %q", test.in, test.width, got, test.want)
		}
	}
}

func TestTableAlignsWideTextAndLetsNoneEscapeItsRow(t *testing.T) {
	var out strings.Builder
	(&app{stdout: &out}).printTable([]string{"USER", "TEXT"}, [][]string{{"李雷和韩", "one\r\ntwo"}, {"bo", "\x1b]0;title\a"}})
	want := "USER      TEXT\n李雷和韩  one two\nbo        \\u001b]0;title\\u0007\n"
	if out.String() != want {
		t.Errorf("got\n%swant\n%s", out.String(), want)
	}
}

func TestOffATerminalOnlyADownloadIsAnnounced(t *testing.T) {
	var out strings.Builder
	a := &app{stderr: &out}
	for done := range 3 {
		a.progress("Adding", done, 3)
		a.downloadProgress(strings.Repeat("file", done), int64(done), 3)
	}
	if strings.Count(out.String(), "\n") != 1 || !strings.HasPrefix(out.String(), "Downloading") {
		t.Errorf("got %q", out.String())
	}
}
