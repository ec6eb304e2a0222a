package rank

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

func TestLabel(t *testing.T) {
	for line, want := range map[string]string{
		"Ana: hello": "Ana", "Ana Lima: hi": "Ana Lima", "[8 May, 1:56 pm] Bo: hi": "Bo", "小林：在吗": "小林",
		"see https://example.com: it works": "", "One more thing: milk": "", "at 10:30": "", ": x": "", "[": "",
	} {
		if name, _ := Label(line); line[name.Start:name.End] != want {
			t.Errorf("%q is labelled %q", line, line[name.Start:name.End])
		}
	}
}

func TestUnaddressed(t *testing.T) {
	for s, want := range map[string]string{
		"Hey Ana! Nice one, Bo.": "Hey! Nice one.", "Thanks, Ana, that helps": "Thanks, that helps",
		"I live in Porto, Portugal.": "I live in Porto, Portugal.", "I met Ana.": "I met Ana.",
	} {
		if got := Unaddressed(s); got != want {
			t.Errorf("%q became %q", s, got)
		}
	}
}

func TestSpeakersInAQuery(t *testing.T) {
	speakers := []string{"", "Roberta Lima", "Will", "user", "小林"}
	for query, want := range map[string]struct {
		named   []int32
		wording string
	}{
		"Where is Roberta's car?":    {[]int32{1}, "Where is my car?"},
		"Did Will call Rob?":         {[]int32{2, 1}, "Did I call I?"},
		"What will Bo tell the user": {nil, "What will Bo tell the user"},
		"小林为什么辞职":                    {[]int32{4}, "我为什么辞职"},
	} {
		named, spans := findSpeakers(query, speakers)
		if wording := inFirstPerson(query, spans); !slices.Equal(named, want.named) || wording != want.wording {
			t.Errorf("%q names %v, and reads %q", query, named, wording)
		}
	}
}

func TestOnlyADateWithNoYearMovesBackToThePool(t *testing.T) {
	now, lastDay := time.Date(2027, time.January, 2, 12, 0, 0, 0, time.UTC), Day(time.Date(2023, time.October, 1, 0, 0, 0, 0, time.UTC))
	for query, want := range map[string]string{
		"what happened in May?": "2023-05-01", "on 8 May": "2023-05-08", "in May 2025": "2025-05-01",
		"yesterday": "2027-01-01", "last year": "2026-01-01", "this year": "2027-01-01",
	} {
		date, _ := time.Parse(time.DateOnly, want)
		if got := periodsOf(query, now, lastDay); len(got) != 1 || got[0].from != Day(date) {
			t.Errorf("%q is %v, not from %d", query, got, Day(date))
		}
	}
}

func TestTopEqualsASort(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		size := 1 + random.IntN(20)
		best, all := newTop(size), []scored{}
		for _, slot := range random.Perm(random.IntN(200)) {
			s := scored{float32(random.IntN(30)), int32(slot), int32(slot)}
			best.offer(s.score, s.slot, s.place)
			all = append(all, s)
		}
		slices.SortFunc(all, better)
		if got := best.places(); !slices.EqualFunc(got, all[:min(size, len(all))], func(place int32, s scored) bool { return place == s.place }) {
			t.Fatalf("the best %d of %v are not %v", size, all, got)
		}
	}
}

func TestEverySignalHasAName(t *testing.T) {
	if names := slices.Sorted(slices.Values(signalNames[:])); names[0] == "" || len(slices.Compact(names)) != int(Signals) {
		t.Errorf("got %q", names)
	}
}

func FuzzWording(f *testing.F) {
	f.Add("[8 May] Ana: Hey Bo! Where was Ana's car in May?", "Ana Lima")
	f.Fuzz(func(t *testing.T, s, speaker string) {
		if name, rest := Label(s); name.End+len(rest) > len(s) || len(Unaddressed(s)) > len(s) {
			t.Errorf("%q grew", s)
		}
		TraitsOf(s)
		parseQuery(s, time.Unix(0, 0), &Pool{Corpus: emptyCorpus{}, Speakers: []string{speaker}}, 0)
	})
}

type emptyCorpus struct{ Corpus }

func (emptyCorpus) Matches(Term, []Match) []Match { return nil }
