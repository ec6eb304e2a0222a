package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/loci/loci/internal/serveproc"
)

func (b *bench) loci(p place) serveproc.Options {
	return serveproc.Options{
		Program: b.program, Home: p.folder, DB: p.location(),
		Settings: []string{"LOCI_USER_ID=" + user, "LOCI_PROJECT_ID=" + project},
	}
}

func (b *bench) command(ctx context.Context, p place, args ...string) *exec.Cmd {
	cmd := b.loci(p).Command(ctx, args...)
	cmd.Dir = b.scratch
	return cmd
}

// pipe is a process that answers each line of JSON with another.
type pipe struct {
	cmd *exec.Cmd
	in  io.WriteCloser
	out *bufio.Reader
}

func startPipe(cmd *exec.Cmd) (*pipe, error) {
	in, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	return &pipe{cmd, in, bufio.NewReaderSize(out, 1<<16)}, cmd.Start()
}

func (p *pipe) tell(request any) error { return json.NewEncoder(p.in).Encode(request) }

func (p *pipe) ask(request any) (gjson.Result, error) {
	if err := p.tell(request); err != nil {
		return gjson.Result{}, err
	}
	line, err := p.out.ReadString('\n')
	return gjson.Parse(line), err
}

func (p *pipe) close() error { return errors.Join(p.in.Close(), p.cmd.Wait()) }

// peakMegabytes returns the most memory that a running process has had resident. It needs Linux.
func peakMegabytes(process *os.Process) (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", process.Pid))
	if err != nil {
		return 0, err
	}
	var kibibytes float64
	_, figure, _ := strings.Cut(string(status), "VmHWM:")
	_, err = fmt.Sscan(figure, &kibibytes)
	return kibibytes * 1024 / 1e6, err
}
