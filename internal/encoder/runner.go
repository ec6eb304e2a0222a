package encoder

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/loci/loci/internal/encoder/bert"
	"github.com/loci/loci/internal/encoder/tokenizer"
)

const (
	// batchTokens is where a batch stops taking texts. More would be no faster, and would keep other callers waiting.
	batchTokens = 96
	// workerBytes is the least text that is worth a worker of its own.
	workerBytes = 400
)

// queue admits a fixed number of batches at a time, first come first served.
type queue chan struct{}

// runner shares a packed model's cores and scratch memory among callers.
type runner struct {
	*packed
	threads      int
	urgent, bulk queue
	workers      sync.Pool

	life   sync.RWMutex // held for reading by whoever touches the mapped file
	closed bool
}

type worker struct {
	pass   *bert.Pass
	tokens tokenizer.Tokens
	texts  []int // which of the job's are in the batch
	ends   []int
}

// job is one call's texts, which workers take in turn.
type job struct {
	texts   []string
	encode  func(out *tokenizer.Tokens, text string)
	results []float32
	cores   int // for each batch
	taken   atomic.Int64
	done    atomic.Int64
}

func newRunner(model *packed, threads int) *runner {
	r := &runner{packed: model, threads: threads, urgent: make(queue, threads), bulk: make(queue, threads)}
	r.workers.New = func() any { return &worker{pass: model.network.NewPass()} }
	return r
}

func (r *runner) enter() error {
	if r.life.RLock(); r.closed {
		r.life.RUnlock()
		return ErrClosed
	}
	return nil
}

func (r *runner) leave() { r.life.RUnlock() }

func (r *runner) close() error {
	r.life.Lock()
	defer r.life.Unlock()
	if r.closed {
		return nil
	}
	r.closed = true
	return r.release()
}

func (r *runner) reads(text string) float32 {
	if r.enter() != nil {
		return 0
	}
	defer r.leave()
	return r.tokenizer.Reads(text)
}

// run returns the network's results for texts, end to end.
func (r *runner) run(ctx context.Context, q queue, texts []string, encode func(*tokenizer.Tokens, string)) ([]float32, error) {
	if err := r.enter(); err != nil {
		return nil, err
	}
	defer r.leave()
	size := 0
	for _, text := range texts {
		size += len(text)
	}
	workers := max(1, min(r.threads, len(texts), size/workerBytes))
	j := &job{texts: texts, encode: encode, results: make([]float32, len(texts)*r.network.Dim()), cores: r.threads / workers}
	var others sync.WaitGroup
	for range workers - 1 {
		others.Go(func() { r.work(ctx, q, j) })
	}
	r.work(ctx, q, j)
	others.Wait()
	if j.done.Load() < int64(len(texts)) {
		return nil, ctx.Err()
	}
	return j.results, nil
}

// work runs batches until the job has no more or ctx ends. It queues anew for each, so that callers take turns.
func (r *runner) work(ctx context.Context, q queue, j *job) {
	for j.taken.Load() < int64(len(j.texts)) && ctx.Err() == nil {
		select {
		case q <- struct{}{}:
			r.runBatch(j)
			<-q
		case <-ctx.Done():
		}
	}
}

func (r *runner) runBatch(j *job) {
	w := r.workers.Get().(*worker)
	defer r.workers.Put(w)
	w.tokens.Reset()
	w.texts, w.ends = w.texts[:0], w.ends[:0]
	for len(w.tokens.IDs) < batchTokens {
		i := int(j.taken.Add(1)) - 1
		if i >= len(j.texts) {
			break
		}
		j.encode(&w.tokens, j.texts[i])
		w.texts, w.ends = append(w.texts, i), append(w.ends, len(w.tokens.IDs))
	}
	if len(w.texts) == 0 {
		return
	}
	dim := r.network.Dim()
	w.pass.Run(bert.Batch{IDs: w.tokens.IDs, Types: w.tokens.Types, Ends: w.ends}, j.cores, func(input int) []float32 {
		return j.results[w.texts[input]*dim:][:dim]
	})
	j.done.Add(int64(len(w.texts)))
}
