package main

import (
	"strings"
	"testing"
)

func TestTextsRepeatForASeedButNeverWithinIt(t *testing.T) {
	for _, name := range []string{"english-short", "english-long", "chinese-short", "chinese-long"} {
		c, err := (&options{}).corpus(name)
		if err != nil {
			t.Fatal(err)
		}
		one, other, seen := c.writer(7), c.writer(7), map[string]bool{}
		for range 1000 {
			text, query := one.text(), one.query()
			if text != other.text() || query != other.query() || seen[text] || seen[query] || len(text) < c.length {
				t.Fatalf("%s: %q, %q", name, text, query)
			}
			seen[text], seen[query] = true, true
		}
	}
}

func TestTheReportMarksEachMiss(t *testing.T) {
	b := &bench{}
	b.note(cell{"search", rest, sqlite, headlineCorpus, headlineSize}, 2, 5, 2)
	b.note(cell{"search", library, qdrant, headlineCorpus, headlineSize}, 100)
	b.note(cell{"search", rest, sqlite, headlineCorpus, 10 * headlineSize}, 26)
	page := b.report.markdown()
	for _, want := range []string{"| 2.00 | 100 | 50.0× | 40× |", "| 5.00 | 100 | **20.0×** | 40× |", "| search |  | **13.0** |"} {
		if !strings.Contains(page, want) {
			t.Errorf("no %q in:\n%s", want, page)
		}
	}
	if strings.Contains(page, "pgvector") {
		t.Errorf("it judges what was not measured:\n%s", page)
	}
}
