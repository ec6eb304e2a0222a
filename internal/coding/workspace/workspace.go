// Package workspace says who and which project a directory means, and reads a
// project's policy file. It reads Mem0's files and never writes them.
package workspace

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/loci/loci/memory"
)

// Source says where a value came from: one of the constants, or a variable's name.
type Source string

// The sources that are not variables.
const (
	FromDefault    Source = "default"
	FromOverride   Source = "override"
	FromMem0Map    Source = "Mem0's project map"
	FromRemote     Source = "git remote"
	FromRepository Source = "repository name"
	FromFolder     Source = "folder name"
)

// Workspace is what a directory means.
type Workspace struct {
	User     string
	UserFrom Source
	// Project is the id wanted. Unless it was chosen, [Workspace.Claim] has the last word.
	Project     string
	ProjectFrom Source
	// Chosen says that a person picked Project, so it is used as it stands.
	Chosen bool
	// Branch is "" outside git and on a detached HEAD.
	Branch string
	// Dir is the directory itself: absolute, with links resolved.
	Dir string
	// Root is the top of the work tree, or Dir outside git.
	Root string
	// MainRoot is the top of the main work tree, which linked ones share; otherwise it is Root.
	MainRoot string
	// Repository tells unrelated repositories apart: by the remote without
	// credentials, else the first commit, else the path. It is "" if Chosen.
	Repository string

	home string
}

// Resolve reads the identity of dir, where "" is the working directory. Home is loci's
// home folder, and getenv looks up variables. It writes nothing, and starts git only
// when the repository's own files do not give the answer.
func Resolve(dir, home string, getenv func(string) string) (Workspace, error) {
	given, err := filepath.Abs(dir)
	if err != nil {
		return Workspace{}, fmt.Errorf("find the project's folder: %w", err)
	}
	w := Workspace{Dir: realPath(given), home: home}
	w.Root, w.MainRoot = w.Dir, w.Dir
	repo, err := findRepository(w.Dir, getenv)
	if err != nil {
		return Workspace{}, err
	}
	if repo != nil {
		w.Root, w.MainRoot, w.Branch = repo.root, repo.mainRoot, repo.branch
	}
	if w.User, w.UserFrom = firstSet(getenv, "LOCI_USER_ID", "MEM0_USER_ID", "USER", "USERNAME"); w.User == "" {
		w.User, w.UserFrom = "default", FromDefault
	}
	if err := w.findChoice(given, repo, getenv); err != nil {
		return Workspace{}, err
	}
	if w.Chosen = w.Project != ""; !w.Chosen {
		if err := w.derive(repo); err != nil {
			return Workspace{}, err
		}
	}
	if err := (memory.Owner{User: w.User}).Validate(); err != nil {
		return Workspace{}, fmt.Errorf("%s: %w", w.UserFrom, err)
	}
	if err := (memory.Owner{App: w.Project}).Validate(); err != nil {
		return Workspace{}, fmt.Errorf("%s: %w", w.ProjectFrom, err)
	}
	return w, nil
}

func firstSet(getenv func(string) string, names ...string) (string, Source) {
	for _, name := range names {
		if value := strings.TrimSpace(getenv(name)); value != "" {
			return value, Source(name)
		}
	}
	return "", ""
}

// findChoice sets the project if a variable, an override or Mem0's map names one.
func (w *Workspace) findChoice(given string, repo *repository, getenv func(string) string) (err error) {
	if w.Project, w.ProjectFrom = firstSet(getenv, "LOCI_PROJECT_ID", "MEM0_PROJECT_ID"); w.Project != "" {
		return nil
	}
	inside := append(upTo(w.Dir, w.Root), w.MainRoot)
	for _, dir := range append(inside, upTo(filepath.Dir(w.Root), "")...) {
		if w.Project, err = readOverride(w.home, dir); err != nil || w.Project != "" {
			w.ProjectFrom = FromOverride
			return err
		}
	}
	keys := append([]string{given}, inside...)
	if repo != nil && repo.rawRemote != "" {
		keys = append(keys, "remote:"+digest(repo.rawRemote))
	}
	w.ProjectFrom = FromMem0Map
	w.Project, err = mem0Project(userHome(getenv), keys)
	return err
}

// derive names the project after the remote, the repository or the folder.
func (w *Workspace) derive(repo *repository) (err error) {
	name := filepath.Base(w.MainRoot)
	switch {
	case repo == nil:
		w.ProjectFrom, w.Repository = FromFolder, pathKey+w.Dir
	case slug(repo.remote) != "":
		name, w.ProjectFrom, w.Repository = slug(repo.remote), FromRemote, remoteKey(repo.remote, w.MainRoot)
	default:
		name, w.ProjectFrom, w.Repository = strings.TrimSuffix(name, ".git"), FromRepository, pathKey+w.MainRoot
		var commit string
		if commit, err = repo.firstCommit(); commit != "" {
			w.Repository = commitKey + commit
		}
	}
	w.Project = usableID(name)
	return err
}

// usableID makes an id of any folder's name, leaving room for a suffix.
func usableID(name string) string {
	name = strings.TrimSpace(strings.Map(func(r rune) rune {
		if r < ' ' || r >= 0x7F && r < 0xA0 {
			return '-'
		}
		return r
	}, name))
	name = strings.ToValidUTF8(name[:min(len(name), memory.MaxIDBytes-32)], "")
	if strings.Trim(name, `/\*`) == "" {
		return "unknown"
	}
	return name
}

// upTo lists dir and its parents, ending at top or at the file system's root.
func upTo(dir, top string) []string {
	dirs := []string{dir}
	for parent := filepath.Dir(dir); dir != top && parent != dir; parent = filepath.Dir(dir) {
		dir = parent
		dirs = append(dirs, dir)
	}
	return dirs
}

// realPath resolves links. A folder that is gone, such as that of an old transcript, keeps its name.
func realPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

func userHome(getenv func(string) string) string {
	return cmp.Or(getenv("HOME"), getenv("USERPROFILE"))
}

// readIfThere returns nil for a file that does not exist.
func readIfThere(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil
	}
	return data, err
}
