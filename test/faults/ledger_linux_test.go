package faults

import (
	"fmt"
	"strings"

	"github.com/loci/loci/memory"
)

// ledger is what one client has been told is stored, and so what any server must show it.
type ledger struct {
	mark    string // is in all of this client's texts, and in nobody else's
	held    map[string]entry
	deleted map[string]bool
}

type entry struct {
	text string
	turn bool
}

// judge says what is wrong with being shown a memory, if anything.
func (l *ledger) judge(m memory.Memory) string {
	want, held := l.held[m.ID]
	switch {
	case !strings.Contains(m.Text, l.mark):
		return fmt.Sprintf("leaked: %q was shown to %s", m.Text, l.mark)
	case l.deleted[m.ID]:
		return fmt.Sprintf("deleted: %q is back", m.Text)
	case m.Inferred && (len(m.SourceIDs) != 1 || !l.held[m.SourceIDs[0]].turn):
		return fmt.Sprintf("deleted turn: %q outlived it", m.Text)
	case m.Inferred:
		return ""
	case !held:
		return fmt.Sprintf("doubled add: %q is there under an id that no add gave", m.Text)
	case m.Text != want.text:
		return fmt.Sprintf("lost update: %q should be %q", m.Text, want.text)
	}
	return ""
}

// audit compares all of a client's memories with the ledger. Once the queue is empty, every turn must have its fact.
func (l *ledger) audit(memories []memory.Memory, queueEmpty bool) (findings []string) {
	shown, facts := map[string]bool{}, map[string]int{}
	for _, m := range memories {
		shown[m.ID] = true
		if finding := l.judge(m); finding != "" {
			findings = append(findings, finding)
		} else if m.Inferred {
			facts[m.SourceIDs[0]]++
		}
	}
	for id, want := range l.held {
		switch {
		case !shown[id]:
			findings = append(findings, fmt.Sprintf("lost: %q", want.text))
		case facts[id] > 1:
			findings = append(findings, fmt.Sprintf("doubled fact: %q has %d", want.text, facts[id]))
		case facts[id] == 0 && want.turn && queueEmpty:
			findings = append(findings, fmt.Sprintf("never distilled: %q", want.text))
		}
	}
	return findings
}
