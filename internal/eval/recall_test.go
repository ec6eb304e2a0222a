package eval_test

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/loci/loci/internal/engine"
	"github.com/loci/loci/internal/eval"
	"github.com/loci/loci/internal/locitest"
)

// Both samples are invented, in the published layouts.
const locomoSample = `[{"sample_id": "s1",
 "conversation": {"speaker_a": "Ana", "session_1_date_time": "1:56 pm on 8 May, 2023", "session_1": [
  {"speaker": "Ana", "dia_id": "D1:1", "text": "I adopted a kitten", "blip_caption": "a small cat"},
  {"speaker": "Bo", "dia_id": "D1:2", "text": "I took up the violin"},
  {"speaker": "Ana", "dia_id": "D1:3", "text": "See you"}], "session_2_date_time": "2:00 pm on 9 May, 2023"},
 "observation": {"session_1_observation": {"Ana": [["Ana adopted a kitten.", "D1:1"]], "Bo": [["Bo plays the violin.", ["D1:2", "D1:3"]]]}},
 "qa": [{"question": "What pet did Ana adopt?", "answer": 1, "evidence": ["D1:1", "D9:9"], "category": 4},
  {"question": "What does Bo play?", "evidence": ["D1:2; D1:3"], "category": 1},
  {"question": "What pet did Bo adopt?", "evidence": ["D1:1"], "category": 5}]}]`

const beamChat = `[{"batch_number": 1, "turns": [[
 {"role": "user", "id": 0, "time_anchor": "March-15-2024", "content": "My sprint ends on Friday ->-> 1,1"},
 {"role": "assistant", "id": 1, "content": "Noted."}]]}]`

const beamQuestions = `{"abstention": [{"question": "Who is my boss?"}],
 "knowledge_update": [{"question": "When does my sprint end?", "source_chat_ids": {"old": [0], "new": [1, 0]}}]}`

func writeFiles(t *testing.T, files map[string]string) string {
	t.Helper()
	folder := t.TempDir()
	for name, content := range files {
		path := filepath.Join(folder, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return folder
}

func TestLoadDetectsEachLayout(t *testing.T) {
	all := locitest.Must(eval.Load(writeFiles(t, map[string]string{
		"a.json":      "\uFEFF" + strings.ReplaceAll(locomoSample, "\n", "\r\n"),
		"b/chat.json": beamChat, "b/probing_questions/probing_questions.json": beamQuestions, "b/topic.json": `["other"]`,
	}), ""))
	if len(all) != 2 {
		t.Fatalf("got %d conversations", len(all))
	}
	locomo, beam := all[0], all[1]
	got := []any{
		locomo.Turns[0].Content, locomo.Turns[2].At.Hour(), len(locomo.Questions), locomo.Questions[0].Evidence, locomo.Questions[1].Evidence,
		beam.Turns[0].Content, beam.Turns[1].At.Day(), len(beam.Questions[0].Evidence), beam.Questions[1].Evidence,
	}
	want := []any{
		"I adopted a kitten [image: a small cat]", 13, 2, []string{"D1:1"}, []string{"D1:2", "D1:3"},
		"My sprint ends on Friday", 15, 0, []string{"1", "0"},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestBadFilesAreNamed(t *testing.T) {
	for content, want := range map[string]string{
		"[\n{\n,]":     "x.json, line 3",
		`{"other": 1}`: "no labelled questions",
		beamChat:       "probing_questions.json",
		`{"notes": [{"id": 1, "text": "a"}], "questions": [{"question": "q", "evidence": [2]}]}`: `cites "2"`,
	} {
		_, err := eval.Load(filepath.Join(writeFiles(t, map[string]string{"x.json": content}), "x.json"), "")
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(locomoSample))
	f.Add([]byte(`{"messages": [{"id": 1, "content": "a", "timestamp": 5}], "questions": [{"question": "q", "evidence": 1}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, err := eval.Parse("x.json", data, ""); err != nil && !strings.Contains(err.Error(), "x.json") {
			t.Errorf("%v does not name the file", err)
		}
	})
}

func TestAResultIsCreditedWithOneTurn(t *testing.T) {
	conversations := locitest.Must(eval.Parse("x.json", []byte(locomoSample), ""))
	replay := locitest.Must(eval.NewReplay(conversations))
	defer replay.Close()
	for _, storing := range []eval.Storing{eval.AsTurns, eval.AsNotes, eval.AsFacts} {
		e := locitest.Open(t, engine.Options{LLM: replay.Config()})
		report := locitest.Must(eval.Recall(t.Context(), e.For, conversations, eval.RecallOptions{Storing: storing, Limit: 1}))
		if all := report.Rows[len(report.Rows)-1]; all.Questions != 2 || *all.Recall != 0.75 || *all.MRR != 1 {
			t.Errorf("as %s: %d questions, recall %v, MRR %v", storing, all.Questions, *all.Recall, *all.MRR)
		}
	}
}

func TestRecallOnTheLabelledSets(t *testing.T) {
	report := locitest.Must(eval.Recall(t.Context(), locitest.Open(t, engine.Options{}).For,
		locitest.Must(eval.Load("labelled", "")), eval.RecallOptions{Limit: 3, ContextTokens: 300}))
	for _, row := range report.Rows {
		if row.Kind == "unanswerable" && *row.Spoke > 0.15 {
			t.Errorf("a context speaks for %.2f of the questions that have no answer", *row.Spoke)
		}
		if row.Kind == eval.AllKinds && (*row.Recall < 0.85 || *row.Spoke < 0.7) {
			t.Errorf("recall@3 is %.2f, and a context speaks for %.2f of the questions that have an answer", *row.Recall, *row.Spoke)
		}
	}
}
