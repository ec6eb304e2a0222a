package procedure

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
)

func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

var (
	// errorOpening matches a result that starts by saying that it is an error.
	errorOpening = pattern(`(?i)^\W{0,3}(?:(?:error|fatal|failed|failure|exception|cannot|could not|unable to|permission denied|tool_use_error)\b|` +
		`(?:an? )?(?:\w+ )?(?:error|exception) occurred|(?:HTTP\S* )[45]\d\d\b|[45]\d\d (?:bad|unauth|forbid|not|conflict|too|internal|service|gateway)|` +
		`\p{Han}{0,6}(?:错误|失败|异常|出错|报错))`)
	// errorLine matches a line that a compiler, test runner, shell or runtime prints on failure.
	errorLine = pattern(`^\s{0,4}(?:[^"']*Traceback \(most recent call last\)|\[?\d[\d:.,TZ+/ -]+\]? +\[?(?:ERROR|FATAL)\b|` +
		`panic: |(?:fatal|fatal error|error|Error|ERRORS?|FATAL)(?:\[\w+\]| TS\d+)?:|` +
		`(?:--- )?FAIL(?:ED|URE)?\b|BUILD FAIL|npm (?:ERR!|error)|Exception in thread|thread '.*panicked|make(?:\[\d+\])?: \*\*\*|Segmentation fault|` +
		`(?:E +|Uncaught |Caused by: )?[\w.$]+(?:Error|Exception)(?:: | \[|\s*$)|\S+(?::\d+:(?:\d+:)?|\(\d+,\d+\):) (?:fatal )?error\b|` +
		`(?:Process |Command )?(?:[Ee]xit (?:code|status)|exited with code):? -?[1-9]|` +
		`\S+: .*(?:command not found|No such file or directory|Permission denied)\s*$)`)
)

// errorHints are what a line must hold before the slower errorLine is tried.
var errorHints = []string{"rror", "ERR", "xception", "FA", "Traceback", "panic", "fatal", "***", "xit", "not found", "No such", "denied", "Segmentation"}

// reportsError reports whether a result that its tool did not mark is an error message or holds a stack trace.
func reportsError(result string) bool {
	result = strings.TrimSpace(result)
	if strings.HasPrefix(result, "{") && json.Valid([]byte(result)) {
		fields := gjson.Parse(result).Map()
		return isSet(fields["error"]) || isSet(fields["errors"]) || fields["isError"].Bool() || fields["status"].Str == "error" ||
			fields["success"].Type == gjson.False || fields["exit_code"].Int() != 0 ||
			slices.ContainsFunc([]string{"stderr", "stdout", "output", "traceback"}, func(key string) bool { return hasErrorLine(fields[key].Str) })
	}
	return errorOpening().MatchString(head(result, startOfLine)) || hasErrorLine(result)
}

// startOfLine is how much of a line is searched for a sign of error.
const startOfLine = 300

func hasErrorLine(result string) bool {
	for line := range strings.Lines(result) {
		line = head(line, startOfLine)
		if slices.ContainsFunc(errorHints, func(hint string) bool { return strings.Contains(line, hint) }) && errorLine().MatchString(line) {
			return true
		}
	}
	return false
}

func isSet(value gjson.Result) bool {
	return !slices.Contains([]string{"", "null", "false", "0", `""`, "[]", "{}"}, value.Raw)
}

var (
	filePath = pattern(`^(?:(?:~|\.{0,2})/[\pL_.@][\pL\d_.@+/-]+|[A-Za-z]:\\\S+|[\pL\d_.@+-]+(?:/[\pL\d_.@+-]+)+\.[A-Za-z]\w{0,5})$`)
	fileName = pattern(`^[\pL\d_-]+\.(?:go|py|jsx?|tsx?|rs|java|kt|rb|php|c|h|cpp|cs|swift|sh|sql|md|rst|txt|json|ya?ml|toml|csv|html|css|xml|pdf)$`)
)

// navigation lists the first few URLs and paths of a step.
func navigation(arguments, result string) string {
	const most, searched = 5, 2000
	var places []string
	for i, s := range []string{arguments, result} {
		// JSON escapes line breaks and the separators of Windows paths.
		s = jsonEscapes().Replace(head(s, searched))
		for word := range strings.FieldsFuncSeq(s, endsPlace) {
			if word = strings.TrimRight(word, ".,:;!?"); len(word) > 300 || !strings.ContainsAny(word, `./\`) || slices.Contains(places, word) {
				continue
			}
			isURL := strings.HasPrefix(word, "http://") || strings.HasPrefix(word, "https://")
			if isURL || filePath().MatchString(word) || i == 0 && fileName().MatchString(word) {
				if places = append(places, word); len(places) == most {
					return strings.Join(places, ", ")
				}
			}
		}
	}
	return strings.Join(places, ", ")
}

var jsonEscapes = sync.OnceValue(func() *strings.Replacer {
	return strings.NewReplacer(`\\`, `\`, `\/`, "/", `\"`, " ", `\n`, " ", `\t`, " ", `\r`, " ")
})

func endsPlace(r rune) bool {
	return r <= ' ' || r >= 0x80 && strings.ContainsRune("，。；：（）“”、\u0085\u2028\u2029", r) || r < 0x80 && strings.IndexByte("\"'`<>()[]{}|", byte(r)) >= 0
}
