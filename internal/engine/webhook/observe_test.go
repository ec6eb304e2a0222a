package webhook

import (
	"log/slog"
	"testing"

	"github.com/loci/loci/internal/store"
	"github.com/loci/loci/internal/store/storetest"
	"github.com/loci/loci/memory"
)

// BenchmarkObserveWithNoWebhook is what a commit pays for the feature when it is not used.
func BenchmarkObserveWithNoWebhook(b *testing.B) {
	for name, location := range map[string]func(testing.TB) string{"sqlite": storetest.SQLite, "postgres": storetest.Postgres} {
		b.Run(name, func(b *testing.B) {
			s, err := store.Open(b.Context(), location(b), slog.Default())
			if err != nil {
				b.Fatal(err)
			}
			defer s.Close()
			if err := s.ReadPartition(b.Context(), memory.DefaultTenant, "u:ana", func(p *store.Partition) (err error) {
				for e := new(Engine); b.Loop() && err == nil; {
					err = e.observe(p, nil)
				}
				return err
			}); err != nil {
				b.Fatal(err)
			}
		})
	}
}
