package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/loci/loci/internal/coding/hooks"
	"github.com/loci/loci/internal/encoder"
)

// cliDoor starts a new process for each call, and times it until it has ended.
type cliDoor struct {
	bench *bench
	place place
	last  *exec.Cmd
}

func (*cliDoor) close() error { return nil }

func (d *cliDoor) do(ctx context.Context, c call) (outcome, error) {
	switch {
	case c.Verb == "reembed":
		spare := d.bench.place(d.place.system, "spare")
		if err := fillUnembedded(ctx, spare, c); err != nil {
			return outcome{}, err
		}
		return runCommand(d.bench.command(ctx, spare, "reembed", "--json", "--model", encoder.DefaultModel), nil, field("embedded"))
	case c.Verb == "erase" && c.Memories != nil:
		if _, err := d.do(ctx, call{Verb: "import", User: c.User, Memories: c.Memories}); err != nil {
			return outcome{}, err
		}
	}
	args, input, count := commandLine(c)
	owner := []string{"--json", "--user", c.User, "--project", project}
	if c.Verb == "export" {
		owner = owner[1:]
	}
	if c.Agent != "" {
		owner = append(owner, "--agent", c.Agent)
	}
	if c.Run != "" {
		owner = append(owner, "--run", c.Run)
	}
	d.last = d.bench.command(ctx, d.place, append(owner, args...)...)
	return runCommand(d.last, input, count)
}

// counter reads from a reply how many memories it tells of.
type counter func(reply string) int

func field(path string) counter {
	return func(reply string) int { return int(gjson.Get(reply, path).Int()) }
}

// succeeded serves for calls that fail unless they dealt with their one memory.
func succeeded(string) int { return 1 }

func commandLine(c call) (args []string, input any, count counter) {
	results := field("results.#")
	switch c.Verb {
	case "search":
		args = []string{"search", "--limit", strconv.Itoa(c.Limit), "--rerank=" + strconv.FormatBool(c.Rerank)}
		if c.Metadata != nil {
			args = append(args, "--filter", fmt.Sprintf(`{"metadata": {"topic": %q}}`, c.Metadata["topic"]))
		}
		return append(args, "--", c.Text), nil, results
	case "context":
		return []string{"context", "--", c.Text}, nil, field("memory_ids.#")
	case "page":
		return []string{"list", "--limit", strconv.Itoa(c.Limit)}, nil, results
	case "export":
		return []string{"export", "--full", "--format", "jsonl", "--output", "-"}, nil, func(out string) int { return strings.Count(out, "\n") }
	case "tidy":
		return []string{"tidy"}, nil, field("examined")
	case "update":
		return []string{"update", c.ID, "--", c.Text}, nil, succeeded
	case "add":
		if c.Messages == nil {
			return []string{"add", "--", c.Text}, nil, results
		}
		return []string{"add", "--raw", "--file", "-"}, c.Messages, results
	case "procedure":
		return []string{"add", "--type", "procedural", "--file", "-"}, c.Messages, results
	case "delete":
		return []string{"forget", c.ID}, nil, succeeded
	case "erase":
		return []string{"forget", "--all", "--yes"}, nil, field("deleted")
	case "import":
		return []string{"import", "--format", "jsonl", "-"}, c.Memories, field("imported")
	}
	return []string{c.Verb, c.ID}, nil, succeeded
}

func runCommand(cmd *exec.Cmd, input any, count counter) (outcome, error) {
	if input != nil {
		data, err := json.Marshal(input)
		if err != nil {
			return outcome{}, err
		}
		cmd.Stdin = bytes.NewReader(data)
	}
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	got, err := timed(func() (int, error) { return 0, cmd.Run() })
	if err != nil {
		return got, fmt.Errorf("%w: %s", err, &stderr)
	}
	got.count = count(stdout.String())
	return got, nil
}

// peakScript prints a command's peak memory in KiB. A child's figure starts from its parent's, so the parent must be small.
const peakScript = `import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)`

// megabytes runs the last command again, and returns its peak resident memory.
func (d *cliDoor) megabytes() (float64, error) {
	cmd := exec.Command(d.bench.python, append([]string{"-S", "-c", peakScript}, d.last.Args...)...)
	cmd.Env = d.last.Env
	got, err := runCommand(cmd, nil, field("@this"))
	return float64(got.count) * 1024 / 1e6, err
}

// hookDoor is Claude Code's hook for a new prompt, in one session.
type hookDoor struct {
	bench *bench
	place place
}

func (d hookDoor) do(ctx context.Context, c call) (outcome, error) {
	if c.Verb != "context" {
		return outcome{}, errors.ErrUnsupported
	}
	const event = "UserPromptSubmit"
	input := map[string]string{"hook_event_name": event, "session_id": "session", "cwd": d.bench.scratch, "prompt": c.Text}
	return runCommand(d.bench.command(ctx, d.place, "hook", "claude", event), input, succeeded)
}

// close looks for failures, which a hook keeps from its host and writes to its log.
func (d hookDoor) close() error {
	logged, err := os.ReadFile(filepath.Join(d.place.folder, hooks.LogName))
	if len(logged) > 0 {
		return fmt.Errorf("the hook logged: %s", logged)
	}
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	return err
}
