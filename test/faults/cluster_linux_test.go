package faults

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/loci/loci/client"
	"github.com/loci/loci/internal/llm/llmtest"
	"github.com/loci/loci/internal/locitest"
	"github.com/loci/loci/internal/serveproc"
	"github.com/loci/loci/memory"
)

const (
	nodes    = 3
	patience = 3 * time.Minute
)

// cluster is several servers on one store, their language model and their clients.
type cluster struct {
	t       *testing.T
	ctx     context.Context
	db      database
	options serveproc.Options
	random  *rand.Rand
	model   *llmtest.Server
	hang    atomic.Pointer[hang]
	servers [nodes]atomic.Pointer[serveproc.Server]
	faults  map[string]int

	actors          []*actor
	acting          sync.WaitGroup
	resting         atomic.Bool
	writes, retries atomic.Int64

	mu       sync.Mutex
	findings []string
}

// hang holds the model's replies until it is over, and tells which node waits for one.
type hang struct {
	over    chan struct{}
	callers chan int
}

func newCluster(t *testing.T, program string, db database) *cluster {
	c := &cluster{t: t, ctx: t.Context(), db: db, random: rand.New(rand.NewPCG(*seed, 0)), faults: map[string]int{}}
	c.model = llmtest.New(t, c.distil)
	log := locitest.Must(os.Create(filepath.Join(t.TempDir(), "servers.log")))
	c.options = serveproc.Options{Program: program, Home: t.TempDir(), DB: db.location(), Trouble: log,
		Settings: []string{"LOCI_LLM=openai/scripted", "LOCI_LLM_URL=" + c.model.URL}}
	t.Cleanup(func() {
		c.resting.Store(true)
		c.acting.Wait()
		if t.Failed() {
			c.logCauses(string(locitest.Must(os.ReadFile(log.Name()))))
		}
		c.check(log.Close())
	})
	// They start together on a new store, so they race to create it.
	var starting sync.WaitGroup
	var errs [nodes]error
	for n := range nodes {
		starting.Go(func() { errs[n] = c.start(n) })
	}
	starting.Wait()
	c.check(errors.Join(errs[:]...))
	return c
}

// logCauses shows each distinct complaint in the servers' log once.
func (c *cluster) logCauses(log string) {
	shown := map[string]bool{}
	for line := range strings.Lines(log) {
		if cause := cmp.Or(gjson.Get(line, "error").Str, line); !shown[cause] {
			shown[cause] = true
			c.t.Log(line)
		}
	}
}

func (c *cluster) check(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err, c.found())
	}
}

// distil words each fact anew on every call, so that a job that takes effect twice cannot hide behind equal texts.
func (c *cluster) distil(call llmtest.Call) llmtest.Reply {
	var facts []llmtest.Fact
	for n, text := range call.Texts("messages") {
		facts = append(facts, llmtest.Fact{Text: fmt.Sprintf("%s, as heard in call %d", text, call.N), Sources: []int{n}})
	}
	reply := llmtest.Facts(facts...)
	if h := c.hang.Load(); h != nil {
		reply.Hold = h.over
		var node int
		if _, err := fmt.Sscanf(call.Header.Get("Authorization"), "Bearer node-%d", &node); err != nil {
			c.report("the model's caller is unknown: " + err.Error())
		}
		select {
		case h.callers <- node:
		default:
		}
	}
	return reply
}

func (c *cluster) node(n int) *serveproc.Server { return c.servers[n].Load() }

func (c *cluster) start(n int) error {
	options := c.options
	options.Settings = append(slices.Clone(options.Settings), fmt.Sprint("LOCI_LLM_KEY=node-", n))
	server, err := serveproc.Start(c.ctx, options)
	if err == nil {
		c.servers[n].Store(server)
	}
	return err
}

func (c *cluster) run(args ...string) {
	c.t.Helper()
	if out, err := c.options.Command(c.ctx, args...).CombinedOutput(); err != nil {
		c.t.Fatalf("loci %s: %v: %s", args[0], err, out)
	}
}

func (c *cluster) newKey(tenant string) string {
	key, err := c.options.NewKey(c.ctx, tenant)
	c.check(err)
	return key
}

// startClients starts eight. Both tenants use the same ids, all share an agent, and two write to each user.
func (c *cluster) startClients() {
	for _, tenant := range []string{"north", "south"} {
		key := c.newKey(tenant)
		for _, user := range []string{"ana", "bo"} {
			for _, app := range []string{"shop", "diary"} {
				a := &actor{
					cluster: c, key: key, scope: memory.Scope{User: user, Agent: "shared", App: app},
					random: rand.New(rand.NewPCG(*seed, uint64(len(c.actors)+1))),
					ledger: ledger{mark: fmt.Sprintf("%s %s %s:", tenant, user, app), held: map[string]entry{}, deleted: map[string]bool{}},
				}
				c.actors = append(c.actors, a)
				c.acting.Go(func() {
					for !c.resting.Load() && a.step() {
					}
				})
			}
		}
	}
}

// report notes findings, and reports whether there were none.
func (c *cluster) report(findings ...string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.findings = append(c.findings, findings...)
	return len(findings) == 0
}

func (c *cluster) found() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.findings)
}

func (c *cluster) await(what string, done func() bool) {
	c.t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			c.t.Fatalf("gave up waiting for %s; found so far: %q", what, c.found())
		}
	}
}

// awaitWrites sees to it that each fault strikes a cluster that is at work again.
func (c *cluster) awaitWrites() {
	enough := c.writes.Load() + 10 + c.random.Int64N(20)
	c.await("writes to be acknowledged", func() bool { return c.writes.Load() >= enough || len(c.found()) > 0 })
}

// awaitRefusals returns once a fault has been felt.
func (c *cluster) awaitRefusals() {
	enough := c.retries.Load() + 3
	c.await("requests to be refused", func() bool { return c.retries.Load() >= enough || len(c.found()) > 0 })
}

// wreak injects rounds of every fault, in a seeded order, until enough servers have been killed.
func (c *cluster) wreak(kills int) {
	faults := map[string]func(*cluster){
		"full disk":   c.db.fill,
		"revoked key": (*cluster).revokeKey,
	}
	maps.Copy(faults, c.db.faults())
	for c.faults["kill"] < kills && len(c.found()) == 0 {
		// This goes first, since the lease that it orphans takes longest to run out.
		c.hangModel()
		round := append(slices.Sorted(maps.Keys(faults)), slices.Repeat([]string{"kill"}, min(kills-c.faults["kill"], 19))...)
		c.random.Shuffle(len(round), func(i, j int) { round[i], round[j] = round[j], round[i] })
		for _, name := range round {
			c.awaitWrites()
			if name == "kill" {
				c.kill(c.random.IntN(nodes))
			} else {
				c.faults[name]++
				faults[name](c)
			}
		}
	}
	c.awaitWrites()
}

func (c *cluster) kill(n int) {
	c.faults["kill"]++
	c.check(c.node(n).Kill())
	c.check(c.start(n))
}

// hangModel kills a node while it holds a job, which another process must then take over.
func (c *cluster) hangModel() {
	c.faults["hung model"]++
	h := &hang{over: make(chan struct{}), callers: make(chan int, 1)}
	c.hang.Store(h)
	defer close(h.over)
	defer c.hang.Store(nil)
	c.await("a call to the model", func() bool { return len(h.callers) > 0 || len(c.found()) > 0 })
	c.awaitWrites()
	if len(h.callers) > 0 {
		c.kill(<-h.callers)
	}
}

func (c *cluster) revokeKey() {
	key := c.newKey("north")
	expect := func(want error) {
		for n := range nodes {
			var err error
			c.await("an answer", func() bool {
				_, err = client.New(c.node(n).URL, key).For(memory.Scope{}).Settings(c.ctx)
				return !errors.Is(err, memory.ErrUnavailable)
			})
			if !errors.Is(err, want) {
				c.report(fmt.Sprintf("key: node %d answered %v, not %v", n, err, want))
			}
		}
	}
	expect(nil)
	c.run("keys", "revoke", key)
	expect(memory.ErrUnauthorized)
}

// settle lets the queue empty, and audits every client: on the servers that lived through it all, then on new ones.
func (c *cluster) settle() {
	c.resting.Store(true)
	c.acting.Wait()
	if len(c.found()) > 0 {
		return
	}
	for _, a := range c.actors {
		c.await("the jobs to be done", func() bool {
			time.Sleep(100 * time.Millisecond)
			return a.idle()
		})
	}
	for _, renew := range []bool{true, false} {
		for n := range nodes {
			for _, a := range c.actors {
				page, err := client.New(c.node(n).URL, a.key).For(a.scope).List(c.ctx, everything)
				c.check(err)
				c.report(a.audit(page.Memories, true)...)
			}
			c.check(c.node(n).Stop())
			if renew {
				c.check(c.start(n))
			}
		}
	}
	c.run("doctor")
}

func (c *cluster) summary() string {
	return fmt.Sprintf("seed %d, faults %v: %d writes acknowledged, %d requests repeated, %d calls to the model, %d findings",
		*seed, c.faults, c.writes.Load(), c.retries.Load(), len(c.model.Calls()), len(c.found()))
}
