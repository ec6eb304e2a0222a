// Package serveproc runs `loci serve` as a child process on loopback, for benchmarks and the fault harness.
package serveproc

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/loci/loci/client"
	"github.com/loci/loci/internal/engine/auth"
)

// Options say which loci to run, and on what.
type Options struct {
	Program  string
	Home     string
	DB       string    // the home folder's if empty
	Settings []string  // further variables, as NAME=value
	Trouble  io.Writer // gets the log's warnings and errors; standard error if nil
}

// Command returns a loci command that sees none of the user's own settings,
// which could name their store, or a model that costs money.
func (o Options) Command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, o.Program, args...)
	inherited := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "LOCI_") })
	cmd.Env = slices.Concat(inherited, []string{"LOCI_HOME=" + o.Home, "LOCI_DB=" + o.DB}, o.Settings)
	return cmd
}

// NewKey makes an admin key of a tenant, and the tenant if need be.
func (o Options) NewKey(ctx context.Context, tenant string) (string, error) {
	out, err := o.Command(ctx, "keys", "create", "--tenant", tenant, "--json").CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("loci keys create: %w: %s", err, out)
	}
	return gjson.GetBytes(out, "key").Str, nil
}

// Server is a running server.
type Server struct {
	*client.Client // with the default tenant's admin key
	URL, Key       string
	Process        *os.Process

	ended chan struct{}
	exit  error
}

// Start returns once the server listens. It is killed when ctx ends.
func Start(ctx context.Context, opts Options) (*Server, error) {
	s := &Server{Key: auth.NewSecret(), ended: make(chan struct{})}
	cmd := opts.Command(ctx, "serve", "--listen", "127.0.0.1:0", "--json")
	cmd.Env = append(cmd.Env, "LOCI_API_KEY="+s.Key)
	log, err := cmd.StderrPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	s.Process = cmd.Process
	listening := make(chan string, 1)
	go func() {
		defer close(s.ended)
		for lines := bufio.NewScanner(log); lines.Scan(); {
			if line := gjson.Parse(lines.Text()); line.Get("msg").Str == "listening" {
				listening <- line.Get("url").Str
			} else if line.Get("level").Str != "INFO" {
				fmt.Fprintln(cmp.Or[io.Writer](opts.Trouble, os.Stderr), lines.Text())
			}
		}
		s.exit = cmd.Wait()
	}()
	select {
	case s.URL = <-listening:
		s.Client = client.New(s.URL, s.Key)
		return s, nil
	case <-s.ended:
		return nil, fmt.Errorf("the server did not start: %w", s.exit)
	}
}

// Stop asks the server to end, and reports how it did.
func (s *Server) Stop() error {
	if s.Process.Signal(os.Interrupt) != nil { // Windows has no such signal
		return s.Kill()
	}
	<-s.ended
	return s.exit
}

// Kill ends the server with no warning. It is an error if it had ended already.
func (s *Server) Kill() error {
	err := s.Process.Kill()
	<-s.ended
	if err != nil {
		return fmt.Errorf("%w: %w", err, s.exit)
	}
	return nil
}

// Metrics returns the values at /metrics, by name, as a key sees them.
func (s *Server) Metrics(ctx context.Context, key string) (map[string]float64, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, s.URL+"/metrics", nil)
	if err != nil {
		return nil, err
	}
	req.Header.Set("X-API-Key", key)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil || resp.StatusCode != http.StatusOK {
		return nil, cmp.Or(err, fmt.Errorf("/metrics: %s: %s", resp.Status, body))
	}
	values := map[string]float64{}
	for line := range strings.Lines(string(body)) {
		name, text, _ := strings.Cut(strings.TrimSpace(line), " ")
		if value, err := strconv.ParseFloat(text, 64); err == nil {
			values[name] = value
		}
	}
	return values, nil
}
