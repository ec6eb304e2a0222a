package transcript

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/loci/loci/internal/chat"
	"github.com/loci/loci/internal/text"
	"github.com/loci/loci/memory"
)

// parser turns entries into a log. Each entry's shape tells its host.
type parser struct {
	Log
	seen   map[string]bool // Claude Code repeats entries when a session is resumed
	gemini geminiHistory
}

func (p *parser) entry(e gjson.Result) {
	fields := e.Map()
	switch {
	case fields["payload"].IsObject():
		p.codex(fields)
	case fields["subtype"].Str == "compact_boundary":
		p.Compactions = append(p.Compactions, len(p.Messages))
	case fields["message"].IsObject():
		p.claude(fields)
	default:
		p.gemini.entry(fields)
	}
}

func (p *parser) finish() Log {
	for _, e := range p.gemini.entries {
		p.geminiMessage(e)
	}
	return p.Log
}

// claude reads an entry of Claude Code, or of Cursor, which has the same messages with the role outside.
func (p *parser) claude(e map[string]gjson.Result) {
	role := e["type"].Str
	if e["role"].Exists() {
		role = e["role"].Str
	}
	id := e["uuid"].Str
	if role != memory.RoleUser && role != memory.RoleAssistant || p.seen[id] ||
		e["isSidechain"].Bool() || e["isMeta"].Bool() || e["isApiErrorMessage"].Bool() ||
		role == memory.RoleAssistant && e["message"].Get("model").Str == "<synthetic>" {
		return
	}
	if id != "" {
		if p.seen == nil {
			p.seen = map[string]bool{}
		}
		p.seen[strings.Clone(id)] = true
	}
	messages := p.decode(`{"role":"` + role + `","content":` + e["message"].Get("content").Raw + `}`)
	if !e["isCompactSummary"].Bool() {
		p.add(e["timestamp"], messages...)
	} else if len(messages) > 0 {
		p.Summary = text.StripPrivate(messages[0].Content)
	}
}

func (p *parser) codex(e map[string]gjson.Result) {
	payload := e["payload"]
	switch e["type"].Str {
	case "compacted":
		p.Compactions = append(p.Compactions, len(p.Messages))
		p.Summary = text.StripPrivate(payload.Get("message").Str)
	case "response_item":
		if kind := payload.Get("type").Str; kind != "message" && !strings.Contains(kind, "_call") {
			return
		}
		for _, m := range p.decode(payload.Raw) {
			// A command's output may come wrapped, beside its exit code.
			if m.Role == memory.RoleTool && strings.HasPrefix(m.Content, `{"output":`) {
				if code := gjson.Get(m.Content, "metadata.exit_code"); code.Exists() {
					m.Content, m.Failed = gjson.Get(m.Content, "output").Str, code.Int() != 0
				}
			}
			p.add(e["timestamp"], m)
		}
	}
}

// decode reads one message in a provider's shape. One that is only an image has nothing to keep.
func (p *parser) decode(raw string) []memory.Message {
	read, err := chat.Messages(json.RawMessage(raw), time.UTC)
	if err != nil && !errors.Is(err, chat.ErrOnlyAttachment) {
		p.Skipped++
	}
	return read.Messages
}

func (p *parser) add(timestamp gjson.Result, messages ...memory.Message) {
	// A message is worth keeping without its time; it then takes that of the add.
	at, _ := chat.Time(timestamp.Value(), time.UTC)
	for _, m := range messages {
		switch m.At = at; m.Role {
		case memory.RoleSystem:
			continue
		case memory.RoleUser:
			m.Content = typed(m.Content)
		case memory.RoleAssistant:
			m.Content = strings.TrimSpace(text.StripPrivate(m.Content))
		}
		if m.Role == memory.RoleTool || m.Content != "" || m.Calls != nil {
			p.Messages = append(p.Messages, m)
		}
	}
}

// hostOpenings start messages that a host sends in the person's name.
var hostOpenings = []string{
	"[Request interrupted by user", "Caveat: The messages below", "<bash-input>", "<teammate-message",
	"# AGENTS.md instructions", "<turn_aborted>", "<user_shell_command>", "<skill>", "<subagent_notification>", "<session_context>",
}

// typed returns what the person typed of a user message.
func typed(content string) string {
	content = strings.TrimSpace(text.StripPrivate(content))
	// Cursor marks the person's words among its own.
	if _, query, ok := strings.Cut(content, "<user_query>"); ok {
		if end := strings.LastIndex(query, "</user_query>"); end >= 0 {
			return strings.TrimSpace(query[:end])
		}
	}
	if slices.ContainsFunc(hostOpenings, func(opening string) bool { return strings.HasPrefix(content, opening) }) {
		return ""
	}
	return content
}
