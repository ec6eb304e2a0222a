package llm

import "github.com/tidwall/gjson"

// openAI is the Chat Completions format, which DeepSeek, Qwen, vLLM, llama.cpp and Ollama speak too.
type openAI struct{}

// Low for faithful facts, yet above zero, so that asking again can give another answer.
const temperature = 0.1

func (openAI) body(model string, req Request, o options) map[string]any {
	messages := []map[string]string{{"role": "system", "content": req.System}, {"role": "user", "content": req.User}}
	if req.System == "" {
		messages = messages[1:]
	}
	body := map[string]any{"model": model, "messages": messages}
	if o.limitField != "" {
		body[o.limitField] = o.limit
	}
	if o.temperature {
		body["temperature"] = temperature
	}
	switch {
	case req.Schema == nil:
	case o.structure == bySchema:
		body["response_format"] = map[string]any{
			"type":        "json_schema",
			"json_schema": map[string]any{"name": "reply", "strict": true, "schema": req.Schema},
		}
	case o.structure == anyObject:
		body["response_format"] = map[string]string{"type": "json_object"}
	}
	return body
}

func (openAI) reply(data gjson.Result) (Reply, bool) {
	choice := data.Get("choices.0")
	stop := choice.Get("finish_reason").String()
	usage := Usage{Input: count(data, "usage.prompt_tokens"), Output: count(data, "usage.completion_tokens")}
	usage.Cached = min(usage.Input, max(count(data, "usage.prompt_tokens_details.cached_tokens"), count(data, "usage.prompt_cache_hit_tokens")))
	return Reply{
		Text:      contentText(choice.Get("message.content")),
		Truncated: stop == "length" || stop == "content_filter" || stop == "insufficient_system_resource",
		Usage:     usage,
	}, choice.Get("message").IsObject()
}

func (openAI) without(o options, refused *Error) options {
	switch {
	case o.limitField == "max_tokens" && refused.mentions("max_tokens") && refused.mentions("max_completion_tokens"):
		o.limitField = "max_completion_tokens"
	case o.limitField != "" && (refused.mentions(o.limitField) || refused.TooLong):
		// Some servers count the limit against the context.
		o.limitField = ""
	case o.temperature && refused.mentions("temperature"):
		o.temperature = false
	case o.structure > byPrompt && refused.mentions("response_format", "schema", "json_object", "json mode", "structured"):
		o.structure--
	case !refused.TooLong:
		return options{}
	}
	return o
}
