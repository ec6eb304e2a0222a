// Package client reaches a loci server over HTTP. It offers the same
// [memory.Service] as a local store, with the same kinds of error.
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/loci/loci/internal/wire"
	"github.com/loci/loci/memory"
)

// Client is a connection to one server under one key. It is safe for concurrent use.
type Client struct {
	base, key string
	http      *http.Client
}

// Option changes how a [Client] connects.
type Option func(*Client)

// WithTransport sends requests through t, for a private certificate authority or tracing, say.
func WithTransport(t http.RoundTripper) Option { return func(c *Client) { c.http.Transport = t } }

// New returns a client of the server at a URL such as http://127.0.0.1:8765. It
// connects on first use, and a call's context bounds its time.
func New(serverURL, key string, options ...Option) *Client {
	c := &Client{base: strings.TrimRight(serverURL, "/"), key: strings.TrimSpace(key), http: &http.Client{
		Transport: sharedTransport(),
		// Following one would hand the key and the user's words to another address.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	for _, option := range options {
		option(c)
	}
	return c
}

var sharedTransport = sync.OnceValue(func() *http.Transport {
	return &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
		ForceAttemptHTTP2:   true,
		TLSHandshakeTimeout: 10 * time.Second,
		// The server gives up on a request after five minutes, and on an idle connection after two.
		ResponseHeaderTimeout: 6 * time.Minute,
		IdleConnTimeout:       time.Minute,
		MaxIdleConnsPerHost:   128,
	}
})

// For returns the memory of a scope, which can only narrow that of the key. The
// key decides the tenant, so the scope need not name one.
func (c *Client) For(scope memory.Scope) memory.Service {
	return service{c, wire.FormatScope(scope)}
}

type service struct {
	*Client
	scope string
}

// send makes a request and returns a successful response, whose body the caller closes.
func (s service) send(ctx context.Context, method, path, contentType string, body []byte) (*http.Response, error) {
	if len(body) > memory.MaxRequestBytes {
		return nil, memory.Errorf(memory.ErrTooLarge, "the request is %d bytes as JSON; the limit is %d: send it in parts", len(body), memory.MaxRequestBytes)
	}
	if base, err := url.Parse(s.base); err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, memory.Invalidf("the server's address is not a URL: write it with its scheme and host, as in http://127.0.0.1:8765")
	}
	req, err := http.NewRequestWithContext(ctx, method, s.base+path, bytes.NewReader(body))
	if err != nil {
		return nil, memory.Invalidf("%w", err)
	}
	req.Header.Set("Authorization", "Token "+s.key)
	req.Header.Set("Content-Type", contentType)
	if s.scope != "" {
		req.Header.Set(wire.ScopeHeader, s.scope)
	}
	resp, err := s.http.Do(req)
	if err != nil {
		return nil, unreachable(ctx, req.URL.Host, err)
	}
	if resp.StatusCode/100 != 2 {
		defer resp.Body.Close()
		return nil, refusal(resp)
	}
	return resp, nil
}

// unreachable explains a request that got no whole answer.
func unreachable(ctx context.Context, host string, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	return memory.Errorf(memory.ErrUnavailable, "no answer from the loci server at %s: %w", host, err)
}

// refusal returns the error in a response, whether loci or something in front of it wrote it.
func refusal(resp *http.Response) error {
	var body wire.Error
	if json.NewDecoder(io.LimitReader(resp.Body, 1<<20)).Decode(&body) == nil && body.Code != "" && body.Detail != "" {
		return body.Value()
	}
	host := resp.Request.URL.Host
	if target, err := resp.Location(); err == nil {
		return fmt.Errorf("%s redirects to %s://%s, and the key is not sent on: use the server's own address", host, target.Scheme, target.Host)
	}
	err := fmt.Errorf("%s answered %s, and not as a loci server does: check the address and any proxy", host, resp.Status)
	switch resp.StatusCode {
	case http.StatusRequestEntityTooLarge:
		return memory.Errorf(memory.ErrTooLarge, "%w", err)
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return memory.Errorf(memory.ErrUnavailable, "%w", err)
	}
	return err
}

// encode returns a request as JSON. Text that is not UTF-8 is refused, as a
// local store refuses it, where the encoder alone would quietly replace it.
func encode(request any) ([]byte, error) {
	if request == nil {
		return nil, nil
	}
	data, err := wire.Marshal(request)
	if err != nil {
		return nil, memory.Invalidf("the request cannot be written as JSON: %w", err)
	}
	// Only a replaced byte comes out as this escape; a real U+FFFD is written as it is.
	const replaced = `\ufffd`
	if bytes.Contains(data, []byte(replaced)) && bytes.Contains(bytes.ReplaceAll(data, []byte(`\\`), nil), []byte(replaced)) {
		return nil, memory.Invalidf("the request holds text that is not UTF-8: convert it first")
	}
	return data, nil
}

// decode reads a response to its end, so that the connection can be used again.
func decode[Reply any](ctx context.Context, resp *http.Response) (reply Reply, err error) {
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	if err != nil {
		return reply, unreachable(ctx, resp.Request.URL.Host, err)
	}
	if err := json.Unmarshal(data, &reply); err != nil {
		return reply, fmt.Errorf("%s did not answer as a loci server does: check the address and any proxy: %w", resp.Request.URL.Host, err)
	}
	return reply, nil
}

// call sends a JSON request, if there is one, and reads the JSON reply.
func call[Reply any](ctx context.Context, s service, method, path string, request any) (reply Reply, err error) {
	body, err := encode(request)
	if err != nil {
		return reply, err
	}
	resp, err := s.send(ctx, method, path, "application/json", body)
	if err != nil {
		return reply, err
	}
	return decode[Reply](ctx, resp)
}

// value is call's reply as one of package memory's types.
func value[T any](reply interface{ Value() T }, err error) (result T, _ error) {
	if err != nil {
		return result, err
	}
	return reply.Value(), nil
}
