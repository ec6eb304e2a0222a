package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/loci/loci/client"
	"github.com/loci/loci/memory"
)

const webPageSize = 25

// webDoor makes the requests that the page makes for each of its views, signed in as the page is.
type webDoor struct{ server *serverDoor }

// session is a transport that presents a cookie in place of a key.
type session struct {
	cookie *http.Cookie
	opener string
}

func (s session) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.Header.Del("Authorization")
	req.Header.Set("Loci-Session", s.opener)
	req.AddCookie(s.cookie)
	return http.DefaultTransport.RoundTrip(req)
}

func (b *bench) openWeb(ctx context.Context, p place) (door, error) {
	server, err := b.openServer(ctx, p)
	if err != nil {
		return nil, err
	}
	signedIn, err := signIn(server)
	if err != nil {
		return nil, errors.Join(err, server.close())
	}
	server.service = client.New(server.URL, "", client.WithTransport(signedIn)).For
	return webDoor{server}, nil
}

func signIn(server *serverDoor) (session, error) {
	resp, err := http.Post(server.URL+"/ui/session", "application/json", strings.NewReader(fmt.Sprintf(`{"key": %q}`, server.Key)))
	if err != nil {
		return session{}, err
	}
	body, err := io.ReadAll(resp.Body)
	if err = errors.Join(err, resp.Body.Close()); err != nil {
		return session{}, err
	}
	if len(resp.Cookies()) == 0 {
		return session{}, fmt.Errorf("signing in: %s: %s", resp.Status, body)
	}
	return session{resp.Cookies()[0], gjson.GetBytes(body, "opener").Str}, nil
}

func (d webDoor) close() error { return d.server.close() }

func (d webDoor) do(ctx context.Context, c call) (outcome, error) {
	s := d.server.service(c.scope())
	switch {
	case c.Rerank, c.Metadata != nil, c.Messages != nil, c.Verb == "context", c.Verb == "update":
		return outcome{}, errors.ErrUnsupported
	case c.Verb == "search": // the hits with their signals, beside the block that a prompt would get
		return together(func() (int, error) {
			found, err := s.Search(ctx, memory.SearchRequest{Query: c.Text, Explain: true})
			return len(found.Hits), err
		}, func() error {
			_, err := s.Context(ctx, memory.ContextRequest{Query: c.Text})
			return err
		})
	case c.Verb == "page": // the memories, beside their owner's counts
		return together(func() (int, error) {
			page, err := s.List(ctx, memory.ListRequest{Paging: memory.Paging{PageSize: webPageSize}})
			return page.Count, err
		}, func() error {
			_, err := s.Stats(ctx)
			return err
		})
	case c.Verb == "get": // the memory among its sources
		return timed(func() (int, error) {
			_, err := s.Trace(ctx, c.ID)
			return 1, err
		})
	}
	return d.server.do(ctx, c)
}

func together(first func() (int, error), second func() error) (outcome, error) {
	return timed(func() (int, error) {
		other := make(chan error)
		go func() { other <- second() }()
		count, err := first()
		return count, errors.Join(err, <-other)
	})
}
