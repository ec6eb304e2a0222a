package index

import (
	"slices"
	"strings"
	"testing"

	"github.com/loci/loci/internal/record"
)

func TestASharedScanEqualsALoneOne(t *testing.T) {
	p := NewPartition(1)
	defer p.Reset(0)
	for seq := range 90 {
		r := prepared(t, byLength{}, strings.Repeat("Plain words go on. ", 1+seq%7*30))
		r.Seq = int64(seq + 1)
		blob, err := record.Pack(r)
		if err == nil {
			err = p.Put(blob)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	s := p.Select(Criteria{Match: func(h *record.Head) bool { return h.Seq%5 != 0 }})
	pr, want := s.Probe([]float32{1, 9, 0}).(*probe), make([]float32, s.Len())
	pr.scanShared(want, 1)
	for shares := 2; shares < 9; shares++ {
		got := make([]float32, s.Len())
		if pr.scanShared(got, shares); !slices.Equal(got, want) {
			t.Errorf("in %d shares: got %v, want %v", shares, got, want)
		}
	}
}
