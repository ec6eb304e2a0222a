package main

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

//go:embed mem0_worker.py
var mem0Worker string

const coldStarts = 2 // so the median is the quicker

// mem0Door is Mem0's library, in a Python process that serves one store after another.
type mem0Door struct {
	*pipe
	bench    *bench
	place    place
	reranker bool
}

func (b *bench) startMem0(ctx context.Context, settings ...string) (*pipe, error) {
	home, err := os.UserHomeDir()
	if err != nil {
		return nil, err
	}
	log, err := os.OpenFile(filepath.Join(b.dir, "mem0.log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, b.python, "-c", mem0Worker)
	cmd.Dir, cmd.Stderr = b.scratch, log
	// The user's own settings could name their store, or a model that costs money.
	inherited := slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "MEM0_") || strings.HasPrefix(v, "OPENAI_") || strings.HasPrefix(v, "OPENROUTER_")
	})
	cmd.Env = append(slices.Concat(inherited, settings), "HOME="+b.scratch, "MEM0_TELEMETRY=false",
		"HF_HOME="+cmp.Or(os.Getenv("HF_HOME"), filepath.Join(home, ".cache", "huggingface")))
	worker, err := startPipe(cmd)
	return worker, errors.Join(err, log.Close())
}

func (b *bench) openMem0(ctx context.Context, p place) (_ door, err error) {
	if b.mem0 == nil {
		if b.mem0, err = b.startMem0(ctx); err != nil {
			return nil, err
		}
	}
	d := &mem0Door{pipe: b.mem0, bench: b, place: p}
	if err := d.open(p); err != nil {
		return nil, err
	}
	about, err := d.ask(call{Verb: "describe"})
	b.report.Mem0 = about.Get("text").Str
	return d, err
}

func (d *mem0Door) open(p place) error {
	_, err := d.send(call{Verb: "open", Folder: p.folder, URL: p.url()})
	return err
}

func (d *mem0Door) close() error {
	_, err := d.send(call{Verb: "close"})
	return err
}

func (d *mem0Door) send(c call) (outcome, error) {
	reply, err := d.ask(c)
	if err != nil {
		return outcome{}, fmt.Errorf("see mem0.log in %s for why %q failed: %w", d.bench.dir, c.Verb, err)
	}
	return outcome{time.Duration(reply.Get("seconds").Num * float64(time.Second)), int(reply.Get("count").Int())}, nil
}

func (d *mem0Door) do(ctx context.Context, c call) (_ outcome, err error) {
	switch {
	case c.Rerank && !d.reranker:
		_, err = d.send(call{Verb: "load_reranker"})
		d.reranker = true
	case c.Verb == "erase":
		_, err = d.send(call{Verb: "fill", Memories: c.Memories})
	case c.Verb == "reembed":
		spare := d.bench.place(d.place.system, "spare")
		if err = errors.Join(d.close(), spare.reset(ctx, nil)); err == nil {
			err = d.open(spare)
		}
	}
	if err != nil {
		return outcome{}, err
	}
	return d.send(c)
}

// startMem0Cold times new processes to their first result. They do not ask the model hub for news.
func (b *bench) startMem0Cold(ctx context.Context, p place, at cell, w workload) error {
	var times, sizes []float64
	queries := w.writer(1)
	for range coldStarts {
		start := time.Now()
		worker, err := b.startMem0(ctx, "HF_HUB_OFFLINE=1")
		if err != nil {
			return err
		}
		d := mem0Door{pipe: worker, bench: b}
		if err = d.open(p); err == nil {
			_, err = d.send(call{Verb: "search", User: user, Text: queries.query(), Limit: searchLimit})
		}
		times = append(times, time.Since(start).Seconds()*1000)
		size, sizeErr := peakMegabytes(worker.cmd.Process)
		if err := errors.Join(err, sizeErr, worker.close()); err != nil {
			return err
		}
		sizes = append(sizes, size)
	}
	at.Feature = coldStart
	b.note(at, times...)
	at.Feature = residentMemory
	b.note(at, sizes...)
	return nil
}
