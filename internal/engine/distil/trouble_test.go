package distil_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/loci/loci/internal/engine"
	"github.com/loci/loci/internal/llm/llmtest"
	"github.com/loci/loci/internal/store/storetest"
	"github.com/loci/loci/memory"
)

func TestBurstCostsOneCall(t *testing.T) {
	w := open(t, llmtest.Echo)
	var events []memory.Event
	for i := range 10 {
		events = append(events, w.add(memory.AddRequest{Messages: chat(fmt.Sprint("I own goat ", i), "Nice"), Metadata: memory.Metadata{"goat": fmt.Sprint(i)}, Wait: memory.WaitNever}))
	}
	go w.e.Work(t.Context())
	eventually(t, func() bool { return len(w.jobs()) == 0 })
	w.wantCalls(1)
	for i, event := range events {
		event = w.event(event)
		if got := w.first(event); len(event.Results) != 1 || got.Text != fmt.Sprint("Fact: I own goat ", i) || got.Metadata["goat"] != fmt.Sprint(i) {
			t.Errorf("add %d gave %+v", i, got)
		}
	}
}

func TestHangingModelHoldsNobodyUp(t *testing.T) {
	release := make(chan struct{})
	w := open(t, func(c call) reply { r := llmtest.Echo(c); r.Hold = release; return r })
	w.e.Queue.Timing.Quiet = 0
	go w.e.Work(t.Context())
	first := must(w.Add(t.Context(), memory.AddRequest{Messages: chat("I am allergic to sesame")}))
	eventually(t, func() bool { return len(w.model.Calls()) == 1 })
	wantEnd(t, w.event(first), memory.Running, "", "")
	second := must(w.Add(t.Context(), memory.AddRequest{Messages: chat("My sister lives in Lund")}))
	w.add(memory.AddRequest{Messages: chat("A raw turn", "and its reply"), Raw: true})
	if hits := must(w.Search(t.Context(), memory.SearchRequest{Query: "Where does my sister live?"})).Hits; len(hits) == 0 || hits[0].ID != second.Turns[0].ID {
		t.Errorf("found %+v", hits)
	}
	close(release)
	eventually(t, func() bool { return len(w.jobs()) == 0 })
	w.wantListed(memory.Semantic, "Fact: I am allergic to sesame", "Fact: My sister lives in Lund")
}

func TestEachEndIsToldApart(t *testing.T) {
	good := llmtest.Facts(fact{Text: "Is allergic to sesame", Sources: []int{0}})
	for name, c := range map[string]struct {
		replies []reply
		status  memory.Status
		outcome memory.Outcome
		cause   string
		calls   int
	}{
		"nothing":         {[]reply{llmtest.Facts()}, memory.Succeeded, memory.OutcomeNothing, "", 1},
		"chatter":         {[]reply{{Text: "<think>{a}</think> Sure:\n```json\n" + good.Text + "\n```\nBye"}}, memory.Succeeded, memory.OutcomeStored, "", 1},
		"unreadable once": {[]reply{{Text: ""}, good}, memory.Succeeded, memory.OutcomeStored, "", 2},
		"refusal":         {[]reply{{Text: "I cannot help."}}, memory.Failed, memory.OutcomeFailed, "not the JSON", 3},
		"short outage":    {[]reply{{Status: 503}, {Status: 429}, good}, memory.Succeeded, memory.OutcomeStored, "", 3},
		"endless outage":  {[]reply{{Status: 500, Text: "on fire"}}, memory.Failed, memory.OutcomeFailed, "on fire", 30},
		"wrong key":       {[]reply{{Status: 401, Text: "bad key"}}, memory.Failed, memory.OutcomeFailed, "bad key", 1},
		"rate limit":      {[]reply{{Status: 429, Text: "slow down", Header: http.Header{"Retry-After": {"600"}}}}, memory.Pending, "", "slow down", 1},
	} {
		t.Run(name, func(t *testing.T) {
			w := open(t, llmtest.Sequence(c.replies...), keywordsOnly)
			event := w.queue("I am allergic to sesame")
			if err := w.e.Queue.Drain(t.Context(), memory.Scope{}, 5*time.Minute, nil); err != nil {
				t.Fatal(err)
			}
			w.drain() // neither a failed job nor the provider's pause is tried again
			wantEnd(t, w.event(event), c.status, c.outcome, c.cause)
			w.wantCalls(c.calls)
			if c.status != memory.Failed {
				return
			}
			w.wantListed("", "I am allergic to sesame")
			w.model.SetScript(llmtest.Echo)
			must(w.RetryJobs(t.Context()))
			wantEnd(t, w.event(event), memory.Pending, "", "")
			w.drain()
			wantEnd(t, w.event(event), memory.Succeeded, memory.OutcomeStored, "")
		})
	}
}

func TestOneBadAddDoesNotFailItsBurst(t *testing.T) {
	for _, bad := range []reply{{Text: "No."}, {Status: 400, Text: "content filter"}} {
		w := open(t, func(c call) reply {
			if slices.Contains(c.Texts("messages"), "poison") {
				return bad
			}
			return llmtest.Echo(c)
		}, keywordsOnly)
		w.queue("figs")
		poison := w.queue("poison")
		w.say("plums")
		w.wantListed("", "Fact: figs", "Fact: plums", "poison")
		if jobs := w.jobs(); len(jobs) != 1 || jobs[0].ID != poison.ID || jobs[0].Status != memory.Failed {
			t.Errorf("got %+v", jobs)
		}
	}
}

func TestCutOffReplyKeepsItsWholeFactsAndTheUnreadTurns(t *testing.T) {
	w := open(t, llmtest.Sequence(reply{Truncated: true, Text: `{"facts":[{"text":"Fact: figs","sources":[0]},{"text":"Fact: plums","sources":[2]},{"text":"Fact: pe`}))
	must(w.e.For(memory.Scope{}).UpdateSettings(t.Context(), memory.SettingsPatch{KeepTurns: new(memory.KeepUntilExtracted)}))
	wantEnd(t, w.say("figs", "ok", "plums", "fine", "pears"), memory.Succeeded, memory.OutcomeIncomplete, "")
	w.wantListed(memory.Episodic, "fine", "pears", "plums")

	w.model.SetScript(llmtest.Echo)
	if err := w.e.Distil.Backfill(t.Context(), must(w.e.Distil.PlanBackfill(t.Context(), memory.Scope{}))); err != nil {
		t.Fatal(err)
	}
	w.drain()
	w.wantListed("", "Fact: figs", "Fact: pears", "Fact: plums")
}

func TestSmallContextGetsSmallerRounds(t *testing.T) {
	w := open(t, func(c call) reply {
		if len(c.User) > 2500 {
			return reply{Status: 400, Text: "the request exceeds the available context size"}
		}
		return llmtest.Echo(c)
	}, keywordsOnly)
	var texts []string
	for i := range 60 {
		texts = append(texts, fmt.Sprint(i, strings.Repeat(" and so on", 8)))
	}
	if event := w.say(texts...); len(event.Results) != 30 {
		t.Errorf("%d facts: %s", len(event.Results), event.Error)
	}
}

func TestOutageMidwayRepeatsNoFinishedRound(t *testing.T) {
	w := open(t, func(c call) reply {
		if c.N == 1 {
			return reply{Status: 502}
		}
		return llmtest.Echo(c)
	})
	messages := []memory.Message{{Content: "figs", At: year(2020)}, {Content: "plums", At: year(2021)}}
	if event := w.add(memory.AddRequest{Messages: messages}); len(event.Results) != 2 || event.Error != "" {
		t.Errorf("got %+v", event)
	}
	w.wantCalls(3)
}

func TestDailyCapPostponesAndLosesNothing(t *testing.T) {
	storetest.OnBoth(t, func(t *testing.T, location string) {
		w := open(t, llmtest.Echo, at(location), func(o *engine.Options) { o.LLM.DailyTokens = 10 })
		w.say("figs")
		// Erasing the owner does not give the allowance back.
		must(w.DeleteAll(t.Context(), memory.DeleteAllRequest{}))
		event := w.say("plums")
		wantEnd(t, event, memory.Pending, "", "daily cap")
		other := must(w.e.For(memory.Scope{Tenant: "acme", User: "ana"}).Add(t.Context(), memory.AddRequest{Messages: chat("kale"), Wait: memory.WaitAlways}))
		wantEnd(t, other, memory.Succeeded, memory.OutcomeStored, "")
		w.wantCalls(2)

		open(t, llmtest.Echo, at(location)).drain()
		wantEnd(t, w.event(event), memory.Succeeded, memory.OutcomeStored, "")
	})
}

// during runs change in the middle of the next model call.
func (w *world) during(script llmtest.Script, change func()) {
	n := len(w.model.Calls())
	w.model.SetScript(func(c call) reply {
		if c.N == n {
			change()
		}
		return script(c)
	})
	w.drain()
}

func TestChangesDuringTheCallHold(t *testing.T) {
	storetest.OnBoth(t, func(t *testing.T, location string) {
		w, ctx := open(t, nil, at(location)), t.Context()
		forget := func(id string) { must(w.Delete(ctx, id, memory.DeleteOptions{})) }
		reset := func() { must(w.DeleteAll(ctx, memory.DeleteAllRequest{})) }

		w.queue("figs")
		w.during(llmtest.Echo, func() {
			reset()
			w.add(memory.AddRequest{Text: "a new start"})
		})
		w.wantListed("", "a new start")

		reset()
		event := w.queue("figs", "ok", "plums", "fine", "pears")
		w.during(llmtest.Echo, func() {
			forget(event.Turns[0].ID)
			must(w.Update(ctx, event.Turns[2].ID, memory.Patch{Text: new("kale")}))
		})
		w.wantListed("", "Fact: kale", "Fact: pears")

		reset()
		ghent := w.first(w.add(memory.AddRequest{Text: "Lives in Ghent"}))
		w.queue("I live in Porto")
		w.during(moves, func() { must(w.Update(ctx, ghent.ID, memory.Patch{Text: new("Was born in Ghent")})) })
		if got := w.get(ghent.ID); got.ReplacedBy != "" {
			t.Errorf("an edited fact was superseded for what it used to say: %+v", got)
		}

		reset()
		ghent = w.first(w.add(memory.AddRequest{Text: "Lives in Ghent"}))
		w.queue("I live in Ghent")
		w.during(moves, func() { forget(ghent.ID) })
		w.wantListed(memory.Semantic)
	})
}

func TestTurnOfAForgottenFactReachesNoLaterPrompt(t *testing.T) {
	w := open(t, llmtest.Sequence(llmtest.Facts(fact{Text: "Has asthma", Sources: []int{0}}, fact{Text: "Likes figs", Sources: []int{0}}), llmtest.Facts()))
	event := w.say("I have asthma and like figs", "Noted")
	must(w.Delete(t.Context(), event.Results[0].ID, memory.DeleteOptions{}))
	w.say("I have asthma and like figs", "Noted", "Any fig recipes?")
	if c := w.lastCall(); strings.Contains(c.User, "asthma") || !slices.Equal(c.Texts("earlier"), []string{"Noted"}) || c.Known("figs") < 0 {
		t.Errorf("sent %s", c.User)
	}
}
