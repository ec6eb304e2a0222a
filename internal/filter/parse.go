package filter

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/loci/loci/memory"
)

// Limits of one filter.
const (
	MaxDepth       = 32     // of nested AND, OR and NOT
	MaxConditions  = 2000   // conditions and groups
	MaxValues      = 20_000 // in all its lists
	MaxNeedleBytes = 1024   // for contains and icontains
	MaxDates       = 1000   // in all its lists
)

const operatorNames = "eq, ne, in, nin, gt, gte, lt, lte, contains, icontains or exists"

type parser struct {
	zone                      *time.Location
	conditions, values, dates int
}

func invalidf(format string, args ...any) error { return memory.Invalidf("filter: "+format, args...) }

func (p *parser) countCondition() error {
	if p.conditions++; p.conditions > MaxConditions {
		return invalidf("more than %d conditions; put many values of one field in an `in` list", MaxConditions)
	}
	return nil
}

// eachKey joins with AND what parse makes of each entry. Keys are sorted so that errors are repeatable.
func eachKey(object map[string]any, parse func(key string, value any) (node, error)) (node, error) {
	var nodes []node
	for _, key := range slices.Sorted(maps.Keys(object)) {
		n, err := parse(key, plain(object[key]))
		if err != nil {
			return node{}, err
		}
		nodes = append(nodes, n)
	}
	return allOf(nodes...), nil
}

// clauses parses one object of the language.
func (p *parser) clauses(object map[string]any, depth int) (node, error) {
	if depth > MaxDepth {
		return node{}, invalidf("nested more than %d deep", MaxDepth)
	}
	if err := p.countCondition(); err != nil {
		return node{}, err
	}
	return eachKey(object, func(key string, value any) (node, error) {
		switch logical := strings.ToUpper(strings.TrimPrefix(key, "$")); {
		case logical == "AND" || logical == "OR" || logical == "NOT":
			return p.group(logical, value, depth)
		case key == "metadata":
			keys, ok := value.(map[string]any)
			if !ok {
				return node{}, invalidf(`metadata takes an object, as in {"metadata": {"topic": "travel"}}, not %s`, describe(value))
			}
			return eachKey(keys, func(key string, value any) (node, error) { return p.field(metadataTarget(key), value) })
		}
		return p.field(targetOf(key), value)
	})
}

func (p *parser) group(logical string, value any, depth int) (node, error) {
	items, ok := value.([]any)
	if !ok {
		items = []any{value}
	}
	if len(items) == 0 && logical != "AND" {
		return node{}, invalidf("%s needs at least one condition", logical)
	}
	var nodes []node
	for _, item := range items {
		object, ok := plain(item).(map[string]any)
		switch {
		case !ok:
			return node{}, invalidf("%s takes a list of objects, not %s", logical, describe(plain(item)))
		case len(object) == 0 && logical != "AND":
			return node{}, invalidf("%s holds an empty object, which every memory would satisfy", logical)
		case len(object) > 1 && logical == "OR" && len(items) == 1 && !isList(value):
			return node{}, invalidf("OR takes a list with one object for each alternative")
		}
		n, err := p.clauses(object, depth+1)
		if err != nil {
			return node{}, err
		}
		nodes = append(nodes, n)
	}
	switch logical {
	case "AND":
		return allOf(nodes...), nil
	case "OR":
		return anyOf(nodes...), nil
	}
	return anyOf(nodes...).negate(), nil
}

func isList(v any) bool {
	_, ok := v.([]any)
	return ok
}

// target is a field as the caller named it.
type target struct {
	name  string
	field field
	paths []string
	flat  bool   // a key of the metadata, written as if it were a field
	bare  string // the operator that a bare value means, if not eq
}

func targetOf(key string) target {
	t := target{name: key}
	switch key {
	case "user_id", "userId":
		t.field = fieldUser
	case "agent_id", "agentId":
		t.field = fieldAgent
	case "app_id", "appId":
		t.field = fieldApp
	case "run_id", "runId":
		t.field = fieldRun
	case "memory_type", "memoryType":
		t.field = fieldType
	case "memory_ids", "memoryIds":
		t.field = fieldID
	case "created_at", "createdAt", "timestamp":
		t.field = fieldCreated
	case "updated_at", "updatedAt":
		t.field = fieldUpdated
	case "stored_at":
		t.field = fieldStored
	case "expiration_date", "expirationDate":
		t.field = fieldExpires
	case "pinned":
		t.field = fieldPinned
	case "categories":
		t.field = fieldCategories
	case "role":
		t.field, t.paths = fieldRole, []string{key}
	case "name", "actor_id", "actorId":
		t.field, t.paths = fieldName, []string{key}
	case "text", "memory":
		t.field = fieldText
	case "keywords", "keywords_search":
		t.field, t.bare = fieldText, "icontains"
	default:
		key, explicit := strings.CutPrefix(key, "metadata.")
		t = metadataTarget(key)
		t.flat = !explicit
	}
	return t
}

// metadataTarget looks for the key itself and, if it has dots, for the nested value that they spell.
func metadataTarget(key string) target {
	t := target{name: key, field: fieldMetadata, paths: []string{gjson.Escape(key)}}
	if steps := strings.Split(key, "."); len(steps) > 1 {
		for i, step := range steps {
			steps[i] = gjson.Escape(step)
		}
		t.paths = append(t.paths, strings.Join(steps, "."))
	}
	return t
}

// field parses what is said of one field: a bare value, or an object of operators.
func (p *parser) field(t target, value any) (node, error) {
	if t.name == "" || len(t.name) > MaxNeedleBytes {
		return node{}, invalidf("a field's name must be 1 to %d bytes long", MaxNeedleBytes)
	}
	if t.flat {
		if meant := misspeltField(t.name); meant != "" {
			return node{}, invalidf("unknown field %q: did you mean %s? A metadata key of that name is written %q", t.name, meant, "metadata."+t.name)
		}
	}
	operators, ok := value.(map[string]any)
	switch {
	case ok && len(operators) == 0:
		return node{}, invalidf("%q has no operator: use %s", t.name, operatorNames)
	case ok:
	case t.bare != "" && value != memory.Any:
		operators = map[string]any{t.bare: value}
	case isList(value):
		operators = map[string]any{"in": value}
	default:
		operators = map[string]any{"eq": value}
	}
	return eachKey(operators, func(operator string, operand any) (node, error) { return p.operator(t, operator, operand) })
}

func (p *parser) operator(t target, operator string, operand any) (node, error) {
	if err := p.countCondition(); err != nil {
		return node{}, err
	}
	c := &condition{field: t.field, paths: t.paths, zone: p.zone}
	if t.flat {
		c.flatKey = t.name
	}
	n := node{leaf: c}
	var err error
	switch operator {
	case "eq", "ne":
		n, err = p.oneOf(c, []any{operand})
	case "in", "nin":
		items, ok := operand.([]any)
		if !ok {
			items = []any{operand}
		}
		n, err = p.oneOf(c, items)
	case "gt", "gte", "lt", "lte":
		c.op = opGreater + op(slices.Index([]string{"gt", "gte", "lt", "lte"}, operator))
		err = c.setBound(operand)
	case "contains", "icontains":
		if items, ok := operand.([]any); ok && len(items) > 0 && !slices.ContainsFunc(items, func(item any) bool { return isList(plain(item)) }) {
			return p.containsAny(t, operator, items)
		}
		err = c.setNeedle(operand, operator == "icontains" || t.field == fieldCategories)
	case "exists":
		c.op = opExists
		want, ok := operand.(bool)
		if c.negated = !want; !ok {
			err = wants("true or false", operand)
		}
	default:
		hint := ""
		if t.field == fieldMetadata {
			hint = `; a nested key is written "outer.inner"`
		}
		return node{}, invalidf("unknown operator %.60q on %q: use %s%s", operator, t.name, operatorNames, hint)
	}
	if err != nil {
		return node{}, invalidf("%s on %q %w", operator, t.name, err)
	}
	if operator == "ne" || operator == "nin" {
		n = n.negate()
	}
	return n, nil
}

// containsAny parses contains with a list, which any one of its items satisfies.
func (p *parser) containsAny(t target, operator string, items []any) (node, error) {
	var nodes []node
	for _, item := range items {
		n, err := p.operator(t, operator, plain(item))
		if err != nil {
			return node{}, err
		}
		nodes = append(nodes, n)
	}
	return anyOf(nodes...), nil
}
