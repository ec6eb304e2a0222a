package filter

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/memory"
)

var (
	ana      = memory.Scope{User: "ana"}
	shanghai = time.FixedZone("", 8*3600)
)

func parse(t testing.TB, source string) memory.Filter {
	t.Helper()
	var f memory.Filter
	if err := json.Unmarshal([]byte(source), &f); err != nil {
		t.Fatal(source, err)
	}
	return f
}

func compile(t testing.TB, scope memory.Scope, f memory.Filter) *Filter {
	t.Helper()
	compiled, err := Compile(scope, f, shanghai)
	if err != nil {
		t.Fatal(f, err)
	}
	return compiled
}

// samples returns three of ana's memories, with the ids a, b and c, as the store packs them.
func samples(t testing.TB) []record.Head {
	var heads []record.Head
	for _, source := range []string{
		`{"id":"a","memory":"Moved to Porto","memory_type":"semantic_memory","pinned":true,"categories":["travel","personal_details"],
		  "created_at":"2024-05-06T16:00:00Z","stored_at":"2024-06-01T00:00:00Z","expiration_date":"2030-01-01",
		  "metadata":{"priority":3,"big":9007199254740993,"tags":["go","db"],"due":"2024-05-07T23:00:00+08:00","a.b":1,"name":"trip","ok":true}}`,
		`{"id":"b","memory":"ÉCOLE starts soon","memory_type":"episodic_memory","role":"user","name":"Ana","agent_id":"bot",
		  "created_at":"2024-05-07T15:59:59.999999Z","stored_at":"2024-06-01T00:00:00Z","updated_at":"2024-07-01T00:00:00Z",
		  "metadata":{"priority":5.0,"big":9007199254740992,"tags":["golang"],"due":"2024-05-08","a":{"b":2},"note":"say \"hi\"","ok":null}}`,
		`{"id":"c","memory":"我喜欢书法","memory_type":"episodic_memory","role":"assistant","created_at":"2024-05-07T16:00:00Z","stored_at":"2024-06-01T00:00:00Z"}`,
	} {
		var r record.Record
		var h record.Head
		err := json.Unmarshal([]byte(source), &r.Memory)
		r.User = "ana"
		blob, packErr := record.Pack(&r)
		if err := errors.Join(err, packErr, record.Peek(blob, &h)); err != nil {
			t.Fatal(err)
		}
		heads = append(heads, h)
	}
	return heads
}

func matches(f *Filter, heads []record.Head) (ids string) {
	for i := range heads {
		if f.Match(&heads[i]) {
			ids += heads[i].ID
		}
	}
	return ids
}

var examples = map[string]string{
	`{}`: "abc", `{"AND":[]}`: "abc", `{"userId":"ana"}`: "abc", `{"user_id":"bo"}`: "", `{"agent_id":"*"}`: "b", `{"agent_id":null}`: "ac",
	`{"agent_id":{"ne":"bot"}}`: "ac", `{"agent_id":{"in":[]}}`: "", `{"agent_id":["bot",null]}`: "abc",
	`{"AND":[{"role":"*"}],"OR":[{"pinned":true},{"actor_id":"Ana"}]}`: "b",
	`{"NOT":[{"role":"user"},{"pinned":true}]}`:                        "c",
	`{"NOT":{"role":"user","pinned":true}}`:                            "abc",
	`{"memory_type":"episodic_memory"}`:                                "bc", `{"memory_ids":["A","c"]}`: "ac", `{"pinned":false}`: "bc", `{"name":"trip"}`: "a",
	`{"created_at":"2024-05-07"}`: "ab", `{"created_at":{"lte":"2024-05-07"}}`: "ab", `{"created_at":{"gt":"2024-05-07"}}`: "c",
	`{"created_at":{"lt":"2024-05-07"}}`: "", `{"created_at":{"ne":"2024-05-07"}}`: "c", `{"timestamp":{"gte":1715097600}}`: "c",
	`{"created_at":{"gt":"2024-05-06T16:00:00Z","lt":"2024-05-08 00:00"}}`: "b", `{"created_at":"2024-05-07T09:00:00-0700"}`: "c",
	`{"updated_at":{"gte":"2024-06-15"}}`: "b", `{"updated_at":{"lt":"2024-06-15"}}`: "ac", `{"expiration_date":{"lte":"2030-01-01"}}`: "a",
	`{"categories":{"in":["travel","food"]}}`: "a", `{"categories":{"contains":"PERSONAL"}}`: "a", `{"categories":{"contains":["x","trav"]}}`: "a",
	`{"keywords":{"contains":"porto"}}`: "", `{"keywords":{"icontains":"école"}}`: "b", `{"keywords":"书法"}`: "c", `{"text":"Moved to Porto"}`: "a",
	`{"priority":{"gte":3,"lte":5}}`: "ab", `{"metadata":{"priority":{"gt":3}}}`: "b", `{"priority":5}`: "b", `{"priority":"5"}`: "",
	`{"priority":{"nin":[3,4]}}`: "bc", `{"metadata.priority":[3]}`: "a", `{"big":9007199254740993}`: "a", `{"big":{"lt":9007199254740993}}`: "b",
	`{"tags":"go"}`: "a", `{"tags":{"contains":"go"}}`: "a", `{"tags":{"icontains":"GOLANG"}}`: "b", `{"tags":{"eq":["go","db"]}}`: "a",
	`{"due":{"lte":"2024-05-07"}}`: "a", `{"due":"2024-05-07"}`: "a", `{"due":{"gte":"2024-05-07T16:00:00Z"}}`: "b",
	`{"a.b":{"gte":1}}`: "ab", `{"a":{"eq":{"b":2}}}`: "b", `{"note":{"contains":"\"hi\""}}`: "b", `{"prio*":"*"}`: "", `{"tags.#":2}`: "", `{"@this":"*"}`: "",
	`{"ok":true}`: "a", `{"ok":"*"}`: "a", `{"ok":{"exists":false}}`: "bc",
}

func TestMatch(t *testing.T) {
	heads := samples(t)
	for source, want := range examples {
		f := compile(t, ana, parse(t, source))
		if got := matches(f, heads); got != want {
			t.Errorf("%s matches %q, want %q", source, got, want)
		}
		// Only keys with punctuation, and stored strings with escapes (b has one), are copied.
		if n := testing.AllocsPerRun(2, func() { h := heads[0]; f.Match(&h) }); n != 0 && !slices.ContainsFunc([]string{"@", "prio*", "a.b", "#"}, func(key string) bool { return strings.Contains(source, key) }) {
			t.Errorf("%s allocates %v times", source, n)
		}
	}
}

func TestGoValues(t *testing.T) {
	for want, f := range map[string]memory.Filter{
		"a":  {"categories": memory.Filter{"in": []string{"travel"}}, "big": big.NewInt(9007199254740993), "metadata": map[string]int{"priority": 3}},
		"b":  {"memory_type": memory.Episodic, "priority": map[string]any{"gt": 4.5, "in": []uint8{5}}},
		"ac": {"OR": []memory.Filter{{"pinned": true}, {"created_at": memory.Filter{"gte": time.Date(2024, 5, 8, 0, 0, 0, 0, shanghai)}}}},
	} {
		if got := matches(compile(t, ana, f), samples(t)); got != want {
			t.Errorf("%v matches %q, want %q", f, got, want)
		}
	}
}

func TestBadFiltersNameTheirFault(t *testing.T) {
	cyclic, doubling := memory.Filter{}, memory.Filter{"a": 1}
	cyclic["NOT"] = cyclic
	for range 30 {
		doubling = memory.Filter{"OR": []memory.Filter{doubling, doubling}}
	}
	cases := map[string]memory.Filter{
		"deep": cyclic, "conditions": doubling, "values": {"a": make([]int, MaxValues+1)}, "NaN": {"a": math.NaN()}, "chan": {"a": make(chan int)},
		"bytes": {"keywords": strings.Repeat("x", MaxNeedleBytes+1)},
	}
	for want, source := range map[string]string{
		"nearly": `{"priority":{"nearly":3}}`, ">=": `{"metadata":{"priority":{">=":3}}}`, "no operator": `{"a":{}}`, "not empty": `{"user_id":""}`,
		"a string": `{"user_id":true}`, "last week": `{"created_at":{"gte":"last week"}}`, "2024-02-30": `{"created_at":"2024-02-30"}`, "20240507": `{"created_at":20240507}`,
		"at least one": `{"OR":[]}`, "empty object": `{"OR":[{}]}`, "list of objects": `{"AND":["a"]}`, "each alternative": `{"OR":{"a":1,"b":2}}`,
		"chatty": `{"memory_type":"chatty"}`, "true or false": `{"pinned":"yes"}`, "ranges": `{"user_id":{"gt":"a"}}`, "a number": `{"a":{"gt":"high"}}`,
		"an object": `{"metadata":"x"}`, "1e999": `{"a":1e999}`, "control": `{"run_id":"a\u0000"}`,
	} {
		cases[want] = parse(t, source)
	}
	for want, f := range cases {
		if _, err := Compile(ana, f, nil); !errors.Is(err, memory.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestPlan(t *testing.T) {
	for _, c := range []struct {
		scope        memory.Scope
		source, want string
	}{
		{ana, `{}`, "[u:ana] {ana   } ownerOnly"},
		{memory.Scope{User: "ana", App: "shop", WithGlobal: true}, `{"memory_ids":["a"]}`, "[u:ana] {ana   } namesType"},
		{ana, `{"user_id":"bo"}`, "[] {ana   } ownerOnly"},
		{memory.Scope{}, `{"user_id":["ana","bo"],"run_id":"r","pinned":true}`, "[u:ana u:bo] {   r}"},
		{memory.Scope{App: "shop"}, `{}`, "[p:shop] {  shop } ownerOnly userless"},
		{memory.Scope{}, `{"OR":[{"user_id":"ana"},{"agent_id":"bot"}]}`, "[a:bot u:ana] {   } ownerOnly scan userless"},
		{memory.Scope{User: "*"}, `{"app_id":"shop"}`, "[] {  shop } ownerOnly scan"},
	} {
		f := compile(t, c.scope, parse(t, c.source))
		names, scan := f.Partitions()
		var flags []string
		for name, set := range map[string]bool{"scan": scan, "ownerOnly": f.OwnerOnly(), "userless": f.Userless(), "namesType": f.NamesType()} {
			if set {
				flags = append(flags, name)
			}
		}
		slices.Sort(flags)
		if got := strings.TrimSpace(fmt.Sprintln(names, f.Hint(), strings.Join(flags, " "))); got != c.want {
			t.Errorf("%v %s: got %q, want %q", c.scope, c.source, got, c.want)
		}
	}
}

func FuzzCompile(f *testing.F) {
	for source := range examples {
		f.Add(source)
	}
	heads := samples(f)
	f.Fuzz(func(t *testing.T, source string) {
		var given memory.Filter
		if json.Unmarshal([]byte(source), &given) != nil {
			t.Skip()
		}
		compiled, err := Compile(memory.Scope{User: "bo"}, given, nil)
		if err != nil {
			if !errors.Is(err, memory.ErrInvalid) {
				t.Fatal(err)
			}
			return
		}
		if got := matches(compiled.AnyUser(), heads); got != "" {
			t.Fatalf("%s reached ana's %q from bo's scope", source, got)
		}
		opposite, err := Compile(ana, memory.Filter{"NOT": given}, shanghai)
		if err == nil && len(matches(compile(t, ana, given), heads)+matches(opposite, heads)) != len(heads) {
			t.Fatalf("%s and its opposite do not share the memories out", source)
		}
	})
}

func BenchmarkMatch(b *testing.B) {
	h := &samples(b)[0]
	for name, source := range map[string]string{
		"owner": `{}`, "time": `{"created_at":{"gte":"2024-01-01","lte":"2024-12-31"}}`, "metadata": `{"priority":{"gte":3}}`, "keywords": `{"keywords":"porto"}`,
	} {
		f := compile(b, ana, parse(b, source))
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				f.Match(h)
			}
		})
	}
}
