package transfer

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/loci/loci/memory"
)

func texts(memories []memory.Portable) (all []string) {
	for _, m := range memories {
		all = append(all, m.Text)
	}
	return all
}

func wantProblems(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.EqualFunc(got, want, strings.Contains) {
		t.Errorf("got the problems %q, want %q", got, want)
	}
}

func TestHandEdits(t *testing.T) {
	fixture, err := os.ReadFile("testdata/format-1.md")
	if err != nil {
		t.Fatal(err)
	}
	original := strings.ReplaceAll(string(fixture), "\r", "")
	edit := func(pairs ...string) ([]memory.Portable, []string) {
		return read("export.md", strings.NewReplacer(pairs...).Replace(original))
	}
	blocks := strings.Split(original, "---\nid:")

	got, problems := edit("----\nUse Kafka.", "---\nUse Redis.", "type: decision", "type: plan", "confidence: 0.8", "confidence:",
		"files: a%2Cb.go, queue.go", "files: a%2Cb.go", "categories: architecture_decisions, data_model", "categories: queues")
	wantProblems(t, problems, "does not open a block")
	if edited, _ := json.Marshal([]any{got[2].Text, got[2].Metadata, got[2].Categories, got[2].Pinned}); string(edited) !=
		`["Queue plan\n---\nUse Redis.",{"branch":"main","files":["a,b.go"],"ticket":9007199254740993,"type":"plan"},["queues"],true]` {
		t.Errorf("got %s", edited)
	}

	got, problems = edit("---\nid:"+blocks[2], "")
	if wantProblems(t, problems, "had 4 memories and lacks 1 of them, first number 2"); len(got) != 3 {
		t.Errorf("got %q", texts(got))
	}

	got, problems = read("export.md", original+"---\nid:"+strings.Replace(blocks[2], "The queue is NATS", "A new one", 1)+"---\ntype: idea\n---\nTyped in\n")
	if wantProblems(t, problems, "stored under a new id"); len(got) != 6 || got[4].ID != "" || got[5].Text != "Typed in" {
		t.Errorf("got %+v", got)
	}

	got, problems = edit("\n", " \n")
	if wantProblems(t, problems); got[2].Text != "Queue plan\n---\nUse Kafka.\n" {
		t.Errorf("spaces at the ends of lines passed for an edit: %q", got[2].Text)
	}

	got, problems = edit(`"inferred":true`, `"inferred":`)
	if wantProblems(t, problems, "failure 16: x_record is not valid"); len(got) != 3 {
		t.Errorf("got %q", texts(got))
	}
	got, problems = edit("x_format: 1\nx_seq: 4", "x_format: 2\nx_seq: 4")
	if wantProblems(t, problems, "upgrade loci"); len(got) != 3 {
		t.Errorf("got %q", texts(got))
	}

	for _, cut := range []string{"ue is NATS", "x_seq: 2/4"} {
		got, problems = read("export.md", original[:strings.Index(original, cut)])
		if wantProblems(t, problems, "failure 16: the file is cut short", "lacks"); len(got) != 1 {
			t.Errorf("cut at %q: got %q", cut, texts(got))
		}
	}
}

func TestMem0sBodiesMayHoldDelimiters(t *testing.T) {
	bodies := []string{"one\n---\ntwo", "---\nstarts with one", "ends with one\n---", "a\n---\nnote: yes\n---\nb", "a\n---\ntype: last", "type: looks like a key"}
	content := "# Title\n"
	for _, body := range bodies {
		content += "---\nid: \ncreated_at: 2026-03-04T05:06:07Z\ntype: decision\nconfidence: null\nfiles: [a.go, \"b.go\"]\ncategories:\n  - x\n  - y\n---\n" + body + "\n\n"
	}
	got, problems := read("mem0-export.md", content)
	if !slices.Equal(texts(got), bodies) || len(problems) != 7 {
		t.Fatalf("got %q, with %q", texts(got), problems)
	}
	if fields, _ := json.Marshal([]any{got[0].Metadata, got[0].Categories}); string(fields) != `[{"files":["a.go","b.go"],"source":"import","type":"decision"},["x","y"]]` {
		t.Errorf("got %s", fields)
	}
}

func TestAnotherEncodingYieldsNoRecord(t *testing.T) {
	const block = "---\nid: 1\n---\ntext\n"
	for content, want := range map[string]string{
		block + block + "caf\xe9\n": "old.md: line 9 is not UTF-8",
		"\xff\xfe-\x00-\x00":        "old.md: line 1 is not UTF-8",
		"-\x00-\x00-\x00\n\x00":     "old.md: line 1 is not UTF-8",
	} {
		got, problems := read("old.md", content)
		if wantProblems(t, problems, want); got != nil {
			t.Errorf("got %q", texts(got))
		}
	}
}

func TestMem0sJSON(t *testing.T) {
	const payload = `{"data":"Keeps bees","hash":"9e1","text_lemmatized":"keep bee","user_id":"noor","agent_id":"a1","actor_id":"Noor","role":"user",` +
		`"created_at":"2024-07-01T09:15:00.123456-07:00","updated_at":null,"expiration_date":"2030-01-02","hive":{"n":9007199254740993},"source":"sms"}`
	const stored = `{"id":"7","memory":"Keeps bees","memory_type":"","user_id":"noor","agent_id":"a1","role":"user","name":"Noor","metadata":{"hive":{"n":9007199254740993},"source":"sms"},` +
		`"created_at":"2024-07-01T16:15:00.123456Z","utc_offset":-25200,"expiration_date":"2030-01-02"}`
	const item = `{"id":"7","memory":"Keeps bees","user_id":42,"app_id":"shop","session_id":"r7","metadata":null,"categories":["hobbies"],"replaced_by":"8","created_at":"2026-03-04T09:15:00Z","score":0.3}`
	const listed = `{"id":"7","memory":"Keeps bees","memory_type":"","user_id":"42","app_id":"shop","run_id":"r7","metadata":{"source":"import"},"categories":["hobbies"],"created_at":"2026-03-04T09:15:00Z","replaced_by":"8"}`
	quoted, _ := json.Marshal(payload)
	for content, want := range map[string]string{
		`{"id":7,"payload":` + payload + `}`:                                          stored,
		`[{"id":"7","payload":` + string(quoted) + `}]`:                               stored,
		`{"result":{"points":[{"id":"7","payload":` + payload + `,"vector":[0.1]}]}}`: stored,
		`{"id":"7",` + payload[1:]:                                                    stored,
		"{\n\"count\": 1, \"results\": [\n" + item + "\n]}":                           listed,
		"{\"results\": [\n" + item + "]}":                                             listed,
		"[" + item + "]":                                                              listed,
		`{"data":"x","userId":"ts","runId":"r","createdAt":"2026-03-04T09:15:00.000Z","memory_type":"procedural_memory"}`: `{"id":"","memory":"x","memory_type":"procedural_memory","user_id":"ts","run_id":"r","metadata":{"source":"import"},"created_at":"2026-03-04T09:15:00Z"}`,
	} {
		got, problems := read("dump", content)
		if encoded, _ := json.Marshal(got); string(encoded) != "["+want+"]" || problems != nil {
			t.Errorf("%s\n gave %s %q\n want [%s]", content, encoded, problems, want)
		}
	}
}

func TestBadJSONRecordsAreNamedByLine(t *testing.T) {
	got, problems := read("dump.jsonl", `{"memory": "cut
{"memory": "kept"}

{"memory": "x", "user_id": ["a"]}
{"id": 1, "payload": {"data": "Noor", "entity_type": "person", "linked_memory_ids": []}}
{"note": "x"}
`)
	if wantProblems(t, problems, "failure 1: not valid JSON", "failure 4: user_id", "failure 5: this is one of Mem0's linked entities", "failure 6: no text"); len(got) != 1 {
		t.Errorf("got %q", texts(got))
	}
	got, problems = read("page.json", "{\n\"next\": \"?page=2\", \"results\": [\n{\"memory\": \"a\"},\n7,\n{\"memory\": \"b\", \"created_at\": \"soon\"}]}")
	if wantProblems(t, problems, "one page of a longer listing", "failure 4: expected a memory", "failure 5: created_at"); len(got) != 1 {
		t.Errorf("got %q", texts(got))
	}
	for content, want := range map[string]string{"\n": "the file is empty", "// saved\n{\n\"results\": [\n{\"memory\": \"a\"}\n]}": "line 1: not valid JSON"} {
		got, problems = read("listing.json", content)
		if wantProblems(t, problems, want); got != nil {
			t.Errorf("got %q", texts(got))
		}
	}
	got, problems = read("cut.json", "[\n{\"memory\": \"a\"},\n{\"memory\": }]")
	if wantProblems(t, problems, "cut.json: line 3: not valid JSON"); got != nil {
		t.Errorf("got %q", texts(got))
	}
}

func TestRuleFiles(t *testing.T) {
	long := strings.Repeat("word ", 3000) + "end"
	for _, test := range []struct {
		name, content, source string
		want                  []string
	}{
		{".cursorrules", "# Shop\n\n## Style\n用制表符\n## Build\n```sh\n## not a heading\n---\n```\n## Long\n" + long, "cursor-import",
			[]string{"# Shop\n\n## Style\n用制表符", "## Build\n```sh\n## not a heading\n---\n```", "## Long\n" + long}},
		{"app/.continue/rules.md", "First\n---\nSecond\n\n---\n", "continue-import", []string{"First", "Second"}},
		{".cursor/rules/go.mdc", "---\nglobs: \"*.go\"\nalwaysApply: false\n---\nWrap errors", "cursor-import", []string{"Wrap errors"}},
		{"AGENTS.md", "Intro\n## 不要提交到主分支", "agents-import", []string{"Intro", "## 不要提交到主分支"}},
		{"MEMORY.md", "# Memory\n\n- Run\n  ```\nmake\n  ```\n  - twice\n## More\n* 先迁移\nPlain line\n", "memory-md-import",
			[]string{"Run\n  ```\nmake\n  ```\n  - twice", "先迁移", "Plain line"}},
	} {
		got, problems := read(test.name, test.content)
		if !slices.Equal(texts(got), test.want) || problems != nil || got[0].Metadata["source"] != test.source {
			t.Errorf("%s: got %.80q, %q", test.name, texts(got), problems)
		}
	}
}
