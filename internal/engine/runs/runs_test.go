package runs_test

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/loci/loci/internal/chat"
	"github.com/loci/loci/internal/engine"
	"github.com/loci/loci/internal/llm/llmtest"
	"github.com/loci/loci/internal/locitest"
	"github.com/loci/loci/internal/store/storetest"
	"github.com/loci/loci/memory"
)

var scope = memory.Scope{Agent: "scout", Run: "r1"}

func history(steps int) []memory.Message {
	messages := []memory.Message{{Role: memory.RoleUser, Content: "Ship it"}}
	for n := 1; n <= steps; n++ {
		messages = append(messages,
			memory.Message{Role: memory.RoleAssistant, Calls: []memory.ToolCall{{Name: "run", Arguments: fmt.Sprint("task-", n)}}},
			memory.Message{Role: memory.RoleTool, Content: fmt.Sprintf("output %d.", n)})
	}
	return messages
}

func withModel(t *testing.T, script llmtest.Script) (memory.Service, *llmtest.Server) {
	model := llmtest.New(t, script)
	return locitest.Open(t, engine.Options{LLM: model.Config()}).For(scope), model
}

// paraphrase annotates every step, and offers its own wording of each result.
func paraphrase(c llmtest.Call) llmtest.Reply {
	var steps []string
	for _, n := range gjson.Get(c.User, "steps.#.n").Array() {
		steps = append(steps, fmt.Sprintf(`{"n":%s,"result":"reworded","findings":"finding %s."}`, n, n))
	}
	return llmtest.Reply{Text: `{"objective":"Release the build","progress":"Nearly done","steps":[` + strings.Join(steps, ",") + "]}"}
}

func add(t *testing.T, s memory.Service, req memory.AddRequest) (memory.Result, []string) {
	t.Helper()
	req.Type = memory.Procedural
	event, err := s.Add(t.Context(), req)
	if err != nil || len(event.Results) != 1 {
		t.Fatalf("got %+v, %v", event, err)
	}
	return event.Results[0], event.Notices
}

func current(t *testing.T, s memory.Service) []memory.Memory {
	t.Helper()
	page, err := s.List(t.Context(), memory.ListRequest{LatestOnly: true})
	if err != nil {
		t.Fatal(err)
	}
	return page.Memories
}

func inOrder(t *testing.T, record string, wants ...string) {
	t.Helper()
	rest := record
	for _, want := range wants {
		var found bool
		if _, rest, found = strings.Cut(rest, want); !found {
			t.Fatalf("%q is missing or out of order in:\n%.3000s", want, record)
		}
	}
}

func TestReleaseRoutineIsOneMemoryFoundByItsFlag(t *testing.T) {
	data, err := os.ReadFile("../../../examples/run.json")
	if err != nil {
		t.Fatal(err)
	}
	run, err := chat.File("run.json", data, nil)
	if err != nil {
		t.Fatal(err)
	}
	const routine = "To roll back:\n1. Freeze.\n2. Run\n```sh\n./rollback.sh --grace=90s\n```\n3. Watch.\n4. Thaw."
	s := locitest.Open(t, engine.Options{}).For(scope)
	release, _ := add(t, s, memory.AddRequest{Messages: run.Messages})
	inOrder(t, release.Text, "1. **Agent", "go test", "2. **Agent", "Error: migration", "3. **Agent", "4. **Agent", "--drain=45s")
	rollback, _ := add(t, s, memory.AddRequest{Text: routine})
	inOrder(t, rollback.Text, routine)
	note, err := s.Add(t.Context(), memory.AddRequest{Text: "The billing service is owned by the payments team"})
	if err != nil {
		t.Fatal(err)
	}
	for query, want := range map[string]string{
		"--drain=45s": release.ID, "timed out waiting for a lock": release.ID, "--grace=90s": rollback.ID, "who owns the billing service?": note.Results[0].ID,
	} {
		if got, err := s.Search(t.Context(), memory.SearchRequest{Query: query}); err != nil || len(got.Hits) == 0 || got.Hits[0].ID != want {
			t.Errorf("%s: got %+v, %v", query, got, err)
		}
	}
	if held := current(t, s); len(held) != 3 {
		t.Errorf("%d memories are current", len(held))
	}
}

func TestCheckpoints(t *testing.T) { storetest.OnBoth(t, testCheckpoints) }

func testCheckpoints(t *testing.T, db string) {
	s := locitest.Open(t, engine.Options{DB: db}).For(scope)
	first, _ := add(t, s, memory.AddRequest{Messages: history(2)})
	if again, _ := add(t, s, memory.AddRequest{Messages: history(2)}); again.ID != first.ID || again.Action != memory.None {
		t.Errorf("a repeat gave %+v", again)
	}
	longest, _ := add(t, s, memory.AddRequest{Messages: history(5)})
	for _, steps := range []int{2, 3} {
		if stale, notices := add(t, s, memory.AddRequest{Messages: history(steps)}); stale.Action != memory.None || len(notices) != 1 {
			t.Errorf("a stale history gave %+v, %v", stale, notices)
		}
	}
	departs := append(history(2), memory.Message{Role: memory.RoleAssistant, Content: "Pausing here."})
	other, _ := add(t, s, memory.AddRequest{Messages: departs})
	for _, id := range []string{first.ID, other.ID} {
		if m, err := s.Get(t.Context(), id); err != nil || m.ReplacedBy != longest.ID {
			t.Errorf("got %+v, %v", m, err)
		}
	}
	block, err := s.Context(t.Context(), memory.ContextRequest{Resume: true})
	if err != nil || len(block.IDs) != 1 || block.IDs[0] != longest.ID {
		t.Fatalf("got %+v, %v", block, err)
	}
	inOrder(t, block.Text, "Ship it", "5 steps", "output 4.", "output 5.")
}

func TestRacingCheckpointsLeaveTheLongest(t *testing.T) { storetest.OnBoth(t, testRacing) }

func testRacing(t *testing.T, db string) {
	s := locitest.Open(t, engine.Options{DB: db}).For(scope)
	var adds sync.WaitGroup
	for i := range 12 {
		adds.Go(func() {
			if _, err := s.Add(t.Context(), memory.AddRequest{Type: memory.Procedural, Messages: history(1 + i%6)}); err != nil {
				t.Error(err)
			}
		})
	}
	adds.Wait()
	if held := current(t, s); len(held) != 1 || held[0].StepCount != 6 {
		t.Errorf("got %+v", held)
	}
}

func TestWithoutARunIDNothingIsSuperseded(t *testing.T) {
	s := locitest.Open(t, engine.Options{}).For(memory.Scope{Agent: "scout"})
	for _, steps := range []int{1, 2, 1} {
		add(t, s, memory.AddRequest{Messages: history(steps)})
	}
	if held := current(t, s); len(held) != 2 {
		t.Errorf("got %+v", held)
	}
}

func TestAnExpiredRecordIsNoTwin(t *testing.T) {
	s := locitest.Open(t, engine.Options{}).For(scope)
	expired, _ := add(t, s, memory.AddRequest{Messages: history(1), ExpiresOn: "2020-01-01"})
	if again, _ := add(t, s, memory.AddRequest{Messages: history(1)}); again.Action != memory.Added || again.ID == expired.ID {
		t.Errorf("got %+v", again)
	}
}

func TestACutResultCanBeReadWhole(t *testing.T) {
	s := locitest.Open(t, engine.Options{}).For(scope)
	messages := history(2)
	messages[2].Content = strings.Repeat("row\r\n", 2000)
	stored, _ := add(t, s, memory.AddRequest{Messages: messages})
	inOrder(t, stored.Text, "loci get "+stored.ID[:8]+" --step 1")
	if step, err := s.Step(t.Context(), stored.ID[:8], 1); err != nil || step.Result != messages[2].Content {
		t.Errorf("got %d bytes, %v", len(step.Result), err)
	}
}

func TestModelAnnotatesInPartsAndOnlyWhatIsNew(t *testing.T) {
	s, model := withModel(t, func(c llmtest.Call) llmtest.Reply {
		if gjson.Get(c.User, "steps.#").Int() > 30 {
			return llmtest.Reply{Text: `{"objective":"cut o`, Truncated: true}
		}
		return paraphrase(c)
	})
	add(t, s, memory.AddRequest{Messages: history(90)})
	calls := len(model.Calls())
	add(t, s, memory.AddRequest{Messages: history(90)})
	stored, notices := add(t, s, memory.AddRequest{Messages: history(92)})
	wants := []string{"Release the build", "Nearly done", "Ship it"}
	for n := 1; n <= 92; n++ {
		wants = append(wants, fmt.Sprintf("output %d.", n), fmt.Sprintf("finding %d.", n))
	}
	inOrder(t, stored.Text, wants...)
	later := model.Calls()[calls:]
	if len(later) != 1 || gjson.Get(later[0].User, "steps.#.n").Raw != "[91,92]" || notices != nil || strings.Contains(stored.Text, "reworded") {
		t.Errorf("later calls: %+v, notices %v", later, notices)
	}
}

func TestModelFailureStillStoresTheRun(t *testing.T) {
	for _, reply := range []llmtest.Reply{{Status: http.StatusInternalServerError, Text: "down"}, {Text: "I cannot help."}, {}} {
		s, _ := withModel(t, llmtest.Sequence(reply))
		stored, notices := add(t, s, memory.AddRequest{Messages: history(2)})
		inOrder(t, stored.Text, "Ship it", "2 steps", "output 1.", "output 2.")
		if len(notices) != 1 {
			t.Errorf("%+v: notices %v", reply, notices)
		}
	}
}

func TestHooksAndRawAddsCallNoModel(t *testing.T) {
	s, model := withModel(t, paraphrase)
	add(t, s, memory.AddRequest{Messages: history(1), Wait: memory.WaitNever})
	add(t, s, memory.AddRequest{Messages: history(2), Raw: true})
	if calls := model.Calls(); len(calls) != 0 {
		t.Errorf("got %+v", calls)
	}
}

func TestOwnPrompt(t *testing.T) {
	const blocks = "```\nmake\n```\nthen\n```\nmake install\n```"
	s, model := withModel(t, llmtest.Say(" "))
	req := memory.AddRequest{Type: memory.Procedural, Messages: history(1), Prompt: "Be brief."}
	if _, err := s.Add(t.Context(), req); err == nil || !strings.Contains(err.Error(), "empty") || len(current(t, s)) != 0 {
		t.Errorf("an empty reply gave %v", err)
	}
	for reply, want := range map[string]string{"Ran it.": "Ran it.", "```markdown\n# Done\n```sh\nmake\n```\n```": "# Done\n```sh\nmake\n```", blocks: blocks} {
		model.SetScript(llmtest.Say(reply))
		req.Prompt += "!"
		stored, _ := add(t, s, req)
		if last := model.Calls()[len(model.Calls())-1]; stored.Text != want || last.System != req.Prompt || !strings.Contains(last.User, "output 1.") {
			t.Errorf("stored %q after %+v", stored.Text, last)
		}
	}
}

func TestRefused(t *testing.T) {
	e := locitest.Open(t, engine.Options{})
	for want, req := range map[string]memory.AddRequest{
		"agent_id":       {Type: memory.Procedural, Messages: history(1), Owner: memory.Owner{User: "ana"}},
		"memory_type":    {Type: "muscle_memory", Messages: history(1), Owner: scope.Owner()},
		"language model": {Type: memory.Procedural, Messages: history(1), Owner: scope.Owner(), Prompt: "Be brief."},
		"empty":          {Type: memory.Procedural, Messages: []memory.Message{{Role: memory.RoleSystem, Content: "rules"}}, Owner: scope.Owner()},
	} {
		if _, err := e.For(memory.Scope{}).Add(t.Context(), req); !errors.Is(err, memory.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestARunIsFoundByAnErrorFromItsMiddle(t *testing.T) {
	const failure = "Error: the warehouse stock is too low for this order"
	s := locitest.Open(t, engine.Options{}).For(memory.Scope{Agent: "scout"})
	for _, request := range []string{"Count the stock in the warehouse", "Order more stock for the shop", "Is our stock running low?", "Move this order to another warehouse"} {
		messages := history(20)
		messages[0].Content = request
		add(t, s, memory.AddRequest{Messages: messages})
	}
	messages := history(20)
	messages[0].Content, messages[20].Content = "Plan the team's summer party", failure
	want, _ := add(t, s, memory.AddRequest{Messages: messages})
	got, err := s.Search(t.Context(), memory.SearchRequest{Query: failure, Limit: 1})
	if err != nil || len(got.Hits) == 0 || got.Hits[0].ID != want.ID {
		t.Errorf("the run with the error is not first: %d hits, %v", len(got.Hits), err)
	}
}
