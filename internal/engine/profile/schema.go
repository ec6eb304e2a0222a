package profile

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/loci/loci/internal/wire"
	"github.com/loci/loci/memory"
)

// Limits of a schema. The last two count with each $ref written out, since that is what validation costs.
const (
	maxSchemaBytes  = 64 << 10
	maxSchemaDepth  = 64
	maxSchemaValues = 50_000
)

// schema is a JSON Schema of an object, ready to check a model's reply.
type schema struct {
	text     json.RawMessage
	resolved *jsonschema.Resolved
}

// readSchema takes a decoded schema, or a string that holds one. It never loads a $ref from elsewhere.
func readSchema(given any) (*schema, error) {
	if text, ok := given.(string); ok {
		var decoded memory.Metadata
		if err := wire.Unmarshal("schema", []byte(text), &decoded); err != nil {
			return nil, err
		}
		given = map[string]any(decoded)
	}
	root, _ := given.(map[string]any)
	if len(root) == 0 {
		return nil, memory.Invalidf(`schema must be a JSON Schema, such as {"type": "object", "properties": {"city": {"type": "string", "description": "Where they live"}}}`)
	}
	text, err := wire.Marshal(root)
	if err != nil {
		return nil, err
	}
	if len(text) > maxSchemaBytes {
		return nil, memory.Invalidf("schema is %d bytes long; the limit is %d", len(text), maxSchemaBytes)
	}
	if err := (&expansion{root: root}).walk(root, 0); err != nil {
		return nil, err
	}
	var parsed jsonschema.Schema
	if err := json.Unmarshal(text, &parsed); err != nil {
		return nil, memory.Invalidf("schema is not a valid JSON Schema: %w", err)
	}
	if parsed.Type != "" && parsed.Type != "object" || parsed.Types != nil && !slices.Contains(parsed.Types, "object") {
		return nil, memory.Invalidf("schema must describe an object: make what it describes a property of one")
	}
	// The library refuses drafts other than 7 and 2020-12, which differ little in what is used here.
	if parsed.Schema = ""; parsed.Definitions != nil {
		parsed.Schema = "http://json-schema.org/draft-07/schema#"
	}
	resolved, err := parsed.Resolve(nil)
	if err != nil {
		return nil, memory.Invalidf("schema is not a valid JSON Schema: %w", err)
	}
	return &schema{text, resolved}, nil
}

// expansion measures a schema with its references written out.
type expansion struct {
	root   map[string]any
	values int
}

func (x *expansion) walk(value any, depth int) error {
	if x.values++; depth > maxSchemaDepth || x.values > maxSchemaValues {
		return memory.Invalidf("schema refers to itself or, with each $ref written out, is over %d levels deep or holds over %d values: simplify it", maxSchemaDepth, maxSchemaValues)
	}
	inner, _ := value.([]any)
	object, _ := value.(map[string]any)
	for keyword, item := range object {
		switch target, isText := item.(string); {
		case isText && keyword == "$ref":
			if item = x.follow(target); item == nil {
				return memory.Invalidf("schema has the $ref %.80q: only its own parts can be named, as in #/$defs/Address", target)
			}
		case isText && (keyword == "$dynamicRef" || keyword == "$id" && depth > 0):
			return memory.Invalidf("schema uses %s inside: name its parts with $ref, as in #/$defs/Address", keyword)
		}
		inner = append(inner, item)
	}
	for _, item := range inner {
		if err := x.walk(item, depth+1); err != nil {
			return err
		}
	}
	return nil
}

// follow returns the part of the schema that a reference names, or nil. Escapes
// are refused, so that this and the library cannot read one in two ways.
func (x *expansion) follow(ref string) any {
	path := strings.Split(ref, "/")
	if path[0] != "#" || strings.ContainsAny(ref, "%~") {
		return nil
	}
	var at any = x.root
	for _, name := range path[1:] {
		object, _ := at.(map[string]any)
		at = object[name]
	}
	return at
}

// checkDescribed holds a profile's schema to Mem0's rule.
func (s *schema) checkDescribed() error {
	properties := s.resolved.Schema().Properties
	if len(properties) == 0 {
		return memory.Invalidf("a profile's schema needs properties")
	}
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		if strings.TrimSpace(properties[name].Description) == "" {
			return memory.Invalidf("the property %.60q needs a description, which tells the model what belongs in it", name)
		}
	}
	return nil
}

// fit returns a model's object as the schema allows it. Its error may quote the object.
func (s *schema) fit(reply json.RawMessage) (memory.Metadata, error) {
	var object memory.Metadata
	if err := json.Unmarshal(reply, &object); err != nil {
		return nil, err
	}
	if root := s.resolved.Schema(); listsAll(root) {
		maps.DeleteFunc(object, func(name string, _ any) bool { return root.Properties[name] == nil })
	}
	if s.validate(object) == nil {
		return object, nil
	}
	dropNulls(map[string]any(object)) // models write null for what they do not know
	return object, s.validate(object)
}

// listsAll reports whether a schema's properties are all the fields that it asks for.
func listsAll(s *jsonschema.Schema) bool {
	open := s.AdditionalProperties != nil && s.AdditionalProperties.Not == nil
	return len(s.Properties) > 0 && !open && s.Ref == "" && s.If == nil && len(s.PatternProperties)+len(s.AllOf)+len(s.AnyOf)+len(s.OneOf) == 0
}

// validate goes through JSON again, since the library takes a [json.Number] for a string.
func (s *schema) validate(object memory.Metadata) error {
	data, err := json.Marshal(object)
	if err != nil {
		return err
	}
	var plain map[string]any
	if err := json.Unmarshal(data, &plain); err != nil {
		return err
	}
	return s.resolved.Validate(plain)
}

func dropNulls(value any) {
	list, _ := value.([]any)
	for _, item := range list {
		dropNulls(item)
	}
	object, _ := value.(map[string]any)
	for name, item := range object {
		if dropNulls(item); item == nil {
			delete(object, name)
		}
	}
}
