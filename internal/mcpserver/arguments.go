package mcpserver

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"unicode"

	"github.com/loci/loci/internal/wire"
	"github.com/loci/loci/memory"
)

// parameter describes an argument to a model. Schemas keep to the plain subset
// that every provider takes, and leave out what only programs need: each word
// is paid for in every session.
type parameter struct {
	name, kind, help string
	required         bool
	items            map[string]any
}

func optional(name, kind, help string) parameter {
	return parameter{name: name, kind: kind, help: help}
}

func required(name, kind, help string) parameter {
	return parameter{name: name, kind: kind, help: help, required: true}
}

func list(name, help string, items map[string]any) parameter {
	return parameter{name: name, kind: "array", help: help, items: items}
}

func objectOf(parameters ...parameter) map[string]any {
	properties := map[string]any{}
	schema := map[string]any{"type": "object", "properties": properties}
	var needed []string
	for _, p := range parameters {
		property := map[string]any{"type": p.kind}
		if p.help != "" {
			property["description"] = p.help
		}
		if p.items != nil {
			property["items"] = p.items
		}
		if properties[p.name] = property; p.required {
			needed = append(needed, p.name)
			schema["required"] = needed
		}
	}
	return schema
}

// arguments are those of one call, under their proper names.
type arguments map[string]json.RawMessage

// read takes arguments as Mem0's servers and plugins spell them, and as models do.
func (t tool) read(raw json.RawMessage) (arguments, error) {
	var given arguments
	if len(raw) > 0 {
		if err := wire.Unmarshal("the arguments", raw, &given); err != nil {
			return nil, err
		}
	}
	args := arguments{}
	for spelling, value := range given {
		name := t.properName(spelling)
		p, known := t.parameter(name)
		var quoted string
		isText := json.Unmarshal(value, &quoted) == nil
		switch {
		case t.effect == erases && !known:
			return nil, memory.Invalidf("%s has no argument %q, so nothing was deleted", t.name, spelling)
		case t.effect == erases && string(value) == `""`:
			return nil, memory.Invalidf("%s is empty, so nothing was deleted: give it a value, or leave it out", spelling)
		case string(value) == "null" && name != "expiration_date":
			continue
		case known && isText && p.holds(quoted):
			value = json.RawMessage(quoted)
		}
		if other, twice := args[name]; twice && !bytes.Equal(other, value) {
			return nil, memory.Invalidf("%s is given twice, in two spellings and with two values", name)
		}
		args[name] = value
	}
	for _, p := range t.parameters {
		if p.required && args[p.name] == nil {
			return nil, memory.Invalidf("%s needs %s", t.name, p.name)
		}
	}
	return args, nil
}

// holds reports whether text is the parameter's JSON, which models often quote.
func (p parameter) holds(text string) bool {
	if p.kind == "string" || !json.Valid([]byte(text)) {
		return false
	}
	return p.kind != "array" || strings.HasPrefix(text, "[")
}

func (t tool) parameter(name string) (parameter, bool) {
	if i := slices.IndexFunc(t.parameters, func(p parameter) bool { return p.name == name }); i >= 0 {
		return t.parameters[i], true
	}
	return parameter{}, false
}

func (t tool) properName(spelling string) string {
	var snake strings.Builder
	previous := '_'
	for _, r := range spelling {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			snake.WriteByte('_')
		}
		snake.WriteRune(unicode.ToLower(r))
		previous = r
	}
	name := snake.String()
	for _, proper := range map[string][]string{
		"id": {"memory_id", "event_id"}, "limit": {"top_k", "page_size"}, "top_k": {"page_size"}, "filter": {"filters"},
		"memory": {"text"}, "content": {"text"}, "project_id": {"app_id"}, "session_id": {"run_id"},
	}[name] {
		if _, known := t.parameter(proper); known {
			return proper
		}
	}
	return name
}

// into decodes the arguments into each of the targets.
func (a arguments) into(targets ...any) error {
	data, err := wire.Marshal(a)
	for _, target := range targets {
		if err == nil {
			err = wire.Unmarshal("the arguments", data, target)
		}
	}
	return err
}

// reference is a memory's id, its first characters, or a citation such as [mem0:7c1e52aa].
type reference struct {
	Memory string `json:"memory_id"`
	wire.Owner
}

func (r reference) id() string { return bareID(r.Memory) }

func bareID(citation string) string {
	id := strings.Trim(citation, "[]# ")
	return strings.TrimSpace(id[strings.LastIndex(id, ":")+1:])
}
