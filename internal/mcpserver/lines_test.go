package mcpserver

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/loci/loci/memory"
)

func TestABadLineIsAnsweredAndTheSessionGoesOn(t *testing.T) {
	lines := []string{
		"\uFEFF" + `{"jsonrpc":"2.0","id":1,"method":"ping"} ` + "\r",
		"Welcome to your shell", "", `[]`, `{"id":2,"method":"ping"}`, `{"jsonrpc":"2.0","id":3,"method":`,
		`{"jsonrpc":"2.0","id":4,"method":"ping","params":{"x":"` + strings.Repeat("x", memory.MaxRequestBytes) + `"}}`,
		`[{"jsonrpc":"2.0","id":5,"method":"ping"},{"jsonrpc":"2.0","id":5,"method":"ping"}]`,
		`{"jsonrpc":"2.0","id":6,"method":"ping"}`,
	}
	var out bytes.Buffer
	if err := Serve(t.Context(), strings.NewReader(strings.Join(lines, "\n")), &out, "test", func(context.Context) (Caller, error) { return Caller{}, nil }); err != nil {
		t.Fatal(err)
	}
	var got []string
	for line := range strings.Lines(out.String()) {
		got = append(got, gjson.Get(line, "id").Raw+gjson.Get(line, "error.code").Raw)
	}
	slices.Sort(got)
	if want := []string{"1", "2-32600", "3-32700", "4-32600", "6", "null-32600", "null-32600", "null-32700"}; !slices.Equal(got, want) {
		t.Errorf("answered %q, want %q", got, want)
	}
}

func FuzzLines(f *testing.F) {
	f.Add([]byte(`{"id":"a`))
	f.Add([]byte(`{"id":1e`))
	f.Fuzz(func(t *testing.T, line []byte) {
		var out bytes.Buffer
		if fault := checkLine(line); fault != nil && (refuse(&out, line, fault) != nil || !gjson.ValidBytes(out.Bytes())) {
			t.Errorf("answered %q with %q", line, out.String())
		}
	})
}
