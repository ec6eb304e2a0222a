package hooks

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/loci/loci/internal/wire"
	"github.com/loci/loci/memory"
)

// input is an event, under one set of names for all hosts.
type input struct {
	session, subagent string
	cwd, root         string
	transcript        string
	cursor            bool   // it comes from Cursor
	source            string // why a session starts, or what set off a compaction
	prompt, reply     string

	command, output string
	exitCode        int64
	interrupted     bool

	messages string // a whole run as JSON, from a host that keeps no transcript
}

// readInput reads one JSON object, and does not wait for the stream to close.
func readInput(stdin io.Reader) (input, error) {
	stream := bufio.NewReader(io.LimitReader(stdin, memory.MaxRequestBytes))
	if first, _, err := stream.ReadRune(); err == nil && first != '\uFEFF' { // PowerShell writes a byte-order mark
		_ = stream.UnreadRune()
	}
	var raw json.RawMessage
	if err := json.NewDecoder(stream).Decode(&raw); err != nil {
		return input{}, fmt.Errorf("standard input should hold the event as JSON of at most %d MB: %w", memory.MaxRequestBytes>>20, err)
	}
	if !bytes.HasPrefix(raw, []byte("{")) {
		return input{}, errors.New("standard input should hold the event as a JSON object")
	}
	event := gjson.ParseBytes(raw).Map()
	first := func(names ...string) (value string) {
		for _, name := range names {
			value = cmp.Or(value, event[name].Str)
		}
		return value
	}
	in := input{
		session: first("conversation_id", "session_id"), subagent: first("agent_id"),
		cwd: first("cwd"), root: event["workspace_roots"].Get("0").Str, transcript: first("transcript_path"),
		cursor: event["cursor_version"].Exists(), source: first("source", "trigger"),
		prompt: first("prompt"), reply: first("last_assistant_message", "prompt_response", "text"),
		command: event["tool_input"].Get("command").String(), output: first("error", "error_message"),
		interrupted: event["is_interrupt"].Bool(), messages: event["messages"].Raw,
	}
	in.readResult(event["tool_response"])
	in.readResult(event["tool_output"])
	return in, nil
}

// readResult reads a command's result: text, an object, or an object inside a string.
func (in *input) readResult(result gjson.Result) {
	if strings.HasPrefix(result.Str, "{") && gjson.Valid(result.Str) {
		result = gjson.Parse(result.Str)
	}
	in.output += result.Str
	for _, name := range []string{"stdout", "output", "llmContent", "stderr", "error.message"} {
		if part := result.Get(name).Str; part != "" && result.IsObject() {
			in.output += "\n" + part
		}
	}
	if result.IsObject() {
		in.exitCode = cmp.Or(in.exitCode, result.Get("exit_code").Int(), result.Get("exitCode").Int(), result.Get("metadata.exit_code").Int())
		in.interrupted = in.interrupted || result.Get("interrupted").Bool()
	}
}

// directory returns the folder that decides the project, or "" for the process's own.
func (in input) directory(host string, getenv func(string) string) string {
	switch host {
	case "cursor": // it runs hooks in a folder of its own
		if runtime.GOOS == "windows" {
			in.root = strings.TrimPrefix(in.root, "/") // it writes /c:/work
		}
		return cmp.Or(in.root, getenv("CURSOR_PROJECT_DIR"), in.cwd)
	case "claude": // cwd follows the agent's "cd", while its MCP server stays where the session began
		start := getenv("CLAUDE_PROJECT_DIR")
		if below, err := filepath.Rel(start, in.cwd); in.cwd == "" || start != "" && err == nil && filepath.IsLocal(below) {
			return start
		}
	}
	return in.cwd
}

// say gives the agent context, in its host's form. It never speaks of permissions.
func (h *hook) say(stdout io.Writer, context string) error {
	var reply any
	switch h.host {
	case "opencode":
		_, err := fmt.Fprintln(stdout, context)
		return err
	case "cursor":
		fields := map[string]any{"additional_context": context}
		if h.event.moment == promptArrives {
			fields["continue"] = true
		}
		reply = fields
	default:
		reply = map[string]any{"hookSpecificOutput": map[string]string{"hookEventName": h.event.Name, "additionalContext": context}}
	}
	data, err := wire.Marshal(reply)
	if err == nil {
		_, err = stdout.Write(append(data, '\n'))
	}
	return err
}
