// Package kernel holds the encoder's and the index's inner loops: assembly for AVX2, AVX-512 VNNI and
// NEON, generated from one description, and plain Go that defines what they compute.
//
// Exported functions check their bounds before any assembly runs. Each row's result depends on that row
// alone, so a text gets the same vector whatever is computed beside it.
package kernel

import (
	"sync"
	"unsafe"
)

//go:generate go run ./gen

const (
	// TileRows is the number of rows computed together.
	TileRows = 4
	// Panel is the number of columns that lie together, in packed weights and in attention scores.
	Panel = 16
	// Block is the number that the widths of matrices and rows are multiples of.
	Block = 64
)

// routines is one instruction set's assembly. The zero value stands for plain Go.
type routines struct {
	name   string
	panels int // covered by one call of matmul

	dotRows  func(query, rows *int8, width, stride, count int, out *int32)
	matmul   func(in *uint8, ranges *float32, rows, depth int, weights *int8, panelBytes int, columns, out *float32, outStride int, consts *constants)
	quantize func(x *float32, n int, out *uint8, span *float32, consts *constants)
	addNorm  func(x, y *float32, n int, gain, bias, shape *float32, consts *constants)
	gelu     func(x *float32, n int, consts *constants)
	product  func(a *float32, aRow, aStep int, b *float32, bStep, depth int, out *float32, outStride, rows int)
	softmax  func(x *float32, rows int, consts *constants)
}

var plain routines

// constants is read by the assembly at the offsets in gen/kernels.go.
type constants struct {
	half, one, midByte, maxByte, tiny float32
	expFloor                          float32 // keeps powers of two clear of slow subnormal numbers
	geluLow, geluHigh                 float32
	exp                               [5]float32 // 2^x on ±0.5, within 3e-6
	gelu                              [7]float32 // (Φ(x) - 0.5)/x in x² on ±4, which gives GELU within 2e-4
}

var consts = constants{
	half: 0.5, one: 1, midByte: 128, maxByte: 255, tiny: 1e-12, expFloor: -60, geluLow: -4, geluHigh: 4,
	exp:  [...]float32{0.00956054917, 0.0559173725, 0.240249833, 0.693121927, 0.999999189},
	gelu: [...]float32{2.25883372e-08, -1.58883357e-06, 4.77640087e-05, -0.000812188556, 0.00876369545, -0.0645544191, 0.397870268},
}

var active = sync.OnceValue(func() *routines { return choose(supported()) })

// Name is the instruction set in use: "avx2", "avx512-vnni", "neon" or "go".
func Name() string {
	if r := active(); r != &plain {
		return r.name
	}
	return "go"
}

// RoundUp returns the least multiple of unit that is at least n.
func RoundUp(n, unit int) int { return (n + unit - 1) / unit * unit }

// Aligned returns n zeroes that start on a cache line, so that no vector straddles two.
func Aligned[T uint8 | float32](n int) []T {
	const line = 64
	size := int(unsafe.Sizeof(T(0)))
	s := make([]T, n+line/size)
	skip := int(-uintptr(unsafe.Pointer(&s[0]))%line) / size
	return s[skip : skip+n : skip+n]
}

// first returns the address of s, which must hold n elements.
func first[T any](s []T, n int) *T {
	_ = s[n-1]
	return &s[0]
}

func mustBeBlocks(n int) {
	if n <= 0 || n%Block != 0 {
		panic("kernel: a width must be a positive multiple of Block")
	}
}

// DotRows sets out[i] to the dot product of query and the i-th run of len(query) values in rows.
// It is exact for values within ±127, in any dimension.
func DotRows(query, rows []int8, out []int32) { active().DotRows(query, rows, out) }

func (r *routines) DotRows(query, rows []int8, out []int32) {
	const chunk = 4096 // assembly cannot be preempted, so a long scan comes up for air
	dim := len(query)
	width := dim - dim%Block
	if r == &plain || width == 0 {
		width = 0
		clear(out)
	}
	for i := 0; width > 0 && i < len(out); i += chunk {
		count := min(chunk, len(out)-i)
		r.dotRows(&query[0], first(rows[i*dim:], count*dim), width, dim, count, &out[i])
	}
	for i := 0; width < dim && i < len(out); i++ {
		out[i] += dotGo(query[width:], rows[i*dim+width:(i+1)*dim])
	}
}

// Norm is the parameters of a layer normalisation.
type Norm struct {
	gain, bias []float32
	shape      [2]float32 // 1/n and epsilon
}

// NewNorm returns a layer normalisation over len(gain) values.
func NewNorm(gain, bias []float32, epsilon float32) *Norm {
	return &Norm{gain, bias, [2]float32{1 / float32(len(gain)), epsilon}}
}

// AddNorm sets each row of x to the normalised sum of itself and the same row of y.
func AddNorm(x, y []float32, norm *Norm) { active().AddNorm(x, y, norm) }

func (r *routines) AddNorm(x, y []float32, norm *Norm) {
	n := len(norm.gain)
	mustBeBlocks(n)
	for i := 0; i < len(x); i += n {
		if r == &plain {
			addNormGo(x[i:i+n], y[i:i+n], norm)
			continue
		}
		r.addNorm(first(x[i:], n), first(y[i:], n), n, &norm.gain[0], first(norm.bias, n), &norm.shape[0], &consts)
	}
}

// GELU applies the Gaussian error linear unit to x in place.
func GELU(x []float32) { active().GELU(x) }

func (r *routines) GELU(x []float32) {
	mustBeBlocks(len(x))
	if r == &plain {
		geluGo(x)
		return
	}
	r.gelu(&x[0], len(x), &consts)
}

// Floats is a matrix whose element (i, j) is Data[i*Row+j*Column].
type Floats struct {
	Data        []float32
	Row, Column int
}

// Product multiplies a, of rows by depth, by the first Panel columns of b, into those of out. The columns of
// b and out are adjacent. It reads and writes rows rounded up to TileRows.
func Product(out, a, b Floats, rows, depth int) { active().Product(out, a, b, rows, depth) }

func (r *routines) Product(out, a, b Floats, rows, depth int) {
	rows = RoundUp(rows, TileRows)
	if r == &plain {
		productGo(out, a, b, rows, depth)
		return
	}
	r.product(first(a.Data, (rows-1)*a.Row+(depth-1)*a.Column+1), 4*a.Row, 4*a.Column,
		first(b.Data, (depth-1)*b.Row+Panel), 4*b.Row, depth, first(out.Data, (rows-1)*out.Row+Panel), 4*out.Row, rows)
}

// Softmax replaces each column of x, whose rows are Panel wide, by its softmax in base 2.
func Softmax(x []float32) { active().Softmax(x) }

func (r *routines) Softmax(x []float32) {
	if r == &plain {
		softmaxGo(x)
		return
	}
	r.softmax(first(x, Panel), len(x)/Panel, &consts)
}
