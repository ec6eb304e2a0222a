package mcpserver

import (
	"cmp"
	"context"
	"strconv"

	"github.com/loci/loci/internal/text"
	"github.com/loci/loci/internal/wire"
	"github.com/loci/loci/memory"
)

// Hosts cut a tool's reply off at about 25,000 tokens.
const (
	listingTokens   = 12_000 // for all the texts of one listing
	leastItemTokens = 60
	defaultPageSize = 50
	resumeTokens    = 4000

	shortenedNotice = "Texts that end in … were shortened; get_memory gives one in full."
)

// shorten cuts a text down to its share of a listing, and reports whether it did.
func shorten(s *string, items int) bool {
	cut := text.Truncate(*s, max(listingTokens/items, leastItemTokens))
	if len(cut) == len(*s) {
		return false
	}
	*s = cut + "…"
	return true
}

func pageLink(page int) string { return "page=" + strconv.Itoa(page) }

func searchMemories(ctx context.Context, c Caller, args arguments) (any, error) {
	var given wire.SearchRequest
	var r reach
	if err := args.into(&given, &r); err != nil {
		return nil, err
	}
	service, err := c.reader(ctx, given.Value(), given.Filter, r)
	if err != nil {
		return nil, err
	}
	req, err := given.Request(c.Zone)
	if err != nil {
		return nil, err
	}
	found, err := service.Search(ctx, req)
	if err != nil {
		return nil, err
	}
	shortened := false
	for i := range found.Hits {
		shortened = shorten(&found.Hits[i].Text, len(found.Hits)) || shortened
	}
	if shortened {
		found.Notices = append(found.Notices, shortenedNotice)
	}
	return wire.NewResults(found), nil
}

func getMemories(ctx context.Context, c Caller, args arguments) (any, error) {
	var given wire.ListRequest
	var r reach
	if err := args.into(&given, &r); err != nil {
		return nil, err
	}
	service, err := c.reader(ctx, given.Value(), given.Filter, r)
	if err != nil {
		return nil, err
	}
	given.PageSize = cmp.Or(given.PageSize, defaultPageSize)
	page, err := service.List(ctx, given.Request())
	if err != nil {
		return nil, err
	}
	shortened := false
	for i := range page.Memories {
		shortened = shorten(&page.Memories[i].Text, len(page.Memories)) || shortened
	}
	if shortened {
		page.Notices = append(page.Notices, shortenedNotice)
	}
	reply := wire.NewPage(page)
	reply.Link(given.Paging, pageLink)
	return reply, nil
}

func getContext(ctx context.Context, c Caller, args arguments) (any, error) {
	var given wire.ContextRequest
	var r reach
	if err := args.into(&given, &r); err != nil {
		return nil, err
	}
	service, err := c.reader(ctx, given.Value(), given.Filter, r)
	if err != nil {
		return nil, err
	}
	req, err := given.Request(c.Zone)
	if err != nil {
		return nil, err
	}
	block, err := service.Context(ctx, req)
	return wire.NewBlock(block), err
}

func getMemory(ctx context.Context, c Caller, args arguments) (any, error) {
	var ref reference
	if err := args.into(&ref); err != nil {
		return nil, err
	}
	m, err := byID(ctx, c, ref.Value(), func(s memory.Service) (memory.Memory, error) { return s.Get(ctx, ref.id()) })
	return wire.NewMemory(m), err
}

func getProcedure(ctx context.Context, c Caller, args arguments) (any, error) {
	var given struct {
		reference
		Step   *int `json:"step"`
		Tokens int  `json:"tokens"`
	}
	switch err := args.into(&given); {
	case err != nil:
		return nil, err
	case given.Step != nil && given.Memory == "":
		return nil, memory.Invalidf("step needs the procedure's memory_id")
	case given.Step != nil:
		return byID(ctx, c, given.Value(), func(s memory.Service) (memory.Step, error) { return s.Step(ctx, given.id(), *given.Step) })
	case given.Memory != "":
		return getMemory(ctx, c, args)
	}
	ids := given.Value()
	ids.Agent = cmp.Or(ids.Agent, memory.Any)
	service, err := c.reader(ctx, ids, nil, reach{})
	if err != nil {
		return nil, err
	}
	block, err := service.Context(ctx, memory.ContextRequest{Resume: true, Tokens: cmp.Or(given.Tokens, resumeTokens)})
	return wire.NewBlock(block), err
}

func listEntities(ctx context.Context, c Caller, args arguments) (any, error) {
	var given struct {
		Type memory.EntityType `json:"type"`
		memory.Paging
	}
	if err := args.into(&given); err != nil {
		return nil, err
	}
	service, err := c.service(ctx, memory.Owner{}, false)
	if err != nil {
		return nil, err
	}
	given.Page = cmp.Or(given.Page, 1)
	page, err := service.Entities(ctx, memory.EntitiesRequest{Type: given.Type, Paging: given.Paging})
	reply := wire.NewEntityPage(page)
	reply.Link(given.Paging, pageLink)
	return reply, err
}

func listEvents(ctx context.Context, c Caller, args arguments) (any, error) {
	var paging memory.Paging
	var owner wire.Owner
	if err := args.into(&paging, &owner); err != nil {
		return nil, err
	}
	ids := owner.Value()
	ids.User = cmp.Or(ids.User, c.user())
	service, err := c.service(ctx, ids, false)
	if err != nil {
		return nil, err
	}
	paging.PageSize = cmp.Or(paging.PageSize, defaultPageSize/2)
	page, err := service.Events(ctx, paging)
	for _, event := range page.Events {
		shortenResults(event, len(page.Events))
	}
	reply := wire.NewEventPage(page)
	reply.Link(paging, pageLink)
	return reply, err
}

// shortenResults keeps an event, one of so many, from repeating a whole conversation.
func shortenResults(event memory.Event, events int) {
	for _, results := range [][]memory.Result{event.Results, event.Turns} {
		for i := range results {
			shorten(&results[i].Text, 4*events*len(results))
		}
	}
}

func getEventStatus(ctx context.Context, c Caller, args arguments) (any, error) {
	var given struct {
		Event string `json:"event_id"`
		wire.Owner
	}
	if err := args.into(&given); err != nil {
		return nil, err
	}
	event, err := byID(ctx, c, given.Value(), func(s memory.Service) (memory.Event, error) { return s.Event(ctx, given.Event) })
	shortenResults(event, 1)
	return wire.NewEvent(event), err
}
