package stats_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/loci/loci/internal/engine"
	"github.com/loci/loci/internal/llm"
	"github.com/loci/loci/internal/llm/llmtest"
	"github.com/loci/loci/internal/locitest"
	"github.com/loci/loci/internal/store/storetest"
	"github.com/loci/loci/memory"
)

func must[T any](value T, err error) T { return locitest.Must(value, err) }

func open(t *testing.T, location string, script llmtest.Script) *engine.Engine {
	opts := engine.Options{DB: location, LLM: llmtest.New(t, script).Config()}
	opts.Models.Name, opts.LLM.Prices = "none", llm.Prices{Input: 1e6, Cached: 5e5, Output: 2e6}
	return locitest.Open(t, opts)
}

func say(t *testing.T, e *engine.Engine, o memory.Owner, text string, wait memory.Wait) {
	must(e.For(memory.Scope{}).Add(t.Context(), memory.AddRequest{Owner: o, Messages: []memory.Message{{Content: text}}, At: time.Now().AddDate(0, 0, -40), Wait: wait}))
}

func TestCountsAndUsageStayInScope(t *testing.T) {
	storetest.OnBoth(t, func(t *testing.T, location string) {
		e := open(t, location, func(c llmtest.Call) llmtest.Reply {
			r := llmtest.Echo(c)
			r.Usage = llm.Usage{Input: 100, Cached: 40, Output: 10}
			return r
		})
		ctx, ana, all := t.Context(), e.For(memory.Scope{User: "ana"}), e.For(memory.Scope{})
		if empty := must(all.Stats(ctx)); empty.Memories != 0 || empty.Isolation.Checks != 0 || len(empty.Warnings) != 0 {
			t.Errorf("a new store gave %+v", empty)
		}
		for i, user := range []string{"ana", "ana", "bo"} {
			say(t, e, memory.Owner{User: user, Agent: "shared"}, fmt.Sprint("I own goat ", i), memory.WaitAlways)
		}
		must(ana.Add(ctx, memory.AddRequest{Text: "Likes figs", Pinned: true, Categories: []string{"food"}, ExpiresOn: "2001-01-01"}))
		must(e.For(memory.Scope{Tenant: "acme", User: "ana"}).Add(ctx, memory.AddRequest{Text: "Elsewhere"}))

		s := must(ana.Stats(ctx))
		if got := fmt.Sprint(s.Memories, s.Turns, s.Facts, s.Notes, s.Pinned, s.Expired, s.Ages, s.Categories, s.Extraction.Total().Stored, s.Warnings); got != "5 2 2 1 1 1 [1 0 4 0] map[food:1] 2 []" {
			t.Errorf("got %s", got)
		}
		if userless := must(e.For(memory.Scope{Agent: "shared"}).Stats(ctx)); userless.Memories != 0 || len(userless.Usage) != 0 {
			t.Errorf("naming no user gave %+v", userless)
		}
		day := s.Usage[0].Day
		anas := memory.Usage{Day: day, Purpose: "extract", Owner: memory.Owner{User: "ana", Agent: "shared"}, Calls: 2, InputTokens: 200, CachedTokens: 80, OutputTokens: 20, Cost: 200}
		erased := memory.Usage{Day: day, Purpose: "extract", Calls: 1, InputTokens: 100, CachedTokens: 40, OutputTokens: 10, Cost: 100}
		must(e.For(memory.Scope{User: "bo"}).DeleteAll(ctx, memory.DeleteAllRequest{}))
		if whole := must(all.Stats(ctx)).Usage; !slices.Equal(s.Usage, []memory.Usage{anas}) || !slices.Equal(whole, []memory.Usage{anas, erased}) {
			t.Errorf("ana used %+v, and the tenant %+v", s.Usage, whole)
		}
	})
}

func TestSilentFailuresAreLoud(t *testing.T) {
	facts := func(text, date string, source int) llmtest.Script {
		return func(c llmtest.Call) llmtest.Reply {
			return llmtest.Facts(llmtest.Fact{Text: text + strings.Repeat(".", c.N), Date: date, Sources: []int{source}})
		}
	}
	for warning, script := range map[string]llmtest.Script{
		"":                            facts("Keeps goats", "2020-01-01", 0),
		"keep yielding nothing: 1":    llmtest.Sequence(llmtest.Facts()),
		"5 of 5 facts say nothing":    facts("The user asked a question", "", 0),
		"carry the day of processing": facts("Sold the boat", time.Now().UTC().Format(time.DateOnly), 0),
		"were dropped":                facts("Keeps goats", "", 9),
		"failed: 5":                   llmtest.Say("No."),
		"cut off: 5":                  llmtest.Sequence(llmtest.Reply{Truncated: true, Text: `{"facts":[{"text":"Keeps goats","sources":[0]},`}),
	} {
		e := open(t, "", script)
		for i := range 5 {
			say(t, e, memory.Owner{User: "ana", Run: fmt.Sprint(i)}, "Something worth keeping", memory.WaitAlways)
		}
		s := must(e.For(memory.Scope{}).Stats(t.Context()))
		if got := strings.Join(s.Warnings, "\n"); !strings.Contains(got, warning) || warning == "" && got != "" {
			t.Errorf("want %q, got %q", warning, got)
		}
		if strings.Contains(warning, "yielding") && !reflect.DeepEqual(s.Extraction.BarrenOwners, []memory.Owner{{User: "ana"}}) {
			t.Errorf("barren: %v", s.Extraction.BarrenOwners)
		}
	}
}

func TestJobsThatNothingWorks(t *testing.T) {
	storetest.OnBoth(t, func(t *testing.T, location string) {
		e := open(t, location, llmtest.Echo)
		e.Queue.Timing.Quiet = -time.Hour
		say(t, e, memory.Owner{User: "ana"}, "I like figs", memory.WaitNever)
		if s := must(e.For(memory.Scope{User: "ana"}).Stats(t.Context())); s.Queue.Pending != 1 || !strings.Contains(fmt.Sprint(s.Warnings), "nothing is working them") {
			t.Errorf("got %+v, %q", s.Queue, s.Warnings)
		}
	})
}

func TestProbeFindsAPlantedLeak(t *testing.T) {
	e := open(t, "", llmtest.Echo)
	for _, user := range []string{"ana", "bo"} {
		say(t, e, memory.Owner{User: user, Agent: "shared"}, "I work at Tern Labs", memory.WaitAlways)
	}
	if sound := must(e.Stats.Probe(t.Context(), memory.Scope{})); sound.Checks != 16 || len(sound.Leaks) != 0 {
		t.Errorf("got %+v", sound)
	}
	for who, widen := range map[string]func(*memory.Scope){
		"another user":   func(s *memory.Scope) { s.User = memory.Any },
		"another tenant": func(s *memory.Scope) { s.Tenant = "" },
	} {
		leaky := *e.Stats
		leaky.For = func(scope memory.Scope) memory.Service {
			widen(&scope)
			return e.For(scope)
		}
		s := must(leaky.Stats(t.Context(), memory.Scope{}))
		leaks := slices.DeleteFunc(s.Isolation.Leaks, func(leak string) bool { return !strings.HasSuffix(leak, who) })
		if len(leaks) != 4 || !strings.Contains(s.Warnings[0], "ISOLATION IS BROKEN") {
			t.Errorf("%s: %q, %q", who, leaks, s.Warnings)
		}
	}
}
