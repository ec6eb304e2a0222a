package rest_test

import (
	"testing"

	"github.com/loci/loci/internal/engine/auth"
	"github.com/loci/loci/internal/rest"
	"github.com/loci/loci/internal/rest/resttest"
)

func TestRepliesCanBeKeptShort(t *testing.T) {
	c := resttest.New(t, rest.Options{}).As(auth.Key{})
	want := func(reply resttest.Reply, path, value string) {
		t.Helper()
		if got := reply.Get(path).String(); got != value {
			t.Errorf("%s is %s, want %s", path, got, value)
		}
	}
	for _, end := range []string{"", "!", "!!"} {
		c.OK(t, "POST /v3/memories/add/", `{"user_id": "ana", "text": "花生过敏 peanuts`+end+`"}`)
	}
	const short = `{"query": "peanuts", "filters": {"user_id": "ana"}, "max_chars": 2}`
	want(c.OK(t, "POST /v3/memories/", short), "results.0.memory", "花生…")
	want(c.OK(t, "POST /v3/memories/search/", short), "results.0.memory", "花生…")
	want(c.OK(t, "POST /v1/tidy/plan/?limit=1", `{"filters": {"user_id": "ana"}}`), "[actions.#,omitted]", "[1,1]")

	id := c.OK(t, "POST /v3/memories/add/", `{"agent_id": "bot", "memory_type": "procedural_memory", "messages": [
		{"role": "user", "content": "Book a room"}, {"role": "assistant", "content": "Which day?"},
		{"role": "user", "content": "Friday"}, {"role": "assistant", "content": "Booked"}]}`).Get("results.0.id").Str
	want(c.OK(t, "GET /v1/memories/"+id+"/steps/?page_size=1", ""), "[objective,count,results]", `["Book a room",2,[{"number":1,"action":"Which day?"}]]`)
}
