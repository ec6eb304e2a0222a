package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"

	"github.com/tidwall/gjson"

	"github.com/loci/loci/client"
	"github.com/loci/loci/internal/engine/auth"
)

// serverDoor is a `loci serve` on loopback, called through the Go client.
type serverDoor struct {
	serviceDoor
	url, key string
	cmd      *exec.Cmd
}

func (b *bench) openServer(ctx context.Context, p place) (*serverDoor, error) {
	d := &serverDoor{key: auth.NewSecret(), cmd: b.command(ctx, p, "serve", "--listen", "127.0.0.1:0", "--json")}
	d.cmd.Env = append(d.cmd.Env, "LOCI_API_KEY="+d.key)
	log, err := d.cmd.StderrPipe()
	if err == nil {
		err = d.cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	lines := bufio.NewScanner(log)
	for d.url == "" {
		if !lines.Scan() {
			return nil, fmt.Errorf("the server did not start: %w", d.cmd.Wait())
		}
		d.url = gjson.Get(lines.Text(), "url").Str
	}
	go func() {
		for lines.Scan() {
			if gjson.Get(lines.Text(), "level").Str != "INFO" {
				fmt.Fprintln(os.Stderr, lines.Text())
			}
		}
	}()
	d.service = client.New(d.url, d.key).For
	return d, nil
}

func (d *serverDoor) megabytes() (float64, error) { return peakMegabytes(d.cmd.Process) }

func (d *serverDoor) close() error {
	return errors.Join(d.cmd.Process.Signal(os.Interrupt), d.cmd.Wait())
}
