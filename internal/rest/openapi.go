package rest

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/loci/loci/internal/engine/auth"
	"github.com/loci/loci/internal/wire"
	"github.com/loci/loci/memory"
)

type (
	object = map[string]any
	schema = jsonschema.Schema
)

var accessNotes = map[auth.Access]string{
	auth.Admin:   "Needs a key that is neither read-only nor bound to a user.",
	auth.Observe: "Needs a key that is not bound to a user.",
	auth.Write:   "Needs a key that is not read-only.",
	auth.Read:    "Any key will do.",
}

// openAPI returns the OpenAPI 3.1 document of a table of routes.
func openAPI(table []route, version string) ([]byte, error) {
	d := describer{overrides: handWritten(), components: map[string]*schema{}}
	paths := map[string]object{}
	for _, r := range table {
		if paths[r.path] == nil {
			paths[r.path] = object{}
		}
		paths[r.path][strings.ToLower(r.method)] = d.operation(r)
	}
	paths["/healthz"] = object{"get": object{
		"operationId": "health", "summary": "Answer 200 while the server can reach its database.", "security": []any{},
		"responses": d.responses(route{status: http.StatusOK, replies: shapes(healthReply{})}),
	}}
	if d.err != nil {
		return nil, d.err
	}
	return json.MarshalIndent(object{
		"openapi":  "3.1.0",
		"info":     object{"title": "loci", "version": cmp.Or(version, "dev"), "description": "Long-term memory for AI agents. Mem0's clients work against it unchanged."},
		"paths":    paths,
		"security": []object{{"bearer": []any{}}, {"token": []any{}}, {"apiKey": []any{}}},
		"components": object{"schemas": d.components, "securitySchemes": object{
			"bearer": object{"type": "http", "scheme": "bearer"},
			"token":  object{"type": "apiKey", "in": "header", "name": "Authorization", "description": "The word Token, a space and the key."},
			"apiKey": object{"type": "apiKey", "in": "header", "name": "X-API-Key"},
		}},
	}, "", "  ")
}

// handWritten describes the types that read their own JSON.
func handWritten() map[reflect.Type]*schema {
	text := func() *schema { return &schema{Type: "string"} }
	message := func() *schema {
		return &schema{Type: "object", Properties: map[string]*schema{
			"role":      {Type: "string", Examples: []any{memory.RoleUser, memory.RoleAssistant, memory.RoleSystem, memory.RoleTool}},
			"content":   {Description: "Text, or parts as OpenAI and Anthropic write them. Tool calls are read in their shapes too."},
			"name":      {Type: "string", Description: "The speaker."},
			"timestamp": {Types: []string{"string", "number"}, Description: "When it was said."},
		}}
	}
	return map[reflect.Type]*schema{
		reflect.TypeFor[wire.Time]():       {Types: []string{"string", "number"}},
		reflect.TypeFor[wire.ID]():         {Types: []string{"string", "integer"}},
		reflect.TypeFor[wire.Clearable]():  {Types: []string{"null", "string"}},
		reflect.TypeFor[wire.Strings]():    {Types: []string{"array", "string"}, Items: text()},
		reflect.TypeFor[wire.Messages]():   {AnyOf: []*schema{{Type: "array", Items: message()}, message(), text()}},
		reflect.TypeFor[wire.Categories](): {Types: []string{"null", "array"}, Items: &schema{Types: []string{"string", "object"}, AdditionalProperties: text()}},
	}
}

// describer turns Go types into schemas, and keeps the first error.
type describer struct {
	overrides  map[reflect.Type]*schema
	components map[string]*schema
	err        error
}

func (d *describer) operation(r route) object {
	var parameters []object
	for part := range strings.SplitSeq(r.path, "/") {
		if strings.HasPrefix(part, "{") {
			name := strings.Trim(part, "{}")
			parameters = append(parameters, object{"in": "path", "name": name, "required": true, "schema": pathSchema(name)})
		}
	}
	query := d.inline(r.query)
	for _, name := range query.PropertyOrder {
		property := query.Properties[name]
		parameter := object{"in": "query", "name": name, "description": property.Description}
		if slices.Contains(property.Types, "object") {
			parameter["content"] = object{jsonType: object{"schema": property}}
		} else {
			parameter["schema"] = property
		}
		parameters = append(parameters, parameter)
	}
	parameters = append(parameters, object{"in": "header", "name": wire.ScopeHeader, "schema": object{"type": "string"},
		"description": "Narrows the key's scope, written like a query string: user_id=ana&app_id=shop."})
	operation := object{
		"operationId": r.name, "summary": r.summary, "description": accessNotes[r.access], "deprecated": r.legacy,
		"parameters": parameters, "responses": d.responses(r),
	}
	if r.body != nil {
		content := object{jsonType: object{"schema": d.describe(r.body)}}
		if r.takesLines {
			content[wire.Lines] = object{"schema": d.describe(r.body.Elem())}
		}
		operation["requestBody"] = object{"content": content}
	}
	return operation
}

func pathSchema(name string) *schema {
	switch name {
	case "memory_id", "event_id":
		return &schema{Type: "string", Format: "uuid"}
	case "number":
		return &schema{Type: "integer"}
	case "type":
		return &schema{Type: "string", Enum: []any{memory.EntityUser, memory.EntityAgent, memory.EntityApp, memory.EntityRun}}
	}
	return &schema{Type: "string"}
}

func (d *describer) responses(r route) object {
	reply := &schema{}
	for _, t := range r.replies {
		reply.AnyOf = append(reply.AnyOf, d.describe(t))
	}
	if len(reply.AnyOf) == 1 {
		reply = reply.AnyOf[0]
	}
	return object{
		strconv.Itoa(r.status): object{"description": http.StatusText(r.status), "content": object{cmp.Or(r.replyType, jsonType): object{"schema": reply}}},
		"default":              object{"description": "An error", "content": object{jsonType: object{"schema": d.describe(reflect.TypeFor[wire.Error]())}}},
	}
}

// describe returns a type's schema: a reference for an exported struct, which so gets a name in generated clients.
func (d *describer) describe(t reflect.Type) *schema {
	if t.Kind() == reflect.Slice && d.overrides[t] == nil {
		return &schema{Type: "array", Items: d.describe(t.Elem())}
	}
	name := t.Name()
	if t.Kind() != reflect.Struct || name == "" || name[0] >= 'a' || d.overrides[t] != nil {
		return d.inline(t)
	}
	if d.components[name] == nil {
		d.components[name] = d.inline(t)
	}
	return &schema{Ref: "#/components/schemas/" + name}
}

// inline returns a type's own schema, in which memories and hits are references.
func (d *describer) inline(t reflect.Type) *schema {
	overrides := maps.Clone(d.overrides)
	shared := shapes(wire.Memory{}, wire.Hit{})
	if !slices.Contains(shared, t) {
		for _, other := range shared {
			overrides[other] = d.describe(other)
		}
	}
	s, err := jsonschema.ForType(t, &jsonschema.ForOptions{TypeSchemas: overrides})
	if err != nil {
		d.err = cmp.Or(d.err, err)
		return &schema{}
	}
	allowUnknown(s)
	if slices.Contains(shared, t) {
		s.Required = []string{"id"} // a request's fields may leave out the rest
	}
	return s
}

// allowUnknown opens every object: requests may carry fields that loci ignores, and replies may gain some.
func allowUnknown(s *schema) {
	if s == nil {
		return
	}
	switch extra := s.AdditionalProperties; {
	case extra == nil:
	case extra.Not != nil:
		s.AdditionalProperties = nil
	case s.Type == "object": // a map, which may be nil
		s.Type, s.Types = "", []string{"null", "object"}
	}
	allowUnknown(s.Items)
	for _, property := range s.Properties {
		allowUnknown(property)
	}
}
