// Command scale measures `loci serve`, over HTTP, on stores of a million memories:
// spread over 10,000 users, and all with one. It also times a user's first search.
// It fails if a target is missed.
//
//	go build -o loci ./cmd/loci
//	go run ./bench/scale -loci ./loci -dir /var/tmp/loci-scale -postgres postgres://loci@127.0.0.1/postgres
//
// The stores are built on the first run and kept. Their texts are generated, and their
// vectors are blends of 500 real ones, so they show speed and memory but not recall.
// Each query is new, and is embedded by the real model.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net/url"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

type options struct {
	program, dir, postgres, only string
	memories, cacheMB            int
}

func main() {
	var opts options
	flag.StringVar(&opts.program, "loci", "loci", "the loci `program`")
	flag.StringVar(&opts.dir, "dir", "", "a `folder` to keep SQLite stores in; without one SQLite is left out")
	flag.StringVar(&opts.postgres, "postgres", "", "the `URL` of a server on which databases may be created; without one PostgreSQL is left out")
	flag.StringVar(&opts.only, "only", "users,owner,first", "the `trials` to run")
	flag.IntVar(&opts.memories, "memories", 1_000_000, "memories in each large store")
	flag.IntVar(&opts.cacheMB, "cache", 512, "LOCI_INDEX_CACHE, in MB")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, opts)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "scale:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, opts options) (err error) {
	if opts.dir == "" && opts.postgres == "" {
		return errors.New("give -dir, -postgres or both")
	}
	home, err := os.MkdirTemp("", "loci-scale")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(home)) }()

	var benches []*bench
	if opts.dir != "" {
		benches = append(benches, &bench{options: opts, home: home, database: "SQLite", locate: opts.sqliteFile})
	}
	if opts.postgres != "" {
		benches = append(benches, &bench{options: opts, home: home, database: "PostgreSQL", locate: opts.postgresDatabase})
	}
	trials := map[string]func(*bench, context.Context) error{"users": (*bench).manyUsers, "owner": (*bench).oneOwner, "first": (*bench).firstSearch}
	fmt.Println("| Database | What | Measured | Target |\n|---|---|---|---|")
	for name := range strings.SplitSeq(opts.only, ",") {
		trial, known := trials[name]
		if !known {
			return fmt.Errorf("there is no trial %q: choose from users, owner and first", name)
		}
		for _, b := range benches {
			b.words = newWriter(questionSeed)
			if err := errors.Join(trial(b, ctx), b.stopServers()); err != nil {
				return fmt.Errorf("%s on %s: %w", name, b.database, err)
			}
		}
	}
	if slices.ContainsFunc(benches, func(b *bench) bool { return b.missed }) {
		return errors.New("a target was missed")
	}
	return nil
}

func (o options) sqliteFile(_ context.Context, s shape) (string, error) {
	return filepath.Abs(filepath.Join(o.dir, s.String()+".db"))
}

func (o options) postgresDatabase(ctx context.Context, s shape) (string, error) {
	location, err := url.Parse(o.postgres)
	if err != nil {
		return "", err
	}
	conn, err := pgx.Connect(ctx, o.postgres)
	if err != nil {
		return "", err
	}
	const duplicateDatabase = "42P04"
	_, err = conn.Exec(ctx, "CREATE DATABASE "+s.String())
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.Code == duplicateDatabase {
		err = nil
	}
	location.Path = "/" + s.String()
	return location.String(), errors.Join(err, conn.Close(ctx))
}
