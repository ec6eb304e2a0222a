package recall_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/loci/loci/internal/locitest"
	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/memory"
)

func TestPagesHoldEveryMemoryOnceNewestFirst(t *testing.T) {
	f, random := openWithoutModel(t), rand.New(rand.NewPCG(1, 2))
	for round := range 3 {
		for _, user := range []string{"ana", "bo"} {
			var batch []*record.Record
			for i := range 130 {
				r := note(fmt.Sprint(user, round, i))
				r.User, r.CreatedAt = user, r.CreatedAt.Add(time.Duration(random.IntN(20))*time.Hour)
				batch = append(batch, r)
			}
			f.put(batch...)
		}
		for user, want := range map[string]int{"ana": 130 * (round + 1), memory.Any: 260 * (round + 1)} {
			var all []memory.Memory
			seen := map[string]bool{}
			for n := 1; n <= want/37+2; n++ {
				page := locitest.Must(f.For(memory.Scope{User: user}).List(t.Context(), memory.ListRequest{Paging: memory.Paging{Page: n, PageSize: 37}}))
				if all = append(all, page.Memories...); page.Count != want {
					t.Fatalf("%s: page %d counts %d, not %d", user, n, page.Count, want)
				}
			}
			for _, m := range all {
				seen[m.ID] = true
			}
			if len(all) != want || len(seen) != want || !slices.IsSortedFunc(all, func(a, b memory.Memory) int { return b.CreatedAt.Compare(a.CreatedAt) }) {
				t.Fatalf("%s: %d listed, %d distinct, of %d; or out of order", user, len(all), len(seen), want)
			}
		}
	}
}

func TestWhatAListingShows(t *testing.T) {
	f := openWithoutModel(t)
	said, old, expired, withheld := turn("2024-01-01", "user: turn"), note("old"), note("expired"), turn("2024-01-01", "user: withheld")
	drawn := fact("fact", said)
	old.ReplacedBy, expired.ExpiresOn, withheld.Withheld = drawn.ID, "2020-01-01", true
	f.put(said, old, expired, withheld, drawn)
	for want, req := range map[string]memory.ListRequest{
		"[fact old]":         {},
		"[fact]":             {LatestOnly: true},
		"[fact expired old]": {ShowExpired: true},
		"[turn]":             {Filter: memory.Filter{"memory_type": string(memory.Episodic)}},
	} {
		var got []string
		for _, m := range locitest.Must(f.For(ana).List(t.Context(), req)).Memories {
			got = append(got, m.Text)
		}
		if fmt.Sprint(got) != want {
			t.Errorf("%+v: %v, want %s", req, got, want)
		}
	}
}

func TestEachMayWriteAsItWalks(t *testing.T) {
	f := openWithoutModel(t)
	var all []*record.Record
	for i := range 1100 {
		all = append(all, note(fmt.Sprint(i)))
	}
	f.put(all...)
	others := note("bo's")
	others.User = "bo"
	f.put(others)

	var seen []string
	view := record.ViewAt(time.Now())
	f.check(f.Recall.Each(t.Context(), ana, nil, view, func(h *record.Head) error {
		if seen = append(seen, h.Text); len(seen) == 1 {
			f.remove(all[len(all)-1])
			f.ask("1")
		}
		return nil
	}))
	if len(seen) != 1099 || seen[0] != "0" || seen[1098] != "1098" {
		t.Errorf("saw %d, from %s to %s", len(seen), seen[0], seen[len(seen)-1])
	}
	for scope, want := range map[memory.Scope]int{{}: 1100, {User: "bo"}: 1, {Agent: "bot"}: 0, {Tenant: "other"}: 0} {
		count := 0
		f.check(f.Recall.EachInScope(t.Context(), scope, view, func(*record.Head) error { count++; return nil }))
		if count != want {
			t.Errorf("%+v holds %d, not %d", scope, count, want)
		}
	}
}

func TestNearest(t *testing.T) {
	f := open(t)
	old, current, elsewhere := note("Lives in Leeds"), note("Lives in Ghent"), note("Lives in Porto")
	old.ReplacedBy, elsewhere.Agent = current.ID, "bot"
	f.put(append(background(), old, current, elsewhere, note("住在北京"), turn("2024-01-01", "user: I moved house to a new city"))...)
	messages := turns("2024-02-01", "user: I moved house to a new city", "user: my dog is ill", "user: 我从北京搬走了")
	f.check(f.Models.Prepare(t.Context(), messages))
	nearest := locitest.Must(f.Recall.Nearest(t.Context(), memory.DefaultTenant, []string{record.Partition(ana.Owner())},
		func(o memory.Owner) bool { return o.Agent == "" }, messages, 1))
	for i, want := range []string{current.Text, "Has a beagle called Biscuit", "住在北京"} {
		if len(nearest[i]) != 1 || nearest[i][0].Text != want {
			t.Errorf("%q: %v", messages[i].Text, nearest[i])
		}
	}
}

func TestNearDuplicates(t *testing.T) {
	f := open(t)
	goats := notes("I keep two goats", "I own a couple of goats")
	f.put(append(background(), goats...)...)
	if pairs := locitest.Must(f.Recall.NearDuplicates(t.Context(), ana, nil, 0.75)); len(pairs) != 1 || pairs[0].A != goats[0].ID || pairs[0].B != goats[1].ID {
		t.Errorf("got %v", pairs)
	}

	f, random := openWithoutModel(t), rand.New(rand.NewPCG(3, 4))
	var all []*record.Record
	for range 2000 {
		text := ""
		for range 9 {
			text += fmt.Sprint(random.IntN(3000), " ")
		}
		all = append(all, note(text))
	}
	for _, r := range all[:50] {
		all = append(all, note(r.Text+"again9999"))
	}
	f.put(all...)
	if pairs := locitest.Must(f.Recall.NearDuplicates(t.Context(), ana, nil, 0.8)); len(pairs) != 50 {
		t.Errorf("found %d of 50 pairs among many", len(pairs))
	}
}

func TestAFilterOnTypeIsDecidedForEachOwnerAndKind(t *testing.T) {
	f := openWithoutModel(t)
	kept, elsewhere, expired := note("kept"), note("elsewhere"), note("expired")
	elsewhere.Run, expired.ExpiresOn = "other", "2001-01-01"
	said, saidElsewhere := turn("2023-01-01", "Ana: said"), turn("2023-01-02", "Ana: said elsewhere")
	saidElsewhere.Run = "other"
	f.put(expired, kept, elsewhere, said, saidElsewhere, note("kept too"))
	page, err := f.Recall.List(t.Context(), ana, memory.ListRequest{Filter: memory.Filter{"OR": []any{
		map[string]any{"memory_type": string(memory.Episodic), "run_id": "other"},
		map[string]any{"memory_type": string(memory.Semantic), "run_id": map[string]any{"ne": "other"}},
	}}})
	f.check(err)
	var got []string
	for _, m := range page.Memories {
		got = append(got, m.Text)
	}
	if slices.Sort(got); !slices.Equal(got, []string{"kept", "kept too", saidElsewhere.Text}) {
		t.Errorf("listed %q", got)
	}
}
