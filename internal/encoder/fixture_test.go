package encoder

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const tinyConfig = `{"model_type": "bert", "hidden_size": 64, "intermediate_size": 128, "num_attention_heads": 2,
	"num_hidden_layers": 2, "max_position_embeddings": 70, "vocab_size": 30}`

// tinyModel writes a model with random weights, for tests of files and of scheduling, and returns its folder.
func tinyModel(t testing.TB, seed uint64) string {
	t.Helper()
	vocab := map[string]int{"[UNK]": 0, "[CLS]": 1, "[SEP]": 2}
	for letter := 'a'; letter <= 'z'; letter++ {
		vocab[string(letter)] = len(vocab)
	}
	spelt, err := json.Marshal(vocab)
	must(t, err)
	dir := t.TempDir()
	writeFile(t, dir, configFile, tinyConfig)
	writeFile(t, dir, weightsFile, tinyWeights(t, seed))
	writeFile(t, dir, tokenizerFile, `{"pre_tokenizer": {"type": "BertPreTokenizer"},
		"post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2]},
		"model": {"type": "WordPiece", "unk_token": "[UNK]", "max_input_chars_per_word": 100, "vocab": `+string(spelt)+`}}`)
	return dir
}

func tinyWeights(t testing.TB, seed uint64) string {
	rng, entries := rand.New(rand.NewPCG(seed, 0)), map[string]any{}
	var data []byte
	tensor := func(name string, mean float64, shape ...int) {
		values := make([]float32, shape[0]*append(shape, 1)[1])
		for i := range values {
			values[i] = float32(mean + rng.NormFloat64()/8)
		}
		start := len(data)
		data, _ = binary.Append(data, binary.LittleEndian, values)
		entries[name] = map[string]any{"dtype": "F32", "shape": shape, "data_offsets": []int{start, len(data)}}
	}
	part := func(name string, shape ...int) {
		tensor(name+".weight", float64(2-len(shape)), shape...)
		tensor(name+".bias", 0, shape[0])
	}
	part("embeddings.word_embeddings", 30, 64)
	part("embeddings.position_embeddings", 70, 64)
	part("embeddings.token_type_embeddings", 2, 64)
	part("embeddings.LayerNorm", 64)
	for i := range 2 {
		layer := fmt.Sprintf("encoder.layer.%d.", i)
		for name := range strings.FieldsSeq("self.query self.key self.value output.dense") {
			part(layer+"attention."+name, 64, 64)
		}
		part(layer+"attention.output.LayerNorm", 64)
		part(layer+"intermediate.dense", 128, 64)
		part(layer+"output.dense", 64, 128)
		part(layer+"output.LayerNorm", 64)
	}
	header, err := json.Marshal(entries)
	must(t, err)
	return string(binary.LittleEndian.AppendUint64(nil, uint64(len(header)))) + string(header) + string(data)
}

func writeFile(t testing.TB, dir, name, content string) {
	t.Helper()
	path := filepath.Join(dir, name)
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(content), 0o644))
}

func embedOne(t testing.TB, m *Model, text string) []float32 {
	t.Helper()
	vector, err := m.EmbedQuery(t.Context(), text)
	must(t, err)
	return vector
}
