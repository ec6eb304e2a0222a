package chat

import (
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/loci/loci/memory"
)

// partKind is what one part of a message's content holds.
type partKind int

const (
	unknownPart partKind = iota
	textPart
	attachmentPart
	callPart
	resultPart
	thoughtPart
)

// classify returns a part's kind and, for text, its words.
func classify(part gjson.Result) (partKind, string) {
	if part.Type == gjson.String {
		return textPart, part.Str
	}
	switch kind := part.Get("type").Str; kind {
	case "text", "input_text", "output_text", "":
		if words := part.Get("text"); words.Type == gjson.String {
			return textPart, words.Str
		}
	case "refusal":
		return textPart, part.Get("refusal").Str
	case "thinking", "redacted_thinking", "reasoning":
		return thoughtPart, ""
	case "image", "image_url", "image_file", "input_image", "audio", "audio_url", "input_audio", "video", "video_url",
		"file", "input_file", "document", "pdf_url", "txt_url", "mdx_url":
		return attachmentPart, ""
	case "tool-call":
		return callPart, ""
	case "tool-result":
		return resultPart, ""
	default:
		if strings.HasSuffix(kind, "tool_use") {
			return callPart, ""
		}
		if strings.HasSuffix(kind, "tool_result") {
			return resultPart, ""
		}
	}
	return unknownPart, ""
}

// content appends m with the given content. Each tool result in it becomes a
// message of its own, in its place.
func (r *reader) content(m memory.Message, content gjson.Result) error {
	if content.Type != gjson.JSON {
		if content.IsBool() {
			return fmt.Errorf(`"content" must be text or a list of parts, not %s`, content.Raw)
		}
		m.Content = verbatim(content)
		r.messages = append(r.messages, m)
		return nil
	}
	start, attachments := len(r.messages), 0
	var texts []string
	flush := func() {
		if m.Content = strings.Join(texts, "\n"); strings.TrimSpace(m.Content) != "" || m.Calls != nil {
			r.messages = append(r.messages, m)
		}
		texts, m.Calls = nil, nil
	}
	for i, part := range content.Array() {
		switch kind, words := classify(part); kind {
		case textPart:
			texts = append(texts, words)
		case attachmentPart:
			attachments++
		case callPart, resultPart:
			fields, err := objectOf(part)
			if err != nil {
				return err
			}
			id, name := fields.first("tool_use_id", "toolcallid", "id").String(), fields.first("name", "toolname").String()
			if kind == callPart {
				m.Calls = append(m.Calls, memory.ToolCall{ID: id, Name: name, Arguments: verbatim(fields.first("input", "args"))})
				break
			}
			flush()
			r.messages = append(r.messages, memory.Message{
				Role: memory.RoleTool, Name: name, At: m.At, CallID: id,
				Content: r.output(fields.first("content", "output", "result")),
				Failed:  fields.first("is_error", "iserror").Bool(),
			})
		case unknownPart:
			return fmt.Errorf(`part %d of "content" is not text, a tool call or a tool result: %.60s`, i, part.Raw)
		}
	}
	flush()
	if len(r.messages) == start {
		if attachments > 0 && m.Role != memory.RoleSystem {
			return ErrOnlyAttachment
		}
		r.messages = append(r.messages, m)
	}
	r.attachments += attachments
	return nil
}

// output returns what a tool answered: its text parts, or else its JSON as written.
func (r *reader) output(value gjson.Result) string {
	if !value.IsArray() {
		return verbatim(value)
	}
	var texts []string
	attachments := 0
	for _, part := range value.Array() {
		// A list of strings, or of records that happen to have a "text", is data.
		switch kind, words := classify(part); {
		case kind == textPart && part.Get("type").Exists():
			texts = append(texts, words)
		case kind == attachmentPart && isMedia(part):
			attachments++
		default:
			return value.Raw
		}
	}
	if texts == nil && attachments == 0 {
		return value.Raw
	}
	r.attachments += attachments
	return strings.Join(texts, "\n")
}

// isMedia tells an attached file from a record such as {"type": "file", "name": "a.go"} in a listing.
func isMedia(part gjson.Result) bool {
	for _, key := range []string{"source", "data", "image_url", "file_data"} {
		if part.Get(key).Exists() {
			return true
		}
	}
	return false
}
