package main

import (
	"fmt"

	"github.com/google/uuid"

	"github.com/loci/loci/memory"
)

// call is one operation, in terms that every door understands.
type call struct {
	Verb     string           `json:"verb"`
	User     string           `json:"user,omitempty"`
	Agent    string           `json:"agent,omitempty"`
	Run      string           `json:"run,omitempty"`
	ID       string           `json:"id,omitempty"`
	Text     string           `json:"text,omitempty"`
	Limit    int              `json:"limit,omitempty"`
	Rerank   bool             `json:"rerank,omitempty"`
	Metadata memory.Metadata  `json:"metadata,omitempty"` // what a search is filtered by
	Messages []memory.Message `json:"messages,omitempty"`
	Memories []memory.Memory  `json:"memories,omitempty"`
	File     string           `json:"file,omitempty"`
	Folder   string           `json:"folder,omitempty"`
	URL      string           `json:"url,omitempty"`
}

func (c call) scope() memory.Scope {
	return memory.Scope{User: c.User, App: project, Agent: c.Agent, Run: c.Run}
}

func (c call) filter() memory.Filter {
	if c.Metadata == nil {
		return nil
	}
	return memory.Filter{"metadata": map[string]any(c.Metadata)}
}

// trial is the nth timing of a feature.
type trial struct {
	*writer
	size, n int
}

// feature is something to time.
type feature struct {
	name string
	// make returns the call, and the least number of memories that it must deal with.
	make func(trial) (call, int)
	most int // samples; with 1, there is no warm-up either
	// factor is the target: how many times as fast as Mem0. Mem0 is not timed if it is zero.
	factor float64
}

const (
	searchLimit = 10
	rerankLimit = 20 // Mem0's default, and all that it reranks
	pageSize    = 50
	chatLength  = 20
	runSteps    = 5
	smallOwner  = 50
	edited      = 20 // the first memories, which are updated and then have a history
)

// volume is how many memories are imported or embedded anew.
func (t trial) volume() int { return max(t.size/100*shortText/t.length, 10) }

func newID(int) string { return uuid.NewString() }

func (t trial) messages(count int, say func(n int) memory.Message) (messages []memory.Message) {
	for n := range count {
		messages = append(messages, say(n))
	}
	return messages
}

func (t trial) turn(n int) memory.Message { return memory.Message{Role: speaker(n), Content: t.text()} }

// step gives a task, and then actions with their results.
func (t trial) step(n int) memory.Message {
	switch {
	case n == 0:
		return memory.Message{Role: memory.RoleUser, Content: t.line()}
	case n%2 == 1:
		return memory.Message{Role: memory.RoleAssistant, Content: t.line()}
	}
	return memory.Message{Role: memory.RoleTool, Content: t.text()}
}

// features run in this order on one copy of a store: first those that leave it as it is.
var features = []feature{
	{"search", func(t trial) (call, int) { return call{Verb: "search", Text: t.query(), Limit: searchLimit}, 1 }, 300, 5},
	{"filtered-search", func(t trial) (call, int) {
		return call{Verb: "search", Text: t.query(), Limit: searchLimit, Metadata: topic(t.n % min(topics, max(t.size/20, 1)))}, 0
	}, 100, 5},
	{"rerank", func(t trial) (call, int) {
		return call{Verb: "search", Text: t.query(), Limit: rerankLimit, Rerank: true}, 1
	}, 50, 2},
	{"context", func(t trial) (call, int) { return call{Verb: "context", Text: t.query()}, 0 }, 300, 0},
	{"list", func(t trial) (call, int) { return call{Verb: "page", Limit: pageSize}, min(pageSize, t.size) }, 100, 5},
	{"get", func(t trial) (call, int) { return call{Verb: "get", ID: seededID(t.random.IntN(t.size))}, 1 }, 100, 5},
	{"export", func(t trial) (call, int) { return call{Verb: "export", Limit: t.size}, t.size }, 10, 5},
	{"tidy", func(trial) (call, int) { return call{Verb: "tidy"}, 1 }, 10, 0},
	{"update", func(t trial) (call, int) { return call{Verb: "update", ID: seededID(t.n % edited), Text: t.text()}, 1 }, edited - 1, 5},
	{"history", func(t trial) (call, int) { return call{Verb: "history", ID: seededID(t.n % minSamples)}, 0 }, 100, 5},
	{"add", func(t trial) (call, int) { return call{Verb: "add", Text: t.text()}, 1 }, 30, 5},
	{"delete", func(t trial) (call, int) { return call{Verb: "delete", ID: seededID(edited + t.n)}, 1 }, 30, 5},
	{"bulk-add", func(t trial) (call, int) {
		return call{Verb: "add", Run: fmt.Sprint("chat-", t.n), Messages: t.messages(chatLength, t.turn)}, chatLength
	}, 20, 10},
	{"procedural-add", func(t trial) (call, int) {
		return call{Verb: "procedure", Agent: "agent", Run: fmt.Sprint("run-", t.n), Messages: t.messages(1+2*runSteps, t.step)}, 1
	}, 20, 5},
	{"delete-all", func(t trial) (call, int) {
		owner := fmt.Sprint("leaver-", t.n)
		return call{Verb: "erase", User: owner, Limit: smallOwner, Memories: t.memories(owner, smallOwner, newID)}, smallOwner
	}, 5, 5},
	{"import", func(t trial) (call, int) {
		return call{Verb: "import", Memories: t.memories(user, t.volume(), newID)}, t.volume()
	}, 1, 0},
	{"delete-everything", func(t trial) (call, int) { return call{Verb: "erase"}, t.size / 2 }, 1, 0},
	{"reembed", func(t trial) (call, int) {
		return call{Verb: "reembed", Memories: t.memories(user, t.volume(), newID)}, t.volume()
	}, 1, 2},
}
