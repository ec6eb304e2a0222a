// Package answer finds the answer in what a chat model wrote, among reasoning,
// code fences and chatter.
package answer

import (
	"encoding/json"
	"errors"
	"iter"
	"strings"
)

var reasoningTags = []string{"think", "thinking", "reasoning", "thought"}

// WithoutReasoning removes the reasoning that opens a reply. Reasoning that never ends leaves nothing.
func WithoutReasoning(reply string) string {
	reply = strings.TrimSpace(reply)
	for again := true; again; {
		again = false
		for _, tag := range reasoningTags {
			if strings.HasPrefix(reply, "<"+tag+">") {
				_, reply, _ = strings.Cut(reply, "</"+tag+">")
				reply, again = strings.TrimSpace(reply), true
			}
		}
	}
	// Some chat templates open the block in the prompt, so that only its end is seen.
	// A tag that the answer merely quotes is inside a JSON string or a line of prose.
	for _, tag := range reasoningTags {
		before, after, found := strings.Cut(reply, "</"+tag+">")
		line := before[strings.LastIndexByte(before, '\n')+1:]
		quoted := (strings.Count(line, `"`)-strings.Count(line, `\"`))%2 == 1 || strings.Count(line, "`")%2 == 1
		if found && !quoted {
			return strings.TrimSpace(after)
		}
	}
	return reply
}

// Unfenced removes a code fence that wraps the whole of a reply.
func Unfenced(reply string) string {
	reply = strings.TrimSpace(reply)
	opening, rest, _ := strings.Cut(reply, "\n")
	fence := opening[:len(opening)-len(strings.TrimLeft(opening, "`"))]
	inside, closed := strings.CutSuffix(rest, fence)
	if len(fence) < 3 || !closed {
		return reply
	}
	return strings.TrimSpace(inside)
}

// Values yields the JSON objects and arrays in a reply, outermost only and in
// order, and whether each is whole. One that breaks off or goes wrong is yielded up to there.
func Values(reply string) iter.Seq2[string, bool] {
	return func(yield func(string, bool) bool) {
		for rest := WithoutReasoning(reply); ; {
			start := strings.IndexAny(rest, "{[")
			if start < 0 {
				return
			}
			rest = rest[start:]
			var value json.RawMessage
			err := json.NewDecoder(strings.NewReader(rest)).Decode(&value)
			end := len(rest)
			if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
				end = min(max(int(syntax.Offset)-1, 1), len(rest))
			} else if err == nil {
				end = len(value)
			}
			if !yield(rest[:end], err == nil) {
				return
			}
			rest = rest[end:]
		}
	}
}

// ErrNoJSON says that a reply holds no JSON object.
var ErrNoJSON = errors.New("the model's reply holds no JSON object")

// Object returns the longest whole JSON object in a reply, unless a longer one is broken.
func Object(reply string) (json.RawMessage, error) {
	longest, ok := "", false
	for value, whole := range Values(reply) {
		if value[0] == '{' && len(value) > len(longest) {
			longest, ok = value, whole
		}
	}
	if !ok {
		return nil, ErrNoJSON
	}
	return json.RawMessage(longest), nil
}
