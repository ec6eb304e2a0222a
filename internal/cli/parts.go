package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/loci/loci/internal/engine/admit"
	"github.com/loci/loci/memory"
)

// A part stays well inside the limits of one add, with room for JSON's escapes
// on the way to a server, and is small enough for a progress bar to move.
const (
	partMessages = 1000
	partBytes    = memory.MaxRequestBytes / 4
	// minPart is the fewest messages that the store can place in a conversation
	// without taking them for something said again.
	minPart = 3
)

// splitConversation cuts the messages that become turns into parts that can be
// added one after another, and sent again with no effect. No cut falls between two equal
// messages, where the second would pass for a retry, unless a part would
// otherwise break the limits.
func splitConversation(messages []memory.Message) [][]memory.Message {
	spoken := slices.DeleteFunc(slices.Clone(messages), func(m memory.Message) bool {
		return strings.EqualFold(m.Role, memory.RoleSystem) || strings.TrimSpace(m.Content) == ""
	})
	var parts [][]memory.Message
	start, size := 0, 0
	for i, m := range spoken {
		if i-start >= minPart && len(spoken)-i >= minPart {
			previous := spoken[i-1]
			repeats := previous.Role == m.Role && previous.Name == m.Name && strings.TrimSpace(previous.Content) == strings.TrimSpace(m.Content)
			full := i-start >= partMessages || size >= partBytes
			bursting := i-start >= memory.MaxMessages-minPart || size >= memory.MaxRequestBytes-minPart*memory.MaxTextBytes
			if full && !repeats || bursting {
				parts, start, size = append(parts, spoken[start:i]), i, 0
			}
		}
		size += len(m.Content)
	}
	return append(parts, spoken[start:])
}

// addInParts adds what may be more than one add can take, and joins the events.
// name is the file that the messages came from.
func (a *app) addInParts(ctx context.Context, service memory.Service, req memory.AddRequest, name string) (memory.Event, error) {
	if req.Type == memory.Procedural || req.Text != "" {
		return service.Add(ctx, req)
	}
	if err := checkMessages(req.Messages); err != nil {
		return memory.Event{}, fmt.Errorf("%s: %w; nothing was stored", name, err)
	}
	parts := splitConversation(req.Messages)
	if len(parts[0]) == 0 {
		return memory.Event{}, memory.Invalidf("%s holds nothing to remember: its messages are all empty or system messages", name)
	}
	var whole memory.Event
	var said time.Time
	done, total := 0, len(slices.Concat(parts...))
	for _, part := range parts {
		a.progress("Adding "+name, done, total)
		req.Messages = part
		if part[0].At.IsZero() && req.At.IsZero() {
			part[0].At = said // as within one add, it was said with the message before it
		}
		for _, m := range part {
			said = cmp.Or(m.At, said)
		}
		event, err := service.Add(ctx, req)
		if err != nil && done > 0 {
			a.notef("%d of the %d messages of %s are stored. Run the command again to add the rest.", done, total, name)
		}
		if err != nil {
			return whole, err
		}
		if event.Status != memory.Succeeded {
			req.Wait = memory.WaitNever // the rest is stored all the same, and queues behind it
		}
		joinEvent(&whole, event)
		done += len(part)
	}
	return whole, nil
}

// checkMessages finds a message that the store would refuse, before any part is stored.
func checkMessages(messages []memory.Message) error {
	gate := admit.Gate{KeepSecrets: true}
	for i, m := range messages {
		if m.Role != memory.RoleSystem {
			gate.Text("its text", m.Content)
		}
		gate.Label("its role", m.Role)
		gate.Label("its speaker's name", m.Name)
		if gate.Time("its timestamp", m.At); gate.Err != nil {
			return fmt.Errorf("message %d: %w", i+1, gate.Err)
		}
	}
	return nil
}

// joinEvent adds the event of one part to that of the whole, which keeps the first trouble.
func joinEvent(whole *memory.Event, part memory.Event) {
	if whole.ID == "" {
		*whole = part
		return
	}
	// A part with nothing new was not sent for extraction, so its results are its turns.
	if len(whole.Turns) == 0 && len(part.Turns) > 0 {
		whole.Turns, whole.Results = whole.Results, nil
	} else if len(whole.Turns) > 0 && len(part.Turns) == 0 {
		part.Turns, part.Results = part.Results, nil
	}
	whole.Results = append(whole.Results, part.Results...)
	whole.Turns = append(whole.Turns, part.Turns...)
	ownCounts := slices.Concat(admit.MaskedNotice(whole.Masked), admit.MaskedNotice(part.Masked))
	whole.Masked += part.Masked
	whole.Dropped += part.Dropped
	notices := admit.MaskedNotice(whole.Masked)
	for _, notice := range slices.Concat(whole.Notices, part.Notices) {
		if !slices.Contains(notices, notice) && !slices.Contains(ownCounts, notice) {
			notices = append(notices, notice)
		}
	}
	whole.Notices = notices
	if whole.Status == memory.Succeeded {
		whole.ID, whole.Status, whole.Error, whole.CompletedAt = part.ID, part.Status, part.Error, part.CompletedAt
		if whole.Outcome == memory.OutcomeNothing || part.Outcome != memory.OutcomeNothing && part.Outcome != memory.OutcomeStored {
			whole.Outcome = part.Outcome
		}
	}
}
