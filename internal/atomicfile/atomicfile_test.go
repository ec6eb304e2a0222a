package atomicfile

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
)

func TestFailedWriteLeavesTheOldFileAlone(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "f")
	if err := Write(path, []byte("old"), 0o600); err != nil {
		t.Fatal(err)
	}
	broken := errors.New("broken")
	err := Stream(path, 0o600, func(w io.Writer) error {
		_, _ = io.WriteString(w, "half")
		return broken
	})
	got, _ := os.ReadFile(path)
	left, _ := os.ReadDir(dir)
	if !errors.Is(err, broken) || string(got) != "old" || len(left) != 1 {
		t.Errorf("error %v, contents %q, %d files", err, got, len(left))
	}
}

func TestLinkAndModeSurvive(t *testing.T) {
	dir := t.TempDir()
	link, file := filepath.Join(dir, "link"), filepath.Join(dir, "file")
	if err := os.Symlink("file", link); err != nil {
		t.Skip(err)
	}
	if err := errors.Join(Write(link, []byte("one"), 0o640), Write(link, []byte("two"), 0o600)); err != nil {
		t.Fatal(err)
	}
	got, _ := os.ReadFile(file)
	info, _ := os.Stat(file)
	if _, err := os.Readlink(link); err != nil || string(got) != "two" || info.Mode().Perm() != 0o640 {
		t.Errorf("link: %v, contents %q, mode %v", err, got, info.Mode())
	}
}
