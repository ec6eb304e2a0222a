package servicetest

import "github.com/loci/loci/memory"

var scopeCases = []testCase{
	{"owners see only their own", func(w *world) {
		ana, bo := w.user("ana"), w.user("bo")
		added := ana.add(memory.AddRequest{Text: "Ana works at Tern Labs"})
		id, own := added.Results[0].ID, bo.note("Bo works at Tern Labs")
		everything := memory.Filter{"OR": []memory.Filter{{"user_id": "*"}, {"user_id": "ana"}, {"NOT": memory.Filter{"user_id": "nobody"}}}}
		equal(w, "search", bo.find(memory.SearchRequest{Query: "Tern Labs", Filter: everything}), []string{"Bo works at Tern Labs"})
		equal(w, "list", bo.texts(everything), []string{"Bo works at Tern Labs"})
		stranger := (&world{w.T, w.door, w.tenant + "b"}).user("ana")
		ctx := w.Context()
		for _, other := range []person{bo, stranger} {
			for _, err := range []error{
				failure(other.Get(ctx, id)), failure(other.Get(ctx, id[:8])), failure(other.Trace(ctx, id)), failure(other.History(ctx, id)),
				failure(other.Step(ctx, id, 1)), failure(other.Update(ctx, id, memory.Patch{Text: new("x")})), failure(other.Restore(ctx, id)),
				failure(other.Supersede(ctx, id, own)), failure(other.Delete(ctx, id, memory.DeleteOptions{})), failure(other.Event(ctx, added.ID)),
				failure(other.Add(ctx, memory.AddRequest{Text: "x", Supersedes: []string{id}})),
			} {
				w.refused(err, memory.ErrNotFound, "not found")
			}
			w.ok(failure(other.DeleteAll(ctx, memory.DeleteAllRequest{Filter: everything})))
		}
		w.refused(failure(bo.Add(ctx, memory.AddRequest{Text: "x", Owner: memory.Owner{User: "ana"}})), memory.ErrForbidden, "user_id")
		w.refused(failure(bo.UpdateSettings(ctx, memory.SettingsPatch{KeepSecrets: new(true)})), memory.ErrForbidden, "")
		equal(w, "untouched", ana.texts(nil), []string{"Ana works at Tern Labs"})
	}},
	{"forgetting an id never widens a call", func(w *world) {
		both, agent := w.in(memory.Scope{User: "ana", Agent: "coach"}), w.in(memory.Scope{Agent: "coach"})
		both.note("Ana runs daily")
		agent.note("The coach runs drills")
		equal(w, "both ids", both.texts(nil), []string{"Ana runs daily"})
		equal(w, "user", w.user("ana").texts(nil), []string{"Ana runs daily"})
		equal(w, "agent", agent.texts(nil), []string{"The coach runs drills"})
		equal(w, "told so", len(agent.list(memory.ListRequest{}).Notices), 1)
		equal(w, "any user", agent.texts(memory.Filter{"user_id": "*"}), []string{"Ana runs daily"})
		nobody := w.in(memory.Scope{})
		w.refused(failure(nobody.Search(w.Context(), memory.SearchRequest{Query: "runs"})), memory.ErrInvalid, "user_id")
		w.refused(failure(nobody.List(w.Context(), memory.ListRequest{})), memory.ErrInvalid, "user_id")
		deletion, err := agent.DeleteAll(w.Context(), memory.DeleteAllRequest{})
		w.ok(err)
		equal(w, "deleted and notices", []int{deletion.Count, len(deletion.Notices)}, []int{1, 1})
		equal(w, "left", both.texts(nil), []string{"Ana runs daily"})
	}},
	{"a misspelt name never widens a delete", func(w *world) {
		ana := w.user("ana")
		ana.add(memory.AddRequest{Text: "kept", Metadata: memory.Metadata{"tier": "gold"}})
		ana.note("plain")
		w.user("bo").add(memory.AddRequest{Text: "bo's", Metadata: memory.Metadata{"teir": "gold"}})
		forget := func(f memory.Filter) error {
			return failure(ana.DeleteAll(w.Context(), memory.DeleteAllRequest{Filter: f}))
		}
		w.refused(forget(memory.Filter{"NOT": memory.Filter{"teir": "gold"}}), memory.ErrInvalid, "teir")
		w.refused(forget(memory.Filter{"pined": memory.Filter{"ne": true}}), memory.ErrInvalid, "pined")
		w.ok(forget(memory.Filter{"teir": "gold"}))
		equal(w, "untouched", ana.texts(nil), []string{"kept", "plain"})
		w.ok(forget(memory.Filter{"tier": memory.Filter{"ne": "gold"}}))
		equal(w, "by a key that is there", ana.texts(nil), []string{"kept"})
		w.ok(forget(memory.Filter{"metadata.colour": memory.Filter{"ne": "red"}}))
		equal(w, "by an explicit key", len(ana.texts(nil)), 0)
	}},
	{"a project reads the user's global memories and does not delete them", func(w *world) {
		w.user("ana").note("global")
		w.in(memory.Scope{User: "ana", App: "blog"}).note("blog")
		shop := w.in(memory.Scope{User: "ana", App: "shop", WithGlobal: true})
		shop.note("shop")
		equal(w, "seen", shop.texts(nil), []string{"global", "shop"})
		w.ok(failure(shop.DeleteAll(w.Context(), memory.DeleteAllRequest{})))
		equal(w, "left", w.user("ana").texts(nil), []string{"blog", "global"})
	}},
	{"entities and events stay in scope", func(w *world) {
		w.in(memory.Scope{User: "ana", Run: "r1"}).say("one", "two")
		w.in(memory.Scope{User: "bo", Agent: "coach"}).note("three")
		for scope, want := range map[memory.Scope][]any{
			{}:            {"ana", 2, "bo", 1, "coach", 1, "r1", 2, "events", 2},
			{User: "ana"}: {"ana", 2, "r1", 2, "events", 1},
		} {
			entities, err := w.in(scope).Entities(w.Context(), memory.EntitiesRequest{})
			w.ok(err)
			events, err := w.in(scope).Events(w.Context(), memory.Paging{})
			w.ok(err)
			var got []any
			for _, entity := range entities.Entities {
				got = append(got, entity.Name, entity.Memories)
			}
			equal(w, "listed", append(got, "events", events.Count), want)
		}
	}},
	{"an unrelated repository gets its own project", func(w *world) {
		claim := func(repository string) string {
			id, err := w.user("ana").ClaimProject(w.Context(), "app", repository)
			w.ok(err)
			return id
		}
		first, second := claim("/one/app"), claim("/two/app")
		equal(w, "first", first+claim("/one/app"), "appapp")
		equal(w, "second is stable", claim("/two/app"), second)
		equal(w, "second has a suffix", len(second), len("app-123456"))
	}},
}
