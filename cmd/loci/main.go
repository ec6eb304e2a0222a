// Command loci is long-term memory for AI agents: a command line, an HTTP and
// MCP server, and hooks for coding agents.
package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"slices"

	"github.com/loci/loci/internal/cli"
)

func main() {
	postponeFirstCollection()
	os.Exit(cli.Main())
}

// postponeFirstCollection lets a search or a hook run to its end without the
// garbage collector, by raising the first heap goal from 4 MB to 64 MB. A
// process that grows past that gets the usual pace back.
func postponeFirstCollection() {
	// A server would gain nothing, and hold 50 MB more until its first collection.
	lasting := len(os.Args) > 1 && slices.Contains([]string{"serve", "mcp", "ui"}, os.Args[1])
	if lasting || os.Getenv("GOGC") != "" {
		return
	}
	usual := debug.SetGCPercent(1600)
	runtime.AddCleanup(new([32]byte), func(percent int) { debug.SetGCPercent(percent) }, usual)
}
