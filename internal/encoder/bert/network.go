// Package bert runs a BERT encoder with 8-bit weights. Pack converts a checkpoint once; Load uses the result in place.
package bert

import (
	"errors"
	"fmt"

	"github.com/loci/loci/internal/encoder/flat"
	"github.com/loci/loci/internal/encoder/kernel"
)

// Output is how an input's tokens become its result.
type Output int

const (
	// Mean is the mean of the tokens' vectors, at unit length.
	Mean Output = iota
	// First is the first token's vector, at unit length.
	First
	// Logit is one score, from a classifier over the first token.
	Logit
)

// Config is the part of config.json that shapes the network, and its output.
type Config struct {
	Type         string  `json:"model_type"`
	Activation   string  `json:"hidden_act"`
	PositionType string  `json:"position_embedding_type"`
	Width        int     `json:"hidden_size"`
	Inner        int     `json:"intermediate_size"`
	Heads        int     `json:"num_attention_heads"`
	Layers       int     `json:"num_hidden_layers"`
	Positions    int     `json:"max_position_embeddings"`
	Vocabulary   int     `json:"vocab_size"`
	TokenTypes   int     `json:"type_vocab_size"`
	Epsilon      float32 `json:"layer_norm_eps"`
	Output       Output  `json:"loci_output"`
}

// Defaults returns the values that config.json may leave out.
func Defaults() Config {
	return Config{Activation: "gelu", PositionType: "absolute", Positions: 512, TokenTypes: 2, Epsilon: 1e-12}
}

// Check tells why a network of this shape cannot be run, if it cannot.
func (c *Config) Check() error {
	switch {
	case c.Type != "bert":
		return fmt.Errorf("the model_type is %q, and only \"bert\" runs in process", c.Type)
	case c.Activation != "gelu" || c.PositionType != "absolute":
		return fmt.Errorf("the model has %q activations and %q positions; \"gelu\" and \"absolute\" are supported", c.Activation, c.PositionType)
	case min(c.Width, c.Inner, c.Heads, c.Layers, c.Positions, c.Vocabulary, c.TokenTypes) <= 0 || c.Epsilon <= 0:
		return errors.New("a size is missing or not positive")
	case c.Width%kernel.Block != 0 || c.Inner%kernel.Block != 0 || c.Width%c.Heads != 0 || c.headWidth()%kernel.Panel != 0:
		return fmt.Errorf("hidden_size and intermediate_size must be multiples of %d, and each head's size one of %d", kernel.Block, kernel.Panel)
	}
	return nil
}

func (c *Config) headWidth() int { return c.Width / c.Heads }

// Dim is the number of values in one result.
func (c *Config) Dim() int {
	if c.Output == Logit {
		return 1
	}
	return c.Width
}

// Network is a model's weights. It is safe for concurrent use, each user with a Pass of its own.
type Network struct {
	Config
	words            []int16
	wordScales       []float32
	positions, types []float32
	inputNorm        *kernel.Norm
	layers           []layer
	pooler, scorer   dense
}

type layer struct {
	qkv, merge, up, down kernel.Matrix
	attendNorm, feedNorm *kernel.Norm
}

// dense is a linear layer kept in floats.
type dense struct{ weights, bias []float32 }

// Load reads what Pack wrote. The result shares the reader's memory, and is nil if the reader fails.
func Load(r *flat.Reader) *Network {
	n := &Network{}
	if r.GetJSON(&n.Config); r.Err != nil || n.Check() != nil {
		r.Err = flat.ErrDamaged
		return nil
	}
	floats := func(count int) []float32 { return flat.GetN[float32](r, count) }
	norm := func() *kernel.Norm { return kernel.NewNorm(floats(n.Width), floats(n.Width), n.Epsilon) }
	matrix := func(in, out int) kernel.Matrix {
		return kernel.Matrix{In: in, Out: out, Outliers: flat.GetN[int32](r, kernel.Outliers), Weights: flat.GetN[int8](r, in*out), Columns: floats(kernel.ColumnFields * out)}
	}
	n.words, n.wordScales = flat.GetN[int16](r, n.Vocabulary*n.Width), floats(n.Vocabulary)
	n.positions, n.types, n.inputNorm = floats(n.Positions*n.Width), floats(n.TokenTypes*n.Width), norm()
	for len(n.layers) < n.Layers && r.Err == nil {
		n.layers = append(n.layers, layer{attendNorm: norm(), feedNorm: norm()})
	}
	if n.Output == Logit {
		n.pooler = dense{floats(n.Width * n.Width), floats(n.Width)}
		n.scorer = dense{floats(n.Width), floats(1)}
	}
	for i := range n.layers {
		l := &n.layers[i]
		l.qkv, l.merge, l.up, l.down = matrix(n.Width, 3*n.Width), matrix(n.Width, n.Width), matrix(n.Width, n.Inner), matrix(n.Inner, n.Width)
	}
	if r.Err != nil {
		return nil
	}
	return n
}
