package loci_test

import (
	"os"
	"testing"
	"time"

	"github.com/loci/loci"
	"github.com/loci/loci/internal/servicetest"
	"github.com/loci/loci/internal/store/storetest"
)

func runSuite(t *testing.T, location string) {
	db, err := loci.Open(t.Context(), loci.Options{DB: location, HubURL: os.Getenv("HF_ENDPOINT"), Timezone: time.UTC})
	if err != nil {
		t.Fatal(err)
	}
	servicetest.Run(t, db.For)
	if err := db.Close(); err != nil {
		t.Error(err)
	}
}

func TestService(t *testing.T) {
	storetest.OnBoth(t, runSuite)
	t.Run("pgbouncer", func(t *testing.T) { runSuite(t, storetest.PgBouncer(t)) })
}
