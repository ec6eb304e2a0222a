package rest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/loci/loci/internal/wire"
	"github.com/loci/loci/memory"
)

const jsonType = "application/json"

// call is one request.
type call struct {
	Caller
	ctx context.Context
	w   *recorder
	r   *http.Request
}

// zone is where times with no offset are.
func (c *call) zone() *time.Location { return c.server.Engine.Zone }

// path returns a part of the path by its name in the route.
func (c *call) path(name string) string { return c.r.PathValue(name) }

// byID is the query of a route that names one memory.
type byID struct {
	Prefix bool `json:"prefix,omitempty" jsonschema:"Lets the id be a unique prefix of four or more characters."`
}

// memoryID returns the id in the path, which Mem0's clients expect to be refused unless it is a UUID.
func (c *call) memoryID(query byID) (string, error) {
	if query.Prefix {
		return c.path("memory_id"), nil
	}
	return wholeID(c.path("memory_id"))
}

func wholeID(id string) (string, error) {
	parsed, err := uuid.Parse(id)
	if err != nil {
		return "", memory.Invalidf("memory_id must be a UUID, not %.60q", id)
	}
	return parsed.String(), nil
}

// readBody returns the request's body, within the limits that admitted it.
func (c *call) readBody() ([]byte, error) {
	if encoding := c.r.Header.Get("Content-Encoding"); encoding != "" && encoding != "identity" {
		return nil, memory.Invalidf("the request body has the Content-Encoding %.20q: send it uncompressed", encoding)
	}
	data, err := io.ReadAll(c.r.Body)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, errBodyTooLarge()
	}
	if err != nil && !errors.Is(err, memory.ErrUnavailable) {
		return nil, memory.Invalidf("the request body did not arrive whole: %w", err)
	}
	return data, err
}

// readJSON reads the body, whatever its Content-Type says. An empty one is {}.
func (c *call) readJSON(into any, known fieldIndex, strict bool) error {
	data, err := c.readBody()
	if err != nil || len(bytes.TrimSpace(data)) == 0 {
		return err
	}
	if err := wire.Unmarshal("the request body", data, into); err != nil || !strict {
		return err
	}
	var given map[string]json.RawMessage
	if err := wire.Unmarshal("the request body", data, &given); err != nil {
		return err
	}
	for name, value := range given {
		if err := known.checkStrictly(name, slices.Contains([]string{`""`, "[]", "null"}, string(value))); err != nil {
			return err
		}
	}
	return nil
}

func (c *call) reply(status int, body any) error {
	data, err := wire.Marshal(body)
	if err != nil {
		return err
	}
	return c.send(status, jsonType, data)
}

func (c *call) send(status int, contentType string, data []byte) error {
	c.begin(status, contentType, strconv.Itoa(len(data)))
	_, err := c.w.Write(data)
	return err
}

// begin sends the headers; length is empty for a stream.
func (c *call) begin(status int, contentType, length string) {
	header := c.w.Header()
	header.Set("Content-Type", contentType)
	header.Set("Cache-Control", "no-store")
	if length != "" {
		header.Set("Content-Length", length)
	}
	c.w.WriteHeader(status)
}

// statusError is an error with a status that its kind does not give.
type statusError struct {
	error
	status int
}

func (e statusError) Unwrap() error { return e.error }

func (c *call) fail(err error) {
	status, body := wire.NewError(c.Disclose(err))
	if special, ok := errors.AsType[statusError](err); ok {
		status = special.status
	}
	switch status {
	case http.StatusUnauthorized:
		c.w.Header().Set("WWW-Authenticate", `Token realm="loci"`)
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		c.w.Header().Set("Retry-After", "1")
	}
	if c.reply(status, body) != nil {
		c.w.status = statusGone
	}
}

// refuse answers with an error. A client that sends all of a large body before it
// reads would see only a broken connection, so for a while the rest is thrown away.
func (c *call) refuse(err error, request *http.Request) {
	if 0 <= request.ContentLength && request.ContentLength <= smallBody {
		c.fail(err)
		return
	}
	connection := http.NewResponseController(c.w)
	c.w.Header().Set("Connection", "close")
	duplex := connection.EnableFullDuplex()
	c.fail(err)
	if errors.Join(duplex, connection.Flush(), connection.SetReadDeadline(time.Now().Add(discardTimeout))) == nil {
		_, _ = io.Copy(io.Discard, request.Body) // the answer is out, however this ends
	}
}

// link gives a page the absolute addresses of its neighbours.
func (c *call) link(pages *wire.Pages, paging memory.Paging) {
	pages.Link(paging, func(page int) string {
		address := url.URL{Scheme: "http", Host: c.r.Host, Path: c.r.URL.Path}
		if c.r.TLS != nil || strings.EqualFold(c.r.Header.Get("X-Forwarded-Proto"), "https") {
			address.Scheme = "https"
		}
		query := c.r.URL.Query()
		query.Set("page", strconv.Itoa(page))
		if paging.PageSize != 0 {
			query.Set("page_size", strconv.Itoa(paging.PageSize))
		}
		address.RawQuery = query.Encode()
		return address.String()
	})
}
