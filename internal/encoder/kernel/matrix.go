package kernel

import "math"

// Outliers is how many of a layer's inputs stay floats. In BERT two or three run to tens of times the size of
// the rest: as bytes they would take most of the range, and magnify the rounding of their weights.
const Outliers = 3

// What is kept beside the bytes, for each row of inputs and for each column of weights.
const (
	rowScale = iota
	rowOffset
	rowOutliers
	rowFields = rowOutliers + Outliers
)

const (
	columnScale = iota
	columnBias
	columnSum
	columnOutliers
	// ColumnFields is the length of a Matrix's Columns for each output.
	ColumnFields = columnOutliers + Outliers
)

// Matrix is a linear layer with 8-bit weights, in the one layout that every instruction set reads.
type Matrix struct {
	In, Out  int
	Outliers []int32
	// Weights holds, for each panel of outputs and each four inputs, four weights for each output.
	Weights []int8
	// Columns holds, for each panel, its outputs' scales, biases, sums of weights, and weights of each outlier.
	Columns []float32
}

// AVX2 adds eight products of a byte and a weight in one 16-bit lane. That cannot overflow while the
// positive weights of the eight, and the negative ones, each total at most laneBudget: 255*128 < 2^15.
// The bound is on groups, so a lone large weight keeps its whole range.
const laneBudget = 128

// laneInputs is which of 16 adjacent inputs share the first lane. The second has those two further on.
var laneInputs = [8]int{0, 1, 4, 5, 8, 9, 12, 13}

// Pack quantises weights, one row for each bias. Both dimensions are multiples of Block. The outliers are the
// inputs that are largest in sample, some rows of typical ones.
func Pack(weights, bias, sample []float32) Matrix {
	m := Matrix{In: len(weights) / len(bias), Out: len(bias), Weights: make([]int8, len(weights)), Columns: make([]float32, ColumnFields*len(bias))}
	mustBeBlocks(m.In)
	mustBeBlocks(m.Out)
	energy := make([]float32, m.In)
	for i, v := range sample {
		energy[i%m.In] += v * v
	}
	for range Outliers {
		largest := 0
		for k, e := range energy {
			if e > energy[largest] {
				largest = k
			}
		}
		m.Outliers, energy[largest] = append(m.Outliers, int32(largest)), -1
	}
	row, levels := make([]float32, m.In), make([]int8, m.In)
	for c := range m.Out {
		copy(row, weights[c*m.In:])
		for i, k := range m.Outliers {
			*m.column(c, columnOutliers+i), row[k] = row[k], 0
		}
		scale, sum := quantizeWeights(levels, row), 0
		for k, level := range levels {
			m.Weights[m.index(c, k)] = level
			sum += int(level)
		}
		*m.column(c, columnScale), *m.column(c, columnBias), *m.column(c, columnSum) = scale, bias[c], float32(sum)*scale
	}
	return m
}

func (m *Matrix) index(c, k int) int { return c/Panel*Panel*m.In + k/4*4*Panel + c%Panel*4 + k%4 }

func (m *Matrix) column(c, field int) *float32 {
	return &m.Columns[(c/Panel*ColumnFields+field)*Panel+c%Panel]
}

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
	ranges      []float32 // the fields of each row
}

// NewInputs returns room for rows of up to depth values.
func NewInputs(rows, depth int) *Inputs {
	rows = RoundUp(rows, TileRows)
	return &Inputs{bytes: Aligned[uint8](rows * depth), ranges: make([]float32, rowFields*rows)}
}

func (in *Inputs) index(row, k int) int {
	return row/TileRows*TileRows*in.depth + k/Block*TileRows*Block + row%TileRows*Block + k%Block
}

// Quantize fills in from the rows of x, for multiplying by m. It writes to x, and leaves it as it was.
func Quantize(in *Inputs, x []float32, m *Matrix) { active().Quantize(in, x, m) }

func (r *routines) Quantize(in *Inputs, x []float32, m *Matrix) {
	mustBeBlocks(m.In)
	rows := len(x) / m.In
	in.rows, in.depth = rows, m.In
	_ = in.bytes[RoundUp(rows, TileRows)*m.In-1]
	in.takeOutliers(x, m)
	for row := range rows {
		if r == &plain {
			quantizeGo(in, row, x[row*m.In:][:m.In])
			continue
		}
		r.quantize(&x[row*m.In], m.In, &in.bytes[in.index(row, 0)], &in.ranges[rowFields*row], &consts)
	}
	for row := range rows {
		for i, k := range m.Outliers {
			x[row*m.In+int(k)] = in.ranges[row*rowFields+rowOutliers+i]
		}
	}
}

// takeOutliers moves the outliers out of x, so that they do not stretch their rows' ranges.
func (in *Inputs) takeOutliers(x []float32, m *Matrix) {
	for row := range len(x) / m.In {
		for i, k := range m.Outliers {
			at := row*m.In + int(k)
			in.ranges[row*rowFields+rowOutliers+i], x[at] = x[at], 0
		}
	}
}

// Multiply applies the Block outputs of m that start at column to in, and writes them to the same columns
// of out, whose rows are m.Out wide.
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
			first(m.Columns[ColumnFields*c:], ColumnFields*width), first(out[c:], (in.rows-1)*m.Out+width), 4*m.Out, &consts)
	}
}
