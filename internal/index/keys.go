// Package index holds partitions in memory, ready to be filtered and searched,
// and makes the keys that are stored with each memory for that purpose.
package index

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/loci/loci/internal/rank"
	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/internal/text"
	"github.com/loci/loci/memory"
)

// Embedder turns text into vectors.
type Embedder interface {
	EmbedQuery(ctx context.Context, query string) ([]float32, error)
	EmbedTexts(ctx context.Context, texts []string) ([][]float32, error)
	// Reads says how much of a text the model can read, from 0 to 1.
	Reads(text string) float32
}

// Legible is the least that a model must read of a text for its vector to be more than noise.
const Legible = 0.5

// EmbedQuery returns a query's vector, or nil if e is nil or cannot read it.
func EmbedQuery(ctx context.Context, e Embedder, query string) ([]float32, error) {
	if e == nil || e.Reads(query) < Legible {
		return nil, nil
	}
	return embedOnce(ctx, e, query)
}

const (
	keysVersion = 1
	// passageTokens is the size of the parts in which a long text is indexed.
	passageTokens = 128
	// procedureEnds is how many passages at each end of a procedure get vectors. Those
	// between are mostly tools' output, which is found by its terms.
	procedureEnds = 24
	// embedBatch bounds the float vectors that are held at once.
	embedBatch = 2048
	termBytes  = 5
	scaleBytes = 4
)

// A record's keys are a version byte, then these as varints:
//
//	traits, first day spoken of, days spoken of, label's start, label's end, passages
//
// then for each passage its bytes and distinct terms as varints, and for each of
// those terms four bytes of hash and one of count. Vectors, if any, fill the rest:
// for each passage a float32 scale, 0 if it has no vector, and an int8 a dimension.
type keys struct {
	traits    rank.Traits
	about     int32
	aboutDays uint16
	label     text.Span // the speaker's name, in a turn written as "Ana: hello"
	passages  []passageKeys
}

type passageKeys struct {
	end    int // in the text
	terms  []byte
	scale  float32
	vector []byte
}

// Prepare fills in the Keys of records, with terms alone if e is nil. The keys
// depend on a record's text, type, name, date and time of saying, and on nothing else.
func Prepare(ctx context.Context, e Embedder, records []*record.Record) error {
	drafts := make([]keys, len(records))
	var texts []string
	var waiting []*passageKeys
	embed := func() error {
		if len(texts) == 0 {
			return nil
		}
		vectors, err := e.EmbedTexts(ctx, texts)
		if err != nil {
			return err
		}
		if len(vectors) != len(texts) {
			return fmt.Errorf("the embedding model gave %d vectors for %d texts", len(vectors), len(texts))
		}
		for i, p := range waiting {
			p.vector = make([]byte, len(vectors[i]))
			p.scale = quantise(rank.Unit(vectors[i]), signed(p.vector))
		}
		texts, waiting = texts[:0], waiting[:0]
		return nil
	}
	for i, r := range records {
		var wordings []string
		drafts[i], wordings = draft(r)
		for n, wording := range wordings {
			skipped := r.Type == memory.Procedural && n >= procedureEnds && n < len(wordings)-procedureEnds
			if e == nil || skipped || wording == "" || e.Reads(wording) < Legible {
				continue
			}
			texts, waiting = append(texts, wording), append(waiting, &drafts[i].passages[n])
			if len(texts) == embedBatch {
				if err := embed(); err != nil {
					return err
				}
			}
		}
	}
	if err := embed(); err != nil {
		return err
	}
	for i, r := range records {
		r.Keys = drafts[i].pack()
	}
	return nil
}

// draft returns a record's keys but for the vectors, and the words to embed for each passage.
func draft(r *record.Record) (k keys, wordings []string) {
	said := r.Text
	if r.Type == memory.Episodic {
		label, rest := rank.Label(r.Text)
		if r.Name == "" || strings.EqualFold(r.Name, r.Text[label.Start:label.End]) {
			k.label, said = label, rest
		}
	}
	if r.Type != memory.Procedural {
		k.traits = rank.TraitsOf(strings.TrimSpace(said))
		k.about, k.aboutDays = spokenOf(r, said, k.traits)
	}
	skipped := len(r.Text) - len(said)
	for i, span := range text.Passages(said, passageTokens) {
		wording := said[span.Start:span.End]
		words := wording
		if i == 0 && r.Name == "" {
			words = r.Text[:skipped+span.End] // what looks like a label may be none
		}
		k.passages = append(k.passages, passageKeys{end: skipped + span.End, terms: packTerms(text.Terms(words))})
		if r.Type == memory.Episodic {
			wording = rank.Unaddressed(wording)
		}
		wordings = append(wordings, strings.TrimSpace(wording))
	}
	return k, wordings
}

// spokenOf returns the days that a record is about: a fact's date, or the shortest period in the text.
func spokenOf(r *record.Record, said string, traits rank.Traits) (first int32, days uint16) {
	if date, err := time.Parse(time.DateOnly, r.Date); err == nil {
		return rank.Day(date), 1
	}
	if traits&rank.TimePhrase == 0 {
		return 0, 0
	}
	periods := text.Dates(said, r.SaidAt())
	if len(periods) == 0 {
		return 0, 0
	}
	p := slices.MinFunc(periods, func(a, b text.Period) int { return cmp.Compare(a.To.Sub(a.From), b.To.Sub(b.From)) })
	return rank.Day(p.From), uint16(min(max(rank.Day(p.To)-rank.Day(p.From), 1), math.MaxUint16))
}

func packTerms(terms []string) []byte {
	hashes := make([]rank.Term, len(terms))
	for i, term := range terms {
		hashes[i] = rank.Hash(term)
	}
	slices.Sort(hashes)
	packed := make([]byte, 0, termBytes*len(hashes))
	for i, hash := range hashes {
		if i == 0 || hash != hashes[i-1] {
			packed = append(binary.LittleEndian.AppendUint32(packed, uint32(hash)), 1)
		} else if count := &packed[len(packed)-1]; *count < math.MaxUint8 {
			*count++
		}
	}
	return packed
}

// termAt reads the first of some packed terms.
func termAt(terms []byte) (term rank.Term, count uint8) {
	return rank.Term(binary.LittleEndian.Uint32(terms)), terms[4]
}

func (k *keys) pack() []byte {
	dimensions, size := 0, 32
	for _, p := range k.passages {
		dimensions = max(dimensions, len(p.vector))
		size += 6 + len(p.terms) + scaleBytes + len(p.vector)
	}
	packed := append(make([]byte, 0, size), keysVersion)
	put := func(numbers ...int) {
		for _, n := range numbers {
			packed = binary.AppendVarint(packed, int64(n))
		}
	}
	put(int(k.traits), int(k.about), int(k.aboutDays), k.label.Start, k.label.End, len(k.passages))
	start := 0
	for _, p := range k.passages {
		put(p.end-start, len(p.terms)/termBytes)
		packed, start = append(packed, p.terms...), p.end
	}
	if dimensions == 0 {
		return packed
	}
	for _, p := range k.passages {
		packed = binary.LittleEndian.AppendUint32(packed, math.Float32bits(p.scale))
		packed = append(append(packed, p.vector...), make([]byte, dimensions-len(p.vector))...)
	}
	return packed
}

// unpack points k at the packed keys of a text of the given size. No keys at all are valid.
func (k *keys) unpack(packed []byte, textSize int) error {
	*k = keys{passages: k.passages[:0]}
	if len(packed) == 0 {
		return nil
	}
	if packed[0] != keysVersion {
		return fmt.Errorf("a memory's search keys have format %d, which this loci cannot read: upgrade loci", packed[0])
	}
	rest, broken := packed[1:], false
	next := func(least, most int) int {
		n, size := binary.Varint(rest)
		if size <= 0 || n < int64(least) || n > int64(most) {
			broken = true
			return 0
		}
		rest = rest[size:]
		return int(n)
	}
	k.traits = rank.Traits(next(0, math.MaxUint16))
	k.about, k.aboutDays = int32(next(math.MinInt32, math.MaxInt32)), uint16(next(0, math.MaxUint16))
	k.label.Start = next(0, textSize)
	k.label.End = next(k.label.Start, textSize)
	end := 0
	for range next(0, len(rest)) {
		end += next(0, textSize-end)
		size := termBytes * next(0, len(rest))
		if broken || size > len(rest) {
			return record.ErrCorrupt
		}
		k.passages = append(k.passages, passageKeys{end: end, terms: rest[:size]})
		rest = rest[size:]
	}
	if len(rest) == 0 && !broken {
		return nil
	}
	if broken || len(k.passages) == 0 || len(rest)%len(k.passages) != 0 || len(rest) <= scaleBytes*len(k.passages) {
		return record.ErrCorrupt
	}
	size := len(rest) / len(k.passages)
	for i := range k.passages {
		p := &k.passages[i]
		p.scale, p.vector = math.Float32frombits(binary.LittleEndian.Uint32(rest)), rest[scaleBytes:size]
		rest = rest[size:]
	}
	return nil
}
