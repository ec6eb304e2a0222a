package rank

// meaning is how near each place is to a query's vector. Products are taken after
// the pool's mean is subtracted from the query, so that what all the memories have
// in common counts for nothing.
type meaning struct {
	*Summary
	// z holds each place's best product as a z-score over 4; 0 with no vector.
	z        []float32
	sessions []float32 // the best z of each

	active         bool
	centred        Probe
	toMean         Probe
	offset, spread float32 // turn a centred product into z
	// floor is the cosine that says nothing: near 0 for most models, and 0.7 for some.
	floor float32
}

// match scores every place against a vector, which may be nil.
func (m *meaning) match(pool *Pool, vector []float32) {
	m.Summary = pool.Summary
	m.z, m.sessions = cleared(m.z, len(pool.Slots)), cleared(m.sessions, len(pool.SessionStarts)-1)
	if m.mean == nil || len(vector) != len(m.mean) {
		return
	}
	vector = Unit(vector)
	m.toMean = pool.Probe(m.mean)
	for i := range vector {
		vector[i] -= m.mean[i]
	}
	m.centred = pool.Probe(vector)
	m.centred.Scan(m.z)

	var count, sum, squares float64
	for _, x := range m.z {
		if x != NoVector {
			count, sum, squares = count+1, sum+float64(x), squares+float64(x)*float64(x)
		}
	}
	if m.active = count > 0; m.active {
		// Two imagined memories of the usual spread steady a small pool.
		const imagined, usual = 2, 0.08
		m.offset = float32(sum / count)
		m.spread = 4 * sqrt(float32((max(squares-sum*sum/count, 0)+imagined*usual*usual)/(count+imagined)))
	}
	if count >= 8 && m.shrunk > 0 {
		usual := min(m.offset+m.meanSquare/m.shrunk, 0.8)
		m.floor = usual * min(max((usual-0.4)/0.35, 0), 1)
	}
	for place, x := range m.z {
		z := m.standard(x)
		if m.z[place] = z; place < len(pool.Sessions) && z > m.sessions[pool.Sessions[place]] {
			m.sessions[pool.Sessions[place]] = z
		}
	}
}

func (m *meaning) standard(product float32) float32 {
	if product == NoVector {
		return 0
	}
	return (product - m.offset) / m.spread
}

// nearness is a closer look at one memory.
type nearness struct {
	known  bool
	row    int32   // the nearest passage
	cosine float32 // plain, of that passage
	// The rest are on the scale of z. opening is how far the first passage falls short.
	centred, opening, typical float32
}

func (m *meaning) look(item *Item) nearness {
	n := nearness{row: item.Row}
	if !m.active || item.Rows == 0 {
		return n
	}
	best := float32(NoVector)
	for row := item.Row; row < item.Row+item.Rows; row++ {
		product := m.centred.Dot(row)
		if row == item.Row {
			n.opening = m.standard(product)
		}
		if product > best {
			best, n.row, n.known = product, row, true
		}
	}
	if n.known {
		shared := m.toMean.Dot(n.row)
		n.cosine = best + shared
		n.opening -= m.standard(best)
		n.typical = (shared - m.meanSquare) / m.spread
		n.centred = m.standard(best) * sqrt(max(1-m.meanSquare, 0.01)/max(1-2*shared+m.meanSquare, 0.01))
	}
	return n
}
