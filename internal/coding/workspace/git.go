package workspace

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-git/gcfg/v2"
)

// gitTimeout bounds the rare call to git, since a hook waits for it.
const gitTimeout = 5 * time.Second

type repository struct {
	root, mainRoot string
	common         string // the .git folder that all work trees share
	branch         string
	rawRemote      string // origin's URL as configured
	remote         string // and after insteadOf
}

// findRepository reads the repository that holds dir, or returns nil if there is none.
func findRepository(dir string, getenv func(string) string) (*repository, error) {
	for _, root := range upTo(dir, "") {
		gitDir := filepath.Join(root, ".git")
		info, err := os.Stat(gitDir)
		if err != nil {
			continue
		}
		if !info.IsDir() { // a linked work tree or a submodule
			if gitDir, err = follow(gitDir, "gitdir:"); err != nil {
				return nil, err
			}
		}
		head, err := readIfThere(filepath.Join(gitDir, "HEAD"))
		if err != nil {
			return nil, err
		}
		if gitDir == "" || head == nil {
			continue
		}
		r := &repository{root: root, mainRoot: root, common: gitDir}
		return r, r.read(string(head), getenv)
	}
	return nil, nil
}

// follow returns the path that a file holds after prefix, or "" if there is no such file.
func follow(file, prefix string) (string, error) {
	data, err := readIfThere(file)
	path, found := strings.CutPrefix(string(data), prefix)
	if path = strings.TrimSpace(path); err != nil || !found || path == "" {
		return "", err
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(file), path)
	}
	return realPath(path), nil
}

func (r *repository) read(head string, getenv func(string) string) error {
	common, err := follow(filepath.Join(r.common, "commondir"), "")
	if err != nil {
		return err
	}
	if common != "" {
		r.common, r.mainRoot = common, common
		if base := filepath.Base(common); strings.HasPrefix(base, ".") { // .git, or .bare
			r.mainRoot = filepath.Dir(common)
		}
	}
	if branch, found := strings.CutPrefix(strings.TrimSpace(head), "ref: refs/heads/"); found {
		r.branch = branch
	}
	if r.branch == ".invalid" { // references are in a reftable
		if r.branch, err = r.git("branch", "--show-current"); err != nil {
			return err
		}
	}
	return r.readRemote(getenv)
}

// gitConfig is the little of git's configuration that decides origin's URL.
type gitConfig struct {
	origin   string
	rewrites [][2]string // a prefix, and what stands in for it
	includes bool
}

func (c *gitConfig) read(path string) error {
	data, err := readIfThere(path)
	if err != nil || data == nil {
		return err
	}
	return gcfg.ReadWithCallback(bytes.NewReader(data), func(section, subsection, key, value string, _ bool) error {
		switch strings.ToLower(section + "." + key) {
		case "remote.url":
			if subsection == "origin" {
				c.origin = cmp.Or(c.origin, strings.TrimSpace(value))
			}
		case "url.insteadof":
			c.rewrites = append(c.rewrites, [2]string{value, subsection})
		case "include.path", "includeif.path":
			c.includes = true
		}
		return nil
	})
}

func (r *repository) readRemote(getenv func(string) string) error {
	var config gitConfig
	err := config.read(filepath.Join(r.common, "config"))
	if err == nil && config.origin == "" && !config.includes {
		return nil
	}
	globals := []string{getenv("GIT_CONFIG_GLOBAL")}
	if home := userHome(getenv); globals[0] == "" && home != "" {
		globals = []string{filepath.Join(cmp.Or(getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "git", "config"), filepath.Join(home, ".gitconfig")}
	}
	for _, path := range globals {
		if err == nil && path != "" {
			err = config.read(path)
		}
	}
	r.rawRemote, r.remote = config.origin, config.origin
	if err != nil || config.origin == "" {
		// Git knows its own includes and odd syntax best.
		remote, err := r.git("remote", "get-url", "origin")
		r.rawRemote, r.remote = cmp.Or(r.rawRemote, remote), cmp.Or(remote, r.remote)
		return err
	}
	longest := 0
	for _, rewrite := range config.rewrites {
		if rest, found := strings.CutPrefix(config.origin, rewrite[0]); found && len(rewrite[0]) > longest {
			r.remote, longest = rewrite[1]+rest, len(rewrite[0])
		}
	}
	return nil
}

// firstCommit returns the id of the repository's first commit, or "" if it has none.
func (r *repository) firstCommit() (string, error) {
	// A repository begun here opens its log with "<zeros> <id> <who> <when>\tcommit (initial): …".
	if log, err := os.Open(filepath.Join(r.common, "logs", "HEAD")); err == nil {
		defer log.Close()
		line, _ := bufio.NewReader(io.LimitReader(log, 1024)).ReadString('\n')
		if fields := strings.Fields(line); len(fields) > 2 && strings.Contains(line, "\tcommit (initial)") {
			return fields[1], nil
		}
	}
	roots, err := r.git("rev-list", "--max-parents=0", "--branches")
	return roots[strings.LastIndexByte(roots, '\n')+1:], err
}

// git returns a command's output, or "" if git is not installed or has no answer. A timeout
// is an error, because going on without the answer would mean another project.
func (r *repository) git(args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), gitTimeout)
	defer cancel()
	out, err := exec.CommandContext(ctx, "git", append([]string{"-C", r.root}, args...)...).Output()
	var refused *exec.ExitError
	switch {
	case err == nil:
		return strings.TrimSpace(string(out)), nil
	case ctx.Err() == nil && (errors.Is(err, exec.ErrNotFound) || errors.As(err, &refused)):
		return "", nil
	}
	return "", fmt.Errorf("git %s in %s: %w; set LOCI_PROJECT_ID to name the project yourself", args[0], r.root, cmp.Or(ctx.Err(), err))
}
