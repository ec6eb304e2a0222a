// Command speed times each of loci's features through each interface, beside Mem0's
// library. bench/run sets up what it needs; docs/performance.md has the method.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"hash/crc32"
	"log"
	"net/url"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/loci/loci/internal/encoder"
)

// The interfaces.
const (
	library = "library"
	rest    = "rest"
	mcp     = "mcp"
	web     = "web"
	cli     = "cli"
	hook    = "hook"
)

// The measurements that are no call.
const (
	coldStart      = "cold-start"
	residentMemory = "memory"
)

// The workload that the targets speak of.
const (
	headlineCorpus = "english-short"
	headlineSize   = 10_000
)

func (w workload) headline() bool { return w.name == headlineCorpus && w.size == headlineSize }

// choice is a flag that picks some of a list, which is its default.
type choice struct {
	all, picked []string
	open        bool // other values are allowed
}

func (c *choice) define(name, usage string, all ...string) {
	c.all, c.picked = all, all
	flag.Var(c, name, usage)
}

func (c *choice) String() string       { return strings.Join(c.picked, ",") }
func (c *choice) has(name string) bool { return slices.Contains(c.picked, name) }

func (c *choice) Set(value string) error {
	c.picked = strings.Split(value, ",")
	for _, name := range c.picked {
		if !c.open && !slices.Contains(c.all, name) {
			return fmt.Errorf("%q is none of %s", name, strings.Join(c.all, ", "))
		}
	}
	return nil
}

type options struct {
	dir, program, python, output, profile       string
	english, chinese                            string
	sizes, texts, systems, interfaces, features choice
	headline, cross, seedOnly, reseed           bool
	mem0Limit                                   int
	patience                                    time.Duration
}

func parseFlags() *options {
	o := &options{sizes: choice{open: true}}
	names := []string{coldStart}
	for _, f := range features {
		names = append(names, f.name)
	}
	o.sizes.define("sizes", "memories in the store, each 100 or more", "100", "10000", "100000")
	o.texts.define("texts", "kinds of text", headlineCorpus, "english-long", "chinese-short", "chinese-long")
	o.systems.define("systems", "what holds the memories", sqlite, postgres, qdrant, pgvector)
	o.interfaces.define("interfaces", "ways into loci", interfaces...)
	o.features.define("features", "what to time", names...)
	flag.BoolVar(&o.headline, "headline", false, "only search, bulk add, the cold start and the hook, at 10,000 memories")
	flag.BoolVar(&o.cross, "cross", false, "every kind of text at every size; otherwise only the first is, and the others at 10,000")
	flag.IntVar(&o.mem0Limit, "mem0-limit", headlineSize, "the largest `size` at which Mem0 is timed")
	flag.DurationVar(&o.patience, "patience", 100*time.Millisecond, "how long to go on sampling each measurement")
	flag.StringVar(&o.english, "english", "", "a text or JSON `file` to draw English sentences from, in place of generated ones")
	flag.StringVar(&o.chinese, "chinese", "", "the same `file` for Chinese")
	flag.BoolVar(&o.seedOnly, "seed-only", false, "build the stores, and time nothing")
	flag.BoolVar(&o.reseed, "reseed", false, "build loci's stores again, as a change of their format needs")
	flag.StringVar(&o.output, "json", "", "the `file` for every figure (default results.json in -dir)")
	flag.StringVar(&o.profile, "profile", "", "the `file` for a CPU profile of the library, tagged by feature")
	flag.StringVar(&o.dir, "dir", "", "the `folder` for seeded stores; set by bench/run")
	flag.StringVar(&o.program, "loci", "", "the loci `program`; set by bench/run")
	flag.StringVar(&o.python, "python", "", "a `Python` that has Mem0; set by bench/run")
	flag.Parse()
	if o.headline {
		o.sizes.picked, o.texts.picked = []string{strconv.Itoa(headlineSize)}, []string{headlineCorpus}
		o.features.picked, o.interfaces.picked = []string{coldStart, "search", "context", "bulk-add"}, []string{rest, cli, hook}
	}
	if o.output == "" {
		o.output = filepath.Join(o.dir, "results.json")
	}
	return o
}

func (o *options) corpus(name string) (c corpus, err error) {
	c = corpus{language: english, name: name, source: "generated", length: shortText, chinese: strings.HasPrefix(name, "chinese")}
	file := o.english
	if c.chinese {
		c.language, file = chinese, o.chinese
	}
	if strings.HasSuffix(name, "long") {
		c.length = longText
	}
	if file != "" {
		c.language, err = readSample(file)
		c.source = fmt.Sprintf("%08x", crc32.ChecksumIEEE(fmt.Append(nil, c.language)))
	}
	return c, err
}

func (o *options) workloads() (all []workload, _ error) {
	for i, name := range o.texts.picked {
		c, err := o.corpus(name)
		if err != nil {
			return nil, err
		}
		for _, figure := range o.sizes.picked {
			size, err := strconv.Atoi(figure)
			if err != nil || size < 100 {
				return nil, fmt.Errorf("-sizes: %q is not a number of 100 or more", figure)
			}
			if i == 0 || o.cross || size == headlineSize || !o.sizes.has(strconv.Itoa(headlineSize)) {
				all = append(all, workload{c, size})
			}
		}
	}
	return all, nil
}

// bench is one run.
type bench struct {
	*options
	cluster *url.URL
	scratch string
	report  report
	mem0    *pipe
	encoder *encoder.Model
	vectors map[string]*thrifty // by corpus
}

func main() {
	log.SetFlags(log.Ltime)
	o := parseFlags()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, o)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, o *options) (err error) {
	b := &bench{options: o, vectors: map[string]*thrifty{}}
	if b.cluster, err = url.Parse(os.Getenv("LOCI_BENCH_CLUSTER")); err != nil || b.cluster.Host == "" || o.dir == "" {
		return errors.New("start this program through bench/run")
	}
	workloads, err := o.workloads()
	if err = errors.Join(err, createRole(ctx, b.cluster)); err != nil {
		return err
	}
	if b.scratch, err = os.MkdirTemp("", "loci-speed"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.close()) }()

	if err := b.each(workloads, func(system string, w workload) error { return b.seed(ctx, system, w) }); err != nil || o.seedOnly {
		return err
	}
	b.vectors = nil
	if o.profile != "" {
		file, createErr := os.Create(o.profile)
		if createErr != nil {
			return createErr
		}
		defer func() { err = errors.Join(err, file.Close()) }()
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	b.report.Machine = fmt.Sprintf("%s/%s, %d cores, %s", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version())
	// One failure does not cost the other figures.
	failures := b.each(workloads, func(system string, w workload) (failures error) {
		ways := o.interfaces.picked
		if isMem0(system) {
			ways = []string{library}
		}
		for _, way := range ways {
			if err := b.measure(ctx, system, way, w); err != nil && ctx.Err() == nil {
				failures = errors.Join(failures, fmt.Errorf("%s: %w", way, err))
			}
		}
		return failures
	})
	data, err := json.MarshalIndent(b.report, "", " ")
	fmt.Print(b.report.markdown())
	return errors.Join(failures, ctx.Err(), err, os.WriteFile(o.output, data, 0o600))
}

func (b *bench) each(workloads []workload, do func(system string, w workload) error) (failures error) {
	for _, w := range workloads {
		for _, system := range b.systems.picked {
			if isMem0(system) && w.size > b.mem0Limit {
				continue
			}
			if err := do(system, w); err != nil {
				log.Printf("%s, %s: %v", w, system, err)
				failures = errors.New("some of the work failed, as logged above")
			}
		}
	}
	return failures
}

func (b *bench) open(ctx context.Context, way string, p place) (door, error) {
	switch {
	case isMem0(p.system):
		return b.openMem0(ctx, p)
	case way == library:
		return b.openLibrary(ctx, p)
	case way == web:
		return b.openWeb(ctx, p)
	case way == rest:
		return b.openServer(ctx, p)
	case way == mcp:
		return b.openMCP(ctx, p)
	case way == hook:
		return hookDoor{b, p}, nil
	}
	return &cliDoor{bench: b, place: p}, nil
}

func (b *bench) model(ctx context.Context) (_ *encoder.Model, err error) {
	if b.encoder == nil {
		b.encoder, err = encoder.Open(ctx, encoder.DefaultModel, encoder.Options{})
	}
	return b.encoder, err
}

func (b *bench) close() (err error) {
	if b.mem0 != nil {
		err = b.mem0.close()
	}
	if b.encoder != nil {
		err = errors.Join(err, b.encoder.Close())
	}
	return errors.Join(err, os.RemoveAll(b.scratch))
}
