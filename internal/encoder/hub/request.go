package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

const (
	defaultStall = 30 * time.Second
	defaultPause = 250 * time.Millisecond
	maxRedirects = 10
)

// reply is the hub's answer, whose body fails if it falls silent.
type reply struct {
	*http.Response
	commit, checksum string

	stall    time.Duration
	watchdog *time.Timer
	cancel   context.CancelCauseFunc
}

func (r *reply) Read(p []byte) (int, error) {
	r.watchdog.Reset(r.stall)
	n, err := r.Body.Read(p)
	r.watchdog.Stop()
	if err != nil && !errors.Is(err, io.EOF) {
		err = unreachable(err)
	}
	return n, err
}

func (r *reply) Close() error {
	r.watchdog.Stop()
	defer r.cancel(nil)
	if r.Response == nil {
		return nil
	}
	return r.Body.Close()
}

func unreachable(cause error) error { return fmt.Errorf("%w: %w", ErrUnavailable, cause) }

var errStalled = errors.New("the hub stopped answering")

// request asks for url from offset on. The token goes to the hub's own scheme, host and port, and to no other.
func (c *Client) request(ctx context.Context, method, url string, offset int64) (*reply, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	r := &reply{stall: cmp.Or(c.stall, defaultStall), cancel: cancel}
	r.watchdog = time.AfterFunc(r.stall, func() { cancel(errStalled) })
	if err := r.send(ctx, method, url, c.Token, offset); err != nil {
		_ = r.Close() // the first failure says more
		return nil, err
	}
	r.watchdog.Stop()
	return r, nil
}

func (r *reply) send(ctx context.Context, method, url, token string, offset int64) error {
	first, err := http.NewRequestWithContext(ctx, method, url, nil)
	if err != nil || first.URL.Host == "" {
		return errors.New("the hub's address is not a URL such as https://huggingface.co; check HF_ENDPOINT")
	}
	first.Header.Set("User-Agent", "loci")
	first.Header.Set("Accept-Encoding", "identity") // ranges and checksums are of the file itself
	if token != "" {
		first.Header.Set("Authorization", "Bearer "+token)
	}
	if offset > 0 {
		first.Header.Set("Range", fmt.Sprintf("bytes=%d-", offset))
	}
	atHub := func(req *http.Request) bool {
		return req.URL.Scheme == first.URL.Scheme && req.URL.Host == first.URL.Host
	}
	// Large files are redirected to a store whose ETag is no checksum of theirs, so the hub's words are noted on the way.
	note := func(from *http.Response) {
		r.commit = cmp.Or(r.commit, from.Header.Get("X-Repo-Commit"))
		r.checksum = cmp.Or(r.checksum, from.Header.Get("X-Linked-Etag"))
	}
	client := http.Client{CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if len(via) >= maxRedirects {
			return errors.New("too many redirects")
		}
		if note(next.Response); !atHub(next) {
			next.Header.Del("Authorization")
		}
		return nil
	}}
	response, err := client.Do(first)
	if err != nil {
		// The wrapper would show a redirect's signed address.
		return unreachable(fmt.Errorf("%s: %w", first.URL.Host, cmp.Or(errors.Unwrap(err), err)))
	}
	r.Response = response
	if note(response); atHub(response.Request) {
		r.checksum = cmp.Or(r.checksum, response.Header.Get("ETag"))
	}
	r.checksum = strings.Trim(strings.TrimPrefix(r.checksum, "W/"), `"`)
	return statusError(response.StatusCode)
}

var errBadRange = errors.New("the hub's file does not continue the partial one")

func statusError(code int) error {
	status := fmt.Errorf("the hub answered %d %s", code, http.StatusText(code))
	switch {
	case code == http.StatusOK, code == http.StatusPartialContent:
		return nil
	case code == http.StatusNotFound:
		return fmt.Errorf("%w; check the model's name, and that it has safetensors weights and a tokenizer.json", errMissing)
	case code == http.StatusUnauthorized, code == http.StatusForbidden:
		return fmt.Errorf("%w; check the model's name, and HF_TOKEN if it is private", status)
	case code == http.StatusRequestedRangeNotSatisfiable:
		return errBadRange
	case code == http.StatusTooManyRequests, code >= http.StatusInternalServerError:
		return unreachable(status)
	}
	return status
}
