package install

import (
	"path"
	"slices"
	"strings"

	"github.com/loci/loci/internal/coding/hooks"
)

type field struct {
	name  string
	value any
}

// server returns the edit that adds or removes loci among a host's MCP servers.
// In an entry that is already loci's, only the program's path is brought up to
// date: arguments and variables that the user added stay.
func (p *planner) server(section string, fields ...field) func(root node) error {
	return func(root node) error {
		servers, err := root.child(section, object, !p.removing)
		if err != nil || !servers.exists() {
			return err
		}
		entry := servers.get(serverName)
		program, args := entry.get("command"), entry.get("args").items()
		if words := program.items(); len(words) > 0 {
			program, args = words[0], words[1:]
		}
		switch ours := slices.ContainsFunc(args, func(arg node) bool { return arg.text() == "mcp" }) && p.isLoci(program.text()); {
		case entry.exists() && !ours:
			p.noteForeignServer()
		case ours && p.removing:
			servers.remove(entry)
			root.removeIfEmpty(servers)
		case ours:
			program.replace(p.Binary)
		case !p.removing:
			entry = servers.set(serverName, struct{}{})
			for _, f := range fields {
				entry.set(f.name, f.value)
			}
		}
		return nil
	}
}

func (p *planner) noteForeignServer() {
	p.note("The MCP server named %q is set up in another way, and was left alone.", serverName)
}

type handler struct {
	Type    string `json:"type,omitempty"`
	Command string `json:"command"`
	Matcher string `json:"matcher,omitempty"`
	Timeout int    `json:"timeout"`
}

type handlerGroup struct {
	Matcher string    `json:"matcher,omitempty"`
	Hooks   []handler `json:"hooks"`
}

// hooks adds or removes loci's handlers, beside whichever others there are.
func (p *planner) hooks(root node) error {
	events, err := root.child("hooks", object, !p.removing)
	if err != nil || !events.exists() {
		return err
	}
	removed := false
	for _, event := range hooks.Events(p.host) {
		list, err := events.child(event.Name, array, !p.removing)
		if err != nil {
			return err
		}
		switch found := p.reviseHandlers(list, event); {
		case found && p.removing:
			events.removeIfEmpty(list)
			removed = true
		case !found && !p.removing:
			list.add(p.hookEntry(event))
		}
	}
	if removed {
		root.removeIfEmpty(events)
	}
	return nil
}

// reviseHandlers removes loci's handlers from a list, or points them at this
// binary, and reports whether there were any. It looks inside groups.
func (p *planner) reviseHandlers(list node, event hooks.Event) (found bool) {
	for _, item := range slices.Backward(list.items()) {
		if group := item.get("hooks"); p.reviseHandlers(group, event) {
			found = true
			if len(group.items()) == 0 {
				list.remove(item)
			}
			continue
		}
		command := item.get("command")
		program, ok := strings.CutSuffix(command.text(), p.hookArguments(event))
		if !ok || program != p.program() && !p.isLoci(strings.Trim(program, `"'`)) {
			continue
		}
		found = true
		if p.removing {
			list.remove(item)
		} else if standsAlone(program) {
			command.replace(p.program() + p.hookArguments(event))
		}
	}
	return found
}

// standsAlone reports whether a command's start is just a program, with nothing
// that the user put before it, such as a variable.
func standsAlone(program string) bool {
	return !strings.Contains(program, " ") || strings.ContainsAny(program[:1], `"'&`)
}

func (p *planner) hookArguments(event hooks.Event) string {
	return " hook " + p.host + " " + event.Name
}

func (p *planner) hookEntry(event hooks.Event) any {
	h := handler{Type: "command", Command: p.program() + p.hookArguments(event), Timeout: int(hooks.Timeout.Seconds())}
	switch p.host {
	case "cursor":
		h.Type, h.Matcher = "", event.Matcher
		return h
	case "gemini":
		h.Timeout = int(hooks.Timeout.Milliseconds())
	}
	return handlerGroup{event.Matcher, []handler{h}}
}

// isLoci reports whether a program is this binary, or loci at another path.
func (p *planner) isLoci(program string) bool {
	name := strings.TrimSuffix(path.Base(strings.ReplaceAll(program, `\`, "/")), ".exe")
	return program == p.Binary || name == "loci" || strings.HasSuffix(name, " loci")
}

// program returns the binary's path as the shell that runs the host's hooks must see it.
func (p *planner) program() string {
	binary := p.Binary
	if p.Windows {
		binary = strings.ReplaceAll(binary, `\`, "/")
	}
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/:._-+"
	switch {
	case strings.Trim(binary, plain) == "":
		return binary
	case p.Windows && p.host != "claude": // PowerShell; Claude Code brings Git Bash
		return "& '" + strings.ReplaceAll(binary, "'", "''") + "'"
	}
	return "'" + strings.ReplaceAll(binary, "'", `'\''`) + "'"
}
