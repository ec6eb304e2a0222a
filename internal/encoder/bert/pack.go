package bert

import (
	"fmt"
	"math"
	"slices"

	"github.com/loci/loci/internal/encoder/flat"
	"github.com/loci/loci/internal/encoder/kernel"
	"github.com/loci/loci/internal/encoder/safetensors"
)

// packer converts tensors one by one, so that a large model is never all in memory. After a failure it does nothing.
type packer struct {
	Config
	to     *flat.Writer
	from   *safetensors.File
	prefix string
	err    error
}

const wordsTensor = "embeddings.word_embeddings.weight"

// Pack writes a checkpoint, whose config has passed Check, in the form that Load reads.
func Pack(w *flat.Writer, config Config, checkpoint *safetensors.File) error {
	p := &packer{Config: config, to: w, from: checkpoint}
	if checkpoint.Has("bert." + wordsTensor) {
		p.prefix = "bert."
	}
	w.PutJSON(config)
	p.words()
	p.copy("embeddings.position_embeddings.weight", p.Positions, p.Width)
	p.copy("embeddings.token_type_embeddings.weight", p.TokenTypes, p.Width)
	p.norm("embeddings.LayerNorm")
	for i := 0; i < p.Layers && p.err == nil && w.Err == nil; i++ {
		name := fmt.Sprintf("encoder.layer.%d.", i)
		// Queries carry attention's 1/sqrt(d), and the change of base that lets softmax use powers of two.
		query := p.dense(name+"attention.self.query", p.Width, p.Width)
		query.scale(float32(math.Log2E / math.Sqrt(float64(p.headWidth()))))
		p.matrix(query, p.dense(name+"attention.self.key", p.Width, p.Width), p.dense(name+"attention.self.value", p.Width, p.Width))
		p.matrix(p.dense(name+"attention.output.dense", p.Width, p.Width))
		p.norm(name + "attention.output.LayerNorm")
		p.matrix(p.dense(name+"intermediate.dense", p.Width, p.Inner))
		p.matrix(p.dense(name+"output.dense", p.Inner, p.Width))
		p.norm(name + "output.LayerNorm")
	}
	if p.Output == Logit {
		p.copy("pooler.dense.weight", p.Width, p.Width)
		p.copy("pooler.dense.bias", p.Width)
		p.prefix = ""
		p.copy("classifier.weight", 1, p.Width)
		p.copy("classifier.bias", 1)
	}
	return p.err
}

func (p *packer) tensor(name string, shape ...int) (t *safetensors.Tensor) {
	if p.err == nil {
		t, p.err = p.from.Tensor(p.prefix+name, shape...)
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

func (p *packer) copy(name string, shape ...int) { flat.Put(p.to, p.floats(name, shape...)) }

func (p *packer) norm(name string) {
	p.copy(name+".weight", p.Width)
	p.copy(name+".bias", p.Width)
}

func (p *packer) dense(name string, in, out int) dense {
	return dense{p.floats(name+".weight", out, in), p.floats(name+".bias", out)}
}

func (d dense) scale(by float32) {
	for _, values := range [][]float32{d.weights, d.bias} {
		for i := range values {
			values[i] *= by
		}
	}
}

// matrix writes layers that share their inputs as one.
func (p *packer) matrix(layers ...dense) {
	if p.err != nil {
		return
	}
	var all dense
	for _, d := range layers {
		all = dense{append(all.weights, d.weights...), append(all.bias, d.bias...)}
	}
	m := kernel.Pack(all.weights, all.bias)
	flat.Put(p.to, m.Weights)
	flat.Put(p.to, m.Columns)
}

// words writes the word embeddings in 16 bits, with a scale for each word.
func (p *packer) words() {
	t := p.tensor(wordsTensor, p.Vocabulary, p.Width)
	if p.err != nil {
		return
	}
	const wordsAtOnce = 256
	scales, buffer, levels := make([]float32, 0, p.Vocabulary), make([]float32, wordsAtOnce*p.Width), make([]int16, p.Width)
	flat.PutParts(p.to, t.Len, func(put func([]int16)) {
		for len(scales) < p.Vocabulary && p.err == nil {
			part := buffer[:min(wordsAtOnce, p.Vocabulary-len(scales))*p.Width]
			p.err = t.Read(part)
			for word := range slices.Chunk(part, p.Width) {
				scale := max(slices.Max(word), -slices.Min(word), 1e-20) / math.MaxInt16
				for i, v := range word {
					levels[i] = int16(math.RoundToEven(float64(v / scale)))
				}
				put(levels)
				scales = append(scales, scale)
			}
		}
	})
	flat.Put(p.to, scales)
}
