package kernel

import "math"

func dotGo(a, b []int8) (sum int32) {
	b = b[:len(a)]
	for i, v := range a {
		sum += int32(v) * int32(b[i])
	}
	return sum
}

func quantizeGo(in *Inputs, row int, x []float32) {
	low, high := x[0], x[0]
	for _, v := range x {
		low, high = min(low, v), max(high, v)
	}
	extent := max(high-low, consts.tiny)
	inverse := consts.maxByte / extent
	in.ranges[row*rowFields+rowScale], in.ranges[row*rowFields+rowOffset] = extent/consts.maxByte, low
	for k, v := range x {
		in.bytes[in.index(row, k)] = uint8(math.RoundToEven(float64((v - low) * inverse)))
	}
}

// multiplyGo keeps two rows in the halves of one 64-bit integer, which halves the multiplications.
func multiplyGo(out []float32, in *Inputs, m *Matrix, column int) {
	for row := 0; row < in.rows; row += 2 {
		var sums [Block]int64
		for k := 0; k < m.In; k += 4 {
			a := in.bytes[in.index(row, k):][:Block+4]
			a0, a1 := int64(a[0])|int64(a[Block])<<32, int64(a[1])|int64(a[Block+1])<<32
			a2, a3 := int64(a[2])|int64(a[Block+2])<<32, int64(a[3])|int64(a[Block+3])<<32
			for p := 0; p < Block; p += Panel {
				w, s := (*[4 * Panel]int8)(m.Weights[m.index(column+p, k):]), (*[Panel]int64)(sums[p:])
				for c := range Panel {
					s[c] += a0*int64(w[4*c]) + a1*int64(w[4*c+1]) + a2*int64(w[4*c+2]) + a3*int64(w[4*c+3])
				}
			}
		}
		for c, both := range sums {
			low := int32(both)
			for i, sum := range [...]int32{low, int32((both - int64(low)) >> 32)} {
				if row+i == in.rows {
					break
				}
				fields := in.ranges[(row+i)*rowFields:][:rowFields]
				total := float32(sum)*fields[rowScale]**m.column(column+c, columnScale) + *m.column(column+c, columnBias)
				for term, v := range fields[rowOffset:] {
					total += v * *m.column(column+c, columnSum+term)
				}
				out[(row+i)*m.Out+column+c] = total
			}
		}
	}
}

func addNormGo(x, y []float32, norm *Norm) {
	var mean, squares float32
	for i := range x {
		x[i] += y[i]
		mean += x[i]
	}
	mean *= norm.shape[0]
	for _, v := range x {
		squares += (v - mean) * (v - mean)
	}
	inverse := float32(1 / math.Sqrt(float64(squares*norm.shape[0]+norm.shape[1])))
	for i, v := range x {
		x[i] = (v-mean)*inverse*norm.gain[i] + norm.bias[i]
	}
}

func polynomial(coefficients []float32, x float32) (p float32) {
	for _, c := range coefficients {
		p = p*x + c
	}
	return p
}

func geluGo(x []float32) {
	for i, v := range x {
		clamped := min(max(v, consts.geluLow), consts.geluHigh)
		x[i] = v * (polynomial(consts.gelu[:], clamped*clamped)*clamped + consts.half)
	}
}

func productGo(out, a, b Floats, rows, depth int) {
	for row := range rows {
		var sums [Panel]float32
		for k := range depth {
			v := a.Data[row*a.Row+k*a.Column]
			for c, w := range b.Data[k*b.Row:][:Panel] {
				sums[c] += v * w
			}
		}
		copy(out.Data[row*out.Row:][:Panel], sums[:])
	}
}

func softmaxGo(x []float32) {
	for c := range Panel {
		top, total := x[c], float32(0)
		for i := c; i < len(x); i += Panel {
			top = max(top, x[i])
		}
		for i := c; i < len(x); i += Panel {
			v := max(x[i]-top, consts.expFloor)
			whole := int32(math.RoundToEven(float64(v)))
			x[i] = math.Float32frombits(math.Float32bits(polynomial(consts.exp[:], v-float32(whole))) + uint32(whole<<23))
			total += x[i]
		}
		for i := c; i < len(x); i += Panel {
			x[i] /= total
		}
	}
}
