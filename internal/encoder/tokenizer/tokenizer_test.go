package tokenizer

import (
	"slices"
	"strings"
	"testing"
)

// The encoder's own tests hold the real vocabularies to Hugging Face's ids. These use toy ones.

const (
	template = `"added_tokens": [{"id": 2, "content": "[SEP]", "special": true}],
		"post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2]}`
	wordPiece = `{` + template + `, "pre_tokenizer": {"type": "BertPreTokenizer"},
		"normalizer": {"type": "BertNormalizer", "clean_text": true, "handle_chinese_chars": true, "lowercase": true},
		"model": {"type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##", "max_input_chars_per_word": 5,
		"vocab": {"[UNK]": 0, "[CLS]": 1, "[SEP]": 2, "a": 3, "ab": 4, "##b": 5, "##c": 6, "中": 7, "!": 8}}}`
	unigram = `{` + template + `, "pre_tokenizer": {"type": "Metaspace", "replacement": "▁"},
		"normalizer": {"type": "Precompiled", "precompiled_charsmap": "BAAAAAAAAAB4AA=="},
		"model": {"type": "Unigram", "unk_id": 0,
		"vocab": [["<unk>", 0], ["[CLS]", 0], ["[SEP]", 0], ["▁", -1], ["▁ab", -9], ["a", -1], ["bc", -1], ["c", -1], ["中", -1]]}}`
	vocabulary = 9
)

func load(t testing.TB, description string) *Tokenizer {
	t.Helper()
	compiled, err := Compile([]byte(description), vocabulary, 2)
	if err != nil {
		t.Fatal(err)
	}
	loaded, err := Load(compiled)
	if err != nil {
		t.Fatal(err)
	}
	return loaded
}

func encode(t *Tokenizer, text string, limit int) []int32 {
	var out Tokens
	t.Encode(&out, text, limit)
	return out.IDs[1 : len(out.IDs)-1]
}

func TestEncode(t *testing.T) {
	cased := strings.Replace(wordPiece, `"lowercase": true`, `"lowercase": false`, 1)
	for description, cases := range map[string]map[string][]int32{
		wordPiece: {"ÁBC a!": {4, 6, 3, 8}, "abx a": {0, 3}, "abbbb abbbbb": {4, 5, 5, 5, 0}, "a中a[SEP]": {3, 7, 3, 2}, "a\xff\x00b": {4}},
		cased:     {"A á a": {0, 0, 3}},
		unigram:   {"abc": {3, 5, 6}, " ab  ": {4}, "xyz中": {3, 0, 8}, "a[SEP]a": {3, 5, 2, 3, 5}, "a▁a": {3, 5, 3, 5}, "\xff": {3, 0}},
	} {
		tokenizer := load(t, description)
		for text, want := range cases {
			if got := encode(tokenizer, text, 20); !slices.Equal(got, want) {
				t.Errorf("%q: got %v, want %v", text, got, want)
			}
		}
	}
}

func TestAHugeTextIsNotReadPastTheLimit(t *testing.T) {
	for _, description := range []string{wordPiece, unigram} {
		for _, unit := range []string{"a ", "中", "[SEP]", "a!"} {
			var out Tokens
			load(t, description).Encode(&out, strings.Repeat(unit, 1<<20/len(unit)), 32)
			if scratch := cap(out.ids) + cap(out.word) + cap(out.lattice); len(out.IDs) != 32 || scratch > 2000 {
				t.Errorf("%q: %d tokens, from %d units of scratch", unit, len(out.IDs), scratch)
			}
		}
	}
}

func TestEncodingAllocatesNothing(t *testing.T) {
	for _, description := range []string{wordPiece, unigram} {
		tokenizer := load(t, description)
		var out Tokens
		if n := testing.AllocsPerRun(10, func() { out.Reset(); tokenizer.EncodePair(&out, "Ábc 中文 한", "a [SEP] b!", 16) }); n > 0 {
			t.Errorf("%v allocations", n)
		}
	}
}

func TestCompileRefusesWhatItCannotFollow(t *testing.T) {
	for _, c := range [][4]string{
		{wordPiece, "BertNormalizer", "NFKC", "NFKC step"},
		{wordPiece, "BertProcessing", "ByteLevel", "ByteLevel"},
		{wordPiece, `"special": true`, `"normalized": true`, "added token"},
		{wordPiece, `"a": 3`, `"a": -3`, "ids run from -3"},
		{unigram, `"unk_id": 0`, `"unk_id": 0, "byte_fallback": true`, "byte_fallback"},
		{unigram, `"replacement"`, `"prepend_scheme": "never", "replacement"`, "Metaspace step"},
		{unigram, "BAAAAAAAAAB4AA==", "/wAAAA==", "cut short"},
	} {
		if _, err := Compile([]byte(strings.Replace(c[0], c[1], c[2], 1)), vocabulary, 2); err == nil || !strings.Contains(err.Error(), c[3]) {
			t.Errorf("got %v, want %q", err, c[3])
		}
	}
}

func checkPair(t *testing.T, tokenizer *Tokenizer, first, second string, limit int) {
	var out Tokens
	tokenizer.EncodePair(&out, first, second, limit)
	if len(out.IDs) > limit || len(out.Types) != len(out.IDs) || slices.Min(out.IDs) < 0 || slices.Max(out.IDs) >= vocabulary {
		t.Fatalf("ids %v and types %v, with a limit of %d", out.IDs, out.Types, limit)
	}
}

func FuzzEncode(f *testing.F) {
	f.Add("Ábc 中 [SEP] \xff▁", "\u0600[SEP]\u0301a", uint8(3))
	pieces, grams := load(f, wordPiece), load(f, unigram)
	f.Fuzz(func(t *testing.T, first, second string, extra uint8) {
		limit := MinLimit + int(extra)
		checkPair(t, pieces, first, second, limit)
		checkPair(t, grams, first, second, limit)
		if cut, whole := encode(pieces, first, limit), encode(pieces, first, 1<<20); !slices.Equal(cut, whole[:min(len(whole), limit-2)]) {
			t.Fatalf("%v does not begin %v", cut, whole)
		}
	})
}

func FuzzCompile(f *testing.F) {
	f.Add(wordPiece, "Ábc 中 [SEP]")
	f.Add(unigram, "Ábc 中 [SEP]")
	f.Fuzz(func(t *testing.T, description, text string) {
		if _, err := Compile([]byte(description), vocabulary, 2); err == nil {
			checkPair(t, load(t, description), text, text, MinLimit)
		}
	})
}
