package main

import (
	"fmt"
	"slices"
	"strings"
)

type (
	vec int    // a vector register
	gpr string // a general register
	op  int    // a lane-wise operation on 32-bit lanes
)

// mem is an address: a register and a byte offset.
type mem struct {
	base gpr
	off  int
}

func (g gpr) at(off int) mem { return mem{g, off} }
func (m mem) String() string { return fmt.Sprintf("%d(%s)", m.off, m.base) }

const (
	add op = iota
	sub
	mul
	div
	minimum
	maximum
	mulAdd // dst += a*b
	addInt
	subInt
	xor
	// The rest take one operand.
	toInt // rounds to nearest even
	toFloat
	sqrt
	toExponent // shifts an integer into a float's exponent field
)

// machine is what a kernel's description may ask of an instruction set.
type machine interface {
	output() *assembly
	ret()

	loadArg(dst gpr, name string)
	move(dst, src gpr)
	advance(dst gpr, bytes int)
	advanceBy(dst, bytes gpr)
	// repeat runs body, takes step from counter, and goes on while that is positive.
	repeat(counter gpr, step int, body func())
	// while runs body, and takes step from counter, as long as counter is at least step.
	while(counter gpr, step int, body func())
	prefetch(at mem)

	load(dst vec, from mem)
	broadcast(dst vec, from mem)
	store(to mem, src vec)
	storeLane(to mem, src vec)
	// storeBytes narrows four vectors of integers in 0..255 to bytes. It spoils them and spare.
	storeBytes(to mem, src []vec, spare vec)
	binary(o op, dst, a, b vec)
	unary(o op, dst, a vec)
	// horner sets p to p*x + c.
	horner(p, x, c vec)
	// swap exchanges neighbouring groups of the given number of lanes.
	swap(dst, src vec, lanes int)

	// tile starts sums of products of unsigned input bytes and signed weights.
	tile(sums []vec) tile
	// signedDot starts sums of products of two signed bytes.
	signedDot() signedDot
}

// tile accumulates one step, four bytes of depth, at a time.
type tile struct {
	clear func()
	// row multiplies one row's inputs by the step's weights, into sums from the first on.
	row func(first int, inputs mem, weights []vec, step int)
	// centred says that inputs are read as signed, 128 too low.
	centred bool
	spare   vec // for making up for that
}

// signedDot multiplies one vector of the query by several rows. Its sums come out too high by what
// it adds to excess.
type signedDot struct {
	query func(q, excess vec)
	row   func(sum, q, row vec) // spoils row
}

// assembly is the text for one instruction set and the registers in use by the current kernel.
type assembly struct {
	name, title, arch string
	lanes             int // 32-bit lanes in a vector
	panels            int // weight panels that one matmul call covers
	vectors           int
	general           []gpr

	text                    strings.Builder
	params                  []string
	nextVec, nextGPR, label int
}

func (a *assembly) output() *assembly { return a }

func (a *assembly) emit(format string, args ...any) {
	fmt.Fprintf(&a.text, "\t"+format+"\n", args...)
}

// begin opens a function, all of whose parameters are eight bytes wide.
func (a *assembly) begin(symbol, params string, frame int) {
	a.params, a.nextVec, a.nextGPR, a.label = nil, 0, 0, 0
	for param := range strings.SplitSeq(params, ",") {
		a.params = append(a.params, strings.Fields(param)[0])
	}
	fmt.Fprintf(&a.text, "\n// func %s(%s)\nTEXT ·%[1]s(SB), NOSPLIT, $%[3]d-%[4]d\n", symbol, params, frame, 8*len(a.params))
}

func (a *assembly) param(name string) string {
	return fmt.Sprintf("%s+%d(FP)", name, 8*slices.Index(a.params, name))
}

func (a *assembly) newLabel() string {
	a.label++
	return fmt.Sprintf("l%d", a.label)
}

func (a *assembly) mark(label string) { fmt.Fprintf(&a.text, "%s:\n", label) }

func (a *assembly) gpr() gpr {
	a.nextGPR++
	return a.general[a.nextGPR-1]
}

func (a *assembly) vec() vec {
	if a.nextVec == a.vectors {
		panic("out of vector registers for " + a.name)
	}
	a.nextVec++
	return vec(a.nextVec - 1)
}

func (a *assembly) vecs(n int) []vec {
	regs := make([]vec, n)
	for i := range regs {
		regs[i] = a.vec()
	}
	return regs
}

func arg(m machine, name string) gpr {
	g := m.output().gpr()
	m.loadArg(g, name)
	return g
}

func zero(m machine, regs ...vec) {
	for _, v := range regs {
		m.binary(xor, v, v, v)
	}
}

// reduce folds every lane of regs with o, into all lanes of regs[0].
func reduce(m machine, o op, spare vec, regs ...vec) {
	for _, v := range regs[1:] {
		m.binary(o, regs[0], regs[0], v)
	}
	for lanes := m.output().lanes / 2; lanes > 0; lanes /= 2 {
		m.swap(spare, regs[0], lanes)
		m.binary(o, regs[0], regs[0], spare)
	}
}

// strided returns n registers and a function that points them at base, base+stride and so on.
func strided(m machine, n int) ([]gpr, func(base, stride gpr)) {
	regs := make([]gpr, n)
	for i := range regs {
		regs[i] = m.output().gpr()
	}
	return regs, func(base, stride gpr) {
		m.move(regs[0], base)
		for i := 1; i < n; i++ {
			m.move(regs[i], regs[i-1])
			m.advanceBy(regs[i], stride)
		}
	}
}
