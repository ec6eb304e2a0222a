package rest

import (
	"bytes"
	"encoding/json"
	"testing"
	"unicode/utf8"
)

func TestPythonToJSON(t *testing.T) {
	for literal, want := range map[string]string{
		`{'user_id': 'ana', 'n': [1, -2.5e-07, None], 'ok': True}`: `{"user_id": "ana", "n": [1, -2.5e-07, null], "ok": true}`,
		`{'a': "it's", 'b': 'say "True"', 'c': 'both \' and "'}`:   `{"a": "it's", "b": "say \"True\"", "c": "both ' and \""}`,
		`{'a': '\xa0\u200b\U0001f600\n\\', 'b': '书法'}`:             "{\"a\": \"\u00a0\u200b\U0001f600\\n\\\\\", \"b\": \"书法\"}",
		`{"a": "\/"}`: `{"a": "\/"}`,
	} {
		if got := string(pythonToJSON(literal)); got != want {
			t.Errorf("%s\n got %s\nwant %s", literal, got, want)
		}
	}
	for _, literal := range []string{`{'a': 'b`, `{'a': datetime.date(2020, 1, 1)}`, `{'a': (1, 2)}`, `{'a': nan}`, `{'a': '\q'}`, `[object Object]`} {
		if got := pythonToJSON(literal); json.Valid(got) {
			t.Errorf("%s was read as %s", literal, got)
		}
	}
}

func FuzzPythonToJSON(f *testing.F) {
	f.Add(`{'a': [True, None, "b\x00"]}`)
	f.Fuzz(func(t *testing.T, literal string) {
		once := pythonToJSON(literal)
		if utf8.ValidString(literal) && json.Valid(once) && !bytes.Equal(pythonToJSON(string(once)), once) {
			t.Errorf("%q changed again", once)
		}
	})
}
