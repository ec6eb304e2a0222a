package servicetest

import (
	"fmt"
	"strings"
	"time"

	"github.com/loci/loci/memory"
)

var readCases = []testCase{
	{"search finds by meaning and by keyword", func(w *world) {
		ana := w.user("ana")
		ana.add(memory.AddRequest{Messages: numbered("build %d passed", 200)})
		const failed, chinese, japanese = "Build fails with QX-7713 in pkg/auth.go", "我每周六在杭州学习书法", "妹は札幌で看護師をしている"
		for _, text := range []string{failed, chinese, japanese, "My beagle is called Pip"} {
			ana.note(text)
		}
		for query, want := range map[string]string{
			"QX-7713": failed, "what's in pkg/auth.go?": failed, "书法": chinese, "札幌": japanese, "do I have a dog?": "My beagle is called Pip",
		} {
			equal(w, query, ana.best(query), want)
		}
		ana.best(`C++ "unclosed`)
		w.refused(failure(ana.Search(w.Context(), memory.SearchRequest{Query: " "})), memory.ErrInvalid, "query")
		equal(w, "unknown user", w.user("nobody").best("dog"), "nothing")
	}},
	{"a long text is found by either end", func(w *world) {
		ana := w.user("ana")
		ana.note("Lunch is at noon")
		long := "My brother breeds alpacas. " + strings.Repeat("The meeting went over the quarterly figures again. ", 400) + "The spare key is under the flowerpot."
		ana.note(long)
		for _, query := range []string{"who breeds alpacas?", "where is the spare key?"} {
			equal(w, query, ana.best(query) == long, true)
		}
	}},
	{"filters hold in list and search alike", func(w *world) {
		ana := w.user("ana")
		for priority := 1; priority <= 9; priority++ {
			ana.add(memory.AddRequest{Text: fmt.Sprint("task ", priority), Metadata: memory.Metadata{"priority": priority}})
		}
		middle := memory.Filter{"metadata": memory.Filter{"priority": memory.Filter{"gte": 3, "lte": 5}}}
		equal(w, "list", ana.texts(middle), []string{"task 3", "task 4", "task 5"})
		equal(w, "search", len(ana.find(memory.SearchRequest{Query: "task", Filter: middle})), 3)
		nearly := memory.Filter{"priority": memory.Filter{"nearly": 3}}
		w.refused(failure(ana.List(w.Context(), memory.ListRequest{Filter: nearly})), memory.ErrInvalid, "nearly")
		w.refused(failure(ana.DeleteAll(w.Context(), memory.DeleteAllRequest{Filter: nearly})), memory.ErrInvalid, "nearly")
		deletion, err := ana.DeleteAll(w.Context(), memory.DeleteAllRequest{Filter: middle})
		w.ok(err)
		equal(w, "deleted and left", []int{deletion.Count, len(ana.texts(nil))}, []int{3, 6})
	}},
	{"paging gives each memory once and delete-all takes them all", func(w *world) {
		ana, bo := w.user("ana"), w.user("bo")
		const count = 1205
		ana.add(memory.AddRequest{Messages: numbered("%d", count), At: time.Unix(1e9, 0)})
		bo.say("one", "two", "three")
		seen := map[string]bool{}
		for page := 1; page <= 7; page++ {
			for _, m := range ana.list(memory.ListRequest{Paging: memory.Paging{Page: page, PageSize: 200}}).Memories {
				equal(w, "seen before", seen[m.ID], false)
				seen[m.ID] = true
			}
		}
		equal(w, "paged", len(seen), count)
		w.refused(failure(w.user("").DeleteAll(w.Context(), memory.DeleteAllRequest{})), memory.ErrInvalid, "user_id")
		for _, dryRun := range []bool{true, false} {
			deletion, err := ana.DeleteAll(w.Context(), memory.DeleteAllRequest{DryRun: dryRun})
			w.ok(err)
			equal(w, "deleted", deletion.Count, count)
		}
		equal(w, "left", []int{len(ana.texts(nil)), len(ana.find(memory.SearchRequest{Query: "7"})), len(bo.texts(nil))}, []int{0, 0, 3})
		events, err := ana.Events(w.Context(), memory.Paging{})
		w.ok(err)
		equal(w, "only a receipt", []any{events.Count, events.Events[0].Type, events.Events[0].Deleted}, []any{1, memory.EventDeleteAll, count})
		equal(w, "a fresh start", ana.say("0", "1", "2"), "AAA")
		equal(w, "seen afresh", ana.texts(nil), []string{"0", "1", "2"})
	}},
	{"an expired memory is hidden but kept", func(w *world) {
		ana := w.user("ana")
		id := ana.add(memory.AddRequest{Text: "The voucher is valid", ExpiresOn: "2020-01-01"}).Results[0].ID
		ana.add(memory.AddRequest{Text: "The ticket is valid", ExpiresOn: "2999-01-01"})
		equal(w, "search", ana.find(memory.SearchRequest{Query: "valid"}), []string{"The ticket is valid"})
		equal(w, "list", []int{ana.list(memory.ListRequest{}).Count, ana.list(memory.ListRequest{ShowExpired: true}).Count}, []int{1, 2})
		equal(w, "get", ana.get(id).ExpiresOn, "2020-01-01")
		w.ok(failure(ana.Restore(w.Context(), id)))
		equal(w, "restored", ana.best("voucher"), "The voucher is valid")
	}},
}
