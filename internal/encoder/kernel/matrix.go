package kernel

import "math"

// Matrix is a linear layer with 8-bit weights, in the one layout that every instruction set reads.
type Matrix struct {
	In, Out int
	// Weights holds, for each panel of outputs and each four inputs, four weights for each output.
	Weights []int8
	// Columns holds, for each panel, its outputs' scales, then their sums of weights, then their biases.
	Columns []float32
}

// AVX2 adds eight products of a byte and a weight in one 16-bit lane. That cannot overflow while the
// positive weights of the eight, and the negative ones, each total at most laneBudget: 255*128 < 2^15.
// The bound is on groups, so a lone large weight keeps its whole range.
const laneBudget = 128

// laneInputs is which of 16 adjacent inputs share the first lane. The second has those two further on.
var laneInputs = [8]int{0, 1, 4, 5, 8, 9, 12, 13}

// Pack quantises weights, one row for each bias. Both dimensions are multiples of Block.
func Pack(weights, bias []float32) Matrix {
	m := Matrix{In: len(weights) / len(bias), Out: len(bias), Weights: make([]int8, len(weights)), Columns: make([]float32, 3*len(bias))}
	mustBeBlocks(m.In)
	mustBeBlocks(m.Out)
	levels := make([]int8, m.In)
	for c := range m.Out {
		scale := quantizeWeights(levels, weights[c*m.In:][:m.In])
		sum := 0
		for k, level := range levels {
			m.Weights[m.index(c, k)] = level
			sum += int(level)
		}
		column := m.column(c)
		column[0], column[Panel], column[2*Panel] = scale, float32(sum), bias[c]
	}
	return m
}

func (m *Matrix) index(c, k int) int     { return c/Panel*Panel*m.In + k/4*4*Panel + c%Panel*4 + k%4 }
func (m *Matrix) column(c int) []float32 { return m.Columns[c/Panel*3*Panel+c%Panel:] }

// eachLane calls visit with the first input of each lane of a row.
func eachLane(n int, visit func(start int)) {
	for k := 0; k < n; k += 16 {
		visit(k)
		visit(k + 2)
	}
}

// quantizeWeights rounds one output's weights to levels within the lane budget, and returns their scale.
func quantizeWeights(levels []int8, weights []float32) float32 {
	fullest := consts.tiny
	eachLane(len(weights), func(start int) {
		var sum, magnitude float32
		for _, k := range laneInputs {
			sum += weights[start+k]
			magnitude += abs(weights[start+k])
		}
		fullest = max(fullest, (magnitude+abs(sum))/2)
	})
	scale := fullest / (laneBudget - 1)
	eachLane(len(weights), func(start int) {
		var wanted [len(laneInputs)]float32
		for i, k := range laneInputs {
			wanted[i] = weights[start+k] / scale
		}
		for i, level := range fitLane(wanted) {
			levels[start+laneInputs[i]] = int8(level)
		}
	})
	return scale
}

// fitLane rounds wanted, then shrinks the values that lose least by it until each sign is within the budget.
func fitLane(wanted [len(laneInputs)]float32) (levels [len(laneInputs)]int) {
	positive, negative := 0, 0
	for i, w := range wanted {
		levels[i] = int(max(-127, min(127, math.RoundToEven(float64(w)))))
		positive += max(levels[i], 0)
		negative -= min(levels[i], 0)
	}
	for side, total := range [...]int{positive, negative} {
		sign := 1 - 2*side
		for ; total > laneBudget; total-- {
			best, most := 0, float32(math.Inf(-1))
			for i, level := range levels {
				if over := float32(sign) * (float32(level) - wanted[i]); level*sign > 0 && over > most {
					best, most = i, over
				}
			}
			levels[best] -= sign
		}
	}
	return levels
}

func abs(x float32) float32 { return math.Float32frombits(math.Float32bits(x) &^ (1 << 31)) }

// Inputs is rows of activations as bytes, each row with its own scale and offset.
type Inputs struct {
	rows, depth int
	bytes       []uint8   // for each tile of rows and each block of inputs, a block of each row
	ranges      []float32 // scale and offset of each row
}

// NewInputs returns room for rows of up to depth values.
func NewInputs(rows, depth int) *Inputs {
	rows = RoundUp(rows, TileRows)
	return &Inputs{bytes: Aligned[uint8](rows * depth), ranges: make([]float32, 2*rows)}
}

func (in *Inputs) index(row, k int) int {
	return row/TileRows*TileRows*in.depth + k/Block*TileRows*Block + row%TileRows*Block + k%Block
}

// Quantize fills in from the rows of x, each of depth values.
func Quantize(in *Inputs, x []float32, depth int) { active().Quantize(in, x, depth) }

func (r *routines) Quantize(in *Inputs, x []float32, depth int) {
	mustBeBlocks(depth)
	rows := len(x) / depth
	in.rows, in.depth = RoundUp(rows, TileRows), depth
	_ = in.bytes[in.rows*depth-1]
	clear(in.ranges[2*rows : 2*in.rows])
	for row := range rows {
		if r == &plain {
			quantizeGo(in, row, x[row*depth:][:depth])
			continue
		}
		r.quantize(&x[row*depth], depth, &in.bytes[in.index(row, 0)], &in.ranges[2*row], &consts)
	}
}

// Multiply applies the Block outputs of m that start at column to in, and writes them to the same columns
// of out, whose rows are m.Out wide. It writes rows rounded up to TileRows.
func Multiply(out []float32, in *Inputs, m *Matrix, column int) {
	active().Multiply(out, in, m, column)
}

func (r *routines) Multiply(out []float32, in *Inputs, m *Matrix, column int) {
	if in.depth != m.In || column%Block != 0 {
		panic("kernel: the inputs do not fit the matrix")
	}
	if r == &plain {
		multiplyGo(out, in, m, column)
		return
	}
	width := r.panels * Panel
	for c := column; c < column+Block; c += width {
		r.matmul(&in.bytes[0], &in.ranges[0], in.rows, m.In, first(m.Weights[c*m.In:], width*m.In), Panel*m.In,
			first(m.Columns[3*c:], 3*width), first(out[c:], (in.rows-1)*m.Out+width), 4*m.Out, &consts)
	}
}
