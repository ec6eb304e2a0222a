package bert

import "github.com/loci/loci/internal/encoder/kernel"

// attentionScratch is one core's. Both matrices have a column for each of a panel of queries.
type attentionScratch struct {
	queries []float32 // a row for each dimension of a head
	scores  []float32 // a row for each key
}

// attend computes one share of the heads. Inputs go in order, because each one's last tile spills into the next's rows.
func (p *Pass) attend(part, parts int) {
	s, size, stride := &p.attention[part], p.headWidth(), 3*p.Width
	if s.queries == nil {
		s.queries = kernel.Aligned[float32](size * kernel.Panel)
		s.scores = kernel.Aligned[float32](kernel.RoundUp(p.Positions, kernel.TileRows) * kernel.Panel)
	}
	queries, scores := rowsOf(s.queries, kernel.Panel), rowsOf(s.scores, kernel.Panel)
	weights := kernel.Floats{Data: s.scores, Row: 1, Column: kernel.Panel}
	firstHead, endHead := portion(p.Heads, part, parts)
	for input := range p.batch.Ends {
		start, end := p.batch.span(input)
		tokens := end - start
		if p.firstOnly {
			end = start + 1
		}
		for head := firstHead * size; head < endHead*size; head += size {
			keys, values := p.qkv[start*stride+p.Width+head:], p.qkv[start*stride+2*p.Width+head:]
			for token := start; token < end; token += kernel.Panel {
				count := min(kernel.Panel, end-token)
				s.transpose(p.qkv[token*stride+head:], stride, count)
				kernel.Product(scores, rowsOf(keys, stride), queries, tokens, size)
				kernel.Softmax(s.scores[:tokens*kernel.Panel])
				for d := 0; d < size; d += kernel.Panel {
					kernel.Product(rowsOf(p.mixed[token*p.Width+head+d:], p.Width), weights, rowsOf(values[d:], stride), count, tokens)
				}
			}
		}
	}
}

func rowsOf(data []float32, stride int) kernel.Floats {
	return kernel.Floats{Data: data, Row: stride, Column: 1}
}

// transpose makes columns of count rows, rounded up to a tile. The other columns keep what they had: no column affects another.
func (s *attentionScratch) transpose(rows []float32, stride, count int) {
	const side = kernel.Panel
	for d := 0; d*side < len(s.queries); d += side {
		square := (*[side * side]float32)(s.queries[d*side:])
		for i := 0; i < side/4 && 4*i < count; i++ {
			at := rows[4*i*stride+d:]
			a, b, c, e := (*[side]float32)(at), (*[side]float32)(at[stride:]), (*[side]float32)(at[2*stride:]), (*[side]float32)(at[3*stride:])
			for k := range side {
				to := (*[4]float32)(square[k*side+4*i:])
				to[0], to[1], to[2], to[3] = a[k], b[k], c[k], e[k]
			}
		}
	}
}
