package index

import (
	"cmp"
	"errors"
	"hash/maphash"
	"math"
	"slices"
	"strings"
	"sync/atomic"
	"unsafe"

	"github.com/loci/loci/internal/rank"
	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/memory"
)

const (
	blobBlock = 1 << 20
	blockRows = 4096 // vectors in one block
	// vectorAlign is the multiple to which the kernels want a vector padded.
	vectorAlign = 64
)

// errOutOfOrder means that a change cannot be applied in place, so the partition must load again.
var errOutOfOrder = errors.New("a memory arrived out of order")

// Partition is the memories of one partition, in flat arrays. A memory keeps its
// slot for life, and slots are in the order of Seq. Its passages have consecutive
// rows; an edit leaves those dead and appends new ones.
type Partition struct {
	generation int64 // vectors of any other are ignored
	expect     int   // how many memories a load will bring

	entries []entry     // by slot
	items   []rank.Item // by slot
	blobs   arena       // records without their keys
	garbage int64       // bytes of what was deleted or replaced

	rows       []row
	postings   postings
	vectors    arena // by row, once there are any
	dimensions int
	stride     int
	// orphaned says that some term's first memory is gone.
	orphaned bool

	owners     interned[memory.Owner]
	speakers   interned[speaker]
	links      links
	timeline   timeline
	lastLayout atomic.Pointer[layout]

	head record.Head // scratch for Put
	keys keys
}

type entry struct {
	seq    int64
	digest uint64 // of what the rows were made from
	blob   extent
	owner  int32
	flags  record.Flags
	kind   rank.Kind
	state  state
}

type state uint8

const (
	plain   state = iota // every view shows it, as by [record.Head.Plain]
	guarded              // the view must be asked
	gone
)

type row struct {
	slot   int32   // -1 if dead
	scale  float32 // 0 with no vector
	end    int32   // in the text
	length int32   // in terms
}

// speaker is a name, or failing that a role.
type speaker struct {
	name, role string
	labelled   bool // the name was read from the text
}

// interned numbers distinct values.
type interned[T comparable] struct {
	values  []T
	numbers map[T]int32
	last    int32
}

func (in *interned[T]) number(value T, clone func(T) T) int32 {
	if int(in.last) < len(in.values) && in.values[in.last] == value {
		return in.last
	}
	n, known := in.numbers[value]
	if !known {
		if in.numbers == nil {
			in.numbers = map[T]int32{}
		}
		n, value = int32(len(in.values)), clone(value)
		in.values, in.numbers[value] = append(in.values, value), n
	}
	in.last = n
	return n
}

func cloneOwner(o memory.Owner) memory.Owner {
	return memory.Owner{User: strings.Clone(o.User), Agent: strings.Clone(o.Agent), App: strings.Clone(o.App), Run: strings.Clone(o.Run)}
}

func cloneSpeaker(s speaker) speaker {
	return speaker{strings.Clone(s.name), strings.Clone(s.role), s.labelled}
}

var seed = maphash.MakeSeed()

// Reset empties the partition, ready for count memories.
func (p *Partition) Reset(count int) {
	p.blobs.free()
	p.vectors.free()
	room := count + count/16
	*p = Partition{
		generation: p.generation, expect: count, blobs: arena{blockSize: blobBlock},
		entries: make([]entry, 0, room), items: make([]rank.Item, 0, room), rows: make([]row, 0, room),
	}
	p.postings.reserve(count)
}

// Put adds a packed record, or replaces the one with its Seq. Call [Partition.Settle] after the last.
func (p *Partition) Put(blob []byte) error {
	h, k := &p.head, &p.keys
	if err := record.Peek(blob, h); err != nil {
		return err
	}
	if err := k.unpack(h.Keys, len(h.Text)); err != nil {
		return err
	}
	slot := int32(len(p.entries))
	if slot == 0 || h.Seq > p.entries[slot-1].seq {
		p.entries, p.items = append(p.entries, entry{seq: h.Seq, state: gone}), append(p.items, rank.Item{})
	} else if slot = p.slotOf(h.Seq); slot < 0 {
		return errOutOfOrder
	} else {
		p.retire(slot)
		if p.items[slot].At != h.CreatedAt {
			p.timeline.clear()
		}
	}

	e, item := &p.entries[slot], &p.items[slot]
	var stored []byte
	e.blob, stored = p.blobs.add(len(blob)-len(h.Keys), 256*p.expect)
	copy(stored, blob)
	e.owner, e.flags, e.kind, e.state = p.owners.number(h.Owner, cloneOwner), h.Flags, kindOf(h.Type), guarded
	if h.Plain() {
		e.state = plain
	}
	item.At, item.Day, item.Kind = h.CreatedAt, dayOf(h), e.kind
	item.Traits, item.About, item.AboutDays = k.traits, k.about, k.aboutDays
	if h.Role != "" && h.Role != memory.RoleUser {
		item.Traits |= rank.Assistant
	}
	if h.Flags&record.Extracted != 0 {
		item.Traits |= rank.Extracted
	}
	item.Speaker = p.speakers.number(speakerOf(h, k), cloneSpeaker)

	var digest uint64 // a withheld memory gets no rows, so that it lends nothing
	if h.Flags&record.Withheld == 0 {
		digest = (maphash.Bytes(seed, h.Keys) + uint64(h.Generation)<<1) | 1
	}
	if digest != e.digest {
		p.killRows(slot)
		if e.digest = digest; digest != 0 {
			p.addRows(slot, k, h.Generation == p.generation)
		}
	}
	p.link(slot, h)
	return nil
}

func kindOf(t memory.Type) rank.Kind {
	switch t {
	case memory.Episodic:
		return rank.Turn
	case memory.Procedural:
		return rank.Procedure
	}
	return rank.Note
}

func dayOf(h *record.Head) int32 {
	return int32(math.Floor((float64(h.CreatedAt)/1e6 + float64(h.Offset)) / (24 * 60 * 60)))
}

func speakerOf(h *record.Head, k *keys) speaker {
	switch {
	case h.Name != "":
		return speaker{name: h.Name}
	case k.label.End > 0:
		return speaker{name: h.Text[k.label.Start:k.label.End], labelled: true}
	}
	return speaker{role: h.Role}
}

// Remove drops the record with a Seq, if it is held.
func (p *Partition) Remove(seq int64) {
	if slot := p.slotOf(seq); slot >= 0 {
		p.retire(slot)
		p.killRows(slot)
		p.entries[slot].digest = 0
	}
}

func (p *Partition) slotOf(seq int64) int32 {
	slot, found := slices.BinarySearchFunc(p.entries, seq, func(e entry, seq int64) int { return cmp.Compare(e.seq, seq) })
	if !found {
		return -1
	}
	return int32(slot)
}

// retire forgets a slot's record, but not its rows.
func (p *Partition) retire(slot int32) {
	if e := &p.entries[slot]; e.state != gone {
		p.unlink(slot)
		e.state = gone
		p.garbage += int64(e.blob.size)
	}
}

// peek points h at a slot's record, which Put has already found sound.
func (p *Partition) peek(slot int32, h *record.Head) {
	_ = record.Peek(p.blobs.at(p.entries[slot].blob), h)
}

func (p *Partition) addRows(slot int32, k *keys, withVectors bool) {
	item := &p.items[slot]
	item.Row, item.Rows = int32(len(p.rows)), int32(len(k.passages))
	latest := int(slot) == len(p.entries)-1
	for i := range k.passages {
		passage := &k.passages[i]
		number, r := int32(len(p.rows)), row{slot: slot, end: int32(passage.end)}
		if withVectors && p.dimensions == 0 && len(passage.vector) > 0 {
			p.startVectors(len(passage.vector))
		}
		if p.dimensions > 0 {
			_, vector := p.vectors.add(p.stride, p.stride*p.expect)
			if withVectors && len(passage.vector) == p.dimensions {
				r.scale = passage.scale
				copy(vector, passage.vector)
			}
		}
		p.rows = append(p.rows, r)
		var length int32
		for terms := passage.terms; len(terms) > 0; terms = terms[termBytes:] {
			term, count := termAt(terms)
			length += int32(count)
			if c := p.postings.add(term, number, max(count, 1)); c.first < 0 || !latest && p.rows[c.first].slot > slot {
				p.setFirst(c, number)
			}
		}
		p.rows[number].length = length
		item.Length += length
	}
}

// startVectors fixes the size of vectors, and gives the rows so far empty ones.
func (p *Partition) startVectors(dimensions int) {
	p.dimensions, p.stride = dimensions, (dimensions+vectorAlign-1)/vectorAlign*vectorAlign
	p.vectors.blockSize = blockRows * p.stride
	for range p.rows {
		p.vectors.add(p.stride, p.stride*p.expect)
	}
}

// vectorRun returns the vectors of rows from the given one, up to count or the end of their block.
func (p *Partition) vectorRun(from, count int32) []int8 {
	data := p.vectors.blocks[from/blockRows].data[int(from%blockRows)*p.stride:]
	return signed(data[:min(len(data), int(count)*p.stride)])
}

func (p *Partition) setFirst(c *chain, row int32) {
	if c.first >= 0 && p.rows[c.first].slot >= 0 {
		p.items[p.rows[c.first].slot].Novel--
	}
	if c.first = row; row >= 0 {
		p.items[p.rows[row].slot].Novel++
	}
}

func (p *Partition) killRows(slot int32) {
	item := &p.items[slot]
	for r := range item.Rows {
		p.rows[item.Row+r].slot = -1
	}
	p.garbage += int64(item.Rows)*int64(p.stride) + 4*int64(item.Length)
	p.orphaned = p.orphaned || item.Novel > 0
	item.Rows, item.Length, item.Novel = 0, 0, 0
}

// Settle ends a series of changes: terms whose first memory went pass to the next.
func (p *Partition) Settle() {
	p.head, p.keys = record.Head{}, keys{}
	p.lastLayout.Store(nil)
	if !p.orphaned {
		return
	}
	p.orphaned = false
	for i := range p.postings.table {
		c := &p.postings.table[i]
		if c.tail == 0 || c.first < 0 || p.rows[c.first].slot >= 0 {
			continue
		}
		first := int32(-1)
		for block := range p.postings.blocks(c.term) {
			for _, posting := range block {
				r := int32(posting >> countBits)
				if slot := p.rows[r].slot; slot >= 0 && (first < 0 || slot < p.rows[first].slot) {
					first = r
				}
			}
		}
		p.setFirst(c, first)
	}
}

// resident estimates what the partition costs. The heap counts twice, for the collector's slack.
func (p *Partition) resident() int64 {
	const perOwner, perLink, perLayout, fixed = 256, 48, 20, 1024
	heap := fixed + bytesOf(p.entries) + bytesOf(p.items) + bytesOf(p.rows) + bytesOf(p.postings.table) + bytesOf(p.postings.words) +
		perLayout*len(p.entries) + perOwner*(len(p.owners.values)+len(p.speakers.values)) + perLink*(len(p.links.slots)+len(p.links.facts))
	return 2*int64(heap) + p.blobs.resident() + p.vectors.resident()
}

func bytesOf[T any](s []T) int { return cap(s) * int(unsafe.Sizeof(s[0])) }

// wasteful reports whether so much is dead that loading afresh pays for itself.
func (p *Partition) wasteful() bool {
	return p.garbage > 1<<20 && 3*p.garbage > 2*(p.blobs.used+p.vectors.used+int64(4*len(p.postings.words)))
}
