// Command encoder times loci's encoder for compare.py, which sends it a task as JSON and reads the result.
package main

import (
	"context"
	"encoding/json"
	"log"
	"os"
	"time"

	"github.com/loci/loci/internal/encoder"
	"github.com/loci/loci/internal/encoder/kernel"
)

type task struct {
	Threads, Rounds int
	Queries, Texts  []string
}

// result holds seconds: for each query, and for each round over all the texts.
type result struct {
	Kernel  string      `json:"kernel"`
	Queries []float64   `json:"queries"`
	Rounds  []float64   `json:"rounds"`
	Vectors [][]float32 `json:"vectors"`
}

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	var t task
	if err := json.NewDecoder(os.Stdin).Decode(&t); err != nil {
		return err
	}
	model, err := encoder.Open(ctx, encoder.DefaultModel, encoder.Options{Threads: t.Threads, Endpoint: os.Getenv("HF_ENDPOINT")})
	if err != nil {
		return err
	}
	defer model.Close()
	r := result{Kernel: kernel.Name()}
	for range t.Rounds {
		start := time.Now()
		if r.Vectors, err = model.EmbedTexts(ctx, t.Texts); err != nil {
			return err
		}
		r.Rounds = append(r.Rounds, time.Since(start).Seconds())
	}
	for _, query := range t.Queries {
		start := time.Now()
		if _, err := model.EmbedQuery(ctx, query); err != nil {
			return err
		}
		r.Queries = append(r.Queries, time.Since(start).Seconds())
	}
	return json.NewEncoder(os.Stdout).Encode(r)
}
