package transfer

import (
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/loci/loci/internal/transfer/transfertest"
	"github.com/loci/loci/memory"
)

var dana = memory.Owner{User: "dana", App: "shop"}

func write(t testing.TB, format Format, memories ...memory.Portable) string {
	t.Helper()
	export, err := NewExport(format)
	if err != nil {
		t.Fatal(err)
	}
	defer export.Close()
	for _, m := range memories {
		if err := export.Add(m); err != nil {
			t.Fatal(err)
		}
	}
	var out strings.Builder
	if err := export.Write(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// read returns a file's good records, and its warnings and errors with their lines.
func read(name, content string) (memories []memory.Portable, problems []string) {
	file := File{Name: name, Data: strings.NewReader(content), Zone: time.UTC, Warn: func(line int, message string) {
		problems = append(problems, fmt.Sprintf("warning %d: %s", line, message))
	}}
	for e, err := range file.Entries() {
		switch {
		case err != nil:
			problems = append(problems, err.Error())
		case e.Err != nil:
			problems = append(problems, fmt.Sprintf("failure %d: %v", e.Line, e.Err))
		default:
			memories = append(memories, e.Portable)
		}
	}
	return memories, problems
}

func wantSame(t *testing.T, got, want []memory.Portable) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("got %d memories, want %d", len(got), len(want))
	}
	for i := range want {
		if !reflect.DeepEqual(got[i], want[i]) {
			t.Fatalf("memory %d:\n got %#v\nwant %#v", i, got[i], want[i])
		}
	}
}

func TestAnyMemoriesComeBackHoweverTheFileIsSaved(t *testing.T) {
	memories := transfertest.Memories(1, 600, dana)
	for _, format := range []Format{Markdown, JSON} {
		whole, first, second := write(t, format, memories...), write(t, format, memories[:300]...), write(t, format, memories[300:]...)
		for name, content := range map[string]string{
			"as written":          whole,
			"CRLF with a mark":    byteOrderMark + strings.ReplaceAll(whole, "\n", "\r\n"),
			"CR":                  strings.ReplaceAll(whole, "\n", "\r"),
			"no last line end":    strings.TrimRight(whole, "\n"),
			"no first empty line": byteOrderMark + strings.TrimLeft(whole, "\n"),
			"joined":              first + byteOrderMark + second,
		} {
			t.Run(string(format)+" "+name, func(t *testing.T) {
				got, problems := read("export", content)
				if problems != nil {
					t.Fatal(problems)
				}
				wantSame(t, got, memories)
			})
		}
	}
}

// Mem0's parser cuts at every delimiter, takes the pieces as header and body by
// turns, and breaks headers at all that Python calls a line end.
func TestMem0sParserReadsEachBlockAsOneRecord(t *testing.T) {
	memories := transfertest.Memories(2, 600, dana)
	delimiter := regexp.MustCompile(`(?m)^---[\t\v\f \x1c-\x1f\x{85}\p{Z}]*$`)
	lineEnd := regexp.MustCompile(`[\n\r\v\f\x1c-\x1e\x{85}\x{2028}\x{2029}]`)
	pieces := delimiter.Split(strings.ReplaceAll(write(t, Markdown, memories...), "\r", "\n"), -1)[1:]
	if len(pieces) != 2*len(memories) {
		t.Fatalf("%d pieces for %d memories", len(pieces), len(memories))
	}
	for i, m := range memories {
		var keys []string
		for _, line := range lineEnd.Split(strings.Trim(pieces[2*i], "\n"), -1) {
			key, _, _ := strings.Cut(line, ":")
			keys = append(keys, key)
		}
		got := strings.TrimSuffix(strings.Join(keys, " "), " x_text")
		if got != "id created_at type confidence branch files categories x_format x_seq x_record" || trim(pieces[2*i+1]) == "" {
			t.Fatalf("%q has the keys %q and the body %q", m.Text, got, pieces[2*i+1])
		}
	}
}

// The files in testdata never change: each later loci must read them.
func TestFormatOne(t *testing.T) {
	at := time.Date(2026, 3, 4, 5, 6, 7, 0, time.UTC)
	const turn, fact, note, run = "11111111-1111-4111-8111-111111111111", "22222222-2222-4222-8222-222222222222", "33333333-3333-4333-8333-333333333333", "44444444-4444-4444-8444-444444444444"
	want := []memory.Portable{
		{Memory: memory.Memory{ID: turn, Text: "我们上周改用 NATS 了", Type: memory.Episodic, Role: "user", Name: "Dana", Offset: 28800, Extracted: true, Captured: true}, OwnTime: true},
		{Memory: memory.Memory{ID: fact, Text: "The queue is NATS", Type: memory.Semantic, Date: "2026-02-23", Inferred: true, SourceIDs: []string{turn}, LinkedIDs: []string{run}, ReplacedBy: note},
			History: []memory.Change{{ID: "55555555-5555-4555-8555-555555555555", Action: memory.Superseded, OtherID: note, At: at}}},
		{Memory: memory.Memory{ID: note, Text: "Queue plan\n---\nUse Kafka.\n", Type: memory.Semantic, Pinned: true, ExpiresOn: "2099-01-01", Categories: []string{"architecture_decisions", "data_model"},
			Metadata: memory.Metadata{"type": "decision", "confidence": json.Number("0.8"), "branch": "main", "files": []any{"a,b.go", "queue.go"}, "ticket": json.Number("9007199254740993")}}},
		{Memory: memory.Memory{ID: run, Text: "Drained the queue", Type: memory.Procedural, StepCount: 1}, Steps: []memory.Step{{Number: 1, Action: "drain --wait=45s", Result: "timed out", Failed: true}}},
	}
	for i := range want {
		want[i].Owner, want[i].CreatedAt, want[i].StoredAt, want[i].UpdatedAt = dana, at, at, at
	}
	want[3].Agent = "scout"
	for format, path := range map[Format]string{Markdown: "testdata/format-1.md", JSON: "testdata/format-1.jsonl"} {
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		got, problems := read(path, string(content))
		if problems != nil {
			t.Error(problems)
		}
		wantSame(t, got, want)
		if written := write(t, format, want...); written != strings.ReplaceAll(string(content), "\r", "") {
			t.Errorf("the format has changed under the same number:\n%s", written)
		}
	}
}

func FuzzText(f *testing.F) {
	for _, m := range transfertest.Memories(3, 8, dana) {
		f.Add(m.Text, m.Text)
	}
	f.Fuzz(func(t *testing.T, text, label string) {
		label = strings.ToValidUTF8(label, "?")
		want := []memory.Portable{{Memory: memory.Memory{
			ID: "1", Text: strings.ToValidUTF8(text, "?"), Categories: []string{label}, Metadata: memory.Metadata{"type": label, "files": []any{label}},
		}}}
		got, problems := read("export.md", write(t, Markdown, want...))
		if problems != nil {
			t.Fatal(problems)
		}
		wantSame(t, got, want)
	})
}

func FuzzFile(f *testing.F) {
	memories := transfertest.Memories(4, 2, dana)
	for _, seed := range []string{write(f, Markdown, memories...), write(f, JSON, memories...), "[\n{\"payload\": \"{\\\"data\\\": \\\"x\\\"}\"}]", "---\nglobs: *\n---\n## A\n```\n- b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, content string) {
		for _, name := range []string{"export.md", "listing.json", ".cursorrules", "MEMORY.md"} {
			got, _ := read(name, content)
			if _, err := json.Marshal(got); err != nil && !strings.Contains(err.Error(), "Time.MarshalJSON") {
				t.Errorf("%s gave what is not JSON: %v", name, err)
			}
		}
	})
}
