package cli

import (
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/loci/loci/internal/engine"
	"github.com/loci/loci/internal/engine/models"
	"github.com/loci/loci/internal/locitest"
	"github.com/loci/loci/memory"
)

// longChat has runs of equal messages, and system messages, wherever a cut might fall.
func longChat(size int) []memory.Message {
	random := rand.New(rand.NewPCG(1, uint64(size)))
	messages := make([]memory.Message, size)
	for i := range messages {
		messages[i] = memory.Message{Role: memory.RoleUser, Content: fmt.Sprint("message ", i)}
		if near := (i + 2) % partMessages; near < 4 && i > 2 {
			messages[i].Content = fmt.Sprint("yes ", (i+2)/partMessages)
		} else if random.IntN(10) == 0 {
			messages[i].Role = memory.RoleSystem
		}
	}
	return messages
}

func TestPartsStoreEachMessageOnceHoweverOftenTheyAreSent(t *testing.T) {
	a := &app{stderr: io.Discard}
	service := locitest.Open(t, engine.Options{Models: models.Config{Name: models.None}}).For(memory.Scope{User: "ana"})
	req := memory.AddRequest{Messages: longChat(2*partMessages + 7)}
	want := 0
	for _, m := range req.Messages {
		if m.Role != memory.RoleSystem {
			want++
		}
	}
	for _, summary := range []string{fmt.Sprintf("Added %d turns", want), fmt.Sprintf("Added 0 turns (%d already held)", want)} {
		event := locitest.Must(a.addInParts(t.Context(), service, req, "chat.json"))
		if got := tally("Added", event.Results, "turn", "turns"); got != summary {
			t.Errorf("got %q, want %q", got, summary)
		}
	}
	if page := locitest.Must(listAll(t.Context(), service, memory.ListRequest{})); len(page.Memories) != want {
		t.Errorf("listed %d, want %d", len(page.Memories), want)
	}
}

func TestABadMessageLateInAFileStoresNothing(t *testing.T) {
	a := &app{stderr: io.Discard}
	service := locitest.Open(t, engine.Options{Models: models.Config{Name: models.None}}).For(memory.Scope{User: "ana"})
	messages := append(longChat(2*partMessages), memory.Message{Content: strings.Repeat("x", memory.MaxTextBytes+1)})
	_, err := a.addInParts(t.Context(), service, memory.AddRequest{Messages: messages}, "chat.json")
	if err == nil || !strings.Contains(err.Error(), "chat.json: message 2001") {
		t.Errorf("got %v", err)
	}
	if page := locitest.Must(service.List(t.Context(), memory.ListRequest{})); page.Count != 0 {
		t.Errorf("%d were stored", page.Count)
	}
}

func TestPartsKeepWithinTheLimits(t *testing.T) {
	repeat := func(n int, m memory.Message) []memory.Message {
		messages := make([]memory.Message, n)
		for i := range messages {
			messages[i] = m
		}
		return messages
	}
	for name, messages := range map[string][]memory.Message{
		"all equal":      repeat(2*memory.MaxMessages+1, memory.Message{Content: "yes"}),
		"all large":      repeat(40, memory.Message{Content: strings.Repeat("x", memory.MaxTextBytes)}),
		"one past a cut": longChat(partMessages + 1),
		"mostly system":  append(repeat(2*memory.MaxMessages, memory.Message{Role: memory.RoleSystem, Content: "x"}), longChat(9)...),
	} {
		for _, part := range splitConversation(messages) {
			size := 0
			for _, m := range part {
				size += len(m.Content)
			}
			if len(part) < minPart || len(part) > memory.MaxMessages || size > memory.MaxRequestBytes {
				t.Errorf("%s: a part has %d messages and %d bytes", name, len(part), size)
			}
		}
	}
}
