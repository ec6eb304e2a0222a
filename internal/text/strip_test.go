package text

import (
	"strings"
	"testing"
)

func TestStripInjected(t *testing.T) {
	for input, want := range map[string]string{
		"<loci-memory n=\"1\">\n- Prefers tabs\n</loci-memory>\nFix the cart":   "Fix the cart",
		"a\r\n<loci-memory>\r\nx\r\n</loci-memory>\r\nb":                        "a\r\nb",
		"a <loci-memory>x</loci-memory>b<loci-memory>y</loci-memory>":           "a b",
		"what is <loci-memory>? <loci-memory>x</loci-memory>":                   "what is <loci-memory>?",
		" what is <loci-memory>? <private>kept</private> <loci-memory-bank>x\n": " what is <loci-memory>? <private>kept</private> <loci-memory-bank>x\n",
	} {
		if got := StripInjected(input); got != want {
			t.Errorf("StripInjected(%q) = %q, want %q", input, got, want)
		}
	}
}

func TestStripPrivate(t *testing.T) {
	for input, want := range map[string]string{
		"a <private>x</private>b":                       "a b",
		"a <PRIVATE>x <private>y</private> z</private>": "a",
		"a <private>x <private>y</private> z":           "a",
		"a <private why=\"pay\">never closed":           "a",
		"a <private note>x</private>b":                  "a b",
		"<system-reminder>\nx\n</system-reminder>\nb":   "b",
		"<command-name>/clear</command-name>":           "",
		"if a < b, List<T> and <private key> stay":      "if a < b, List<T> and <private key> stay",
	} {
		if got := StripPrivate(input); got != want {
			t.Errorf("StripPrivate(%q) = %q, want %q", input, got, want)
		}
	}
}

func TestDecode(t *testing.T) {
	if got, err := Decode([]byte("\uFEFFcafé\r\n")); got != "café\r\n" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	for data, line := range map[string]string{"a\nb\ncaf\xe9\n": "line 3", "\xff\xfeh\x00i\x00": "line 1", "h\x00i\x00\n\x00": "line 1"} {
		if _, err := Decode([]byte(data)); err == nil || !strings.Contains(err.Error(), line) {
			t.Errorf("Decode(%q): %v, want %s named", data, err, line)
		}
	}
}
