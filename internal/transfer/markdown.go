package transfer

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/loci/loci/internal/chat"
	"github.com/loci/loci/memory"
)

// piece is the text between two delimiters.
type piece struct {
	line      int    // of the delimiter before it; 0 for the start of the file
	delimiter string // that line
	text      string
	closed    bool // a delimiter follows
}

func (p *piece) isHeader() bool { return p.closed && parseHeader(p.text).whole() }

// block is a header and its body.
type block struct {
	line int
	header
	body strings.Builder
}

// readMarkdown cuts the file as Mem0's parser does. Mem0's writer leaves
// delimiters in bodies, though, so one opens a block only if a header follows it.
func (f *File) readMarkdown(in *lines, emit func(Entry) bool) error {
	pieces := pieceReader{in: in}
	preamble := pieces.read()
	var open *block
	var kept []int // lines of the delimiters kept as the open block's text
	finish := func(last bool) bool {
		if open == nil {
			return true
		}
		for _, line := range kept {
			f.Warn(line, "this --- does not open a block, so it is kept as text")
		}
		e := f.entry(open)
		if last && in.unended && e.place < e.Total {
			e.Err = errors.New("the file is cut short in this block")
		}
		open, kept = nil, nil
		return emit(e)
	}
	blocks, stray := 0, trim(preamble.text) != ""
	for this := pieces.read(); this != nil; {
		next, h := pieces.read(), parseHeader(this.text)
		switch {
		case !this.closed && (h.whole() || h.plausible() && strings.HasPrefix(this.text, "id:")):
			if blocks++; !finish(false) || !emit(Entry{Line: this.line, Err: errors.New("the file is cut short in this block's header")}) {
				return nil
			}
		case this.closed && next != nil && (h.whole() || h.plausible() && !next.isHeader()):
			if !finish(false) {
				return nil
			}
			if blocks++; blocks == 1 && stray {
				f.Warn(1, "the text before the first block is left out")
			}
			open = &block{line: this.line, header: h}
			open.body.WriteString(next.text)
			next = pieces.read()
		case open == nil:
			stray = stray || trim(this.text) != ""
		case this.closed || trim(this.text) != "" || !open.ours(): // else it is a rule that ends the file
			if open.body.Len() > maxRecordBytes {
				return tooLarge(fmt.Sprintf("the block at line %d", open.line))
			}
			open.body.WriteString(this.delimiter + "\n" + this.text)
			kept = append(kept, this.line)
		}
		this = next
	}
	switch {
	case pieces.err != nil:
		return pieces.err
	case blocks == 0 && stray:
		return memory.Invalidf("no memories found: an export is a run of blocks that open with a --- line and keys such as id; to keep any other Markdown section by section, pass --format rules")
	}
	finish(true)
	return nil
}

type pieceReader struct {
	in        *lines
	delimiter string
	done      bool
	err       error
}

// read returns the next piece, or nil after the last. The first is never nil.
func (r *pieceReader) read() *piece {
	if r.done {
		return nil
	}
	p := &piece{line: r.in.number, delimiter: r.delimiter}
	var text strings.Builder
	for text.Len() <= maxRecordBytes {
		line, ok := r.in.next()
		if p.closed = isDelimiter(line); !ok || p.closed {
			r.delimiter, r.done, r.err = line, !ok, r.in.err()
			// Where files were joined, the second's byte-order mark is left on a line of its own.
			p.text = text.String()
			if strings.HasSuffix(p.text, "\n"+byteOrderMark+"\n") && p.closed {
				p.text = strings.TrimSuffix(p.text, byteOrderMark+"\n")
			}
			return p
		}
		text.WriteString(line)
		text.WriteByte('\n')
	}
	r.done, r.err = true, tooLarge(fmt.Sprintf("the block at line %d", p.line))
	return p
}

// header holds a block's keys.
type header struct {
	values map[string]string
	known  int // standard keys
	strays int // lines that are neither keys nor items of a list
}

func parseHeader(text string) header {
	h := header{values: map[string]string{}}
	last, items := "", map[string][]string{}
	for line := range strings.SplitSeq(text, "\n") {
		line = trim(line)
		key, value, found := strings.Cut(line, ":")
		switch key = strings.ToLower(trim(key)); {
		case line == "":
		case found && key != "" && strings.Trim(key, "abcdefghijklmnopqrstuvwxyz0123456789_") == "":
			if _, repeated := h.values[key]; !repeated && slices.Contains(standardKeys[:], key) {
				h.known++
			}
			h.values[key], last = trim(value), key
		case strings.HasPrefix(line, "- ") && (last == "files" || last == "categories"):
			items[last] = append(items[last], strings.ReplaceAll(line[2:], ",", "%2C"))
		default:
			if h.strays++; last == "" {
				return header{} // prose comes first
			}
		}
	}
	for key, list := range items {
		h.values[key] += ", " + strings.Join(list, ", ")
	}
	return h
}

// ours reports that loci wrote the block.
func (h header) ours() bool {
	_, stamped := h.values["x_format"]
	_, exact := h.values["x_record"]
	return stamped || exact
}

// whole reports a header that no body would hold by chance.
func (h header) whole() bool {
	_, identified := h.values["id"]
	return h.ours() || identified && h.known >= 3
}

// plausible reports what may be a header that someone wrote by hand.
func (h header) plausible() bool { return h.known > 0 && h.strays == 0 }

// entry returns the memory in a block.
func (f *File) entry(b *block) Entry {
	e := Entry{Line: b.line, OwnOwner: b.values["x_own_owner"] == "true"}
	if b.strays > 0 {
		f.Warn(b.line, "this header has lines that are not `key: value`, which are left out")
	}
	e.Err = f.fill(&e, b)
	return e
}

func (f *File) fill(e *Entry, b *block) error {
	body := trim(b.body.String())
	if b.ours() {
		if err := e.readStamp(b.values["x_format"], b.values["x_seq"]); err != nil {
			return err
		}
		if err := json.Unmarshal([]byte(b.values["x_record"]), &e.Portable); err != nil {
			return fmt.Errorf("x_record is not valid (%w): mend it, or remove the block's x_ lines to import the rest of it", err)
		}
	} else {
		e.Metadata = memory.Metadata{"source": importSource}
	}
	// Whatever differs from its view was edited by hand, and wins.
	if e.Text = body; b.values["x_text"] != "" {
		var exact string
		if err := json.Unmarshal([]byte(b.values["x_text"]), &exact); err != nil {
			return fmt.Errorf("x_text is not a JSON string (%w): mend it, or remove it to import the body", err)
		}
		if sameLines(viewText(exact), body) {
			e.Text = exact
		}
	}
	for _, key := range standardKeys {
		if value, given := b.values[key]; given && (!b.ours() || value != viewValue(&e.Memory, key)) {
			if err := f.setValue(&e.Memory, key, value); err != nil {
				return fmt.Errorf("%s: %w", key, err)
			}
		}
	}
	return nil
}

// sameLines ignores spaces at the ends of lines, which editors change unasked.
func sameLines(a, b string) bool {
	return slices.EqualFunc(strings.Split(a, "\n"), strings.Split(b, "\n"), func(a, b string) bool {
		return strings.TrimRight(a, " \t") == strings.TrimRight(b, " \t")
	})
}

// setValue is the inverse of viewValue.
func (f *File) setValue(m *memory.Memory, key, written string) error {
	var value any
	switch scalar := unquote(written); key {
	case "id":
		m.ID = scalar
		return nil
	case "created_at":
		at, err := chat.Time(scalar, f.Zone)
		setSaidAt(m, at)
		return err
	case "categories":
		m.Categories = splitList(written)
		return nil
	case "files":
		var files []any
		for _, file := range splitList(written) {
			files = append(files, file)
		}
		if files != nil {
			value = files
		}
	default:
		if key == "confidence" && strings.HasPrefix(scalar, ".") {
			scalar = "0" + scalar
		}
		if number := json.Number(scalar); key == "confidence" && isNumber(number) {
			value = number
		} else if scalar != "" {
			value = scalar
		}
	}
	if m.Metadata == nil {
		m.Metadata = memory.Metadata{}
	}
	if m.Metadata[key] = value; value == nil {
		delete(m.Metadata, key)
	}
	return nil
}

func isNumber(n json.Number) bool {
	_, err := n.Float64()
	return err == nil && json.Valid([]byte(n))
}

// unquote undoes the YAML that a model or a person writes in what looks like front matter.
func unquote(value string) string {
	switch value = trim(value); {
	case value == "null" || value == "None" || value == "~":
		return ""
	case len(value) >= 2 && value[0] == value[len(value)-1] && (value[0] == '"' || value[0] == '\''):
		return value[1 : len(value)-1]
	}
	return value
}

func splitList(value string) (items []string) {
	// The brackets of a route, as in app/[id]/page.tsx, are part of a name.
	if inner, ok := strings.CutPrefix(value, "["); ok && strings.HasSuffix(inner, "]") {
		value = strings.TrimSuffix(inner, "]")
	}
	for item := range strings.SplitSeq(value, ",") {
		if item = unquote(item); item != "" {
			items = append(items, strings.ReplaceAll(item, "%2C", ","))
		}
	}
	return items
}
