package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// eachSet runs test on plain Go, on the assembly that this processor runs, and on that which is emulated.
func eachSet(t *testing.T, test func(t *testing.T, r *routines, rng *rand.Rand)) {
	for _, r := range slices.Concat([]*routines{&plain}, supported(), emulated(t)) {
		name := r.name
		if r == &plain {
			name = "go"
		}
		t.Run(name, func(t *testing.T) { test(t, r, rand.New(rand.NewPCG(1, 2))) })
	}
}

func normal(rng *rand.Rand, n int, spread float64) []float32 {
	x := make([]float32, n)
	for i := range x {
		x[i] = float32(rng.NormFloat64() * spread)
	}
	return x
}

func levels(rng *rand.Rand, n int) []int8 {
	x := make([]int8, n)
	for i := range x {
		x[i] = int8(rng.IntN(255) - 127)
	}
	return x
}

func wantNear(t *testing.T, what string, i int, got float32, want, within float64) {
	t.Helper()
	if !(math.Abs(float64(got)-want) <= within) {
		t.Fatalf("%s[%d] = %v, want %v within %v", what, i, got, want, within)
	}
}

func TestDotRowsIsExact(t *testing.T) {
	eachSet(t, func(t *testing.T, r *routines, rng *rand.Rand) {
		check := func(query, rows []int8, count int) {
			t.Helper()
			out := slices.Repeat([]int32{-7}, count+1)
			r.DotRows(query, rows, out[:count])
			want := append(make([]int32, count), -7)
			for i := range count * len(query) {
				want[i/len(query)] += int32(query[i%len(query)]) * int32(rows[i])
			}
			if !slices.Equal(out, want) {
				t.Fatalf("%d rows of %d: got %v, want %v", count, len(query), out, want)
			}
		}
		for _, dim := range []int{0, 1, 63, 64, 100, 384, 1537} {
			for _, count := range []int{0, 1, 3, 4, 11} {
				check(levels(rng, dim), levels(rng, dim*count), count)
			}
		}
		check(levels(rng, 64), levels(rng, 64*4101), 4101)
		for _, q := range []int8{127, -127} {
			check(slices.Repeat([]int8{q}, 384), slices.Concat(slices.Repeat([]int8{127}, 3*384), slices.Repeat([]int8{-127}, 2*384)), 5)
		}
	})
}

func TestQuantizeMatchesPlainGo(t *testing.T) {
	eachSet(t, func(t *testing.T, r *routines, rng *rand.Rand) {
		const rows, depth = 6, 192
		x := normal(rng, rows*depth, 3)
		clear(x[:depth]) // a flat row has no range to divide by
		x[2*depth-1], x[2*depth] = 500, -500
		got, want := NewInputs(rows, depth), NewInputs(rows, depth)
		r.Quantize(got, x, &Matrix{In: depth})
		plain.Quantize(want, x, &Matrix{In: depth})
		if !slices.Equal(got.bytes, want.bytes) || !slices.Equal(got.ranges, want.ranges) {
			t.Fatal("bytes or ranges differ from plain Go's")
		}
		for i, v := range x {
			scale, offset := got.ranges[i/depth*rowFields+rowScale], got.ranges[i/depth*rowFields+rowOffset]
			wantNear(t, "x", i, float32(got.bytes[got.index(i/depth, i%depth)])*scale+offset, float64(v), 0.501*float64(scale))
		}
	})
}

func multiplyAll(r *routines, in *Inputs, m *Matrix) []float32 {
	out := make([]float32, in.rows*m.Out)
	for c := 0; c < m.Out; c += Block {
		r.Multiply(out, in, m, c)
	}
	return out
}

func TestMultiplyApproximatesTheFloatLayer(t *testing.T) {
	for _, rows := range []int{1, 2, 7, 8} {
		testMultiply(t, rows)
	}
}

func testMultiply(t *testing.T, rows int) {
	eachSet(t, func(t *testing.T, r *routines, rng *rand.Rand) {
		const depth, width = 192, 128
		x, weights, bias := normal(rng, rows*depth, 1), normal(rng, width*depth, 0.1), normal(rng, width, 1)
		for row := range rows {
			x[row*depth+7], x[row*depth+100], x[row*depth+191] = 60, -45, float32(20*row-50)
		}
		m, in, before := Pack(weights, bias, x), NewInputs(rows, depth), slices.Clone(x)
		if r.Quantize(in, x, &m); !slices.Equal(x, before) {
			t.Fatal("the inputs were changed")
		}
		got, reference := multiplyAll(r, in, &m), multiplyAll(&plain, in, &m)
		for i := range rows * width {
			want := float64(bias[i%width])
			for k := range depth {
				want += float64(x[i/width*depth+k] * weights[i%width*depth+k])
			}
			wantNear(t, "against floats, out", i, got[i], want, 0.13)
			wantNear(t, "against plain Go, out", i, got[i], float64(reference[i]), 1e-4)
		}
	})
}

// With unit scales the outputs are the integer sums, and inputs of 255 fill the 16-bit lanes to the brim.
func TestMultiplyIsExactAtTheExtremes(t *testing.T) {
	eachSet(t, func(t *testing.T, r *routines, rng *rand.Rand) {
		const depth = 128
		weights := normal(rng, Block*depth, 1)
		for i := range 4 * depth {
			weights[i] = []float32{1, -1, abs(weights[i]), float32(i % 2)}[i/depth]
		}
		m, in := Pack(weights, make([]float32, Block), nil), NewInputs(TileRows, depth)
		for c := range Block {
			*m.column(c, columnScale), *m.column(c, columnSum) = 1, 0
			for k := range depth {
				*m.column(c, columnSum) += float32(m.Weights[m.index(c, k)])
			}
		}
		m.Outliers = nil
		x := make([]float32, TileRows*depth)
		for i := range x {
			if row, k := i/depth, i%depth; k > 0 && (row == 0 || k == 1 || weights[(row+3)*depth+k] > 0) {
				x[i] = 255
			}
		}
		r.Quantize(in, x, &m)
		for i, got := range multiplyAll(r, in, &m) {
			want := 0.0
			for k := range depth {
				want += float64(x[i/Block*depth+k]) * float64(m.Weights[m.index(i%Block, k)])
			}
			wantNear(t, "sum", i, got, want, 0)
		}
	})
}

func TestPackedLanesStayWithinTheirBudget(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	got := make([]int8, Block)
	for trial := range 2000 {
		weights := normal(rng, Block, 1)
		for i, w := range weights {
			weights[i] = []float32{w, w * w * w, w/10 + 5, w * 1e-30, 0}[trial%5]
		}
		quantizeWeights(got, weights)
		eachLane(Block, func(start int) {
			positive, negative := 0, 0
			for _, k := range laneInputs {
				positive += max(int(got[start+k]), 0)
				negative -= min(int(got[start+k]), 0)
			}
			if max(positive, negative)*255 > math.MaxInt16 {
				t.Fatalf("weights %v give lane totals %d and -%d", weights, positive, negative)
			}
		})
	}
}

func TestAddNorm(t *testing.T) {
	eachSet(t, func(t *testing.T, r *routines, rng *rand.Rand) {
		const n, epsilon = 192, 0.01
		x, y, gain, bias := normal(rng, 2*n, 2), normal(rng, 2*n, 1), normal(rng, n, 1), normal(rng, n, 1)
		got := slices.Clone(x)
		r.AddNorm(got, y, NewNorm(gain, bias, epsilon))
		for i := range got {
			var mean, square float64
			for k := i - i%n; k < i-i%n+n; k++ {
				mean += float64(x[k]+y[k]) / n
				square += math.Pow(float64(x[k]+y[k]), 2) / n
			}
			want := (float64(x[i]+y[i])-mean)/math.Sqrt(square-mean*mean+epsilon)*float64(gain[i%n]) + float64(bias[i%n])
			wantNear(t, "norm", i, got[i], want, 1e-5)
		}
	})
}

func TestGELU(t *testing.T) {
	eachSet(t, func(t *testing.T, r *routines, rng *rand.Rand) {
		x := append(normal(rng, 1020, 3), 0, 40, -40, -4)
		got := slices.Clone(x)
		r.GELU(got)
		for i, v := range x {
			wantNear(t, "gelu", i, got[i], float64(v)/2*(1+math.Erf(float64(v)/math.Sqrt2)), 3e-4)
		}
	})
}

func TestProduct(t *testing.T) {
	eachSet(t, func(t *testing.T, r *routines, rng *rand.Rand) {
		const rows = 8
		for _, depth := range []int{1, 13} {
			data, b := normal(rng, 400, 1), Floats{normal(rng, depth*20, 1), 20, 1}
			for _, a := range []Floats{{data, 19, 1}, {data, 1, 16}} {
				out := Floats{make([]float32, rows*24), 24, 1}
				r.Product(out, a, b, rows-1, depth)
				for i, got := range out.Data {
					want := 0.0
					for k := 0; k < depth && i%24 < Panel; k++ {
						want += float64(a.Data[i/24*a.Row+k*a.Column] * b.Data[k*b.Row+i%24])
					}
					wantNear(t, "product", i, got, want, 1e-5)
				}
			}
		}
	})
}

func TestSoftmax(t *testing.T) {
	eachSet(t, func(t *testing.T, r *routines, rng *rand.Rand) {
		for _, rows := range []int{1, 2, 37} {
			x := normal(rng, rows*Panel, 4)
			x[0], x[1] = 900, -900
			got := slices.Clone(x)
			r.Softmax(got)
			for i := range x {
				total := 0.0
				for k := i % Panel; k < len(x); k += Panel {
					total += math.Exp2(float64(x[k] - x[i]))
				}
				wantNear(t, "softmax", i, got[i], 1/total, 1e-5)
			}
		}
	})
}

func TestSampleAgreesWithPlainGo(t *testing.T) {
	eachSet(t, func(t *testing.T, r *routines, _ *rand.Rand) {
		if !slices.EqualFunc(r.sample(), plain.sample(), near) {
			t.Fatal("the start-up check would refuse these routines")
		}
	})
}

func BenchmarkDotRows(b *testing.B) {
	rng := rand.New(rand.NewPCG(1, 2))
	for name, count := range map[string]int{"10k": 10_000, "1M": 1_000_000} {
		b.Run(name, func(b *testing.B) {
			query, rows, out := levels(rng, 384), slices.Repeat(levels(rng, 384*100), count/100), make([]int32, count)
			b.SetBytes(int64(len(rows)))
			for b.Loop() {
				DotRows(query, rows, out)
			}
		})
	}
}

func BenchmarkMultiply(b *testing.B) {
	rng := rand.New(rand.NewPCG(1, 2))
	for name, shape := range map[string][3]int{"query": {16, 384, 1536}, "up": {48, 384, 1536}, "down": {48, 1536, 384}} {
		b.Run(name, func(b *testing.B) {
			rows, depth, width := shape[0], shape[1], shape[2]
			m, in, out := Pack(normal(rng, depth*width, 1), normal(rng, width, 1), nil), NewInputs(rows, depth), Aligned[float32](rows*width)
			Quantize(in, normal(rng, rows*depth, 1), &m)
			for b.Loop() {
				for c := 0; c < width; c += Block {
					Multiply(out, in, &m, c)
				}
			}
			b.ReportMetric(float64(b.N*rows*depth*width)/float64(b.Elapsed().Nanoseconds()), "GMAC/s")
		})
	}
}
