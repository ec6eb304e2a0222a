package config

import (
	"errors"
	"fmt"
	"math"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/loci/loci/memory"
)

// Setting is one row of the [Table].
type Setting struct {
	Env     string // its environment variable
	Key     string // its name in config.toml, if it can stand there
	Flag    string // its flag, if it has one
	Help    string
	Default string // in words
	// Secret settings are never shown, and have no flag, which other accounts could read.
	Secret bool

	set func(*Config, string) error
}

// Table lists every setting. It feeds the flags, the environment, config.toml and the help.
var Table = []Setting{
	{Env: "LOCI_HOME", Flag: "home", Help: "folder for data, config.toml and logs", Default: "loci in the user's data folder",
		set: func(c *Config, v string) error { return setPath(&c.Home, v) }},
	{Env: "LOCI_DB", Key: "db", Flag: "db", Help: "SQLite path or postgres:// URL", Default: "loci.db in the home folder",
		set: func(c *Config, v string) error { return setPath(&c.DB, v) }},
	{Env: "LOCI_TENANT", Key: "tenant", Flag: "tenant", Help: "tenant of the local store", Default: memory.DefaultTenant,
		set: func(c *Config, v string) error { return setID(&c.Tenant, v) }},
	{Env: "LOCI_URL", Key: "url", Flag: "url", Help: "loci server to use instead of the local store",
		set: func(c *Config, v string) error { return setURL(&c.URL, v) }},
	{Env: "LOCI_API_KEY", Key: "api_key", Secret: true, Help: "key for LOCI_URL; for `loci serve`, the default tenant's admin key", Default: "made at first start, shown once",
		set: func(c *Config, v string) error { c.APIKey = v; return nil }},
	{Env: "LOCI_USER_ID", Key: "user_id", Help: "user when no owner flag is given", Default: "MEM0_USER_ID, then the login name",
		set: func(c *Config, v string) error { return setID(&c.UserID, v) }},
	{Env: "LOCI_PROJECT_ID", Help: "project when no owner flag is given", Default: "MEM0_PROJECT_ID, then the directory's",
		set: func(c *Config, v string) error { return setID(&c.ProjectID, v) }},
	{Env: "LOCI_TIMEZONE", Key: "timezone", Flag: "timezone", Help: "zone that decides which day \"yesterday\" was, such as Asia/Shanghai", Default: "the machine's",
		set: func(c *Config, v string) error { return setZone(&c.Zone, v) }},
	{Env: "LOCI_CAPTURE", Key: "capture", Help: "false keeps hooks from storing conversation and checkpoints", Default: "true",
		set: func(c *Config, v string) error {
			capture, err := strconv.ParseBool(v)
			if c.NoCapture = !capture; err != nil {
				return fmt.Errorf("%q is neither true nor false", v)
			}
			return nil
		}},
	{Env: "LOCI_WEBHOOKS_PRIVATE", Key: "webhooks_private", Help: "whether webhooks may reach loopback and private addresses", Default: "true if the server listens on loopback",
		set: func(c *Config, v string) error {
			allowed, err := strconv.ParseBool(v)
			if c.PrivateWebhooks = &allowed; err != nil {
				return fmt.Errorf("%q is neither true nor false", v)
			}
			return nil
		}},

	{Env: "LOCI_MODEL", Key: "model", Flag: "model", Help: "embedder: a Hugging Face name, a folder, multilingual, openai/<model>, or none", Default: "the store's own; for a new one, sentence-transformers/all-MiniLM-L6-v2",
		set: func(c *Config, v string) error { return setPath(&c.Model, v) }},
	{Env: "LOCI_MODEL_URL", Key: "model_url", Flag: "model-url", Help: "base URL of the embedding API", Default: "OpenAI's",
		set: func(c *Config, v string) error { return setURL(&c.ModelURL, v) }},
	{Env: "LOCI_MODEL_KEY", Key: "model_key", Secret: true, Help: "key for the embedding API",
		set: func(c *Config, v string) error { c.ModelKey = v; return nil }},
	{Env: "LOCI_RERANKER", Key: "reranker", Help: "cross-encoder for --rerank: a Hugging Face name or a folder", Default: "cross-encoder/ms-marco-MiniLM-L6-v2",
		set: func(c *Config, v string) error { return setPath(&c.Reranker, v) }},
	{Env: "HF_ENDPOINT", Key: "hf_endpoint", Help: "mirror to download models from", Default: "https://huggingface.co",
		set: func(c *Config, v string) error { return setURL(&c.HubURL, v) }},
	{Env: "HF_TOKEN", Key: "hf_token", Secret: true, Help: "token for private or gated models",
		set: func(c *Config, v string) error { c.HubToken = v; return nil }},
	{Env: "LOCI_INDEX_CACHE", Key: "index_cache", Help: "most RAM that loaded indexes may take, such as 512MB", Default: "1GiB",
		set: func(c *Config, v string) error { return setBytes(&c.IndexBytes, v) }},

	{Env: "LOCI_LLM", Key: "llm", Flag: "llm", Help: "model that distils facts: openai/<model>, anthropic/…, deepseek/… or ollama/…",
		set: func(c *Config, v string) error { c.LLM = v; return nil }},
	{Env: "LOCI_LLM_URL", Key: "llm_url", Flag: "llm-url", Help: "base URL of the LLM, such as http://127.0.0.1:8080/v1", Default: "the provider's own",
		set: func(c *Config, v string) error { return setURL(&c.LLMURL, v) }},
	{Env: "LOCI_LLM_KEY", Key: "llm_key", Secret: true, Help: "key for the LLM", Default: "the provider's usual variable, for its own host only",
		set: func(c *Config, v string) error { c.LLMKey = v; return nil }},
	{Env: "LOCI_LLM_TIMEOUT", Key: "llm_timeout", Help: "longest wait for one reply", Default: "3m",
		set: func(c *Config, v string) error { return setTimeout(&c.LLMLimits.Timeout, v) }},
	{Env: "LOCI_LLM_MAX_OUTPUT", Key: "llm_max_output", Help: "most tokens in one reply, reasoning included", Default: "8192",
		set: func(c *Config, v string) error { return setCount(&c.LLMLimits.MaxOutput, v) }},
	{Env: "LOCI_LLM_PARALLEL", Key: "llm_parallel", Help: "most calls at once from one process; 1 suits a slow local model", Default: "no limit, or 2 for ollama",
		set: func(c *Config, v string) error { return setCount(&c.LLMLimits.Parallel, v) }},
	{Env: "LOCI_LLM_OPTIONS", Key: "llm_options", Help: "JSON object of fields to put in every request; null removes one",
		set: func(c *Config, v string) error { return setObject(&c.LLMLimits.Options, v) }},
	{Env: "LOCI_LLM_PRICES", Key: "llm_prices", Help: "prices of a million tokens, as IN,OUT or IN,OUT,CACHED",
		set: func(c *Config, v string) error { return setPrices(&c.LLMLimits.Prices, v) }},
	{Env: "LOCI_LLM_DAILY_TOKENS", Key: "llm_daily_tokens", Help: "cap on each tenant's tokens in a UTC day; jobs past it wait",
		set: func(c *Config, v string) error { return setCount(&c.LLMLimits.DailyTokens, v) }},
	{Env: "LOCI_LLM_DAILY_COST", Key: "llm_daily_cost", Help: "the same cap in money, at LOCI_LLM_PRICES",
		set: func(c *Config, v string) error { return setCap(&c.LLMLimits.DailyCost, v) }},
}

// show returns a value as it may be printed.
func (s Setting) show(value string) string {
	switch {
	case s.Secret:
		return "(set)"
	case !isURL(value):
		return value
	}
	u, err := url.Parse(value)
	if err != nil {
		return "(set)"
	}
	u.User, u.RawQuery = nil, "" // either may hold a password or a token
	return u.String()
}

func isURL(value string) bool { return strings.Contains(value, "://") }

// setPath expands a leading ~, which no shell has seen in a file or after "=".
func setPath(into *string, value string) error {
	if *into = value; !strings.HasPrefix(value, "~/") && !strings.HasPrefix(value, `~\`) {
		return nil
	}
	home, err := os.UserHomeDir()
	*into = filepath.Join(home, value[2:])
	return err
}

func setID(into *string, value string) error {
	if *into = value; value == memory.Any {
		return fmt.Errorf("%q matches everyone, so it cannot be an identity", value)
	}
	return memory.ValidateID("the value", value)
}

// setURL does not quote a bad value, which may hold a password or be a misplaced key.
func setURL(into *string, value string) error {
	if u, err := url.Parse(value); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return errors.New("not a URL: write it with its scheme and host, as in http://127.0.0.1:8765")
	}
	*into = strings.TrimRight(value, "/")
	return nil
}

func setZone(into **time.Location, value string) (err error) {
	if *into, err = time.LoadLocation(value); err != nil {
		return fmt.Errorf("unknown time zone %q: use an IANA name, such as Asia/Shanghai or UTC", value)
	}
	return nil
}

func setBytes(into *int64, value string) error {
	size, err := humanize.ParseBytes(value)
	if err != nil || size < humanize.MByte || size > math.MaxInt64 {
		return fmt.Errorf("%q is not a size of 1MB or more: write it with its unit, as in 512MB or 2GiB", value)
	}
	*into = int64(size)
	return nil
}
