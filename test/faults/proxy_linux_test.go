package faults

import (
	"bytes"
	"context"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/loci/loci/internal/locitest"
)

// proxy carries connections to PostgreSQL, and breaks them on request.
type proxy struct {
	net.Listener
	open sync.Map // of the nodes' net.Conn
	// commitsToCut is how many more commits succeed with their node never hearing of it.
	commitsToCut atomic.Int64
}

func listen(t *testing.T) net.Listener {
	return locitest.Must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))
}

func newProxy(t *testing.T, target string) *proxy {
	p := &proxy{Listener: listen(t)}
	t.Cleanup(func() { _ = p.Close() })
	go func() {
		for node, err := p.Accept(); err == nil; node, err = p.Accept() {
			go p.carry(t.Context(), node, target)
		}
	}()
	return p
}

// carry ends both connections when either fails; the node is the one to notice.
func (p *proxy) carry(ctx context.Context, node net.Conn, target string) {
	defer node.Close()
	server, err := new(net.Dialer).DialContext(ctx, "tcp", target)
	if err != nil {
		return
	}
	p.open.Store(node, nil)
	defer p.open.Delete(node)
	go func() {
		defer server.Close()
		_, _ = io.Copy(server, node)
	}()
	for buffer := make([]byte, 32<<10); ; {
		n, err := server.Read(buffer)
		if err != nil || bytes.Contains(buffer[:n], []byte("COMMIT\x00")) && p.commitsToCut.Add(-1) >= 0 {
			return
		}
		if _, err := node.Write(buffer[:n]); err != nil {
			return
		}
	}
}

func (p *proxy) cut() {
	for node := range p.open.Range {
		_ = node.(net.Conn).Close()
	}
}
