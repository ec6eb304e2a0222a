package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"

	"github.com/loci/loci/client"
	"github.com/loci/loci/internal/engine"
	"github.com/loci/loci/internal/engine/auth"
	"github.com/loci/loci/internal/locitest"
	"github.com/loci/loci/internal/rest"
	"github.com/loci/loci/memory"
)

func Example() {
	url, key, stop := startServer() // stands in for `loci serve`
	defer stop()
	ctx := context.Background()

	server := client.New(url, key)
	ana := server.For(memory.Scope{User: "ana"})
	for _, text := range []string{"Ana moved to Porto in May", "Ana is allergic to sesame"} {
		if _, err := ana.Add(ctx, memory.AddRequest{Text: text}); err != nil {
			log.Fatal(err)
		}
	}
	found, err := ana.Search(ctx, memory.SearchRequest{Query: "which food must she avoid?", Limit: 1})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(found.Hits[0].Text)

	_, err = server.For(memory.Scope{User: "bo"}).Get(ctx, found.Hits[0].ID)
	fmt.Println("hidden from Bo:", errors.Is(err, memory.ErrNotFound))
	// Output:
	// Ana is allergic to sesame
	// hidden from Bo: true
}

func startServer() (url, key string, stop func()) {
	folder := locitest.Must(os.MkdirTemp("", "loci"))
	opts := engine.Options{DB: filepath.Join(folder, "loci.db")}
	opts.Models.Encoder.Endpoint = os.Getenv("HF_ENDPOINT")
	e := locitest.Must(engine.Open(context.Background(), opts))
	key = auth.NewSecret()
	server := httptest.NewServer(rest.New(rest.Options{Engine: e, Fixed: []auth.Fixed{{Secret: key}}}))
	return server.URL, key, func() {
		server.Close()
		if err := errors.Join(e.Close(), os.RemoveAll(folder)); err != nil {
			log.Fatal(err)
		}
	}
}
