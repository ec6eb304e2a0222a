package index

import (
	"bytes"
	"context"
	"encoding/hex"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/loci/loci/internal/rank"
	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/memory"
)

// byLength embeds a text by its size, and reads only what has no "§".
type byLength struct{ Embedder }

func (byLength) Reads(text string) float32 { return float32(1 - min(strings.Count(text, "§"), 1)) }

func (byLength) EmbedTexts(_ context.Context, texts []string) (vectors [][]float32, _ error) {
	for _, text := range texts {
		vectors = append(vectors, []float32{float32(len(text)), -7, 0})
	}
	return vectors, nil
}

func prepared(t testing.TB, e Embedder, text string) *record.Record {
	t.Helper()
	r := &record.Record{Generation: 1, Memory: memory.Memory{
		ID: "id", Text: text, Type: memory.Episodic, CreatedAt: time.Date(2023, time.May, 8, 12, 0, 0, 0, time.UTC),
	}}
	if err := Prepare(t.Context(), e, []*record.Record{r}); err != nil {
		t.Fatal(err)
	}
	return r
}

// Stores hold keys, so a change here needs a new keysVersion that still reads these.
func TestTheFormatOfKeys(t *testing.T) {
	const want = "0152b8b002020006023c0ade5b6f0e0185ca2914012733fe6301256635ab01298824be01bb75f83b7fdc00"
	if got := hex.EncodeToString(prepared(t, byLength{}, "Ana: I fed two goats yesterday").Keys); got != want {
		t.Errorf("got %s", got)
	}
}

func TestPassagesCoverTheText(t *testing.T) {
	text := strings.Repeat("Plain words go on and on. ", 60) + strings.Repeat("§ cannot be read. ", 60)
	r := prepared(t, byLength{}, text)
	var k keys
	if err := k.unpack(r.Keys, len(text)); err != nil {
		t.Fatal(err)
	}
	first, last := k.passages[0], k.passages[len(k.passages)-1]
	if last.end != len(text) || first.scale == 0 || last.scale != 0 || len(last.terms) == 0 {
		t.Errorf("the first passage is %+v and the last %+v", first, last)
	}
	if !bytes.Equal(k.pack(), r.Keys) {
		t.Error("keys do not survive a round trip")
	}
}

func TestNewerKeysAreRefused(t *testing.T) {
	var k keys
	if err := k.unpack([]byte{keysVersion + 1}, 0); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("got %v", err)
	}
}

func FuzzKeys(f *testing.F) {
	const text = "Ana: I fed two goats yesterday"
	f.Add(prepared(f, nil, text).Keys)
	f.Add(prepared(f, byLength{}, text).Keys)
	f.Fuzz(func(t *testing.T, packed []byte) {
		r := prepared(t, nil, text)
		r.Keys = packed
		blob, err := record.Pack(r)
		if err != nil {
			t.Fatal(err)
		}
		p := NewPartition(1)
		defer p.Reset(0)
		if p.Put(blob) != nil {
			return
		}
		selection := p.Select(Criteria{})
		search := rank.Begin(selection.Pool(), "goats", time.Time{})
		search.MatchTerms()
		search.MatchVector([]float32{1, 0, 0})
		hits, _ := search.Hits(search.Candidates(1), rank.Options{Limit: 1})
		for _, hit := range hits {
			if span := selection.Passage(hit.Place, hit.Row); span.Start > span.End || span.End > len(text) {
				t.Errorf("the passage is %v", span)
			}
		}
	})
}

func TestPostingsHoldWhatWasAdded(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var p postings
	want := map[rank.Term][]uint32{12345678: nil}
	for row := range int32(20_000) {
		term := rank.Term(random.IntN(1 + random.IntN(1+random.IntN(500))))
		p.add(term, row, 1)
		want[term] = append(want[term], uint32(row)<<countBits)
	}
	for term, rows := range want {
		if got := slices.Concat(slices.Collect(p.blocks(term))...); !slices.Equal(got, rows) {
			t.Fatalf("term %d has %d postings, not %d", term, len(got), len(rows))
		}
	}
}

func TestAnArenaKeepsItsBytesAsItGrows(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	a := arena{blockSize: 2 * mapFrom}
	defer a.free()
	var extents []extent
	for i := range 200 {
		e, data := a.add(1+random.IntN(1+i*i*5), 0)
		copy(data, bytes.Repeat([]byte{byte(i)}, len(data)))
		extents = append(extents, e)
	}
	for i, e := range extents {
		if bytes.Count(a.at(e), []byte{byte(i)}) != int(e.size) {
			t.Fatalf("extent %d was overwritten", i)
		}
	}
}

func TestAScanEqualsSingleProductsAcrossBlocks(t *testing.T) {
	p := NewPartition(1)
	defer p.Reset(0)
	for seq := range int64(blockRows + 100) {
		var e Embedder
		if seq > 3 { // vectors may start late
			e = byLength{}
		}
		r := prepared(t, e, strings.Repeat("x", 1+int(seq%23)))
		r.Seq = seq
		blob, _ := record.Pack(r)
		if err := p.Put(blob); err != nil {
			t.Fatal(err)
		}
	}
	s := p.Select(Criteria{Match: func(h *record.Head) bool { return h.Seq%3 != 0 }})
	probe, best := s.Probe([]float32{1, 0, 0}), make([]float32, s.Len())
	probe.Scan(best)
	for place, slot := range s.slots {
		if want := probe.Dot(p.items[slot].Row); best[place] != want || (want > 0) != (slot > 3) {
			t.Fatalf("slot %d scans as %v, and is %v", slot, best[place], want)
		}
	}
}
