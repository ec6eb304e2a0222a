package cli

import (
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/rivo/uniseg"
)

// progressLine is the line of standard error that long work redraws.
type progressLine struct {
	mu        sync.Mutex
	drawn     int // the cells that it covers now
	last      time.Time
	announced bool // a download, off a terminal
}

// progress shows how far long work has come, if standard error is a terminal.
// total is 0 if it is not known. Printing anything else clears the bar.
func (a *app) progress(label string, done, total int) {
	amount := humanize.Comma(int64(done))
	if total > 0 {
		amount += "/" + humanize.Comma(int64(total))
	}
	a.drawProgress(label, amount, int64(done), int64(total))
}

// downloadProgress is progress in bytes. Off a terminal it prints one plain line, since the wait needs a reason.
func (a *app) downloadProgress(name string, done, total int64) {
	if isTerminal(a.stderr) {
		a.drawProgress("Downloading "+name, humanize.Bytes(uint64(done))+"/"+humanize.Bytes(uint64(max(total, done))), done, total)
		return
	}
	a.bar.mu.Lock()
	defer a.bar.mu.Unlock()
	if !a.bar.announced {
		a.bar.announced = true
		fmt.Fprintln(a.stderr, "Downloading a model. This happens once.")
	}
}

func (a *app) drawProgress(label, amount string, done, total int64) {
	const cells = 24
	if total > 0 && done >= total {
		a.endProgress()
		return
	}
	a.bar.mu.Lock()
	defer a.bar.mu.Unlock()
	if time.Since(a.bar.last) < 100*time.Millisecond {
		return
	}
	a.bar.last = time.Now()
	width := terminalWidth(a.stderr)
	if width == 0 {
		return
	}
	tail := " " + amount
	if total > 0 {
		filled := int(cells * done / total)
		tail = " [" + strings.Repeat("=", filled) + strings.Repeat(" ", cells-filled) + "]" + tail
	}
	line := clip(clip(oneLine(label), max(width-1-len(tail), 12))+tail, width-1)
	used := uniseg.StringWidth(line)
	fmt.Fprint(a.stderr, "\r", line, strings.Repeat(" ", max(a.bar.drawn-used, 0)))
	a.bar.drawn = used
}

// endProgress clears the bar, if one is drawn.
func (a *app) endProgress() {
	a.bar.mu.Lock()
	defer a.bar.mu.Unlock()
	if a.bar.drawn > 0 {
		fmt.Fprint(a.stderr, "\r", strings.Repeat(" ", a.bar.drawn), "\r")
		a.bar.drawn = 0
	}
}
