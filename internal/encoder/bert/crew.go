package bert

import (
	"runtime"
	"sync/atomic"
	"time"
)

// maxCrew is the most cores that one pass uses: a layer's narrowest step has only six parts.
const maxCrew = 3

const (
	// patience is how many times a core looks for work, or for its end, before it lets other goroutines run.
	patience = 1 << 15
	// A helper that keeps its leader waiting for stall has lost its core, probably to another process.
	// Passes then work alone for rest, which doubles while that keeps happening.
	stall        = 500 * time.Microsecond
	rest         = 50 * time.Millisecond
	maxDoublings = 7
)

var (
	running   atomic.Int32 // passes under way in this process
	restUntil atomic.Pointer[time.Time]
	stalls    atomic.Int32 // less one for each pass since that helpers did their share of
)

// crew spreads each step of a pass over idle cores. A step takes tens of microseconds, less than waking a
// goroutine does, so helpers spin. Parts go to whoever claims them, so the leader never waits for a helper
// that is late or has left.
type crew struct {
	size       int
	steps, led int // in this pass: the steps, and the parts that the leader did itself
	help       func()
	pass       *Pass
	step       func(p *Pass, part, parts int)

	_                     [64]byte // keeps the spinning off the leader's cache lines
	unclaimed, unfinished atomic.Int32
	wanted                atomic.Bool
	_                     [64]byte
}

func (c *crew) init() {
	c.help = func() {
		for idle := 1; c.wanted.Load() && running.Load() == 1; idle++ {
			if c.work() {
				idle = 0
			} else if idle%patience == 0 {
				runtime.Gosched()
			}
		}
	}
}

// gather starts helpers if this is the only pass under way.
func (c *crew) gather(cores int) {
	c.size = 1
	if until := restUntil.Load(); running.Add(1) > 1 || until != nil && time.Now().Before(*until) {
		return
	}
	c.size = max(1, min(cores, maxCrew, runtime.GOMAXPROCS(0)))
	c.steps, c.led = 0, 0
	c.wanted.Store(true)
	for range c.size - 1 {
		go c.help()
	}
}

func (c *crew) dismiss() {
	c.wanted.Store(false)
	if n := stalls.Load(); n > 0 && c.helped() && 2*c.led < 3*c.steps {
		stalls.CompareAndSwap(n, n-1)
	}
	running.Add(-1)
}

func (c *crew) helped() bool { return c.size > 1 }

// share runs all the parts of step.
func (c *crew) share(p *Pass, step func(p *Pass, part, parts int)) {
	if !c.helped() {
		step(p, 0, 1)
		return
	}
	c.pass, c.step = p, step
	c.unfinished.Store(int32(c.size))
	c.unclaimed.Store(int32(c.size))
	began := time.Now()
	for c.steps++; c.work(); {
		c.led++
	}
	worked := time.Since(began)
	for looks := 1; c.unfinished.Load() > 0; looks++ {
		if looks%patience == 0 {
			runtime.Gosched()
		}
	}
	if time.Since(began) > 2*worked+stall {
		n := stalls.Load()
		stalls.Store(min(n+1, maxDoublings))
		until := time.Now().Add(rest << n)
		restUntil.Store(&until)
		c.wanted.Store(false)
		c.size = 1
	}
}

// work claims and runs one part, if one is left.
func (c *crew) work() bool {
	for left := c.unclaimed.Load(); left > 0; left = c.unclaimed.Load() {
		if c.unclaimed.CompareAndSwap(left, left-1) {
			c.step(c.pass, c.size-int(left), c.size)
			c.unfinished.Add(-1)
			return true
		}
	}
	return false
}

// portion returns the bounds of one of parts even shares of n.
func portion(n, part, parts int) (from, to int) { return n * part / parts, n * (part + 1) / parts }
