package rest

import (
	"encoding/json"
	"strconv"
	"strings"
)

// pythonToJSON rewrites a dict as Python prints it, which is how Mem0's client
// puts one in a query string. What it cannot read stays as it is, and so is not JSON.
func pythonToJSON(literal string) []byte {
	if json.Valid([]byte(literal)) {
		return []byte(literal)
	}
	var out []byte
	for rest := literal; rest != ""; {
		switch {
		case rest[0] == '\'' || rest[0] == '"':
			text, after, ok := cutPythonString(rest)
			quoted, err := json.Marshal(text)
			if !ok || err != nil {
				return []byte(literal)
			}
			out, rest = append(out, quoted...), after
		case strings.HasPrefix(rest, "True"):
			out, rest = append(out, "true"...), rest[len("True"):]
		case strings.HasPrefix(rest, "False"):
			out, rest = append(out, "false"...), rest[len("False"):]
		case strings.HasPrefix(rest, "None"):
			out, rest = append(out, "null"...), rest[len("None"):]
		default:
			out, rest = append(out, rest[0]), rest[1:]
		}
	}
	return out
}

// cutPythonString reads the string that starts s. The escapes that Python prints
// are Go's too, except that \xNN is a code point and not a byte.
func cutPythonString(s string) (text, rest string, ok bool) {
	var out strings.Builder
	quote := s[0]
	for rest = s[1:]; rest != ""; {
		if rest[0] == quote {
			return out.String(), rest[1:], true
		}
		char, _, after, err := strconv.UnquoteChar(rest, quote)
		if err != nil {
			break
		}
		out.WriteRune(char)
		rest = after
	}
	return "", "", false
}
