package safetensors

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
	"testing"
)

func file(entry, data string) []byte {
	header := `{"__metadata__": {"format": "pt"}, "w": {` + entry + `}}`
	return append(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header+data...)
}

func read(data []byte, name string, shape ...int) ([]float32, error) {
	f, err := Open(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, err
	}
	t, err := f.Tensor(name, shape...)
	if err != nil {
		return nil, err
	}
	values := make([]float32, t.Len)
	return values, t.Read(values)
}

var samples = [][]byte{
	file(`"dtype": "F32", "shape": [3], "data_offsets": [1, 13]`, "x\x00\x00\x80\x3f\x00\x00\x20\xc0\x00\x00\x80\x33"),
	file(`"dtype": "BF16", "shape": [3], "data_offsets": [0, 6]`, "\x80\x3f\x20\xc0\x80\x33"),
	file(`"dtype": "F16", "shape": [3], "data_offsets": [0, 6]`, "\x00\x3c\x00\xc1\x01\x00"),
}

func TestEachTypeOfFloat(t *testing.T) {
	for _, data := range samples {
		if got, err := read(data, "w", 3); err != nil || !slices.Equal(got, []float32{1, -2.5, 0x1p-24}) {
			t.Errorf("%q: %v, %v", data, got, err)
		}
	}
}

func TestBadFiles(t *testing.T) {
	for want, data := range map[string][]byte{
		"cut short":    nil,
		"outside":      file(`"dtype": "F16", "shape": [1], "data_offsets": [-2, 0]`, ""),
		"does not fit": file(`"dtype": "F32", "shape": [1], "data_offsets": [0, 2]`, "12"),
		"has shape":    file(`"dtype": "F16", "shape": [2], "data_offsets": [0, 4]`, "1234"),
		`type "I8"`:    file(`"dtype": "I8", "shape": [1], "data_offsets": [0, 1]`, "1"),
		"holds +Inf":   file(`"dtype": "F16", "shape": [1], "data_offsets": [0, 2]`, "\x00\x7c"),
	} {
		if _, err := read(data, "w", 1); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzOpen(f *testing.F) {
	for _, data := range samples {
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		opened, err := Open(bytes.NewReader(data), int64(len(data)))
		if err != nil {
			return
		}
		for name, e := range opened.entries {
			if values, _ := read(data, name, e.Shape...); 2*len(values) > len(data) {
				t.Fatalf("%d values from %d bytes", len(values), len(data))
			}
		}
	})
}
