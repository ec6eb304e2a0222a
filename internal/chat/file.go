package chat

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/loci/loci/internal/text"
	"github.com/loci/loci/memory"
)

// maxWrappers is how many arrays and objects may surround a message in a file.
const maxWrappers = 4

// File reads a saved conversation or run: a JSON array or JSON Lines of
// messages, bare or under `messages`, a SWE-agent trajectory or a tau-bench run.
// Times with no offset are in zone. Errors give the name and the line.
func File(name string, data []byte, zone *time.Location) (Chat, error) {
	source, err := text.Decode(data)
	if err != nil {
		return Chat{}, memory.Invalidf("%s: %w", name, err)
	}
	f := file{reader: reader{zone: zone, saved: true}}
	if err := f.read(source); err != nil {
		line := 1 + strings.Count(source[:min(f.offset, len(source))], "\n")
		return Chat{}, memory.Invalidf("%s, line %d: %w", name, line, err)
	}
	if len(f.messages) == 0 {
		return Chat{}, memory.Invalidf("%s holds no messages", name)
	}
	chat := f.chat()
	if len(f.unread) > 0 {
		chat.Notices = append(chat.Notices, fmt.Sprintf("only the messages of %s were read, not its %s: flags give those", name, strings.Join(f.unread, ", ")))
	}
	return chat, nil
}

// file reads the JSON values of one file.
type file struct {
	reader
	offset int // of the value being read
	runs   int
	unread []string // fields of an add request that stood beside the messages
}

func (f *file) read(source string) error {
	decoder := json.NewDecoder(strings.NewReader(source))
	for {
		var raw json.RawMessage
		start := int(decoder.InputOffset())
		err := decoder.Decode(&raw)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return f.malformed(source, start)
		}
		end := int(decoder.InputOffset())
		value := gjson.Parse(source[end-len(raw) : end])
		value.Index = end - len(raw)
		if err := f.value(value, 0); err != nil {
			return err
		}
	}
}

// malformed explains why the value at start is not JSON, and points the offset at the fault.
func (f *file) malformed(source string, start int) error {
	rest := strings.TrimRight(source[start:], " \t\r\n")
	err := json.Unmarshal([]byte(rest), new(json.RawMessage))
	f.offset = start
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		f.offset += max(int(syntax.Offset)-1, 0)
	}
	return fmt.Errorf(`not valid JSON (%w); expected a JSON array or JSON Lines of messages such as {"role": "user", "content": "Hello"}`, err)
}

func (f *file) value(value gjson.Result, depth int) error {
	f.offset = value.Index
	if depth > maxWrappers {
		return errors.New("the messages are nested too deeply: give one array of messages")
	}
	if value.IsArray() {
		var err error
		value.ForEach(func(_, item gjson.Result) bool {
			err = f.value(item, depth+1)
			return err == nil
		})
		return err
	}
	fields, err := objectOf(value)
	switch {
	case err != nil:
		return err
	case fields["role"].Exists():
	case fields["trajectory"].IsArray() || fields["traj"].IsArray():
		return f.run(fields, depth)
	case fields["messages"].Exists():
		return f.wrapped(fields, depth)
	}
	return f.message(value)
}

// wrapped reads the messages under `messages`. A time beside them dates those that have none.
func (f *file) wrapped(fields object, depth int) error {
	at, err := f.time(fields)
	if err != nil {
		return err
	}
	for _, key := range []string{"user_id", "agent_id", "app_id", "run_id", "metadata", "infer", "memory_type", "expiration_date", "timezone"} {
		if fields[key].Exists() && !slices.Contains(f.unread, key) {
			f.unread = append(f.unread, key)
		}
	}
	start := len(f.messages)
	if err := f.value(fields["messages"], depth+1); err != nil {
		return err
	}
	for i := start; i < len(f.messages); i++ {
		if f.messages[i].At.IsZero() {
			f.messages[i].At = at
		}
	}
	return nil
}

// run reads one recorded run of tau-bench or SWE-agent.
func (f *file) run(fields object, depth int) error {
	if f.runs++; f.runs > 1 {
		return errors.New("a second run starts here, and one add takes one run: split the file, as with `jq '.[0]'`")
	}
	steps := fields.first("traj", "trajectory")
	if !steps.Get("0.action").Exists() {
		return f.value(steps, depth+1)
	}
	// SWE-agent's history is what its model saw, shortened as the run grew. Only the task is taken from there.
	for _, m := range fields["history"].Array() {
		if m.Get("role").Str == memory.RoleUser && !m.Get("is_demo").Bool() {
			if err := f.message(m); err != nil {
				return err
			}
			break
		}
	}
	for i, step := range steps.Array() {
		id := strconv.Itoa(i + 1)
		call := memory.ToolCall{ID: id, Name: "shell", Arguments: verbatim(step.Get("action"))}
		f.messages = append(f.messages,
			memory.Message{Role: memory.RoleAssistant, Content: verbatim(step.Get("thought")), Calls: []memory.ToolCall{call}},
			memory.Message{Role: memory.RoleTool, CallID: id, Content: verbatim(step.Get("observation"))})
	}
	return nil
}
