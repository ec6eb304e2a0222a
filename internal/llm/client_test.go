package llm_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/loci/loci/internal/llm"
	"github.com/loci/loci/internal/llm/llmtest"
	"github.com/loci/loci/memory"
)

var request = llm.Request{Purpose: "extract", System: "Answer in JSON.", User: "My landlady keeps a parrot named Gustav.", Schema: json.RawMessage(`{"type":"object"}`)}

func client(t *testing.T, config llm.Config) *llm.Client {
	t.Helper()
	c, err := llm.New(config)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func failure(t *testing.T, config llm.Config) *llm.Error {
	t.Helper()
	_, err := client(t, config).Complete(t.Context(), request)
	failed, ok := errors.AsType[*llm.Error](err)
	if !ok || !errors.Is(err, memory.ErrUnavailable) {
		t.Fatalf("got %v, want an *llm.Error", err)
	}
	return failed
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestEachProviderSpeaksItsFormat(t *testing.T) {
	for provider, want := range map[string]struct{ header, key, path, format string }{
		"openai":    {"Authorization", "Bearer scripted-key", "response_format.type", "json_schema"},
		"ollama":    {"Authorization", "Bearer scripted-key", "response_format.type", "json_schema"},
		"deepseek":  {"Authorization", "Bearer scripted-key", "response_format.type", "json_object"},
		"anthropic": {"X-Api-Key", "scripted-key", "output_config.format.type", "json_schema"},
	} {
		usage := llm.Usage{Input: 100, Cached: 60, Output: 7}
		server := llmtest.New(t, llmtest.Sequence(llmtest.Reply{Text: "<think>hm</think> {}", Truncated: true, Usage: usage}))
		config := server.Config()
		config.Model = provider + "/org/name"
		reply, err := client(t, config).Complete(t.Context(), request)
		if err != nil || reply != (llm.Reply{Text: "{}", Truncated: true, Usage: usage}) {
			t.Fatalf("%s: %+v, %v", provider, reply, err)
		}
		call := server.Calls()[0]
		if call.Purpose != "extract" || call.System != request.System || call.User != request.User || call.Body.Get("model").String() != "org/name" ||
			call.Header.Get(want.header) != want.key || call.Body.Get(want.path).String() != want.format {
			t.Errorf("%s sent %v\n%s", provider, call.Header, call.Body.Raw)
		}
	}
}

func TestBaseURLAsPeopleWriteIt(t *testing.T) {
	server := llmtest.New(t, llmtest.Say("hi"))
	root := strings.TrimSuffix(server.URL, "/v1")
	for _, config := range []llm.Config{
		{Model: "openai/x", URL: server.URL + "/"}, {Model: "openai/x", URL: server.URL + "/chat/completions"},
		{Model: "ollama/x", URL: root}, {Model: "anthropic/x", URL: root}, {Model: "anthropic/x", URL: server.URL + "/messages"},
	} {
		if reply, err := client(t, config).Complete(t.Context(), request); reply.Text != "hi" {
			t.Errorf("%+v: %v", config, err)
		}
	}
}

func TestRefusedFieldsAreDroppedAndRemembered(t *testing.T) {
	for name, complaint := range map[string]string{"named": "Unsupported parameter: '%s'", "unnamed": "bad request%.0s"} {
		server := llmtest.New(t, func(c llmtest.Call) llmtest.Reply {
			for _, field := range []string{"max_tokens", "temperature", "response_format"} {
				if c.Body.Get(field).Exists() {
					return llmtest.Reply{Status: 400, Text: fmt.Sprintf(complaint, field)}
				}
			}
			return llmtest.Reply{Text: "ok"}
		})
		c := client(t, server.Config())
		if _, err := c.Complete(t.Context(), request); err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		before := len(server.Calls())
		if _, err := c.Complete(t.Context(), request); err != nil || len(server.Calls()) != before+1 {
			t.Errorf("%s: the second request took %d calls, %v", name, len(server.Calls())-before, err)
		}
	}
}

func TestLimitMovesToTheFieldThatTheProviderSuggests(t *testing.T) {
	server := llmtest.New(t, llmtest.Sequence(llmtest.Reply{Status: 400, Text: "'max_tokens' is not supported. Use 'max_completion_tokens'."}, llmtest.Reply{Text: "ok"}))
	config := server.Config()
	config.Overrides = map[string]any{"temperature": nil, "enable_thinking": false}
	if _, err := client(t, config).Complete(t.Context(), request); err != nil {
		t.Fatal(err)
	}
	body := server.Calls()[1].Body
	if !body.Get("max_completion_tokens").Exists() || !body.Get("response_format").Exists() || body.Get("temperature").Exists() || body.Get("enable_thinking").Raw != "false" {
		t.Errorf("sent %s", body.Raw)
	}
}

func TestErrorsAreClassed(t *testing.T) {
	for _, c := range []struct {
		reply              llmtest.Reply
		temporary, tooLong bool
		after              time.Duration
	}{
		{llmtest.Reply{Status: 429, Text: "slow down", Header: http.Header{"Retry-After": {"7"}}}, true, false, 7 * time.Second},
		{llmtest.Reply{Status: 429, Text: "slow down", Header: http.Header{"Retry-After": {"1e30"}}}, true, false, time.Hour},
		{llmtest.Reply{Status: 529, Text: "overloaded", Header: http.Header{"Retry-After-Ms": {"250"}}}, true, false, 250 * time.Millisecond},
		{llmtest.Reply{Status: 401, Text: "no such key"}, false, false, 0},
		{llmtest.Reply{Status: 400, Text: "maximum context length is 4096 tokens"}, false, true, 0},
	} {
		got := failure(t, llmtest.New(t, llmtest.Sequence(c.reply)).Config())
		if got.Temporary != c.temporary || got.TooLong != c.tooLong || got.RetryAfter != c.after || !strings.Contains(got.Error(), c.reply.Text) {
			t.Errorf("%+v gave %+v", c.reply, *got)
		}
	}
}

func TestErrorsHoldNoKeyAndNoPrompt(t *testing.T) {
	server := llmtest.New(t, llmtest.Sequence(llmtest.Reply{Status: 403, Text: "key scripted-key\x1b[2J may not send: " + request.User}))
	if got := failure(t, server.Config()).Error(); strings.ContainsAny(got, "\x1b") || strings.Contains(got, "scripted-key") || strings.Contains(got, "landlady") || !strings.Contains(got, "may not send") {
		t.Errorf("got %q", got)
	}
}

func TestSilentModelTimesOut(t *testing.T) {
	config := llmtest.New(t, llmtest.Sequence(llmtest.Reply{Hold: make(chan struct{})})).Config()
	config.Timeout = 20 * time.Millisecond
	if got := failure(t, config); !got.Temporary || !strings.Contains(got.Error(), "within 20ms") {
		t.Errorf("got %+v", *got)
	}
}

func TestParallelLimitsCallsAtOnce(t *testing.T) {
	var inside atomic.Int64
	config := llmtest.New(t, func(llmtest.Call) llmtest.Reply {
		defer inside.Add(-1)
		if inside.Add(1) > 1 {
			t.Error("two calls at once")
		}
		time.Sleep(5 * time.Millisecond)
		return llmtest.Reply{Text: "ok"}
	}).Config()
	config.Parallel = 1
	c := client(t, config)
	var calls sync.WaitGroup
	for range 5 {
		calls.Go(func() {
			if _, err := c.Complete(t.Context(), request); err != nil {
				t.Error(err)
			}
		})
	}
	calls.Wait()
}

func TestRedirectIsNotFollowed(t *testing.T) {
	other := llmtest.New(t, llmtest.Say("hi"))
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, other.URL+"/messages", http.StatusTemporaryRedirect)
	})
	if got := failure(t, llm.Config{Model: "anthropic/x", URL: url, Key: "k-123"}); got.Status != 307 || len(other.Calls()) != 0 {
		t.Errorf("got %v and %d calls elsewhere", got, len(other.Calls()))
	}
}

func TestOddReplies(t *testing.T) {
	var body atomic.Value
	config := llm.Config{Model: "deepseek/x", URL: serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body.Load()) })}
	body.Store(`{"choices":[{"message":{"content":[{"type":"thinking","text":"no"},{"type":"text","text":"yes"}]}}],"usage":{"prompt_tokens":9,"prompt_cache_hit_tokens":4}}`)
	if reply, err := client(t, config).Complete(t.Context(), request); reply.Text != "yes" || reply.Usage.Cached != 4 {
		t.Errorf("parts: %+v, %v", reply, err)
	}
	body.Store(`{"choices":[{"message":{"content":null,"reasoning_content":"{}"}}]}`)
	if reply, err := client(t, config).Complete(t.Context(), request); err != nil || reply.Text != "" || reply.Usage.Input == 0 {
		t.Errorf("null content, no usage: %+v, %v", reply, err)
	}
	body.Store(`{"error":{"message":"upstream is down"}}`)
	if got := failure(t, config); !got.Temporary || got.Message != "upstream is down" {
		t.Errorf("error with 200: %+v", *got)
	}
	body.Store(`<html>Welcome</html>`)
	if got := failure(t, config); got.Temporary {
		t.Errorf("a web page: %+v", *got)
	}
}

func TestUsualKeyGoesOnlyToItsOwnHost(t *testing.T) {
	for url, want := range map[string]string{
		"": "OPENAI_API_KEY", "https://API.openai.com/v1/": "OPENAI_API_KEY", "http://api.openai.com/v1": "", "https://api.openai.co": "",
		"https://api.openai.com.example/v1": "", "https://api.openai.com@example.test/v1": "", "http://127.0.0.1:8080/v1": "", "api.openai.com": "",
	} {
		if got := llm.KeyVariable("openai/x", url); got != want {
			t.Errorf("%q: got %q, want %q", url, got, want)
		}
	}
}

func TestBadConfig(t *testing.T) {
	for _, config := range []llm.Config{
		{Model: "gpt-5"}, {Model: "openai/"}, {Model: "openai/x", URL: "localhost:8080"}, {Model: "openai/x", DailyCost: 1}, {Model: "openai/x", DailyCost: math.NaN()},
	} {
		if _, err := llm.New(config); !errors.Is(err, memory.ErrInvalid) {
			t.Errorf("%+v: %v", config, err)
		}
	}
}

func TestCost(t *testing.T) {
	usage := llm.Usage{Input: 3e6, Cached: 1e6, Output: 1e6}
	if a, b := (llm.Prices{Input: 2, Cached: 0.5, Output: 8}).Cost(usage), (llm.Prices{Input: 2}).Cost(usage); a != 12.5 || b != 6 {
		t.Errorf("got %v and %v", a, b)
	}
}

func TestEmbedderLearnsTheBatchLimitAndKeepsOrder(t *testing.T) {
	var calls, size atomic.Int64
	size.Store(2)
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		calls.Add(1)
		body, _ := io.ReadAll(r.Body)
		input := gjson.GetBytes(body, "input").Array()
		if len(input) > 10 {
			http.Error(w, "batch size is invalid", http.StatusBadRequest)
			return
		}
		var items []string
		for i := len(input) - 1; i >= 0; i-- {
			items = append(items, fmt.Sprintf(`{"index":%d,"embedding":[%d%s]}`, i, len(input[i].String()), strings.Repeat(",1", int(size.Load())-1)))
		}
		fmt.Fprintf(w, `{"data":[%s]}`, strings.Join(items, ","))
	})
	e, err := llm.NewEmbedder("openai/x", url, "")
	if err != nil {
		t.Fatal(err)
	}
	var texts []string
	for i := range 40 {
		texts = append(texts, strings.Repeat("a", i+1))
	}
	vectors, err := e.EmbedTexts(t.Context(), texts)
	if err != nil || len(vectors) != 40 {
		t.Fatal(len(vectors), err)
	}
	for i, v := range vectors {
		if math.Abs(float64(v[0]/v[1])-float64(i+1)) > 1e-3 || math.Abs(float64(v[0]*v[0]+v[1]*v[1])-1) > 1e-5 {
			t.Errorf("vector %d is %v", i, v)
		}
	}
	calls.Store(0)
	if _, err := e.EmbedTexts(t.Context(), texts); err != nil || calls.Load() != 4 {
		t.Errorf("%d calls the second time, %v", calls.Load(), err)
	}
	size.Store(3)
	if _, err := e.EmbedQuery(t.Context(), "q"); err == nil {
		t.Error("a change of size passed")
	}
}

func TestEmbedderTakesEmptyText(t *testing.T) {
	e, _ := llm.NewEmbedder("openai/x", llmtest.New(t, nil).URL, "")
	if v, err := e.EmbedQuery(t.Context(), ""); len(v) != llmtest.Dimensions {
		t.Error(len(v), err)
	}
}
