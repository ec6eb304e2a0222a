package distil_test

import (
	"slices"
	"testing"

	"github.com/loci/loci/internal/llm/llmtest"
	"github.com/loci/loci/memory"
)

func TestARunListsTheTurnThatRestatesAnothersFact(t *testing.T) {
	w := open(t, llmtest.Echo, keywordsOnly)
	for _, run := range []string{"first", "second"} {
		w.add(memory.AddRequest{Messages: chat("I am vegan"), Owner: memory.Owner{Run: run}})
	}
	for run, want := range map[string]string{"": "Fact: I am vegan", "first": "Fact: I am vegan", "second": "I am vegan"} {
		w.Service = w.e.For(memory.Scope{User: "ana", Run: run})
		w.wantListed("", want)
	}
}

func TestAsOfPlacesAnImportedChatByItsDate(t *testing.T) {
	w := open(t, moves, keywordsOnly)
	cities := map[int]string{2015: "Leeds", 2017: "Ghent", 2019: "Oslo", 2021: "Turin", 2024: "Porto"}
	for _, y := range []int{2017, 2021, 2024, 2015, 2019} {
		w.add(memory.AddRequest{Messages: chat("I live in " + cities[y]), At: year(y)})
	}
	for y, city := range cities {
		var got []string
		for _, hit := range must(w.Search(t.Context(), memory.SearchRequest{Query: "lives", AsOf: year(y + 1)})).Hits {
			got = append(got, hit.Text)
		}
		if !slices.Equal(got, []string{"Lives in " + city}) && !slices.Equal(got, []string{"I live in " + city}) {
			t.Errorf("in %d: %q", y+1, got)
		}
	}
}
