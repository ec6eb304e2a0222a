// Package atomicfile replaces files so that a reader, or a crash, meets the old
// contents or the new and never a part.
package atomicfile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// maxLinks is the longest chain of symbolic links that is followed.
const maxLinks = 40

// Write replaces the file at path with data. See [Stream].
func Write(path string, data []byte, perm fs.FileMode) error {
	return Stream(path, perm, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// Stream replaces the file at path with what fill writes, unless fill fails. An
// existing file keeps its mode, a new one gets perm, and a symbolic link stays
// one: its target is replaced.
func Stream(path string, perm fs.FileMode, fill func(io.Writer) error) (err error) {
	if path, err = target(path); err != nil {
		return err
	}
	if info, err := os.Stat(path); err == nil {
		if !info.Mode().IsRegular() {
			return &fs.PathError{Op: "replace", Path: path, Err: errors.New("not a regular file")}
		}
		perm = info.Mode().Perm()
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".loci-*.tmp")
	if err != nil {
		return &fs.PathError{Op: "write", Path: path, Err: errors.Unwrap(err)}
	}
	defer func() {
		if err != nil {
			_ = os.Remove(draft.Name())
		}
	}()
	if err := errors.Join(fill(draft), draft.Chmod(perm), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}

// target follows links, even to a file that does not exist yet.
func target(path string) (string, error) {
	for range maxLinks {
		next, err := os.Readlink(path)
		if err != nil {
			return path, nil // not a link
		}
		if !filepath.IsAbs(next) {
			dir, err := filepath.EvalSymlinks(filepath.Dir(path))
			if err != nil {
				return "", err
			}
			next = filepath.Join(dir, next)
		}
		path = next
	}
	return "", &fs.PathError{Op: "write", Path: path, Err: errors.New("too many symbolic links")}
}
