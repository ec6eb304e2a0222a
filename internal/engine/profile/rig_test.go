package profile_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/loci/loci/internal/engine"
	"github.com/loci/loci/internal/llm/llmtest"
	"github.com/loci/loci/internal/locitest"
	"github.com/loci/loci/internal/wire"
	"github.com/loci/loci/memory"
)

const schema = `{"type": "object", "required": ["summary"], "properties": {"summary": {"type": "string", "description": "All of it"}}}`

var admin = memory.Scope{}

// parrot adds all that it is shown to the current summary, so that whatever it read shows.
func parrot(c llmtest.Call) llmtest.Reply {
	if c.Purpose == "extract" {
		return llmtest.Echo(c)
	}
	all := strings.TrimSpace(gjson.Get(c.User, "current.summary").Str + " " + strings.Join(c.Texts("memories"), " "))
	return llmtest.Reply{Text: "Here it is: " + string(locitest.Must(json.Marshal(map[string]string{"summary": all})))}
}

// rig is an engine with profiles enabled.
type rig struct {
	*testing.T
	*engine.Engine
	model *llmtest.Server
	ana   memory.Service
}

func newRig(t *testing.T, db string) *rig {
	model := llmtest.New(t, parrot)
	r := &rig{T: t, Engine: locitest.Open(t, engine.Options{DB: db, LLM: model.Config()}), model: model}
	r.ana = r.For(memory.Scope{User: "ana"})
	r.set(memory.Metadata{"schema": schema})
	return r
}

func (r *rig) set(user memory.Metadata) {
	locitest.Must(r.Profiles.UpdateSettings(r.Context(), memory.DefaultTenant, wire.ProfileSettingsPatch{Enabled: new(true), Entities: map[string]memory.Metadata{"user": user}}))
}

func (r *rig) note(user, text string) string {
	return locitest.Must(r.For(memory.Scope{User: user}).Add(r.Context(), memory.AddRequest{Text: text})).Results[0].ID
}

// notes adds Ana's notes from first to last, and returns their texts in a line.
func (r *rig) notes(first, last int) string {
	var texts []string
	for n := first; n <= last; n++ {
		texts = append(texts, fmt.Sprint("n", n))
		r.note("ana", texts[len(texts)-1])
	}
	return strings.Join(texts, " ")
}

func (r *rig) drain() {
	if err := r.Queue.Drain(r.Context(), admin, 0, nil); err != nil {
		r.Fatal(err)
	}
}

func (r *rig) trigger(scope memory.Scope, user, key string) (wire.ProfileReceipt, error) {
	return r.Profiles.Start(r.Context(), scope, wire.ProfileJobRequest{Operation: "trigger", EntityID: wire.ID(user)}, key)
}

func (r *rig) build() {
	locitest.Must(r.trigger(admin, "ana", ""))
	r.drain()
}

func (r *rig) expectProfile(status, summary string) wire.Profile {
	r.Helper()
	p := locitest.Must(r.Profiles.Profile(r.Context(), admin, "user", "ana"))
	if got, _ := p.Profile["summary"].(string); p.Status != status || got != summary {
		r.Fatalf("the profile is %+v, want %s with %q", p, status, summary)
	}
	return p
}

func (r *rig) export(scope memory.Scope, user string) string {
	return locitest.Must(r.Profiles.Export(r.Context(), scope, wire.StructuredExportRequest{Schema: schema, Selection: wire.Selection{Filter: memory.Filter{"user_id": user}}}))
}

// expectExport takes an empty summary to mean that the export is not found.
func (r *rig) expectExport(scope memory.Scope, query wire.StructuredExportQuery, summary string) {
	r.Helper()
	object, err := r.Profiles.Exported(r.Context(), scope, query)
	if got, _ := object["summary"].(string); got != summary || errors.Is(err, memory.ErrNotFound) != (summary == "") {
		r.Fatalf("the export is %v, %v; want %q", object, err, summary)
	}
}

func byID(id string) wire.StructuredExportQuery { return wire.StructuredExportQuery{ID: id} }

func (r *rig) expectError(kind, err error) {
	r.Helper()
	if !errors.Is(err, kind) {
		r.Errorf("got %v, want %v", err, kind)
	}
}

func second[T any](_ T, err error) error { return err }
