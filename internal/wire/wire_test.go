package wire

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/loci/loci/memory"
)

// fill sets every field under v to something other than zero, so that a field
// added to package memory fails these tests until it has a place on the wire.
func fill(rng *rand.Rand, v reflect.Value) {
	words := []string{"tea", "书法 <b>&", `a "quoted" \ word`, "x/y?z=%2F", "two\nlines", "\ufffd"}
	switch v.Interface().(type) {
	case time.Time:
		v.Set(reflect.ValueOf(time.UnixMicro(1e15 + rng.Int64N(1e15)).UTC()))
		return
	case memory.Metadata, memory.Filter:
		v.Set(reflect.ValueOf(map[string]any{"big": json.Number("9007199254740993"), "nested": map[string]any{"list": []any{nil, true, "x"}}}).Convert(v.Type()))
		return
	case map[memory.EntityType]int:
		v.Set(reflect.ValueOf(map[memory.EntityType]int{memory.EntityUser: 1, memory.EntityAgent: 2, memory.EntityApp: 3, memory.EntityRun: 4}))
		return
	}
	switch v.Kind() {
	case reflect.String:
		v.SetString(fmt.Sprint(words[rng.IntN(len(words))], rng.IntN(1000)))
	case reflect.Bool:
		v.SetBool(rng.IntN(4) > 0)
	case reflect.Int, reflect.Int64:
		v.SetInt(1 + rng.Int64N(1000))
	case reflect.Float64:
		v.SetFloat(rng.Float64())
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(rng, v.Elem())
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		fill(rng, v.Index(0))
		fill(rng, v.Index(1))
	case reflect.Struct:
		for i := range v.NumField() {
			fill(rng, v.Field(i))
		}
	default:
		panic("cannot fill a " + v.Type().String())
	}
}

// survives checks that full and empty values come back the same through JSON.
func survives[T, W any](t *testing.T, to func(T) W, from func(W) T, repair ...func(*T)) {
	t.Run(reflect.TypeFor[T]().Name(), func(t *testing.T) {
		rng := rand.New(rand.NewPCG(1, 2))
		for round := range 30 {
			var sent T
			if round > 0 {
				fill(rng, reflect.ValueOf(&sent).Elem())
				for _, fix := range repair {
					fix(&sent)
				}
			}
			data := must(Marshal(to(sent)))
			var arrived W
			if err := Unmarshal("it", data, &arrived); err != nil {
				t.Fatal(err)
			}
			if got := from(arrived); !reflect.DeepEqual(got, sent) {
				t.Fatalf("sent    %+v\nas JSON %s\ngot     %+v", sent, data, got)
			}
		}
	})
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func read[W any](t *testing.T, body string) (w W) {
	t.Helper()
	if err := Unmarshal("it", []byte(body), &w); err != nil {
		t.Fatal(err)
	}
	return w
}

func TestRequestsSurviveTheTrip(t *testing.T) {
	const zone = "Asia/Shanghai"
	survives(t, func(r memory.AddRequest) AddRequest { return must(NewAddRequest(r)) }, func(w AddRequest) memory.AddRequest {
		r, _, err := w.Request(time.UTC)
		return must(r, err)
	}, func(r *memory.AddRequest) {
		r.Timezone, r.Messages[0].Role, r.Messages[1].Role = zone, memory.RoleAssistant, memory.RoleTool
	})
	survives(t, NewSearchRequest, func(w SearchRequest) memory.SearchRequest { return must(w.Request(time.UTC)) },
		func(r *memory.SearchRequest) { r.Timezone = zone })
	survives(t, NewContextRequest, func(w ContextRequest) memory.ContextRequest { return must(w.Request(time.UTC)) },
		func(r *memory.ContextRequest) { r.Timezone = zone })
	survives(t, NewPatch, func(w Patch) memory.Patch { return must(w.Request(time.UTC)) })
	survives(t, NewListRequest, ListRequest.Request)
	survives(t, NewDeleteAllRequest, DeleteAllRequest.Request)
	survives(t, NewExportRequest, ExportRequest.Request)
	survives(t, NewSettingsPatch, SettingsPatch.Request)
	survives(t, FormatScope, func(header string) memory.Scope { return must(ParseScope(header)) }, func(s *memory.Scope) {
		for _, id := range scopeFields(s) {
			*id = strings.ReplaceAll(*id, "\n", " ")
		}
	})
}

func TestRepliesSurviveTheTrip(t *testing.T) {
	survives(t, NewMemory, Memory.Value)
	survives(t, NewResults, Results.Value)
	survives(t, NewPage, Page.Value)
	survives(t, NewTrace, Trace.Value)
	survives(t, NewAdded, Added.Value)
	survives(t, NewEventPage, EventPage.Value)
	survives(t, NewJobPage, JobPage.Value)
	survives(t, NewSettings, Settings.Value)
	survives(t, NewEntityPage, EntityPage.Value)
	survives(t, func(d memory.Deletion) Deletion { return NewDeletion(d, memory.DeleteOptions{}) }, Deletion.Value)
}

func TestClearingSurvivesTheTrip(t *testing.T) {
	patch := must(read[Patch](t, string(must(Marshal(NewPatch(memory.Patch{ExpiresOn: new(""), Categories: new([]string), Pinned: new(false)}))))).Request(time.UTC))
	if want := (memory.Patch{ExpiresOn: new(""), Categories: &[]string{}, Pinned: new(false)}); !reflect.DeepEqual(patch, want) {
		t.Errorf("patch = %+v", patch)
	}
	if nulls := must(read[Patch](t, `{"text": null, "metadata": null, "timestamp": null, "categories": null}`).Request(time.UTC)); !reflect.DeepEqual(nulls, memory.Patch{}) {
		t.Errorf("nulls changed something: %+v", nulls)
	}
	settings := read[SettingsPatch](t, string(must(Marshal(NewSettingsPatch(memory.SettingsPatch{Categories: new([]memory.Category)}))))).Request()
	if settings.Categories == nil || len(*settings.Categories) > 0 {
		t.Errorf("categories = %v", settings.Categories)
	}
}

func TestTimesKeepTheirZone(t *testing.T) {
	lisbon := must(time.LoadLocation("Europe/Lisbon"))
	for body, want := range map[string]string{
		`{"timestamp": 86400}`:                                         "1970-01-02T00:00:00Z",
		`{"timestamp": 1700000000.5}`:                                  "2023-11-14T22:13:20.5Z",
		`{"timestamp": "2023-05-22T01:00:00+08:00"}`:                   "2023-05-22T01:00:00+08:00",
		`{"timestamp": "2023-05-22 10:00"}`:                            "2023-05-22T10:00:00+01:00",
		`{"observation_date": "2023-05-22", "timezone": "Asia/Tokyo"}`: "2023-05-22T00:00:00+09:00",
		`{"observation_date": "2023-05-22", "timestamp": 1700000000}`:  "2023-11-14T22:13:20Z",
	} {
		req, _, err := read[AddRequest](t, body).Request(lisbon)
		if got := req.At.Format(time.RFC3339Nano); err != nil || got != want {
			t.Errorf("%s: got %s, %v; want %s", body, got, err, want)
		}
	}
	asOf := must(read[SearchRequest](t, `{"as_of": "2023-05-22"}`).Request(time.UTC)).AsOf
	if asOf.Day() != 22 || asOf.Hour() != 23 {
		t.Errorf("as of a date means its end, not %v", asOf)
	}
}

func TestAddTakesItsOwnerFromFilters(t *testing.T) {
	for body, want := range map[string]memory.Owner{
		`{"user_id": 42}`: {User: "42"},
		`{"filters": {"user_id": "ana"}, "run_id": "r"}`:                {User: "ana", Run: "r"},
		`{"filters": {"AND": [{"user_id": "ana"}, {"agent_id": "a"}]}}`: {User: "ana", Agent: "a"},
		`{"filters": {"user_id": "ana"}, "user_id": "bo"}`:              {},
		`{"filters": {"OR": [{"user_id": "ana"}]}, "agent_id": "a"}`:    {},
		`{"filters": {"user_id": {"in": ["ana"]}}, "agent_id": "a"}`:    {},
		`{"filters": {"AND": {"user_id": "ana"}}, "agent_id": "a"}`:     {},
	} {
		req, _, err := read[AddRequest](t, body).Request(time.UTC)
		if req.Owner != want || errors.Is(err, memory.ErrInvalid) != (want == memory.Owner{}) {
			t.Errorf("%s: got %+v, %v", body, req.Owner, err)
		}
	}
}

func TestCategoriesInEveryForm(t *testing.T) {
	want := Categories{{Name: "food", Description: "meals"}, {Name: "travel"}}
	for _, body := range []string{
		`[{"food": "meals"}, "travel"]`, `{"travel": "", "food": "meals"}`, `[{"name": "food", "description": "meals"}, "travel"]`,
	} {
		if got := read[Categories](t, body); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v", body, got)
		}
	}
}

func TestErrorsKeepTheirKind(t *testing.T) {
	for _, k := range kinds {
		status, body := NewError(fmt.Errorf("outer: %w", memory.Errorf(k.kind, "the cause")))
		err := read[Error](t, string(must(Marshal(body)))).Value()
		if status != k.status || !errors.Is(err, k.kind) || err.Error() != "outer: the cause" {
			t.Errorf("%s: got %d, %v", k.code, status, err)
		}
	}
}

func TestUnmarshalNamesTheCause(t *testing.T) {
	for body, want := range map[string]string{
		`{"top_k": "ten"}`:                               "top_k must be a whole number, not string",
		`{"user_id": true}`:                              "user_id must be a string, not bool",
		`{"filters": "user_id"}`:                         "filters must be an object, not string",
		`{"as_of": "` + strings.Repeat("a", 3000) + `"}`: "3002 bytes long",
		`[]`:                    "it must be an object, not array",
		`{"query": "a",}`:       "not valid JSON",
		"{\"query\": \"\xe9\"}": "not UTF-8",
	} {
		err := Unmarshal("it", []byte(body), new(SearchRequest))
		if !errors.Is(err, memory.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", body, err, want)
		}
	}
}

func FuzzRequests(f *testing.F) {
	f.Add(`{"messages": [{"content": "hi"}], "user_id": 1, "timestamp": 5, "custom_categories": [{"a": "b"}], "filters": {"AND": [{}]}, "fields": "id"}`)
	f.Add(`user_id=ana&with_global=true`)
	f.Fuzz(func(t *testing.T, body string) {
		var add AddRequest
		var search SearchRequest
		_, scopeErr := ParseScope(body)
		addErr, searchErr := Unmarshal("it", []byte(body), &add), Unmarshal("it", []byte(body), &search)
		if addErr == nil {
			_, _, addErr = add.Request(time.UTC)
		}
		if searchErr == nil {
			_, searchErr = search.Request(time.UTC)
		}
		for _, err := range []error{scopeErr, addErr, searchErr} {
			if err != nil && !errors.Is(err, memory.ErrInvalid) && !errors.Is(err, memory.ErrTooLarge) {
				t.Errorf("not the caller's fault: %v", err)
			}
		}
	})
}
