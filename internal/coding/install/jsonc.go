package install

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

const (
	object hujson.Kind = '{'
	array  hujson.Kind = '['
)

// editJSON plans edits to a JSON file, which may have comments and trailing
// commas. The bytes that the edits do not concern stay as they are.
func (p *planner) editJSON(path string, edits ...func(root node) error) error {
	return p.edit(path, func(old []byte) ([]byte, error) {
		source := old
		if len(bytes.TrimSpace(old)) == 0 {
			if p.removing {
				return old, nil
			}
			source = []byte("{}\n")
		}
		root, err := parseJSON(source)
		if err != nil {
			return nil, err
		}
		for _, edit := range edits {
			if err := edit(root); err != nil {
				return nil, err
			}
		}
		return root.value.Pack(), nil
	})
}

// node is a value in a JSON file, with the layout that additions to it follow.
// The zero node is an absent value, and can be read like any other.
type node struct {
	value *hujson.Value
	line  string // a line ending and the indentation of the value's own line
	step  string // one level of indentation
}

func parseJSON(source []byte) (node, error) {
	value, err := hujson.Parse(slices.Clone(source))
	if err != nil {
		return node{}, fmt.Errorf("not valid JSON: %s", strings.TrimPrefix(err.Error(), "hujson: "))
	}
	root, ok := value.Value.(*hujson.Object)
	if !ok {
		return node{}, errors.New("not a JSON object")
	}
	step := ""
	if len(root.Members) > 0 {
		if before := string(root.Members[0].Name.BeforeExtra); strings.Contains(before, "\n") {
			last := before[strings.LastIndex(before, "\n")+1:]
			step = last[:len(last)-len(strings.TrimLeft(last, " \t"))]
		}
	}
	return node{&value, lineEnd(source), cmp.Or(step, "  ")}, nil
}

func (n node) exists() bool { return n.value != nil }

func (n node) inner(value *hujson.Value) node { return node{value, n.line + n.step, n.step} }

func (n node) content() hujson.ValueTrimmed {
	if !n.exists() {
		return nil
	}
	return n.value.Value
}

// get returns an object's member: of two with one name the last, as hosts read it.
func (n node) get(name string) node {
	if o, ok := n.content().(*hujson.Object); ok {
		for i := len(o.Members) - 1; i >= 0; i-- {
			if n.inner(&o.Members[i].Name).text() == name {
				return n.inner(&o.Members[i].Value)
			}
		}
	}
	return node{}
}

// child returns a member that must be an object or an array, making it if asked.
func (n node) child(name string, kind hujson.Kind, create bool) (node, error) {
	empty, what := json.RawMessage("{}"), "an object"
	if kind == array {
		empty, what = json.RawMessage("[]"), "a list"
	}
	member := n.get(name)
	switch {
	case member.exists() && member.content().Kind() == kind:
		return member, nil
	case !create:
		return node{}, nil
	case !member.exists():
		return n.set(name, empty), nil
	case member.content().Kind() == 'n':
		member.value.Value = member.build(empty)
		return member, nil
	}
	return node{}, fmt.Errorf("%q is not %s", name, what)
}

func (n node) items() []node {
	var items []node
	if a, ok := n.content().(*hujson.Array); ok {
		for i := range a.Elements {
			items = append(items, n.inner(&a.Elements[i]))
		}
	}
	return items
}

func (n node) text() string {
	if literal, ok := n.content().(hujson.Literal); ok && literal.Kind() == '"' {
		return literal.String()
	}
	return ""
}

func (n node) replace(text string) {
	if n.text() != text {
		n.value.Value = hujson.String(text)
	}
}

func (n node) build(value any) hujson.ValueTrimmed {
	text := bytes.ReplaceAll(marshal(value, n.step), []byte("\n"), []byte(n.line))
	parsed, err := hujson.Parse(text)
	if err != nil {
		panic(err) // what marshal writes is JSON
	}
	return parsed.Value
}

func marshal(value any, indent string) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(value); err != nil {
		panic(err) // the values are this package's own
	}
	return bytes.TrimSpace(out.Bytes())
}

// set appends a member to an object, and returns it.
func (n node) set(name string, value any) node {
	o := n.content().(*hujson.Object)
	member := hujson.ObjectMember{
		Name:  hujson.Value{Value: hujson.String(name)},
		Value: hujson.Value{BeforeExtra: hujson.Extra(" "), Value: n.inner(nil).build(value)},
	}
	var last *hujson.Value
	if len(o.Members) > 0 {
		last = &o.Members[len(o.Members)-1].Value
	}
	member.Name.BeforeExtra, member.Value.AfterExtra = n.makeRoom(last, &o.AfterExtra)
	o.Members = append(o.Members, member)
	return n.inner(&o.Members[len(o.Members)-1].Value)
}

// add appends an item to an array.
func (n node) add(value any) {
	a := n.content().(*hujson.Array)
	item := hujson.Value{Value: n.inner(nil).build(value)}
	var last *hujson.Value
	if len(a.Elements) > 0 {
		last = &a.Elements[len(a.Elements)-1]
	}
	item.BeforeExtra, item.AfterExtra = n.makeRoom(last, &a.AfterExtra)
	a.Elements = append(a.Elements, item)
}

// makeRoom returns what surrounds a new last entry. Comments before the closing
// bracket stay with the entry that they follow, and a trailing comma is kept.
func (n node) makeRoom(last *hujson.Value, closing *hujson.Extra) (before, after hujson.Extra) {
	comments, space := splitExtra(*closing)
	if last == nil && !strings.Contains(space, "\n") {
		space = n.line
	}
	*closing = hujson.Extra(space)
	if last != nil && last.AfterExtra != nil {
		after = hujson.Extra{}
	}
	return hujson.Extra(comments + n.line + n.step), after
}

// splitExtra parts the comments between two values from the space that ends them.
func splitExtra(extra hujson.Extra) (comments, space string) {
	comments = strings.TrimRight(string(extra), " \t\r\n")
	return comments, string(extra[len(comments):])
}

// remove takes an entry out of an object or array, and keeps the comments before it.
func (n node) remove(entry node) {
	var starts, ends []*hujson.Value // an entry starts at its name, if it has one
	var closing *hujson.Extra
	var drop func(i int)
	switch c := n.content().(type) {
	case *hujson.Object:
		for i := range c.Members {
			starts, ends = append(starts, &c.Members[i].Name), append(ends, &c.Members[i].Value)
		}
		closing, drop = &c.AfterExtra, func(i int) { c.Members = slices.Delete(c.Members, i, i+1) }
	case *hujson.Array:
		for i := range c.Elements {
			starts = append(starts, &c.Elements[i])
		}
		ends, closing, drop = starts, &c.AfterExtra, func(i int) { c.Elements = slices.Delete(c.Elements, i, i+1) }
	}
	i := slices.Index(ends, entry.value)
	comments, space := splitExtra(starts[i].BeforeExtra)
	following := closing
	if i+1 < len(starts) {
		following = &starts[i+1].BeforeExtra
	} else if i > 0 && ends[i].AfterExtra == nil && ends[i-1].AfterExtra != nil {
		// Left in place, the space before the old comma would make it a trailing one.
		comments, ends[i-1].AfterExtra = string(ends[i-1].AfterExtra)+comments, nil
	} else if i > 0 && ends[i-1].AfterExtra == nil && ends[i].AfterExtra != nil {
		ends[i-1].AfterExtra = hujson.Extra{}
	}
	if strings.Contains(comments, "//") && !bytes.HasPrefix(bytes.TrimLeft(*following, " \t\r"), []byte("\n")) {
		comments += space // a line comment needs its line ending
	}
	*following = append(hujson.Extra(comments), *following...)
	if len(starts) == 1 && len(bytes.TrimSpace(*closing)) == 0 {
		*closing = nil
	}
	drop(i)
}

// removeIfEmpty removes a member that holds nothing, not even a comment.
func (n node) removeIfEmpty(member node) {
	if packed := (hujson.Value{Value: member.content()}).String(); packed == "{}" || packed == "[]" {
		n.remove(member)
	}
}
