package llm

import "github.com/tidwall/gjson"

// anthropic is the Messages format.
type anthropic struct{}

// Every Anthropic model can write this much, and a request must give a limit.
const anthropicSafeLimit = 4096

func (anthropic) body(model string, req Request, o options) map[string]any {
	body := map[string]any{
		"model": model, "max_tokens": o.limit,
		"messages": []map[string]string{{"role": "user", "content": req.User}},
	}
	switch {
	case req.System == "":
	case o.cache:
		body["system"] = []map[string]any{{"type": "text", "text": req.System, "cache_control": map[string]string{"type": "ephemeral"}}}
	default:
		body["system"] = req.System
	}
	if req.Schema != nil && o.structure == bySchema {
		body["output_config"] = map[string]any{"format": map[string]any{"type": "json_schema", "schema": req.Schema}}
	}
	return body
}

func (anthropic) reply(data gjson.Result) (Reply, bool) {
	stop := data.Get("stop_reason").String()
	// Anthropic's input_tokens leaves out what was read from or written to its cache.
	cached := count(data, "usage.cache_read_input_tokens")
	return Reply{
		Text:      contentText(data.Get("content")),
		Truncated: stop == "max_tokens" || stop == "model_context_window_exceeded" || stop == "refusal",
		Usage: Usage{
			Input:  count(data, "usage.input_tokens") + count(data, "usage.cache_creation_input_tokens") + cached,
			Cached: cached,
			Output: count(data, "usage.output_tokens"),
		},
	}, data.Get("content").IsArray()
}

func (anthropic) without(o options, refused *Error) options {
	switch {
	case o.limit > anthropicSafeLimit && refused.mentions("max_tokens"):
		o.limit = anthropicSafeLimit
	case o.structure == bySchema && refused.mentions("output_config", "output format", "schema", "structured"):
		o.structure = byPrompt
	case o.cache && refused.mentions("cache_control"):
		o.cache = false
	case !refused.TooLong:
		o.structure, o.cache = byPrompt, false
	}
	return o
}
