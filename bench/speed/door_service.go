package main

import (
	"context"
	"errors"

	"github.com/loci/loci"
	"github.com/loci/loci/internal/encoder"
	"github.com/loci/loci/memory"
)

// serviceDoor is the library, or the Go client of a server.
type serviceDoor struct {
	service func(memory.Scope) memory.Service
}

func (d serviceDoor) do(ctx context.Context, c call) (outcome, error) {
	s := d.service(c.scope())
	if c.Verb == "erase" && c.Memories != nil {
		if _, err := importAll(ctx, s, c.Memories); err != nil {
			return outcome{}, err
		}
	}
	return timed(func() (int, error) { return serve(ctx, s, c) })
}

func serve(ctx context.Context, s memory.Service, c call) (int, error) {
	switch c.Verb {
	case "search":
		found, err := s.Search(ctx, memory.SearchRequest{Query: c.Text, Limit: c.Limit, Filter: c.filter(), Rerank: c.Rerank})
		return len(found.Hits), err
	case "context":
		block, err := s.Context(ctx, memory.ContextRequest{Query: c.Text})
		return len(block.IDs), err
	case "page":
		page, err := s.List(ctx, memory.ListRequest{Paging: memory.Paging{PageSize: c.Limit}})
		return len(page.Memories), err
	case "get":
		_, err := s.Get(ctx, c.ID)
		return 1, err
	case "history":
		changes, err := s.History(ctx, c.ID)
		return len(changes), err
	case "export":
		count := 0
		for _, err := range s.Export(ctx, memory.ExportRequest{}) {
			if count++; err != nil {
				return 0, err
			}
		}
		return count, nil
	case "tidy":
		plan, err := s.PlanTidy(ctx, memory.TidyRequest{})
		return plan.Examined, err
	case "update":
		_, err := s.Update(ctx, c.ID, memory.Patch{Text: &c.Text})
		return 1, err
	case "add":
		event, err := s.Add(ctx, memory.AddRequest{Text: c.Text, Messages: c.Messages, Raw: true})
		return len(event.Results), err
	case "procedure":
		event, err := s.Add(ctx, memory.AddRequest{Messages: c.Messages, Type: memory.Procedural})
		return len(event.Results), err
	case "delete":
		gone, err := s.Delete(ctx, c.ID, memory.DeleteOptions{})
		return gone.Count, err
	case "erase":
		gone, err := s.DeleteAll(ctx, memory.DeleteAllRequest{})
		return gone.Count, err
	case "import":
		return importAll(ctx, s, c.Memories)
	}
	return 0, errors.ErrUnsupported
}

func importAll(ctx context.Context, s memory.Service, memories []memory.Memory) (int, error) {
	report, err := s.Import(ctx, func(yield func(memory.Portable) bool) {
		for i := 0; i < len(memories) && yield(memory.Portable{Memory: memories[i]}); i++ {
		}
	}, memory.ImportOptions{})
	return report.Imported, err
}

// libraryDoor is a store opened in this process.
type libraryDoor struct {
	serviceDoor
	db    *loci.DB
	spare place
}

func (b *bench) openLibrary(ctx context.Context, p place) (door, error) {
	db, err := loci.Open(ctx, loci.Options{DB: p.location()})
	if err != nil {
		return nil, err
	}
	return libraryDoor{serviceDoor{db.For}, db, b.place(p.system, "spare")}, nil
}

func (d libraryDoor) close() error { return d.db.Close() }

func (d libraryDoor) do(ctx context.Context, c call) (outcome, error) {
	if c.Verb != "reembed" {
		return d.serviceDoor.do(ctx, c)
	}
	if err := fillUnembedded(ctx, d.spare, c); err != nil {
		return outcome{}, err
	}
	db, err := loci.Open(ctx, loci.Options{DB: d.spare.location()})
	if err != nil {
		return outcome{}, err
	}
	got, err := timed(func() (int, error) { return db.Reembed(ctx, encoder.DefaultModel, nil) })
	return got, errors.Join(err, db.Close())
}

// fillUnembedded makes a store that holds a call's memories, and has no model.
func fillUnembedded(ctx context.Context, p place, c call) error {
	if err := p.reset(ctx, nil); err != nil {
		return err
	}
	db, err := loci.Open(ctx, loci.Options{DB: p.location(), Model: "none"})
	if err != nil {
		return err
	}
	_, err = importAll(ctx, db.For(c.scope()), c.Memories)
	return errors.Join(err, db.Close())
}
