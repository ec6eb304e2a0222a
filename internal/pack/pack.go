// Package pack fits memories into a block for a prompt: dated, cited by short
// id, within a budget of tokens, and unable to break out of the block.
package pack

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/loci/loci/internal/text"
	"github.com/loci/loci/memory"
)

// Item is a memory that may go into a block.
type Item struct {
	memory.Memory
	Seq     int64  // orders turns said at the same time
	Passage string // the part that matched, if the text is long
	// Title says what a passage is part of.
	Title string
	// Partner is the turn without which this one makes little sense: its question, or its answer.
	Partner *Item
}

// Contents is what a block may hold. Each list is in order of importance.
type Contents struct {
	Query  string
	Pins   []Item
	Recent []Item
	Found  []Item
}

type section int

const (
	pinned section = iota
	recent
	found
)

// entry is an item with its line.
type entry struct {
	*Item
	section section
	heading string
	line    string
}

// minExcerpt is the fewest tokens worth showing of a text.
const minExcerpt = 12

// Block packs as much as fits in a budget. It is empty if there is nothing to show, or no room.
func Block(c Contents, tokens int) memory.Block {
	p := packer{terms: map[string]bool{}, taken: map[string]bool{}, headings: map[string]bool{}, left: tokens - text.Tokens(Wrap(""))}
	for _, term := range text.Terms(c.Query) {
		p.terms[term] = true
	}
	room := p.left
	longest := max(room/4, 80)

	// Pins and recent turns come first, but leave room for the answer to the query.
	forFound, forRecent := 0, room
	if len(c.Found) > 0 {
		forFound, forRecent = room/4, max(room/3, longest)
	}
	p.fill(pinned, c.Pins, forFound, max(longest, room/max(len(c.Pins), 1)))
	p.fill(recent, c.Recent, max(p.left-forRecent, 0), longest/2)
	p.fill(found, c.Found, 0, longest)
	p.fill(pinned, c.Pins, 0, longest)

	// Lines were counted one by one. Should the whole cost more, the least important go.
	block := render(p.entries)
	for block.Tokens > tokens && len(p.entries) > 0 {
		last := len(p.entries) - 1
		delete(p.taken, p.entries[last].ID)
		p.entries = p.entries[:last]
		block = render(p.entries)
	}
	if missing := len(slices.DeleteFunc(slices.Clone(c.Pins), func(pin Item) bool { return p.taken[pin.ID] })); missing > 0 {
		block.Notices = append(block.Notices, fmt.Sprintf("%d of %d pinned memories do not fit in %d tokens: raise the budget or unpin some", missing, len(c.Pins), tokens))
	} else if block.Text == "" && len(c.Recent)+len(c.Found) > 0 {
		block.Notices = append(block.Notices, fmt.Sprintf("no memory fits in %d tokens: raise the budget", tokens))
	}
	return block
}

type packer struct {
	terms    map[string]bool // of the query
	taken    map[string]bool // by id
	headings map[string]bool
	entries  []entry
	left     int
}

// fill adds items, each cut to longest, for as long as more than reserve tokens are left.
func (p *packer) fill(s section, items []Item, reserve, longest int) {
	for i := range items {
		if p.left-reserve < minExcerpt {
			return
		}
		// Only the first is cut further to make it fit: after that, a whole short memory is worth more than a scrap.
		if item := &items[i]; p.add(s, item, p.left-reserve, longest, i == 0) && item.Partner != nil {
			p.add(s, item.Partner, p.left-reserve, longest/2, false)
		}
	}
}

// add reports whether the item is in the block.
func (p *packer) add(s section, item *Item, room, longest int, squeeze bool) bool {
	if p.taken[item.ID] {
		return true
	}
	e := entry{Item: item, section: s, heading: heading(s, item)}
	overhead := 0
	if !p.headings[e.heading] {
		overhead = text.Tokens(e.heading)
	}
	for {
		e.line = p.line(s, item, longest)
		cost := overhead + text.Tokens(e.line)
		if cost <= room {
			p.left -= cost
			p.taken[item.ID], p.headings[e.heading] = true, true
			p.entries = append(p.entries, e)
			return true
		}
		if longest = min(longest, cost) * 4 / 5; !squeeze || longest < minExcerpt {
			return false
		}
	}
}

func heading(s section, item *Item) string {
	// The weekday lets a reader work out "last Friday".
	day := item.SaidAt().Format("Mon "+time.DateOnly) + ":\n"
	switch s {
	case pinned:
		return "Standing instructions and pins:\n"
	case recent:
		return "Latest turns, " + day
	}
	return day
}

func (p *packer) line(s section, item *Item, longest int) string {
	var notes []string
	if s == pinned {
		notes = append(notes, item.SaidAt().Format(time.DateOnly))
	}
	if item.ReplacedBy != "" {
		notes = append(notes, "superseded by "+ShortID(item.ReplacedBy))
	}
	if item.Date != "" && item.Date != item.SaidAt().Format(time.DateOnly) {
		notes = append(notes, "about "+item.Date)
	}
	label := ""
	if notes != nil {
		label = "(" + strings.Join(notes, ", ") + ") "
	}
	switch item.Type {
	case memory.Episodic:
		label += cmp.Or(item.Name, item.Role, memory.RoleUser) + ": "
	case memory.Procedural:
		label += "Procedure: " + markCuts(text.Truncate(item.Title, longest/3), item.Title) + "\n"
	}
	shown := item.Text
	if !fits(shown, longest) {
		if s == found || item.Passage != "" {
			shown = excerpt(cmp.Or(item.Passage, shown), p.terms, longest)
		} else {
			shown = text.Truncate(shown, longest)
		}
		shown = markCuts(shown, item.Text)
	}
	return "[" + ShortID(item.ID) + "] " + quote(label+shown) + "\n"
}

// ShortID is how a block cites a memory. Any method that takes an id takes this.
func ShortID(id string) string { return id[:min(len(id), 8)] }

// render groups entries under their headings: the best day first, and each day in the order it was said.
func render(entries []entry) memory.Block {
	block := memory.Block{IDs: []string{}}
	if len(entries) == 0 {
		return block
	}
	rank := map[string]int{}
	for i, e := range slices.Backward(entries) {
		rank[e.heading] = i
	}
	entries = slices.Clone(entries)
	slices.SortStableFunc(entries, func(a, b entry) int {
		order := cmp.Compare(a.section, b.section)
		if a.section == found {
			order = cmp.Or(order, cmp.Compare(rank[a.heading], rank[b.heading]), cmp.Compare(turn(a), turn(b)))
			if a.Type != memory.Episodic {
				return order // facts keep their order of relevance
			}
		}
		return cmp.Or(order, a.CreatedAt.Compare(b.CreatedAt), cmp.Compare(a.Seq, b.Seq))
	})
	var lines strings.Builder
	for i, e := range entries {
		if i == 0 || e.heading != entries[i-1].heading {
			lines.WriteString(e.heading)
		}
		lines.WriteString(e.line)
		block.IDs = append(block.IDs, e.ID)
	}
	block.Text = Wrap(lines.String())
	block.Tokens = text.Tokens(block.Text)
	return block
}

// turn sorts turns after the other kinds.
func turn(e entry) int {
	if e.Type == memory.Episodic {
		return 1
	}
	return 0
}
