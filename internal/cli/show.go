package cli

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/memory"
)

// previewCells is how much of a text a listing shows; `loci get` has all of it.
const previewCells = 500

// kind returns the word for what a memory is.
func kind(m memory.Memory) string {
	switch {
	case m.Type == memory.Episodic:
		return "turn"
	case m.Type == memory.Procedural:
		return "procedure"
	case m.Inferred:
		return "fact"
	}
	return "note"
}

// states lists what sets a memory apart from a plain, current one.
func states(m memory.Memory) []string {
	var states []string
	if m.Pinned {
		states = append(states, "pinned")
	}
	if m.ReplacedBy != "" {
		states = append(states, "replaced by "+shortID(m.ReplacedBy))
	}
	if m.ExpiresOn != "" && m.ExpiresOn < record.ViewAt(time.Now()).Today {
		states = append(states, "expired")
	}
	return states
}

// caption returns a memory's text, or a passage of it, after its states and speaker.
func caption(m memory.Memory, passage string) string {
	var out strings.Builder
	for _, state := range states(m) {
		out.WriteString("[" + state + "] ")
	}
	if speaker := cmp.Or(m.Name, m.Role); m.Type == memory.Episodic && speaker != "" {
		out.WriteString(speaker + ": ")
	}
	if passage != "" && !strings.HasPrefix(m.Text, passage) {
		out.WriteString("… ")
	}
	return out.String() + cmp.Or(passage, m.Text)
}

// preview returns the start of a text, as one line.
func preview(s string) string { return clip(oneLine(s), previewCells) }

// day returns the day on which a memory was said, by the speaker's clock.
func day(m memory.Memory) string { return m.SaidAt().Format(time.DateOnly) }

// stamp returns a time in the configured zone.
func (a *app) stamp(t time.Time) string {
	return t.In(a.loaded.Zone).Format(stampLayout)
}

const stampLayout = "2006-01-02 15:04:05 -07:00"

// printMemories writes one line for each memory.
func (a *app) printMemories(memories []memory.Memory) {
	rows := make([][]string, len(memories))
	for i, m := range memories {
		rows[i] = []string{shortID(m.ID), day(m), kind(m), preview(caption(m, ""))}
	}
	a.printTable(nil, rows)
}

// printMemory writes all of a memory: its fields, then its text.
func (a *app) printMemory(m memory.Memory) error {
	metadata, err := record.MetadataJSON(m.Metadata)
	if err != nil {
		return err
	}
	state := states(m)
	if m.Immutable {
		state = append(state, "immutable")
	}
	if m.Withheld {
		state = append(state, "out of recall, since its fact was deleted or edited")
	}
	field := func(name, value string) {
		if value != "" {
			a.printf("%-12s%s\n", name+":", strings.ReplaceAll(value, "\n", " "))
		}
	}
	field("ID", m.ID)
	field("Kind", kind(m))
	field("State", strings.Join(state, ", "))
	field("Owner", describeOwner(m.Owner))
	if m.Type == memory.Episodic {
		field("Speaker", cmp.Or(m.Name, m.Role))
	}
	field("Said", m.SaidAt().Format(stampLayout))
	field("About", m.Date)
	if m.StoredAt.Sub(m.CreatedAt).Abs() > time.Minute && !m.StoredAt.IsZero() {
		field("Stored", a.stamp(m.StoredAt))
	}
	if m.UpdatedAt.After(m.StoredAt) {
		field("Updated", a.stamp(m.UpdatedAt))
	}
	field("Expires", m.ExpiresOn)
	if !m.EraseAt.IsZero() {
		field("Erased", a.stamp(m.EraseAt))
	}
	field("Categories", strings.Join(m.Categories, ", "))
	field("Metadata", metadata)
	field("Related", strings.Join(shortIDs(m.LinkedIDs), ", "))
	if m.StepCount > 0 {
		field("Steps", strconv.Itoa(m.StepCount)+" (--step N gives one whole)")
	}
	a.printf("\n%s\n", strings.TrimSuffix(m.Text, "\n"))
	return nil
}

func shortIDs(ids []string) []string {
	short := make([]string, len(ids))
	for i, id := range ids {
		short[i] = shortID(id)
	}
	return short
}
