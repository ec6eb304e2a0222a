package distil_test

import (
	"bufio"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/loci/loci/internal/engine"
	"github.com/loci/loci/internal/jobs"
	"github.com/loci/loci/internal/llm"
	"github.com/loci/loci/internal/llm/llmtest"
	"github.com/loci/loci/internal/locitest"
	"github.com/loci/loci/internal/store/storetest"
	"github.com/loci/loci/memory"
)

var kills = flag.Int("kills", 8, "processes to kill on each database")

const ackPrefix = "acknowledged "

// TestVictim is the process that TestKilledAnywhere kills. It adds and extracts until then.
func TestVictim(t *testing.T) {
	setup := strings.Split(os.Getenv("LOCI_TEST_VICTIM"), "\n")
	if len(setup) != 3 {
		t.Skip("runs only as a child process")
	}
	opts := engine.Options{DB: setup[0], LLM: llm.Config{Model: "openai/x", URL: setup[1]}}
	keywordsOnly(&opts)
	e := locitest.Open(t, opts)
	const tick = 5 * time.Millisecond
	e.Queue.Timing = jobs.Timing{Poll: tick, Lease: 20 * tick, Quiet: tick, LongestQuiet: 2 * tick, Backoff: tick, MaxBackoff: tick}
	go e.Work(t.Context())
	for i := range 10_000 {
		said := fmt.Sprintf("%s-%d", setup[2], i)
		wait := []memory.Wait{memory.WaitNever, memory.WaitNever, memory.WaitAlways}[i%3]
		must(e.For(memory.Scope{User: fmt.Sprint("user", i%2)}).Add(t.Context(), memory.AddRequest{Messages: chat(said), Wait: wait}))
		fmt.Println(ackPrefix + said)
	}
}

func TestKilledAnywhere(t *testing.T) {
	storetest.OnBoth(t, func(t *testing.T, location string) {
		// Each reply is worded anew, so that extracting a turn twice cannot pass for a repeat.
		w := open(t, func(c call) reply {
			var facts []fact
			for n, said := range c.Texts("messages") {
				facts = append(facts, fact{Text: fmt.Sprint(said, " from call ", c.N), Sources: []int{n}})
			}
			return llmtest.Facts(facts...)
		}, at(location), keywordsOnly)
		random := rand.New(rand.NewPCG(4, 9))
		var acknowledged []string
		for life := range *kills {
			victim := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestVictim$")
			victim.Env = append(os.Environ(), fmt.Sprintf("LOCI_TEST_VICTIM=%s\n%s\nlife%d", location, w.model.URL, life))
			lines := bufio.NewScanner(must(victim.StdoutPipe()))
			if err := victim.Start(); err != nil {
				t.Fatal(err)
			}
			// Counting adds, not time, lets a process on a busy machine get as far as one on an idle machine.
			last, other := len(acknowledged)+1+random.IntN(7), ""
			for lines.Scan() {
				said, ok := strings.CutPrefix(lines.Text(), ackPrefix)
				if !ok {
					other += lines.Text() + "\n"
					continue
				}
				if acknowledged = append(acknowledged, said); len(acknowledged) == last {
					time.AfterFunc(time.Duration(random.IntN(30_000))*time.Microsecond, func() { _ = victim.Process.Kill() }) // Wait tells if it had ended
				}
			}
			if victim.Wait() == nil || len(acknowledged) < last || strings.Contains(other, "FAIL") {
				t.Fatalf("the process was not killed at work:\n%s", other)
			}
		}
		w.drain()
		for _, job := range must(w.e.For(memory.Scope{}).Jobs(t.Context(), memory.Paging{PageSize: 3})).Jobs {
			t.Errorf("a job is left: %+v", job)
		}

		facts := map[string]int{}
		for page := 1; ; page++ {
			listed := must(w.e.For(memory.Scope{User: memory.Any}).List(t.Context(), memory.ListRequest{Paging: memory.Paging{Page: page, PageSize: memory.MaxPageSize}})).Memories
			if len(listed) == 0 {
				break
			}
			for _, m := range listed {
				said, _, _ := strings.Cut(m.Text, " ")
				if facts[said]++; facts[said] > 1 || !m.Inferred {
					t.Errorf("%q is doubled, or was never extracted", m.Text)
				}
			}
		}
		t.Logf("%d kills, %d acknowledged adds, %d facts, %d calls", *kills, len(acknowledged), len(facts), len(w.model.Calls()))
		if lost := slices.DeleteFunc(acknowledged, func(said string) bool { return facts[said] > 0 }); len(lost) > 0 {
			t.Errorf("no fact for %v", lost)
		}
	})
}
