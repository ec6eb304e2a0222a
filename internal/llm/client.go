package llm

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"sync/atomic"

	"github.com/tidwall/gjson"

	"github.com/loci/loci/internal/llm/answer"
)

// Request is one question to a chat model.
type Request struct {
	Purpose string // such as "extract"; sent in [PurposeHeader]
	System  string // keep it fixed, so that providers cache it
	User    string
	// Schema asks for JSON of this shape, where the provider can enforce it. Strict
	// providers want every property required and additionalProperties false. The
	// prompt must describe the shape too, and say "JSON".
	Schema json.RawMessage
}

// Reply is a chat model's answer.
type Reply struct {
	Text      string // without the model's reasoning; empty if it refused
	Truncated bool   // cut off at the limit on output
	Usage     Usage  // estimated if the provider gave none
}

// Client calls one chat model. It is safe for concurrent use.
type Client struct {
	endpoint
	config   Config
	format   format
	turns    chan struct{}           // nil for no limit
	accepted atomic.Pointer[options] // what the provider is known to take
}

// format is a provider's wire format.
type format interface {
	body(model string, req Request, o options) map[string]any
	// reply reports false if data is not a completion.
	reply(data gjson.Result) (Reply, bool)
	// without returns o less the option that the provider's error names, or failing that, all it can spare.
	without(o options, refused *Error) options
}

// options are the optional fields of a request.
type options struct {
	limitField  string // the name under which the limit is sent; empty for none
	limit       int
	temperature bool
	structure   structure
	cache       bool
}

// structure is how strictly JSON is asked for.
type structure int

const (
	byPrompt structure = iota
	anyObject
	bySchema
)

// New returns a client. It makes no connection.
func New(config Config) (*Client, error) {
	provider, err := ProviderOf(config.Model)
	if err != nil {
		return nil, err
	}
	if err := config.validate(); err != nil {
		return nil, err
	}
	c := &Client{config: config, format: openAI{}}
	route := "chat/completions"
	first := options{limitField: "max_tokens", limit: cmp.Or(config.MaxOutputTokens, DefaultMaxOutputTokens), temperature: true, structure: bySchema}
	switch {
	case provider.Name == "anthropic":
		c.format, route = anthropic{}, "messages"
		first.temperature, first.cache = false, true
	case provider.Name == "deepseek":
		first.structure = anyObject
	case provider.Name == "openai" && provider.hosts(config.URL):
		first.limitField = "max_completion_tokens"
	}
	if provider.Name == "ollama" {
		config.Parallel = cmp.Or(config.Parallel, 2)
	}
	if config.Parallel > 0 {
		c.turns = make(chan struct{}, config.Parallel)
	}
	c.accepted.Store(&first)
	c.endpoint, err = newEndpoint(config.Model, config.URL, config.Key, route, cmp.Or(config.Timeout, DefaultTimeout))
	if err != nil {
		return nil, err
	}
	return c, nil
}

// Config returns the configuration, without the key.
func (c *Client) Config() Config {
	config := c.config
	config.Key = ""
	return config
}

// Complete makes one call. If the provider refuses an optional field, it asks
// again without, and remembers. It does not wait out a failure: see [Error].
func (c *Client) Complete(ctx context.Context, req Request) (Reply, error) {
	if c.turns != nil {
		select {
		case c.turns <- struct{}{}:
			defer func() { <-c.turns }()
		case <-ctx.Done():
			return Reply{}, ctx.Err()
		}
	}
	known := c.accepted.Load()
	for o := *known; ; {
		reply, err := c.complete(ctx, req, o)
		if err == nil {
			// A request with no schema shows nothing about structured output.
			if req.Schema == nil {
				o.structure = known.structure
			}
			if o != *known {
				c.accepted.Store(&o)
			}
			return reply, nil
		}
		refused, ok := errors.AsType[*Error](err)
		if !ok || !refused.BadRequest() {
			return Reply{}, err
		}
		fewer := c.format.without(o, refused)
		if fewer == o {
			return Reply{}, err
		}
		o = fewer
	}
}

func (c *Client) complete(ctx context.Context, req Request, o options) (Reply, error) {
	body := c.format.body(c.model, req, o)
	for field, value := range c.config.Overrides {
		if body[field] = value; value == nil {
			delete(body, field)
		}
	}
	data, err := c.post(ctx, req.Purpose, body, req.User)
	if err != nil {
		return Reply{}, err
	}
	reply, ok := c.format.reply(gjson.ParseBytes(data))
	switch {
	case ok && gjson.ValidBytes(data):
	case gjson.GetBytes(data, "error").Exists(): // gateways report an upstream failure with 200
		return Reply{}, c.refusal(http.StatusOK, nil, data, req.User)
	default:
		return Reply{}, &Error{Host: c.url.Host, Message: "sent something other than a chat completion: check the model's URL and provider"}
	}
	if reply.Usage == (Usage{}) {
		// Without a count, a daily cap would never be reached.
		const bytesPerToken = 4
		reply.Usage = Usage{Input: (len(req.System) + len(req.User)) / bytesPerToken, Output: len(reply.Text) / bytesPerToken}
	}
	reply.Text = answer.WithoutReasoning(reply.Text)
	return reply, nil
}

// contentText reads content that is a string or a list of typed parts.
func contentText(content gjson.Result) string {
	if !content.IsArray() {
		return content.String()
	}
	text := ""
	for _, part := range content.Get(`#(type=="text")#.text`).Array() {
		text += part.String()
	}
	return text
}

func count(data gjson.Result, path string) int { return int(max(data.Get(path).Int(), 0)) }
