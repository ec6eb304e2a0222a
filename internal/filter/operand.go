package filter

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/memory"
)

// plain turns a Go value into what decoded JSON would hold, one level deep, with numbers as
// [json.Number]. A value that JSON cannot hold is returned as it is, for the caller to refuse.
func plain(v any) any {
	switch v := v.(type) {
	case nil, string, bool, json.Number, []any, map[string]any:
		return v
	case memory.Filter:
		return map[string]any(v)
	}
	_, marshals := v.(json.Marshaler)
	_, prints := v.(interface{ MarshalText() ([]byte, error) })
	switch r := reflect.ValueOf(v); {
	case marshals || prints:
	case r.Kind() == reflect.Slice || r.Kind() == reflect.Array:
		items := make([]any, r.Len())
		for i := range items {
			items[i] = r.Index(i).Interface()
		}
		return items
	case r.Kind() == reflect.Map && r.Type().Key().Kind() == reflect.String:
		object := make(map[string]any, r.Len())
		for key, value := range r.Seq2() {
			object[key.String()] = value.Interface()
		}
		return object
	}
	var decoded memory.Filter
	if data, err := json.Marshal(map[string]any{"": v}); err != nil || json.Unmarshal(data, &decoded) != nil {
		return v
	}
	return decoded[""]
}

// describe names a value in an error.
func describe(v any) string {
	switch v := v.(type) {
	case nil:
		return "null"
	case string:
		return fmt.Sprintf("%.60q", v)
	case json.Number:
		return fmt.Sprintf("%.60s", v)
	case bool, float64:
		return fmt.Sprint(v)
	case []any:
		return "a list"
	case map[string]any:
		return "an object"
	}
	return fmt.Sprintf("a value of type %T", v)
}

func wants(what string, got any) error { return fmt.Errorf("takes %s, not %s", what, describe(got)) }

const aDate = "an ISO 8601 date or time, such as 2024-05-07 or 2024-05-07T09:30:00Z"

// oneOf makes c the test that its field equals one of the items. Null stands for
// "has no value" and "*" for "has any".
func (p *parser) oneOf(c *condition, items []any) (node, error) {
	if p.values += len(items); p.values > MaxValues {
		return node{}, fmt.Errorf("takes the filter past %d values", MaxValues)
	}
	absent := *c
	absent.op, absent.negated = opExists, true
	c.namesOwner = c.field.isOwner()
	nulls := 0
	for _, item := range items {
		switch item := plain(item); item {
		case nil:
			nulls++
		case memory.Any:
			c.op = opExists
		default:
			if err := c.addValue(item); err != nil {
				return node{}, err
			}
		}
	}
	// Dates and JSON values are searched one by one.
	if p.dates += len(c.spans) + len(c.literals); p.dates > MaxDates {
		return node{}, fmt.Errorf("takes the filter past %d dates, booleans and objects; use a range for dates", MaxDates)
	}
	switch nulls {
	case 0:
		return node{leaf: c}, nil
	case len(items):
		return node{leaf: &absent}, nil
	}
	return anyOf(node{leaf: c}, node{leaf: &absent}), nil
}

// addValue adds one value that the field may equal.
func (c *condition) addValue(v any) error {
	if number, ok := v.(json.Number); ok && c.field.isOwner() {
		v = number.String() // an app whose users are numbered adds under those numbers too
	}
	s, isString := v.(string)
	switch {
	case c.field.isTime():
		return c.addSpan(v)
	case c.field == fieldMetadata:
		return c.addJSON(v)
	case c.field == fieldPinned:
		if _, ok := v.(bool); !ok {
			return wants("true or false", v)
		}
		return c.addJSON(v)
	case !isString:
		return wants("a string", v)
	case s == "":
		return errors.New("takes a string that is not empty; null matches memories that have no such value")
	case c.field.isOwner():
		if err := memory.ValidateID("the id", s); err != nil {
			return fmt.Errorf("is refused: %w", err)
		}
	case c.field == fieldType:
		if err := memory.Type(s).Validate(); err != nil {
			return fmt.Errorf("is refused: %w", err)
		}
	case c.field == fieldID:
		s = strings.ToLower(s)
	}
	c.addString(s)
	return nil
}

func (c *condition) addJSON(v any) error {
	switch v := v.(type) {
	case string:
		c.addString(v)
		if s, ok := parseSpan(v, c.zone); ok {
			c.spans = append(c.spans, s)
		}
		return nil
	case json.Number:
		n, err := parseNumber(v)
		if c.numbers == nil {
			c.numbers = map[float64][]string{}
		}
		c.numbers[n.value] = append(c.numbers[n.value], n.raw)
		return err
	}
	stored, err := record.MetadataJSON(memory.Metadata{"": v})
	if err != nil {
		return wants("a JSON value", v)
	}
	c.literals = append(c.literals, stored[len(`{"":`):len(stored)-1])
	return nil
}

func parseNumber(v json.Number) (number, error) {
	value, err := v.Float64()
	if err != nil || !json.Valid([]byte(v)) {
		return number{}, wants("a finite number", v)
	}
	return number{value, string(v)}, nil
}

// addSpan reads a date, a time or, as an add's timestamp may be, seconds since 1970.
func (c *condition) addSpan(v any) error {
	switch v := v.(type) {
	case string:
		if s, ok := parseSpan(v, c.zone); ok {
			c.spans = append(c.spans, s)
			return nil
		}
	case json.Number:
		// Below this a number is more likely a year or 20240507, and above it milliseconds.
		if n, err := parseNumber(v); err == nil && (n.value == 0 || n.value >= 1e8 && n.value < 1e11) {
			t := int64(n.value*1e6 + 0.5)
			c.spans = append(c.spans, span{t, t})
			return nil
		}
	}
	return wants(aDate+", or seconds since 1970", v)
}

// setBound sets the operand of gt, gte, lt or lte.
func (c *condition) setBound(v any) (err error) {
	if c.field.isTime() {
		return c.addSpan(v)
	}
	if c.field != fieldMetadata {
		return errors.New("is not possible: ranges are for times and metadata")
	}
	if n, ok := v.(json.Number); ok {
		c.bound, err = parseNumber(n)
	} else if c.addSpan(v) != nil {
		err = wants("a number or "+aDate, v)
	}
	return err
}

// setNeedle sets the operand of contains or icontains.
func (c *condition) setNeedle(v any, ignoreCase bool) error {
	if c.field.isTime() || c.field == fieldPinned {
		return errors.New("is not possible: the field is not text")
	}
	s, ok := v.(string)
	if !ok && v != nil && c.field == fieldMetadata {
		return c.addJSON(v) // a list contains a number if one of its items equals it
	}
	if !ok || s == "" || len(s) > MaxNeedleBytes {
		return wants(fmt.Sprintf("a string of 1 to %d bytes", MaxNeedleBytes), v)
	}
	c.op, c.text = opContains, s
	if ignoreCase {
		c.op, c.text = opContainsFold, strings.ToLower(s)
	}
	return nil
}
