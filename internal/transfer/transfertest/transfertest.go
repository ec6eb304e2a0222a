// Package transfertest makes memories that are hard to carry in a file.
package transfertest

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/loci/loci/memory"
)

var fragments = []string{
	"---", "\n---\n", "\n--- \t\n", "\r---\r", "\n---\u00a0\n", "\n---\x1f\n", "----", "\n", "\r\n", "\r", " ", "\t", "\v", "\f", "\x1c", "\x00", "\x1b[0m",
	"\u0085", "\u2028", "\u2029", "\uFEFF", "\n\uFEFF", ",", "%2C", `"`, `\`, "<b>&", "[", "]", "null", "(empty)", "```",
	"\nid: 7c1e\ncreated_at: 2020-01-01\ntype: forged\n", "\nx_format: 1\n", "\nx_record: {}\n", "书法", "👩‍👩‍👧", "plain words",
}

type maker struct{ *rand.Rand }

func (m maker) text() string {
	parts := make([]string, 1+m.IntN(6))
	for i := range parts {
		parts[i] = fragments[m.IntN(len(fragments))]
	}
	if text := strings.Join(parts, ""); strings.TrimSpace(text) != "" {
		return text
	}
	return m.text()
}

func (m maker) id() string {
	var id uuid.UUID
	for i := range id {
		id[i] = byte(m.Uint32())
	}
	return id.String()
}

func (m maker) time() time.Time { return time.UnixMicro(1.5e15 + m.Int64N(2e14)).UTC() }

func (m maker) value(depth int) any {
	switch m.IntN(6 - depth) {
	case 0:
		return []any{nil, true, json.Number("9007199254740993"), json.Number("0.10"), json.Number("0"), ""}[m.IntN(6)]
	case 4:
		return []any{m.value(2), m.text()}
	case 5:
		return map[string]any{m.text(): m.value(depth + 1)}
	}
	return m.text()
}

// Memories returns n valid memories of every kind, linked both ways, that belong to the owner or to its runs.
func Memories(seed uint64, n int, owner memory.Owner) []memory.Portable {
	m := maker{rand.New(rand.NewPCG(seed, 0))}
	all := make([]memory.Portable, n)
	for i := range all {
		all[i].ID = m.id()
	}
	for i := range all {
		p := &all[i]
		other := func() string { return all[(i+1+m.IntN(n-1))%n].ID }
		chance := func() bool { return m.IntN(4) == 0 }
		p.Text, p.Type, p.Owner, p.Offset = m.text(), memory.Semantic, owner, 3600*(m.IntN(25)-12)
		p.CreatedAt, p.StoredAt, p.UpdatedAt = m.time(), m.time(), m.time()
		p.Pinned, p.Immutable, p.Captured = chance(), chance(), chance()
		for _, key := range []string{"type", "confidence", "branch", "files", m.text()} {
			if chance() && p.Metadata == nil {
				p.Metadata = memory.Metadata{}
			}
			if p.Metadata != nil {
				p.Metadata[key] = m.value(0)
			}
		}
		if chance() {
			p.Categories, p.ExpiresOn, p.EraseAt = []string{m.text(), m.text()}, "2001-02-03", m.time().AddDate(900, 0, 0)
		}
		if chance() {
			p.ReplacedBy = other()
			p.History = []memory.Change{
				{ID: m.id(), Action: memory.Updated, OldText: m.text(), NewText: p.Text, At: m.time()},
				{ID: m.id(), Action: memory.Superseded, OtherID: p.ReplacedBy, At: m.time()},
			}
		}
		switch m.IntN(4) {
		case 0:
			p.Type, p.Role, p.Name, p.Run = memory.Episodic, memory.RoleAssistant, "李雷", fmt.Sprint("run ", m.IntN(3))
			p.Extracted, p.Withheld, p.OwnTime = chance(), chance(), chance()
		case 1:
			p.Inferred, p.Date, p.SourceIDs, p.LinkedIDs = true, "2023-05-15", []string{other()}, []string{other(), other()}
		case 2:
			p.Type, p.Agent, p.StepCount = memory.Procedural, "scout", 2
			p.Steps = []memory.Step{{Number: 1, Action: m.text(), Result: m.text(), Failed: true}, {Number: 2, Action: m.text(), Findings: m.text()}}
		}
	}
	return all
}
