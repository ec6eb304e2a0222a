package recall_test

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/loci/loci/internal/engine/recall"
	"github.com/loci/loci/internal/index"
	"github.com/loci/loci/internal/locitest"
	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/internal/store"
	"github.com/loci/loci/memory"
)

func TestMeaningAndKeywordsEachBringAMemoryIn(t *testing.T) {
	f := open(t)
	all := background()
	for i := range 300 {
		all = append(all, note(fmt.Sprintf("Build fails with QX-%d in pkg/mod%d.go", 1000+i, i)))
	}
	f.put(append(all, notes("Build fails with QX-7713 in pkg/auth.go", "我每周六在杭州学习书法", "妹は札幌で看護師をしている")...)...)

	f.wantFirst("what kind of dog do I own?", "beagle")
	f.wantFirst("QX-7713", "QX-7713")
	f.wantFirst("what's in pkg/auth.go?", "QX-7713")
	f.wantFirst("札幌", "札幌")
	for _, query := range []string{`C++ "unclosed`, "?", "\xff\x00", "' OR 1=1 --", strings.Repeat("build mod7 ", 20_000)} {
		f.ask(query)
	}
	if hits := f.ask("书法"); len(hits) != 1 || position(hits, "书法") != 0 {
		t.Errorf("an English model's vectors brought in %q", texts(hits))
	}
}

func TestThreshold(t *testing.T) {
	for name, f := range map[string]fixture{"with vectors": open(t), "keywords alone": openWithoutModel(t)} {
		f.put(background()...)
		count := func(query string, threshold float64) int {
			return len(f.search(ana, memory.SearchRequest{Query: query, Threshold: &threshold}))
		}
		for _, vague := range []string{"what do you know about me?", "What do you remember about the user?", "你都知道我的什么事"} {
			if count(vague, memory.DefaultThreshold) != 6 || count(vague, 0.3) != 6 {
				t.Errorf("%s: %q does not find everything", name, vague)
			}
		}
		if off, strict := count("orbital mechanics", 0), count("orbital mechanics", 0.5); off != 6 || strict != 0 {
			t.Errorf("%s: an unrelated query finds %d with no threshold and %d with a strict one", name, off, strict)
		}
		if n := count("Biscuit", 0.9); n != 1 {
			t.Errorf("%s: a keyword finds %d at a strict threshold", name, n)
		}
	}
}

func TestScoreTellsWhenToSpeak(t *testing.T) {
	f := open(t)
	f.put(background()...)
	if hit := f.wantFirst("what is my beagle called?", "Biscuit"); hit.Score < recall.SpeakScore {
		t.Errorf("an answer scores %.2f", hit.Score)
	}
	for _, idle := range []string{"carry on please", "how do I rebase a branch?", "谢谢"} {
		if hits := f.ask(idle); len(hits) > 0 && hits[0].Score >= recall.SpeakScore {
			t.Errorf("%q: %q scores %.2f", idle, hits[0].Text, hits[0].Score)
		}
	}
}

func TestScoresDoNotFallAsAStoreGrows(t *testing.T) {
	const query = "write a migration that adds an index"
	f := open(t)
	f.put(append(background(), note("Database migrations live in db/migrations"))...)
	small := f.wantFirst(query, "migrations").Score
	var filler []*record.Record
	for i := range 2000 {
		filler = append(filler, note(fmt.Sprint("第", i, "条记录"))) // unread by the model, so quick to store
	}
	f.put(filler...)
	if large := f.wantFirst(query, "migrations").Score; small < recall.SpeakScore || large < 0.9*small {
		t.Errorf("it scores %.2f in a small store and %.2f in a large one", small, large)
	}
}

func TestWhatHoldsNowComesFirstWhenAskedFor(t *testing.T) {
	f := open(t)
	f.put(append(background(), turn("2021-01-01", "user: My phone is a Pixel"), turn("2024-06-01", "user: My phone is a Fairphone"))...)
	f.wantFirst("what is my current phone?", "Fairphone")
}

func TestALongTurnIsFoundByItsEnd(t *testing.T) {
	f := open(t)
	f.put(append(chat(), turn("2023-09-01", "Ana: "+strings.Repeat("The committee met and talked about the budget. ", 40)+
		"\n\nAfterwards my sailing boat sank in the harbour."))...)
	f.wantFirst("what happened to the yacht?", "sailing boat")
}

func TestAProcedureIsFoundByAnErrorInItsMiddle(t *testing.T) {
	f := open(t)
	for run := range 8 {
		steps := strings.Repeat(fmt.Sprintf("Looked up flight %d and its seats.\n\n", run), 40)
		middle := "Paid with the gift card, whose balance was enough."
		if run == 3 {
			steps, middle = strings.Repeat("Changed the address of the passenger.\n\n", 40), "Error: gift card balance is not enough"
		}
		r := note(steps + middle + "\n\n" + steps)
		r.Type = memory.Procedural
		f.put(r)
	}
	f.wantFirst("Error: gift card balance is not enough", "Error:")
}

func TestNotesAndTurnsCompareByHowTheyMatch(t *testing.T) {
	f := open(t)
	said := turn("2024-01-01", "user: My beagle is called Pip")
	f.put(slices.Concat(notes("Lives in Porto", "Her brother Rui is a dentist"), []*record.Record{said, fact("Has a beagle, Pip", said)},
		turns("2024-02-01", "user: I went skiing in Andorra", "assistant: That sounds like fun.", "user: I need a new sofa"))...)
	f.wantFirst("does she have a dog?", "Pip")
	f.wantFirst("any winter sports?", "skiing")
	f.wantFirst("does she have siblings?", "brother")
	f.wantFirst("which city is home?", "Porto")
}

func chat() []*record.Record {
	return slices.Concat(
		turns("2023-05-08", "Ana: Hi Bo! I adopted a kitten yesterday.", "Bo: Lovely! What did you name her?", "Ana: Miso.",
			"Bo: I went hiking in the Alps.", "Ana: Sounds tiring."),
		turns("2023-08-20", "Bo: I baked rye bread this morning.", "Ana: I went hiking in Madeira.", "Bo: Nice one."),
	)
}

func TestConversationSignals(t *testing.T) {
	labelled := chat()
	for _, r := range labelled {
		if r.Name == "Bo" {
			r.Role = memory.RoleAssistant
		}
		r.Text, r.Name = r.Name+": "+r.Text, ""
	}
	for _, records := range [][]*record.Record{chat(), labelled} {
		f := open(t)
		f.put(records...)
		f.wantFirst("Where did Ana go hiking?", "Madeira")
		f.wantFirst("Where did Bo go hiking?", "Alps")
		f.wantFirst("What did Bo do on 20 August 2023?", "rye bread")
		f.wantFirst("Where did someone go hiking in May?", "Alps")
		if at := position(f.ask("What did Ana name her kitten?"), "Miso"); at < 0 || at > 1 {
			t.Errorf("the answer to a question is at %d", at)
		}
		hits := f.search(ana, memory.SearchRequest{Query: "what did Bo do yesterday?", Now: day("2023-08-21").Add(time.Hour)})
		if position(hits, "rye bread") != 0 {
			t.Errorf("yesterday: %q", texts(hits))
		}
	}
}

func TestTheAssistantIsFoundWhenAskedFor(t *testing.T) {
	f := open(t)
	f.put(turns("2024-03-02", "user: I moved to Porto last week",
		"assistant: Congratulations on moving to Porto last week! It is a lovely city to move to, with a river, steep streets and fine old bridges.",
		"user: I need a restaurant for Saturday",
		"assistant: For a restaurant on Saturday try Casa Marela by the river, which has grilled fish, quiet tables and is easy to book.")...)
	f.wantFirst("where did I move?", "I moved")
	f.wantFirst("which restaurant did you recommend?", "Casa Marela")
}

func TestAFactAndItsTurnTakeOneSlot(t *testing.T) {
	f := open(t)
	said := turn("2024-02-01", "user: yep, that one. Also my locker code is Tangerine and I keep forgetting it")
	drawn := fact("Chose the annual gym membership", said)
	f.put(append(background(), said, drawn)...)

	for query, want := range map[string][2]*record.Record{"gym membership": {drawn, said}, "locker code": {said, drawn}} {
		hits := f.search(ana, memory.SearchRequest{Query: query, Threshold: new(0.0)})
		if len(hits) != 7 || hits[0].ID != want[0].ID || !slices.Equal(hits[0].PairedIDs, []string{want[1].ID}) {
			t.Errorf("%q: %q, paired with %v", query, texts(hits), hits[0].PairedIDs)
		}
	}
}

func TestSuperseding(t *testing.T) {
	f := open(t)
	old, newer := turn("2021-02-01", "user: I live in Ghent, and I am allergic to sesame"), turn("2023-05-22", "user: I moved to Porto")
	ghent, sesame, porto := fact("Lives in Ghent", old), fact("Is allergic to sesame", old), fact("Moved to Porto", newer)
	ghent.ReplacedBy = porto.ID
	f.put(append(background(), old, ghent, sesame, newer, porto)...)

	for _, query := range []string{"where do I live?", "I live in Ghent"} {
		if hits := f.ask(query); hits[0].ID != porto.ID || position(hits, "Ghent") < 1 {
			t.Errorf("%q: %q", query, texts(hits))
		}
	}
	f.wantFirst("what am I allergic to?", "Is allergic")
	if hits := f.search(ana, memory.SearchRequest{Query: "where do I live?", LatestOnly: true}); position(hits, "Ghent") >= 0 || position(hits, "Porto") < 0 {
		t.Errorf("latest only: %q", texts(hits))
	}
	for date, want := range map[string][2]string{"2022-01-01": {"Ghent", "Porto"}, "2023-12-01": {"Porto", "Ghent"}} {
		if hits := f.search(ana, memory.SearchRequest{Query: "where do I live?", AsOf: day(date)}); position(hits, want[0]) != 0 || position(hits, want[1]) >= 0 {
			t.Errorf("as of %s: %q", date, texts(hits))
		}
	}
}

func TestAChainOfSuccessorsIsInOrder(t *testing.T) {
	f := openWithoutModel(t)
	chain := notes("The deploy target is Heroku", "Deploys now go to Fly", "Switched to Render")
	chain[0].ReplacedBy, chain[1].ReplacedBy = chain[1].ID, chain[2].ID
	f.put(chain...)
	if got := texts(f.ask("Heroku target")); !slices.Equal(got, []string{chain[2].Text, chain[1].Text, chain[0].Text}) {
		t.Errorf("got %q", got)
	}
}

func TestLongTexts(t *testing.T) {
	f := open(t)
	var run strings.Builder
	for step := range 150 {
		fmt.Fprintf(&run, "%d. **Agent Action**: deploy service %d\n   **Action Result**: the deploy of service %d went to the cluster\n\n", step, step, step)
		if step == 80 {
			run.WriteString("kubectl rollout --drain=45s failed with ECONNRESET\n\n")
		}
	}
	procedure := note(run.String())
	procedure.Type = memory.Procedural
	essay := note(strings.Repeat("The committee met and talked about the budget. ", 60) + "Afterwards my sailing boat sank in the harbour.")
	f.put(append(background(), procedure, essay, note("We deploy on Tuesdays"))...)

	for _, query := range []string{"--drain=45s", "ECONNRESET"} {
		if hit := f.wantFirst(query, "Agent Action"); !strings.Contains(hit.Passage, query) || len(hit.Passage) > 1000 {
			t.Errorf("%q: the passage is %q", query, hit.Passage)
		}
	}
	if hit := f.wantFirst("what happened to my yacht?", "committee"); !strings.Contains(hit.Passage, "sailing boat") {
		t.Errorf("the passage is %q", hit.Passage)
	}
	if hit := f.wantFirst("when do we deploy?", "Tuesdays"); hit.Passage != "" {
		t.Errorf("a short text has the passage %q", hit.Passage)
	}
}

func TestTheFilterComesBeforeTheCut(t *testing.T) {
	f := openWithoutModel(t)
	var all []*record.Record
	for i := range 600 {
		all = append(all, note(fmt.Sprint("tea tea ", i)))
	}
	inRun, tagged := note("a long note that mentions tea only in passing"), note("another long note that mentions tea in passing")
	inRun.Run, tagged.Metadata = "r1", memory.Metadata{"priority": 3}
	f.put(append(all, inRun, tagged)...)
	for want, filter := range map[*record.Record]memory.Filter{inRun: {"run_id": "r1"}, tagged: {"priority": memory.Filter{"gte": 3}}} {
		if hits := f.search(ana, memory.SearchRequest{Query: "tea", Filter: filter}); len(hits) != 1 || hits[0].ID != want.ID {
			t.Errorf("%v: %q", filter, texts(hits))
		}
	}
	if hits := f.search(ana, memory.SearchRequest{Query: "tea", Limit: 1000}); len(hits) != 602 {
		t.Errorf("a deep search finds %d", len(hits))
	}
}

func TestOwners(t *testing.T) {
	f := open(t)
	f.put(background()...)
	before := f.ask("tea")
	for _, owner := range []memory.Owner{{User: "bo", Agent: "bot"}, {Agent: "bot"}, {App: "shop", Agent: "bot"}} {
		r := note("Tea for " + record.Partition(owner))
		r.Owner = owner
		f.put(r)
	}
	if after := f.ask("tea"); !reflect.DeepEqual(before, after) {
		t.Errorf("others' words changed ana's results: %v, then %v", before, after)
	}
	for _, c := range []struct {
		filter  memory.Filter
		want    int
		noticed bool
	}{
		{memory.Filter{"agent_id": "bot"}, 2, true},
		{memory.Filter{"app_id": "shop"}, 1, false},
		{memory.Filter{"OR": []any{memory.Filter{"user_id": "ana"}, memory.Filter{"agent_id": "bot"}}}, 3, true},
		{memory.Filter{"user_id": "*"}, 2, false},
		{memory.Filter{"user_id": "nobody"}, 0, false},
	} {
		results := locitest.Must(f.For(memory.Scope{}).Search(t.Context(), memory.SearchRequest{Query: "tea", Filter: c.filter, Threshold: new(0.9)}))
		if len(results.Hits) != c.want || slices.Contains(results.Notices, recall.LeftOutNotice) != c.noticed {
			t.Errorf("%v: %q, %q", c.filter, texts(results.Hits), results.Notices)
		}
	}
}

func TestWhatIsHiddenLendsNothing(t *testing.T) {
	scores := func(hide func(fixture, *record.Record)) (all []float64) {
		f, records := open(t), chat()
		if hide == nil {
			f.put(slices.Delete(records, 1, 2)...)
		} else {
			f.put(records...)
			f.ask("kitten")
			hide(f, records[1])
		}
		for _, hit := range f.ask("What did Ana name her kitten?") {
			all = append(all, hit.Score)
		}
		return all
	}
	want := scores(nil)
	deleted := scores(func(f fixture, r *record.Record) { f.remove(r) })
	withheld := scores(func(f fixture, r *record.Record) {
		r.Withheld = true
		f.change(r.Owner, func(p *store.Partition) error { return p.Put(r) })
	})
	if !slices.Equal(deleted, want) || !slices.Equal(withheld, want) {
		t.Errorf("never stored %v, deleted %v, withheld %v", want, deleted, withheld)
	}
}

func TestAMemoryWithoutAVectorIsFoundByKeywords(t *testing.T) {
	f := open(t)
	f.put(background()...)
	late := note("The spare key is under the flowerpot")
	f.check(index.Prepare(t.Context(), nil, []*record.Record{late}))
	f.change(late.Owner, func(p *store.Partition) error { return p.Put(late) })
	if hit := f.wantFirst("where is the spare key?", "flowerpot"); hit.Score < recall.SpeakScore {
		t.Errorf("it scores %.2f", hit.Score)
	}
}

func TestExplainAccountsForTheOrder(t *testing.T) {
	f := open(t)
	f.put(append(chat(), background()...)...)
	for _, rerank := range []bool{false, true} {
		last := math.Inf(1)
		hits := f.search(ana, memory.SearchRequest{Query: "Does Ana have any pets?", Explain: true, Rerank: rerank})
		for _, hit := range hits {
			var sum float64
			var names []string
			for _, s := range hit.Signals {
				sum, names = sum+s.Value*s.Weight, append(names, s.Name)
			}
			if sum > last+0.01 || slices.Contains(names, "rerank") != rerank || hit.Type == memory.Semantic && slices.Contains(names, "session_meaning") {
				t.Errorf("%q sums to %.2f after %.2f, from %q", hit.Text, sum, last, names)
			}
			last = sum
		}
		if at := position(hits, "kitten"); at < 0 || at > 1 {
			t.Errorf("rerank %v: %q", rerank, texts(hits))
		}
	}
}

func TestBadSearches(t *testing.T) {
	f := openWithoutModel(t)
	for want, req := range map[string]memory.SearchRequest{
		"empty":     {Query: " \n"},
		"results":   {Query: "x", Limit: memory.MaxResults + 1},
		"threshold": {Query: "x", Threshold: new(math.NaN())},
		"timezone":  {Query: "x", Timezone: "Mars/Olympus"},
		"nearly":    {Query: "x", Filter: memory.Filter{"priority": memory.Filter{"nearly": 3}}},
		"limit":     {Query: strings.Repeat("x", memory.MaxQueryBytes+1)},
	} {
		_, err := f.For(ana).Search(t.Context(), req)
		if !errors.Is(err, memory.ErrInvalid) && !errors.Is(err, memory.ErrTooLarge) || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error with %q, got %v", want, err)
		}
	}
	if _, err := f.For(memory.Scope{}).Search(t.Context(), memory.SearchRequest{Query: "x"}); !errors.Is(err, memory.ErrNoOwner) {
		t.Errorf("with no owner: %v", err)
	}
}

func TestGather(t *testing.T) {
	f := openWithoutModel(t)
	records, pin, other := chat(), note("Always answer in French"), turn("2020-01-01", "Cy: unrelated")
	pin.Pinned, other.Run = true, "elsewhere"
	f.put(slices.Insert(records, 6, pin, other)...)
	got := locitest.Must(f.Recall.Gather(t.Context(), ana, recall.GatherRequest{SearchRequest: memory.SearchRequest{Query: "Madeira"}, Recent: 2}))
	hit := got.Hits[0]
	summary := []string{hit.Before.Text, hit.Text, hit.After.Text}
	for _, r := range slices.Concat(got.Pins, got.Recent) {
		summary = append(summary, r.Text)
	}
	want := []string{"I baked rye bread this morning.", "I went hiking in Madeira.", "Nice one.", pin.Text, "Nice one.", "I went hiking in Madeira."}
	if !slices.Equal(summary, want) {
		t.Errorf("got %q", summary)
	}
}
