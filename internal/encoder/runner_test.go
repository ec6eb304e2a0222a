package encoder

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
)

func randomTexts(n int) []string {
	rng, texts := rand.New(rand.NewPCG(5, 6)), make([]string, n)
	for i := range texts {
		for range rng.IntN(90) {
			texts[i] += string(rune('a'+rng.IntN(26))) + " "
		}
	}
	return texts
}

func TestAVectorDependsOnItsTextAlone(t *testing.T) {
	for _, pooling := range []string{"mean", "cls"} {
		dir, texts := tinyModel(t, 1), randomTexts(60)
		writeFile(t, dir, poolingFile, `{"pooling_mode": "`+pooling+`"}`)
		alone := openModel(t, dir, Options{CacheDir: t.TempDir(), Threads: 1})
		shared := openModel(t, dir, Options{CacheDir: t.TempDir(), Threads: 3})
		want := make([][]float32, len(texts))
		for i, text := range texts {
			if want[i] = embedOne(t, alone, text); !slices.Equal(embedOne(t, shared, text), want[i]) {
				t.Fatalf("%s: text %d differs when cores share it", pooling, i)
			}
		}
		var callers sync.WaitGroup
		for from := range 6 {
			callers.Go(func() {
				got, err := shared.EmbedTexts(t.Context(), texts[from*11:])
				if err != nil || !slices.EqualFunc(got, want[from*11:], slices.Equal) {
					t.Errorf("%s: texts from %d differ in a batch (%v)", pooling, from*11, err)
				}
			})
		}
		callers.Wait()
	}
}

func TestPoolingByTheFirstTokenMatchesTheReference(t *testing.T) {
	source := openModel(t, DefaultModel, realOptions())
	dir := copyOfDefaultModel(t)
	writeFile(t, dir, poolingFile, `{"pooling_mode_cls_token": true, "pooling_mode_mean_tokens": false}`)
	m := openModel(t, dir, Options{CacheDir: t.TempDir()})
	if m.Fingerprint() == source.Fingerprint() {
		t.Error("another pooling gives other vectors, and needs another fingerprint")
	}
	got, err := m.EmbedTexts(t.Context(), readGolden[goldenTexts](t, "texts").Queries)
	must(t, err)
	for i, want := range readGolden[golden](t, DefaultModel).First {
		if c := cosine(got[i], want); !(c >= 0.99) {
			t.Errorf("query %d: cosine %.4f", i, c)
		}
	}
}

func TestAQueryDoesNotQueueBehindBulkWork(t *testing.T) {
	m := openModel(t, tinyModel(t, 1), Options{CacheDir: t.TempDir(), Threads: 1})
	m.runner.bulk <- struct{}{} // as if a batch were running
	ctx, cancel := context.WithCancel(t.Context())
	waiting := make(chan error)
	go func() {
		_, err := m.EmbedTexts(ctx, randomTexts(10))
		waiting <- err
	}()
	embedOne(t, m, "a b c")
	cancel()
	if err := <-waiting; !errors.Is(err, context.Canceled) {
		t.Fatalf("a cancelled call returned %v", err)
	}
}

func TestNoTexts(t *testing.T) {
	m := openModel(t, tinyModel(t, 1), Options{CacheDir: t.TempDir()})
	if got, err := m.EmbedTexts(t.Context(), nil); len(got) != 0 || err != nil {
		t.Fatal(got, err)
	}
}

func TestCloseWaitsForCallsAndRefusesLaterOnes(t *testing.T) {
	m := openModel(t, tinyModel(t, 1), Options{CacheDir: t.TempDir()})
	var started, callers sync.WaitGroup
	for range 4 {
		started.Add(1)
		callers.Go(func() {
			_, err := m.EmbedQuery(t.Context(), "a")
			for started.Done(); err == nil; m.Reads("abc") {
				_, err = m.EmbedTexts(t.Context(), randomTexts(8))
			}
			if !errors.Is(err, ErrClosed) {
				t.Error(err)
			}
		})
	}
	started.Wait()
	must(t, m.Close())
	callers.Wait()
}

func TestAHugeTextIsCutAtTheLimit(t *testing.T) {
	for _, name := range []string{DefaultModel, MultilingualModel} {
		m := openModel(t, name, realOptions())
		for _, unit := range []string{"so it goes ", "我们吃了沙丁鱼"} {
			if !slices.Equal(embedOne(t, m, strings.Repeat(unit, 1<<20/len(unit))), embedOne(t, m, strings.Repeat(unit, 100))) {
				t.Errorf("%s: a megabyte of %q differs from its beginning", name, unit)
			}
		}
	}
}

func TestReads(t *testing.T) {
	english, multilingual := openModel(t, DefaultModel, realOptions()), openModel(t, MultilingualModel, realOptions())
	for text, want := range map[string]float32{
		"I moved to Porto": 1, "naïve café": 1, "42 😀 ?": 1, "": 1, "Ana 住在上": 0.5,
		"我对芝麻过敏": 0, "中国人在北京": 0, "とうきょうへ行きます": 0, "カタカナ": 0, "한국어를 배워요": 0, "Я переехала": 0,
		"مرحبا بالعالم": 0, "मुझे हिन्दी": 0, "ฉันชอบกิน": 0, "Καλημέρα": 0, "שלום": 0,
	} {
		if got := english.Reads(text); got != want {
			t.Errorf("the English model reads %v of %q, want %v", got, text, want)
		}
		if got := multilingual.Reads(text); got != 1 {
			t.Errorf("the multilingual model reads %v of %q", got, text)
		}
	}
	if got := multilingual.Reads("コーヒー"); got != 1 {
		t.Errorf("the long vowel mark, which belongs to no one script, counts as unread: %v", got)
	}
}
