package main

import "fmt"

// x86 is what AVX2 and AVX-512 spell alike. AX is its scratch register.
type x86 struct {
	assembly
	prefix string
}

var x86General = []gpr{"BX", "CX", "DX", "SI", "DI", "R8", "R9", "R10", "R11", "R12", "R13", "R14", "R15"}

var x86Ops = map[op]string{
	add: "VADDPS", sub: "VSUBPS", mul: "VMULPS", div: "VDIVPS", minimum: "VMINPS", maximum: "VMAXPS",
	mulAdd: "VFMADD231PS", addInt: "VPADDD", subInt: "VPSUBD", xor: "VXORPS",
	toInt: "VCVTPS2DQ", toFloat: "VCVTDQ2PS", sqrt: "VSQRTPS", toExponent: "VPSLLD $23,",
}

func (x *x86) v(r vec) string { return fmt.Sprint(x.prefix, int(r)) }

func (x *x86) three(name string, dst, a, b vec) {
	x.emit("%s %s, %s, %s", name, x.v(b), x.v(a), x.v(dst))
}

func (x *x86) ret()                         { x.emit("VZEROUPPER\n\tRET") }
func (x *x86) loadArg(dst gpr, name string) { x.emit("MOVQ %s, %s", x.param(name), dst) }
func (x *x86) move(dst, src gpr)            { x.emit("MOVQ %s, %s", src, dst) }
func (x *x86) advance(dst gpr, bytes int)   { x.emit("ADDQ $%d, %s", bytes, dst) }
func (x *x86) advanceBy(dst, bytes gpr)     { x.emit("ADDQ %s, %s", bytes, dst) }
func (x *x86) prefetch(at mem)              { x.emit("PREFETCHT1 %s", at) }
func (x *x86) load(dst vec, from mem)       { x.emit("VMOVUPS %s, %s", from, x.v(dst)) }
func (x *x86) broadcast(dst vec, from mem)  { x.emit("VBROADCASTSS %s, %s", from, x.v(dst)) }
func (x *x86) store(to mem, src vec)        { x.emit("VMOVUPS %s, %s", x.v(src), to) }
func (x *x86) storeLane(to mem, src vec)    { x.emit("VMOVSS X%d, %s", src, to) }
func (x *x86) binary(o op, dst, a, b vec)   { x.three(x86Ops[o], dst, a, b) }
func (x *x86) unary(o op, dst, a vec)       { x.emit("%s %s, %s", x86Ops[o], x.v(a), x.v(dst)) }
func (x *x86) horner(p, by, c vec)          { x.three("VFMADD213PS", p, by, c) }

func (x *x86) repeat(counter gpr, step int, body func()) {
	top := x.newLabel()
	x.mark(top)
	body()
	x.emit("SUBQ $%d, %s\n\tJGT %s", step, counter, top)
}

func (x *x86) while(counter gpr, step int, body func()) {
	top, end := x.newLabel(), x.newLabel()
	x.mark(top)
	x.emit("CMPQ %s, $%d\n\tJLT %s", counter, step, end)
	body()
	x.emit("SUBQ $%d, %s\n\tJMP %s", step, counter, top)
	x.mark(end)
}

// Shuffle controls that exchange neighbours, and pairs of neighbours, among four elements.
const swapOnes, swapTwos = 0xb1, 0x4e

func (x *x86) swap(dst, src vec, lanes int) {
	switch {
	case lanes <= 2:
		x.emit("VPSHUFD $%d, %s, %s", []int{swapOnes, swapTwos}[lanes-1], x.v(src), x.v(dst))
	case x.lanes == 8:
		x.three("VPERM2F128 $1,", dst, src, src)
	default:
		x.three(fmt.Sprintf("VSHUFF32X4 $%d,", []int{swapOnes, swapTwos}[lanes/4-1]), dst, src, src)
	}
}

// constant returns a new vector with bits in every lane.
func (x *x86) constant(bits uint32) vec {
	r := x.vec()
	x.emit("MOVQ $%#x, AX\n\tVMOVQ AX, X%d\n\tVPBROADCASTD X%[2]d, %s", bits, r, x.v(r))
	return r
}

type avx2 struct{ x86 }

func newAVX2() machine {
	return &avx2{x86{assembly{name: "avx2", title: "avx2", arch: "amd64", lanes: 8, panels: 1, vectors: 16, general: x86General}, "Y"}}
}

func (x *avx2) storeBytes(to mem, src []vec, spare vec) {
	x.three("VPACKSSDW", src[0], src[0], src[1])
	x.three("VPACKSSDW", src[2], src[2], src[3])
	x.three("VPACKUSWB", src[0], src[0], src[2])
	// Packing works within halves, so the halves' groups of four bytes are interleaved back.
	x.emit("VEXTRACTI128 $1, Y%d, X%d", src[0], spare)
	for i, name := range []string{"VPUNPCKLDQ", "VPUNPCKHDQ"} {
		x.emit("%s X%d, X%d, X%d", name, spare, src[0], src[1])
		x.emit("VMOVUPS X%d, %s", src[1], to.base.at(to.off+16*i))
	}
}

// tile adds four steps in 16 bits before it widens them, which saves three multiplications in eight.
// The packed weights are bounded so that this cannot overflow. The wide sums live in the frame.
func (x *avx2) tile(sums []vec) tile {
	ones, input, products := x.constant(0x00010001), x.vec(), x.vecs(len(sums)/tileRows)
	x.emit("LEAQ 31(SP), AX\n\tANDQ $-32, AX")
	wide := func(i int) mem { return gpr("AX").at(32 * i) }
	return tile{
		clear: func() {
			zero(x, input)
			for i := range sums {
				x.store(wide(i), input)
			}
		},
		row: func(first int, inputs mem, weights []vec, step int) {
			narrow, into := sums[first:][:len(weights)], products
			if step%4 == 0 {
				into = narrow
			}
			x.broadcast(input, inputs)
			for c, w := range weights {
				x.three("VPMADDUBSW", into[c], input, w)
			}
			for c := 0; step%4 > 0 && c < len(narrow); c++ {
				x.three("VPADDW", narrow[c], narrow[c], products[c])
			}
			for c := 0; step%4 == 3 && c < len(narrow); c++ {
				x.three("VPMADDWD", narrow[c], narrow[c], ones)
				x.emit("VPADDD %s, %s, %[2]s", wide(first+c), x.v(narrow[c]))
				x.store(wide(first+c), narrow[c])
			}
		},
	}
}

// signedDot moves the query's signs onto the row, since one operand must be unsigned.
func (x *avx2) signedDot() signedDot {
	ones, magnitude := x.constant(0x00010001), x.vec()
	return signedDot{
		query: func(q, _ vec) { x.emit("VPABSB %s, %s", x.v(q), x.v(magnitude)) },
		row: func(sum, q, row vec) {
			x.three("VPSIGNB", row, row, q)
			x.three("VPMADDUBSW", row, magnitude, row)
			x.three("VPMADDWD", row, row, ones)
			x.binary(addInt, sum, sum, row)
		},
	}
}

type vnni struct{ x86 }

func newVNNI() machine {
	return &vnni{x86{assembly{name: "vnni", title: "avx512-vnni", arch: "amd64", lanes: 16, panels: 4, vectors: 32, general: x86General}, "Z"}}
}

func (x *vnni) storeBytes(to mem, src []vec, _ vec) {
	for i, r := range src {
		x.emit("VPMOVUSDB %s, %s", x.v(r), to.base.at(to.off+16*i))
	}
}

func (x *vnni) tile(sums []vec) tile {
	input := x.vec()
	return tile{
		clear: func() { zero(x, sums...) },
		row: func(first int, inputs mem, weights []vec, _ int) {
			x.broadcast(input, inputs)
			for c, w := range weights {
				x.three("VPDPBUSD", sums[first+c], input, w)
			}
		},
	}
}

// signedDot adds 128 to the row, since one operand must be unsigned.
func (x *vnni) signedDot() signedDot {
	signs := x.constant(0x80808080)
	return signedDot{
		query: func(q, excess vec) { x.three("VPDPBUSD", excess, signs, q) },
		row: func(sum, q, row vec) {
			x.binary(xor, row, row, signs)
			x.three("VPDPBUSD", sum, row, q)
		},
	}
}
