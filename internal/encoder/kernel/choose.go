package kernel

import "slices"

// choose returns the first candidate that agrees with the last, or plain Go if there is none. The last is
// its architecture's baseline, which every test run holds to plain Go; a machine that can run the others is
// not always at hand, so they prove themselves, in some tens of microseconds, on the one that uses them.
func choose(candidates []*routines) *routines {
	if len(candidates) == 0 {
		return &plain
	}
	baseline := candidates[len(candidates)-1]
	for _, r := range candidates[:len(candidates)-1] {
		if slices.EqualFunc(r.sample(), baseline.sample(), near) {
			return r
		}
	}
	return baseline
}

func near(a, b float32) bool { return abs(a-b) <= 1e-3+1e-5*abs(b) }

// sample runs every routine on fixed inputs, large enough for each loop to turn twice.
func (r *routines) sample() []float32 {
	const rows, depth = 2*TileRows + 1, 2 * Block
	state := uint32(1)
	level := func(limit int) int {
		state = state*1664525 + 1013904223
		return int(state>>16)%(2*limit+1) - limit
	}
	floats := func(n int) []float32 {
		x := make([]float32, n)
		for i := range x {
			x[i] = float32(level(1024)) / 1024
		}
		return x
	}
	m := Matrix{In: depth, Out: Block, Weights: make([]int8, depth*Block), Columns: floats(ColumnFields * Block), Outliers: []int32{5, 70, 9}}
	for c := range Block {
		sum := 0
		for k := range depth {
			weight := level(laneBudget / len(laneInputs))
			m.Weights[m.index(c, k)], sum = int8(weight), sum+weight
		}
		*m.column(c, columnSum) = float32(sum) * *m.column(c, columnScale)
	}
	x, in, results := floats(rows*depth), NewInputs(rows, depth), make([]float32, rows*Block)
	r.Quantize(in, x, &m)
	r.Multiply(results, in, &m, 0)

	r.AddNorm(x, floats(len(x)), NewNorm(floats(depth), floats(depth), 1e-12))
	r.GELU(x)
	scores := make([]float32, 2*TileRows*Panel)
	r.Product(Floats{scores, Panel, 1}, Floats{x, depth, 2}, Floats{x, Block, 1}, 2*TileRows, 5)
	r.Softmax(scores)
	results = slices.Concat(results, x, scores)

	dots := make([]int32, rows+2)
	r.DotRows(m.Weights[:depth], m.Weights, dots)
	for _, dot := range dots {
		results = append(results, float32(dot))
	}
	return results
}
