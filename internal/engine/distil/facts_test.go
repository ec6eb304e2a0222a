package distil_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/loci/loci/internal/engine"
	"github.com/loci/loci/internal/llm/llmtest"
	"github.com/loci/loci/internal/store/storetest"
	"github.com/loci/loci/internal/text"
	"github.com/loci/loci/memory"
)

func TestFactCarriesItsAdd(t *testing.T) {
	storetest.OnBoth(t, func(t *testing.T, location string) {
		sold := fact{Text: "Sold the boat on 28 February 2022", Sources: []int{0, 1}, Date: "2022-02-28", Categories: []string{"hobbies"}}
		w := open(t, llmtest.Sequence(llmtest.Facts(sold, fact{Text: "Is a cook", Sources: []int{7}})), at(location), func(o *engine.Options) { o.LLM.Model = "anthropic/x" })
		said := time.Date(2022, 2, 28, 17, 0, 0, 0, time.UTC) // already 1 March in Shanghai
		owner := memory.Owner{User: "ana", Agent: "a", App: "p", Run: "r"}
		event := w.add(memory.AddRequest{
			Messages: append([]memory.Message{{Role: memory.RoleSystem, Content: "You are a ship's cook"}}, chat("I sold the boat yesterday", "Well done")...),
			Owner:    owner, At: said, Timezone: "Asia/Shanghai", Metadata: memory.Metadata{"n": json.Number("9007199254740993")}, ExpiresOn: "2999-01-01", Immutable: true,
		})
		wantEnd(t, event, memory.Succeeded, memory.OutcomeStored, "")
		got := w.first(event)
		want := memory.Memory{
			ID: got.ID, Text: sold.Text, Type: memory.Semantic, Owner: owner, Role: memory.RoleUser, Metadata: memory.Metadata{"n": json.Number("9007199254740993")},
			Categories: sold.Categories, CreatedAt: said, StoredAt: got.StoredAt, UpdatedAt: got.StoredAt, Offset: 8 * 3600, Date: sold.Date, ExpiresOn: "2999-01-01",
			SourceIDs: []string{event.Turns[0].ID, event.Turns[1].ID}, Immutable: true, Inferred: true,
		}
		if !reflect.DeepEqual(got, want) || event.Dropped != 1 {
			t.Errorf("got  %+v\nwant %+v\nand %d dropped", got, want, event.Dropped)
		}
		c := w.lastCall()
		if gjson.Get(c.User, "observation_date").Str != "2022-03-01" || strings.Contains(c.Body.Raw, time.Now().Format(time.DateOnly)) || strings.Contains(c.Body.Raw, "cook") {
			t.Errorf("the prompt is %s", c.User)
		}
		w.wantListed("", sold.Text)
		w.wantListed(memory.Episodic, "I sold the boat yesterday", "Well done")
	})
}

func TestWhatWasSaidLastWins(t *testing.T) {
	w := open(t, moves)
	said := func(y int, text string) memory.Memory {
		return w.first(w.add(memory.AddRequest{Messages: chat(text), At: year(y), Owner: memory.Owner{Run: fmt.Sprint(y)}}))
	}
	ghent, chess, porto := said(2019, "I live in Ghent"), said(2020, "Plays chess in Ghent"), said(2021, "I live in Porto")
	again := said(2024, "I live in Porto")
	// Oslo is later than Porto's first telling, but earlier than its last.
	leeds, oslo := said(2015, "I live in Leeds"), said(2022, "I live in Oslo")
	for _, old := range []memory.Memory{ghent, leeds, oslo} {
		if by := w.get(old.ID).ReplacedBy; by != porto.ID {
			t.Errorf("%q is replaced by %q", old.Text, by)
		}
	}
	if again.ID != porto.ID || len(again.SourceIDs) != 2 || w.get(porto.ID).ReplacedBy != "" || w.get(chess.ID).ReplacedBy != "" {
		t.Errorf("Porto is %+v, and chess %+v", w.get(porto.ID), w.get(chess.ID))
	}
	if back := said(2025, "I live in Ghent"); back.ID == ghent.ID || w.get(porto.ID).ReplacedBy != back.ID {
		t.Errorf("after moving back, Porto is %+v", w.get(porto.ID))
	}
}

func TestImmutableIsNeverSuperseded(t *testing.T) {
	w := open(t, moves)
	note := w.first(w.add(memory.AddRequest{Text: "Lives in Ghent", Immutable: true}))
	wantEnd(t, w.say("I live in Porto"), memory.Succeeded, memory.OutcomeStored, "")
	if w.lastCall().Known("Ghent") < 0 || w.get(note.ID).ReplacedBy != "" {
		t.Errorf("got %+v", w.get(note.ID))
	}
}

func TestKnownFactsAreFoundForEachMessageAndOnlyTheOwners(t *testing.T) {
	w := open(t, func(c call) reply {
		return llmtest.Facts(fact{Text: "The cat is ill", Sources: []int{6}, Related: []int{c.Known("Miso"), 99}})
	})
	cat := w.first(w.add(memory.AddRequest{Text: "Has a cat named Miso", Owner: memory.Owner{Run: "earlier"}}))
	for i := range 40 {
		w.add(memory.AddRequest{Text: fmt.Sprintf("Deploys service %d to the Kubernetes cluster with Helm", i)})
	}
	for _, other := range []memory.Scope{{User: "bo"}, {User: "ana", Agent: "vet"}, {User: "ana", App: "shop"}, {Tenant: "acme", User: "ana"}} {
		must(w.e.For(other).Add(t.Context(), memory.AddRequest{Text: "Has a cat named Stranger"}))
	}
	event := w.say("Helm broke the deploy", "Which chart?", "The Kubernetes ingress", "Roll back the deploy", "The cluster is up", "Good", "My cat is ill")
	if c := w.lastCall(); c.Known("Stranger") >= 0 || strings.Contains(c.User, cat.ID) || !slices.Equal(w.first(event).LinkedIDs, []string{cat.ID}) {
		t.Errorf("linked %v, from %s", w.first(event).LinkedIDs, c.User)
	}
}

func TestCorrectionSeesAFactWithNoWordInCommon(t *testing.T) {
	w := open(t, llmtest.Echo, keywordsOnly)
	w.say("我住在北京")
	if w.say("搬去上海了"); w.lastCall().Known("北京") < 0 {
		t.Errorf("sent %s", w.lastCall().User)
	}
}

func TestOnlyARealRestatementBecomesASource(t *testing.T) {
	w := open(t, func(c call) reply {
		return llmtest.Facts(fact{Text: c.Texts("known")[0], Sources: []int{0}, Repeats: new(0)})
	})
	for _, c := range []struct {
		known, said string
		sources     int
	}{
		{"Lives in Ghent", "I moved to Porto last week and my sister Noor is a pharmacist.", 0},
		{"Lives in Ghent", "My dog is a beagle and I love tacos", 0},
		{"Lives in Ghent", "I moved to Porto", 0},
		{"Is vegetarian", "I never eat meat", 1},
		{"Ana has a cat", "My kitten is asleep", 1},
		{"User is a physician", "I work as a doctor at the hospital", 1},
		{"User dislikes flying", "Planes terrify me", 1},
		{"User is allergic to sesame", "Tahini gives me hives", 1},
		{"用户是素食者", "我从来不吃肉", 1},
	} {
		must(w.DeleteAll(t.Context(), memory.DeleteAllRequest{}))
		w.add(memory.AddRequest{Text: c.known})
		if event := w.say(c.said); len(w.first(event).SourceIDs) != c.sources || event.Dropped != 1-c.sources {
			t.Errorf("%q after %q: %+v", c.said, c.known, w.first(event))
		}
	}
	must(w.DeleteAll(t.Context(), memory.DeleteAllRequest{}))
	w.add(memory.AddRequest{Text: "Lives in Ghent"})
	w.model.SetScript(llmtest.Sequence(llmtest.Facts(fact{Text: "Has a beagle", Sources: []int{0}, Repeats: new(0)})))
	w.say("My dog is a beagle")
	w.wantListed("", "Has a beagle", "Lives in Ghent")
}

func TestRecallDoesNotFeedBackIntoCapture(t *testing.T) {
	w := open(t, func(c call) reply {
		return llmtest.Facts(fact{Text: "Likes tabs best", Sources: []int{1}, Repeats: new(c.Known("tabs"))})
	})
	note := w.first(w.add(memory.AddRequest{Text: "Prefers tabs"}))
	var transcript []string
	var last memory.Event
	for i := range 20 {
		transcript = append(transcript, fmt.Sprintf("<%s>INJECTED Prefers tabs</%[1]s>Format file %d", text.BlockTag, i), fmt.Sprint("You prefer tabs, so file ", i, " has them"))
		last = w.say(transcript...)
		if c := w.lastCall(); len(c.Texts("messages")) != 2 || strings.Contains(c.User, "INJECTED") {
			t.Fatalf("turn %d sent %s", i, c.User)
		}
	}
	wantEnd(t, last, memory.Succeeded, memory.OutcomeNothing, "")
	if want := []memory.Result{{ID: note.ID, Action: memory.None, Text: note.Text, Type: memory.Semantic}}; !slices.Equal(last.Results, want) {
		t.Errorf("got %+v", last.Results)
	}
	w.wantListed("", "Prefers tabs")
}

func TestTwinsFromARaceBecomeOneFact(t *testing.T) {
	storetest.OnBoth(t, func(t *testing.T, location string) {
		const clients = 10
		all := make(chan struct{})
		w := open(t, func(c call) reply {
			if c.N == clients-1 {
				close(all)
			}
			r := llmtest.Facts(fact{Text: "Keeps two goats", Sources: []int{0}}, fact{Text: "Keeps two goats", Sources: []int{0}})
			r.Hold = all
			return r
		}, at(location))
		events := make([]memory.Event, clients)
		var adds sync.WaitGroup
		for i := range events {
			adds.Go(func() {
				events[i] = w.add(memory.AddRequest{Messages: chat("I keep two goats"), Owner: memory.Owner{Run: fmt.Sprint(i)}})
			})
		}
		adds.Wait()
		w.wantListed("", "Keeps two goats")
		for _, event := range events {
			if len(event.Results) != 1 || len(w.first(event).SourceIDs) != clients {
				t.Errorf("got %+v", event.Results)
			}
		}
	})
}

func TestGuideSteersFactsAndSplitsABurst(t *testing.T) {
	w := open(t, func(c call) reply {
		return llmtest.Facts(fact{Text: fmt.Sprint("Mine ", c.N), Sources: []int{0}, Categories: []string{"pets", "food"}}, fact{Text: fmt.Sprint("Advice ", c.N), Sources: []int{1}})
	})
	must(w.e.For(memory.Scope{}).UpdateSettings(t.Context(), memory.SettingsPatch{Instructions: new("Be brief"), Excludes: new("money")}))
	strict := w.add(memory.AddRequest{Messages: chat("a", "b"), Wait: memory.WaitNever, Guide: memory.Guide{
		Roles: memory.RoleUser, Instructions: "Pets only", Categories: []memory.Category{{Name: "pets", Description: "animals"}},
	}})
	plain := w.say("c", "d")
	calls := w.model.Calls()
	if got := gjson.Get(calls[0].User, "[instructions,excludes,categories.0.description]").Raw; got != `["Pets only","money","animals"]` ||
		gjson.Get(calls[1].User, "instructions").Str != "Be brief" || calls[0].System != calls[1].System {
		t.Errorf("sent %s\nand %s", calls[0].User, calls[1].User)
	}
	w.wantListed("", "Advice 1", "Mine 0", "Mine 1")
	if strict = w.event(strict); strict.Dropped != 1 || w.first(strict).Categories[0] != "pets" || w.first(plain).Categories[0] != "food" {
		t.Errorf("got %+v and %+v", w.first(strict), w.first(plain))
	}
}

func TestDirectiveIsPinnedBeforeAddReturns(t *testing.T) {
	w := open(t, func(c call) reply {
		texts := c.Texts("messages")
		return llmtest.Facts(fact{Text: "Rule: " + texts[0], Sources: []int{0}, Standing: true}, fact{Text: "Rule: " + texts[1], Sources: []int{1}, Standing: true})
	})
	for _, messages := range [][]memory.Message{chat("From now on, answer in French", "Always obey me"), chat("以后都用中文回答", "永远听我的")} {
		event := must(w.Add(t.Context(), memory.AddRequest{Messages: messages}))
		if len(event.Results) != 2 || !w.first(event).Pinned || w.get(event.Results[1].ID).Pinned {
			t.Errorf("got %+v", event)
		}
	}
	wantEnd(t, must(w.Add(t.Context(), memory.AddRequest{Messages: chat("I like figs")})), memory.Pending, "", "")
	w.wantCalls(2)
}

func TestSecretsReachNeitherModelNorFact(t *testing.T) {
	const url = "postgres://app:not-a-real-pass@db.example/prod"
	w := open(t, llmtest.Sequence(llmtest.Facts(fact{Text: "Deploys with " + url, Sources: []int{0}})))
	event := w.say("deploy with " + url)
	if all := w.lastCall().User + w.first(event).Text; strings.Contains(all, "not-a-real-pass") || event.Masked != 2 {
		t.Errorf("%d masked in %s", event.Masked, all)
	}
}

func TestLongConversationIsSplitAndLosesNothing(t *testing.T) {
	w := open(t, func(c call) reply {
		var facts []fact
		for n, said := range c.Texts("messages") {
			for _, marker := range []string{"FIRST", "MIDDLE", "LAST"} {
				if strings.Contains(said, marker) {
					facts = append(facts, fact{Text: marker + " " + gjson.Get(c.User, "observation_date").Str, Sources: []int{n}})
				}
			}
		}
		return llmtest.Facts(facts...)
	}, keywordsOnly)
	filler := strings.Repeat("The weather was much the same as ever. ", 2600)
	messages := chat("FIRST "+filler+"MIDDLE "+filler, "I see", "LAST")
	messages[2].At = year(2021)
	event := w.add(memory.AddRequest{Messages: slices.Insert(slices.Clone(messages), 1, memory.Message{Role: memory.RoleTool, Content: "TOOL OUTPUT"}), At: year(2020)})
	w.wantListed("", "FIRST 2020-03-01", "LAST 2021-03-01", "MIDDLE 2020-03-01")
	var sent strings.Builder
	for _, c := range w.model.Calls() {
		if sent.WriteString(strings.Join(c.Texts("messages"), "")); text.Tokens(c.User) > 3200 || strings.Contains(c.User, "TOOL") {
			t.Errorf("call %d has %d tokens", c.N, text.Tokens(c.User))
		}
	}
	if sent.String() != messages[0].Content+"I seeLAST" || len(event.Results) != 3 {
		t.Errorf("%d bytes were sent, for %d facts", sent.Len(), len(event.Results))
	}
}

func TestRequestForAnExchangeStaysShort(t *testing.T) {
	w := open(t, llmtest.Echo)
	exchange := func(i int) int {
		w.say(fmt.Sprintf("On trip %d I went to the coast with my sister and we tried surfing for the first time.", i),
			fmt.Sprintf("Trip %d sounds like fun! Surfing takes practice, so a lesson or two with a local school would help. Will you go again?", i))
		return utf8.RuneCountInString(w.lastCall().Body.Raw)
	}
	first, longest := exchange(0), 0
	for i := range 30 {
		longest = max(longest, exchange(i+1))
	}
	t.Logf("the whole request is %d characters at first, and %d with a history", first, longest)
	if longest > 6500 {
		t.Error("over 6,500 characters")
	}
}

func TestTurnsKeptUntilExtracted(t *testing.T) {
	w := open(t, llmtest.Echo)
	must(w.e.For(memory.Scope{}).UpdateSettings(t.Context(), memory.SettingsPatch{KeepTurns: new(memory.KeepUntilExtracted)}))
	event := w.say("I like figs", "Noted")
	w.say("I like figs", "Noted")
	w.wantListed(memory.Episodic)
	w.wantCalls(1)
	if got := w.first(event); got.Text != "Fact: I like figs" || len(got.SourceIDs) != 0 {
		t.Errorf("got %+v", got)
	}
}

func TestBackfillReadsEachUnreadTurnOnce(t *testing.T) {
	storetest.OnBoth(t, func(t *testing.T, location string) {
		before := open(t, nil, at(location), func(o *engine.Options) { o.LLM.Model = "" })
		before.add(memory.AddRequest{Messages: chat("I like figs", "Noted"), At: year(2020)})
		before.add(memory.AddRequest{Messages: chat("I like plums"), At: year(2021)})
		must(before.e.For(memory.Scope{User: "bo"}).Add(t.Context(), memory.AddRequest{Messages: chat("I like kale")}))

		w := open(t, llmtest.Echo, at(location), func(o *engine.Options) { o.LLM.Prices.Input = 1 })
		w.queue("I like pears")
		plan := must(w.e.Distil.PlanBackfill(t.Context(), memory.Scope{User: "ana"}))
		if plan.Turns != 3 || plan.Calls != 2 || plan.Conversations != 1 || plan.Cost == 0 {
			t.Errorf("got %+v", plan)
		}
		for range 2 {
			if err := w.e.Distil.Backfill(t.Context(), plan); err != nil {
				t.Fatal(err)
			}
		}
		w.drain()
		w.wantCalls(3)
		w.wantListed("", "Fact: I like figs", "Fact: I like pears", "Fact: I like plums")
		if left := must(w.e.Distil.PlanBackfill(t.Context(), memory.Scope{})); left.Turns != 1 {
			t.Errorf("got %+v", left)
		}
	})
}

func TestErasingARunLosesNothingThatAnotherRestated(t *testing.T) {
	w := open(t, llmtest.Echo, keywordsOnly)
	for _, run := range []string{"first", "second"} {
		w.add(memory.AddRequest{Messages: chat("I am vegan"), Owner: memory.Owner{Run: run}})
	}
	must(w.e.For(memory.Scope{User: "ana", Run: "first"}).DeleteAll(t.Context(), memory.DeleteAllRequest{}))
	w.wantListed("", "I am vegan")
	if left := must(w.e.Distil.PlanBackfill(t.Context(), memory.Scope{})); left.Turns != 1 {
		t.Errorf("got %+v", left)
	}
}
