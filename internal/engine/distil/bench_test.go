package distil_test

import (
	"fmt"
	"testing"

	"github.com/loci/loci/internal/llm/llmtest"
	"github.com/loci/loci/memory"
)

func exchange(i int) []memory.Message {
	return chat(fmt.Sprintf("On trip %d I went to the coast with my sister", i), fmt.Sprintf("Trip %d sounds like fun", i))
}

// BenchmarkAdd compares a raw add with one whose model never answers.
func BenchmarkAdd(b *testing.B) {
	for _, raw := range []bool{true, false} {
		b.Run(fmt.Sprint("raw=", raw), func(b *testing.B) {
			w := open(b, llmtest.Sequence(reply{Hold: make(chan struct{})}))
			w.e.Queue.Timing.Quiet = 0
			go w.e.Work(b.Context())
			w.queue("This opens the embedder")
			for i := 0; b.Loop(); i++ {
				w.add(memory.AddRequest{Messages: exchange(i), Raw: raw, Wait: memory.WaitNever})
			}
		})
	}
}

// BenchmarkExtract is loci's own share of extracting one long add, without an embedder.
func BenchmarkExtract(b *testing.B) {
	for _, turns := range []int{100, 1000, 10_000} {
		b.Run(fmt.Sprint(turns, " turns"), func(b *testing.B) {
			w := open(b, llmtest.Echo, keywordsOnly)
			var messages []memory.Message
			for i := range turns / 2 {
				messages = append(messages, exchange(i)...)
			}
			for i := 0; b.Loop(); i++ {
				b.StopTimer()
				w.Service = w.e.For(memory.Scope{User: fmt.Sprint(i)})
				w.add(memory.AddRequest{Messages: messages, Wait: memory.WaitNever})
				b.StartTimer()
				w.drain()
			}
		})
	}
}
