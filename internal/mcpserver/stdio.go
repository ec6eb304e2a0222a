package mcpserver

import (
	"bufio"
	"context"
	"errors"
	"io"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/loci/loci/memory"
)

// lastCallsPatience is how long calls may go on after the client has closed its end.
const lastCallsPatience = 5 * time.Second

// stdio is the SDK's transport, except that calls already received are carried
// out at the end of the input. The SDK would cancel them, and with them an add
// that a client sent just before it quit.
type stdio struct {
	in  io.Reader
	out io.Writer
}

func (s stdio) Connect(ctx context.Context) (mcp.Connection, error) {
	out := &shared{out: s.out}
	in := &screened{lines: bufio.NewReader(s.in), out: out}
	// The limit on a line is kept by in, and the SDK's must not come first.
	transport := mcp.IOTransport{Reader: io.NopCloser(in), Writer: out, MaxLineLength: 2 * memory.MaxRequestBytes}
	connection, err := transport.Connect(ctx)
	return &draining{Connection: connection, answered: make(chan struct{}, 1)}, err
}

type draining struct {
	mcp.Connection
	open     atomic.Int64 // calls that have no reply yet
	answered chan struct{}
}

func (d *draining) Read(ctx context.Context) (jsonrpc.Message, error) {
	message, err := d.Connection.Read(ctx)
	if request, ok := message.(*jsonrpc.Request); ok && request.IsCall() {
		d.open.Add(1)
	}
	if errors.Is(err, io.EOF) {
		for patience := time.After(lastCallsPatience); d.open.Load() > 0; {
			select {
			case <-d.answered:
			case <-patience:
				return nil, err
			}
		}
	}
	return message, err
}

func (d *draining) Write(ctx context.Context, message jsonrpc.Message) error {
	err := d.Connection.Write(ctx, message)
	if _, ok := message.(*jsonrpc.Response); ok {
		d.open.Add(-1)
		select {
		case d.answered <- struct{}{}:
		default:
		}
	}
	return err
}
