package transcript

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/loci/loci/memory"
)

const claude = `{"type":"file-history-snapshot","snapshot":{}}
{"type":"user","isMeta":true,"message":{"role":"user","content":"Caveat"}}
{"type":"user","message":{"role":"user","content":"<command-name>/clear</command-name>"}}
{"type":"user","uuid":"u1","timestamp":"2026-03-04T05:06:07Z","message":{"role":"user","content":"Fix the total<private> for Dana</private><system-reminder>x</system-reminder>"}}
{"type":"user","uuid":"u1","message":{"role":"user","content":"Fix the total"}}
{"type":"assistant","message":{"role":"assistant","content":[{"type":"thinking","thinking":"hm"}]}}
{"type":"assistant","message":{"role":"assistant","content":[{"type":"tool_use","id":"1","name":"run","input":{"c":"make"}}]}}
{"type":"user","message":{"role":"user","content":[{"type":"tool_result","tool_use_id":"1","content":"no rule","is_error":true}]}}
{"type":"assistant","isSidechain":true,"message":{"role":"assistant","content":"a subagent"}}
{"type":"user","message":{"role":"user","content":[{"type":"image","source":{}}]}}
{"type":"user","message":{"role":"user","content":[{"type":"text","text":"[Request interrupted by user]"}]}}
{"type":"system","subtype":"compact_boundary"}
{"type":"user","isCompactSummary":true,"message":{"role":"user","content":"Earlier"}}
{"type":"assistant","message":{"role":"assistant","content":[{"type":"text","text":"Done"}]}}
`

const codex = `{"type":"session_meta","payload":{"id":"s"}}
{"type":"response_item","payload":{"type":"message","role":"developer","content":[{"type":"input_text","text":"rules"}]}}
{"type":"response_item","payload":{"type":"message","role":"user","content":[{"type":"input_text","text":"<environment_context>x</environment_context>"}]}}
{"timestamp":"2026-03-04T05:06:07Z","type":"response_item","payload":{"type":"message","role":"user","content":[{"type":"input_text","text":"Fix the total"}]}}
{"type":"event_msg","payload":{"type":"user_message","message":"Fix the total"}}
{"type":"response_item","payload":{"type":"function_call","call_id":"1","name":"run","arguments":"{\"c\":\"make\"}"}}
{"type":"response_item","payload":{"type":"function_call_output","call_id":"1","output":"{\"output\":\"no rule\",\"metadata\":{\"exit_code\":2}}"}}
{"type":"response_item","payload":{"type":"message","role":"assistant","content":[{"type":"output_text","text":"Done"}]}}
`

const (
	geminiAsks  = `{"id":"a","type":"user","timestamp":"2026-03-04T05:06:07Z","content":[{"text":"Fix the total"}]}`
	geminiRuns  = `{"id":"b","type":"gemini","content":"","toolCalls":[{"id":"1","name":"run","args":{"c":"make"},"status":"error","result":[{"functionResponse":{"response":{"error":"no rule"}}}]}]}`
	geminiEnds  = `{"id":"d","type":"gemini","content":"Done"}`
	geminiWhole = "{\n\"projectHash\": \"h\",\n\"messages\": [" + geminiAsks + "," + geminiRuns + "," + geminiEnds + "]}"
	geminiLines = `{"sessionId":"s","projectHash":"h"}` + "\n" + geminiAsks + "\n" + `{"id":"b","type":"gemini","content":""}` + "\n" + geminiRuns + "\n" +
		`{"id":"c","type":"user","content":"undo me"}` + "\n" + `{"$rewindTo":"c"}` + "\n" + geminiEnds + "\n"
)

func outline(messages []memory.Message) (lines []string) {
	for _, m := range messages {
		lines = append(lines, fmt.Sprintf("%s|%s|%v|%v", m.Role, m.Content, m.Calls, m.Failed))
	}
	return lines
}

var words = []string{"user|Fix the total|[]|false", "assistant|Done|[]|false"}

func TestEveryHostGivesTheSameRun(t *testing.T) {
	run := []string{words[0], `assistant||[{1 run {"c":"make"}}]|false`, "tool|no rule|[]|true", words[1]}
	for host, log := range map[string]string{
		"claude": claude, "codex": codex, "gemini lines": geminiLines, "gemini document": geminiWhole,
		"saved on Windows": "\ufeff" + strings.ReplaceAll(claude, "\n", "\r\n"),
	} {
		for withTools, want := range map[bool][]string{true: run, false: words} {
			got, err := File(host, []byte(log), nil, withTools)
			if err != nil || got.Notices != nil || !reflect.DeepEqual(outline(got.Messages), want) || got.Messages[0].At.Year() != 2026 {
				t.Errorf("%s: got %+v, %v", host, got, err)
			}
		}
	}
}

func TestCursorAndPlainChats(t *testing.T) {
	for _, data := range []string{
		`{"role":"user","message":{"content":[{"type":"text","text":"<attached_files>x</attached_files>\n<user_query>\nFix the total\n</user_query>"}]}}
{"role":"assistant","message":{"content":[{"type":"text","text":"Done"}]}}
{"type":"turn_ended"}`,
		`[{"role":"user","content":"Fix the total"},{"role":"assistant","content":"Done"}]`,
	} {
		if got, err := File("f", []byte(data), nil, false); err != nil || !reflect.DeepEqual(outline(got.Messages), words) {
			t.Errorf("got %+v, %v", got, err)
		}
	}
}

func TestBrokenLinesAreReported(t *testing.T) {
	got, err := File("f", []byte("{oops\n"+claude+`{"type":"us`), nil, false)
	if err != nil || len(got.Messages) != 2 || !strings.HasSuffix(got.Notices[0], ": 2") {
		t.Errorf("got %+v, %v", got, err)
	}
}

func mustRead(t *testing.T, path, content string, offset int64) Log {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	log, err := Read(path, offset)
	if err != nil {
		t.Fatal(err)
	}
	return log
}

func TestReadingAsTheFileGrowsMissesAndRepeatsNothing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s.jsonl")
	whole := mustRead(t, path, codex, 0)
	var got []memory.Message
	var offset int64
	for size := 0; size <= len(codex); size++ {
		log := mustRead(t, path, codex[:size], offset)
		if log.Skipped > 0 {
			t.Fatalf("skipped a half-written line at %d bytes", size)
		}
		got, offset = append(got, log.Messages...), log.Offset
	}
	if !reflect.DeepEqual(got, whole.Messages) || offset != int64(len(codex)) {
		t.Errorf("got %+v at %d", got, offset)
	}
	if log := mustRead(t, path, claude, 1<<20); len(log.Messages) != 4 || log.Summary != "Earlier" || !reflect.DeepEqual(log.Compactions, []int{3}) {
		t.Errorf("after the file shrank: %+v", log)
	}
}

func TestReadResumesAGeminiDocument(t *testing.T) {
	log := mustRead(t, filepath.Join(t.TempDir(), "s.json"), geminiWhole, 2)
	if !reflect.DeepEqual(outline(log.Messages), words[1:]) || log.Offset != 3 {
		t.Errorf("got %+v", log)
	}
}

func TestHugeLine(t *testing.T) {
	long := strings.Repeat("x", 3<<20)
	log := mustRead(t, filepath.Join(t.TempDir(), "s.jsonl"), `{"type":"user","message":{"content":"`+long+`"}}`+"\n"+claude, 0)
	if len(log.Messages) != 5 || log.Messages[0].Content != long {
		t.Errorf("got %d messages", len(log.Messages))
	}
}

func FuzzFile(f *testing.F) {
	for _, seed := range []string{claude, codex, geminiLines, geminiWhole} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if got, err := File("f", data, nil, true); err == nil && len(got.Messages) == 0 {
			t.Fatal("no messages and no error")
		}
	})
}
