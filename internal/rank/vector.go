package rank

import "math"

// Unit returns a copy of v of length 1, or of zeros if v has no direction.
func Unit(v []float32) []float32 {
	unit := make([]float32, len(v))
	if size := sqrt(dot(v, v)); size > 0 && size <= math.MaxFloat32 {
		for i, x := range v {
			unit[i] = x / size
		}
	}
	return unit
}

func dot(a, b []float32) (sum float32) {
	for i, x := range a {
		sum += x * b[i]
	}
	return sum
}

func sqrt(x float32) float32 { return float32(math.Sqrt(float64(x))) }
func log(x float32) float32  { return float32(math.Log(float64(x))) }
