package cli

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"

	"github.com/rivo/uniseg"
	"golang.org/x/term"
)

// printf writes to standard output. Remembered text cannot drive the terminal through it.
func (a *app) printf(format string, args ...any) {
	a.endProgress()
	fmt.Fprint(a.stdout, harmless(fmt.Sprintf(format, args...)))
}

// notef writes one line to standard error.
func (a *app) notef(format string, args ...any) {
	a.endProgress()
	fmt.Fprintln(a.stderr, harmless(fmt.Sprintf(format, args...)))
}

// notices passes on what the store wants its caller to know.
func (a *app) notices(notices []string) {
	for _, notice := range notices {
		a.notef("Note: %s", notice)
	}
}

// printJSON writes v to standard output, indented if that is a terminal.
func (a *app) printJSON(v any) error {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if terminalWidth(a.stdout) > 0 {
		encoder.SetIndent("", "  ")
	}
	if err := encoder.Encode(v); err != nil {
		return err
	}
	a.printf("%s", out.Bytes()) // what it escapes is escaped as JSON would
	return nil
}

// printTable writes rows in aligned columns, each on one line, under a header
// unless that is nil. A terminal's last column is cut to fit.
func (a *app) printTable(header []string, rows [][]string) {
	if header != nil {
		rows = append([][]string{header}, rows...)
	}
	var widths []int
	for _, row := range rows {
		for i, cell := range row[:len(row)-1] {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], uniseg.StringWidth(oneLine(cell)))
		}
	}
	a.endProgress()
	screen := terminalWidth(a.stdout)
	out := bufio.NewWriter(a.stdout)
	defer out.Flush() // Main reports a failed write
	for _, row := range rows {
		line, used := "", 0
		for i, cell := range row[:len(row)-1] {
			cell = oneLine(cell)
			line += cell + strings.Repeat(" ", widths[i]-uniseg.StringWidth(cell)+2)
			used += widths[i] + 2
		}
		last := oneLine(row[len(row)-1])
		if screen > 0 {
			last = clip(last, max(screen-used-1, 20))
		}
		fmt.Fprintln(out, strings.TrimRight(line+last, " "))
	}
}

// harmless spells out the characters that would drive a terminal or reorder its
// text. Tabs and line ends stay.
func harmless(s string) string {
	if !strings.ContainsFunc(s, drivesTerminal) {
		return s
	}
	var out strings.Builder
	for _, r := range strings.ReplaceAll(s, "\r\n", "\n") {
		if drivesTerminal(r) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

func drivesTerminal(r rune) bool {
	reorders := r >= 0x202A && r <= 0x202E || r >= 0x2066 && r <= 0x2069
	return unicode.IsControl(r) && r != '\n' && r != '\t' || reorders
}

// oneLine returns s as one harmless line, with single spaces.
func oneLine(s string) string { return harmless(strings.Join(strings.Fields(s), " ")) }

// clip cuts s to a width in terminal cells, between characters, and marks the cut.
func clip(s string, width int) string {
	cut, used, state := 0, 0, -1
	for rest := s; rest != ""; {
		var cells int
		_, rest, cells, state = uniseg.FirstGraphemeClusterInString(rest, state)
		if used += cells; used > width {
			return s[:cut] + "…"
		}
		if used < width {
			cut = len(s) - len(rest)
		}
	}
	return s
}

// shortID returns the prefix of an id that people read and type.
func shortID(id string) string { return id[:min(len(id), 8)] }

// count returns "1 memory" or "2 memories".
func count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}

// terminalWidth returns the columns of a stream that is a terminal, and otherwise 0.
func terminalWidth(stream io.Writer) int {
	if checked, ok := stream.(*checkedWriter); ok {
		stream = checked.w
	}
	if !isTerminal(stream) {
		return 0
	}
	if width, _, err := term.GetSize(int(stream.(*os.File).Fd())); err == nil && width > 0 {
		return width
	}
	return 80
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
