package loci_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/loci/loci"

// layers is the table in ARCHITECTURE.md, from the top. A package's subpackages are in its layer.
var layers = [][]string{
	{"cmd", "cli", "bench", "test", "rank/fit", "serveproc"},
	{"rest", "mcpserver", "web", "eval", "coding/hooks", "coding/install", "coding/skills"},
	{"transfer", "coding/workspace", "coding/transcript"},
	{"", "client"},
	{"engine"},
	{"index", "jobs"},
	{"store", "encoder", "llm"},
	{"extract", "procedure", "rank", "pack", "filter", "llm/answer"},
	{"memory", "record", "wire", "chat", "config", "text", "atomicfile"},
}

// layerOf returns the layer of a package's nearest listed folder, or -1.
func layerOf(path string) int {
	name := strings.TrimPrefix(strings.TrimPrefix(strings.TrimPrefix(path, module), "/"), "internal/")
	for {
		if layer := slices.IndexFunc(layers, func(names []string) bool { return slices.Contains(names, name) }); layer >= 0 {
			return layer
		}
		slash := strings.LastIndex(name, "/")
		if slash < 0 {
			return -1
		}
		name = name[:slash]
	}
}

func TestImportsPointDown(t *testing.T) {
	listing, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...").Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(listing)) {
		paths := strings.Fields(line)
		if strings.HasSuffix(paths[0], "test") {
			continue // helpers for tests may use anything
		}
		if layerOf(paths[0]) < 0 {
			t.Errorf("%s is in no layer", paths[0])
		}
		for _, imported := range paths[1:] {
			if strings.HasPrefix(imported, module) && layerOf(imported) < layerOf(paths[0]) {
				t.Errorf("%s imports %s, which is above it", paths[0], imported)
			}
		}
	}
}
