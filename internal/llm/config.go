// Package llm talks to chat and embedding APIs, in OpenAI's wire format and in
// Anthropic's. It reads no settings from the environment.
package llm

import (
	"cmp"
	"net/url"
	"strings"
	"time"

	"github.com/loci/loci/memory"
)

// Defaults for the fields of [Config] that are left at zero.
const (
	DefaultTimeout         = 3 * time.Minute
	DefaultMaxOutputTokens = 8192
)

// Config names a chat model and says how it may be used.
type Config struct {
	Model string // "openai/x", "anthropic/x", "deepseek/x" or "ollama/x"
	URL   string // the API's base; the provider's own if empty
	Key   string

	Timeout         time.Duration // of one call
	MaxOutputTokens int
	// Parallel is the most calls at once; others wait their turn before their timeout
	// starts. Zero is no limit, or two for Ollama, which answers one call at a time.
	Parallel int
	// Overrides are fields put into every request. A nil value removes one.
	Overrides map[string]any

	Prices Prices
	// DailyTokens and DailyCost cap what each tenant spends in a UTC day; zero is no cap.
	DailyTokens int64
	DailyCost   float64
}

// Prices are for a million tokens, in any one currency.
type Prices struct {
	Input  float64
	Cached float64 // Input if zero
	Output float64
}

// Usage counts the tokens of a call.
type Usage struct {
	Input  int
	Cached int // the part of Input that the provider had cached
	Output int
}

// Cost returns the price of u.
func (p Prices) Cost(u Usage) float64 {
	return (float64(u.Input-u.Cached)*p.Input + float64(u.Cached)*cmp.Or(p.Cached, p.Input) + float64(u.Output)*p.Output) / 1e6
}

// Provider is a kind of API.
type Provider struct {
	Name        string
	URL         string // its own base URL
	KeyVariable string // where its users usually keep a key; empty if it needs none
}

var providers = []Provider{
	{"openai", "https://api.openai.com/v1", "OPENAI_API_KEY"},
	{"anthropic", "https://api.anthropic.com/v1", "ANTHROPIC_API_KEY"},
	{"deepseek", "https://api.deepseek.com/v1", "DEEPSEEK_API_KEY"},
	{"ollama", "http://127.0.0.1:11434/v1", ""},
}

// ProviderOf returns the provider that a name such as "openai/gpt-5-mini" starts with.
func ProviderOf(model string) (Provider, error) {
	prefix, name, _ := strings.Cut(model, "/")
	for _, p := range providers {
		if p.Name == prefix && strings.TrimSpace(name) != "" {
			return p, nil
		}
	}
	return Provider{}, memory.Invalidf("unknown model %q: write openai/NAME (for any compatible API), anthropic/NAME, deepseek/NAME or ollama/NAME", model)
}

// KeyVariable names the provider's usual key variable if calls for this model and
// base URL go to the provider's own host, and is empty otherwise.
func KeyVariable(model, baseURL string) string {
	p, err := ProviderOf(model)
	if err != nil || !p.hosts(baseURL) {
		return ""
	}
	return p.KeyVariable
}

func (p Provider) hosts(baseURL string) bool {
	given, err := url.Parse(cmp.Or(baseURL, p.URL))
	return err == nil && strings.HasPrefix(p.URL, given.Scheme+"://"+strings.ToLower(given.Host)+"/")
}

// route returns the address of a route under a base URL, which people also
// write with a closing slash, without its version, or with the route on it.
func (p Provider) route(baseURL, route string) (*url.URL, error) {
	base, err := url.Parse(cmp.Or(baseURL, p.URL))
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, memory.Invalidf("the model's URL is not valid: write it like http://127.0.0.1:8080/v1")
	}
	base.Path = strings.TrimSuffix(strings.TrimRight(base.Path, "/"), "/"+route)
	if base.Path == "" && (p.Name == "ollama" || p.hosts(baseURL)) || p.Name == "anthropic" && !strings.HasSuffix(base.Path, "/v1") {
		base.Path += "/v1"
	}
	base.Path += "/" + route
	return base, nil
}

func (c Config) validate() error {
	p := c.Prices
	switch {
	case c.Timeout < 0 || c.MaxOutputTokens < 0 || c.Parallel < 0 || c.DailyTokens < 0 || !(min(c.DailyCost, p.Input, p.Cached, p.Output) >= 0):
		return memory.Invalidf("the language model's timeout, limits, prices and caps must not be negative")
	case c.DailyCost > 0 && p.Input == 0 && p.Output == 0:
		return memory.Invalidf("a daily cap in money needs the language model's prices: set them, or cap tokens instead")
	}
	return nil
}
