// Package hub keeps local copies of models from a Hugging Face hub.
package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// DefaultEndpoint is the public hub.
const DefaultEndpoint = "https://huggingface.co"

// ErrUnavailable means that a model is not in the cache and the hub was not, or could not be, reached.
var ErrUnavailable = errors.New("the model is not downloaded")

// errMissing means that the hub answered, and has no such file.
var errMissing = errors.New("the hub has no such file")

// Client downloads into Dir.
type Client struct {
	Dir             string
	Endpoint, Token string
	Offline         bool
	Progress        func(file string, done, total int64)

	stall, pause time.Duration // how long silence is borne, and the wait before a retry; zero for the defaults
}

// Repo names what to fetch.
type Repo struct {
	Name string
	// Commit is the revision. If it is empty, the first download takes the main branch and later ones keep to that.
	Commit string
	// Files are fetched in order. The first and the last must be required: the last marks a whole copy.
	Files []File
}

// File is one file of a repository.
type File struct {
	Name     string
	Optional bool
	SHA256   string // if empty, the hub's own checksum is used
}

// ValidName reports whether name has the form of a repository's: "owner/model" or "model".
func ValidName(name string) bool {
	parts := strings.Split(name, "/")
	return len(parts) <= 2 && !slices.ContainsFunc(parts, func(part string) bool {
		const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_."
		return part == "" || part[0] == '.' || strings.Contains(part, "--") || strings.Trim(part, allowed) != ""
	})
}

// Fetch returns the folder that holds repo's files, and downloads those that it lacks. Several processes may
// call it at once. A whole copy costs no connection and no lock.
func (c *Client) Fetch(ctx context.Context, repo Repo) (string, error) {
	if !ValidName(repo.Name) {
		return "", fmt.Errorf("%q is neither a model's name, which looks like owner/model, nor a folder that holds a model", repo.Name)
	}
	root := filepath.Join(c.Dir, strings.ReplaceAll(repo.Name, "/", "--"))
	if dir, whole := repo.local(root); whole {
		return dir, nil
	}
	if c.Offline {
		return "", ErrUnavailable
	}
	unlock, err := Lock(ctx, filepath.Join(root, "lock"))
	if err != nil {
		return "", err
	}
	defer unlock()
	dir, whole := repo.local(root)
	if whole {
		return dir, nil
	}
	if dir == "" {
		if dir, err = c.pinMain(ctx, repo, root); err != nil {
			return "", err
		}
	}
	for _, file := range repo.Files {
		path := filepath.Join(dir, filepath.FromSlash(file.Name))
		if exists(path) {
			continue
		}
		url := c.url(repo.Name, filepath.Base(dir), file.Name)
		err := c.retry(ctx, func() error { return c.download(ctx, url, file, path) })
		if err != nil && (!file.Optional || !errors.Is(err, errMissing)) {
			return "", fmt.Errorf("download %s: %w", file.Name, err)
		}
	}
	return dir, nil
}

// Lock waits for an exclusive lock between processes on the file at path, and makes its folder if need be.
func Lock(ctx context.Context, path string) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	lock := flock.New(path)
	if _, err := lock.TryLockContext(ctx, 25*time.Millisecond); err != nil {
		return nil, err
	}
	return func() { _ = lock.Close() }, nil // the lock ends with the process at the latest
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// local returns the folder of the repository's commit, if that is known, and whether all of it is there.
func (r Repo) local(root string) (dir string, whole bool) {
	if r.Commit == "" {
		recorded, err := os.ReadFile(filepath.Join(root, "commit"))
		if r.Commit = string(recorded); err != nil || !isHex(r.Commit, 40) {
			return "", false
		}
	}
	dir = filepath.Join(root, r.Commit)
	return dir, !slices.ContainsFunc(r.Files, func(f File) bool { return !f.Optional && !exists(filepath.Join(dir, f.Name)) })
}

// pinMain records the commit that the main branch is at, and returns its folder.
func (c *Client) pinMain(ctx context.Context, repo Repo, root string) (string, error) {
	var commit string
	err := c.retry(ctx, func() error {
		reply, err := c.request(ctx, "HEAD", c.url(repo.Name, "main", repo.Files[0].Name), 0)
		if err != nil {
			return err
		}
		commit = reply.commit
		return reply.Close()
	})
	if err != nil {
		return "", fmt.Errorf("find %s: %w", repo.Files[0].Name, err)
	}
	if !isHex(commit, 40) {
		return "", errors.New("the hub did not name the model's commit; check HF_ENDPOINT")
	}
	return filepath.Join(root, commit), os.WriteFile(filepath.Join(root, "commit"), []byte(commit), 0o644)
}

func (c *Client) url(repo, revision, file string) string {
	return strings.TrimRight(cmp.Or(c.Endpoint, DefaultEndpoint), "/") + "/" + repo + "/resolve/" + revision + "/" + file
}

func isHex(s string, digits int) bool {
	return len(s) == digits && strings.Trim(s, "0123456789abcdef") == ""
}
