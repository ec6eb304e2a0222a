package mcpserver

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/loci/loci/internal/text"
	"github.com/loci/loci/internal/wire"
	"github.com/loci/loci/memory"
)

const (
	maxClosest    = 3
	closestTokens = 200 // of the new text as a query, and of each text found

	// defaultAgent owns the procedures of a caller that names no agent.
	defaultAgent = "assistant"
)

// added is the reply to an add.
type added struct {
	ID string `json:"id,omitempty"` // if it stored one memory
	wire.Added
	Closest []neighbour `json:"closest,omitzero"`
}

type neighbour struct {
	ID    string    `json:"id"`
	Text  string    `json:"memory"`
	Said  time.Time `json:"created_at"`
	Score float64   `json:"score"`
}

func addMemory(ctx context.Context, c Caller, args arguments) (any, error) {
	req, err := readAdd(c, args)
	if err != nil {
		return nil, err
	}
	if req.Text == "" && len(req.Messages) == 0 {
		return nil, memory.Invalidf("add_memory needs text or messages")
	}
	return add(ctx, c, req)
}

func addProcedure(ctx context.Context, c Caller, args arguments) (any, error) {
	var given struct {
		Task  string        `json:"task"`
		Steps []memory.Step `json:"steps"`
	}
	if err := args.into(&given); err != nil {
		return nil, err
	}
	req, err := readAdd(c, args)
	if err != nil {
		return nil, err
	}
	if len(given.Steps) == 0 && len(req.Messages) == 0 {
		return nil, memory.Invalidf("add_procedure needs steps or messages")
	}
	if given.Task != "" {
		req.Messages = slices.Insert(req.Messages, 0, memory.Message{Role: memory.RoleUser, Content: given.Task})
	}
	for _, step := range given.Steps {
		req.Messages = append(req.Messages,
			memory.Message{Role: memory.RoleAssistant, Content: step.Action},
			memory.Message{Role: memory.RoleTool, Content: step.Result, Failed: step.Failed})
	}
	req.Type = memory.Procedural
	return add(ctx, c, req)
}

// addition is an add, with what its caller should know of how it was read.
type addition struct {
	memory.AddRequest
	notices []string
}

// readAdd returns the add that the arguments ask for, with its owner filled in.
func readAdd(c Caller, args arguments) (req addition, err error) {
	var given wire.AddRequest
	var r reach
	if err := args.into(&given, &r); err != nil {
		return req, err
	}
	if req.AddRequest, req.notices, err = given.Request(c.Zone); err != nil {
		return req, err
	}
	if len(req.Messages) > 0 {
		req.Text = ""
	}
	for i, citation := range req.Supersedes {
		req.Supersedes[i] = bareID(citation)
	}
	req.Guide.Instructions = cmp.Or(req.Guide.Instructions, c.Guide.Instructions)
	req.Guide.AgentInstructions = cmp.Or(req.Guide.AgentInstructions, c.Guide.AgentInstructions)
	req.Owner, err = c.fill(req.Owner, nil, r)
	return req, err
}

func add(ctx context.Context, c Caller, req addition) (any, error) {
	if req.Type == memory.Procedural {
		req.Owner.Agent = cmp.Or(req.Owner.Agent, c.Bound.Agent, defaultAgent)
	}
	service, err := c.service(ctx, req.Owner, true)
	if err != nil {
		return nil, err
	}
	event, err := service.Add(ctx, req.AddRequest)
	if err != nil {
		return nil, err
	}
	event.Notices = append(event.Notices, req.notices...)
	var reply added
	if len(event.Results) == 1 {
		reply.ID = event.Results[0].ID
	}
	if req.Type != memory.Procedural && reply.ID != "" {
		if reply.Closest, err = closest(ctx, service, event.Results[0]); err != nil {
			event.Notices = append(event.Notices, "It is stored, but the search for the closest memories failed; try search_memories.")
		}
	}
	shortenResults(event, 1)
	reply.Added = wire.NewAdded(event)
	return reply, nil
}

// closest returns the current facts and notes that a new one may repeat or correct.
func closest(ctx context.Context, service memory.Service, stored memory.Result) ([]neighbour, error) {
	found, err := service.Search(ctx, memory.SearchRequest{
		Query: text.Truncate(stored.Text, closestTokens), Limit: maxClosest + 1, LatestOnly: true,
		Filter: memory.Filter{"memory_type": string(memory.Semantic)},
	})
	neighbours := []neighbour{}
	for _, hit := range found.Hits {
		if hit.ID != stored.ID && len(neighbours) < maxClosest {
			shorten(&hit.Text, listingTokens/closestTokens)
			neighbours = append(neighbours, neighbour{hit.ID, hit.Text, hit.CreatedAt, hit.Score})
		}
	}
	return neighbours, err
}

func updateMemory(ctx context.Context, c Caller, args arguments) (any, error) {
	var ref reference
	var given wire.Patch
	if err := args.into(&ref, &given); err != nil {
		return nil, err
	}
	patch, err := given.Request(c.Zone)
	if err != nil {
		return nil, err
	}
	m, err := byID(ctx, c, ref.Value(), func(s memory.Service) (memory.Memory, error) { return s.Update(ctx, ref.id(), patch) })
	return wire.NewMemory(m), err
}

func deleteMemory(ctx context.Context, c Caller, args arguments) (any, error) {
	var ref reference
	if err := args.into(&ref); err != nil {
		return nil, err
	}
	deletion, err := byID(ctx, c, ref.Value(), func(s memory.Service) (memory.Deletion, error) {
		return s.Delete(ctx, ref.id(), memory.DeleteOptions{})
	})
	return wire.NewDeletion(deletion, memory.DeleteOptions{}), err
}

// readErasure refuses wildcards: crossing owners is for a person at the command line.
func readErasure(args arguments) (wire.DeleteAllRequest, memory.Owner, error) {
	var given wire.DeleteAllRequest
	err := args.into(&given)
	ids := given.Value()
	if err == nil && slices.Contains([]string{ids.User, ids.Agent, ids.App, ids.Run}, memory.Any) {
		err = memory.Invalidf("%q is not the name of an owner, so nothing was deleted", memory.Any)
	}
	return given, ids, err
}

func deleteAllMemories(ctx context.Context, c Caller, args arguments) (any, error) {
	given, named, err := readErasure(args)
	if err != nil {
		return nil, err
	}
	// The filter is not consulted, so it can only narrow what the ids select.
	ids, err := c.fill(named, nil, reach{})
	if err != nil {
		return nil, err
	}
	if named == (memory.Owner{}) && cmp.Or(ids.App, c.Bound.App) == "" {
		return nil, memory.Invalidf("no project is known here, so nothing was deleted: name app_id, or user_id for all of a user's memories")
	}
	return erase(ctx, c, ids, memory.DeleteAllRequest{Filter: given.Filter, DryRun: given.DryRun})
}

func deleteEntities(ctx context.Context, c Caller, args arguments) (any, error) {
	given, ids, err := readErasure(args)
	if err != nil {
		return nil, err
	}
	if ids == (memory.Owner{}) {
		return nil, memory.ErrNoOwner
	}
	var req memory.DeleteAllRequest
	// Given a user, only that user's part of a shared project goes.
	if ids.User = cmp.Or(ids.User, c.user()); ids.User == "" {
		kind, name := memory.EntityAgent, ids.Agent
		if ids.Run != "" {
			kind, name = memory.EntityRun, ids.Run
		} else if ids.App != "" {
			kind, name = memory.EntityApp, ids.App
		}
		if req, err = wire.EntityDeletion(kind, name, ""); err != nil {
			return nil, err
		}
	}
	req.DryRun = given.DryRun
	return erase(ctx, c, ids, req)
}

func erase(ctx context.Context, c Caller, ids memory.Owner, req memory.DeleteAllRequest) (any, error) {
	service, err := c.service(ctx, ids, false)
	if err != nil {
		return nil, err
	}
	deletion, err := service.DeleteAll(ctx, req)
	return struct {
		wire.Deletion
		memory.Owner
	}{wire.NewDeletion(deletion, memory.DeleteOptions{DryRun: req.DryRun}), ids}, err
}
