package bert

import (
	"fmt"
	"math"
	"strings"

	"github.com/loci/loci/internal/encoder/flat"
	"github.com/loci/loci/internal/encoder/kernel"
	"github.com/loci/loci/internal/encoder/safetensors"
)

// packer converts tensors one by one, so that a large model is never all in memory. After a failure it reads no more.
type packer struct {
	Config
	to     *flat.Writer
	from   *safetensors.File
	prefix string
	err    error
}

const (
	wordsTensor  = "embeddings.word_embeddings.weight"
	queryTensor  = "attention.self.query"
	scorerTensor = "classifier." // the one that lies outside a checkpoint's prefix
)

// HasScorer reports whether checkpoint can give a Logit.
func HasScorer(checkpoint *safetensors.File) bool { return checkpoint.Has(scorerTensor + "weight") }

// Pack writes a checkpoint, whose config has passed Check, in the form that Load reads. The network is run on
// sample as it is packed, to learn which inputs of each matrix are outliers.
func Pack(w *flat.Writer, config Config, checkpoint *safetensors.File, sample Batch) error {
	p := &packer{Config: config, to: w, from: checkpoint}
	if checkpoint.Has("bert." + wordsTensor) {
		p.prefix = "bert."
	}
	w.PutJSON(config)
	n := &Network{Config: config}
	n.words, n.wordScales = p.words(sample.IDs)
	n.positions = p.copy("embeddings.position_embeddings.weight", p.Positions, p.Width)
	n.types = p.copy("embeddings.token_type_embeddings.weight", p.TokenTypes, p.Width)
	n.inputNorm = p.norm("embeddings.LayerNorm")
	for i := 0; i < p.Layers && p.err == nil; i++ {
		n.layers = append(n.layers, layer{attendNorm: p.norm(layerName(i, "attention.output.LayerNorm")), feedNorm: p.norm(layerName(i, "output.LayerNorm"))})
	}
	if p.Output == Logit {
		n.pooler = dense{p.copy("pooler.dense.weight", p.Width, p.Width), p.copy("pooler.dense.bias", p.Width)}
		n.scorer = dense{p.copy(scorerTensor+"weight", 1, p.Width), p.copy(scorerTensor+"bias", 1)}
	}
	if p.err != nil {
		return p.err
	}
	return p.matrices(n, sample)
}

func layerName(i int, part string) string { return fmt.Sprintf("encoder.layer.%d.%s", i, part) }

// matrices packs and writes each matrix when a pass over sample first comes to it.
func (p *packer) matrices(n *Network, sample Batch) error {
	sources := map[*kernel.Matrix]func() dense{}
	for i := range n.layers {
		source := func(m *kernel.Matrix, in, out int, parts ...string) {
			m.In, m.Out = in, out*len(parts)
			for _, part := range parts {
				p.tensor(layerName(i, part+".weight"), out, in) // sizes are checked before any memory is taken
			}
			sources[m] = func() (all dense) {
				for _, part := range parts {
					d := p.dense(layerName(i, part), in, out)
					all = dense{append(all.weights, d.weights...), append(all.bias, d.bias...)}
				}
				return all
			}
		}
		l := &n.layers[i]
		source(&l.qkv, p.Width, p.Width, queryTensor, "attention.self.key", "attention.self.value")
		source(&l.merge, p.Width, p.Width, "attention.output.dense")
		source(&l.up, p.Width, p.Inner, "intermediate.dense")
		source(&l.down, p.Inner, p.Width, "output.dense")
	}
	if p.err != nil {
		return p.err
	}
	pass := n.NewPass()
	pass.prepare = func(m *kernel.Matrix, inputs []float32) {
		if m.Weights != nil {
			return
		}
		d := sources[m]()
		if p.err != nil {
			d = dense{make([]float32, m.In*m.Out), make([]float32, m.Out)} // a pass cannot be stopped
		}
		*m = kernel.Pack(d.weights, d.bias, inputs)
		flat.Put(p.to, m.Outliers)
		flat.Put(p.to, m.Weights)
		flat.Put(p.to, m.Columns)
	}
	sample.IDs = make([]int32, len(sample.IDs))
	for i := range sample.IDs {
		sample.IDs[i] = int32(i) // n holds the sample's words alone, in its order
	}
	pass.Run(sample, 1, func(int) []float32 { return make([]float32, n.Dim()) })
	return p.err
}

func (p *packer) tensor(name string, shape ...int) (t *safetensors.Tensor) {
	if !strings.HasPrefix(name, scorerTensor) {
		name = p.prefix + name
	}
	if p.err == nil {
		t, p.err = p.from.Tensor(name, shape...)
	}
	return t
}

func (p *packer) floats(name string, shape ...int) []float32 {
	t := p.tensor(name, shape...)
	if p.err != nil {
		return nil
	}
	values := make([]float32, t.Len)
	p.err = t.Read(values)
	return values
}

// copy writes a tensor as it is, and returns it.
func (p *packer) copy(name string, shape ...int) []float32 {
	values := p.floats(name, shape...)
	flat.Put(p.to, values)
	return values
}

func (p *packer) norm(name string) *kernel.Norm {
	return kernel.NewNorm(p.copy(name+".weight", p.Width), p.copy(name+".bias", p.Width), p.Epsilon)
}

func (p *packer) dense(name string, in, out int) dense {
	d := dense{p.floats(name+".weight", out, in), p.floats(name+".bias", out)}
	if strings.HasSuffix(name, queryTensor) {
		// Queries carry attention's 1/sqrt(d), and the change of base that lets softmax use powers of two.
		scale := float32(math.Log2E / math.Sqrt(float64(p.headWidth())))
		for _, values := range [][]float32{d.weights, d.bias} {
			for i := range values {
				values[i] *= scale
			}
		}
	}
	return d
}

// words writes the word embeddings in 16 bits, with a scale for each word, and returns those of ids.
func (p *packer) words(ids []int32) (kept []int16, keptScales []float32) {
	t := p.tensor(wordsTensor, p.Vocabulary, p.Width)
	if p.err != nil {
		return nil, nil
	}
	kept, keptScales = make([]int16, len(ids)*p.Width), make([]float32, len(ids))
	word, levels, scales := make([]float32, p.Width), make([]int16, p.Width), make([]float32, p.Vocabulary)
	flat.PutParts(p.to, t.Len, func(put func([]int16)) {
		for id := 0; id < p.Vocabulary && p.err == nil; id++ {
			p.err = t.Read(word)
			scales[id] = narrow(levels, word)
			put(levels)
			for i := range ids {
				if int(ids[i]) == id {
					copy(kept[i*p.Width:], levels)
					keptScales[i] = scales[id]
				}
			}
		}
	})
	flat.Put(p.to, scales)
	return kept, keptScales
}

// narrow rounds values to 16 bits and returns their scale. It sees a hundred million of them for a large
// vocabulary, in memory of the packer's own, so the race detector is kept out.
//
//go:norace
func narrow(levels []int16, values []float32) float32 {
	largest := math.Float32bits(1e-20)
	for _, v := range values {
		largest = max(largest, math.Float32bits(v)&^(1<<31))
	}
	scale := math.Float32frombits(largest) / math.MaxInt16
	inverse := 1 / scale
	for i, v := range values {
		levels[i] = int16(int32(v*inverse+(1<<15+0.5)) - 1<<15)
	}
	return scale
}
