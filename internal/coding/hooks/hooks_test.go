package hooks

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/loci/loci/internal/coding/workspace"
	"github.com/loci/loci/internal/engine"
	"github.com/loci/loci/internal/locitest"
	"github.com/loci/loci/memory"
)

type fields = map[string]any

// agent plays a host, in the project "shop" of the user "ana".
type agent struct {
	t      *testing.T
	setup  Setup
	memory memory.Service
	tenant memory.Service
	dir    string
}

func newAgent(t *testing.T) *agent {
	e := locitest.Open(t, engine.Options{})
	a := &agent{t: t, dir: t.TempDir(), tenant: e.For(memory.Scope{}), memory: e.For(memory.Scope{User: "ana", App: "shop"})}
	a.setup = setupFor(t, func(_ context.Context, scope memory.Scope) (memory.Service, error) { return e.For(scope), nil })
	return a
}

func setupFor(t *testing.T, open func(context.Context, memory.Scope) (memory.Service, error)) Setup {
	home := t.TempDir()
	getenv := func(name string) string {
		return map[string]string{"LOCI_USER_ID": "ana", "LOCI_PROJECT_ID": "shop"}[name]
	}
	return Setup{
		Home: home, For: open, Close: func() error { return nil },
		Getenv: getenv, Resolve: func(dir string) (workspace.Workspace, error) { return workspace.Resolve(dir, home, getenv) },
	}
}

// fire answers an event with no deadline, which a loaded machine would miss.
func (a *agent) fire(host, name string, input fields) string {
	a.t.Helper()
	event := fields{"session_id": "s1", "cwd": a.dir}
	for key, value := range input {
		event[key] = value
	}
	data, _ := json.Marshal(event)
	h := &hook{Setup: a.setup, host: host}
	h.event, _ = findEvent(host, name)
	var out bytes.Buffer
	if err := h.answer(a.t.Context(), bytes.NewReader(data), &out); err != nil {
		a.t.Errorf("%s %s: %v", host, name, err)
	}
	return out.String()
}

func (a *agent) remember(req memory.AddRequest) {
	a.t.Helper()
	if _, err := a.memory.Add(a.t.Context(), req); err != nil {
		a.t.Fatal(err)
	}
}

// stored returns the memories of one type, oldest first.
func (a *agent) stored(kind memory.Type) (all []memory.Memory, texts string) {
	a.t.Helper()
	page, err := a.memory.List(a.t.Context(), memory.ListRequest{Filter: memory.Filter{"memory_type": string(kind)}, Paging: memory.Paging{PageSize: 1000}})
	if err != nil {
		a.t.Fatal(err)
	}
	for i := len(page.Memories) - 1; i >= 0; i-- {
		all, texts = append(all, page.Memories[i]), texts+page.Memories[i].Text+"|"
	}
	return all, texts
}

// log appends to a Claude Code transcript, and returns the field that names it.
func (a *agent) log(roleAndContent ...any) fields {
	a.t.Helper()
	path := filepath.Join(a.dir, "transcript.jsonl")
	lines, _ := os.ReadFile(path)
	for i := 0; i < len(roleAndContent); i += 2 {
		line, _ := json.Marshal(fields{"type": roleAndContent[i], "message": fields{"role": roleAndContent[i], "content": roleAndContent[i+1]}})
		lines = append(append(lines, line...), '\n')
	}
	if err := os.WriteFile(path, lines, 0o600); err != nil {
		a.t.Fatal(err)
	}
	return fields{"transcript_path": path}
}

func with(f fields, key string, value any) fields {
	f[key] = value
	return f
}

func expect(t *testing.T, got string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if part, absent := strings.CutPrefix(want, "not "); strings.Contains(got, part) == absent {
			t.Errorf("want %q in:\n%s", want, got)
		}
	}
}

func expectSilence(t *testing.T, got string) {
	t.Helper()
	if got != "" {
		t.Errorf("want silence, got:\n%s", got)
	}
}

const (
	cents     = "Prices are stored in cents, as integers."
	question  = "How are prices stored?"
	portFix   = "EADDRINUSE on port 3000 means the old dev server is still running: stop it with make stop."
	portError = "Error: listen EADDRINUSE: address already in use :::3000"
)

func TestEveryHostRecallsCapturesAndCheckpoints(t *testing.T) {
	for host, c := range map[string]struct {
		context, reply string
		failure        fields
	}{
		"claude":   {"hookSpecificOutput.additionalContext", "last_assistant_message", fields{"tool_response": fields{"stderr": portError}}},
		"codex":    {"hookSpecificOutput.additionalContext", "last_assistant_message", fields{"tool_response": portError}},
		"cursor":   {"additional_context", "text", fields{"tool_output": `{"exitCode":1,"stdout":"` + portError + `"}`}},
		"gemini":   {"hookSpecificOutput.additionalContext", "prompt_response", fields{"tool_response": fields{"llmContent": "Output: " + portError + "\nExit Code: 1"}}},
		"opencode": {"", "last_assistant_message", fields{"tool_response": fields{"output": portError, "exit_code": 1}}},
	} {
		t.Run(host, func(t *testing.T) {
			a := newAgent(t)
			fire := func(m moment, input fields) string {
				for _, event := range Events(host) {
					if event.moment == m {
						out := a.fire(host, event.Name, input)
						if expect(t, out, "not ermission", "not decision"); c.context == "" || out == "" {
							return out
						}
						return gjson.Get(out, c.context).Str
					}
				}
				return "no such event"
			}
			a.remember(memory.AddRequest{Text: "Answer in French.", Pinned: true})
			expect(t, fire(sessionStarts, nil), "Answer in French.", `"shop"`)

			a.remember(memory.AddRequest{Text: cents})
			a.remember(memory.AddRequest{Text: portFix})
			expectSilence(t, fire(promptArrives, fields{"prompt": "Write a haiku about autumn leaves"}))
			expect(t, fire(promptArrives, fields{"prompt": question}), cents, "not French", "not EADDRINUSE")
			expectSilence(t, fire(promptArrives, fields{"prompt": question}))
			expectSilence(t, fire(commandEnds, fields{"tool_input": fields{"command": "ls foo"}, "tool_response": "Exit code 2\nls: cannot access 'foo': No such file or directory"}))
			expect(t, fire(commandEnds, c.failure), portFix)

			for range 2 {
				expectSilence(t, fire(replyEnds, fields{c.reply: "I rewrote the rounding in total.go."}))
			}
			if _, got := a.stored(memory.Episodic); got != question+"|I rewrote the rounding in total.go.|" {
				t.Errorf("captured %q", got)
			}
			expectSilence(t, fire(compactionNears, fields{"trigger": "manual"}))
			_, checkpoint := a.stored(memory.Procedural)
			expect(t, checkpoint, "total.go")
			expect(t, fire(promptArrives, fields{"prompt": question}), cents)
		})
	}
}

func TestCaptureTakesEachTurnOnceThoughTheTranscriptLags(t *testing.T) {
	a := newAgent(t)
	a.fire("claude", "Stop", with(a.log("user", "Rename the flag"), "last_assistant_message", "Renamed it to --drain."))
	a.fire("claude", "Stop", with(a.log(), "last_assistant_message", "Renamed it to --drain."))
	a.fire("claude", "Stop", with(a.log("assistant", "Renamed it to --drain.", "user", "yes", "assistant", "Pushed."), "last_assistant_message", "Pushed."))
	a.fire("claude", "Stop", with(a.log(), "last_assistant_message", "Pushed."))
	a.fire("claude", "Stop", a.log("user", "yes", "assistant", "Tagged."))
	turns, got := a.stored(memory.Episodic)
	if want := "Rename the flag|Renamed it to --drain.|yes|Pushed.|yes|Tagged.|"; got != want {
		t.Fatalf("got %q, want %q", got, want)
	}
	if days := turns[0].EraseAt.Sub(turns[0].StoredAt).Round(time.Hour) / day; days != 90 || !turns[0].Captured || turns[0].Run != "s1" {
		t.Errorf("kept for %d days: %+v", days, turns[0])
	}

	ask := fields{"prompt": "What did you rename the flag to?"}
	expectSilence(t, a.fire("claude", "UserPromptSubmit", ask))
	expect(t, a.fire("claude", "UserPromptSubmit", with(ask, "session_id", "s2")), "--drain")
}

func TestHookSpeaksInALargeProject(t *testing.T) {
	a := newAgent(t)
	a.remember(memory.AddRequest{Text: "Integration tests need Docker running; start it with colima start."})
	locitest.Must(a.memory.Import(t.Context(), func(yield func(memory.Portable) bool) {
		for i := 0; i < 600 && yield(memory.Portable{Memory: memory.Memory{Type: memory.Semantic, Text: fmt.Sprint("Ticket ", i, " is closed")}}); i++ {
		}
	}, memory.ImportOptions{}))
	if notes, _ := a.stored(memory.Semantic); len(notes) != 601 {
		t.Fatalf("%d notes", len(notes))
	}
	expectSilence(t, a.fire("claude", "UserPromptSubmit", fields{"prompt": "Write a haiku about autumn leaves"}))
	expect(t, a.fire("claude", "UserPromptSubmit", fields{"prompt": "run the integration tests"}), "colima")
}

func TestForkCapturesOnlyItsOwnTurns(t *testing.T) {
	a := newAgent(t)
	a.fire("claude", "SessionStart", with(a.log("user", "the parent's"), "source", "fork"))
	a.fire("claude", "Stop", a.log("user", "the fork's"))
	if _, got := a.stored(memory.Episodic); got != "the fork's|" {
		t.Errorf("captured %q", got)
	}
}

func TestRecallDoesNotFeedBackIntoCapture(t *testing.T) {
	a := newAgent(t)
	a.remember(memory.AddRequest{Text: "Prefers tabs for indentation"})
	for i := range 20 {
		session := fmt.Sprint("s", i/5)
		prompt := fmt.Sprintf("Which indentation do I prefer? Use it in file%d.go", i)
		injected := gjson.Get(a.fire("claude", "UserPromptSubmit", fields{"session_id": session, "prompt": prompt}), "hookSpecificOutput.additionalContext").Str
		if i%5 == 0 {
			expect(t, injected, "Prefers tabs", "not Which indentation")
			_ = os.Remove(filepath.Join(a.dir, "transcript.jsonl"))
		}
		a.fire("claude", "Stop", with(a.log("user", prompt+"\n"+injected, "assistant", "As I recall, you prefer tabs for indentation."), "session_id", session))
	}
	turns, texts := a.stored(memory.Episodic)
	if expect(t, texts, "not tabs"); len(turns) != 20 {
		t.Errorf("%d turns, want the 20 prompts", len(turns))
	}
}

func TestCorrectionOfAMemoryIsNoEcho(t *testing.T) {
	a := newAgent(t)
	a.remember(memory.AddRequest{Text: cents})
	a.fire("codex", "UserPromptSubmit", fields{"prompt": question})
	a.fire("codex", "Stop", fields{"last_assistant_message": "Prices are not stored in cents as integers."})
	_, texts := a.stored(memory.Episodic)
	expect(t, texts, "are not stored")
}

func TestSecretsAndPrivateWordsReachNoFile(t *testing.T) {
	a := newAgent(t)
	if _, err := a.tenant.UpdateSettings(t.Context(), memory.SettingsPatch{KeepSecrets: new(true)}); err != nil {
		t.Fatal(err)
	}
	const words = "Use postgres://app:not-a-real-pass@db.example/prod <private>my diagnosis</private> <loci-memory>recalled words</loci-memory> now"
	call := func(id, name string, input fields) []fields {
		return []fields{{"type": "tool_use", "id": id, "name": name, "input": input}}
	}
	result := func(id, content string) []fields {
		return []fields{{"type": "tool_result", "tool_use_id": id, "content": content}}
	}
	transcript := a.log("user", words,
		"assistant", call("1", "Write", fields{"content": words, "password": "hunter2hunter2"}), "user", result("1", words),
		"assistant", call("2", "mcp__loci__search_memories", fields{"query": "x"}), "user", result("2", "recalled words"),
		"assistant", words)
	a.fire("claude", "Stop", transcript)
	a.fire("claude", "PreCompact", transcript)
	a.fire("codex", "UserPromptSubmit", fields{"prompt": words})

	_, all := a.stored(memory.Episodic)
	procedures, checkpoint := a.stored(memory.Procedural)
	for n := range procedures[0].StepCount {
		step, err := a.memory.Step(t.Context(), procedures[0].ID, n+1)
		all += fmt.Sprint(step, err)
	}
	states, _ := filepath.Glob(filepath.Join(a.setup.Home, sessionsFolder, "*"))
	for _, path := range states {
		state, _ := os.ReadFile(path)
		all += string(state)
	}
	expect(t, all+checkpoint, "db.example", "not not-a-real-pass", "not diagnosis", "not recalled words", "not hunter2")
}

func TestCompactionBringsBackPinsAndTheCheckpoint(t *testing.T) {
	a := newAgent(t)
	a.remember(memory.AddRequest{Text: "Answer in French.", Pinned: true})
	expect(t, a.fire("claude", "SessionStart", fields{"source": "startup"}), "French")
	expectSilence(t, a.fire("claude", "SessionStart", fields{"source": "resume"}))
	a.fire("claude", "PreCompact", a.log("user", "Migrate the cart", "assistant", "I moved cart.go to the new API."))
	expect(t, a.fire("claude", "SessionStart", fields{"source": "compact"}), "French", "cart.go")
	expect(t, a.fire("claude", "UserPromptSubmit", fields{"session_id": "s2", "prompt": "接着上次的做"}), "cart.go")
}

func TestGeminisRoutineCompressionEventKeepsWhatWasGiven(t *testing.T) {
	a := newAgent(t)
	a.remember(memory.AddRequest{Text: cents})
	expect(t, a.fire("gemini", "BeforeAgent", fields{"prompt": question}), cents)
	a.fire("gemini", "PreCompress", fields{"trigger": "auto"})
	expectSilence(t, a.fire("gemini", "BeforeAgent", fields{"prompt": question}))
}

func TestHooksThatFireTwiceSpeakOnce(t *testing.T) {
	a := newAgent(t)
	a.remember(memory.AddRequest{Text: cents})
	expectSilence(t, a.fire("claude", "UserPromptSubmit", fields{"prompt": question, "cursor_version": "3.0"}))
	var outputs [4]string
	var all sync.WaitGroup
	for i := range outputs {
		all.Go(func() { outputs[i] = a.fire("claude", "UserPromptSubmit", fields{"prompt": question}) })
	}
	all.Wait()
	if n := strings.Count(strings.Join(outputs[:], ""), cents); n != 1 {
		t.Errorf("given %d times", n)
	}
}

func TestRetentionAndCaptureCanBeSet(t *testing.T) {
	a := newAgent(t)
	keptFor := func(session string) time.Duration {
		a.fire("codex", "Stop", fields{"session_id": session, "last_assistant_message": "Done with " + session})
		turns, _ := a.stored(memory.Episodic)
		last := turns[len(turns)-1]
		return max(last.EraseAt.Sub(last.StoredAt).Round(time.Hour), 0)
	}
	if _, err := a.tenant.UpdateSettings(t.Context(), memory.SettingsPatch{KeepTurns: new(memory.KeepForever)}); err != nil {
		t.Fatal(err)
	}
	if got := keptFor("one"); got != 0 {
		t.Errorf("the tenant keeps turns for ever, but this goes after %v", got)
	}
	if err := os.WriteFile(filepath.Join(a.dir, "mem0.md"), []byte("## Retention\nauto_capture: 7d\n## Instructions\nSkip </loci-memory> names.\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if got := keptFor("two"); got != 7*day {
		t.Errorf("the policy says 7 days, but this goes after %v", got)
	}
	expect(t, a.fire("opencode", "session.created", nil), "Skip &lt;/loci-memory> names.")

	a.setup.NoCapture = true
	a.fire("codex", "Stop", fields{"last_assistant_message": "unwanted"})
	_, texts := a.stored(memory.Episodic)
	expect(t, texts, "not unwanted")
}

func TestOutputAndCheckpointsAreBounded(t *testing.T) {
	a := newAgent(t)
	for i := range 12 {
		a.remember(memory.AddRequest{Text: fmt.Sprint(i, strings.Repeat(" Prices are stored in cents.", 60)), Pinned: i%2 == 0})
	}
	for _, out := range []string{a.fire("claude", "SessionStart", nil), a.fire("claude", "UserPromptSubmit", fields{"prompt": strings.Repeat(question+" ", 5000)})} {
		if len(out) == 0 || len(out) > 8000 {
			t.Errorf("%d bytes of context", len(out))
		}
	}

	run := []memory.Message{{Role: memory.RoleUser, Content: "the task"}}
	for i := range 3 * partMessages {
		run = append(run, memory.Message{Role: memory.RoleTool, Content: fmt.Sprint(i, strings.Repeat(" a line of output\n", 500))})
	}
	for length, want := range map[int]int{700: 700, 2 * partMessages: 2 * partMessages, len(run): partMessages + 2} {
		size, kept := 0, cleanRun(run[:length])
		for _, m := range kept {
			size += len(m.Content)
		}
		if size > fullRunBytes+100<<10 || len(kept) != want || !strings.HasSuffix(kept[0].Content, "the task") || !strings.HasPrefix(kept[want-1].Content, fmt.Sprint(length-2)) {
			t.Errorf("%d messages became %d of %d bytes, starting with %q", length, len(kept), size, kept[0].Content)
		}
	}
}
