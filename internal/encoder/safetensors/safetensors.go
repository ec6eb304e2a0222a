// Package safetensors reads float tensors from a safetensors file, a part at a time.
package safetensors

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
)

const (
	maxHeaderBytes = 16 << 20
	notFinite      = 0x7f800000 // a float32's exponent bits
)

// File is an open file's table of contents.
type File struct {
	data    *io.SectionReader
	entries map[string]entry
}

type entry struct {
	Type    string `json:"dtype"`
	Shape   []int
	Offsets [2]int64 `json:"data_offsets"`
}

// Open reads the header of a file of size bytes.
func Open(r io.ReaderAt, size int64) (*File, error) {
	var prefix [8]byte
	if _, err := r.ReadAt(prefix[:], 0); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	length := binary.LittleEndian.Uint64(prefix[:])
	if length > maxHeaderBytes || 8+int64(length) > size {
		return nil, errors.New("not a safetensors file: it is cut short, or is a Git LFS pointer that `git lfs pull` would replace")
	}
	start := 8 + int64(length)
	var raw map[string]json.RawMessage
	if err := json.NewDecoder(io.NewSectionReader(r, 8, int64(length))).Decode(&raw); err != nil {
		return nil, fmt.Errorf("not a safetensors file: %w", err)
	}
	delete(raw, "__metadata__")
	f := &File{io.NewSectionReader(r, start, size-start), map[string]entry{}}
	for name, text := range raw {
		var e entry
		if err := json.Unmarshal(text, &e); err != nil {
			return nil, fmt.Errorf("tensor %q: %w", name, err)
		}
		if e.Offsets[0] < 0 || e.Offsets[0] > e.Offsets[1] || e.Offsets[1] > size-start {
			return nil, fmt.Errorf("tensor %q lies outside the file, which is probably cut short", name)
		}
		f.entries[name] = e
	}
	return f, nil
}

// Has reports whether the file holds the named tensor.
func (f *File) Has(name string) bool {
	_, ok := f.entries[name]
	return ok
}

// Tensor is a sequence of values, read from the start.
type Tensor struct {
	name   string
	data   io.Reader
	width  int
	buffer []byte
	widen  func(uint16) float32 // for 16-bit types
	// Len is the number of values.
	Len int
}

// Tensor finds the named tensor, which must be of floats and have the given shape.
func (f *File) Tensor(name string, shape ...int) (*Tensor, error) {
	e, ok := f.entries[name]
	if !ok {
		return nil, fmt.Errorf("tensor %q is missing", name)
	}
	if !slices.Equal(e.Shape, shape) {
		return nil, fmt.Errorf("tensor %q has shape %v, not %v", name, e.Shape, shape)
	}
	size := e.Offsets[1] - e.Offsets[0]
	t := &Tensor{name: name, data: bufio.NewReaderSize(io.NewSectionReader(f.data, e.Offsets[0], size), 32<<10), width: 2}
	switch e.Type {
	case "F32":
		t.width = 4
	case "BF16":
		t.widen = func(h uint16) float32 { return math.Float32frombits(uint32(h) << 16) }
	case "F16":
		t.widen = fromHalf
	default:
		return nil, fmt.Errorf("tensor %q is of type %q; F32, F16 and BF16 are supported", name, e.Type)
	}
	want := float64(t.width) // a float cannot wrap around
	for _, n := range shape {
		want *= float64(max(n, 0))
	}
	if want != float64(size) {
		return nil, fmt.Errorf("tensor %q takes %d bytes, which does not fit its shape %v", name, size, shape)
	}
	t.Len = int(size) / t.width
	return t, nil
}

// Read fills values with the next ones, all of which must be finite.
func (t *Tensor) Read(values []float32) error {
	t.buffer = slices.Grow(t.buffer[:0], len(values)*t.width)[:len(values)*t.width]
	if _, err := io.ReadFull(t.data, t.buffer); err != nil {
		return fmt.Errorf("tensor %q: %w", t.name, err)
	}
	if i := decode(values, t.buffer, t.widen); i < len(values) {
		return fmt.Errorf("tensor %q holds %v", t.name, values[i])
	}
	return nil
}

// decode fills values up to the first that is not finite, and returns its index.
//
//go:norace
func decode(values []float32, data []byte, widen func(uint16) float32) int {
	for i := range values {
		if widen == nil {
			values[i] = math.Float32frombits(binary.LittleEndian.Uint32(data[4*i:]))
		} else {
			values[i] = widen(binary.LittleEndian.Uint16(data[2*i:]))
		}
		if math.Float32bits(values[i])&notFinite == notFinite {
			return i
		}
	}
	return len(values)
}

// fromHalf widens an IEEE 754 half. Shifted into place it is 2^112 too small, subnormal or not.
func fromHalf(h uint16) float32 {
	const exponent = 0x7c00
	bits := uint32(h&0x8000)<<16 | uint32(h&0x7fff)<<13
	if h&exponent == exponent {
		bits |= notFinite
	}
	return math.Float32frombits(bits) * 0x1p112
}
