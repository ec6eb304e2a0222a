package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/loci/loci/internal/eval"
	"github.com/loci/loci/internal/text"
	"github.com/loci/loci/memory"
)

// set is one kind of data. Its weight is its share of the fit, however many questions it has.
type set struct {
	name          string
	weight        float64
	conversations []eval.Conversation
	calibrates    float64 // its share of the calibration
	complete      bool    // all that is relevant is labelled
}

// setsOf stores each conversation in the several ways that users would.
func setsOf(conversations []eval.Conversation) []*set {
	var sets []*set
	var crowd eval.Conversation
	add := func(name string, weight, calibrates float64, c eval.Conversation) {
		i := slices.IndexFunc(sets, func(s *set) bool { return s.name == name })
		if i < 0 {
			i, sets = len(sets), append(sets, &set{name: name, weight: weight, calibrates: calibrates, complete: c.Format == eval.Plain})
		}
		sets[i].conversations = append(sets[i].conversations, c)
	}
	for _, c := range conversations {
		switch {
		case len(c.Questions) == 0:
		case c.Format == eval.BEAM:
			add("beam", 0.8, 0.3, c)
		case c.Format == eval.LoCoMo:
			turns := c
			turns.Facts = nil
			add("locomo", 1, 0.3, turns)
			add("notes", 0.8, 0.2, c.AsNotes())
			add("facts", 0.4, 0.1, c)
			add("mixed", 0.3, 0, mixed(c))
			crowd = turns
			add("bursts", 0.5, 0.1, bursts(turns))
		case text.HasCJK(c.Questions[0].Text):
			add("chinese", 0.1, 1, c)
		default:
			if len(c.Notes) == 0 {
				add("chats", 0.2, 1.5, c)
				c.Turns = slices.Concat(crowd.Turns, c.Turns)
				add("buried", 0, 0.5, c)
				continue
			}
			add("small", 0.2, 1, c)
			add("said", 0.1, 1, notesAsTurns(c))
			crowded := c
			crowded.Turns = crowd.Turns
			add("crowded", 0.1, 0.3, crowded)
			for _, few := range handfuls(c) {
				add("tiny", 0, 0.4, few)
			}
		}
	}
	return sets
}

// notesAsTurns has the user say each note in a conversation.
func notesAsTurns(c eval.Conversation) eval.Conversation {
	for _, note := range c.Notes {
		c.Turns = append(c.Turns, eval.Turn{ID: note.Sources[0], Message: memory.Message{Role: memory.RoleUser, Content: note.Text, At: note.At}})
	}
	c.Notes = nil
	return c
}

// mixed keeps every other day as turns and the rest as notes, so that the two kinds' scores are on one scale.
func mixed(c eval.Conversation) eval.Conversation {
	asNotes := map[int64]bool{}
	for _, turn := range c.Turns {
		if _, seen := asNotes[turn.At.Unix()]; !seen {
			asNotes[turn.At.Unix()] = len(asNotes)%2 == 1
		}
	}
	c.Turns = slices.DeleteFunc(slices.Clone(c.Turns), func(t eval.Turn) bool { return asNotes[t.At.Unix()] })
	c.Notes = slices.DeleteFunc(slices.Clone(c.Facts), func(f eval.Statement) bool { return !asNotes[f.At.Unix()] })
	c.Facts = nil
	return c
}

// bursts sends each sentence as a message of its own, as people do on their phones. Of a turn
// that is evidence, the sentence that shares most with the answer and the question is taken to be.
func bursts(c eval.Conversation) eval.Conversation {
	parts := map[string][]eval.Turn{}
	whole := c.Turns
	c.Turns, c.Questions = nil, slices.Clone(c.Questions)
	for _, turn := range whole {
		marked := strings.NewReplacer(". ", ".\n", "! ", "!\n", "? ", "?\n").Replace(turn.Content)
		for i, sentence := range strings.FieldsFunc(marked, func(r rune) bool { return r == '\n' }) {
			part := eval.Turn{ID: fmt.Sprint(turn.ID, "/", i), Message: memory.Message{Role: turn.Role, Name: turn.Name, Content: sentence, At: turn.At}}
			c.Turns, parts[turn.ID] = append(c.Turns, part), append(parts[turn.ID], part)
		}
	}
	for i := range c.Questions {
		q := &c.Questions[i]
		answer, asked := text.Terms(q.Answer), text.Terms(q.Text)
		overlap := func(part eval.Turn) (shared int) {
			for _, term := range text.Terms(part.Content) {
				if slices.Contains(answer, term) {
					shared += 200
				} else if slices.Contains(asked, term) {
					shared += 100
				}
				shared++
			}
			return shared
		}
		q.Evidence = slices.Clone(q.Evidence)
		for n, id := range q.Evidence {
			q.Evidence[n] = slices.MaxFunc(parts[id], func(a, b eval.Turn) int { return overlap(a) - overlap(b) }).ID
		}
	}
	return c
}

// handfuls makes the stores of new users, with one, three and six notes.
func handfuls(c eval.Conversation) (all []eval.Conversation) {
	rest := c.Notes
	for _, size := range []int{1, 3, 6} {
		few := c
		few.Notes, rest, few.Questions = rest[:min(size, len(rest))], rest[min(size, len(rest)):], nil
		for i, q := range c.Questions {
			held := slices.ContainsFunc(few.Notes, func(n eval.Statement) bool { return slices.Contains(q.Evidence, n.Sources[0]) })
			if held || len(q.Evidence) == 0 && i%3 == len(all) {
				few.Questions = append(few.Questions, q)
			}
		}
		all = append(all, few)
	}
	return all
}
