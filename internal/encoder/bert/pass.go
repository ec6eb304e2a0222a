package bert

import (
	"math"
	"runtime"

	"github.com/loci/loci/internal/encoder/kernel"
)

// blockRows is how many tokens go through a layer's matrices together: enough to pay for reading the
// weights, and few enough for their activations to stay in a core's own cache.
const blockRows = 48

// Batch is inputs end to end, with no padding. None is empty or longer than the network's Positions.
type Batch struct {
	IDs, Types []int32
	Ends       []int // where each input ends
}

func (b *Batch) span(input int) (start, end int) {
	if input > 0 {
		start = b.Ends[input-1]
	}
	return start, b.Ends[input]
}

// Pass is the memory for running a network on one batch after another. It allocates only to grow.
type Pass struct {
	*Network
	batch  Batch
	states []float32 // a row for each token
	qkv    []float32 // each token's query, key and value
	mixed  []float32 // attention's output

	inputs       *kernel.Inputs // this and the next two hold one block
	inner, delta []float32
	attention    [maxCrew]attentionScratch

	prepare   func(m *kernel.Matrix, inputs []float32) // set while a network is packed
	crew      crew
	product   product
	firstOnly bool // only each input's first token is still of interest
}

// product is the matrix multiplication under way.
type product struct {
	matrix   *kernel.Matrix
	out      []float32
	rows     int
	activate bool
}

// NewPass returns an empty pass.
func (n *Network) NewPass() *Pass {
	p := &Pass{Network: n}
	p.crew.init()
	return p
}

func (p *Pass) reserve(tokens int) {
	// Attention reads and writes whole tiles, past the last token.
	rows := kernel.RoundUp(tokens+kernel.TileRows, kernel.Panel)
	if rows*p.Width <= len(p.states) {
		return
	}
	floats, block := kernel.Aligned[float32], min(rows, blockRows)
	p.states, p.qkv, p.mixed = floats(rows*p.Width), floats(rows*3*p.Width), floats(rows*p.Width)
	p.inputs, p.inner, p.delta = kernel.NewInputs(block, max(p.Width, p.Inner)), floats(block*p.Inner), floats(block*p.Width)
}

// Run writes the result of input i to result(i), which has room for Dim values. It borrows up to cores-1 more
// cores while they are idle. Results are the same to the bit however many it gets, and whatever else is in the batch.
func (p *Pass) Run(batch Batch, cores int, result func(input int) []float32) {
	p.crew.gather(cores)
	defer p.crew.dismiss()
	rows := len(batch.IDs)
	p.reserve(rows)
	p.batch = batch
	p.embed()
	for i := range p.layers {
		l := &p.layers[i]
		p.firstOnly = p.Output != Mean && i == len(p.layers)-1
		p.eachBlock(rows, func(from, to int) { p.multiply(p.qkv[3*from:], p.states[from:to], &l.qkv, false) })
		p.crew.share(p, (*Pass).attend)
		if p.firstOnly {
			rows = p.keepFirstTokens()
		}
		p.eachBlock(rows, func(from, to int) {
			states := p.states[from:to]
			p.multiply(p.delta, p.mixed[from:to], &l.merge, false)
			kernel.AddNorm(states, p.delta, l.attendNorm)
			p.multiply(p.inner, states, &l.up, true)
			p.multiply(p.delta, p.inner[:len(states)/p.Width*p.Inner], &l.down, false)
			kernel.AddNorm(states, p.delta, l.feedNorm)
		})
	}
	for i := range batch.Ends {
		p.finish(i, result(i))
	}
}

// eachBlock cuts rows into even blocks, and calls visit with the offsets of each in p.states.
func (p *Pass) eachBlock(rows int, visit func(from, to int)) {
	blocks := (rows + blockRows - 1) / blockRows
	size := kernel.RoundUp((rows+blocks-1)/blocks, kernel.TileRows)
	for row := 0; row < rows; row += size {
		if row > 0 && !p.crew.helped() {
			runtime.Gosched() // bulk work on every core must not hold up a request
		}
		visit(row*p.Width, min(row+size, rows)*p.Width)
	}
}

func (p *Pass) row(matrix []float32, i int) []float32 { return matrix[i*p.Width:][:p.Width] }

func (p *Pass) embed() {
	for input := range p.batch.Ends {
		start, end := p.batch.span(input)
		for token := start; token < end; token++ {
			id := int(p.batch.IDs[token])
			state, scale := p.row(p.states, token), p.wordScales[id]
			word, kind := p.words[id*p.Width:][:len(state)], p.row(p.types, int(p.batch.Types[token]))[:len(state)]
			for i := range state {
				state[i] = float32(word[i])*scale + kind[i]
			}
		}
		kernel.AddNorm(p.states[start*p.Width:end*p.Width], p.positions, p.inputNorm)
	}
}

func (p *Pass) multiply(out, in []float32, m *kernel.Matrix, activate bool) {
	if p.prepare != nil {
		p.prepare(m, in)
	}
	kernel.Quantize(p.inputs, in, m)
	p.product = product{m, out, len(in) / m.In, activate}
	p.crew.share(p, (*Pass).multiplyPart)
}

// multiplyPart computes one share of the product's columns.
func (p *Pass) multiplyPart(part, parts int) {
	m, out := p.product.matrix, p.product.out
	from, to := portion(m.Out/kernel.Block, part, parts)
	from, to = from*kernel.Block, to*kernel.Block
	for column := from; column < to; column += kernel.Block {
		kernel.Multiply(out, p.inputs, m, column)
	}
	for row := 0; p.product.activate && from < to && row < p.product.rows; row++ {
		kernel.GELU(out[row*m.Out:][from:to])
	}
}

// keepFirstTokens moves input i's first token to row i.
func (p *Pass) keepFirstTokens() (rows int) {
	for input := range p.batch.Ends {
		start, _ := p.batch.span(input)
		copy(p.row(p.states, input), p.row(p.states, start))
		copy(p.row(p.mixed, input), p.row(p.mixed, start))
	}
	return len(p.batch.Ends)
}

func (p *Pass) finish(input int, out []float32) {
	switch p.Output {
	case Logit:
		out[0] = p.scorer.bias[0]
		for i, weight := range p.scorer.weights {
			out[0] += weight * float32(math.Tanh(float64(dot(p.row(p.pooler.weights, i), p.row(p.states, input))+p.pooler.bias[i])))
		}
		return
	case First:
		copy(out, p.row(p.states, input))
	case Mean:
		clear(out)
		for token, end := p.batch.span(input); token < end; token++ {
			for i, v := range p.row(p.states, token)[:len(out)] {
				out[i] += v
			}
		}
	}
	inverse := float32(1 / max(math.Sqrt(float64(dot(out, out))), 1e-12))
	for i := range out {
		out[i] *= inverse
	}
}

func dot(a, b []float32) (sum float32) {
	for i, v := range b[:len(a)] {
		sum += a[i] * v
	}
	return sum
}
