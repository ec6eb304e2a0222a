package workspace

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/loci/loci/internal/atomicfile"
	"github.com/loci/loci/internal/text"
	"github.com/loci/loci/memory"
)

// Each entry is a file of its own under the home folder, so that writers need no lock.
const (
	overridesFolder = "overrides" // a folder's chosen project
	claimsFolder    = "claims"    // the key under which a folder first claimed its project
)

type entry struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

func entryPath(home, folder, key string) string {
	return filepath.Join(home, "projects", folder, digest(key)+".json")
}

// readEntry returns the zero entry if there is none.
func readEntry(path string) (e entry, err error) {
	data, err := readIfThere(path)
	if err != nil || data == nil {
		return e, err
	}
	if err := json.Unmarshal(data, &e); err != nil {
		return e, fmt.Errorf("%s is damaged; delete it: %w", path, err)
	}
	return e, nil
}

func writeEntry(home, folder, key, value string) error {
	path := entryPath(home, folder, key)
	data, err := json.Marshal(entry{key, value})
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return atomicfile.Write(path, append(data, '\n'), 0o600)
}

func readOverride(home, dir string) (string, error) {
	if home == "" {
		return "", nil
	}
	e, err := readEntry(entryPath(home, overridesFolder, dir))
	return e.Value, err
}

// SetOverride makes dir, and every folder under it with no override of its own, mean project.
func SetOverride(home, dir, project string) error {
	if project = strings.TrimSpace(project); project == "" {
		return memory.Invalidf("the project id is empty")
	}
	if err := (memory.Owner{App: project}).Validate(); err != nil {
		return err
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	return writeEntry(home, overridesFolder, realPath(dir), project)
}

// ClearOverride removes the override that was set on dir itself, and reports whether there was one.
func ClearOverride(home, dir string) (bool, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return false, err
	}
	err = os.Remove(entryPath(home, overridesFolder, realPath(dir)))
	if errors.Is(err, os.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// Override is a folder's chosen project.
type Override struct {
	Dir     string `json:"dir"`
	Project string `json:"project"`
}

// Overrides lists every override, by folder.
func Overrides(home string) ([]Override, error) {
	folder := filepath.Dir(entryPath(home, overridesFolder, ""))
	files, err := os.ReadDir(folder)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	var overrides []Override
	for _, file := range files {
		if filepath.Ext(file.Name()) != ".json" {
			continue
		}
		e, err := readEntry(filepath.Join(folder, file.Name()))
		if err != nil {
			return nil, err
		}
		overrides = append(overrides, Override{e.Key, e.Value})
	}
	slices.SortFunc(overrides, func(a, b Override) int { return strings.Compare(a.Dir, b.Dir) })
	return overrides, nil
}

// mem0Project returns the entry of the first key that Mem0's project map holds.
func mem0Project(userHome string, keys []string) (string, error) {
	if userHome == "" {
		return "", nil
	}
	data, err := readIfThere(filepath.Join(userHome, ".mem0", "project_map.json"))
	if err != nil {
		return "", err
	}
	// Mem0 passes over a map that it cannot read, so the project there is the derived one too.
	var projects map[string]any
	if content, err := text.Decode(data); err != nil || json.Unmarshal([]byte(content), &projects) != nil {
		return "", nil
	}
	for _, key := range keys {
		id, _ := projects[key].(string)
		// Mem0 saves the slugs that it derives, some with a remote's password or query in them.
		// A leading @, as in a package's scope, has no password before it.
		if id = strings.TrimSpace(id); id != "" && !strings.ContainsAny(strings.TrimPrefix(id, "@"), "@?") {
			return id, nil
		}
	}
	return "", nil
}

// Claimer is the part of [memory.Service] that hands out project ids.
type Claimer interface {
	ClaimProject(ctx context.Context, wanted, repository string) (string, error)
}

// Claim returns the project id to use: a chosen one as it stands, and a derived one with
// a suffix if an unrelated repository used it first.
func (w Workspace) Claim(ctx context.Context, store Claimer) (string, error) {
	if w.Chosen {
		return w.Project, nil
	}
	key, err := w.lastingKey()
	if err != nil {
		return "", err
	}
	return store.ClaimProject(ctx, w.Project, key)
}

// lastingKey keeps a new project's memories through its first commit, which changes
// Repository: the commit inherits the key that the bare folder claimed with.
func (w Workspace) lastingKey() (string, error) {
	if w.ProjectFrom == FromRemote || w.home == "" {
		return w.Repository, nil
	}
	own, err := readEntry(entryPath(w.home, claimsFolder, w.Repository))
	if err != nil || own.Value != "" {
		return own.Value, err
	}
	folder := pathKey + w.MainRoot
	if w.Repository == folder {
		return folder, writeEntry(w.home, claimsFolder, folder, folder)
	}
	earlier, err := readEntry(entryPath(w.home, claimsFolder, folder))
	if err != nil {
		return "", err
	}
	// Whatever is begun at this path later is another project. The mark also tells a
	// second process, racing this one, that the inheritance has been made.
	successor := folder + "#" + digest(w.Repository)
	switch earlier.Value {
	case "":
		return w.Repository, nil
	case successor:
		own, err = readEntry(entryPath(w.home, claimsFolder, w.Repository))
		return cmp.Or(own.Value, w.Repository), err
	}
	if err := writeEntry(w.home, claimsFolder, w.Repository, earlier.Value); err != nil {
		return "", err
	}
	return earlier.Value, writeEntry(w.home, claimsFolder, folder, successor)
}
