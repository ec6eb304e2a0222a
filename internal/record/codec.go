package record

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"github.com/loci/loci/memory"
)

// ErrCorrupt is the error of a blob that is not a packed record.
var ErrCorrupt = errors.New("a stored memory is damaged: run `loci doctor`")

// types gives each kind of memory its stored number.
var types = [...]memory.Type{memory.Episodic, memory.Semantic, memory.Procedural}

// Pack returns r's blob: its type and flags, its numbers as varints, its
// strings after their lengths, and its keys.
func Pack(r *Record) ([]byte, error) {
	kind := slices.Index(types[:], r.Type)
	if kind < 0 {
		return nil, fmt.Errorf("memory %s has the unknown type %q", r.ID, r.Type)
	}
	metadata, err := MetadataJSON(r.Metadata)
	if err != nil {
		return nil, err
	}
	var flags Flags
	for bit, set := range flagFields(&r.Memory) {
		if *set {
			flags |= 1 << bit
		}
	}
	blob := make([]byte, 0, 192+len(metadata)+len(r.Text)+len(r.Keys))
	blob = append(blob, byte(kind), byte(flags))
	stored := Micros(r.StoredAt)
	for _, n := range []int64{
		r.Seq, r.Generation, stored, Micros(r.CreatedAt) - stored, Micros(r.UpdatedAt) - stored,
		Micros(r.EraseAt) - Never, int64(r.Offset), int64(r.StepCount),
	} {
		blob = binary.AppendVarint(blob, n)
	}
	for _, s := range []string{
		r.ID, r.User, r.Agent, r.App, r.Run, r.Role, r.Name, r.Date, r.ExpiresOn, r.ReplacedBy,
		packList(r.Categories), packList(r.SourceIDs), packList(r.LinkedIDs), metadata, r.Text,
	} {
		blob = appendText(blob, s)
	}
	return append(blob, r.Keys...), nil
}

// MetadataJSON returns metadata as it is stored: compact, with sorted keys, and empty if it has none.
func MetadataJSON(metadata memory.Metadata) (string, error) {
	if len(metadata) == 0 {
		return "", nil
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(metadata); err != nil {
		return "", memory.Invalidf("metadata is not JSON: %w", err)
	}
	return string(bytes.TrimSpace(out.Bytes())), nil
}

// SameMetadata reports whether a and b would be stored alike.
func SameMetadata(a, b memory.Metadata) bool {
	first, errFirst := MetadataJSON(a)
	second, errSecond := MetadataJSON(b)
	return errFirst == nil && errSecond == nil && first == second
}

func flagFields(m *memory.Memory) [6]*bool {
	return [...]*bool{&m.Pinned, &m.Immutable, &m.Inferred, &m.Captured, &m.Extracted, &m.Withheld}
}

// Peek points h at blob.
func Peek(blob []byte, h *Head) error {
	if len(blob) < 2 || int(blob[0]) >= len(types) {
		return ErrCorrupt
	}
	h.Type, h.Flags = types[blob[0]], Flags(blob[1])
	r := reader{rest: unsafe.String(&blob[0], len(blob))[2:]}
	h.Seq, h.Generation, h.StoredAt = r.number(), r.number(), r.number()
	h.CreatedAt, h.UpdatedAt, h.EraseAt = h.StoredAt+r.number(), h.StoredAt+r.number(), Never+r.number()
	h.Offset, h.StepCount = int(r.number()), int(r.number())
	h.ID, h.User, h.Agent, h.App, h.Run = r.text(), r.text(), r.text(), r.text(), r.text()
	h.Role, h.Name, h.Date, h.ExpiresOn, h.ReplacedBy = r.text(), r.text(), r.text(), r.text(), r.text()
	h.Categories, h.SourceIDs, h.LinkedIDs = List(r.text()), List(r.text()), List(r.text())
	h.Metadata, h.Text = r.text(), r.text()
	if r.broken {
		return ErrCorrupt
	}
	h.Keys = blob[len(blob)-len(r.rest):]
	return nil
}

// Unpack returns the record in blob, sharing no memory with it.
func Unpack(blob []byte) (*Record, error) {
	var h Head
	if err := Peek(bytes.Clone(blob), &h); err != nil {
		return nil, err
	}
	return h.Record()
}

// Record returns the whole record, whose strings and keys are still the blob's.
func (h *Head) Record() (*Record, error) {
	r := &Record{Seq: h.Seq, Generation: h.Generation, Keys: h.Keys, Memory: memory.Memory{
		ID: h.ID, Text: h.Text, Type: h.Type, Owner: h.Owner, Role: h.Role, Name: h.Name,
		CreatedAt: Time(h.CreatedAt), StoredAt: Time(h.StoredAt), UpdatedAt: Time(h.UpdatedAt), EraseAt: Time(h.EraseAt),
		Offset: h.Offset, Date: h.Date, ExpiresOn: h.ExpiresOn, ReplacedBy: h.ReplacedBy, StepCount: h.StepCount,
		Categories: slices.Collect(h.Categories.All()),
		SourceIDs:  slices.Collect(h.SourceIDs.All()),
		LinkedIDs:  slices.Collect(h.LinkedIDs.All()),
	}}
	for bit, set := range flagFields(&r.Memory) {
		*set = h.Flags&(1<<bit) != 0
	}
	if h.Metadata != "" {
		if err := r.Metadata.UnmarshalJSON([]byte(h.Metadata)); err != nil {
			return nil, fmt.Errorf("%w: %w", ErrCorrupt, err)
		}
	}
	return r, nil
}

// reader takes varints and strings off the front of a string.
type reader struct {
	rest   string
	broken bool
}

func (r *reader) unsigned() uint64 {
	n, size := binary.Uvarint(unsafe.Slice(unsafe.StringData(r.rest), len(r.rest)))
	if size <= 0 {
		r.broken = true
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

func (r *reader) number() int64 {
	n := r.unsigned()
	return int64(n>>1) ^ -int64(n&1)
}

func (r *reader) text() string {
	// Most strings are short, and a load reads fifteen of them for each memory.
	if rest := r.rest; rest != "" && rest[0] < 0x80 && int(rest[0]) < len(rest) {
		end := 1 + int(rest[0])
		r.rest = rest[end:]
		return rest[1:end]
	}
	size := r.unsigned()
	if size > uint64(len(r.rest)) {
		r.broken = true
		return ""
	}
	s := r.rest[:size]
	r.rest = r.rest[size:]
	return s
}
