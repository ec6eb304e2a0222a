package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
)

// homeFolder returns the absolute home folder: the given one, or loci in the platform's user data folder.
func homeFolder(given string, getenv func(string) string) (string, error) {
	if given != "" {
		return filepath.Abs(given)
	}
	var data string
	switch user := getenv("HOME"); {
	case runtime.GOOS == "windows":
		data = cmp.Or(getenv("LocalAppData"), getenv("AppData"))
	case runtime.GOOS == "darwin" && user != "":
		data = filepath.Join(user, "Library", "Application Support")
	case filepath.IsAbs(getenv("XDG_DATA_HOME")):
		data = getenv("XDG_DATA_HOME")
	case user != "":
		data = filepath.Join(user, ".local", "share")
	}
	if data == "" {
		return "", errors.New("this account has no home directory: set LOCI_HOME to the folder that should hold loci's data")
	}
	return filepath.Join(data, "loci"), nil
}

// MakeHome creates the home folder, closed to other accounts. An existing folder
// is closed too before its first use, unless it holds files that are not loci's.
func (c *Config) MakeHome() error {
	if err := makePrivate(c.Home); err != nil {
		return fmt.Errorf("cannot use the home folder: %w; set LOCI_HOME to one that you can write to", err)
	}
	return nil
}

func makePrivate(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	info, err := os.Stat(dir)
	if err != nil || runtime.GOOS == "windows" || info.Mode().Perm()&0o077 == 0 {
		return err
	}
	entries, err := os.ReadDir(dir)
	if err != nil || len(entries) > 1 || len(entries) == 1 && entries[0].Name() != FileName {
		return err
	}
	// A mounted volume belongs to someone else, who has chosen its mode.
	if err := os.Chmod(dir, 0o700); !os.IsPermission(err) {
		return err
	}
	return nil
}

// Home returns the home folder for a program that could not [Load] its settings, or "" if there is none.
func Home(flag string, getenv func(string) string) (home string) {
	if setPath(&home, cmp.Or(flag, getenv("LOCI_HOME"))) == nil {
		home, _ = homeFolder(home, getenv)
	}
	return home
}
