package loci_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/loci/loci"
	"github.com/loci/loci/memory"
)

// openExample opens a store in a temporary folder.
func openExample(ctx context.Context) (db *loci.DB, remove func()) {
	folder := must(os.MkdirTemp("", "loci"))
	db = must(loci.Open(ctx, loci.Options{DB: filepath.Join(folder, "loci.db"), Timezone: time.UTC}))
	return db, func() {
		db.Close()
		os.RemoveAll(folder)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func Example() {
	ctx := context.Background()
	db, remove := openExample(ctx)
	defer remove()
	go db.Work(ctx) // extraction and upkeep

	ana := db.For(loci.Scope{User: "ana"})
	must(ana.Add(ctx, loci.AddRequest{Messages: []loci.Message{
		{Role: "user", Content: "I moved to Porto last week."},
		{Role: "assistant", Content: "Congratulations! How is it?"},
		{Role: "user", Content: "Lovely, and my beagle likes the beach."},
	}}))

	found := must(ana.Search(ctx, loci.SearchRequest{Query: "does she have a dog?", Limit: 1}))
	fmt.Println(found.Hits[0].Text)
	// Output: Lovely, and my beagle likes the beach.
}

// A newer note can supersede an older one, which stays as history.
func Example_supersede() {
	ctx := context.Background()
	db, remove := openExample(ctx)
	defer remove()

	ana := db.For(loci.Scope{User: "ana"})
	ghent := must(ana.Add(ctx, loci.AddRequest{Text: "Lives in Ghent", At: time.Date(2021, 2, 1, 0, 0, 0, 0, time.UTC)}))
	must(ana.Add(ctx, loci.AddRequest{Text: "Lives in Porto", Supersedes: []string{ghent.Results[0].ID}}))

	for _, asOf := range []time.Time{{}, time.Date(2022, 1, 1, 0, 0, 0, 0, time.UTC)} {
		found := must(ana.Search(ctx, loci.SearchRequest{Query: "where does she live?", AsOf: asOf}))
		fmt.Println(found.Hits[0].Text)
	}
	// Output:
	// Lives in Porto
	// Lives in Ghent
}

// List and search share Mem0's filter language.
func Example_filter() {
	ctx := context.Background()
	db, remove := openExample(ctx)
	defer remove()

	shop := db.For(loci.Scope{User: "ana", App: "shop"})
	must(shop.Add(ctx, loci.AddRequest{Text: "Prices are stored in cents", Metadata: loci.Metadata{"priority": 5}}))
	must(shop.Add(ctx, loci.AddRequest{Text: "The logo is teal", Metadata: loci.Metadata{"priority": 1}}))

	page := must(shop.List(ctx, loci.ListRequest{Filter: loci.Filter{"metadata": loci.Filter{"priority": loci.Filter{"gte": 3}}}}))
	fmt.Println(page.Count, page.Memories[0].Text)
	// Output: 1 Prices are stored in cents
}

// An agent's run becomes a record from which another agent can carry on.
func Example_procedure() {
	ctx := context.Background()
	db, remove := openExample(ctx)
	defer remove()

	run := db.For(loci.Scope{Agent: "deployer", Run: "release-42"})
	added := must(run.Add(ctx, loci.AddRequest{Type: memory.Procedural, Messages: []loci.Message{
		{Role: "user", Content: "Release version 4.2"},
		{Role: "assistant", Calls: []memory.ToolCall{{ID: "1", Name: "shell", Arguments: "make release"}}},
		{Role: "tool", CallID: "1", Content: "error: the tag exists", Failed: true},
	}}))

	step := must(run.Step(ctx, added.Results[0].ID, 1))
	fmt.Println(step.Failed, step.Result)
	// Output: true error: the tag exists
}
