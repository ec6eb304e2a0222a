package eval

import (
	"encoding/json"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/loci/loci/internal/llm"
)

// Replay stands in for a language model, on loopback. To each extraction it answers with
// the facts that the data gives for those messages.
type Replay struct {
	server *http.Server
	url    string
	facts  map[utterance][]replayed // by first source
}

// utterance identifies a message in a prompt.
type utterance struct{ Name, Text string }

type replayed struct {
	text    string
	sources []utterance
}

// NewReplay starts a replay of the conversations' facts.
func NewReplay(conversations []Conversation) (*Replay, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	r := &Replay{url: "http://" + listener.Addr().String(), facts: map[utterance][]replayed{}}
	for _, c := range conversations {
		said := map[string]utterance{}
		for _, turn := range c.Turns {
			said[turn.ID] = utterance{turn.Name, strings.TrimSpace(turn.Content)}
		}
		for _, fact := range c.Facts {
			var sources []utterance
			for _, id := range fact.Sources {
				sources = append(sources, said[id])
			}
			if len(sources) > 0 {
				r.facts[sources[0]] = append(r.facts[sources[0]], replayed{fact.Text, sources})
			}
		}
	}
	r.server = &http.Server{Handler: http.HandlerFunc(r.answer), ReadHeaderTimeout: time.Minute}
	go r.server.Serve(listener) //nolint:errcheck // it ends with Close, and any other failure shows in extraction
	return r, nil
}

// Config points loci at the replay.
func (r *Replay) Config() llm.Config { return llm.Config{Model: "openai/replay", URL: r.url} }

// Close stops the replay.
func (r *Replay) Close() error { return r.server.Close() }

func (r *Replay) answer(w http.ResponseWriter, req *http.Request) {
	var call struct{ Messages []struct{ Content string } }
	var prompt struct{ Messages []utterance }
	if json.NewDecoder(req.Body).Decode(&call) != nil || len(call.Messages) == 0 ||
		json.Unmarshal([]byte(call.Messages[len(call.Messages)-1].Content), &prompt) != nil {
		http.Error(w, "not an extraction", http.StatusBadRequest)
		return
	}
	for i := range prompt.Messages {
		prompt.Messages[i].Text = strings.TrimSpace(prompt.Messages[i].Text)
	}
	type object = map[string]any
	facts := []object{}
	for _, message := range prompt.Messages {
		for _, fact := range r.facts[message] {
			var sources []int
			for _, source := range fact.sources {
				if n := slices.Index(prompt.Messages, source); n >= 0 {
					sources = append(sources, n)
				}
			}
			facts = append(facts, object{"text": fact.text, "sources": sources})
		}
	}
	content, _ := json.Marshal(object{"facts": facts}) // strings and numbers always encode
	w.Header().Set("Content-Type", "application/json")
	// The caller sees a reply that breaks off.
	_ = json.NewEncoder(w).Encode(object{"choices": []object{{"finish_reason": "stop", "message": object{"role": "assistant", "content": string(content)}}}})
}
