// Package chat reads conversations as applications send and save them: the
// message shapes of OpenAI, Anthropic and Mem0, and the times people write.
package chat

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/tidwall/gjson"

	"github.com/loci/loci/memory"
)

// Chat is a conversation, or an agent's run, as it was read.
type Chat struct {
	Messages []memory.Message
	// Notices says what was left out, such as images.
	Notices []string
}

// Messages reads the `messages` of a request: a string, one message or an array
// of either. Times with no offset are in zone, or local if that is nil. A null
// or absent value is an empty chat.
func Messages(raw json.RawMessage, zone *time.Location) (Chat, error) {
	if len(raw) == 0 {
		return Chat{}, nil
	}
	if !json.Valid(raw) {
		return Chat{}, memory.Invalidf("messages is not valid JSON")
	}
	r := reader{zone: zone}
	value := gjson.ParseBytes(raw)
	if value.Type == gjson.Null {
		return Chat{}, nil
	}
	for i, item := range value.Array() {
		if item.Type == gjson.String {
			r.messages = append(r.messages, memory.Message{Role: memory.RoleUser, Content: item.Str})
		} else if err := r.message(item); err != nil {
			return Chat{}, memory.Invalidf("messages[%d]: %w", i, err)
		}
	}
	return r.chat(), nil
}

// reader collects messages.
type reader struct {
	zone *time.Location
	// saved is set for a file. No API has checked its shape, so less is assumed.
	saved       bool
	messages    []memory.Message
	attachments int
}

func (r *reader) chat() Chat {
	chat := Chat{Messages: r.messages}
	if r.attachments > 0 {
		chat.Notices = []string{fmt.Sprintf("loci reads text, not images, audio or documents; attachments skipped: %d", r.attachments)}
	}
	return chat
}
