package encoder

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/loci/loci/internal/encoder/bert"
	"github.com/loci/loci/internal/encoder/flat"
	"github.com/loci/loci/internal/encoder/hub"
	"github.com/loci/loci/internal/encoder/safetensors"
	"github.com/loci/loci/internal/encoder/tokenizer"
)

const (
	configFile    = "config.json"
	tokenizerFile = "tokenizer.json"
	weightsFile   = "model.safetensors"
	modulesFile   = "modules.json"
	poolingFile   = "1_Pooling/config.json"
	limitsFile    = "tokenizer_config.json"
	sentenceFile  = "sentence_bert_config.json"
	promptsFile   = "config_sentence_transformers.json"
)

// modelFiles lists all that is read from a model's folder.
func modelFiles(weightsSHA256 string) []hub.File {
	files := []hub.File{{Name: configFile}}
	for _, name := range []string{modulesFile, poolingFile, limitsFile, sentenceFile, promptsFile} {
		files = append(files, hub.File{Name: name, Optional: true})
	}
	return append(files, hub.File{Name: tokenizerFile}, hub.File{Name: weightsFile, SHA256: weightsSHA256})
}

// folder is a model as transformers or sentence-transformers saves it.
type folder struct {
	dir string
	use purpose
}

// stamp changes when any of the folder's files does.
func (f folder) stamp() (string, error) {
	var stamp strings.Builder
	for _, file := range modelFiles("") {
		info, err := os.Stat(filepath.Join(f.dir, file.Name))
		switch {
		case err == nil:
			fmt.Fprintln(&stamp, file.Name, info.Size(), info.ModTime().UnixNano())
		case !file.Optional:
			return "", fmt.Errorf("%w; a model's folder holds %s, %s and %s", err, configFile, tokenizerFile, weightsFile)
		}
	}
	return stamp.String(), nil
}

// text reads a file that an editor may have saved with a byte-order mark.
func (f folder) text(name string) ([]byte, error) {
	data, err := os.ReadFile(filepath.Join(f.dir, name))
	if err == nil {
		data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	}
	return data, err
}

// decode fills value from a JSON file, and leaves it alone if there is none.
func (f folder) decode(name string, value any) error {
	data, err := f.text(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil {
		err = json.Unmarshal(data, value)
	}
	return inFile(name, err)
}

func inFile(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", name, err)
}

// pack writes the model in the form that unpack reads.
func (f folder) pack(to io.Writer, stamp string) error {
	config, err := f.config()
	if err != nil {
		return err
	}
	weights, err := os.Open(filepath.Join(f.dir, weightsFile))
	if err != nil {
		return err
	}
	defer weights.Close()
	sum := sha256.New()
	size, err := io.Copy(sum, weights)
	if err != nil {
		return err
	}
	checkpoint, err := safetensors.Open(weights, size)
	if err != nil {
		return inFile(weightsFile, err)
	}
	if bert.HasScorer(checkpoint) != (f.use == reranking) {
		return errors.New("it is a model of the other kind: a reranker has a classifier, and an embedding model has none")
	}
	head, err := f.header(config, hex.EncodeToString(sum.Sum(nil)))
	if err != nil {
		return err
	}
	compiled, sample, err := f.vocabulary(config)
	if err != nil {
		return inFile(tokenizerFile, err)
	}
	w := &flat.Writer{To: to}
	head.Stamp = stamp
	w.PutJSON(head)
	flat.Put(w, compiled)
	return cmp.Or(inFile(weightsFile, bert.Pack(w, config, checkpoint, sample)), w.Err)
}

// sampleTexts show packing which activations run large. Almost any would do: the largest belong to the
// special tokens and to punctuation.
var sampleTexts = []string{"", "No.", "See you tomorrow!", "How long does the train take?", "We painted the kitchen green in 2019."}

// vocabulary returns the compiled tokenizer, and the sample in its tokens.
func (f folder) vocabulary(config bert.Config) (compiled []byte, sample bert.Batch, err error) {
	description, err := f.text(tokenizerFile)
	if err != nil {
		return nil, sample, err
	}
	if compiled, err = tokenizer.Compile(description, config.Vocabulary, config.TokenTypes); err != nil {
		return nil, sample, err
	}
	t, err := tokenizer.Load(compiled)
	if err != nil {
		return nil, sample, err
	}
	var tokens tokenizer.Tokens
	for _, text := range sampleTexts {
		t.Encode(&tokens, text, config.Positions)
		sample.Ends = append(sample.Ends, len(tokens.IDs))
	}
	sample.IDs, sample.Types = tokens.IDs, tokens.Types
	return compiled, sample, nil
}

func (f folder) config() (bert.Config, error) {
	config := bert.Defaults()
	if err := f.decode(configFile, &config); err != nil {
		return config, err
	}
	if err := config.Check(); err != nil {
		return config, fmt.Errorf("%s: %w. Any model can be used through an embedding API, as openai/<model>", configFile, err)
	}
	if config.Output = bert.Logit; f.use == reranking {
		return config, nil
	}
	var err error
	config.Output, err = f.pooling()
	return config, err
}

// pooling follows sentence-transformers, which takes the mean where a folder does not say.
func (f folder) pooling() (bert.Output, error) {
	var modules []struct{ Type string }
	var settings map[string]any
	if err := cmp.Or(f.decode(modulesFile, &modules), f.decode(poolingFile, &settings)); err != nil {
		return 0, err
	}
	for _, module := range modules {
		if kind := module.Type[strings.LastIndex(module.Type, ".")+1:]; !slices.Contains([]string{"Transformer", "Pooling", "Normalize"}, kind) {
			return 0, fmt.Errorf("%s: the module %q is not supported", modulesFile, kind)
		}
	}
	var modes []string
	for key, value := range settings {
		if mode, isFlag := strings.CutPrefix(key, "pooling_mode_"); isFlag && value == true {
			modes = append(modes, mode)
		} else if key == "pooling_mode" && value != nil {
			modes = append(modes, fmt.Sprint(value))
		} else if key == "include_prompt" && value == false {
			modes = append(modes, "without the prompt")
		}
	}
	switch mode := strings.Join(modes, ", "); mode {
	case "", "mean", "mean_tokens":
		return bert.Mean, nil
	case "cls", "cls_token":
		return bert.First, nil
	default:
		return 0, fmt.Errorf("%s: pooling by %q is not supported; the mean and the first token are", poolingFile, mode)
	}
}

func (f folder) header(config bert.Config, weightsSHA256 string) (header, error) {
	var settings struct {
		ModelMaxLength float64 `json:"model_max_length"` // 1e30 stands for none
		MaxSeqLength   float64 `json:"max_seq_length"`
		Prompts        map[string]string
	}
	var casing struct {
		Lowercase bool `json:"do_lower_case"`
	}
	err := cmp.Or(f.decode(limitsFile, &settings), f.decode(sentenceFile, &settings), f.decode(promptsFile, &settings), f.decode(sentenceFile, &casing))
	positions := float64(config.Positions)
	head := header{
		MaxTokens:   int(min(cmp.Or(settings.MaxSeqLength, settings.ModelMaxLength, positions), positions)),
		Lowercase:   casing.Lowercase,
		QueryPrefix: settings.Prompts["query"],
		TextPrefix:  cmp.Or(settings.Prompts["document"], settings.Prompts["passage"]),
	}
	if head.MaxTokens < tokenizer.MinLimit {
		err = cmp.Or(err, fmt.Errorf("the model takes %d tokens, and needs at least %d", head.MaxTokens, tokenizer.MinLimit))
	}
	// E5 was trained with prefixes, which only its card mentions. Going by the weights treats every copy alike.
	if weightsSHA256 == pins[e5Small].weights && head.QueryPrefix+head.TextPrefix == "" {
		head.QueryPrefix, head.TextPrefix = "query: ", "passage: "
	}
	identity := sha256.Sum256(fmt.Appendf(nil, "%s %d %q %q", weightsSHA256, config.Output, head.QueryPrefix, head.TextPrefix))
	head.Fingerprint = hex.EncodeToString(identity[:16])
	return head, err
}
