// Package transcript reads the session logs of Claude Code, Codex, Cursor and
// Gemini CLI. The formats are internal to those hosts and change, so a line of
// an unknown kind is passed over.
package transcript

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/loci/loci/internal/chat"
	"github.com/loci/loci/memory"
)

// maxLineBytes is far above a line that holds a pasted image. A longer line is skipped.
const maxLineBytes = 64 << 20

// Log is a host's session, or the part of it after an offset.
type Log struct {
	// Messages holds what the person and the assistant said, with tool use. Private
	// spans, subagents and whatever the host put in the person's mouth are gone.
	Messages []memory.Message
	// Offset is where the next [Read] should start.
	Offset int64
	// Compactions holds, for each time the host compacted its context, how many messages came before.
	Compactions []int
	// Summary is the host's newest summary of what it compacted.
	Summary string
	// Skipped counts the lines that could not be read.
	Skipped int
}

// Words returns only what the person and the assistant said.
func (l Log) Words() []memory.Message {
	var words []memory.Message
	for _, m := range l.Messages {
		if m.Role != memory.RoleTool && m.Content != "" {
			m.Calls = nil
			words = append(words, m)
		}
	}
	return words
}

// Read reads a log from an offset that an earlier Read returned, or from 0. A
// last line that is still being written is left for the next time, and a file
// that has shrunk is read from its start.
func Read(path string, offset int64) (Log, error) {
	info, err := os.Stat(path)
	if err != nil {
		return Log{}, err
	}
	if !info.Mode().IsRegular() {
		return Log{}, fmt.Errorf("the transcript %s is not a regular file", path)
	}
	f, err := os.Open(path)
	if err != nil {
		return Log{}, err
	}
	defer f.Close()
	if filepath.Ext(path) == ".json" {
		data, err := io.ReadAll(io.LimitReader(f, maxLineBytes))
		if err != nil {
			return Log{}, err
		}
		if isGeminiDocument(data) {
			return readGeminiDocument(data, offset), nil
		}
	}
	if offset < 0 || offset > info.Size() {
		offset = 0
	}
	return readLines(io.NewSectionReader(f, offset, info.Size()-offset), offset)
}

// File reads any file that loci can add: a host's log, or what [chat.File]
// reads. From a log, tool use is kept only if withTools is set.
func File(name string, data []byte, zone *time.Location, withTools bool) (chat.Chat, error) {
	var log Log
	switch content := bytes.TrimPrefix(data, []byte("\uFEFF")); {
	case isGeminiDocument(content):
		log = readGeminiDocument(content, 0)
	case isLog(content):
		var err error
		// The added newline makes a last line that was cut off count as skipped.
		if log, err = readLines(io.MultiReader(bytes.NewReader(content), strings.NewReader("\n")), 0); err != nil {
			return chat.Chat{}, err
		}
	default:
		return chat.File(name, data, zone)
	}
	read := chat.Chat{Messages: log.Messages}
	if !withTools {
		read.Messages = log.Words()
	}
	if len(read.Messages) == 0 {
		return chat.Chat{}, memory.Invalidf("%s is a coding agent's log, but holds no messages of the person or the main assistant", name)
	}
	if log.Skipped > 0 {
		read.Notices = []string{fmt.Sprintf("%s: lines skipped as unreadable: %d", name, log.Skipped)}
	}
	return read, nil
}

// isLog reports whether one of the first lines is in a host's format.
func isLog(data []byte) bool {
	const linesToTry = 100
	tried := 0
	for line := range bytes.Lines(data) {
		if line[0] == '{' && !gjson.GetBytes(line, "content").Exists() &&
			(gjson.GetBytes(line, "message.content").Exists() || gjson.GetBytes(line, "projectHash").Exists() ||
				gjson.GetBytes(line, "type").Str == "response_item") {
			return true
		}
		if tried++; tried == linesToTry {
			break
		}
	}
	return false
}

func readLines(source io.Reader, offset int64) (Log, error) {
	p := parser{Log: Log{Offset: offset}}
	lines := bufio.NewReaderSize(source, 256<<10)
	var line []byte
	var length int64
	for {
		part, err := lines.ReadSlice('\n')
		if length += int64(len(part)); length <= maxLineBytes {
			line = append(line, part...)
		}
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return Log{}, err
		}
		line = bytes.TrimSpace(line)
		whole := length <= maxLineBytes && bytes.HasPrefix(line, []byte("{")) && json.Valid(line)
		if whole {
			p.entry(gjson.ParseBytes(line))
		} else if err == nil && len(line) > 0 {
			p.Skipped++
		}
		if whole || err == nil {
			p.Offset += length
		}
		if err != nil {
			return p.finish(), nil
		}
		line, length = line[:0], 0
	}
}
