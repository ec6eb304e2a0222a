package recall_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/loci/loci/internal/engine/models"
	"github.com/loci/loci/internal/engine/recall"
	"github.com/loci/loci/internal/index"
	"github.com/loci/loci/internal/locitest"
	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/memory"
)

// fresh reads the same store as a new process would.
func (f fixture) fresh(cacheBytes int64) *recall.Engine {
	return &recall.Engine{Store: f.Store, Index: index.NewCache(f.Store, cacheBytes), Models: f.Models, Zone: f.Zone}
}

func TestResultsDoNotDependOnHowTheIndexGotThere(t *testing.T) {
	f, random := open(t), rand.New(rand.NewPCG(5, 6))
	vocabulary := strings.Fields("tea goat chess river train violin garden winter bread doctor why? yesterday 书法 I")
	words := func() string {
		picked := make([]string, 1+random.IntN(4))
		for i := range picked {
			picked[i] = vocabulary[random.IntN(len(vocabulary))]
		}
		return strings.Join(picked, " ")
	}
	var held []*record.Record
	for step := range 150 {
		pick := random.IntN(max(len(held), 1))
		switch action := random.IntN(10); {
		case action < 5 || len(held) < 5:
			r := turn(fmt.Sprint("2024-01-0", 1+random.IntN(3)), []string{"Ana: ", "Bo: ", "assistant: "}[random.IntN(3)]+words())
			if action == 0 && len(held) > 0 {
				r = fact(words(), held[pick])
			}
			r.Run = []string{"", "r1", "r2"}[random.IntN(3)]
			f.put(r)
			held = append(held, r)
		case action < 7:
			f.remove(held[pick])
			held = slices.Delete(held, pick, pick+1)
		default:
			switch r := held[pick]; random.IntN(5) {
			case 0:
				r.Withheld = !r.Withheld
			case 1:
				r.CreatedAt = r.CreatedAt.Add(9 * time.Hour)
			case 2:
				r.ReplacedBy = held[random.IntN(len(held))].ID
			default:
				r.Text = words()
			}
			f.put(held[pick])
		}
		if step%3 != 0 {
			continue
		}
		scope, fresh := memory.Scope{User: "ana", Run: []string{"", "r1"}[random.IntN(2)]}, f.fresh(1<<30)
		req := memory.SearchRequest{Query: "Bo " + words(), Explain: true, LatestOnly: step%2 == 0}
		if kept, loaded := f.search(scope, req), locitest.Must(fresh.Search(t.Context(), scope, req)).Hits; !reflect.DeepEqual(kept, loaded) {
			t.Fatalf("step %d, %q:\n%+v\n%+v", step, req.Query, kept, loaded)
		}
		kept, loaded := locitest.Must(f.Recall.List(t.Context(), scope, memory.ListRequest{})), locitest.Must(fresh.List(t.Context(), scope, memory.ListRequest{}))
		if !reflect.DeepEqual(kept, loaded) {
			t.Fatalf("step %d: the listings differ", step)
		}
	}
	if loads := f.Index.Stats().Loads; loads != 1 {
		t.Errorf("the partition was loaded %d times", loads)
	}
}

func TestAReadSeesEveryAcknowledgedWrite(t *testing.T) {
	f := openWithoutModel(t)
	// So small a cache evicts all the time, and padding takes partitions off the heap.
	small, padding := f.fresh(1), strings.Repeat(" ", 20_000)
	var writers sync.WaitGroup
	for writer := range 6 {
		scope := memory.Scope{User: fmt.Sprint("user", writer%3)}
		writers.Go(func() {
			for i := range 12 {
				word := fmt.Sprint(1000*writer + i)
				event, err := f.For(scope).Add(t.Context(), memory.AddRequest{Text: word + padding + "."})
				if err != nil {
					t.Error(err)
					return
				}
				for _, reader := range []*recall.Engine{f.Recall, small} {
					results, err := reader.Search(t.Context(), scope, memory.SearchRequest{Query: word})
					if err != nil || len(results.Hits) != 1 || results.Hits[0].ID != event.Results[0].ID {
						t.Errorf("%s finds %d: %v", word, len(results.Hits), err)
					}
				}
			}
		})
	}
	writers.Wait()
	if stats := small.Index.Stats(); stats.Partitions != 1 {
		t.Errorf("a cache of one byte holds %+v", stats)
	}
}

func TestDeletingMostOfAPartitionGivesItsMemoryBack(t *testing.T) {
	f := openWithoutModel(t)
	var all []*record.Record
	for i := range 40 {
		all = append(all, note(fmt.Sprint(i, strings.Repeat(" ", 50_000), "tea")))
	}
	f.put(all...)
	f.ask("tea")
	full := f.Index.Stats().Bytes
	f.remove(all[1:]...)
	f.ask("tea")
	f.put(note("more tea"))
	if hits, now := f.ask("tea"), f.Index.Stats().Bytes; len(hits) != 2 || now > full/4 {
		t.Errorf("%d hits; %d bytes, from %d", len(hits), now, full)
	}
}

func TestAChangeOfModelNeverMixesVectors(t *testing.T) {
	f := open(t)
	f.put(background()...)
	f.wantFirst("what kind of dog do I own?", "beagle")
	f.check(f.Models.Switch(t.Context(), "none"))
	if hits := f.ask("what kind of dog do I own?"); len(hits) != 0 {
		t.Errorf("the old vectors still find %q", texts(hits))
	}
	f.wantFirst("beagle", "beagle")
}

func TestASlowModelHoldsUpNoOtherRead(t *testing.T) {
	asked, answer := make(chan struct{}), make(chan struct{})
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); strings.Contains(string(body), "slowly") {
			close(asked)
			<-answer
		}
		fmt.Fprint(w, `{"data": [{"index": 0, "embedding": [1, 0]}]}`)
	}))
	defer api.Close()
	f := openWith(t, models.Config{Name: "openai/slow", URL: api.URL})
	f.put(note("first"))
	f.ask("first")

	var searching sync.WaitGroup
	searching.Go(func() {
		if results, err := f.For(ana).Search(t.Context(), memory.SearchRequest{Query: "slowly"}); err != nil || len(results.Hits) == 0 {
			t.Errorf("found %v: %v", results, err)
		}
	})
	<-asked
	f.put(note("second"))
	if page := locitest.Must(f.For(ana).List(t.Context(), memory.ListRequest{})); page.Count != 2 {
		t.Errorf("listed %d", page.Count)
	}
	close(answer)
	searching.Wait()
}
