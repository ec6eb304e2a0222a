package main

// The layout that the kernel package documents.
const (
	tileRows = 4
	panel    = 16
	block    = 64
	// Each row of inputs has a scale, and each column of weights a scale and a bias, before this many float terms.
	terms = 4
)

// Byte offsets into the kernel package's constants.
const (
	constHalf     = 0
	constOne      = 4
	constMidByte  = 8
	constMaxByte  = 12
	constTiny     = 16
	constExpFloor = 20
	constGELULow  = 24
	constGELUHigh = 28
	constExpPoly  = 32
	expTerms      = 5
	constGELUPoly = constExpPoly + 4*expTerms
	geluTerms     = 7
)

// kernels lists the routines. Strides are in bytes, and every count is positive.
var kernels = []struct {
	name, params string
	frame        int
	body         func(machine)
}{
	{"dotRows", "query, rows *int8, width, stride, count int, out *int32", 0, dotRows},
	{"matmul", "in *uint8, ranges *float32, rows, depth int, weights *int8, panelBytes int, columns, out *float32, outStride int, consts *constants", 288, matmul},
	{"quantize", "x *float32, n int, out *uint8, span *float32, consts *constants", 0, quantize},
	{"addNorm", "x, y *float32, n int, gain, bias, shape *float32, consts *constants", 0, addNorm},
	{"gelu", "x *float32, n int, consts *constants", 0, gelu},
	{"product", "a *float32, aRow, aStep int, b *float32, bStep, depth int, out *float32, outStride, rows int", 0, product},
	{"softmax", "x *float32, rows int, consts *constants", 0, softmax},
}

func dotRows(m machine) {
	a := m.output()
	next, stride, count, out := arg(m, "rows"), arg(m, "stride"), arg(m, "count"), arg(m, "out")
	query, left := a.gpr(), a.gpr()
	dot := m.signedDot()
	q, row, excess := a.vec(), a.vec(), a.vec()
	for _, n := range []int{tileRows, 1} {
		rows, point := strided(m, n)
		sums := a.vecs(n)
		m.while(count, n, func() {
			point(next, stride)
			m.move(next, rows[n-1])
			m.advanceBy(next, stride)
			m.loadArg(query, "query")
			m.loadArg(left, "width")
			zero(m, append(sums, excess)...)
			m.repeat(left, block, func() {
				for off := 0; off < block; off += 4 * a.lanes {
					m.load(q, query.at(off))
					dot.query(q, excess)
					for i, r := range rows {
						m.load(row, r.at(off))
						dot.row(sums[i], q, row)
					}
				}
				for _, r := range rows {
					m.prefetch(r.at(3072))
					m.advance(r, block)
				}
				m.advance(query, block)
			})
			for i, sum := range sums {
				m.binary(subInt, sum, sum, excess)
				reduce(m, addInt, row, sum)
				m.storeLane(out.at(4*i), sum)
			}
			m.advance(out, 4*n)
		})
	}
}

// sweep runs body over the n floats at each named argument, four vectors at a time.
func sweep(m machine, names []string, body func(i int, at []mem)) {
	a := m.output()
	before := a.nextGPR
	left, pointers := arg(m, "n"), make([]gpr, len(names))
	for i, name := range names {
		pointers[i] = arg(m, name)
	}
	m.repeat(left, 4*a.lanes, func() {
		for i := range 4 {
			at := make([]mem, len(names))
			for j, p := range pointers {
				at[j] = p.at(4 * a.lanes * i)
			}
			body(i, at)
		}
		for _, p := range pointers {
			m.advance(p, 16*a.lanes)
		}
	})
	a.nextGPR = before
}

func quantize(m machine) {
	a := m.output()
	x, out, span, consts := arg(m, "x"), arg(m, "out"), arg(m, "span"), arg(m, "consts")
	lows, highs, values, spare := a.vecs(4), a.vecs(4), a.vecs(4), a.vec()
	for _, v := range append(lows, highs...) {
		m.load(v, x.at(0))
	}
	sweep(m, []string{"x"}, func(i int, at []mem) {
		m.load(values[i], at[0])
		m.binary(minimum, lows[i], lows[i], values[i])
		m.binary(maximum, highs[i], highs[i], values[i])
	})
	reduce(m, minimum, spare, lows...)
	reduce(m, maximum, spare, highs...)
	low, extent, inverse := lows[0], highs[0], highs[1]
	m.binary(sub, extent, extent, low)
	m.broadcast(spare, consts.at(constTiny))
	m.binary(maximum, extent, extent, spare)
	m.broadcast(spare, consts.at(constMaxByte))
	m.binary(div, inverse, spare, extent)
	m.binary(div, extent, extent, spare)
	m.storeLane(span.at(0), extent)
	m.storeLane(span.at(4), low)
	m.repeat(arg(m, "n"), block, func() {
		for done := 0; done < block; done += 4 * a.lanes {
			for i, v := range values {
				m.load(v, x.at(4*(done+i*a.lanes)))
				m.binary(sub, v, v, low)
				m.binary(mul, v, v, inverse)
				m.unary(toInt, v, v)
			}
			m.storeBytes(out.at(done), values, spare)
		}
		m.advance(x, 4*block)
		m.advance(out, tileRows*block)
	})
}

// addNorm takes 1/n and epsilon in shape.
func addNorm(m machine) {
	a := m.output()
	shape, consts := arg(m, "shape"), arg(m, "consts")
	means, squares, v, w, share := a.vecs(4), a.vecs(4), a.vec(), a.vec(), a.vec()
	zero(m, append(means, squares...)...)
	m.broadcast(share, shape.at(0))
	sweep(m, []string{"x", "y"}, func(i int, at []mem) {
		m.load(v, at[0])
		m.load(w, at[1])
		m.binary(add, v, v, w)
		m.store(at[0], v)
		m.binary(add, means[i], means[i], v)
	})
	reduce(m, add, v, means...)
	mean, inverse := means[0], squares[0]
	m.binary(mul, mean, mean, share)
	sweep(m, []string{"x"}, func(i int, at []mem) {
		m.load(v, at[0])
		m.binary(sub, v, v, mean)
		m.binary(mulAdd, squares[i], v, v)
	})
	reduce(m, add, v, squares...)
	m.broadcast(v, shape.at(4))
	m.binary(mulAdd, v, inverse, share)
	m.unary(sqrt, v, v)
	m.broadcast(w, consts.at(constOne))
	m.binary(div, inverse, w, v)
	sweep(m, []string{"x", "gain", "bias"}, func(_ int, at []mem) {
		m.load(v, at[0])
		m.binary(sub, v, v, mean)
		m.binary(mul, v, v, inverse)
		m.load(w, at[1])
		m.load(share, at[2])
		m.binary(mulAdd, share, v, w)
		m.store(at[0], share)
	})
}

// polynomial evaluates the coefficients, highest first, at each x, side by side to hide the latency.
func polynomial(m machine, results, xs []vec, coefficients mem, terms int, spare vec) {
	for _, p := range results {
		m.broadcast(p, coefficients)
	}
	for term := 1; term < terms; term++ {
		m.broadcast(spare, coefficients.base.at(coefficients.off+4*term))
		for i, p := range results {
			m.horner(p, xs[i], spare)
		}
	}
}

func gelu(m machine) {
	a := m.output()
	x, consts := arg(m, "x"), arg(m, "consts")
	clamped, squares, results := a.vecs(4), a.vecs(4), a.vecs(4)
	low, high, half, spare := a.vec(), a.vec(), a.vec(), a.vec()
	m.broadcast(low, consts.at(constGELULow))
	m.broadcast(high, consts.at(constGELUHigh))
	m.broadcast(half, consts.at(constHalf))
	m.repeat(arg(m, "n"), 4*a.lanes, func() {
		for i, v := range clamped {
			m.load(v, x.at(4*a.lanes*i))
			m.binary(maximum, v, v, low)
			m.binary(minimum, v, v, high)
			m.binary(mul, squares[i], v, v)
		}
		polynomial(m, results, squares, consts.at(constGELUPoly), geluTerms, spare)
		for i, p := range results {
			m.horner(p, clamped[i], half)
			m.load(spare, x.at(4*a.lanes*i))
			m.binary(mul, p, p, spare)
			m.store(x.at(4*a.lanes*i), p)
		}
		m.advance(x, 16*a.lanes)
	})
}

// product multiplies float matrices into one panel of columns, a tile of rows at a time.
func product(m machine) {
	a := m.output()
	width := panel / a.lanes
	next, aStep, bStep, out, rows := arg(m, "a"), arg(m, "aStep"), arg(m, "bStep"), arg(m, "out"), arg(m, "rows")
	b, left := a.gpr(), a.gpr()
	lines, point := strided(m, tileRows)
	sums, columns, value := a.vecs(tileRows*width), a.vecs(width), a.vec()
	m.repeat(rows, tileRows, func() {
		m.loadArg(left, "aRow")
		point(next, left)
		m.move(next, lines[tileRows-1])
		m.advanceBy(next, left)
		m.loadArg(b, "b")
		m.loadArg(left, "depth")
		zero(m, sums...)
		m.repeat(left, 1, func() {
			for c, v := range columns {
				m.load(v, b.at(4*a.lanes*c))
			}
			m.advanceBy(b, bStep)
			for r, line := range lines {
				m.broadcast(value, line.at(0))
				m.advanceBy(line, aStep)
				for c, v := range columns {
					m.binary(mulAdd, sums[r*width+c], value, v)
				}
			}
		})
		m.loadArg(left, "outStride")
		for r := range tileRows {
			for c := range width {
				m.store(out.at(4*a.lanes*c), sums[r*width+c])
			}
			m.advanceBy(out, left)
		}
	})
}

// softmax works down each column of a panel, so that no lane needs another and none needs a mask.
func softmax(m machine) {
	a := m.output()
	width := panel / a.lanes
	consts, x, left := arg(m, "consts"), arg(m, "x"), a.gpr()
	tops, totals, values, wholes, powers := a.vecs(width), a.vecs(width), a.vecs(width), a.vecs(width), a.vecs(width)
	floor, spare := a.vec(), a.vec()
	at := func(c int) mem { return x.at(4 * a.lanes * c) }
	eachRow := func(body func()) {
		m.loadArg(x, "x")
		m.loadArg(left, "rows")
		m.repeat(left, 1, func() {
			for c, v := range values {
				m.load(v, at(c))
			}
			body()
			m.advance(x, 4*panel)
		})
	}
	for c, top := range tops {
		m.load(top, at(c))
	}
	eachRow(func() {
		for c, v := range values {
			m.binary(maximum, tops[c], tops[c], v)
		}
	})
	zero(m, totals...)
	m.broadcast(floor, consts.at(constExpFloor))
	eachRow(func() {
		for c, v := range values {
			m.binary(sub, v, v, tops[c])
			m.binary(maximum, v, v, floor)
			m.unary(toInt, wholes[c], v)
			m.unary(toFloat, spare, wholes[c])
			m.binary(sub, v, v, spare)
			m.unary(toExponent, wholes[c], wholes[c])
		}
		polynomial(m, powers, values, consts.at(constExpPoly), expTerms, spare)
		for c, p := range powers {
			m.binary(addInt, p, p, wholes[c])
			m.binary(add, totals[c], totals[c], p)
			m.store(at(c), p)
		}
	})
	m.broadcast(spare, consts.at(constOne))
	for _, total := range totals {
		m.binary(div, total, spare, total)
	}
	eachRow(func() {
		for c, v := range values {
			m.binary(mul, v, v, totals[c])
			m.store(at(c), v)
		}
	})
}
