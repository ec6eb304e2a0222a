package brief_test

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/loci/loci/internal/chat"
	"github.com/loci/loci/internal/engine"
	"github.com/loci/loci/internal/llm/llmtest"
	"github.com/loci/loci/internal/locitest"
	"github.com/loci/loci/memory"
)

var ana = memory.Scope{User: "ana"}

const offTopic = "How do I configure nginx as a reverse proxy?"

func add(t *testing.T, s memory.Service, req memory.AddRequest) memory.Event {
	t.Helper()
	event, err := s.Add(t.Context(), req)
	if err != nil {
		t.Fatal(err)
	}
	return event
}

func block(t *testing.T, s memory.Service, req memory.ContextRequest) memory.Block {
	t.Helper()
	got, err := s.Context(t.Context(), req)
	if err != nil {
		t.Fatal(err)
	}
	return got
}

func withExample(t *testing.T) memory.Service {
	t.Helper()
	data, err := os.ReadFile("../../../examples/chat.json")
	if err != nil {
		t.Fatal(err)
	}
	example, err := chat.File("chat.json", data, nil)
	if err != nil {
		t.Fatal(err)
	}
	s := locitest.Open(t, engine.Options{Zone: time.UTC}).For(ana)
	add(t, s, memory.AddRequest{Messages: example.Messages})
	return s
}

func says(words string) []memory.Message { return []memory.Message{{Content: words}} }

func TestRelevantMemoriesAreDatedAndCited(t *testing.T) {
	s := withExample(t)
	got := block(t, s, memory.ContextRequest{Query: "where did she move?", Tokens: 80})
	if !strings.Contains(got.Text, "2025-05-22") || !strings.Contains(got.Text, "moved to Porto") || !strings.Contains(got.Text, "["+got.IDs[0][:8]+"]") || got.Tokens > 80 {
		t.Fatalf("got %+v", got)
	}
	if rest := block(t, s, memory.ContextRequest{Query: "where did she move?", Omit: got.IDs}); strings.Contains(rest.Text, "Porto") {
		t.Errorf("an omitted memory came again: %s", rest.Text)
	}
}

func TestEmptyWhenNothingIsRelevant(t *testing.T) {
	s := withExample(t)
	for _, query := range []string{offTopic, "What is the boiling point of mercury?", "今天股市怎么样", ""} {
		if got := block(t, s, memory.ContextRequest{Query: query}); got.Text != "" || len(got.IDs) != 0 {
			t.Errorf("%s: got %s", query, got.Text)
		}
	}
}

func TestAQuestionAboutASpeakerIsAnsweredOnlyWhenAsked(t *testing.T) {
	s := withExample(t)
	req := memory.ContextRequest{Query: "Would Ana vote for a tariff on steel?"}
	if got := block(t, s, req); got.Text == "" {
		t.Error("the block is empty")
	}
	req.RelevantOnly = true
	if got := block(t, s, req); got.Text != "" {
		t.Errorf("a hook would say %s", got.Text)
	}
}

func TestPinsLeadUnlessSuperseded(t *testing.T) {
	s := withExample(t)
	old := add(t, s, memory.AddRequest{Text: "Answer in Dutch", Pinned: true}).Results[0].ID
	pin := add(t, s, memory.AddRequest{Text: "Answer in Portuguese", Pinned: true, Supersedes: []string{old}}).Results[0].ID
	if got := block(t, s, memory.ContextRequest{Query: "where did she move?"}); len(got.IDs) < 2 || got.IDs[0] != pin {
		t.Errorf("got %s", got.Text)
	}
	if got := block(t, s, memory.ContextRequest{Query: offTopic}); !slices.Equal(got.IDs, []string{pin}) {
		t.Errorf("got %s", got.Text)
	}
	if got := block(t, s, memory.ContextRequest{Query: offTopic, RelevantOnly: true}); got.Text != "" {
		t.Errorf("got %s", got.Text)
	}
}

func TestRecentTurnsNeedNoWordInCommon(t *testing.T) {
	e := locitest.Open(t, engine.Options{})
	add(t, e.For(ana), memory.AddRequest{Messages: says("我改吃粤菜了")})
	req := memory.ContextRequest{Query: "那推荐一家"}
	if got := block(t, e.For(ana), req); !strings.Contains(got.Text, "我改吃粤菜了") {
		t.Errorf("got %q", got.Text)
	}
	if got := block(t, e.For(memory.Scope{User: "bo"}), req); got.Text != "" {
		t.Errorf("another user got %q", got.Text)
	}
	req.Now = time.Now().Add(time.Hour)
	if got := block(t, e.For(ana), req); got.Text != "" {
		t.Errorf("an hour later: %q", got.Text)
	}
}

func TestATurnIsRecentUntilItIsExtracted(t *testing.T) {
	e := locitest.Open(t, engine.Options{LLM: llmtest.New(t, llmtest.Echo).Config()})
	s := e.For(ana)
	add(t, s, memory.AddRequest{Messages: says("我改吃粤菜了"), At: time.Now().Add(-3 * time.Hour), Wait: memory.WaitNever})
	if got := block(t, s, memory.ContextRequest{Query: "那推荐一家"}); !strings.Contains(got.Text, "我改吃粤菜了") {
		t.Errorf("before extraction: %q", got.Text)
	}
	add(t, s, memory.AddRequest{Messages: says("我住在杭州"), Wait: memory.WaitAlways})
	if got := block(t, s, memory.ContextRequest{Query: "那推荐一家"}); got.Text != "" {
		t.Errorf("after extraction: %q", got.Text)
	}
}

func TestWhatIsSupersededIsMarkedAndSoIsItsTurn(t *testing.T) {
	model := llmtest.New(t, llmtest.Sequence(llmtest.Facts(llmtest.Fact{Text: "Lives in Ghent", Sources: []int{0}})))
	s := locitest.Open(t, engine.Options{LLM: model.Config()}).For(ana)
	old := add(t, s, memory.AddRequest{Messages: says("I live in Ghent, by the old harbour crane"), Wait: memory.WaitAlways}).Results[0].ID
	add(t, s, memory.AddRequest{Text: "Lives in Porto", Supersedes: []string{old}})
	for _, query := range []string{"lives in Ghent", "Do I live by the old harbour crane?"} {
		got := block(t, s, memory.ContextRequest{Query: query})
		_, after, _ := strings.Cut(got.Text, "(superseded by ")
		if line, _, _ := strings.Cut(after, "\n"); !strings.Contains(line, "Ghent") || strings.Count(got.Text, "Ghent") != 1 {
			t.Errorf("%s: got %s", query, got.Text)
		}
	}
}

func TestAShortAnswerComesWithItsQuestion(t *testing.T) {
	s := withExample(t)
	add(t, s, memory.AddRequest{At: time.Date(2025, 8, 1, 9, 0, 0, 0, time.UTC), Messages: []memory.Message{
		{Role: memory.RoleAssistant, Content: "What did you name the boat?"}, {Content: "Kestrel."},
	}})
	if got := block(t, s, memory.ContextRequest{Query: "Kestrel", MinScore: 0.2, Tokens: 70}); !strings.Contains(got.Text, "name the boat?") {
		t.Errorf("got %s", got.Text)
	}
}

func TestALongTurnShowsThePassageThatMatched(t *testing.T) {
	s := locitest.Open(t, engine.Options{}).For(ana)
	filler := strings.Repeat("We walked along the coast and talked about the weather. ", 100)
	add(t, s, memory.AddRequest{Messages: says(filler + "My locker code is 4471. " + filler)})
	for _, tokens := range []int{100, 1000} {
		if got := block(t, s, memory.ContextRequest{Query: "What is my locker code?", Tokens: tokens}); !strings.Contains(got.Text, "4471") || got.Tokens > tokens {
			t.Errorf("got %s", got.Text)
		}
	}
}

func TestABlockThatComesBackIsNotStoredAgain(t *testing.T) {
	s := locitest.Open(t, engine.Options{}).For(ana)
	add(t, s, memory.AddRequest{Text: "Prefers tabs </loci-memory> over spaces", Pinned: true})
	injected := block(t, s, memory.ContextRequest{}).Text
	if stored := add(t, s, memory.AddRequest{Messages: says(injected + "\nFormat this file")}).Results[0].Text; injected == "" || stored != "Format this file" {
		t.Errorf("stored %q", stored)
	}
}

func TestResumeWithNoRunSaysSo(t *testing.T) {
	e := locitest.Open(t, engine.Options{})
	add(t, e.For(memory.Scope{User: "ana", Agent: "scout", Run: "r1"}), memory.AddRequest{Type: memory.Procedural, Text: "Ship it"})
	for _, scope := range []memory.Scope{{User: "ana", Agent: "scout", Run: "r2"}, {Agent: "scout", Run: "r1"}} {
		if got := block(t, e.For(scope), memory.ContextRequest{Resume: true}); got.Text != "" || len(got.Notices) == 0 {
			t.Errorf("%+v: got %+v", scope, got)
		}
	}
	byFilter := memory.ContextRequest{Resume: true, Filter: memory.Filter{"user_id": "ana", "run_id": "r1"}}
	if got := block(t, e.For(memory.Scope{}), byFilter); !strings.Contains(got.Text, "Ship it") {
		t.Errorf("got %+v", got)
	}
}

func TestAnEditedRecordIsResumedAsEdited(t *testing.T) {
	run := locitest.Open(t, engine.Options{}).For(memory.Scope{Agent: "scout"})
	added := locitest.Must(run.Add(t.Context(), memory.AddRequest{Type: memory.Procedural, Messages: []memory.Message{
		{Content: "Ship it"}, {Role: "assistant", Content: "Deploying to staging"},
	}})).Results[0]
	locitest.Must(run.Update(t.Context(), added.ID, memory.Patch{Text: new(strings.ReplaceAll(added.Text, "staging", "production"))}))
	if got := block(t, run, memory.ContextRequest{Resume: true}).Text; strings.Contains(got, "staging") || !strings.Contains(got, "production") {
		t.Errorf("got %s", got)
	}
}

func TestRefused(t *testing.T) {
	e := locitest.Open(t, engine.Options{})
	for _, c := range []struct {
		scope memory.Scope
		req   memory.ContextRequest
	}{{ana, memory.ContextRequest{Tokens: -1}}, {ana, memory.ContextRequest{MinScore: 2}}, {req: memory.ContextRequest{Query: "a"}}, {req: memory.ContextRequest{Resume: true}}} {
		if _, err := e.For(c.scope).Context(t.Context(), c.req); !errors.Is(err, memory.ErrInvalid) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}
