package main

import (
	"context"

	"github.com/loci/loci/internal/serveproc"
)

// serverDoor is a `loci serve` on loopback, called through the Go client.
type serverDoor struct {
	serviceDoor
	*serveproc.Server
}

func (b *bench) openServer(ctx context.Context, p place) (*serverDoor, error) {
	server, err := serveproc.Start(ctx, b.loci(p))
	if err != nil {
		return nil, err
	}
	return &serverDoor{serviceDoor{server.For}, server}, nil
}

func (d *serverDoor) megabytes() (float64, error) { return peakMegabytes(d.Process) }

func (d *serverDoor) close() error { return d.Stop() }
