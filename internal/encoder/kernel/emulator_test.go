package kernel

import (
	"encoding/binary"
	"math"
	"os"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"unsafe"
)

// emulated returns routines that interpret the generated x86 text, so that machines without AVX-512 test it too.
// AVX2 is interpreted as well as run: that holds the interpreter to a real processor on the instructions they share.
func emulated(t *testing.T) []*routines {
	var sets []*routines
	for name, panels := range map[string]int{"avx2": 1, "vnni": 4} {
		text, err := os.ReadFile(name + "_amd64.s")
		if err != nil {
			t.Fatal(err)
		}
		r := &routines{name: "interpreted-" + name, panels: panels}
		for symbol, field := range map[string]any{
			"dotRows": &r.dotRows, "matmul": &r.matmul, "quantize": &r.quantize, "addNorm": &r.addNorm,
			"gelu": &r.gelu, "product": &r.product, "softmax": &r.softmax,
		} {
			code, slot := parse(string(text), symbol+strings.ToUpper(name)), reflect.ValueOf(field).Elem()
			slot.Set(reflect.MakeFunc(slot.Type(), func(args []reflect.Value) []reflect.Value {
				code.run(args)
				return nil
			}))
		}
		sets = append(sets, r)
	}
	return sets
}

type operand struct {
	kind   byte // '$' for a number, 'r' for a general register, 'm' for memory, or the X, Y or Z of a vector
	name   string
	number int
}

type instruction struct {
	name     string
	operands []operand
}

type program struct {
	code   []instruction
	labels map[string]int
}

func parse(text, symbol string) program {
	_, text, _ = strings.Cut(text, "TEXT ·"+symbol+"(")
	text, _, _ = strings.Cut(text, "\tRET\n")
	p := program{labels: map[string]int{}}
	for _, line := range strings.Split(strings.TrimSpace(text), "\n")[1:] {
		fields := strings.Fields(strings.ReplaceAll(line, ",", ""))
		if label, ok := strings.CutSuffix(fields[0], ":"); ok {
			p.labels[label] = len(p.code)
			continue
		}
		in := instruction{name: fields[0]}
		for _, field := range fields[1:] {
			o, digits := operand{kind: 'r', name: field}, "0"
			if offset, base, ok := strings.Cut(field, "("); ok {
				o.kind, o.name, digits = 'm', strings.TrimSuffix(base, ")"), offset[strings.Index(offset, "+")+1:]
			} else if strings.Contains("$XYZ", field[:1]) {
				o.kind, digits = field[0], field[1:]
			}
			number, err := strconv.ParseInt(digits, 0, 64)
			if err != nil {
				panic(err)
			}
			o.number = int(number)
			in.operands = append(in.operands, o)
		}
		p.code = append(p.code, in)
	}
	return p
}

// word is a general register: a number, or an offset from a pointer.
type word struct {
	base unsafe.Pointer
	n    int
}

type vector [64]byte

func (v *vector) lane(i int) uint32       { return binary.LittleEndian.Uint32(v[4*i:]) }
func (v *vector) half(i int) int32        { return int32(int16(binary.LittleEndian.Uint16(v[2*i:]))) }
func (v *vector) float(i int) float32     { return math.Float32frombits(v.lane(i)) }
func (v *vector) setLane(i int, x uint32) { binary.LittleEndian.PutUint32(v[4*i:], x) }

type processor struct {
	general map[string]word
	vectors [32]vector
}

func (c *processor) memory(o operand, size int) []byte {
	w := c.general[o.name]
	return unsafe.Slice((*byte)(unsafe.Add(w.base, w.n+o.number)), size)
}

func (p program) run(args []reflect.Value) {
	c := &processor{general: map[string]word{"SP": {base: unsafe.Pointer(&make([]byte, 288)[0])}}}
	for i := range c.vectors {
		copy(c.vectors[i][:], strings.Repeat("\x7f\xc3", 32)) // registers start with what was left in them
	}
	flags := 0
	for pc := 0; pc < len(p.code); pc++ {
		in := p.code[pc]
		o := in.operands
		switch in.name {
		case "VZEROUPPER", "PREFETCHT0", "PREFETCHT1":
		case "MOVQ":
			w := c.general[o[0].name]
			if o[0].kind == '$' {
				w = word{n: o[0].number}
			} else if o[0].name == "FP" {
				if arg := args[o[0].number/8]; arg.CanInt() {
					w = word{n: int(arg.Int())}
				} else {
					w = word{base: arg.UnsafePointer()}
				}
			}
			c.general[o[1].name] = w
		case "ADDQ", "SUBQ", "ANDQ", "LEAQ":
			by, w := o[0].number+c.general[o[0].name].n, c.general[o[1].name]
			switch in.name {
			case "ADDQ":
				w.n += by
			case "SUBQ":
				w.n -= by
			case "ANDQ":
				w.n &= by
			case "LEAQ":
				w = word{c.general[o[0].name].base, by}
			}
			c.general[o[1].name], flags = w, w.n
		case "CMPQ":
			flags = c.general[o[0].name].n - o[1].number
		case "JMP", "JGT", "JLT":
			if in.name == "JMP" || in.name == "JGT" && flags > 0 || in.name == "JLT" && flags < 0 {
				pc = p.labels[o[0].name] - 1
			}
		default:
			c.vectorStep(in.name, o)
		}
	}
}

// vectorStep takes operands in Go's order: an immediate, the second source, the first, the destination.
func (c *processor) vectorStep(name string, o []operand) {
	size, imm := 0, 0
	for _, each := range o {
		size = max(size, 16*(1<<(strings.IndexByte("XYZ", each.kind)+1)/2))
	}
	if o[0].kind == '$' {
		imm, o = o[0].number, o[1:]
	}
	read := func(from operand) (v vector) {
		switch {
		case from.kind == 'r':
			binary.LittleEndian.PutUint64(v[:], uint64(c.general[from.name].n))
		case from.kind != 'm':
			v = c.vectors[from.number]
		case name == "VBROADCASTSS":
			copy(v[:], c.memory(from, 4))
		default:
			copy(v[:], c.memory(from, size))
		}
		return v
	}
	dst := o[len(o)-1]
	a, b := read(o[len(o)-2]), read(o[0])
	var old, result vector
	if dst.kind != 'm' {
		old = c.vectors[dst.number]
	}
	switch name {
	case "VMOVSS":
		size = 4
	case "VPMOVUSDB", "VEXTRACTI128":
		size = 16
	}
	for i := range size / 4 {
		result.setLane(i, laneResult(name, &a, &b, &old, i, imm))
	}
	if dst.kind == 'm' {
		copy(c.memory(dst, size), result[:])
	} else {
		c.vectors[dst.number] = result
	}
}

// laneResult is 32-bit lane i of an instruction's result, after Intel's manual.
func laneResult(name string, a, b, old *vector, i, imm int) uint32 {
	bits := math.Float32bits
	fused := func(x, y, z float32) uint32 { return bits(float32(float64(x)*float64(y) + float64(z))) }
	// parts packs n equal fields, each clamped to low..high.
	parts := func(n int, low, high int32, field func(k int) int32) (lane uint32) {
		for k := range n {
			lane |= uint32(min(max(field(k), low), high)) & (1<<(32/n) - 1) << (32 / n * k)
		}
		return lane
	}
	const least, most = math.MinInt32, math.MaxInt32
	byteProduct := func(k int) int32 { return int32(a[4*i+k]) * int32(int8(b[4*i+k])) }
	group, side := i&^3, []*vector{a, b}[i%4/2]
	switch name {
	case "VMOVUPS", "VMOVSS", "VMOVQ":
		return a.lane(i)
	case "VBROADCASTSS", "VPBROADCASTD":
		return a.lane(0)
	case "VADDPS":
		return bits(a.float(i) + b.float(i))
	case "VSUBPS":
		return bits(a.float(i) - b.float(i))
	case "VMULPS":
		return bits(a.float(i) * b.float(i))
	case "VDIVPS":
		return bits(a.float(i) / b.float(i))
	case "VMINPS":
		return bits(min(a.float(i), b.float(i)))
	case "VMAXPS":
		return bits(max(a.float(i), b.float(i)))
	case "VSQRTPS":
		return bits(float32(math.Sqrt(float64(a.float(i)))))
	case "VFMADD231PS":
		return fused(a.float(i), b.float(i), old.float(i))
	case "VFMADD213PS":
		return fused(a.float(i), old.float(i), b.float(i))
	case "VCVTPS2DQ":
		return uint32(int32(math.RoundToEven(float64(a.float(i)))))
	case "VCVTDQ2PS":
		return bits(float32(int32(a.lane(i))))
	case "VXORPS":
		return a.lane(i) ^ b.lane(i)
	case "VPADDD":
		return a.lane(i) + b.lane(i)
	case "VPSUBD":
		return a.lane(i) - b.lane(i)
	case "VPSLLD":
		return a.lane(i) << imm
	case "VPADDW":
		return parts(2, least, most, func(k int) int32 { return a.half(2*i+k) + b.half(2*i+k) })
	case "VPMADDWD":
		return uint32(a.half(2*i)*b.half(2*i) + a.half(2*i+1)*b.half(2*i+1))
	case "VPMADDUBSW":
		return parts(2, math.MinInt16, math.MaxInt16, func(k int) int32 { return byteProduct(2*k) + byteProduct(2*k+1) })
	case "VPDPBUSD":
		return old.lane(i) + uint32(byteProduct(0)+byteProduct(1)+byteProduct(2)+byteProduct(3))
	case "VPABSB", "VPSIGNB":
		return parts(4, least, most, func(k int) int32 { return int32(int8(a[4*i+k])) * int32(min(max(int8(b[4*i+k]), -1), 1)) })
	case "VPACKSSDW":
		return parts(2, math.MinInt16, math.MaxInt16, func(k int) int32 { return int32(side.lane(group + i%2*2 + k)) })
	case "VPACKUSWB":
		return parts(4, 0, 255, func(k int) int32 { return side.half(2*group + i%2*4 + k) })
	case "VPMOVUSDB":
		return parts(4, 0, 255, func(k int) int32 { return int32(min(a.lane(4*i+k), 255)) })
	case "VPUNPCKLDQ":
		return []*vector{a, b}[i%2].lane(group + i%4/2)
	case "VPUNPCKHDQ":
		return []*vector{a, b}[i%2].lane(group + 2 + i%4/2)
	case "VPSHUFD":
		return a.lane(group + imm>>(i%4*2)&3)
	case "VEXTRACTI128":
		return a.lane(4*imm + i)
	case "VPERM2F128":
		control := imm >> group
		return []*vector{a, b}[control>>1&1].lane(control&1*4 + i%4)
	case "VSHUFF32X4":
		return []*vector{a, b}[i/8].lane(imm>>(i/4*2)&3*4 + i%4)
	}
	panic("the interpreter lacks " + name)
}
