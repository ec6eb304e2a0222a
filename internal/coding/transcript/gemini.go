package transcript

import (
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/loci/loci/memory"
)

// geminiHistory replays Gemini CLI's JSON Lines, in which a message is written
// again each time it changes and a rewind takes messages back.
type geminiHistory struct {
	entries []map[string]gjson.Result
	places  map[string]int // by id
}

func (h *geminiHistory) entry(e map[string]gjson.Result) {
	if place, ok := h.places[e["$rewindTo"].Str]; ok {
		for _, dropped := range h.entries[place:] {
			delete(h.places, dropped["id"].Str)
		}
		h.entries = h.entries[:place]
	}
	id := e["id"].Str
	if id == "" {
		return
	}
	if place, ok := h.places[id]; ok {
		h.entries[place] = e
		return
	}
	if h.places == nil {
		h.places = map[string]int{}
	}
	h.places[id] = len(h.entries)
	h.entries = append(h.entries, e)
}

// isGeminiDocument reports whether data is a session in Gemini CLI's older form: one object, rewritten whole.
func isGeminiDocument(data []byte) bool {
	return gjson.GetBytes(data, "projectHash").Exists() && gjson.GetBytes(data, "messages").IsArray() && json.Valid(data)
}

// readGeminiDocument counts its offsets in messages, since the bytes move.
func readGeminiDocument(data []byte, offset int64) Log {
	entries := gjson.GetBytes(data, "messages").Array()
	p := parser{Log: Log{Offset: int64(len(entries))}}
	if offset < 0 || offset > p.Offset {
		offset = 0
	}
	for _, e := range entries[offset:] {
		p.geminiMessage(e.Map())
	}
	return p.Log
}

func (p *parser) geminiMessage(e map[string]gjson.Result) {
	role := map[string]string{"user": memory.RoleUser, "gemini": memory.RoleAssistant}[e["type"].Str]
	if role == "" {
		return
	}
	// displayContent is the prompt as typed, before the files that it names were pasted in.
	content := e["content"]
	if shown := e["displayContent"]; shown.Type != gjson.Null {
		content = shown
	}
	messages := []memory.Message{{Role: role, Content: geminiText(content)}}
	for _, c := range e["toolCalls"].Array() {
		call := memory.ToolCall{ID: c.Get("id").Str, Name: c.Get("name").Str, Arguments: c.Get("args").Raw}
		messages[0].Calls = append(messages[0].Calls, call)
		if result := c.Get("result"); result.Type != gjson.Null {
			messages = append(messages, memory.Message{
				Role: memory.RoleTool, Name: call.Name, CallID: call.ID, Content: geminiResult(result), Failed: c.Get("status").Str == "error",
			})
		}
	}
	p.add(e["timestamp"], messages...)
}

// geminiText joins the words of a string, a part or a list of either.
func geminiText(parts gjson.Result) string {
	var texts []string
	for _, part := range parts.Array() {
		if part.Type == gjson.String {
			texts = append(texts, part.Str)
		} else if words := part.Get("text"); words.Exists() && !part.Get("thought").Bool() {
			texts = append(texts, words.Str)
		}
	}
	return strings.Join(texts, "\n")
}

func geminiResult(parts gjson.Result) string {
	for _, part := range parts.Array() {
		response := part.Get("functionResponse.response")
		for _, value := range []gjson.Result{response.Get("error"), response.Get("output"), response} {
			if value.Type != gjson.Null {
				return value.String()
			}
		}
	}
	return geminiText(parts)
}
