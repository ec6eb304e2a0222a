// Package eval measures loci on labelled data: how much of a question's evidence a
// search finds, and how well a language model extracts facts.
package eval

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/loci/loci/internal/text"
	"github.com/loci/loci/memory"
)

// Format is a layout of labelled data.
type Format string

// The formats.
const (
	LoCoMo Format = "locomo"
	BEAM   Format = "beam"
	Plain  Format = "plain" // loci's own, described in docs/recall.md
)

// Conversation is what one owner has stored, with the questions put to it.
type Conversation struct {
	Name      string
	Format    Format
	Turns     []Turn
	Notes     []Statement // stored as they are
	Facts     []Statement // what a model drew from the turns
	Questions []Question
}

// Turn is a message, and the id by which evidence names it.
type Turn struct {
	ID string
	memory.Message
}

// Statement is a note or a fact. Finding it counts as finding its first source.
type Statement struct {
	Text    string
	Sources []string
	At      time.Time
}

// Question has no evidence if nothing stored answers it.
type Question struct {
	Text, Kind, Answer string
	Evidence           []string
}

// AsNotes returns the conversation with its facts stored as notes, and no turns.
func (c Conversation) AsNotes() Conversation {
	c.Turns, c.Notes, c.Facts = nil, slices.Concat(c.Notes, c.Facts), nil
	return c
}

// Recall is the share of the evidence that is among the ids found.
func (q Question) Recall(found []string) float64 {
	hits := 0
	for _, id := range q.Evidence {
		if slices.Contains(found, id) {
			hits++
		}
	}
	return float64(hits) / float64(len(q.Evidence))
}

// ReciprocalRank is one over the position of the first evidence, or 0.
func (q Question) ReciprocalRank(found []string) float64 {
	if i := slices.IndexFunc(found, func(id string) bool { return slices.Contains(q.Evidence, id) }); i >= 0 {
		return 1 / float64(i+1)
	}
	return 0
}

// maxFileBytes is far above the largest published file of either set.
const maxFileBytes = 1 << 30

// Load reads the conversations in a file, or in the JSON files under a folder. An empty format is detected.
func Load(path string, format Format) ([]Conversation, error) {
	var all []Conversation
	err := filepath.WalkDir(path+trailingSeparator(path), func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || file != path && (filepath.Ext(file) != ".json" || entry.Name() == beamQuestions) {
			return err
		}
		some, err := loadFile(file, format)
		if file != path && errors.Is(err, errUnknownFormat) {
			return nil // a published folder holds other files too
		}
		all = append(all, some...)
		return err
	})
	if err == nil && len(all) == 0 {
		err = fmt.Errorf("%s %w", path, errUnknownFormat)
	}
	return all, err
}

// trailingSeparator makes a walk follow a link to a folder.
func trailingSeparator(path string) string {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return string(filepath.Separator)
	}
	return ""
}

var errUnknownFormat = memory.Invalidf("holds no labelled questions: give LoCoMo's JSON, a BEAM chat's folder, or a file of messages or notes with questions")

func readJSON(file string) ([]byte, error) {
	if info, err := os.Stat(file); err == nil && info.Size() > maxFileBytes {
		return nil, memory.Errorf(memory.ErrTooLarge, "%s is %d bytes long; the limit is %d", file, info.Size(), maxFileBytes)
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	decoded, err := text.Decode(data)
	if err != nil {
		return nil, memory.Invalidf("%s: %w", file, err)
	}
	return []byte(decoded), nil
}

func loadFile(file string, format Format) ([]Conversation, error) {
	data, err := readJSON(file)
	if err != nil {
		return nil, err
	}
	return Parse(file, data, format)
}

// Parse reads the conversations in the JSON of the named file.
func Parse(file string, data []byte, format Format) (all []Conversation, err error) {
	if data = bytes.TrimRight(data, " \t\r\n"); bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) {
		data = slices.Concat([]byte("["), data, []byte("]"))
	}
	var items []map[string]json.RawMessage
	if err := json.Unmarshal(data, &items); err != nil {
		if _, wrongShape := errors.AsType[*json.UnmarshalTypeError](err); !wrongShape {
			return nil, located(file, data, err)
		}
		items = nil
	}
	if format == "" && len(items) > 0 {
		format = detect(items[0])
	}
	switch format {
	case LoCoMo:
		all, err = parseLoCoMo(data)
	case BEAM:
		all, err = parseBEAM(file, data)
	case Plain:
		all, err = parsePlain(data)
	case "":
		return nil, fmt.Errorf("%s %w", file, errUnknownFormat)
	default:
		return nil, memory.Invalidf("unknown format %q: use %s, %s or %s", format, LoCoMo, BEAM, Plain)
	}
	if err != nil {
		return nil, located(file, data, err)
	}
	for i := range all {
		if all[i].Format = format; all[i].Name == "" {
			all[i].Name = strings.TrimSuffix(filepath.Base(file), ".json")
		}
	}
	return all, nil
}

func detect(first map[string]json.RawMessage) Format {
	switch {
	case first["qa"] != nil && first["conversation"] != nil:
		return LoCoMo
	case first["turns"] != nil && first["batch_number"] != nil:
		return BEAM
	case first["questions"] != nil && (first["notes"] != nil || first["messages"] != nil):
		return Plain
	}
	return ""
}

// located names the file of an error and, if it is JSON's, the line.
func located(file string, data []byte, err error) error {
	offset := int64(-1)
	if syntax, ok := err.(*json.SyntaxError); ok { //nolint:errorlint // a wrapped one is about other bytes
		offset = syntax.Offset
	} else if shape, ok := err.(*json.UnmarshalTypeError); ok { //nolint:errorlint // likewise
		offset = shape.Offset
	}
	if offset < 0 {
		return memory.Invalidf("%s: %w", file, err)
	}
	return memory.Invalidf("%s, line %d: %w", file, 1+bytes.Count(data[:min(offset, int64(len(data)))], []byte("\n")), err)
}

// known keeps the ids that name a turn, once each.
func known(ids []string, turns map[string]bool) (kept []string) {
	for _, id := range ids {
		if turns[id] && !slices.Contains(kept, id) {
			kept = append(kept, id)
		}
	}
	return kept
}

// leaves returns the strings and numbers in a JSON value, however nested.
func leaves(value any) (all []string) {
	switch v := value.(type) {
	case nil:
	case []any:
		for _, item := range v {
			all = append(all, leaves(item)...)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			all = append(all, leaves(v[key])...)
		}
	case float64:
		all = append(all, strconv.FormatFloat(v, 'f', -1, 64))
	default:
		all = append(all, fmt.Sprint(v))
	}
	return all
}
