// Package transfer writes and reads the files that move memories: loci's own
// exports, Mem0's exports, listings and stored payloads, and coding agents' rule files.
package transfer

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/text/encoding"
	"golang.org/x/text/transform"

	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/memory"
)

// FormatVersion is the version that exports state, and the newest that can be read.
const FormatVersion = 1

// Format is a kind of file.
type Format string

// The formats. The first two can also be written.
const (
	Markdown Format = "markdown" // loci's export, or that of Mem0's plugin
	JSON     Format = "jsonl"    // loci's export, or Mem0's listings and payloads
	Rules    Format = "rules"    // instructions for a coding agent, a memory to a section
	Notes    Format = "notes"    // MEMORY.md, a memory to a line
)

const (
	bufferBytes = 256 << 10
	// maxRecordBytes is above the largest procedure with its steps, as JSON. It
	// also bounds the files that cannot be read a record at a time.
	maxRecordBytes = 512 << 20
	byteOrderMark  = "\uFEFF"
)

// Entry is one record of a file.
type Entry struct {
	memory.Portable
	Line int
	// OwnOwner says that it belongs to its own ids, not to whoever imports it.
	OwnOwner bool
	// Err says why it could not be read. The entries after it are not affected.
	Err error

	// Total is how many records its export had, and place its number among them; 0 if unknown.
	Total, place int
}

// File is a file to import.
type File struct {
	// Name is its path. For a rule file it is also what its memories are filed under.
	Name   string
	Data   io.ReadSeeker
	Format Format         // found from the name and the content if empty
	Zone   *time.Location // of times with no offset
	// Warn hears of what was read, but perhaps not as its author meant.
	Warn func(line int, message string)
}

// Entries yields the file's records. An error ends it; if the cause is the
// file's encoding or its syntax as a whole, that comes before any record.
func (f *File) Entries() iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		order := sequence{warn: f.Warn, texts: map[int64]int64{}}
		stopped := false
		emit := func(e Entry) bool {
			order.note(&e)
			stopped = !yield(e, nil)
			return !stopped
		}
		switch err := f.read(emit); {
		case stopped:
		case err != nil:
			yield(Entry{}, fmt.Errorf("%s: %w", f.Name, err))
		default:
			order.end()
		}
	}
}

func (f *File) read(emit func(Entry) bool) error {
	if err := checkEncoding(f.Data); err != nil {
		return err
	}
	if _, err := f.Data.Seek(0, io.SeekStart); err != nil {
		return err
	}
	in := bufio.NewReaderSize(f.Data, bufferBytes)
	start, _ := in.Peek(bufferBytes) // a fault shows again in the reads that follow
	if bytes.HasPrefix(start, []byte(byteOrderMark)) {
		_, _ = in.Discard(len(byteOrderMark))
		start = start[len(byteOrderMark):]
	}
	if f.Format == "" {
		f.Format = detect(f.Name, start)
	}
	if len(start) < bufferBytes/2 && len(bytes.TrimSpace(start)) == 0 && (f.Format == JSON || f.Format == Markdown) {
		return memory.Invalidf("the file is empty: whatever wrote it may have failed")
	}
	switch f.Format {
	case JSON:
		return f.readJSON(in, start, emit)
	case Markdown:
		return f.readMarkdown(newLines(in), emit)
	}
	return f.readRules(newLines(in), emit)
}

// detect tells a file's format from its name and its first bytes.
func detect(name string, start []byte) Format {
	start = bytes.TrimSpace(start)
	switch extension := strings.ToLower(filepath.Ext(name)); {
	case bytes.Contains(start, []byte("\nx_record: {")) && bytes.HasPrefix(start, []byte("---")):
		return Markdown // whatever it has been named
	case filepath.Base(name) == "MEMORY.md":
		return Notes
	case ruleSource(name) != "":
		return Rules
	case extension == ".json" || extension == ".jsonl" || extension == ".ndjson",
		extension != ".md" && bytes.IndexAny(start, "{[") == 0:
		return JSON
	}
	return Markdown
}

// checkEncoding reads a whole file, so that one in another encoding stores nothing.
func checkEncoding(data io.Reader) error {
	var seen lineCounter
	_, err := io.Copy(&seen, transform.NewReader(data, encoding.UTF8Validator))
	if errors.Is(err, encoding.ErrInvalidUTF8) || seen.wide {
		return memory.Invalidf("line %d is not UTF-8 text; save the file as UTF-8 and try again", seen.ends+1)
	}
	return err
}

type lineCounter struct {
	ends    int
	started bool
	wide    bool // UTF-16 with no byte-order mark, which can pass for UTF-8
}

func (c *lineCounter) Write(p []byte) (int, error) {
	if !c.started && bytes.IndexByte(p[:min(len(p), 2)], 0) >= 0 {
		c.wide = true
		return 0, encoding.ErrInvalidUTF8
	}
	c.started = true
	c.ends += bytes.Count(p, []byte("\n"))
	return len(p), nil
}

// lines reads lines that end in LF, CRLF or CR, and numbers them.
type lines struct {
	scanner *bufio.Scanner
	number  int
	unended bool // the last line had no line end
}

func newLines(in io.Reader) *lines {
	l := &lines{scanner: bufio.NewScanner(in)}
	l.scanner.Buffer(make([]byte, bufferBytes), maxRecordBytes)
	l.scanner.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		switch end := bytes.IndexAny(data, "\r\n"); {
		case end < 0 && atEOF && len(data) > 0:
			l.unended = true
			return len(data), data, nil
		case end < 0, data[end] == '\r' && end+1 == len(data) && !atEOF:
			return 0, nil, nil
		case bytes.HasPrefix(data[end:], []byte("\r\n")):
			return end + 2, data[:end], nil
		default:
			return end + 1, data[:end], nil
		}
	})
	return l
}

func (l *lines) next() (string, bool) {
	if !l.scanner.Scan() {
		return "", false
	}
	l.number++
	return l.scanner.Text(), true
}

func (l *lines) err() error {
	if errors.Is(l.scanner.Err(), bufio.ErrTooLong) {
		return tooLarge(fmt.Sprintf("line %d", l.number+1))
	}
	return l.scanner.Err()
}

func tooLarge(what string) error {
	return memory.Errorf(memory.ErrTooLarge, "%s is over the limit of %d MiB: split it, or write one record to a line", what, maxRecordBytes>>20)
}

// readStamp reads the version and the place that an export gave a record.
func (e *Entry) readStamp(version, seq string) error {
	if _, err := fmt.Sscanf(seq, "%d/%d", &e.place, &e.Total); err != nil {
		e.place, e.Total = 0, 0
	}
	if version != fmt.Sprint(FormatVersion) {
		return fmt.Errorf("it is in export format %.20q, and this loci reads format %d: upgrade loci", version, FormatVersion)
	}
	return nil
}

// sequence notices records that are missing from an export, or were copied in it.
type sequence struct {
	warn        func(line int, message string)
	line, total int
	places      map[int]bool
	texts       map[int64]int64 // by id and time of change
}

func (s *sequence) note(e *Entry) {
	if e.Total > 0 {
		if e.Total != s.total || len(s.places) == s.total && e.place == 1 { // exports may be joined
			s.end()
			s.line, s.total, s.places = e.Line, e.Total, map[int]bool{}
		}
		if e.place >= 1 && e.place <= e.Total {
			s.places[e.place] = true
		}
	}
	if e.Err != nil || e.ID == "" {
		return
	}
	// A block copied as the pattern for a new memory must not overwrite the first.
	version, text := record.Digest(e.UpdatedAt.UTC().String(), e.User, e.ID), record.Digest(e.Text)
	if first, seen := s.texts[version]; !seen {
		s.texts[version] = text
	} else if first != text {
		s.warn(e.Line, "an earlier record has the same id and another text, so this one is stored under a new id")
		e.ID, e.History = "", nil
	}
}

func (s *sequence) end() {
	if missing := s.total - len(s.places); missing > 0 {
		first := 1
		for s.places[first] {
			first++
		}
		s.warn(s.line, fmt.Sprintf("the export that starts here had %d memories and lacks %d of them, first number %d: they were removed, or the file was cut short", s.total, missing, first))
	}
}
