package hooks

import (
	"slices"
	"strings"

	"github.com/loci/loci/internal/text"
)

const (
	maxErrorLines   = 2
	errorLineTokens = 60
)

// failure returns the words to look a failed command up by, or "" if it did not
// fail. Certain says that the host has called it a failure.
func (in input) failure(certain bool) string {
	if in.interrupted {
		return ""
	}
	failed := certain || in.exitCode != 0
	var telling, vague []string
	last := ""
	for line := range strings.Lines(text.StripPrivate(in.output)) {
		line = text.Truncate(strings.TrimSpace(withoutColour(strings.TrimPrefix(line, "Output: "))), errorLineTokens)
		lower := strings.ToLower(line)
		switch code, isStatus := exitStatus(lower); {
		case isStatus:
			failed = failed || code != "0"
		case line == "" || strings.HasPrefix(line, "Process Group PGID"):
		case hasPrefix(lower, "traceback (most recent", "--- fail", "fail\t", "failed "):
			failed = failed || !onlyShows(in.command)
			vague = addLine(vague, line)
		case statesError(line, lower):
			failed = failed || !onlyShows(in.command)
			telling = addLine(telling, line)
		case contains(lower, "error", "fail", "cannot", "unable to", "not found", "undefined", "invalid", "timed out", "错误", "失败", "无法"):
			vague = addLine(vague, line)
		default:
			last = line
		}
	}
	lines := slices.Concat(telling, vague)
	switch {
	case !failed:
		return ""
	case len(telling) > 0:
		lines = telling
	case len(lines) == 0 && last != "":
		lines = []string{last}
	}
	return strings.Join(lines, "\n")
}

func addLine(lines []string, line string) []string {
	if len(lines) == maxErrorLines || slices.Contains(lines, line) {
		return lines
	}
	return append(lines, line)
}

// statesError knows the lines with which compilers, runtimes and shells report one.
func statesError(line, lower string) bool {
	return hasPrefix(lower, "panic:", "fatal:", "fatal error", "error:", "error[", "npm err", "err_", "错误:", "错误：") ||
		contains(line, "Error: ", "Exception: ", ": error", "FATAL:", ": undefined: ") ||
		contains(lower, "command not found", "permission denied", "connection refused", "segmentation fault", "address already in use")
}

// exitStatus reads the line in which a host puts a command's status among its output.
func exitStatus(lower string) (code string, ok bool) {
	for _, prefix := range []string{"exit code", "process exited with code", "exit status"} {
		if rest, found := strings.CutPrefix(lower, prefix); found {
			code = strings.TrimLeft(rest, ": ")
			return code, code != "" && strings.Trim(code, "-0123456789") == ""
		}
	}
	return "", false
}

// onlyShows reports whether a command prints text that may well speak of errors.
func onlyShows(command string) bool {
	return hasPrefix(strings.TrimSpace(command), "cat ", "grep ", "rg ", "head ", "tail ", "sed ", "less ", "git ", "loci ") && !strings.Contains(command, "&&")
}

// withoutColour removes a terminal's colour codes, which would stick to the words beside them.
func withoutColour(line string) string {
	parts := strings.Split(line, "\x1b[")
	for i := 1; i < len(parts); i++ {
		parts[i] = strings.TrimPrefix(strings.TrimLeft(parts[i], "0123456789;"), "m")
	}
	return strings.Join(parts, "")
}

func hasPrefix(s string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(s, prefix) })
}

func contains(s string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(s, part) })
}
