package llm

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// PurposeHeader tags every request with what it is for, so that a gateway can split the bill.
const PurposeHeader = "X-Loci-Purpose"

const maxReplyBytes = 64 << 20

// endpoint is one route of one provider's API.
type endpoint struct {
	provider Provider
	model    string // without the provider
	url      *url.URL
	key      string
	hosted   bool // by the provider itself
	http     *http.Client
}

func newEndpoint(model, baseURL, key, route string, timeout time.Duration) (endpoint, error) {
	provider, err := ProviderOf(model)
	if err != nil {
		return endpoint{}, err
	}
	address, err := provider.route(baseURL, route)
	if err != nil {
		return endpoint{}, err
	}
	return endpoint{
		provider: provider,
		model:    strings.TrimPrefix(model, provider.Name+"/"),
		url:      address,
		key:      strings.TrimSpace(key),
		hosted:   provider.hosts(baseURL),
		http: &http.Client{
			Timeout: timeout,
			// A redirect would hand the key and the user's words to a host that nobody configured.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}, nil
}

// post returns the body of a successful reply. Its error is an [*Error], or the context's.
// The private text is kept out of errors that echo the request.
func (e *endpoint) post(ctx context.Context, purpose string, body any, private string) ([]byte, error) {
	if e.key == "" && e.hosted && e.provider.KeyVariable != "" {
		return nil, &Error{Host: e.url.Host, Message: "needs a key: set " + e.provider.KeyVariable}
	}
	var payload bytes.Buffer
	encoder := json.NewEncoder(&payload)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(body); err != nil {
		return nil, fmt.Errorf("encode the model's request: %w", err)
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url.String(), &payload)
	if err != nil {
		return nil, e.unreachable(ctx, err)
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("User-Agent", "loci")
	req.Header.Set(PurposeHeader, purpose)
	switch {
	case e.provider.Name == "anthropic":
		req.Header.Set("Anthropic-Version", "2023-06-01")
		req.Header.Set("X-Api-Key", e.key)
	case e.key != "":
		req.Header.Set("Authorization", "Bearer "+e.key)
	}
	resp, err := e.http.Do(req)
	if err != nil {
		return nil, e.unreachable(ctx, err)
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(io.LimitReader(resp.Body, maxReplyBytes))
	if err != nil {
		return nil, e.unreachable(ctx, err)
	}
	if resp.StatusCode/100 != 2 {
		return nil, e.refusal(resp.StatusCode, resp.Header, data, private)
	}
	return data, nil
}

func (e *endpoint) unreachable(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	// The URL is left out, as it may hold a credential.
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	message := "cannot be reached: " + err.Error()
	if errors.Is(err, context.DeadlineExceeded) {
		message = fmt.Sprintf("did not answer within %s", e.http.Timeout)
	}
	return &Error{Host: e.url.Host, Message: e.clean(message, ""), Temporary: true}
}
