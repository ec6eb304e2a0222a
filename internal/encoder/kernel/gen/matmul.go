package main

// matmulState is the registers of the matmul kernel, which multiplies all rows by a few panels of weights.
type matmulState struct {
	machine
	in, ranges, out, ahead gpr
	left, other            gpr // put to several uses
	panels                 []gpr
	sums, weights          []vec
	factor, extra          vec
	tile                   tile
	lanes, perPanel        int
}

func matmul(m machine) {
	a := m.output()
	s := &matmulState{
		machine: m, in: arg(m, "in"), ranges: arg(m, "ranges"), out: arg(m, "out"), ahead: arg(m, "weights"),
		left: a.gpr(), other: arg(m, "panelBytes"), lanes: a.lanes, perPanel: panel / a.lanes,
	}
	for range a.panels {
		m.advanceBy(s.ahead, s.other)
	}
	var point func(base, stride gpr)
	s.panels, point = strided(m, a.panels)
	s.weights = a.vecs(a.panels * s.perPanel)
	s.sums, s.factor, s.extra = a.vecs(tileRows*len(s.weights)), a.vec(), a.vec()
	s.tile = m.tile(s.sums)
	remaining := arg(m, "rows")
	// Whole tiles, then one of just the rows that are left: a query has too few to pay for padding.
	for rows := tileRows; rows > 0; rows-- {
		m.while(remaining, rows, func() {
			m.loadArg(s.left, "weights")
			m.loadArg(s.other, "panelBytes")
			point(s.left, s.other)
			m.loadArg(s.left, "depth")
			s.tile.clear()
			m.repeat(s.left, block, func() { s.accumulate(rows) })
			s.finish(rows)
		})
	}
}

// accumulate adds one block of depth to the sums.
func (s *matmulState) accumulate(rows int) {
	fetched := 0
	for step := range block / 4 {
		for c, v := range s.weights {
			s.load(v, s.panels[c/s.perPanel].at(4*(step*panel+c%s.perPanel*s.lanes)))
		}
		// Each tile fetches half of the next call's weights, which are rarely in the cache.
		for ; 2*fetched < (step+1)*len(s.panels); fetched++ {
			s.prefetch(s.ahead.at(64 * fetched))
		}
		for r := range rows {
			s.tile.row(r*len(s.weights), s.in.at(r*block+4*step), s.weights, step)
		}
	}
	s.advance(s.ahead, 64*fetched)
	s.advance(s.in, tileRows*block)
	for _, p := range s.panels {
		s.advance(p, block*panel)
	}
}

// finish scales the sums, adds the bias and the float terms, and stores them.
func (s *matmulState) finish(rows int) {
	columns, width := s.left, len(s.weights)
	s.loadArg(columns, "columns")
	column := func(c, field int) mem {
		return columns.at(4 * ((c/s.perPanel*(2+terms)+field)*panel + c%s.perPanel*s.lanes))
	}
	row := func(r, field int) mem { return s.ranges.at(4 * (r*(1+terms) + field)) }
	sums := func(r int) []vec { return s.sums[r*width:][:width] }
	for r := range rows {
		s.broadcast(s.factor, row(r, 0))
		for _, sum := range sums(r) {
			s.unary(toFloat, sum, sum)
			s.binary(mul, sum, sum, s.factor)
		}
	}
	for c := range width {
		s.load(s.factor, column(c, 0))
		s.load(s.extra, column(c, 1))
		for r := range rows {
			s.horner(sums(r)[c], s.factor, s.extra)
		}
	}
	for term := range terms {
		for c, v := range s.weights {
			s.load(v, column(c, 2+term))
		}
		for r := range rows {
			s.broadcast(s.factor, row(r, 1+term))
			if s.tile.centred && term == 0 { // the row's offset makes up for the 128
				s.loadArg(s.other, "consts")
				s.broadcast(s.extra, s.other.at(constMidByte))
				s.broadcast(s.tile.spare, row(r, 0))
				s.binary(mulAdd, s.factor, s.extra, s.tile.spare)
			}
			for c, v := range s.weights {
				s.binary(mulAdd, sums(r)[c], s.factor, v)
			}
		}
	}
	s.loadArg(s.other, "outStride")
	for r := range rows {
		for c, sum := range sums(r) {
			s.store(s.out.at(4*c*s.lanes), sum)
		}
		s.advanceBy(s.out, s.other)
	}
	s.advance(s.ranges, 4*(1+terms)*tileRows)
}
