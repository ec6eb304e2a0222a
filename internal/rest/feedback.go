package rest

import (
	"github.com/loci/loci/internal/engine/auth"
	"github.com/loci/loci/internal/wire"
)

func feedbackRoutes() []route {
	return []route{
		handle(route{method: "POST", path: "/v1/feedback/", access: auth.Write, name: "rate",
			summary: "Rate a memory. The rating is kept with it, and does not change ranking."}, rate),
		handle(route{method: "GET", path: "/v1/memories/{memory_id}/feedback/", access: auth.Read, name: "rating",
			summary: "Get a memory's rating."}, rating),
	}
}

type rated struct {
	wire.Message
	wire.Feedback
}

func rate(c *call, _ none, body wire.FeedbackRequest) (rated, error) {
	id, err := wholeID(body.MemoryID)
	if err != nil {
		return rated{}, err
	}
	value, reason := body.Value()
	stored, err := c.server.Engine.Feedback.Rate(c.ctx, c.Scope, id, value, reason)
	return rated{wire.Message{Text: "Feedback recorded."}, stored}, err
}

func rating(c *call, query byID, _ none) (wire.Feedback, error) {
	id, err := c.memoryID(query)
	if err != nil {
		return wire.Feedback{}, err
	}
	return c.server.Engine.Feedback.Rating(c.ctx, c.Scope, id)
}
