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
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// environment is this process's, without the settings that could name the user's own store or a paid model.
func environment(settings ...string) []string {
	return append(slices.DeleteFunc(os.Environ(), func(v string) bool {
		return slices.ContainsFunc([]string{"LOCI_", "MEM0_", "OPENAI_", "OPENROUTER_", "CLAUDE_"}, func(p string) bool { return strings.HasPrefix(v, p) })
	}), settings...)
}

func (b *bench) command(ctx context.Context, p place, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, b.program, args...)
	cmd.Dir = b.scratch
	cmd.Env = environment("LOCI_HOME="+p.folder, "LOCI_DB="+p.location(), "LOCI_USER_ID="+user, "LOCI_PROJECT_ID="+project)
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
