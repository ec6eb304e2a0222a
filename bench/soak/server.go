package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/loci/loci/client"
	"github.com/loci/loci/internal/engine/auth"
)

// server is a `loci serve` of our own, on loopback.
type server struct {
	url, key, home string
	client         *client.Client
	process        *exec.Cmd
	logEnded       chan struct{}
}

func startServer(ctx context.Context, opts options) (*server, error) {
	home, err := os.MkdirTemp("", "loci-soak")
	if err != nil {
		return nil, err
	}
	s := &server{key: auth.NewSecret(), home: home, logEnded: make(chan struct{})}
	s.process = exec.CommandContext(ctx, opts.program, "serve", "--listen", "127.0.0.1:0", "--json")
	// The user's own settings could name their store, or a model that costs money.
	s.process.Env = append(slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "LOCI_") }),
		"LOCI_HOME="+home, "LOCI_API_KEY="+s.key, "LOCI_DB="+opts.db)
	pipe, err := s.process.StderrPipe()
	if err == nil {
		err = s.process.Start()
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(home))
	}
	listening := make(chan string, 1)
	go func() {
		defer close(s.logEnded)
		for lines := bufio.NewScanner(pipe); lines.Scan(); {
			if line := gjson.Parse(lines.Text()); line.Get("msg").Str == "listening" {
				listening <- line.Get("url").Str
			} else if line.Get("level").Str != "INFO" {
				fmt.Fprintln(os.Stderr, lines.Text())
			}
		}
	}()
	select {
	case s.url = <-listening:
		s.client = client.New(s.url, s.key)
		return s, nil
	case <-s.logEnded:
		return nil, errors.Join(fmt.Errorf("the server did not start: %w", s.process.Wait()), os.RemoveAll(home))
	}
}

func (s *server) stop() error {
	if s.process.Process.Signal(os.Interrupt) != nil { // Windows has no such signal
		return errors.Join(s.process.Process.Kill(), os.RemoveAll(s.home))
	}
	<-s.logEnded
	return errors.Join(s.process.Wait(), os.RemoveAll(s.home))
}

// footprint is the server's memory, in bytes.
type footprint struct{ resident, cache float64 }

func (f footprint) own() float64 { return f.resident - f.cache }

func median(samples []footprint) footprint {
	return slices.SortedFunc(slices.Values(samples), func(a, b footprint) int { return cmp.Compare(a.own(), b.own()) })[len(samples)/2]
}

// sample reads the server's metrics at even steps through a period.
func (s *server) sample(ctx context.Context, period time.Duration) (samples []footprint, err error) {
	const count = 30
	ticker := time.NewTicker(period / count)
	defer ticker.Stop()
	for end := time.Now().Add(period); len(samples) == 0 || time.Now().Before(end); <-ticker.C {
		metrics, err := s.metrics(ctx)
		if err != nil {
			return nil, err
		}
		resident, ok := metrics["process_resident_memory_bytes"]
		if !ok {
			return nil, errors.New("the server reports no resident memory on this system")
		}
		samples = append(samples, footprint{resident, metrics["loci_index_cache_bytes"]})
	}
	return samples, nil
}

func (s *server) metrics(ctx context.Context) (map[string]float64, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, s.url+"/metrics", nil)
	if err != nil {
		return nil, err
	}
	req.Header.Set("X-API-Key", s.key)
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
