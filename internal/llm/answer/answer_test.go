package answer

import (
	"encoding/json"
	"testing"
)

var objects = map[string]string{
	`{"a":1}`: `{"a":1}`,
	"<think>maybe {a} or {\"a\":\"a longer guess\"}</think> Sure:\n```json\n{\"a\":1}\n```\nBye {}": `{"a":1}`,
	"or {\"a\":\"a longer guess\"}\n</think>\n{\"a\":1}":                                            `{"a":1}`,
	"Here: <think>{\"a\":\"a longer guess\"}</think>{\"a\":1}":                                      `{"a":1}`,
	`{"a":"ends with </think>"}`:                                                                    `{"a":"ends with </think>"}`,
	`see [1] and {this}: {"a":{"b":2}}`:                                                             `{"a":{"b":2}}`,
	`<think>{"a":1}`:                                                                                "",
	`{"a":{"b":2},"c":"cut`:                                                                         "",
	"I cannot help with that.":                                                                      "",
	"":                                                                                              "",
}

func TestObject(t *testing.T) {
	for reply, want := range objects {
		if got, err := Object(reply); string(got) != want || (err != nil) != (want == "") {
			t.Errorf("%q: got %s, %v", reply, got, err)
		}
	}
}

func TestUnfenced(t *testing.T) {
	for reply, want := range map[string]string{
		"```md\n1. Run\n```sh\nls\n```\n```": "1. Run\n```sh\nls\n```",
		"Run\n```sh\nls\n```":                "Run\n```sh\nls\n```",
		"```sh\nls\n```\nthen stop":          "```sh\nls\n```\nthen stop",
	} {
		if got := Unfenced(reply); got != want {
			t.Errorf("%q: got %q", reply, got)
		}
	}
}

func FuzzValues(f *testing.F) {
	for reply := range objects {
		f.Add(reply)
	}
	f.Fuzz(func(t *testing.T, reply string) {
		total := 0
		for value, whole := range Values(reply) {
			if total += len(value); value == "" || whole != json.Valid([]byte(value)) || total > len(reply) {
				t.Fatalf("%q, %v", value, whole)
			}
		}
	})
}
