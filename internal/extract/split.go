package extract

import (
	"time"
	"unicode/utf8"

	"github.com/loci/loci/internal/text"
	"github.com/loci/loci/memory"
)

// BatchTokens is how much of a conversation one call reads. Models skip facts in
// longer ones, and with the rest of the prompt and the reply it fits a context of 8,192.
const BatchTokens = 2500

const (
	messageOverhead = 12 // tokens of JSON around one message
	// No token is longer in practice; this keeps the cost of cutting a piece apart from the turn's length.
	maxTokenBytes = 16
)

// Readable reports whether a model is shown turns of this role. Tool output is bulky, and is nobody's word.
func Readable(role string) bool { return role != memory.RoleTool && role != memory.RoleSystem }

// Cutter fills one batch from consecutive turns.
type Cutter struct {
	Budget int // in tokens
	Batch  Batch
	used   int
}

// Used returns how many tokens of the budget are taken.
func (c *Cutter) Used() int { return c.used }

// Take adds a turn's text from a byte offset on, and returns the offset up to
// which the batch now holds it. That is short of the end if the batch is full or
// the day has changed. An empty batch always takes something.
func (c *Cutter) Take(turn *memory.Memory, from int) int {
	said, rest := turn.SaidAt(), turn.Text[from:]
	empty := len(c.Batch.Messages) == 0
	if !empty && said.Format(time.DateOnly) != c.Batch.Day.Format(time.DateOnly) {
		return from
	}
	end := min(len(rest), c.Budget*maxTokenBytes)
	for end < len(rest) && !utf8.RuneStart(rest[end]) {
		end++
	}
	head := rest[:end]
	if tokens := text.Tokens(head) + messageOverhead; c.used+tokens <= c.Budget && head == rest {
		c.used += tokens
	} else if empty {
		rest, c.used = rest[:text.Passages(head, c.Budget)[0].End], c.Budget
	} else {
		return from
	}
	c.Batch.Day = said
	c.Batch.Messages = append(c.Batch.Messages, Message{Role: turn.Role, Name: turn.Name, Text: rest})
	return from + len(rest)
}
