package store

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/uuid"
	"github.com/ncruces/go-sqlite3"

	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/internal/store/storetest"
	"github.com/loci/loci/memory"
)

var ana = memory.Owner{User: "ana"}

func openTest(t *testing.T, location string) *Store {
	t.Helper()
	s, err := Open(t.Context(), location, slog.Default())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { check(t, s.Close()) })
	_, err = s.EnsureTenant(t.Context(), "acme")
	check(t, err)
	return s
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func note(owner memory.Owner, text string) *record.Record {
	now := record.Now()
	return &record.Record{Memory: memory.Memory{ID: uuid.NewString(), Type: memory.Semantic, Owner: owner, Text: text, CreatedAt: now, StoredAt: now, UpdatedAt: now}}
}

func writeAna(t *testing.T, s *Store, fn func(*Partition) error) {
	t.Helper()
	check(t, s.WritePartition(t.Context(), "acme", "u:ana", fn))
}

// mirror is the simplest index: texts by Seq.
type mirror struct {
	version Version
	texts   map[int64]string
	reloads int
}

func (m *mirror) Reset(int)        { m.texts = map[int64]string{}; m.reloads++ }
func (m *mirror) Remove(seq int64) { delete(m.texts, seq) }
func (m *mirror) Put(blob []byte) error {
	r, err := record.Unpack(blob)
	if err == nil {
		m.texts[r.Seq] = r.Text
	}
	return err
}

func (m *mirror) sync(t *testing.T, s *Store) {
	t.Helper()
	var err error
	m.version, err = s.Sync(t.Context(), "acme", "u:ana", m.version, m)
	check(t, err)
}

func TestAnIndexCatchesUpWithoutReloading(t *testing.T) {
	storetest.OnBoth(t, func(t *testing.T, location string) {
		writer, reader := openTest(t, location), openTest(t, location)
		random := rand.New(rand.NewPCG(1, 2))
		var m mirror
		want := map[int64]string{}
		for step := range 150 {
			writeAna(t, writer, func(p *Partition) error {
				held, err := p.At(1+random.Int64N(int64(step+1)), 1+random.Int64N(int64(step+1)))
				fresh := note(ana, fmt.Sprint("new ", step))
				err = errors.Join(err, p.Put(fresh))
				if want[fresh.Seq] = fresh.Text; len(held) == 2 {
					held[0].Text = fmt.Sprint("edited ", step)
					want[held[0].Seq] = held[0].Text
					delete(want, held[1].Seq)
					err = errors.Join(err, p.Put(held[0]), p.Remove(held[1]))
				}
				return err
			})
			if random.IntN(4) == 0 {
				if m.sync(t, reader); !maps.Equal(m.texts, want) {
					t.Fatalf("after step %d the index has %v, want %v", step, m.texts, want)
				}
			}
		}
		if m.reloads != 1 {
			t.Errorf("loaded %d times, want once", m.reloads)
		}
	})
}

func TestAPartitionMadeAgainIsNotMistakenForTheOld(t *testing.T) {
	storetest.OnBoth(t, func(t *testing.T, location string) {
		s := openTest(t, location)
		var m mirror
		writeAna(t, s, func(p *Partition) error { return p.Put(note(ana, "old")) })
		m.sync(t, s)
		writeAna(t, s, func(p *Partition) error { return p.RemoveOwners([]memory.Owner{ana}) })
		writeAna(t, s, func(p *Partition) error { return p.Put(note(ana, "new")) })
		if m.sync(t, s); m.texts[1] != "new" {
			t.Errorf("the index has %v", m.texts)
		}
	})
}

func TestTheSchemaRefusesAMemoryOutsideItsOwnersPartition(t *testing.T) {
	storetest.OnBoth(t, func(t *testing.T, location string) {
		s := openTest(t, location)
		for part, owner := range map[string]memory.Owner{"u:bo": ana, "r:": {}, "a:coach": {User: "ana", Agent: "coach"}} {
			if s.WritePartition(t.Context(), "acme", part, func(p *Partition) error { return p.Put(note(owner, "x")) }) == nil {
				t.Errorf("%+v was stored in %s", owner, part)
			}
		}
		if s.WritePartition(t.Context(), "nobody", "u:ana", func(p *Partition) error { return p.Put(note(ana, "x")) }) == nil {
			t.Error("a memory was stored in a tenant that does not exist")
		}
	})
}

func TestWritersRacingToCreateOneStoreAllSucceed(t *testing.T) {
	storetest.OnBoth(t, func(t *testing.T, location string) {
		var writers sync.WaitGroup
		for range 6 {
			writers.Go(func() {
				s, err := Open(t.Context(), location, slog.Default())
				if err != nil {
					t.Error(err)
					return
				}
				_, err = s.EnsureTenant(t.Context(), "acme")
				for range 20 {
					err = errors.Join(err, s.WritePartition(t.Context(), "acme", "u:ana", func(p *Partition) error { return p.Put(note(ana, "x")) }))
				}
				if err := errors.Join(err, s.Close()); err != nil {
					t.Error(err)
				}
			})
		}
		writers.Wait()
		var m mirror
		if m.sync(t, openTest(t, location)); len(m.texts) != 120 {
			t.Errorf("%d memories, want 120", len(m.texts))
		}
	})
}

// Rows that moved between pages as the tree grew must leave no copy behind.
func TestErasedTextLeavesTheFiles(t *testing.T) {
	path := storetest.SQLite(t)
	s := openTest(t, path)
	random := rand.New(rand.NewPCG(3, 4))
	owners := make([]memory.Owner, 12)
	for i := range owners {
		owners[i] = memory.Owner{User: fmt.Sprintf("SECRET%02d", i)}
	}
	for range 400 {
		owner := owners[random.IntN(len(owners))]
		check(t, s.WritePartition(t.Context(), "acme", record.Partition(owner), func(p *Partition) error {
			batch, err := p.At(1 + random.Int64N(40))
			for range 1 + random.IntN(8) {
				batch = append(batch, note(owner, ""))
			}
			for _, r := range batch {
				r.Text = strings.Repeat(owner.User+" ", 1+random.IntN(150)+random.IntN(40)/39*3000)
			}
			return errors.Join(err, p.Put(batch...))
		}))
	}
	for _, owner := range owners[:9] {
		if !filesHold(t, path, owner.User) {
			t.Fatalf("%s is not in the files to begin with", owner.User)
		}
		check(t, s.WritePartition(t.Context(), "acme", record.Partition(owner), func(p *Partition) error { return p.RemoveOwners([]memory.Owner{owner}) }))
		if filesHold(t, path, owner.User) {
			t.Errorf("%s is still in the files", owner.User)
		}
	}
	var verdict string
	check(t, s.Read(t.Context(), AllTenants, func(tx *Tx) error {
		_, err := tx.query(`PRAGMA integrity_check`).one(&verdict)
		return err
	}))
	if verdict != "ok" {
		t.Error(verdict)
	}
}

func filesHold(t *testing.T, path, marker string) bool {
	files, err := filepath.Glob(path + "*")
	check(t, err)
	return slices.ContainsFunc(files, func(file string) bool {
		data, err := os.ReadFile(file)
		check(t, err)
		return bytes.Contains(data, []byte(marker))
	})
}

func TestFilesArePrivateWhateverTheirName(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no file modes")
	}
	folder := filepath.Join(t.TempDir(), "我的 100% #1?&x=+")
	openTest(t, filepath.Join(folder, "loci.db"))
	entries, err := os.ReadDir(folder)
	check(t, err)
	if len(entries) != 3 {
		t.Errorf("found %v, want the database, its log and its shared memory", entries)
	}
	for _, entry := range entries {
		info, err := entry.Info()
		if check(t, err); info.Mode().Perm() != 0o600 && !strings.HasSuffix(entry.Name(), "-shm") {
			t.Errorf("%s has mode %v", entry.Name(), info.Mode())
		}
	}
}

func TestOtherFilesAreRefusedUntouched(t *testing.T) {
	foreign, prose := storetest.SQLite(t), storetest.SQLite(t)
	conn, err := sqlite3.Open(foreign)
	check(t, err)
	check(t, errors.Join(conn.Exec(`CREATE TABLE history (id)`), conn.Close(), os.WriteFile(prose, bytes.Repeat([]byte("dear diary "), 99), 0o600)))
	for path, cause := range map[string]string{foreign: "another program's database", prose: "not a loci store"} {
		before, _ := os.ReadFile(path)
		_, err := Open(t.Context(), path, slog.Default())
		if after, _ := os.ReadFile(path); err == nil || !strings.Contains(err.Error(), cause) || !bytes.Equal(before, after) {
			t.Errorf("got %v, want %q and an unchanged file", err, cause)
		}
	}
}

// SQLite plans without statistics, and must not read a whole partition to find a few rows.
func TestLookupsUseTheirIndexes(t *testing.T) {
	s := openTest(t, storetest.SQLite(t))
	writeAna(t, s, func(p *Partition) error {
		r := note(ana, "x")
		err := errors.Join(p.Put(r), p.Put(r), p.Log(r, memory.Change{}), p.PutEvent(NewEvent(memory.EventAdd, ana)),
			p.AppendLedger(ana, []LedgerEntry{{Seq: 1, Hash: 1}}))
		_, _, ledger := p.Ledger(ana, []int64{1})
		for _, next := range []error{
			ledger, second(p.tx.Find(memory.Scope{}, r.ID)), second(p.Get(r.ID)), second(p.Referrers(r.ID)), second(p.Twins(ana, "x", nil)),
			second(p.SameText(ana, "x")), second(p.Owned([]memory.Owner{ana})), second(p.Around(ana, 1, 1, 1)), second(p.Changes(1)),
			second(p.tx.Holdings(memory.Owner{Agent: "coach"})), p.tx.catchUp(p.name, []int64{1}, &mirror{texts: map[int64]string{}}), p.Remove(r),
		} {
			err = errors.Join(err, next)
		}
		for _, scope := range []memory.Scope{{}, {Tenant: "acme", User: "ana"}} {
			if _, missing := p.tx.Event(scope, r.ID); !errors.Is(missing, memory.ErrNotFound) {
				t.Error(missing)
			}
		}
		wide := regexp.MustCompile(`SCAN (memories|ledger|links|events|v|attachments|o)\b|(memories|ledger|links|events|v|attachments) USING .*\(tenant=\?( AND part=\?)?\)| o USING .*\(tenant=\?\)|(ledger|v) USING .*part=\? AND owner=\?\)`)
		conn := p.tx.conn.(*sqliteConn)
		for _, sql := range slices.Collect(maps.Keys(conn.statements)) {
			if strings.HasPrefix(sql, "PRAGMA") || strings.Contains(sql, "ORDER BY seq DESC LIMIT 1") {
				continue
			}
			var step string
			err = errors.Join(err, p.tx.query("EXPLAIN QUERY PLAN "+sql, make([]any, strings.Count(sql, "?"))...).each(func() error {
				if wide.MatchString(step) {
					t.Errorf("%s\n\t%s", sql, step)
				}
				return nil
			}, new(int), new(int), new(int), &step))
		}
		return err
	})
}

func second[T any](_ T, err error) error { return err }
