// Package llmtest is a scripted language model on loopback, for tests. It speaks
// OpenAI's chat and embedding formats and Anthropic's, and refuses a request
// that the real API would.
package llmtest

import (
	"cmp"
	"encoding/json"
	"hash/fnv"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/loci/loci/internal/llm"
)

// Call is a chat request that the server received.
type Call struct {
	N       int // from 0
	Purpose string
	System  string
	User    string       // the last message
	Body    gjson.Result // the whole request
	Header  http.Header
}

// Reply is what the script answers.
type Reply struct {
	Text      string // the model's words, or the error's
	Truncated bool
	Usage     llm.Usage // counted from the lengths if zero
	Status    int       // an HTTP error, if not 0
	Header    http.Header
	// Hold delays the reply until it is closed, the client gives up or the test ends.
	Hold <-chan struct{}
}

// Script decides each reply. It may be called concurrently.
type Script func(Call) Reply

// Say always answers with text.
func Say(text string) Script { return Sequence(Reply{Text: text}) }

// Sequence gives the replies in order, and then the last one again.
func Sequence(replies ...Reply) Script {
	return func(c Call) Reply { return replies[min(c.N, len(replies)-1)] }
}

// Fact is one fact of an extraction reply.
type Fact struct {
	Text       string   `json:"text"`
	Sources    []int    `json:"sources"`
	Date       string   `json:"date,omitempty"`
	Supersedes []int    `json:"supersedes,omitempty"`
	Related    []int    `json:"related,omitempty"`
	Repeats    *int     `json:"repeats,omitempty"`
	Categories []string `json:"categories,omitempty"`
	Standing   bool     `json:"standing,omitempty"`
}

// Facts is an extraction reply.
func Facts(facts ...Fact) Reply {
	text, _ := json.Marshal(map[string]any{"facts": append([]Fact{}, facts...)}) // these types always encode
	return Reply{Text: string(text)}
}

// Echo is a script that draws one fact from each user message: "Fact: " and its text.
func Echo(c Call) Reply {
	var facts []Fact
	for _, m := range gjson.Get(c.User, `messages.#(role=="user")#`).Array() {
		facts = append(facts, Fact{Text: "Fact: " + m.Get("text").String(), Sources: []int{int(m.Get("n").Int())}})
	}
	return Facts(facts...)
}

// Texts returns the texts of an extraction prompt's "messages", "known" or "earlier".
func (c Call) Texts(list string) []string {
	var texts []string
	for _, text := range gjson.Get(c.User, list+".#.text").Array() {
		texts = append(texts, text.String())
	}
	return texts
}

// Known returns the number of the first known fact that contains part, or -1.
func (c Call) Known(part string) int {
	return slices.IndexFunc(c.Texts("known"), func(text string) bool { return strings.Contains(text, part) })
}

// Server is a running model.
type Server struct {
	URL string // the base URL, ending in /v1

	mu     sync.Mutex
	script Script
	calls  []Call
	ended  chan struct{}
}

// New starts a server that stops when the test ends.
func New(t testing.TB, script Script) *Server {
	s := &Server{script: script, ended: make(chan struct{})}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/chat/completions", s.openAI)
	mux.HandleFunc("POST /v1/messages", s.anthropic)
	mux.HandleFunc("POST /v1/embeddings", embeddings)
	server := httptest.NewServer(mux)
	t.Cleanup(func() {
		close(s.ended)
		server.Close()
	})
	s.URL = server.URL + "/v1"
	return s
}

// Config returns the settings that reach the server in OpenAI's format.
// Change Model to "anthropic/…" for the other.
func (s *Server) Config() llm.Config {
	return llm.Config{Model: "openai/scripted", URL: s.URL, Key: "scripted-key"}
}

// SetScript replaces the script.
func (s *Server) SetScript(script Script) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.script = script
}

// Calls returns the chat requests received so far.
func (s *Server) Calls() []Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.calls)
}

// run asks the script, and reports false if it has sent an error instead of leaving a reply to send.
func (s *Server) run(w http.ResponseWriter, r *http.Request, body gjson.Result, system string) (Reply, bool) {
	s.mu.Lock()
	call := Call{
		N: len(s.calls), Purpose: r.Header.Get(llm.PurposeHeader), System: system,
		User: body.Get("messages.@reverse.0.content").String(), Body: body, Header: r.Header,
	}
	s.calls = append(s.calls, call)
	script := s.script
	s.mu.Unlock()

	reply := script(call)
	if reply.Hold != nil {
		select {
		case <-reply.Hold:
		case <-r.Context().Done():
		case <-s.ended:
		}
	}
	for name, values := range reply.Header {
		w.Header()[name] = values
	}
	if reply.Status != 0 {
		refuse(w, reply.Status, reply.Text)
		return reply, false
	}
	reply.Usage = cmp.Or(reply.Usage, llm.Usage{Input: len(call.System+call.User)/4 + 1, Output: len(reply.Text)/4 + 1})
	return reply, true
}

type object = map[string]any

func (s *Server) openAI(w http.ResponseWriter, r *http.Request) {
	body := read(r)
	switch format := body.Get("response_format.type").String(); {
	case body.Get("model").String() == "" || body.Get("messages.#").Int() == 0:
		refuse(w, http.StatusBadRequest, "model and messages are required")
		return
	case format == "json_object" && !strings.Contains(strings.ToLower(body.Get("messages").Raw), "json"):
		refuse(w, http.StatusBadRequest, "messages must mention json to use response_format json_object")
		return
	case format == "json_schema" && !body.Get("response_format.json_schema.name").Exists():
		refuse(w, http.StatusBadRequest, "response_format.json_schema.name is required")
		return
	}
	reply, ok := s.run(w, r, body, body.Get(`messages.#(role=="system").content`).String())
	if !ok {
		return
	}
	stop := "stop"
	if reply.Truncated {
		stop = "length"
	}
	send(w, http.StatusOK, object{
		"id": "chatcmpl-1", "object": "chat.completion", "model": body.Get("model").String(),
		"choices": []object{{"index": 0, "finish_reason": stop, "message": object{"role": "assistant", "content": reply.Text}}},
		"usage": object{
			"prompt_tokens": reply.Usage.Input, "completion_tokens": reply.Usage.Output, "total_tokens": reply.Usage.Input + reply.Usage.Output,
			"prompt_tokens_details": object{"cached_tokens": reply.Usage.Cached},
		},
	})
}

func (s *Server) anthropic(w http.ResponseWriter, r *http.Request) {
	body := read(r)
	if r.Header.Get("Anthropic-Version") == "" || body.Get("max_tokens").Int() < 1 || body.Get(`messages.#(role=="system")`).Exists() {
		refuse(w, http.StatusBadRequest, "anthropic-version and max_tokens are required, and system is not a message")
		return
	}
	reply, ok := s.run(w, r, body, cmp.Or(body.Get("system.0.text").String(), body.Get("system").String()))
	if !ok {
		return
	}
	stop := "end_turn"
	if reply.Truncated {
		stop = "max_tokens"
	}
	send(w, http.StatusOK, object{
		"id": "msg_1", "type": "message", "role": "assistant", "model": body.Get("model").String(), "stop_reason": stop,
		"content": []object{{"type": "text", "text": reply.Text}},
		"usage": object{
			"input_tokens": reply.Usage.Input - reply.Usage.Cached, "cache_read_input_tokens": reply.Usage.Cached,
			"cache_creation_input_tokens": 0, "output_tokens": reply.Usage.Output,
		},
	})
}

// Dimensions is the size of the server's embeddings, which count a text's words.
const Dimensions = 96

func embeddings(w http.ResponseWriter, r *http.Request) {
	var data []object
	for i, input := range read(r).Get("input").Array() {
		if input.String() == "" {
			refuse(w, http.StatusBadRequest, "input cannot be an empty string")
			return
		}
		vector := make([]float32, Dimensions)
		for word := range strings.FieldsSeq(strings.ToLower(input.String())) {
			hash := fnv.New32a()
			hash.Write([]byte(strings.Trim(word, ".,?!")))
			vector[hash.Sum32()%Dimensions]++
		}
		data = append(data, object{"object": "embedding", "index": i, "embedding": vector})
	}
	send(w, http.StatusOK, object{"object": "list", "data": data})
}

func read(r *http.Request) gjson.Result {
	data, _ := io.ReadAll(r.Body) // a short body fails the checks that follow
	return gjson.ParseBytes(data)
}

// refuse sends an error in a shape that both APIs share.
func refuse(w http.ResponseWriter, status int, message string) {
	send(w, status, object{"type": "error", "error": object{"type": "api_error", "message": message}})
}

func send(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the client may have gone
}
