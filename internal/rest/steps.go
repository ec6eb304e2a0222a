package rest

import (
	"github.com/loci/loci/internal/procedure"
	"github.com/loci/loci/internal/wire"
	"github.com/loci/loci/memory"
)

const outlineChars = 200

type outlineQuery struct {
	byID
	memory.Paging
}

type outline struct {
	wire.Pages
	Objective string        `json:"objective,omitempty"`
	Progress  string        `json:"progress,omitempty"`
	Results   []memory.Step `json:"results" jsonschema:"Each step's number, the start of its action, and whether it failed."`
}

func steps(c *call, query outlineQuery, _ none) (reply outline, err error) {
	id, err := c.memoryID(query.byID)
	if err != nil {
		return reply, err
	}
	offset, size, err := query.Bounds()
	if err != nil {
		return reply, err
	}
	m, err := c.Service.Get(c.ctx, id)
	if err != nil {
		return reply, err
	}
	run, _ := procedure.Head(m.Text)
	reply = outline{wire.Pages{Count: m.StepCount}, run.Objective, run.Progress, []memory.Step{}}
	c.link(&reply.Pages, query.Paging)
	for number := offset + 1; number <= min(offset+size, m.StepCount); number++ {
		step, err := c.Service.Step(c.ctx, m.ID, number)
		if err != nil {
			return reply, err
		}
		reply.Results = append(reply.Results, memory.Step{Number: number, Action: excerpt(step.Action, outlineChars), Failed: step.Failed})
	}
	return reply, nil
}

// excerpt cuts a text to so many characters and an ellipsis; a limit below 1 keeps it whole.
func excerpt(text string, limit int) string {
	if limit < 1 {
		return text
	}
	for i := range text {
		if limit--; limit < 0 {
			return text[:i] + "…"
		}
	}
	return text
}
