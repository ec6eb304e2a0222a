package encoder

import (
	"path"
	"slices"
	"strings"
	"testing"
)

const (
	benchQuery = "When did Ana go to the support group, and who went along?" // 16 tokens
	benchText  = "I went to the market on Saturday with my sister, and we bought far too many peaches, " +
		"so now the whole flat smells of jam and I have run out of jars for it." // 40 tokens
)

func BenchmarkWarmOpen(b *testing.B) {
	for _, name := range []string{DefaultModel, MultilingualModel} {
		openModel(b, name, realOptions())
		for _, query := range []string{"", benchQuery} {
			b.Run(path.Base(name)+map[bool]string{true: "/and a query"}[query != ""], func(b *testing.B) {
				for b.Loop() {
					m, err := Open(b.Context(), name, Options{Offline: true})
					must(b, err)
					if query != "" {
						_, err = m.EmbedQuery(b.Context(), query)
						must(b, err)
					}
					must(b, m.Close())
				}
			})
		}
	}
}

// Compare numbers of cores with -cpu.
func BenchmarkQuery(b *testing.B) {
	m := openModel(b, DefaultModel, realOptions())
	b.ReportAllocs()
	for b.Loop() {
		_, err := m.EmbedQuery(b.Context(), benchQuery)
		must(b, err)
	}
}

func BenchmarkTexts(b *testing.B) {
	m := openModel(b, DefaultModel, realOptions())
	for name, texts := range map[string][]string{
		"short": slices.Repeat([]string{benchText}, 32),
		"long":  slices.Repeat([]string{strings.Repeat(benchText, 7)}, 4),
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				_, err := m.EmbedTexts(b.Context(), texts)
				must(b, err)
			}
			b.ReportMetric(float64(b.N*len(texts))/b.Elapsed().Seconds(), "texts/s")
		})
	}
}
