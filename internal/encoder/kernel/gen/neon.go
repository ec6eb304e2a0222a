package main

import "fmt"

// neon is arm64 with the dot product extension. R16 and V31 are its scratch registers.
type neon struct{ assembly }

const neonSpare vec = 31

func newNEON() machine {
	general := make([]gpr, 16)
	for i := range general {
		general[i] = gpr(fmt.Sprint("R", i))
	}
	return &neon{assembly{name: "neon", title: "neon", arch: "arm64", lanes: 4, panels: 1, vectors: 31, general: general}}
}

// encoding is an instruction with its register fields zero. Go's assembler lacks most of these.
type encoding struct {
	name string
	bits uint32
}

var neonOps = map[op]encoding{
	add: {"fadd", 0x4e20d400}, sub: {"fsub", 0x4ea0d400}, mul: {"fmul", 0x6e20dc00}, div: {"fdiv", 0x6e20fc00},
	minimum: {"fmin", 0x4ea0f400}, maximum: {"fmax", 0x4e20f400}, mulAdd: {"fmla", 0x4e20cc00},
	addInt: {"add", 0x4ea08400}, subInt: {"sub", 0x6ea08400}, xor: {"eor", 0x6e201c00},
	toInt: {"fcvtns", 0x4e21a800}, toFloat: {"scvtf", 0x4e21d800}, sqrt: {"fsqrt", 0x6ea1f800}, toExponent: {"shl #23", 0x4f375400},
}

func (n *neon) word(e encoding, dst vec, sources ...vec) {
	bits, operands := e.bits|uint32(dst), fmt.Sprint("v", dst)
	for i, r := range sources {
		bits |= uint32(r) << []int{5, 16}[i]
		operands += fmt.Sprint(", v", r)
	}
	n.emit("WORD $%#08x // %s %s", bits, e.name, operands)
}

func (n *neon) ret()                         { n.emit("RET") }
func (n *neon) loadArg(dst gpr, name string) { n.emit("MOVD %s, %s", n.param(name), dst) }
func (n *neon) move(dst, src gpr)            { n.emit("MOVD %s, %s", src, dst) }
func (n *neon) advance(dst gpr, bytes int)   { n.emit("ADD $%d, %s", bytes, dst) }
func (n *neon) advanceBy(dst, bytes gpr)     { n.emit("ADD %s, %s", bytes, dst) }
func (n *neon) prefetch(at mem)              { n.emit("PRFM %s, PLDL2KEEP", at) }
func (n *neon) load(dst vec, from mem)       { n.emit("FMOVQ %s, F%d", from, dst) }
func (n *neon) store(to mem, src vec)        { n.emit("FMOVQ F%d, %s", src, to) }
func (n *neon) storeLane(to mem, src vec)    { n.emit("FMOVS F%d, %s", src, to) }
func (n *neon) binary(o op, dst, a, b vec)   { n.word(neonOps[o], dst, a, b) }
func (n *neon) unary(o op, dst, a vec)       { n.word(neonOps[o], dst, a) }

func (n *neon) broadcast(dst vec, from mem) {
	if from.off != 0 {
		n.emit("ADD $%d, %s, R16", from.off, from.base)
		from.base = "R16"
	}
	n.emit("VLD1R (%s), [V%d.S4]", from.base, dst)
}

func (n *neon) horner(p, x, c vec) {
	n.emit("VMOV V%d.B16, V%d.B16", c, neonSpare)
	n.binary(mulAdd, neonSpare, p, x)
	n.emit("VMOV V%d.B16, V%d.B16", neonSpare, p)
}

func (n *neon) repeat(counter gpr, step int, body func()) {
	top := n.newLabel()
	n.mark(top)
	body()
	n.emit("SUBS $%d, %s\n\tBGT %s", step, counter, top)
}

func (n *neon) while(counter gpr, step int, body func()) {
	top, end := n.newLabel(), n.newLabel()
	n.mark(top)
	n.emit("CMP $%d, %s\n\tBLT %s", step, counter, end)
	body()
	n.emit("SUB $%d, %s\n\tB %s", step, counter, top)
	n.mark(end)
}

func (n *neon) swap(dst, src vec, lanes int) {
	if lanes == 1 {
		n.emit("VREV64 V%d.S4, V%d.S4", src, dst)
		return
	}
	n.emit("VEXT $8, V%d.B16, V%[1]d.B16, V%d.B16", src, dst)
}

func (n *neon) storeBytes(to mem, src []vec, _ vec) {
	n.emit("VUZP1 V%d.H8, V%d.H8, V%[2]d.H8", src[1], src[0])
	n.emit("VUZP1 V%d.H8, V%d.H8, V%[2]d.H8", src[3], src[2])
	n.emit("VUZP1 V%d.B16, V%d.B16, V%[2]d.B16", src[2], src[0])
	n.store(to, src[0])
}

// tile reads four steps of a row at once and flips their sign bits, as SDOT wants both sides signed.
func (n *neon) tile(sums []vec) tile {
	signs, rows := n.vec(), n.vecs(tileRows)
	n.emit("VMOVI $128, V%d.B16", signs)
	return tile{
		centred: true,
		spare:   n.vec(),
		clear:   func() { zero(n, sums...) },
		row: func(first int, inputs mem, weights []vec, step int) {
			row, lane := rows[first/len(weights)], uint32(step%4)
			if lane == 0 {
				n.load(row, inputs)
				n.binary(xor, row, row, signs)
			}
			for c, w := range weights {
				n.word(encoding{fmt.Sprintf("sdot[%d]", lane), 0x4f80e000 | lane&1<<21 | lane>>1<<11}, sums[first+c], w, row)
			}
		},
	}
}

func (n *neon) signedDot() signedDot {
	return signedDot{
		query: func(_, _ vec) {},
		row:   func(sum, q, row vec) { n.word(encoding{"sdot", 0x4e809400}, sum, q, row) },
	}
}
