package servicetest

import (
	"time"

	"github.com/loci/loci/memory"
)

func year(y int) time.Time { return time.Date(y, 6, 1, 0, 0, 0, 0, time.UTC) }

func (p person) history(id string) (entries []string) {
	p.w.Helper()
	changes, err := p.History(p.w.Context(), id)
	p.w.ok(err)
	for _, change := range changes {
		entries = append(entries, string(change.Action)+":"+change.OldText+">"+change.NewText)
	}
	return entries
}

var changeCases = []testCase{
	{"an edit changes what it names and nothing else", func(w *world) {
		ana := w.user("ana")
		id := ana.add(memory.AddRequest{Text: "Plays the oboe", At: year(2020), Metadata: memory.Metadata{"a": "1", "b": "2"}, ExpiresOn: "2999-01-01"}).Results[0].ID
		equal(w, "before", ana.best("oboe"), "Plays the oboe")
		m, err := ana.Update(w.Context(), id, memory.Patch{Text: new("Grows tomatoes"), Metadata: memory.Metadata{"b": "3"}})
		w.ok(err)
		equal(w, "rest", []any{m.Metadata, m.CreatedAt.Year(), m.ExpiresOn}, []any{memory.Metadata{"a": "1", "b": "3"}, 2020, "2999-01-01"})
		equal(w, "by its new meaning", ana.best("gardening vegetables"), "Grows tomatoes")
		equal(w, "history", ana.history(id), []string{"ADD:>Plays the oboe", "UPDATE:Plays the oboe>Grows tomatoes"})
		m, err = ana.Update(w.Context(), id, memory.Patch{ExpiresOn: new(""), Pinned: new(true)})
		w.ok(err)
		equal(w, "cleared and pinned", []any{m.ExpiresOn, m.Pinned}, []any{"", true})
		w.refused(failure(ana.Update(w.Context(), id, memory.Patch{Text: new("")})), memory.ErrInvalid, "empty")
	}},
	{"an immutable memory can only be deleted", func(w *world) {
		ana := w.user("ana")
		id := ana.add(memory.AddRequest{Text: "Blood type O", Immutable: true}).Results[0].ID
		w.refused(failure(ana.Update(w.Context(), id, memory.Patch{Text: new("A")})), memory.ErrConflict, "immutable")
		w.refused(failure(ana.Supersede(w.Context(), id, ana.note("Blood type A"))), memory.ErrConflict, "immutable")
		w.ok(failure(ana.Delete(w.Context(), id, memory.DeleteOptions{})))
		w.refused(failure(ana.History(w.Context(), id)), memory.ErrNotFound, id)
	}},
	{"superseding follows when things were said and can be undone", func(w *world) {
		ana := w.user("ana")
		live := func(city string, said int, supersedes ...string) string {
			return ana.add(memory.AddRequest{Text: "Lives in " + city, At: year(said), Supersedes: supersedes}).Results[0].ID
		}
		ghent := live("Ghent", 2021)
		porto := live("Porto", 2024, ghent)
		leeds := live("Leeds", 2015, porto)
		equal(w, "links", []string{ana.get(ghent).ReplacedBy, ana.get(leeds).ReplacedBy, ana.get(porto).ReplacedBy}, []string{porto, porto, ""})
		equal(w, "current first", ana.best("lives in Ghent?"), "Lives in Porto")
		equal(w, "latest only", ana.find(memory.SearchRequest{Query: "lives", LatestOnly: true}), []string{"Lives in Porto"})
		equal(w, "as of", ana.find(memory.SearchRequest{Query: "lives", AsOf: year(2016)}), []string{"Lives in Leeds"})
		trace, err := ana.Trace(w.Context(), ghent)
		w.ok(err)
		equal(w, "timeline", []any{len(trace.Timeline), trace.Timeline[0].ID}, []any{3, leeds})
		w.refused(failure(ana.Supersede(w.Context(), porto, ghent)), memory.ErrConflict, "already supersedes")
		restored, err := ana.Restore(w.Context(), ghent)
		w.ok(err)
		equal(w, "restored", restored.ReplacedBy, "")
		equal(w, "history", len(ana.history(ghent)), 3)
	}},
	{"deleting a successor mends or takes the chain", func(w *world) {
		ana := w.user("ana")
		first := ana.note("first")
		second := ana.add(memory.AddRequest{Text: "second", Supersedes: []string{first}}).Results[0].ID
		third := ana.add(memory.AddRequest{Text: "third", Supersedes: []string{second}}).Results[0].ID
		w.ok(failure(ana.Delete(w.Context(), second, memory.DeleteOptions{})))
		equal(w, "mended", ana.get(first).ReplacedBy, third)
		for _, dryRun := range []bool{true, false} {
			deletion, err := ana.Delete(w.Context(), third, memory.DeleteOptions{Linked: true, DryRun: dryRun})
			w.ok(err)
			equal(w, "count", deletion.Count, 2)
		}
		equal(w, "left", ana.texts(nil), []string{})
	}},
	{"settings read back and refuse nonsense", func(w *world) {
		tenant := w.in(memory.Scope{})
		w.ok(failure(tenant.UpdateSettings(w.Context(), memory.SettingsPatch{Instructions: new("Only food"), KeepTurns: new("30")})))
		w.refused(failure(tenant.UpdateSettings(w.Context(), memory.SettingsPatch{Instructions: new("x"), KeepTurns: new("a while")})), memory.ErrInvalid, "keep_turns")
		settings, err := w.user("ana").Settings(w.Context())
		w.ok(err)
		equal(w, "settings", settings.Instructions+" "+settings.KeepTurns, "Only food 30d")
	}},
}
