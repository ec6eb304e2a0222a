package index

import (
	"math"
	"unsafe"
)

// quantise writes v to out as whole numbers, and returns what to multiply them by.
func quantise(v []float32, out []int8) (scale float32) {
	var largest float32
	for _, x := range v {
		largest = max(largest, x, -x)
	}
	if largest == 0 {
		return 0
	}
	scale = largest / math.MaxInt8
	for i, x := range v {
		out[i] = int8(math.RoundToEven(float64(x / scale)))
	}
	return scale
}

func signed(b []byte) []int8 {
	return unsafe.Slice((*int8)(unsafe.Pointer(unsafe.SliceData(b))), len(b))
}
