package install

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// hostVariables decide where loci's files are, and which user it serves.
var hostVariables = []string{"XDG_DATA_HOME", "XDG_CACHE_HOME", "MEM0_USER_ID", "MEM0_PROJECT_ID", "HF_ENDPOINT", "HF_TOKEN"}

// codexServer adds or removes the table [mcp_servers.loci] as text, so that the
// rest of the file keeps its comments and layout.
func (p *planner) codexServer(old []byte) ([]byte, error) {
	entry, err := codexEntry(old)
	if err != nil {
		return nil, err
	}
	program, _ := entry["command"].(string)
	args, _ := entry["args"].([]any)
	ours := p.isLoci(program) && slices.Contains(args, "mcp")
	end := lineEnd(old)
	command := "command = " + string(marshal(p.Binary, ""))
	text := string(old)

	switch {
	case entry != nil && !ours:
		p.noteForeignServer()
		return old, nil
	case entry == nil && p.removing, ours && !p.removing && program == p.Binary:
		return old, nil
	case entry == nil:
		if text != "" {
			text += end
		}
		// Codex gives a server only the variables that are named here.
		variables := strings.ReplaceAll(string(marshal(slices.Concat(p.Variables, hostVariables), "")), ",", ", ")
		text += strings.Join([]string{"[mcp_servers." + serverName + "]", command, `args = ["mcp"]`, "env_vars = " + variables, ""}, end)
	default:
		for _, s := range slices.Backward(serverStatements(old)) {
			switch {
			case p.removing:
				text = cutLines(text, s, end)
			case s.key == "command":
				text = text[:s.start] + command + text[s.end:]
			}
		}
	}

	entry, err = codexEntry([]byte(text))
	if err != nil || p.removing && entry != nil || !p.removing && entry["command"] != p.Binary {
		return nil, errors.New("mcp_servers is written inline, which loci does not edit: give each server a table of its own, such as [mcp_servers.name]")
	}
	return []byte(text), nil
}

// codexEntry returns loci's entry in a config.toml, or nil.
func codexEntry(data []byte) (map[string]any, error) {
	var config struct {
		Servers map[string]map[string]any `toml:"mcp_servers"`
	}
	if err := toml.Unmarshal(data, &config); err != nil {
		if at, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := at.Position()
			return nil, fmt.Errorf("not valid TOML: line %d: %w", line, err)
		}
		return nil, fmt.Errorf("not valid TOML: %w", err)
	}
	return config.Servers[serverName], nil
}

// statement is a table's header, or a key with its value.
type statement struct {
	start, end int
	header     bool
	key        string // relative to loci's table
}

// serverStatements finds what makes up loci's entry in a valid file.
func serverStatements(data []byte) []statement {
	var found []statement
	var table []string
	var parser unstable.Parser
	for parser.Reset(data); parser.NextExpression(); {
		expression := parser.Expression()
		s := statement{header: expression.Kind != unstable.KeyValue}
		var key []string
		for parts := expression.Key(); parts.Next(); {
			key = append(key, string(parts.Node().Data))
			s.start = int(parts.Node().Raw.Offset)
			s.end = s.start
		}
		if s.header {
			table = key
		} else {
			key = slices.Concat(table, key)
			s.start, s.end = int(expression.Raw.Offset), int(expression.Raw.Offset+expression.Raw.Length)
		}
		if len(key) >= 2 && key[0] == "mcp_servers" && key[1] == serverName {
			if len(table) == 2 {
				s.key = strings.Join(key[2:], ".")
			}
			found = append(found, s)
		}
	}
	return found
}

// cutLines removes the lines of a statement and, for a header, the blank one above.
func cutLines(text string, s statement, end string) string {
	before := text[:strings.LastIndex(text[:s.start], "\n")+1]
	_, after, _ := strings.Cut(text[s.end:], "\n")
	if s.header && strings.HasSuffix(before, end+end) {
		before = strings.TrimSuffix(before, end)
	}
	return before + after
}
