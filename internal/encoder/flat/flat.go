// Package flat writes arrays one after another so that a mapped file can be used where it lies, with nothing
// parsed or copied. The format is a cache's: native byte order, and read in the order that it was written.
package flat

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"unsafe"
)

// Element is what an array may hold.
type Element interface {
	~uint8 | ~int8 | ~int16 | ~int32 | ~uint32 | ~float32 | ~float64
}

// line is the size of an array's header and the alignment of its data: one cache line.
const line = 64

// ErrDamaged means that the data is cut short or is not what a Writer wrote.
var ErrDamaged = errors.New("the packed data is damaged")

// Writer writes arrays. After a failure it writes nothing, and Err tells why.
type Writer struct {
	To  io.Writer
	Err error
}

func (w *Writer) write(p []byte) {
	if w.Err == nil {
		_, w.Err = w.To.Write(p)
	}
}

func padding(size int) int { return -size & (line - 1) }

func sizeOf[T Element]() int { return int(unsafe.Sizeof(T(0))) }

// Put writes one array.
func Put[T Element](w *Writer, values []T) {
	PutParts(w, len(values), func(put func([]T)) { put(values) })
}

// PutParts writes one array of n elements, which fill hands over in parts.
func PutParts[T Element](w *Writer, n int, fill func(put func([]T))) {
	var header [line]byte
	binary.NativeEndian.PutUint64(header[:], uint64(n*sizeOf[T]())+1) // never zero, unlike a hole in a file
	w.write(header[:])
	fill(func(part []T) {
		w.write(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(part))), len(part)*sizeOf[T]()))
	})
	w.write(make([]byte, padding(n*sizeOf[T]())))
}

// PutJSON writes a small value.
func (w *Writer) PutJSON(value any) {
	data, err := json.Marshal(value)
	w.Err = errors.Join(w.Err, err)
	Put(w, data)
}

// Reader reads arrays from Data, which is aligned for float64. After a failure it returns nil, and Err tells why.
type Reader struct {
	Data []byte
	Err  error
}

// Get returns the next array, which shares the reader's memory.
func Get[T Element](r *Reader) []T {
	if r.Err != nil || len(r.Data) < line {
		r.Err = ErrDamaged
		return nil
	}
	size, rest := binary.NativeEndian.Uint64(r.Data)-1, r.Data[line:]
	if size > uint64(len(rest)&^(line-1)) {
		r.Err = ErrDamaged
		return nil
	}
	r.Data = rest[int(size)+padding(int(size)):]
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(rest))), int(size)/sizeOf[T]())
}

// GetN returns the next array, which must have n elements.
func GetN[T Element](r *Reader, n int) []T {
	values := Get[T](r)
	if len(values) != n {
		r.Err = ErrDamaged
	}
	return values
}

// GetJSON reads what PutJSON wrote.
func (r *Reader) GetJSON(value any) {
	if json.Unmarshal(Get[byte](r), value) != nil {
		r.Err = ErrDamaged
	}
}
