package wire

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"reflect"
	"unicode/utf8"

	"github.com/loci/loci/memory"
)

// Marshal is [json.Marshal] that leaves <, > and & readable.
func Marshal(v any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return nil, err
	}
	return out.Bytes()[:out.Len()-1], nil
}

// Unmarshal reads JSON that a caller wrote; what names it in the error, which is
// a [memory.ErrInvalid] that gives the cause. Unknown fields are ignored.
func Unmarshal(what string, data []byte, into any) error {
	data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	if !utf8.Valid(data) {
		return memory.Invalidf("%s is not UTF-8: encode it as UTF-8", what)
	}
	if len(data) > maxValues && countValues(data) > maxValues {
		return memory.Errorf(memory.ErrTooLarge, "%s holds more than %d JSON values: send it in parts", what, maxValues)
	}
	err := json.Unmarshal(data, into)
	if err == nil {
		return nil
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return memory.Invalidf("%s is not valid JSON: %w (at byte %d)", what, err, syntax.Offset)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return memory.Invalidf("%s must be %s, not %s", cmp.Or(fieldPath(wrong.Field), what), jsonKind(wrong.Type), wrong.Value)
	}
	return memory.Invalidf("%s: %w", what, err)
}

// maxValues bounds what decoding allocates: a value takes two bytes as text, and up to hundreds in memory.
const maxValues = 500_000

// countValues counts the commas and the opening brackets outside strings.
func countValues(data []byte) (count int) {
	inString := false
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == '"':
			inString = !inString
		case inString && c == '\\':
			i++
		case !inString && (c == ',' || c == '[' || c == '{'):
			count++
		}
	}
	return count
}

// fieldPath drops the names of embedded Go types from the decoder's path to a field.
func fieldPath(path string) string {
	var kept [][]byte
	for part := range bytes.SplitSeq([]byte(path), []byte(".")) {
		if len(part) > 0 && (part[0] < 'A' || part[0] > 'Z') {
			kept = append(kept, part)
		}
	}
	return string(bytes.Join(kept, []byte(".")))
}

// jsonKind names a Go type as the author of a request would.
func jsonKind(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Bool:
		return "true or false"
	case reflect.String:
		return "a string"
	case reflect.Slice, reflect.Array:
		return "a list"
	case reflect.Map, reflect.Struct:
		return "an object"
	case reflect.Float32, reflect.Float64:
		return "a number"
	}
	return "a whole number"
}
