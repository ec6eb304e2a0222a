package rest

import (
	"cmp"
	"io"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/loci/loci/internal/wire"
	"github.com/loci/loci/memory"
)

// Limits bound the work under way; past one, a request is refused at once with
// Retry-After. A zero field takes its default.
type Limits struct {
	Requests       int   // in all, 2048; then 503
	TenantRequests int   // of one tenant, 1024; then 429
	BodyBytes      int64 // of large request bodies together, 256 MB; then 503
	Jobs           int   // waiting in one tenant's queue, 100,000; then 429 for adds that want facts
}

// smallBody is the part of each body that is free of [Limits.BodyBytes], so that bulk adds cannot shut out searches.
const smallBody = 64 << 10

var errOverloaded = memory.Errorf(memory.ErrUnavailable, "overloaded")

// load counts the work under way.
type load struct {
	Limits
	active    sync.RWMutex // each request holds it for reading
	queues    sync.Map     // tenant to queueLength
	bodyBytes atomic.Int64

	mu       sync.Mutex
	requests int
	byTenant map[string]int
}

func newLoad(limits Limits) *load {
	return &load{byTenant: map[string]int{}, Limits: Limits{
		Requests: cmp.Or(limits.Requests, 2048), TenantRequests: cmp.Or(limits.TenantRequests, 1024),
		BodyBytes: cmp.Or(limits.BodyBytes, 8*memory.MaxRequestBytes), Jobs: cmp.Or(limits.Jobs, 100_000),
	}}
}

// admit counts a request and its body until leave is called.
func (l *load) admit(c *call) (leave func(), err error) {
	if c.r.ContentLength > memory.MaxRequestBytes {
		return nil, errBodyTooLarge()
	}
	tenant := c.Scope.Tenant
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.byTenant[tenant] >= l.TenantRequests:
		return nil, memory.Errorf(wire.ErrBusy, "the tenant has %d requests under way, which is the limit: try again shortly", l.TenantRequests)
	case l.requests >= l.Requests:
		return nil, memory.Errorf(errOverloaded, "the server has %d requests under way, which is its limit: try again shortly", l.Requests)
	case !l.active.TryRLock():
		return nil, memory.Errorf(errOverloaded, "the server is stopping: try again shortly")
	}
	l.requests++
	l.byTenant[tenant]++
	body := &meteredBody{ReadCloser: http.MaxBytesReader(c.w.ResponseWriter, c.r.Body, memory.MaxRequestBytes), load: l}
	c.r = c.r.WithContext(c.ctx) // a copy: net/http still needs its own body
	c.r.Body = body
	return func() {
		l.bodyBytes.Add(-body.charged())
		l.active.RUnlock()
		l.mu.Lock()
		defer l.mu.Unlock()
		l.requests--
		if l.byTenant[tenant]--; l.byTenant[tenant] == 0 {
			delete(l.byTenant, tenant)
		}
	}, nil
}

// close waits for the requests under way, and admits no more.
func (l *load) close() { l.active.Lock() }

func (l *load) underWay() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.requests
}

// meteredBody charges for bytes as they arrive, so that announcing a large body reserves nothing.
type meteredBody struct {
	io.ReadCloser
	load *load
	read int64
}

func (b *meteredBody) charged() int64 { return max(b.read-smallBody, 0) }

func (b *meteredBody) Read(into []byte) (int, error) {
	before := b.charged()
	n, err := b.ReadCloser.Read(into)
	b.read += int64(n)
	if more := b.charged() - before; more > 0 && b.load.bodyBytes.Add(more) > b.load.BodyBytes {
		return n, memory.Errorf(errOverloaded, "the server is handling too many large requests: try again shortly")
	}
	return n, err
}

func errBodyTooLarge() error {
	return memory.Errorf(memory.ErrTooLarge, "the request body is too large: the limit is %d MB, so send it in parts", memory.MaxRequestBytes>>20)
}
