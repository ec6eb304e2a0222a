package rest

import (
	"context"
	"time"

	"github.com/loci/loci/internal/wire"
	"github.com/loci/loci/memory"
)

// recount is how long a count of a tenant's queue is trusted.
const recount = time.Second

type queueLength struct {
	jobs int
	at   time.Time
}

// throttled refuses adds that would lengthen a queue that is full. It stands in
// the server and not in the engine, since only a remote caller can be told to come back.
type throttled struct {
	memory.Service
	server *Server
	tenant string
}

func (t throttled) Add(ctx context.Context, req memory.AddRequest) (memory.Event, error) {
	if t.server.Engine.LLM == nil || req.Raw || req.Text != "" {
		return t.Service.Add(ctx, req)
	}
	load := t.server.load
	length, ok := load.queues.Load(t.tenant)
	if !ok || time.Since(length.(queueLength).at) > recount {
		jobs, err := t.server.Engine.Store.WaitingJobs(ctx, t.tenant, load.Jobs)
		if err != nil {
			return memory.Event{}, err
		}
		length = queueLength{jobs, time.Now()}
		load.queues.Store(t.tenant, length)
	}
	if length.(queueLength).jobs >= load.Jobs {
		return memory.Event{}, memory.Errorf(wire.ErrBusy,
			"the tenant has %d jobs waiting, which is the limit, so nothing was stored: try again later, or add with infer: false", load.Jobs)
	}
	return t.Service.Add(ctx, req)
}
