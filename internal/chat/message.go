package chat

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/loci/loci/memory"
)

// ErrOnlyAttachment is the cause when a message holds an image or document and no text.
var ErrOnlyAttachment = errors.New("the message holds only an image, audio or a document, and loci does not read these: send its text or a description")

// object is a JSON object whose keys are trimmed and in lower case.
type object map[string]gjson.Result

func objectOf(value gjson.Result) (object, error) {
	if !value.IsObject() {
		return nil, fmt.Errorf(`expected an object such as {"role": "user", "content": "Hello"}, found %.40s`, value.Raw)
	}
	fields := object{}
	var err error
	value.ForEach(func(key, field gjson.Result) bool {
		name := strings.ToLower(strings.TrimSpace(key.Str))
		if earlier, ok := fields[name]; ok && earlier.Raw != field.Raw {
			err = fmt.Errorf("the key %q is given twice, with different values", name)
		}
		fields[name] = field
		return err == nil
	})
	return fields, err
}

// first returns the first of the keys that holds something.
func (o object) first(keys ...string) gjson.Result {
	for _, key := range keys {
		if value := o[key]; value.Type != gjson.Null && value.Raw != `""` {
			return value
		}
	}
	return gjson.Result{}
}

// verbatim returns a string's text, and any other value as it was written.
func verbatim(value gjson.Result) string {
	switch value.Type {
	case gjson.String, gjson.Null:
		return value.Str
	}
	return value.Raw
}

// roleOf maps the names that frameworks use to ours, or to "" if it knows none.
func roleOf(name string) string {
	switch strings.ToLower(strings.TrimSpace(name)) {
	case "user", "human":
		return memory.RoleUser
	case "assistant", "ai", "agent", "bot", "model":
		return memory.RoleAssistant
	case "system", "developer":
		return memory.RoleSystem
	case "tool", "function":
		return memory.RoleTool
	}
	return ""
}

// message reads one message or Responses item, which may yield several messages.
func (r *reader) message(value gjson.Result) error {
	fields, err := objectOf(value)
	if err != nil {
		return err
	}
	var m memory.Message
	if m.At, err = r.time(fields); err != nil {
		return err
	}
	if !fields["role"].Exists() && r.item(m, fields) || fields["is_demo"].Bool() {
		return nil
	}
	if m.Role, err = r.role(fields); err != nil {
		return err
	}
	if name := fields["name"]; name.Type == gjson.JSON {
		return fmt.Errorf(`"name" must be text, not %.40s`, name.Raw)
	}
	m.Name = strings.TrimSpace(verbatim(fields["name"]))
	m.CallID = cmp.Or(fields.first("tool_call_id", "call_id").String(), fields["tool_call_ids"].Get("0").String())
	m.Failed = fields["is_error"].Bool() || m.Role == memory.RoleTool && fields["status"].Str == "error"
	if m.Calls, err = callsOf(fields); err != nil {
		return err
	}
	content, ok := fields["content"]
	if !ok && m.Calls == nil {
		return fmt.Errorf(`the message has no "content" key; it has %.200q`, strings.Join(slices.Sorted(maps.Keys(fields)), ", "))
	}
	if kind, _ := classify(content.Get("0")); m.Role == memory.RoleTool && kind != resultPart {
		m.Content = r.output(content)
		r.messages = append(r.messages, m)
		return nil
	}
	if content.Type == gjson.Null {
		content = fields["refusal"]
	}
	return r.content(m, content)
}

func (r *reader) role(fields object) (string, error) {
	if given := fields.first("role"); given.Exists() {
		if role := roleOf(given.Str); role != "" {
			return role, nil
		}
		return "", fmt.Errorf(`unknown role %.40s: use "user", "assistant", "system" or "tool", and put a speaker in "name"`, given.Raw)
	}
	if role := roleOf(fields["type"].Str); role != "" {
		return role, nil
	}
	misnamed := fields.first("from", "sender", "author", "speaker").Exists()
	if misnamed || r.saved && !fields.first("name").Exists() && fields["role"].Type != gjson.String {
		return "", fmt.Errorf(`the message has no "role"; it has %.200q`, strings.Join(slices.Sorted(maps.Keys(fields)), ", "))
	}
	return memory.RoleUser, nil
}

func (r *reader) time(fields object) (time.Time, error) {
	value := fields.first("timestamp")
	if r.saved {
		value = fields.first("timestamp", "created_at", "createdat", "datetime", "date", "time")
	}
	return Time(verbatim(value), r.zone)
}

// item reads an item of OpenAI's Responses API other than a message, and reports whether it was one.
func (r *reader) item(m memory.Message, fields object) bool {
	switch kind := fields["type"].Str; {
	case kind == "reasoning":
		return true
	case strings.HasSuffix(kind, "_call_output"):
		m.Role, m.CallID, m.Content = memory.RoleTool, fields.first("call_id", "id").String(), r.output(fields["output"])
	case strings.HasSuffix(kind, "_call"):
		call := memory.ToolCall{
			ID:        fields.first("call_id", "id").String(),
			Name:      cmp.Or(fields["name"].Str, strings.TrimSuffix(kind, "_call")),
			Arguments: verbatim(fields.first("arguments", "input", "action", "queries", "code")),
		}
		m.Role, m.Calls = memory.RoleAssistant, []memory.ToolCall{call}
		// A tool that the provider ran carries its own result.
		if result := fields.first("error", "output", "outputs", "results"); result.Exists() {
			r.messages = append(r.messages, m)
			m = memory.Message{Role: memory.RoleTool, At: m.At, CallID: call.ID, Content: r.output(result), Failed: fields.first("error").Exists()}
		}
	default:
		return false
	}
	r.messages = append(r.messages, m)
	return true
}

// callsOf reads OpenAI's tool_calls and function_call, LangChain's flat calls and our own.
func callsOf(fields object) ([]memory.ToolCall, error) {
	var calls []memory.ToolCall
	for i, given := range fields.first("tool_calls", "calls", "function_call").Array() {
		function := given
		for _, key := range []string{"function", "custom"} {
			if inner := given.Get(key); inner.IsObject() {
				function = inner
			}
		}
		details, err := objectOf(function)
		if err != nil || details["name"].Type != gjson.String {
			return nil, fmt.Errorf("tool call %d has no name", i)
		}
		calls = append(calls, memory.ToolCall{
			ID:        given.Get("id").String(),
			Name:      details["name"].Str,
			Arguments: verbatim(details.first("arguments", "args", "input")),
		})
	}
	return calls, nil
}
