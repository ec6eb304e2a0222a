package profile_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/loci/loci/internal/llm/llmtest"
	"github.com/loci/loci/internal/locitest"
	"github.com/loci/loci/internal/store/storetest"
	"github.com/loci/loci/internal/wire"
	"github.com/loci/loci/memory"
)

func TestAProfileTakesInEveryTenMessages(t *testing.T) {
	storetest.OnBoth(t, func(t *testing.T, db string) {
		r := newRig(t, db)
		r.note("bo", "not hers")
		all := r.notes(1, 9)
		r.drain()
		r.expectProfile("insufficient_data", "")
		all += " " + r.notes(10, 10)
		r.expectProfile("pending", "")
		r.drain()
		r.expectProfile("succeeded", all)

		more := r.notes(11, 20)
		r.expectProfile("succeeded", all)
		r.drain()
		if p, calls := r.expectProfile("succeeded", all+" "+more), r.model.Calls(); p.Generations != 2 || len(calls) != 2 || strings.Join(calls[1].Texts("memories"), " ") != more {
			t.Errorf("the second of %d calls, for generation %d, must read only what is new: %s", len(calls), p.Generations, calls[1].User)
		}
		usage := locitest.Must(r.ana.Stats(t.Context())).Usage
		if !slices.ContainsFunc(usage, func(u memory.Usage) bool { return u.Purpose == "profile" && u.Calls == 2 }) {
			t.Errorf("usage: %+v", usage)
		}
	})
}

func TestANewSchemaOrASupersededMemoryStartsAfresh(t *testing.T) {
	r := newRig(t, "")
	ghent := r.note("ana", "Ghent")
	r.build()
	locitest.Must(r.ana.Supersede(t.Context(), ghent, r.note("ana", "Porto")))
	all := "Porto " + r.notes(1, 9)
	r.drain()
	r.expectProfile("succeeded", all)

	r.set(memory.Metadata{"custom_instructions": "Be brief"})
	all += " " + r.notes(10, 19)
	r.drain()
	r.expectProfile("succeeded", all)
	if last := r.model.Calls()[2].User; gjson.Get(last, "current").Exists() || gjson.Get(last, "instructions").Str != "Be brief" {
		t.Errorf("the prompt: %s", last)
	}
}

func TestRequestsForProfiles(t *testing.T) {
	storetest.OnBoth(t, func(t *testing.T, db string) {
		r, bo := newRig(t, db), memory.Scope{User: "bo"}
		r.note("ana", "goats")
		r.note("bo", "chess")
		first, again := locitest.Must(r.trigger(admin, "ana", "k")), locitest.Must(r.trigger(admin, "ana", "k"))
		if own := locitest.Must(r.trigger(bo, "bo", "k")); first.Replayed || !again.Replayed || again.JobID != first.JobID || own.Replayed {
			t.Errorf("%+v\n%+v\n%+v", first, again, own)
		}
		if jobs := locitest.Must(r.ana.Jobs(t.Context(), memory.Paging{})); jobs.Count != 1 {
			t.Errorf("jobs: %+v", jobs)
		}
		r.expectError(memory.ErrConflict, second(r.trigger(admin, "bo", "k")))
		r.expectError(memory.ErrNotFound, second(r.trigger(admin, "nobody", "")))
		r.expectError(memory.ErrNotFound, second(r.trigger(bo, "ana", "")))
		r.expectError(memory.ErrNotFound, second(r.Profiles.Job(t.Context(), bo, first.JobID)))
		r.expectError(memory.ErrNotFound, second(r.Profiles.Profile(t.Context(), bo, "user", "ana")))
		r.expectError(memory.ErrNotFound, second(r.Profiles.Profile(t.Context(), memory.Scope{User: "ana", Run: "r1"}, "user", "ana")))

		sample := wire.ProfileJobRequest{Operation: "sample"}
		r.expectError(memory.ErrForbidden, second(r.Profiles.Start(t.Context(), bo, sample, "")))
		receipt := locitest.Must(r.Profiles.Start(t.Context(), admin, sample, ""))
		r.model.SetScript(func(c llmtest.Call) llmtest.Reply {
			if strings.Contains(c.User, "goats") {
				return llmtest.Reply{Text: `{"summary": ["goats"]}`}
			}
			return parrot(c)
		})
		r.drain()
		if job := locitest.Must(r.Profiles.Job(t.Context(), admin, receipt.JobID)); job.Status != "PARTIALLY_SUCCEEDED" || job.Completed != 2 || job.Failed != 1 {
			t.Errorf("job: %+v", job)
		}
		if p := r.expectProfile("failed", ""); !strings.Contains(p.Error, "did not fit") || strings.Contains(p.Error, "goats") {
			t.Errorf("error: %q", p.Error)
		}
		r.model.SetScript(parrot)
		locitest.Must(r.ana.RetryJobs(t.Context()))
		r.drain()
		r.expectProfile("succeeded", "goats")
	})
}

func TestSettings(t *testing.T) {
	r := newRig(t, "")
	r.note("ana", "goats")
	for _, patch := range []wire.ProfileSettingsPatch{
		{Schema: schema},
		{Entities: map[string]memory.Metadata{"agent": {}}},
		{Entities: map[string]memory.Metadata{"user": {"schema": `{"properties": {"undescribed": {"type": "string"}}}`}}},
		{Entities: map[string]memory.Metadata{"user": {"custom_instructions": true}}},
	} {
		r.expectError(memory.ErrInvalid, second(r.Profiles.UpdateSettings(t.Context(), memory.DefaultTenant, patch)))
	}
	r.set(memory.Metadata{"custom_instructions": "Be brief"})
	r.build()
	r.set(memory.Metadata{"schema": nil})
	if user := locitest.Must(r.Profiles.Settings(t.Context(), memory.DefaultTenant)).Entities.User; user.Schema != nil || *user.Instructions != "Be brief" {
		t.Errorf("settings: %+v", user)
	}
	r.expectProfile("not_enabled", "")
	r.expectError(memory.ErrInvalid, second(r.trigger(admin, "ana", "")))
}

func TestAnExportIsReadOnlyByItsMakerOrTheWholeTenant(t *testing.T) {
	storetest.OnBoth(t, func(t *testing.T, db string) {
		r, bo := newRig(t, db), memory.Scope{User: "bo"}
		r.note("ana", "goats")
		r.note("bo", "chess")
		everyone, own := r.export(admin, "*"), r.export(bo, "*")
		r.expectExport(admin, byID(everyone), "goats chess")
		r.expectExport(admin, byID(own), "chess")
		r.expectExport(bo, byID(own), "chess")
		r.expectExport(bo, byID(everyone), "")
		r.expectExport(memory.Scope{Tenant: "other"}, byID(own), "")
		anyone := wire.StructuredExportQuery{Selection: wire.Selection{Owner: wire.Owner{User: "*"}}}
		r.expectExport(admin, anyone, "goats chess")
		r.expectExport(bo, anyone, "chess")
		r.expectExport(memory.Scope{User: "ana"}, anyone, "")
	})
}

func TestAModelIsToldItsMistakeAndGivenLessIfItMust(t *testing.T) {
	r := newRig(t, "")
	all := r.notes(1, 4)
	r.model.SetScript(func(c llmtest.Call) llmtest.Reply {
		switch {
		case len(c.Texts("memories")) > 2:
			return llmtest.Reply{Status: http.StatusBadRequest, Text: "This model's maximum context length is 64 tokens"}
		case !strings.Contains(gjson.Get(c.User, "problem").Str, "summary"):
			return llmtest.Reply{Text: `{"sumary": "misspelt"}`} //nolint:misspell // on purpose
		}
		return parrot(c)
	})
	if got := locitest.Must(r.Profiles.Summarise(t.Context(), admin, memory.Filter{"user_id": "ana"})); len(got) != 1 || got[0] != (wire.Summary{Text: all, Memories: 4}) {
		t.Errorf("summary: %+v", got)
	}
	r.expectError(memory.ErrNoOwner, second(r.Profiles.Summarise(t.Context(), admin, nil)))
}
