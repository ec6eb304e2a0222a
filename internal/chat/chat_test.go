package chat

import (
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/loci/loci/memory"
)

type messages = []memory.Message

func call(id, name, arguments string) []memory.ToolCall {
	return []memory.ToolCall{{ID: id, Name: name, Arguments: arguments}}
}

func TestMessages(t *testing.T) {
	for name, c := range map[string]struct {
		given   string
		want    messages
		noticed bool
	}{
		"null":         {given: `null`},
		"string":       {given: `"hi"`, want: messages{{Role: "user", Content: "hi"}}},
		"one object":   {given: `{"role":"AI","content":"hi","name":"Bo"}`, want: messages{{Role: "assistant", Content: "hi", Name: "Bo"}}},
		"role in type": {given: `[{"type":"ai","content":"hi"}]`, want: messages{{Role: "assistant", Content: "hi"}}},
		"null content": {given: `[{"role":"developer","content":null}]`, want: messages{{Role: "system"}}},
		"one part":     {given: `[{"role":"user","content":{"type":"text","text":"a"}}]`, want: messages{{Role: "user", Content: "a"}}},
		"text beside an image": {
			given: `[{"role":"user","content":[{"type":"text","text":"a"},{"type":"image_url","image_url":{"url":"x"}},{"type":"text","text":"b"}]}]`,
			want:  messages{{Role: "user", Content: "a\nb"}}, noticed: true,
		},
		"OpenAI": {
			given: `[{"role":"assistant","tool_calls":[{"id":"1","function":{"name":"f","arguments":"{ \"a\":1}"}}]},{"role":"tool","tool_call_id":"1","content":"ok"}]`,
			want:  messages{{Role: "assistant", Calls: call("1", "f", `{ "a":1}`)}, {Role: "tool", CallID: "1", Content: "ok"}},
		},
		"function_call": {
			given: `[{"role":"assistant","content":null,"function_call":{"name":"f","arguments":"{}"}},{"role":"function","name":"f","content":{"n": 1}}]`,
			want:  messages{{Role: "assistant", Calls: call("", "f", "{}")}, {Role: "tool", Name: "f", Content: `{"n": 1}`}},
		},
		"Responses": {
			given: `[{"type":"reasoning"},{"type":"function_call","call_id":"1","name":"f","arguments":"{}"},{"type":"function_call_output","call_id":"1","output":"ok"}]`,
			want:  messages{{Role: "assistant", Calls: call("1", "f", "{}")}, {Role: "tool", CallID: "1", Content: "ok"}},
		},
		"Anthropic": {
			given: `[{"role":"assistant","content":[{"type":"thinking","thinking":"hm"},{"type":"text","text":"On it"},{"type":"tool_use","id":"1","name":"f","input":{"a": 1}}]},
				{"role":"user","content":[{"type":"tool_result","tool_use_id":"1","is_error":true,"content":[{"type":"text","text":"no"}]},{"type":"text","text":"retry"}]}]`,
			want: messages{{Role: "assistant", Content: "On it", Calls: call("1", "f", `{"a": 1}`)}, {Role: "tool", CallID: "1", Content: "no", Failed: true}, {Role: "user", Content: "retry"}},
		},
		"a listing is not an attachment": {
			given: `[{"role":"tool","content":[{"type":"file","name":"a.go"}]}]`,
			want:  messages{{Role: "tool", Content: `[{"type":"file","name":"a.go"}]`}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := Messages(json.RawMessage(c.given), time.UTC)
			if err != nil || !reflect.DeepEqual(got.Messages, c.want) || (got.Notices != nil) != c.noticed {
				t.Errorf("got %+v, %v; want %+v", got, err, c.want)
			}
		})
	}
}

func TestMessagesRefused(t *testing.T) {
	for given, want := range map[string]string{
		`[{"role":"user","content":{"type":"pdf_url","pdf_url":{"url":"x"}}}]`: "does not read",
		`["a",{"role":"user","text":"hi"}]`:                                    `messages[1]: the message has no "content"`,
		`[{"role":"asistant","content":"hi"}]`:                                 "unknown role",
		`[{"speaker":"Bo","content":"hi"}]`:                                    `no "role"`,
		`[{"role":"user","content":"a","content":"b"}]`:                        "twice",
		`[{"role":"user","content":[{"type":"sticker"}]}]`:                     "part 0",
		`[{"role":"user","content":"a","timestamp":"01/02/2024"}]`:             "ambiguous",
		`[7]`: "expected an object",
		`[`:   "not valid JSON",
	} {
		if _, err := Messages(json.RawMessage(given), nil); !errors.Is(err, memory.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", given, err, want)
		}
	}
}

func TestOwnJSONRoundTrips(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		words := rapid.String()
		want := messages{
			{Role: "user", Name: "Ana", Content: words.Draw(t, "request"), At: time.UnixMicro(rapid.Int64Range(0, 4e15).Draw(t, "at")).UTC()},
			{Role: "assistant", Calls: call(words.Draw(t, "id"), words.Draw(t, "name"), words.Draw(t, "arguments"))},
			{Role: "tool", CallID: words.Draw(t, "call"), Content: words.Draw(t, "result"), Failed: rapid.Bool().Draw(t, "failed")},
		}
		raw, _ := json.Marshal(want)
		if got, err := Messages(raw, nil); err != nil || !reflect.DeepEqual(got.Messages, want) {
			t.Fatalf("got %+v, %v", got, err)
		}
	})
}

func TestFileForms(t *testing.T) {
	const a, b = `{"role":"user","content":"a"}`, `{"role":"assistant","content":"b"}`
	want := messages{{Role: "user", Content: "a"}, {Role: "assistant", Content: "b"}}
	for _, given := range []string{
		"[" + a + "," + b + "]",
		"\ufeff" + a + "\r\n\r\n" + b + "\r\n",
		`{"messages":[` + a + "," + b + "]}",
		`{"messages":[` + a + "]}\n" + `{"messages":[` + b + "]}",
		`[{"task_id":1,"traj":[` + a + "," + b + "]}]",
		`[{"Role":"User","Content":"a"},` + b + "]",
	} {
		if got, err := File("f", []byte(given), nil); err != nil || !reflect.DeepEqual(got.Messages, want) {
			t.Errorf("%s: got %+v, %v", given, got, err)
		}
	}
	got, err := File("f", []byte(`{"timestamp":"2024-05-01","messages":[`+a+`]}`), time.UTC)
	if err != nil || got.Messages[0].At.Format(time.DateOnly) != "2024-05-01" {
		t.Errorf("a time beside the messages: got %+v, %v", got, err)
	}
}

func TestFileReadsTrajectory(t *testing.T) {
	got, err := File("f.traj", []byte(`{"trajectory":[{"action":"ls\n","thought":"Look","observation":"a.go\r\n"}],
		"history":[{"role":"system","content":"s"},{"role":"user","content":"demo","is_demo":true},{"role":"user","content":"Fix it"}]}`), nil)
	want := messages{{Role: "user", Content: "Fix it"}, {Role: "assistant", Content: "Look", Calls: call("1", "shell", "ls\n")}, {Role: "tool", CallID: "1", Content: "a.go\r\n"}}
	if err != nil || !reflect.DeepEqual(got.Messages, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestFileErrorsNameTheLine(t *testing.T) {
	const ok = `{"role":"user","content":"a"}`
	for given, want := range map[string]string{
		ok + "\n" + ok + "\n{\"role\":oops}\n" + ok:                    "f, line 3: not valid JSON",
		ok + "\n" + `{"role":"user","content":"cut` + "\n":             "f, line 2: not valid JSON",
		"[\n" + ok + ",\n]":                                            "f, line 3: not valid JSON",
		"\n{\"messages\": [\n" + ok + ",\n" + `{"role":"user"}` + "]}": `f, line 4: the message has no "content"`,
		"[\n" + `{"content":"a"}]`:                                     `f, line 2: the message has no "role"`,
		`[{"traj":[` + ok + "]},\n" + `{"traj":[]}]`:                   "f, line 2: a second run",
		"[[[[[[[" + ok + "]]]]]]]":                                     "nested too deeply",
		"[]":                                                           "f holds no messages",
	} {
		if _, err := File("f", []byte(given), nil); !errors.Is(err, memory.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", given, err, want)
		}
	}
}

func TestTime(t *testing.T) {
	zone := time.FixedZone("", 8*3600)
	for given, want := range map[any]string{
		1714557600:                      "2024-05-01T10:00:00Z",
		int64(1714557600123):            "2024-05-01T10:00:00.123Z",
		1714557600.5:                    "2024-05-01T10:00:00.5Z",
		json.Number("1714557600"):       "2024-05-01T10:00:00Z",
		" 1714557600 ":                  "2024-05-01T10:00:00Z",
		"2024-05-01T10:00:00.25-03:00":  "2024-05-01T10:00:00.25-03:00",
		"2024-05-01 10:00:00z":          "2024-05-01T10:00:00Z",
		"Wed, 01 May 2024 10:00:00 GMT": "2024-05-01T10:00:00Z",
		"2024-05-01T10:00":              "2024-05-01T10:00:00+08:00",
		"2024/5/1 3:04 pm":              "2024-05-01T15:04:00+08:00",
		"2024年5月1日":                     "2024-05-01T00:00:00+08:00",
		"20240501":                      "2024-05-01T00:00:00+08:00",
		"May 1, 2024":                   "2024-05-01T00:00:00+08:00",
		"":                              "0001-01-01T00:00:00Z",
	} {
		if got, err := Time(given, zone); err != nil || got.Format(time.RFC3339Nano) != want {
			t.Errorf("%v: got %v, %v; want %s", given, got, err, want)
		}
	}
	for _, given := range []any{"01/02/2024", "2024", "45413.5", "2024-02-30", "soon", "NaN", "Inf", 1e300, true} {
		if got, err := Time(given, zone); !errors.Is(err, memory.ErrInvalid) {
			t.Errorf("%v: got %v, %v", given, got, err)
		}
	}
}

func FuzzFile(f *testing.F) {
	f.Add([]byte(`[{"role":"user","content":[{"type":"text","text":"a"}],"timestamp":1714557600}]`))
	f.Add([]byte(`{"trajectory":[{"action":"ls"}]}` + "\n" + `{"type":"function_call"}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		got, err := File("f", data, time.UTC)
		if err != nil && !errors.Is(err, memory.ErrInvalid) {
			t.Fatal(err)
		}
		for _, m := range got.Messages {
			if roleOf(m.Role) != m.Role || m.Role == "" {
				t.Fatalf("role %q", m.Role)
			}
		}
	})
}
