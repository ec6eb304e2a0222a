package hub

import (
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

var (
	commit  = strings.Repeat("a", 40)
	weights = strings.Repeat("0123456789", 10_000)
	repo    = Repo{Name: "ana/tiny", Files: []File{{Name: "config"}, {Name: "sub/absent", Optional: true}, {Name: "weights"}}}
)

// fakeHub answers as the real one does: small files itself, and large ones by a redirect to a store on another port.
type fakeHub struct {
	mu         sync.Mutex
	hub, store []*http.Request
	// serve answers the store's n-th request, counted from 1.
	serve func(n int, w http.ResponseWriter, r *http.Request)
}

func serve(w http.ResponseWriter, r *http.Request, content string) {
	http.ServeContent(w, r, "", time.Time{}, strings.NewReader(content))
}

func (f *fakeHub) note(log *[]*http.Request, r *http.Request) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	*log = append(*log, r.Clone(context.Background()))
	return len(*log)
}

func (f *fakeHub) headers(log *[]*http.Request, name string) (values []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, r := range *log {
		values = append(values, r.Header.Get(name))
	}
	return values
}

func start(t *testing.T, f *fakeHub) *Client {
	store := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", `"`+strings.Repeat("e", 64)+`"`) // looks like a checksum, and is none
		if n := f.note(&f.store, r); f.serve != nil {
			f.serve(n, w, r)
		} else {
			serve(w, r, weights)
		}
	}))
	hub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		f.note(&f.hub, r)
		w.Header().Set("X-Repo-Commit", commit)
		switch {
		case strings.Contains(r.URL.Path, "private"):
			w.WriteHeader(http.StatusUnauthorized)
		case r.Method == http.MethodGet && !strings.Contains(r.URL.Path, commit):
			w.WriteHeader(http.StatusTeapot)
		case path.Base(r.URL.Path) == "config", path.Base(r.URL.Path) == "garbled":
			w.Header().Set("ETag", fmt.Sprintf(`"%x"`, sha1.Sum([]byte("blob 6\x00config"))))
			serve(w, r, path.Base(r.URL.Path))
		case path.Base(r.URL.Path) == "weights":
			w.Header().Set("X-Linked-Etag", fmt.Sprintf(`"%x"`, sha256.Sum256([]byte(weights))))
			http.Redirect(w, r, store.URL+"/blob?signature=secret", http.StatusFound)
		default:
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(store.Close)
	t.Cleanup(hub.Close)
	return &Client{Dir: t.TempDir(), Endpoint: hub.URL + "/", Token: "key", pause: time.Millisecond}
}

func wantWhole(t *testing.T, c *Client) {
	t.Helper()
	dir, err := c.Fetch(t.Context(), repo)
	got, _ := os.ReadFile(filepath.Join(dir, "weights"))
	if err != nil || string(got) != weights || filepath.Base(dir) != commit {
		t.Errorf("%d bytes in %q: %v", len(got), dir, err)
	}
}

// sendPart promises all that was asked for, and sends n bytes of it.
func sendPart(w http.ResponseWriter, r *http.Request, n int) {
	whole := httptest.NewRecorder()
	serve(whole, r, weights)
	for name, values := range whole.Header() {
		w.Header()[name] = values
	}
	w.WriteHeader(whole.Code)
	_, _ = w.Write(whole.Body.Next(n))
	w.(http.Flusher).Flush()
}

func TestFetchDownloadsOnceAndKeepsTheTokenAtTheHub(t *testing.T) {
	f := &fakeHub{}
	c := start(t, f)
	var last string
	c.Progress = func(file string, done, total int64) { last = fmt.Sprint(file, " ", done, total) }
	wantWhole(t, c)
	wantWhole(t, c)
	if last != "weights 100000 100000" {
		t.Errorf("progress ended at %q", last)
	}
	if got := f.headers(&f.hub, "Authorization"); !slices.Equal(got, slices.Repeat([]string{"Bearer key"}, 4)) {
		t.Errorf("the hub saw %q", got)
	}
	if got := f.headers(&f.store, "Authorization"); !slices.Equal(got, []string{""}) {
		t.Errorf("the store saw %q", got)
	}
}

func TestFetchResumesAsLongAsItAdvances(t *testing.T) {
	f := &fakeHub{serve: func(_ int, w http.ResponseWriter, r *http.Request) { sendPart(w, r, 20_000) }}
	wantWhole(t, start(t, f))
	if got := f.headers(&f.store, "Range"); !slices.Equal(got, []string{"", "bytes=20000-", "bytes=40000-", "bytes=60000-", "bytes=80000-"}) {
		t.Errorf("ranges %q", got)
	}
}

func TestFetchResumesAfterItWasCancelled(t *testing.T) {
	f := &fakeHub{serve: func(n int, w http.ResponseWriter, r *http.Request) {
		if sendPart(w, r, []int{500, len(weights)}[n-1]); n == 1 {
			<-r.Context().Done()
		}
	}}
	c := start(t, f)
	ctx, cancel := context.WithCancel(t.Context())
	c.Progress = func(_ string, done, _ int64) {
		if done == 500 {
			cancel()
		}
	}
	if _, err := c.Fetch(ctx, repo); !errors.Is(err, context.Canceled) || errors.Is(err, ErrUnavailable) {
		t.Fatal(err)
	}
	wantWhole(t, c)
	if got := f.headers(&f.store, "Range"); !slices.Equal(got, []string{"", "bytes=500-"}) {
		t.Errorf("ranges %q", got)
	}
}

func TestFetchRecoversFromABadPartialFile(t *testing.T) {
	ignoreRanges := func(_ int, w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte(weights)) }
	for _, f := range []*fakeHub{{}, {serve: ignoreRanges}} {
		for _, partial := range []string{"not the start", weights + "and more"} {
			c := start(t, f)
			dir := filepath.Join(c.Dir, "ana--tiny", commit)
			if err := errors.Join(os.MkdirAll(dir, 0o755), os.WriteFile(filepath.Join(dir, "weights.partial"), []byte(partial), 0o644)); err != nil {
				t.Fatal(err)
			}
			wantWhole(t, c)
		}
	}
}

func TestFetchKeepsNoFileThatFailsItsChecksum(t *testing.T) {
	swapped := &fakeHub{serve: func(_ int, w http.ResponseWriter, r *http.Request) { serve(w, r, "x"+weights[1:]) }}
	for file, f := range map[File]*fakeHub{
		{Name: "weights"}: swapped, {Name: "garbled"}: {}, {Name: "weights", SHA256: strings.Repeat("0", 64)}: {},
	} {
		c := start(t, f)
		_, err := c.Fetch(t.Context(), Repo{Name: repo.Name, Commit: commit, Files: []File{file}})
		if left, _ := filepath.Glob(filepath.Join(c.Dir, "*", commit, "*")); !errors.Is(err, errChecksum) || len(left) > 0 {
			t.Errorf("%v: %v, leaving %v", file, err, left)
		}
	}
}

func TestFetchGivesUpOnAHubThatIsSilentOrFailing(t *testing.T) {
	for want, answer := range map[string]func(int, http.ResponseWriter, *http.Request){
		"503":                       func(_ int, w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) },
		"stopped answering":         func(_ int, _ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
		"the hub stopped answering": func(_ int, w http.ResponseWriter, r *http.Request) { sendPart(w, r, 0); <-r.Context().Done() },
	} {
		c := start(t, &fakeHub{serve: answer})
		if want != "503" {
			c.stall = 50 * time.Millisecond
		}
		_, err := c.Fetch(t.Context(), repo)
		if !errors.Is(err, ErrUnavailable) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// Locks belong to open files, so goroutines contend for them as processes do.
func TestRacingFetchesDownloadOnce(t *testing.T) {
	f := &fakeHub{}
	c := start(t, f)
	var racers sync.WaitGroup
	for range 6 {
		racers.Go(func() { wantWhole(t, c) })
	}
	racers.Wait()
	if got := f.headers(&f.store, "Range"); len(got) != 1 {
		t.Errorf("%d downloads", len(got))
	}
}

func TestFetchNamesWhatIsWrong(t *testing.T) {
	c := start(t, &fakeHub{})
	for want, r := range map[string]Repo{
		"HF_TOKEN":     {Name: "ana/private", Files: repo.Files},
		"no such file": {Name: "ana/tiny", Files: []File{{Name: "config"}, {Name: "absent"}}},
	} {
		if _, err := c.Fetch(t.Context(), r); err == nil || errors.Is(err, ErrUnavailable) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	for _, name := range []string{"", "../up", "a/..", "a/b/c", "a/b?c", "a b", `a\b`, "a--b", "/a"} {
		if _, err := c.Fetch(t.Context(), Repo{Name: name, Files: repo.Files}); err == nil || !strings.Contains(err.Error(), "owner/model") {
			t.Errorf("%q: %v", name, err)
		}
	}
	c.Endpoint = "no-scheme"
	if _, err := c.Fetch(t.Context(), repo); err == nil || !strings.Contains(err.Error(), "HF_ENDPOINT") {
		t.Error(err)
	}
}
