package hooks

import (
	"slices"
	"time"
)

// moment is what an event means, whatever its host calls it.
type moment int

const (
	sessionStarts moment = iota + 1
	promptArrives
	commandEnds // well or badly: its output tells
	commandFails
	replyEnds
	compactionNears
)

// Event is one of a host's events that loci answers.
type Event struct {
	Name    string
	Matcher string // the tool that it is wanted for, if it is about tools
	moment  moment
}

// Deadline is how long the hook may take. The user waits on the events that
// give context, so those get less time than the ones that store.
func (e Event) Deadline() time.Duration {
	if e.moment == replyEnds || e.moment == compactionNears {
		return 4 * time.Second
	}
	return 2500 * time.Millisecond
}

// Timeout is the limit to set in the host, which loci's own deadline never reaches.
const Timeout = 10 * time.Second

// Events returns the events to register with a host, or nil if it is unknown.
func Events(host string) []Event {
	switch host {
	case "claude":
		return []Event{
			{"SessionStart", "", sessionStarts},
			{"UserPromptSubmit", "", promptArrives},
			// A pipe or "|| true" hides a failure from the host, but not from the output.
			{"PostToolUse", "Bash", commandEnds},
			{"PostToolUseFailure", "Bash", commandFails},
			{"Stop", "", replyEnds},
			{"PreCompact", "", compactionNears},
		}
	case "codex":
		return []Event{
			{"SessionStart", "", sessionStarts},
			{"UserPromptSubmit", "", promptArrives},
			{"PostToolUse", "Bash", commandEnds},
			{"Stop", "", replyEnds},
			{"PreCompact", "", compactionNears},
		}
	case "cursor":
		return []Event{
			{"sessionStart", "", sessionStarts},
			{"beforeSubmitPrompt", "", promptArrives},
			{"postToolUse", "Shell", commandEnds},
			{"afterAgentResponse", "", replyEnds},
			{"preCompact", "", compactionNears},
		}
	case "gemini":
		return []Event{
			{"SessionStart", "", sessionStarts},
			{"BeforeAgent", "", promptArrives},
			{"AfterTool", "run_shell_command", commandEnds},
			{"AfterAgent", "", replyEnds},
			{"PreCompress", "", compactionNears},
		}
	case "opencode":
		return []Event{
			{"session.created", "", sessionStarts},
			{"chat.message", "", promptArrives},
			{"tool.execute.after", "bash", commandEnds},
			{"session.idle", "", replyEnds},
			{"experimental.session.compacting", "", compactionNears},
		}
	}
	return nil
}

// findEvent also knows the events that loci does not register but can answer,
// for users who wire hooks by hand.
func findEvent(host, name string) (Event, bool) {
	events := Events(host)
	switch host {
	case "claude", "codex", "gemini":
		events = append(events, Event{"SessionEnd", "", replyEnds})
	case "cursor":
		events = append(events, Event{"stop", "", replyEnds}, Event{"postToolUseFailure", "Shell", commandFails})
	}
	i := slices.IndexFunc(events, func(e Event) bool { return e.Name == name })
	if i < 0 {
		return Event{}, false
	}
	return events[i], true
}
