// Package storetest gives tests new, empty databases of both kinds.
package storetest

import (
	"context"
	"crypto/rand"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
)

// PostgresVariable holds the URL of a server on which tests may create
// databases. Its role should not be a superuser, whom row-level security exempts.
const PostgresVariable = "LOCI_TEST_POSTGRES"

// SQLite returns the path for a new store.
func SQLite(t testing.TB) string { return filepath.Join(t.TempDir(), "loci.db") }

// Postgres returns the URL of a new database, which is dropped with the test.
func Postgres(t testing.TB) string {
	t.Helper()
	server := os.Getenv(PostgresVariable)
	if server == "" {
		LeaveOut(t, "PostgreSQL", "set "+PostgresVariable+" to a server's URL")
	}
	location, err := url.Parse(server)
	check(t, err)
	name := "loci_test_" + strings.ToLower(rand.Text())
	administer(t, server, "CREATE DATABASE "+name)
	t.Cleanup(func() { administer(t, server, "DROP DATABASE "+name+" WITH (FORCE)") })
	location.Path = "/" + name
	return location.String()
}

func administer(t testing.TB, server, statement string) {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, server)
	check(t, err)
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, statement)
	check(t, err)
}

// OnBoth runs a test once for each database, with the location of a new store.
func OnBoth(t *testing.T, test func(t *testing.T, location string)) {
	t.Run("sqlite", func(t *testing.T) { test(t, SQLite(t)) })
	t.Run("postgres", func(t *testing.T) { test(t, Postgres(t)) })
}
