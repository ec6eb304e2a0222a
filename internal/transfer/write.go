package transfer

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/loci/loci/internal/wire"
	"github.com/loci/loci/memory"
)

// Export collects memories for one file. Each record states the total, so they
// wait in a temporary file, not in RAM, until the last is known.
type Export struct {
	// OwnOwners marks the records as belonging to their own ids, rather than to
	// whoever imports them. Add sets it on meeting a second user.
	OwnOwners bool

	format Format
	spool  *os.File
	out    *bufio.Writer
	count  int
	user   string
}

// NewExport starts an export in [Markdown] or [JSON]. Close it when done.
func NewExport(format Format) (*Export, error) {
	spool, err := os.CreateTemp("", "loci-export-*")
	if err != nil {
		return nil, err
	}
	_ = os.Remove(spool.Name()) // where the system allows it, even a killed process leaves nothing
	return &Export{format: format, spool: spool, out: bufio.NewWriterSize(spool, bufferBytes)}, nil
}

// Add appends a memory.
func (e *Export) Add(p memory.Portable) error {
	encode := markdownBlock
	if e.format == JSON {
		encode = jsonLine
	}
	head, tail, err := encode(p)
	if err != nil {
		return fmt.Errorf("memory %s: %w", p.ID, err)
	}
	if e.count++; e.count > 1 && p.User != e.user {
		e.OwnOwners = true
	}
	e.user = p.User
	for _, part := range [][]byte{head, tail} {
		if _, err := e.out.Write(append(binary.AppendUvarint(nil, uint64(len(part))), part...)); err != nil {
			return err
		}
	}
	return nil
}

// Count returns how many memories have been added.
func (e *Export) Count() int { return e.count }

// Write writes the file.
func (e *Export) Write(w io.Writer) error {
	if err := e.out.Flush(); err != nil {
		return err
	}
	if _, err := e.spool.Seek(0, io.SeekStart); err != nil {
		return err
	}
	in, out := bufio.NewReaderSize(e.spool, bufferBytes), bufio.NewWriterSize(w, bufferBytes)
	copyPart := func() error {
		size, err := binary.ReadUvarint(in)
		if err == nil {
			_, err = io.CopyN(out, in, int64(size))
		}
		return err
	}
	stamp, ownOwners := "x_format: %d\nx_seq: %d/%d\n%s", "x_own_owner: true\n"
	if e.format == JSON {
		stamp, ownOwners = `"x_format":%d,"x_seq":"%d/%d",%s`, `"x_own_owner":true,`
	} else {
		_ = out.WriteByte('\n') // takes the byte-order mark that an editor may add; Flush reports errors
	}
	if !e.OwnOwners {
		ownOwners = ""
	}
	for n := 1; n <= e.count; n++ {
		if err := copyPart(); err != nil {
			return err
		}
		fmt.Fprintf(out, stamp, FormatVersion, n, e.count, ownOwners)
		if err := copyPart(); err != nil {
			return err
		}
	}
	return out.Flush()
}

// Close removes the temporary file.
func (e *Export) Close() error {
	err := e.spool.Close()
	if removeErr := os.Remove(e.spool.Name()); !errors.Is(removeErr, os.ErrNotExist) {
		return errors.Join(err, removeErr)
	}
	return err
}

// markdownBlock returns a block, in the parts before and after its version and place.
func markdownBlock(p memory.Portable) (head, tail []byte, err error) {
	head = []byte("---\n")
	for _, key := range standardKeys {
		head = append(append(head, strings.TrimSuffix(key+": "+viewValue(&p.Memory, key), " ")...), '\n')
	}
	exact, err := oneLineJSON(struct {
		memory.Portable
		Text string `json:"memory,omitempty"` // hides the real one
	}{Portable: p})
	if err != nil {
		return nil, nil, err
	}
	tail = fmt.Appendf(nil, "x_record: %s\n", exact)
	view := viewText(p.Text)
	if view != p.Text {
		if exact, err = oneLineJSON(p.Text); err != nil {
			return nil, nil, err
		}
		tail = fmt.Appendf(tail, "x_text: %s\n", exact)
	}
	return head, fmt.Appendf(tail, "---\n%s\n\n", view), nil
}

// jsonLine is markdownBlock for a line of JSON.
func jsonLine(p memory.Portable) (head, tail []byte, err error) {
	line, err := oneLineJSON(p)
	if err != nil {
		return nil, nil, err
	}
	return line[:1], append(line[1:], '\n'), nil
}

// oneLineJSON also escapes U+0085, which encoding/json leaves and Python takes for a line end.
func oneLineJSON(v any) ([]byte, error) {
	encoded, err := wire.Marshal(v)
	return bytes.ReplaceAll(encoded, []byte("\u0085"), []byte(`\u0085`)), err
}
