package encoder

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

// copyOfDefaultModel returns a folder with the three files that a model needs.
func copyOfDefaultModel(t *testing.T) string {
	openModel(t, DefaultModel, realOptions())
	cache, err := os.UserCacheDir()
	must(t, err)
	dir := t.TempDir()
	for _, name := range []string{configFile, tokenizerFile, weightsFile} {
		data, err := os.ReadFile(filepath.Join(cache, "loci", "models", strings.ReplaceAll(DefaultModel, "/", "--"), pins[DefaultModel].commit, name))
		must(t, err)
		must(t, os.WriteFile(filepath.Join(dir, name), data, 0o644))
	}
	return dir
}

func TestCanonical(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, dir, "mine/"+weightsFile, "")
	writeFile(t, dir, DefaultModel+"/"+weightsFile, "")
	t.Chdir(dir)
	for name, want := range map[string]string{
		"multilingual": MultilingualModel, "all-MiniLM-L6-v2": DefaultModel, DefaultModel: DefaultModel,
		"mine": filepath.Join(dir, "mine"), "./gone/": filepath.Join(dir, "gone"), dir + "/mine/../mine": filepath.Join(dir, "mine"),
		"some/model": "some/model", "none": "none", "": "",
	} {
		if got := Canonical(name); got != want {
			t.Errorf("Canonical(%q) = %q, want %q", name, got, want)
		}
	}
}

func TestAHubCopyEqualsItsFolderAndThenWorksOffline(t *testing.T) {
	dir, cache := tinyModel(t, 1), t.TempDir()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Repo-Commit", strings.Repeat("c", 40))
		http.ServeFile(w, r, filepath.Join(dir, strings.SplitN(r.URL.Path, "/", 6)[5]))
	}))
	fetched := openModel(t, "ana/tiny", Options{CacheDir: cache, Endpoint: server.URL})
	server.Close()
	local, other := openModel(t, dir, Options{CacheDir: cache}), openModel(t, tinyModel(t, 2), Options{CacheDir: cache})
	cached := openModel(t, "ana/tiny", Options{CacheDir: cache, Offline: true})
	if fetched.Fingerprint() != local.Fingerprint() || !slices.Equal(embedOne(t, cached, "a b"), embedOne(t, local, "a b")) {
		t.Error("copies of one model differ")
	}
	if other.Fingerprint() == local.Fingerprint() {
		t.Error("two models of one size share a fingerprint")
	}
	for _, opts := range []Options{{CacheDir: cache, Offline: true}, {CacheDir: cache, Endpoint: server.URL}} {
		_, err := Open(t.Context(), DefaultModel, opts)
		if !errors.Is(err, ErrNotDownloaded) || !strings.Contains(err.Error(), "a folder") || !strings.Contains(err.Error(), "LOCI_MODEL=none") {
			t.Errorf("with no hub: %v", err)
		}
	}
}

func packedFile(t *testing.T, cache string) (string, os.FileInfo) {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(cache, "packed", "*-v*[0-9]"))
	if err != nil || len(paths) != 1 {
		t.Fatal(paths, err)
	}
	file, err := os.Open(paths[0])
	must(t, err)
	defer file.Close()
	info, err := file.Stat()
	must(t, err)
	return paths[0], info
}

// vectorOf leaves nothing mapped, so that the test may change the packed file.
func vectorOf(t *testing.T, dir, cache string) []float32 {
	t.Helper()
	m := openModel(t, dir, Options{CacheDir: cache})
	defer m.Close()
	return embedOne(t, m, "a b c")
}

func TestThePackedFileIsReusedAndRebuilt(t *testing.T) {
	dir, cache := tinyModel(t, 1), t.TempDir()
	want := vectorOf(t, dir, cache)
	path, before := packedFile(t, cache)
	vectorOf(t, dir, cache)
	if _, after := packedFile(t, cache); !os.SameFile(before, after) {
		t.Error("a warm start packed the model again")
	}
	for _, size := range []int64{0, 10, 100, before.Size() / 2, before.Size() - 1} {
		for _, refill := range []bool{false, size < before.Size()-1} {
			must(t, os.Truncate(path, size))
			if refill {
				must(t, os.Truncate(path, before.Size()))
			}
			got := vectorOf(t, dir, cache)
			if _, after := packedFile(t, cache); !slices.Equal(got, want) || after.Size() != before.Size() {
				t.Errorf("a file cut to %d bytes (refilled with zeroes: %v) was not rebuilt", size, refill)
			}
		}
	}
	writeFile(t, dir, weightsFile, tinyWeights(t, 2))
	must(t, os.Chtimes(filepath.Join(dir, weightsFile), before.ModTime().Add(1e10), before.ModTime().Add(1e10)))
	if !slices.Equal(vectorOf(t, dir, cache), vectorOf(t, tinyModel(t, 2), t.TempDir())) {
		t.Error("new weights in the folder were not noticed")
	}
}

func TestOpenersRaceForOneCache(t *testing.T) {
	dir, cache := tinyModel(t, 1), t.TempDir()
	want := vectorOf(t, dir, t.TempDir())
	var openers sync.WaitGroup
	for range 6 {
		openers.Go(func() {
			m, err := Open(t.Context(), dir, Options{CacheDir: cache})
			if err != nil {
				t.Error(err)
				return
			}
			defer m.Close()
			if got, err := m.EmbedQuery(t.Context(), "a b c"); err != nil || !slices.Equal(got, want) {
				t.Error("another vector", err)
			}
		})
	}
	openers.Wait()
	packedFile(t, cache)
}

func TestAFolderWorksWithoutACache(t *testing.T) {
	dir := tinyModel(t, 1)
	want := vectorOf(t, dir, t.TempDir())
	if !slices.Equal(vectorOf(t, dir, filepath.Join(dir, configFile, "below a file")), want) {
		t.Error("with an unwritable cache, another vector")
	}
	for _, name := range []string{"HOME", "XDG_CACHE_HOME", "LocalAppData"} {
		t.Setenv(name, "")
	}
	if !slices.Equal(vectorOf(t, dir, ""), want) {
		t.Error("with no home folder, another vector")
	}
}

func TestAFoldersSettingsApply(t *testing.T) {
	plain := openModel(t, tinyModel(t, 1), Options{CacheDir: t.TempDir()})
	dir := tinyModel(t, 1)
	writeFile(t, dir, configFile, "\ufeff"+strings.ReplaceAll(tinyConfig, "\n", "\r\n"))
	writeFile(t, dir, promptsFile, `{"prompts": {"query": "q ", "document": "d "}}`)
	writeFile(t, dir, limitsFile, `{"model_max_length": 1000000000000000019884624838656}`)
	writeFile(t, dir, sentenceFile, `{"max_seq_length": 8, "do_lower_case": true}`)
	m := openModel(t, dir, Options{CacheDir: t.TempDir()})
	texts, err := m.EmbedTexts(t.Context(), []string{"a"})
	must(t, err)
	if !slices.Equal(embedOne(t, m, "A b c d e f g h"), embedOne(t, plain, "q a b c d e")) || !slices.Equal(texts[0], embedOne(t, plain, "d a")) {
		t.Error("the prefixes, the casing or the limit were not applied")
	}
}

func TestABadFolderIsRefusedWithItsCause(t *testing.T) {
	weights := tinyWeights(t, 1)
	config := func(from, to string) string { return strings.Replace(tinyConfig, from, to, 1) }
	for _, c := range []struct{ file, content, want string }{
		{configFile, "{", "config.json: unexpected end"},
		{configFile, config("bert", "mpnet"), `"mpnet"`},
		{configFile, config("64", "312"), "multiples of 64"},
		{configFile, config(`layers": 2`, `layers": 2000000000`), "is missing"},
		{configFile, config("128", "64000000000"), "has shape"},
		{configFile, config("30", "5"), "the model has 5"},
		{weightsFile, "version https://git-lfs.github.com/spec/v1\n", "Git LFS"},
		{weightsFile, weights[:len(weights)-9], "cut short"},
		{weightsFile, weights[:len(weights)-600] + strings.Repeat("\xff", 8) + weights[len(weights)-592:], "holds NaN"},
		{weightsFile, weights[:len(weights)-6000] + strings.Repeat("\xff", 8) + weights[len(weights)-5992:], "holds NaN"},
		{tokenizerFile, `{"model": {"type": "BPE"}}`, `"BPE"`},
		{modulesFile, `[{"type": "sentence_transformers.models.Dense"}]`, `"Dense"`},
		{poolingFile, `{"pooling_mode_max_tokens": true}`, "max_tokens"},
		{sentenceFile, `{"max_seq_length": 2}`, "at least 8"},
	} {
		dir := tinyModel(t, 1)
		writeFile(t, dir, c.file, c.content)
		if _, err := Open(t.Context(), dir, Options{CacheDir: t.TempDir()}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.file, err, c.want)
		}
	}
	if _, err := Open(t.Context(), t.TempDir(), Options{CacheDir: t.TempDir()}); err == nil || !strings.Contains(err.Error(), weightsFile) {
		t.Errorf("an empty folder: %v", err)
	}
	if _, err := OpenReranker(t.Context(), tinyModel(t, 1), Options{CacheDir: t.TempDir()}); err == nil || !strings.Contains(err.Error(), "other kind") {
		t.Errorf("an embedding model as a reranker: %v", err)
	}
}
