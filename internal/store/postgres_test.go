package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/internal/store/storetest"
	"github.com/loci/loci/memory"
)

func TestPostgresItselfWallsOffTenants(t *testing.T) {
	s := openTest(t, storetest.Postgres(t))
	writeAna(t, s, func(p *Partition) error { return p.Put(note(ana, "secret")) })
	check(t, s.Write(t.Context(), "other", func(tx *Tx) error {
		open, err := column[string](tx.query(`SELECT c.relname FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid
			WHERE a.attname = 'tenant' AND c.relkind = 'r' AND NOT (c.relforcerowsecurity AND EXISTS (SELECT 1 FROM pg_policy WHERE polrelid = c.oid))`))
		check(t, err)
		seen, err := column[string](tx.query(`SELECT id FROM memories`))
		check(t, err)
		deleted, err := tx.exec(`DELETE FROM tenants`)
		if len(open) > 0 || len(seen) > 0 || deleted > 0 {
			t.Errorf("tables with no wall: %v; memories seen: %v; tenants deleted: %d", open, seen, deleted)
		}
		return err
	}))
	err := s.Write(t.Context(), "other", func(tx *Tx) error {
		return second(tx.exec(`INSERT INTO projects VALUES ('acme', 'shop', 1)`))
	})
	if err == nil || !strings.Contains(err.Error(), "row-level security") {
		t.Errorf("a write into another tenant gave %v", err)
	}
}

func TestUsersWhoShareAnAgentDoNotWaitOnEachOther(t *testing.T) {
	s := openTest(t, storetest.Postgres(t))
	add := func(p *Partition, user string) error {
		owner := memory.Owner{User: user, Agent: "coach"}
		return errors.Join(p.Put(note(owner, "x")), p.PutEvent(NewEvent(memory.EventAdd, owner)), p.flush())
	}
	writeAna(t, s, func(p *Partition) error {
		check(t, add(p, "ana"))
		// Were bo to wait for ana, whose transaction is open, this would never return.
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
		defer cancel()
		return s.WritePartition(ctx, "acme", "u:bo", func(p *Partition) error { return add(p, "bo") })
	})
}

func TestCommitsWaitForTheDiskWhateverTheServersDefault(t *testing.T) {
	s := openTest(t, storetest.Postgres(t)+"?synchronous_commit=off")
	for want, run := range map[string]func(context.Context, string, func(*Tx) error) error{"off": s.Read, "on": s.Write} {
		check(t, run(t.Context(), "acme", func(tx *Tx) error {
			got, err := column[string](tx.query(`SELECT current_setting('synchronous_commit')`))
			if fmt.Sprint(got) != "["+want+"]" {
				t.Errorf("synchronous_commit is %v, want %s", got, want)
			}
			return err
		}))
	}
}

func TestErrorsKeepThePasswordOut(t *testing.T) {
	for _, url := range []string{"postgres://ana:hunter2@127.0.0.1:1/db", "postgres://ana:hunter2%zz/@127.0.0.1:1/db", "postgres://127.0.0.1:1/db?password=hunter2&sslmode=x", "mysql://ana:hunter2@127.0.0.1:1/db"} {
		if _, err := Open(t.Context(), url, slog.Default()); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v", err)
		}
	}
}

func TestATableOfTheSameNameIsLeftAlone(t *testing.T) {
	location := storetest.Postgres(t)
	conn, err := pgx.Connect(t.Context(), location)
	check(t, err)
	defer conn.Close(t.Context())
	check(t, second(conn.Exec(t.Context(), `CREATE TABLE memories (id uuid, payload jsonb); CREATE SCHEMA loci`)))
	if _, err := Open(t.Context(), location+"?search_path=public", slog.Default()); err == nil || !strings.Contains(err.Error(), "of its own") {
		t.Errorf("got %v", err)
	}
	writeAna(t, openTest(t, location+"?search_path=loci"), func(p *Partition) error { return p.Put(note(ana, "x")) })
}

func TestANewerFormatIsRefusedUntouched(t *testing.T) {
	storetest.OnBoth(t, func(t *testing.T, location string) {
		s, err := Open(t.Context(), location, slog.Default())
		check(t, err)
		check(t, s.Write(t.Context(), AllTenants, func(tx *Tx) error {
			return errors.Join(second(tx.conn.format(t.Context())), tx.conn.upgrade(t.Context(), "", Format+1))
		}))
		check(t, s.Close())
		before, _ := os.ReadFile(location)
		_, err = Open(t.Context(), location, slog.Default())
		if after, _ := os.ReadFile(location); !errors.Is(err, memory.ErrConflict) || !strings.Contains(err.Error(), "newer loci") || !bytes.Equal(before, after) {
			t.Errorf("got %v", err)
		}
	})
}

func TestCheckFindsDamage(t *testing.T) {
	storetest.OnBoth(t, func(t *testing.T, location string) {
		s := openTest(t, location)
		writeAna(t, s, func(p *Partition) error {
			dangling := note(ana, "b")
			dangling.ReplacedBy = "nowhere"
			return errors.Join(p.Put([]*record.Record{note(ana, "a"), dangling}...),
				second(p.tx.exec(`UPDATE memories SET record = ? WHERE seq = 1`, []byte("rot"))), second(p.tx.exec(`UPDATE owners SET memories = 7`)))
		})
		checked, err := s.Check(t.Context())
		if check(t, err); len(checked.Damage) != 3 {
			t.Errorf("got %q, want a wrong count, a dangling link and an unreadable memory", checked.Damage)
		}
	})
}
