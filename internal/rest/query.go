package rest

import (
	"maps"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/loci/loci/internal/wire"
	"github.com/loci/loci/memory"
)

// fieldIndex finds a struct's fields by their names in JSON.
type fieldIndex map[string][]int

func fieldsOf(t reflect.Type) fieldIndex {
	fields := fieldIndex{}
	if t.Kind() != reflect.Struct {
		return fields
	}
	for _, field := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			fields[name] = field.Index
		}
	}
	return fields
}

// attribution lists what Mem0's clients add to requests, none of which selects memories.
var attribution = []string{"source", "org_id", "project_id", "org_name", "project_name", "output_format", "version", "api_version", "enable_graph"}

// checkStrictly refuses a parameter or field that is unknown or empty, since going on without it could erase more than was meant.
func (known fieldIndex) checkStrictly(name string, empty bool) error {
	switch {
	case slices.Contains(attribution, name):
	case known[name] == nil:
		return memory.Invalidf("%.60q is not known here, and ignoring it could erase too much: this takes %s",
			name, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
	case empty:
		return memory.Invalidf("%s is empty: give it a value, or leave it out", name)
	}
	return nil
}

// bindQuery fills a struct from a query string.
func bindQuery(raw string, into reflect.Value, known fieldIndex, strict bool) error {
	if raw == "" {
		return nil
	}
	query, err := url.ParseQuery(raw)
	if err != nil {
		return memory.Invalidf("the query string is unreadable: %w", err)
	}
	for name, values := range query {
		if strict {
			if err := known.checkStrictly(name, slices.Contains(values, "")); err != nil {
				return err
			}
		}
		if index := known[name]; index != nil {
			if err := bindParameter(name, values, into.FieldByIndex(index)); err != nil {
				return err
			}
		}
	}
	return nil
}

func bindParameter(name string, values []string, field reflect.Value) error {
	if !utf8.ValidString(strings.Join(values, " ")) {
		return memory.Invalidf("%s is not UTF-8: percent-encode it as UTF-8", name)
	}
	if list, ok := field.Addr().Interface().(*wire.Strings); ok {
		*list = slices.DeleteFunc(values, func(value string) bool { return value == "" })
		return nil
	}
	value := values[0]
	if len(slices.Compact(values)) > 1 {
		return memory.Invalidf("%s is given more than once: give one value", name)
	}
	if value == "" {
		return nil
	}
	var err error
	switch into := field.Addr().Interface().(type) {
	case *wire.Time:
		*into = wire.TimeText(value)
	case *memory.Filter:
		return wire.Unmarshal(name, pythonToJSON(value), into)
	case *bool:
		if *into, err = strconv.ParseBool(value); err != nil {
			return memory.Invalidf("%s must be true or false, not %.60q", name, value)
		}
	case *int:
		if *into, err = strconv.Atoi(value); err != nil {
			return memory.Invalidf("%s must be a whole number, not %.60q", name, value)
		}
	default:
		field.SetString(value)
	}
	return nil
}
