package main

import (
	"context"
	"errors"
	"fmt"
	"os"
)

type object = map[string]any

// mcpDoor is `loci mcp`, on standard input and output.
type mcpDoor struct {
	*pipe
	cli cliDoor
	id  int
}

func (b *bench) openMCP(ctx context.Context, p place) (door, error) {
	cmd := b.command(ctx, p, "mcp")
	cmd.Stderr = os.Stderr
	server, err := startPipe(cmd)
	if err != nil {
		return nil, err
	}
	_, err = server.ask(object{"jsonrpc": "2.0", "id": "hello", "method": "initialize", "params": object{
		"protocolVersion": "2025-06-18", "capabilities": object{}, "clientInfo": object{"name": "speed", "version": "1"},
	}})
	err = errors.Join(err, server.tell(object{"jsonrpc": "2.0", "method": "notifications/initialized"}))
	return &mcpDoor{pipe: server, cli: cliDoor{bench: b, place: p}}, err
}

func (d *mcpDoor) do(ctx context.Context, c call) (outcome, error) {
	name, args, count := tool(c)
	if name == "" {
		return outcome{}, errors.ErrUnsupported
	}
	if c.Verb == "erase" && c.Memories != nil {
		if _, err := d.cli.do(ctx, call{Verb: "import", User: c.User, Memories: c.Memories}); err != nil {
			return outcome{}, err
		}
	}
	if args["user_id"] = c.User; c.ID == "" {
		args["app_id"] = project
	}
	if c.Run != "" {
		args["run_id"] = c.Run
	}
	d.id++
	return timed(func() (int, error) {
		reply, err := d.ask(object{"jsonrpc": "2.0", "id": d.id, "method": "tools/call", "params": object{"name": name, "arguments": args}})
		content := reply.Get("result.structuredContent")
		if err == nil && (!content.Exists() || reply.Get("result.isError").Bool()) {
			err = fmt.Errorf("%s answered %s", name, reply.Raw)
		}
		return count(content.Raw), err
	})
}

func tool(c call) (name string, args object, count counter) {
	results := field("results.#")
	switch c.Verb {
	case "search":
		return "search_memories", object{"query": c.Text, "top_k": c.Limit, "rerank": c.Rerank, "filters": c.filter()}, results
	case "context":
		return "get_context", object{"query": c.Text}, field("memory_ids.#")
	case "page":
		return "get_memories", object{"page_size": c.Limit}, results
	case "get":
		return "get_memory", object{"memory_id": c.ID}, succeeded
	case "update":
		return "update_memory", object{"memory_id": c.ID, "text": c.Text}, succeeded
	case "add":
		if c.Messages == nil {
			return "add_memory", object{"text": c.Text}, results
		}
		return "add_memory", object{"messages": c.Messages, "infer": false}, results
	case "procedure":
		return "add_procedure", object{"messages": c.Messages, "agent_id": c.Agent}, results
	case "delete":
		return "delete_memory", object{"memory_id": c.ID}, succeeded
	case "erase":
		return "delete_all_memories", object{}, field("deleted")
	}
	return "", nil, nil
}
