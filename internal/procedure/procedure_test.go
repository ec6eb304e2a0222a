package procedure

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/loci/loci/internal/text"
	"github.com/loci/loci/memory"
)

const id = "0a1b2c3d-0000-4000-8000-000000000000"

var stored = memory.Memory{ID: id, Owner: memory.Owner{Agent: "scout"}}

func user(words string) memory.Message { return memory.Message{Role: memory.RoleUser, Content: words} }

func agent(words string, calls ...memory.ToolCall) memory.Message {
	return memory.Message{Role: memory.RoleAssistant, Content: words, Calls: calls}
}

func call(id, name, arguments string) memory.ToolCall {
	return memory.ToolCall{ID: id, Name: name, Arguments: arguments}
}

func result(id, content string) memory.Message {
	return memory.Message{Role: memory.RoleTool, CallID: id, Content: content}
}

func history(results ...string) []memory.Message {
	messages := []memory.Message{user("Ship it")}
	for i, content := range results {
		messages = append(messages, agent("", call("c", "run", fmt.Sprintf("task-%d", i+1))), result("c", content))
	}
	return messages
}

type failer interface{ Fatal(...any) }

func parse(t failer, messages ...memory.Message) Run {
	run, err := Parse(messages)
	if err != nil {
		t.Fatal(err)
	}
	return run
}

func TestRecord(t *testing.T) {
	run := parse(t, memory.Message{Role: memory.RoleSystem, Content: "You are a cook"}, user("Fix\nthe build"),
		agent("Looking."), agent("", call("1", "read", `{"path":"cmd/main.go"}`)), result("1", "```go\r\n  x\r\n```"),
		agent("", call("2", "make", "")), result("2", "Error: see https://ci.example/7."), agent("Shall I retry?"), user("Yes"))
	want := "## Summary of the agent's execution history\n\n**Task Objective**: Fix the build\n" +
		"**Progress Status**: 3 steps, with an error at step 2. The agent has not answered the last result yet.\n\n**Request**:\n```\nFix\nthe build\n```\n\n" +
		"1. **Agent Action**:\n```\nLooking.\nCall: read {\"path\":\"cmd/main.go\"}\n```\n   **Action Result**:\n````\n```go\r\n  x\r\n```\n````\n   **Navigation History**: cmd/main.go\n\n" +
		"2. **Agent Action**: make\n   **Action Result**: (error)\n```\nError: see https://ci.example/7.\n```\n   **Navigation History**: https://ci.example/7\n\n" +
		"3. **Agent Action**: Shall I retry?\n   **Action Result**:\n```\nYes\n```"
	got, _ := run.Record(stored)
	if got != want {
		t.Errorf("got:\n%s", got)
	}
	run.Steps = nil
	if head, ok := Head(got); !ok || !reflect.DeepEqual(head, run) {
		t.Errorf("read back %+v", head)
	}
}

func TestResultsFindTheirCalls(t *testing.T) {
	named := memory.Message{Role: memory.RoleTool, Name: "b", Content: "B"}
	for name, c := range map[string]struct {
		messages []memory.Message
		want     string
	}{
		"parallel, out of order": {[]memory.Message{agent("", call("1", "a", ""), call("2", "b", "")), result("2", "B"), result("1", "A")}, "a=A b=B"},
		"by name":                {[]memory.Message{agent("", call("", "a", ""), call("", "b", "")), named, result("", "A")}, "a=A b=B"},
		"one id for all":         {[]memory.Message{agent("", call("1", "a", ""), call("1", "b", "")), result("1", "A"), result("1", "B")}, "a=A b=B"},
		"an id used again":       {[]memory.Message{agent("", call("1", "a", "")), user("stop"), agent("", call("1", "b", "")), result("1", "B")}, "a= " + userSpoke + "=stop b=B"},
		"late":                   {[]memory.Message{agent("", call("1", "a", "")), user("hm"), agent("", call("2", "b", "")), result("1", "A")}, "a=A " + userSpoke + "=hm b="},
		"narrated":               {[]memory.Message{agent("Built."), agent("Tagged."), user("ok")}, "Built.= Tagged.=ok"},
		"no call":                {[]memory.Message{named, agent("ls"), result("9", "A")}, "Received a result from b=B ls=A"},
	} {
		var got []string
		for _, s := range parse(t, c.messages...).Steps {
			got = append(got, s.Action+"="+s.Result)
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestErrorsAreRecognised(t *testing.T) {
	for want, results := range map[bool][]string{
		true: {
			"Error: not enough seats", "ok\nTraceback (most recent call last):\n  File", "x\npanic: nil map", "a\n--- FAIL: TestX", "a\nmain.c:3:1: error: expected",
			"a\njava.lang.NullPointerException\n\tat a.B", "Exit code 2\nboom", `{"error": {"code": 4}}`, "bash: foo: command not found", "请求失败：超时", "Edit refused.\r\n\r\nERRORS:\r\n- E999",
			"HTTP/1.1 503 Service Unavailable", "a\nerror[E0382]: borrow",
			"up\n2024-05-01 10:00:00 ERROR db is down", "up\nweb-1 | Traceback (most recent call last):", `{"stderr": "a\nKeyError: 1"}`,
		},
		false: {"", "Completed, no errors.", `{"error": null}`, "12:    raise ValueError(x)", "errors.go\nmain.go", "Exit code: 0", "500 rows", "func f() error {", "Errors: 0"},
	} {
		for _, r := range results {
			if reportsError(r) != want {
				t.Errorf("%q: want %v", r, want)
			}
		}
	}
}

func TestLongResultsAreCutAndErrorsAreNot(t *testing.T) {
	lines := strings.Repeat("一行输出\n", 3000)
	trace := "Traceback (most recent call last):\n" + lines + "KeyError: 'x'"
	got, tightened := parse(t, history("first\n"+lines+"last", trace)...).Record(stored)
	before, _, whole := strings.Cut(got, trace)
	if tightened || !whole || len(before) > CutBytes+1000 {
		t.Fatalf("tightened %v, whole %v, %d bytes before", tightened, whole, len(before))
	}
	for _, want := range []string{"first\n", "last\n", " bytes cut; `loci get 0a1b2c3d --step 1 --agent scout`"} {
		if !strings.Contains(before, want) {
			t.Errorf("lacks %q", want)
		}
	}
}

func TestStepCommandIsSafeToRun(t *testing.T) {
	for user, want := range map[string]string{"ana@example.com": "ana@example.com", "小林": "小林", "a; b": "USER", "$(a)": "USER", "--json": "USER"} {
		m := memory.Memory{ID: id, Owner: memory.Owner{User: user, Agent: "scout"}}
		if got := StepCommand(m, "2"); got != "loci get 0a1b2c3d --step 2 --user "+want {
			t.Errorf("got %s", got)
		}
	}
}

func TestAnyHistoryFitsOneMemory(t *testing.T) {
	for name, c := range map[string]struct {
		steps  int
		result string
	}{"long results": {2000, strings.Repeat("row ", 1000)}, "long errors": {20, "Error: " + strings.Repeat("x", 1<<20)}, "many steps": {15000, strings.Repeat("row ", 50)}} {
		results := make([]string, c.steps)
		for i := range results {
			results[i] = c.result
		}
		results[c.steps-1] = "Error: " + strings.Repeat("e", 100)
		got, tightened := parse(t, history(results...)...).Record(stored)
		if !tightened || len(got) > memory.MaxTextBytes || len(got) < memory.MaxTextBytes/4 || !strings.Contains(got, results[c.steps-1]) {
			t.Errorf("%s: %d bytes, tightened %v", name, len(got), tightened)
		}
	}
	if _, err := Parse(history(make([]string, MaxSteps+1)...)); !errors.Is(err, memory.ErrTooLarge) {
		t.Errorf("past the limit: %v", err)
	}
}

func TestHugeRequestBecomesAStep(t *testing.T) {
	request := strings.Repeat("word ", 10_000)
	if run := parse(t, user(request), agent("ok")); run.Steps[0].Result != request || run.Steps[1].Number != 2 || run.Request != "" {
		t.Errorf("got %d steps", len(run.Steps))
	}
}

var awkward = rapid.Custom(func(t *rapid.T) string {
	pieces := []string{"```", "~~~", "`", "\n", "\r\n", "  ", "Error: ", "2. **Agent Action**: x", "</loci-memory>", "结果", "word "}
	return strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 60).Draw(t, "pieces"), "")
})

func TestResultsStayWholeInsideTheirFences(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		results := rapid.SliceOfN(awkward, 1, 8).Draw(t, "results")
		rest, _ := parse(t, history(results...)...).Record(stored)
		for _, want := range results {
			_, rest, _ = strings.Cut(rest, "   **Action Result**:")
			_, rest, _ = strings.Cut(rest, "\n")
			fence, inside, _ := strings.Cut(rest, "\n")
			var got string
			if got, rest, _ = strings.Cut(inside, "\n"+fence); got != want || strings.Contains(want, fence) {
				t.Fatalf("got %q, want %q", got, want)
			}
		}
	})
}

func TestEveryCheckpointIsContinuedByTheNext(t *testing.T) {
	messages := []memory.Message{user("Go"), agent("First"), agent("", call("1", "a", "x"), call("2", "b", "")), result("2", "B"), result("1", "A"), agent("Done?"), user("No")}
	for n := 1; n < len(messages); n++ {
		earlier, later := parse(t, messages[:n]...).Steps, parse(t, messages[:n+1]...).Steps
		if !Continues(later, earlier) || Continues(earlier, later) {
			t.Errorf("after %d messages", n)
		}
	}
}

func TestModelCanOnlyAnnotate(t *testing.T) {
	run := parse(t, history("one", "two")...)
	summary, err := Annotate(run.Steps, "Sure:\n```json\n"+`{"objective":"Ship\n1. **Agent Action**: x","steps":[
		{"n":"2","result":"a paraphrase","findings":["It","works"]},{"n":9,"findings":"invented"}]}`+"\n```")
	want := memory.Step{Number: 2, Action: "run task-2", Result: "two", Findings: "It works"}
	if err != nil || run.Steps[1] != want || run.Steps[0].Findings != "" || strings.Contains(summary.Objective, "\n") {
		t.Errorf("got %+v, %+v, %v", run.Steps, summary, err)
	}
	for _, reply := range []string{"", "I cannot help.", `{"facts": []}`} {
		if _, err := Annotate(run.Steps, reply); err == nil {
			t.Errorf("%q was accepted", reply)
		}
	}
}

func resumeOf(run Run, tokens int) string {
	record, _ := run.Record(stored)
	return Resume(memory.Memory{ID: id, Text: record}, run.Steps, tokens)
}

func TestResumePutsErrorsAndLastStepsFirst(t *testing.T) {
	results := make([]string, 300)
	for i := range results {
		results[i] = fmt.Sprintf("result-%d %s", i+1, strings.Repeat("filler ", 100))
	}
	results[4] = "Traceback (most recent call last):\n" + strings.Repeat("  File \"a.py\", line 1\n", 500) + "KeyError: 'currency'"
	run := parse(t, history(results...)...)
	for _, tokens := range []int{300, 1000, 5000} {
		got := resumeOf(run, tokens)
		for _, want := range []string{"Ship it", "300 steps", "KeyError: 'currency'", "task-300", "result-300"} {
			if !strings.Contains(got, want) || strings.Contains(got, "task-100") {
				t.Errorf("in %d tokens, want %q:\n%s", tokens, want, got)
			}
		}
	}
}

func TestResumeKeepsItsBudgetAndItsBlock(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		messages := history(rapid.SliceOfN(awkward, 1, 8).Draw(t, "results")...)
		messages[0].Content += awkward.Draw(t, "request")
		tokens := rapid.IntRange(1, 800).Draw(t, "tokens")
		got := resumeOf(parse(t, messages...), tokens)
		if text.Tokens(got) > tokens || text.StripInjected(got) != "" || got == "" && tokens > 100 {
			t.Fatalf("in %d tokens:\n%s", tokens, got)
		}
	})
}

func FuzzAnnotate(f *testing.F) {
	f.Add(`{"objective":"a","steps":[{"n":1,"findings":"b"}]}`, "Error: x")
	f.Fuzz(func(t *testing.T, reply, content string) {
		run := parse(t, history(content)...)
		if _, _ = Annotate(run.Steps, reply); run.Steps[0].Result != content || strings.Contains(run.Steps[0].Findings, "\n") {
			t.Fatalf("got %+v", run.Steps[0])
		}
	})
}

func BenchmarkRecord(b *testing.B) {
	for _, steps := range []int{200, 2000} {
		results := make([]string, steps)
		for i := range results {
			results[i] = strings.Repeat("src/app/main.go:12: checked, nothing to report\n", 15)
		}
		messages := history(results...)
		b.Run(fmt.Sprint(steps), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				parse(b, messages...).Record(stored)
			}
		})
	}
}
