package jobs

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/internal/store"
	"github.com/loci/loci/internal/store/storetest"
	"github.com/loci/loci/memory"
)

const tenant = memory.DefaultTenant

var ana, bo = memory.Owner{User: "ana"}, memory.Owner{User: "bo"}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// node is one process's queue, at a quick pace.
func node(t testing.TB, location string, kinds ...Kind) *Queue {
	log := slog.New(slog.DiscardHandler)
	s, err := store.Open(t.Context(), location, log)
	check(t, err)
	_, err = s.EnsureTenant(t.Context(), tenant)
	check(t, err)
	q := New(s, log)
	q.Timing = Timing{Poll: 10 * time.Millisecond, Lease: time.Minute, Quiet: time.Hour, LongestQuiet: 3 * time.Hour, Backoff: time.Millisecond, MaxBackoff: time.Millisecond}
	for _, kind := range kinds {
		q.Register(kind)
	}
	t.Cleanup(func() {
		q.Close()
		check(t, s.Close())
	})
	return q
}

func enqueue(t testing.TB, q *Queue, specs ...Spec) (last Ref) {
	t.Helper()
	check(t, q.store.Write(t.Context(), tenant, func(tx *store.Tx) (err error) {
		for _, spec := range specs {
			if last, err = q.Enqueue(tx, spec); err != nil {
				return err
			}
		}
		return nil
	}))
	return last
}

func list(t *testing.T, q *Queue) []memory.Job {
	page, err := q.Jobs(t.Context(), memory.Scope{}, memory.Paging{})
	check(t, err)
	return page.Jobs
}

func eventually(t *testing.T, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("waited in vain")
		}
	}
}

func succeed(context.Context, *Lease) error { return nil }

func TestNodesDoEachJobOnceAndInOrder(t *testing.T) {
	storetest.OnBoth(t, func(t *testing.T, location string) {
		var mu sync.Mutex
		var tries atomic.Int64
		done := map[string][]string{}
		kind := Kind{Name: "k", Join: 3, Handle: func(ctx context.Context, l *Lease) error {
			if tries.Add(1)%4 == 0 {
				return errors.New("flaky")
			}
			return l.Commit(ctx, func(tx *store.Tx) error {
				mu.Lock()
				defer mu.Unlock()
				for _, job := range l.Jobs() {
					done[job.User] = append(done[job.User], string(job.Payload))
				}
				return l.Finish(tx, l.Jobs()...)
			})
		}}
		var q *Queue
		for range 3 {
			q = node(t, location, kind)
			go q.Work(t.Context())
		}
		users := []string{"", "ana", "bo", "cy"} // the first is the tenant itself
		var want []string
		for i := range 15 {
			for _, user := range users {
				enqueue(t, q, Spec{Kind: "k", Owner: memory.Owner{User: user}, Payload: i})
			}
			want = append(want, fmt.Sprint(i))
		}
		eventually(t, func() bool { return len(list(t, q)) == 0 })
		mu.Lock()
		defer mu.Unlock()
		for _, user := range users {
			if !slices.Equal(done[user], want) {
				t.Errorf("%q: %v", user, done[user])
			}
		}
	})
}

func TestBurstWaitsForQuietWithinABound(t *testing.T) {
	storetest.OnBoth(t, func(t *testing.T, location string) {
		var joined []int
		q := node(t, location, Kind{Name: "k", Join: 10, Handle: func(_ context.Context, l *Lease) error {
			joined = append(joined, len(l.Jobs()))
			return nil
		}})
		spec := Spec{Kind: "k", Owner: ana, Burst: true}
		var ref Ref
		for _, c := range [][2]time.Duration{{1, 1}, {2, 2}, {9, 3}} {
			q.Timing.Quiet = c[0] * time.Hour
			ref = enqueue(t, q, spec)
			if first := list(t, q)[0]; first.RunAt.Sub(first.CreatedAt).Round(time.Hour) != c[1]*time.Hour {
				t.Errorf("with a quiet spell of %s, the first job waits %s", q.Timing.Quiet, first.RunAt.Sub(first.CreatedAt))
			}
		}
		if lanes, err := q.store.DueLanes(t.Context(), "k", time.Now(), 9); len(lanes) != 0 || err != nil {
			t.Errorf("due during the quiet spell: %v, %v", lanes, err)
		}
		check(t, q.RunNow(t.Context(), ref, 0))
		if !slices.Equal(joined, []int{3}) {
			t.Errorf("leases of %v jobs", joined)
		}
	})
}

func TestFailuresEndAndStallNothing(t *testing.T) {
	storetest.OnBoth(t, func(t *testing.T, location string) {
		var cured atomic.Bool
		q := node(t, location, Kind{Name: "k", MaxAttempts: 3, Handle: func(_ context.Context, l *Lease) error {
			switch id := l.Jobs()[0].ID; {
			case cured.Load() || id == "good":
				return nil
			case id == "permanent":
				return Permanent(errors.New("no"))
			case id == "panics":
				panic("oh")
			}
			return errors.New("down")
		}})
		for _, id := range []string{"flaky", "permanent", "panics", "good"} {
			enqueue(t, q, Spec{Kind: "k", ID: id, Owner: ana})
		}
		enqueue(t, q, Spec{Kind: "other", ID: "not ours", Owner: ana})
		check(t, q.Drain(t.Context(), memory.Scope{}, time.Minute, nil))
		var got []string
		for _, job := range list(t, q) {
			got = append(got, fmt.Sprint(job.ID, " ", job.Status, " ", job.Attempts))
		}
		if want := "flaky FAILED 3, permanent FAILED 1, panics FAILED 1, not ours PENDING 0"; strings.Join(got, ", ") != want {
			t.Fatalf("got %v", got)
		}

		cured.Store(true)
		if _, err := q.RetryJobs(t.Context(), memory.Scope{User: "bo"}, "flaky"); !errors.Is(err, memory.ErrNotFound) {
			t.Errorf("another user's retry: %v", err)
		}
		one, err1 := q.RetryJobs(t.Context(), memory.Scope{User: "ana"}, "perm")
		rest, err2 := q.RetryJobs(t.Context(), memory.Scope{})
		check(t, errors.Join(err1, err2, q.Drain(t.Context(), memory.Scope{}, 0, nil)))
		if left := list(t, q); one != 1 || rest != 2 || len(left) != 1 {
			t.Errorf("retried %d and %d, leaving %v", one, rest, left)
		}
	})
}

func TestPostponingCostsNoAttempt(t *testing.T) {
	until := record.Now().Add(time.Hour)
	q := node(t, storetest.SQLite(t), Kind{Name: "k", MaxAttempts: 1, Handle: func(context.Context, *Lease) error { return Postpone(errors.New("later"), until) }})
	ref := enqueue(t, q, Spec{Kind: "k", Owner: ana}, Spec{Kind: "k", Owner: ana})
	for range 3 {
		check(t, q.RunNow(t.Context(), ref, time.Minute))
	}
	if jobs := list(t, q); jobs[0].Status != memory.Pending || jobs[0].Attempts != 0 || jobs[0].Error != "later" || !jobs[1].RunAt.Equal(until) {
		t.Errorf("got %+v", jobs)
	}
}

func TestLostLeaseTakesNoEffect(t *testing.T) {
	storetest.OnBoth(t, func(t *testing.T, location string) {
		q := node(t, location, Kind{Name: "k", Handle: succeed})
		write := func(fn func(*store.Tx) error) { check(t, q.store.Write(t.Context(), tenant, fn)) }
		for _, lose := range []func(Ref){
			func(ref Ref) { check(t, q.RunNow(t.Context(), ref, 0)) }, // taken over, as from a dead node
			func(Ref) {
				write(func(tx *store.Tx) error {
					p, err := tx.Partition(record.Partition(ana))
					check(t, err)
					return p.RemoveOwners([]memory.Owner{ana})
				})
			},
			func(Ref) { write(func(tx *store.Tx) error { _, err := tx.DeleteTenant(); return err }) },
		} {
			q.Timing.Lease = 20 * time.Millisecond
			ref := enqueue(t, q, Spec{Kind: "k", Owner: ana})
			stale, err := q.claim(t.Context(), q.kinds["k"], ref.Lane, whenDue)
			check(t, err)
			q.Timing.Lease = time.Minute
			lose(ref)
			if err := stale.Commit(t.Context(), func(*store.Tx) error { return errors.New("it ran") }); !errors.Is(err, ErrLost) || len(list(t, q)) != 0 {
				t.Errorf("got %v, and jobs %v", err, list(t, q))
			}
		}
	})
}

// afterDeaths returns what is left of a job of some age and its burst, once six workers have died and one has not.
func afterDeaths(t *testing.T, age time.Duration) []memory.Job {
	q := node(t, storetest.SQLite(t), Kind{Name: "k", MaxAttempts: 5, Join: 9, Handle: succeed})
	spec, made := Spec{Kind: "k", Owner: ana}, record.Now().Add(-age)
	check(t, q.store.Write(t.Context(), tenant, func(tx *store.Tx) error {
		job := memory.Job{ID: "first", Kind: spec.Kind, Owner: ana, CreatedAt: made, RunAt: made}
		return tx.InsertJob(&store.Job{Job: job, Lane: spec.Ref(tenant).Lane, Payload: []byte("null")})
	}))
	ref := enqueue(t, q, spec)
	q.Timing.Lease = -time.Second
	for range 6 {
		_, err := q.claim(t.Context(), q.kinds["k"], ref.Lane, whenDue)
		check(t, err)
	}
	q.Timing.Lease = time.Minute
	check(t, q.RunNow(t.Context(), ref, 0))
	return list(t, q)
}

func TestJobOutlivesACrashLoop(t *testing.T) {
	if left := afterDeaths(t, time.Hour); len(left) != 0 {
		t.Errorf("got %+v", left)
	}
}

func TestJobThatKillsItsWorkersForADayFailsAlone(t *testing.T) {
	if left := afterDeaths(t, deathGrace); len(left) != 1 || left[0].Status != memory.Failed || left[0].Attempts != 5 {
		t.Errorf("got %+v", left)
	}
}

func TestSlowJobIsRenewedStallsNoOtherAndIsHandedBackAtClose(t *testing.T) {
	storetest.OnBoth(t, func(t *testing.T, location string) {
		q := node(t, location, Kind{Name: "k", Handle: func(ctx context.Context, l *Lease) error {
			if l.Jobs()[0].Owner == ana {
				<-ctx.Done()
			}
			return ctx.Err()
		}})
		q.Timing.Lease = 2 * time.Second
		slow := enqueue(t, q, Spec{Kind: "k", Owner: ana})
		enqueue(t, q, Spec{Kind: "k", Owner: bo})
		go q.Work(t.Context())
		eventually(t, func() bool { jobs := list(t, q); return len(jobs) == 1 && jobs[0].Status == memory.Running })
		end := list(t, q)[0].RunAt
		eventually(t, func() bool { return list(t, q)[0].RunAt.After(end) })

		q.Close()
		if job := list(t, q)[0]; job.Status != memory.Pending || job.Error != "" || job.RunAt.After(time.Now()) {
			t.Fatalf("after closing: %+v", job)
		}
		next := node(t, location, Kind{Name: "k", Handle: succeed})
		check(t, next.RunNow(t.Context(), slow, 0))
		if left := list(t, next); len(left) != 0 {
			t.Errorf("left %v", left)
		}
	})
}

func TestRunNowWatchesAnotherProcessAndOutlivesItsCaller(t *testing.T) {
	location, started, release := storetest.SQLite(t), make(chan struct{}), make(chan struct{})
	holder := node(t, location, Kind{Name: "k", Handle: func(ctx context.Context, _ *Lease) error {
		close(started)
		<-release
		return ctx.Err()
	}})
	watcher := node(t, location, Kind{Name: "k", Handle: func(context.Context, *Lease) error { t.Error("the watcher ran the job"); return nil }})
	ref := enqueue(t, holder, Spec{Kind: "k", Owner: ana})
	ctx, cancel := context.WithCancel(t.Context())
	go func() { <-started; cancel() }()
	if err := holder.RunNow(ctx, ref, 0); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	time.AfterFunc(2*watchInterval, func() { close(release) })
	check(t, watcher.RunNow(t.Context(), ref, 0))
	if left := list(t, watcher); len(left) != 0 {
		t.Errorf("left %v", left)
	}
}

func BenchmarkIdlePoll(b *testing.B) {
	for _, waiting := range []int{0, 10_000} {
		b.Run(fmt.Sprint(waiting, " jobs not due"), func(b *testing.B) {
			q := node(b, storetest.SQLite(b), Kind{Name: "k", Handle: succeed})
			enqueue(b, q, slices.Repeat([]Spec{{Kind: "k", Owner: ana, Burst: true}}, waiting)...)
			for b.Loop() {
				check(b, q.claimDue(b.Context(), q.kinds["k"], newWorkers(), nil))
			}
		})
	}
}

func TestATenantWithStuckJobsHoldsOnlyItsShare(t *testing.T) {
	storetest.OnBoth(t, func(t *testing.T, db string) {
		var stuck, done atomic.Int32
		q := node(t, db, Kind{Name: "k", Workers: 4, Share: 2, Handle: func(ctx context.Context, l *Lease) error {
			if l.Tenant() != tenant {
				done.Add(1)
				return nil
			}
			stuck.Add(1)
			<-ctx.Done()
			return ctx.Err()
		}})
		var specs []Spec
		for lane := range 40 {
			specs = append(specs, Spec{Kind: "k", Owner: ana, Lane: fmt.Sprint(lane)})
		}
		enqueue(t, q, specs...)
		_, err := q.store.EnsureTenant(t.Context(), "other")
		check(t, err)
		check(t, q.store.Write(t.Context(), "other", func(tx *store.Tx) error {
			_, err := q.Enqueue(tx, Spec{Kind: "k", Owner: bo})
			return err
		}))
		go q.Work(t.Context())
		eventually(t, func() bool { return done.Load() == 1 && stuck.Load() >= 2 })
		if stuck.Load() != 2 {
			t.Errorf("one tenant holds %d workers", stuck.Load())
		}
	})
}
