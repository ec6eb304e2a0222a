package transfer

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/loci/loci/memory"
)

// maxWrappers is how many arrays and objects may surround a record.
const maxWrappers = 5

// wrappers are the keys under which Mem0's listings and Qdrant's pages hold records.
var wrappers = [...]string{"results", "memories", "points", "result"}

// readJSON reads JSON Lines a line at a time, so that a bad one costs only itself.
func (f *File) readJSON(in io.Reader, start []byte, emit func(Entry) bool) error {
	if !isLines(start) {
		return f.readDocument(in, emit)
	}
	source := newLines(in)
	for {
		line, ok := source.next()
		if !ok {
			return source.err()
		}
		if line = strings.TrimSpace(strings.TrimPrefix(line, byteOrderMark)); line == "" {
			continue
		}
		if err := checkSyntax(line); err != nil {
			ok = emit(Entry{Line: source.number, Err: err})
		} else {
			ok = f.walk(gjson.Parse(line), 0, func(int) int { return source.number }, emit)
		}
		if !ok {
			return nil
		}
	}
}

// isLines reports whether JSON that starts so has an object to a line. The first may be a damaged one.
func isLines(start []byte) bool {
	first := bytes.FieldsFunc(bytes.TrimSpace(start), func(r rune) bool { return r == '\n' || r == '\r' })
	if len(first) == 1 {
		return first[0][0] == '{'
	}
	for _, line := range first[:min(len(first), 2)] {
		switch line = bytes.TrimRight(line, " \t"); {
		case bytes.HasPrefix(line, []byte("{")) && bytes.HasSuffix(line, []byte("}")):
			return true
		case bytes.HasPrefix(line, []byte("[")) || bytes.HasSuffix(line, []byte("[")) || bytes.HasSuffix(line, []byte(":")):
			return false
		}
	}
	return false
}

// readDocument reads JSON values that span lines. It checks all their syntax first.
func (f *File) readDocument(in io.Reader, emit func(Entry) bool) error {
	var whole strings.Builder
	if n, err := io.Copy(&whole, io.LimitReader(in, maxRecordBytes+1)); err != nil {
		return err
	} else if n > maxRecordBytes {
		return tooLarge("the file")
	}
	source := whole.String()
	counted, line := 0, 1
	lineAt := func(offset int) int { // offsets only grow
		if offset = min(offset, len(source)); offset > counted {
			counted, line = offset, line+strings.Count(source[counted:offset], "\n")
		}
		return line
	}
	var values []gjson.Result
	for decoder := json.NewDecoder(strings.NewReader(source)); ; {
		var raw json.RawMessage
		start := int(decoder.InputOffset())
		if err := decoder.Decode(&raw); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			err = checkSyntax(strings.TrimRight(source[start:], " \t\r\n"))
			if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
				start += max(int(syntax.Offset)-1, 0)
			}
			return memory.Invalidf("line %d: %w", lineAt(start), err)
		}
		end := int(decoder.InputOffset())
		value := gjson.Parse(source[end-len(raw) : end])
		value.Index = end - len(raw)
		values = append(values, value)
	}
	for _, value := range values {
		if !f.walk(value, 0, lineAt, emit) {
			break
		}
	}
	return nil
}

func checkSyntax(source string) error {
	if json.Valid([]byte(source)) {
		return nil
	}
	return fmt.Errorf("not valid JSON (%w)", json.Unmarshal([]byte(source), new(json.RawMessage)))
}

// walk emits the records in a value, and reports whether to go on.
func (f *File) walk(value gjson.Result, depth int, lineAt func(offset int) int, emit func(Entry) bool) bool {
	e := Entry{Line: lineAt(value.Index)}
	switch {
	case depth > maxWrappers:
		e.Err = errors.New("the records are nested too deeply: give one array of them")
	case value.IsArray():
		more := true
		value.ForEach(func(_, item gjson.Result) bool {
			more = f.walk(item, depth+1, lineAt, emit)
			return more
		})
		return more
	case !value.IsObject():
		e.Err = fmt.Errorf(`expected a memory such as {"memory": "…"}, not %.40s`, value.Raw)
	default:
		fields := objectOf(value)
		for _, key := range wrappers {
			if inner := fields[key]; (inner.IsArray() || inner.IsObject()) && !fields.first(textKeys...).Exists() {
				if next := fields.first("next", "next_page_offset"); next.Exists() && depth <= 1 {
					f.Warn(e.Line, "this is one page of a longer listing: import the other pages too")
				}
				return f.walk(inner, depth+1, lineAt, emit)
			}
		}
		e.Err = f.readRecord(&e, value, fields)
	}
	return emit(e)
}

func (f *File) readRecord(e *Entry, value gjson.Result, fields object) error {
	switch version := fields["x_format"]; {
	case version.Exists():
		e.OwnOwner = fields["x_own_owner"].Bool()
		if err := e.readStamp(version.String(), fields["x_seq"].Str); err != nil {
			return err
		}
	case fields["stored_at"].Exists() && fields["memory"].Exists(): // a listing from loci
		e.OwnOwner = true
	default:
		e.OwnOwner = true
		return f.readMem0(&e.Memory, fields)
	}
	if err := json.Unmarshal([]byte(value.Raw), &e.Portable); err != nil {
		return fmt.Errorf("not a valid record: %w", err)
	}
	return nil
}

// object is a JSON object's values, by key.
type object map[string]gjson.Result

func objectOf(value gjson.Result) object {
	fields := object{}
	value.ForEach(func(key, item gjson.Result) bool {
		fields[key.Str] = item
		return true
	})
	return fields
}

// first returns the first of the keys' values that is there and not null.
func (o object) first(keys ...string) gjson.Result {
	for _, key := range keys {
		if value := o[key]; value.Type != gjson.Null {
			return value
		}
	}
	return gjson.Result{}
}
