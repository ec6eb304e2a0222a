package profile

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/loci/loci/internal/wire"
	"github.com/loci/loci/memory"
)

func TestBadSchemasAreRefusedWithTheCause(t *testing.T) {
	doubling := `{"$ref": "#/$defs/d0", "$defs": {"d20": {}`
	for i := range 20 {
		doubling += fmt.Sprintf(`, "d%d": {"allOf": [{"$ref": "#/$defs/d%d"}, {"$ref": "#/$defs/d%[2]d"}]}`, i, i+1)
	}
	for given, want := range map[string]string{
		`{"type": "object"`: "not valid JSON",
		`{}`:                "must be a JSON Schema",
		`{"type": "array"}`: "must describe an object",
		`{"properties": 3}`: "not a valid JSON Schema",
		`{"properties": {"a": {"pattern": "("}}}`:                  "not a valid JSON Schema",
		`{"properties": {"a": {"$ref": "other.json"}}}`:            "only its own parts",
		`{"properties": {"a": {"$ref": "#/$defs/missing"}}}`:       "only its own parts",
		`{"properties": {"a": {"$dynamicRef": "#a"}}}`:             "$dynamicRef",
		`{"properties": {"a": {"$ref": "#"}}}`:                     "refers to itself",
		doubling + "}}":                                            "written out",
		`{"title": "` + strings.Repeat("x", maxSchemaBytes) + `"}`: "the limit is",
	} {
		if _, err := readSchema(given); !errors.Is(err, memory.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s: %v, want %q", given, err, want)
		}
	}
}

// pydantic is a schema as that library writes one.
const pydantic = `{"$defs": {"Pet": {"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]}}, "title": "Person", "type": "object",
	"properties": {"age": {"anyOf": [{"type": "integer"}, {"type": "null"}], "default": null}, "city": {"type": "string"}, "pets": {"type": "array", "items": {"$ref": "#/$defs/Pet"}}}}`

func TestFit(t *testing.T) {
	for _, c := range []struct{ schema, reply, want string }{
		{pydantic, `{"age": 9007199254740993, "pets": [{"name": "Bo"}]}`, `{"age":9007199254740993,"pets":[{"name":"Bo"}]}`},
		{pydantic, `{"age": null, "unasked": 1}`, `{"age":null}`},
		{pydantic, `{"age": 3, "city": null}`, `{"age":3}`},
		{pydantic, `{"city": 3}`, ""},
		{pydantic, `{"pets": [{"name": null}]}`, ""},
		{`{"$schema": "http://json-schema.org/draft-04/schema#", "definitions": {"n": {"type": "number"}}, "properties": {"a": {"$ref": "#/definitions/n"}}}`, `{"a": 1}`, `{"a":1}`},
		{`{"properties": {"a": {}}, "additionalProperties": true}`, `{"b": 1}`, `{"b":1}`},
		{`{"memory": "string"}`, `{"memory": "x"}`, `{"memory":"x"}`},
	} {
		s, err := readSchema(c.schema)
		if err != nil {
			t.Fatal(err)
		}
		object, err := s.fit([]byte(c.reply))
		if got, _ := wire.Marshal(object); (err == nil) != (c.want != "") || err == nil && string(got) != c.want {
			t.Errorf("%s: got %s, %v; want %s", c.reply, got, err, c.want)
		}
	}
}

func FuzzSchema(f *testing.F) {
	f.Add(pydantic, `{"age": 3}`)
	f.Add(`{"properties": {"a": null}}`, `{"a": 3}`)
	f.Add(`{"properties": {"a": true}, "allOf": [null], "$defs": {"a": null}}`, `{}`)
	f.Fuzz(func(t *testing.T, given, reply string) {
		s, err := readSchema(given)
		if err != nil {
			if !errors.Is(err, memory.ErrInvalid) {
				t.Fatal(err)
			}
			return
		}
		if err := s.checkDescribed(); err != nil && !errors.Is(err, memory.ErrInvalid) {
			t.Fatal(err)
		}
		if object, err := s.fit([]byte(reply)); err == nil && s.validate(object) != nil {
			t.Errorf("%v does not fit", object)
		}
	})
}
