// Package config reads loci's settings. Flags win over the environment, which
// wins over config.toml in the home folder.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // Windows and slim containers have no zone files

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// FileName is the settings file in the home folder.
const FileName = "config.toml"

// Config holds the value of every setting in the [Table].
type Config struct {
	Home   string
	DB     string
	Tenant string
	URL    string
	APIKey string

	UserID    string
	ProjectID string
	Zone      *time.Location
	NoCapture bool

	PrivateWebhooks *bool // nil leaves it to where the server listens

	Model      string
	ModelURL   string
	ModelKey   string
	Reranker   string
	HubURL     string
	HubToken   string
	IndexBytes int64

	LLM       string
	LLMURL    string
	LLMKey    string
	LLMLimits LLMLimits

	// Values lists the settings that were given, in the order of the table.
	Values []Value
}

// Value is a setting that was given.
type Value struct {
	Name   string `json:"name"`   // its variable
	Shown  string `json:"value"`  // with keys and passwords hidden
	Source string `json:"source"` // the flag, variable or file that it came from
}

// Load reads the settings, and changes nothing on disk. flags holds those given
// on the command line, by name.
func Load(flags map[string]string, getenv func(string) string) (*Config, error) {
	c := &Config{Zone: time.Local}
	var file map[string]string
	for _, s := range Table {
		value, source := strings.TrimSpace(getenv(s.Env)), s.Env
		if given, ok := flags[s.Flag]; ok {
			if value, source = given, "--"+s.Flag; strings.TrimSpace(given) == "" {
				return nil, fmt.Errorf("%s is empty: give it a value, or leave it out", source)
			}
		} else if value == "" {
			value, source = file[s.Key], s.Key+" in "+c.File()
		}
		if value != "" {
			if err := s.set(c, value); err != nil {
				return nil, fmt.Errorf("%s: %w", source, err)
			}
			c.Values = append(c.Values, Value{s.Env, s.show(value), source})
		}
		var err error
		switch s.Env {
		case "LOCI_HOME": // first in the table, since it says where the file is
			if c.Home, err = homeFolder(c.Home, getenv); err == nil {
				file, err = readFile(c.File())
			}
		case "LOCI_DB":
			c.DB = cmp.Or(c.DB, "loci.db")
			// The file is read from any directory, so its paths cannot count from there.
			if source != s.Env && source != "--"+s.Flag && !isURL(c.DB) && !filepath.IsAbs(c.DB) {
				c.DB = filepath.Join(c.Home, c.DB)
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return c, nil
}

// File returns the path of the settings file.
func (c *Config) File() string { return filepath.Join(c.Home, FileName) }

// readFile returns the settings in a TOML file, which need not exist.
func readFile(path string) (map[string]string, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err == nil {
		data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	}
	if err != nil {
		return nil, fmt.Errorf("read settings: %w", err)
	}
	var parsed map[string]any
	if err := toml.Unmarshal(data, &parsed); err != nil {
		if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, column := syntax.Position()
			// The parser's own words may quote the line, and the line may hold a key.
			return nil, fmt.Errorf("%s, line %d, column %d: not valid TOML: write each setting once, as name = 'value'", path, line, column)
		}
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	values := make(map[string]string, len(parsed))
	for _, key := range slices.Sorted(maps.Keys(parsed)) {
		if key == "" || !slices.Contains(fileKeys(), key) {
			return nil, fmt.Errorf("%s: unknown setting %q: the settings are %s", path, key, strings.Join(fileKeys(), ", "))
		}
		switch value := parsed[key].(type) {
		case string, int64, float64, bool:
			values[key] = strings.TrimSpace(fmt.Sprint(value))
		default:
			return nil, fmt.Errorf("%s: %s must be one value, as in %s = 'value'", path, key, key)
		}
	}
	return values, nil
}

func fileKeys() []string {
	var keys []string
	for _, s := range Table {
		if s.Key != "" {
			keys = append(keys, s.Key)
		}
	}
	return keys
}
