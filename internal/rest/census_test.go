package rest

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/loci/loci/internal/engine"
	"github.com/loci/loci/internal/locitest"
	"github.com/loci/loci/memory"
)

// slowStats counts once for each value that it is sent.
type slowStats struct {
	memory.Service
	turn chan struct{}
}

func (s slowStats) Stats(ctx context.Context) (memory.Stats, error) {
	<-s.turn
	return s.Service.Stats(ctx)
}

func TestACensusOutlivesTheScrapeThatBeganIt(t *testing.T) {
	service := slowStats{locitest.Open(t, engine.Options{}).For(memory.Scope{}), make(chan struct{})}
	var c census
	var out strings.Builder
	scrape, hangUp := context.WithCancel(t.Context())
	if err := c.write(scrape, &out, service, 0); err != nil || out.Len() > 0 {
		t.Fatalf("a scrape before the first count gave %q, %v", &out, err)
	}
	hangUp()
	service.turn <- struct{}{}
	for !strings.Contains(out.String(), "loci_memories") {
		if err := c.write(t.Context(), &out, service, time.Millisecond); err != nil {
			t.Fatal(err)
		}
	}
	close(service.turn)
}
