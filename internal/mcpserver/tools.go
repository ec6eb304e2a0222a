package mcpserver

import "slices"

func tools() []tool {
	owner := []parameter{
		optional("user_id", "string", "Filled in if absent."),
		optional("app_id", "string", "The project. Filled in if absent."),
		optional("agent_id", "string", ""),
		optional("run_id", "string", ""),
	}
	owned := func(parameters ...parameter) []parameter { return slices.Concat(parameters, owner) }
	id := required("memory_id", "string", "An id, its first 8 characters, or a citation.")
	whose := optional("user_id", "string", "Only if it is another user's.")
	filters := optional("filters", "object", `Such as {"metadata":{"type":"decision"}} or {"created_at":{"gte":"2025-03-01"}}; joined with AND, OR, NOT.`)
	scope := optional("scope", "string", `"global" covers all of the user's projects.`)
	page, pageSize := optional("page", "integer", "From 1."), optional("page_size", "integer", "")
	messages := objectOf(required("role", "string", ""), required("content", "string", ""))

	return []tool{
		{"add_memory", adds, "Save one self-contained statement, as written. The reply lists the closest existing memories: if the new one corrects any of them, call again with the same text and their ids in supersedes.", owned(
			optional("text", "string", "The statement."),
			list("messages", "A conversation to keep, instead of text.", messages),
			list("supersedes", "Ids of memories that this one replaces. They stay as history.", map[string]any{"type": "string"}),
			optional("metadata", "object", `Such as {"type":"decision"}; other types are convention, bug_fix, anti_pattern, user_preference, environmental, task_learning.`),
			optional("pinned", "boolean", "Give it at the start of every session."),
			optional("infer", "boolean", "False draws no facts from messages."),
			optional("timestamp", "string", "When it was said, if not now."),
			optional("scope", "string", `"global" saves it for every project.`),
		), addMemory},
		{"search_memories", reads, "Find memories by meaning and by exact words, best first.", owned(
			required("query", "string", "A question, a topic or an error message."), filters,
			optional("top_k", "integer", "10 if absent."), optional("rerank", "boolean", "Slower and more exact."), scope,
		), searchMemories},
		{"get_context", reads, "Get the pinned memories and those that bear on a task, dated and cited, within a token budget.", owned(
			optional("query", "string", "The task."), optional("tokens", "integer", "1000 if absent."), filters, scope,
		), getContext},
		{"get_memories", reads, "List memories, newest first.", owned(filters, page, pageSize, scope), getMemories},
		{"get_memory", reads, "Get one memory in full.", []parameter{id, whose}, getMemory},
		{"update_memory", overwrites, "Correct a memory's wording, metadata or pin. If the fact itself has changed, use add_memory with supersedes.", []parameter{
			id, optional("text", "string", ""), optional("metadata", "object", "Merged by key."), optional("pinned", "boolean", ""), whose,
		}, updateMemory},
		{"delete_memory", erases, "Erase one memory for good.", []parameter{id, whose}, deleteMemory},
		{"delete_all_memories", erases, "Erase for good all of this user's memories in this project, or those of the ids given. Only when the user asks.", owned(
			optional("filters", "object", "Narrows what is erased."), optional("dry_run", "boolean", "Only count."),
		), deleteAllMemories},
		{"delete_entities", erases, "Erase a user, project, agent or run for good, with its memories. A user goes from every project. Only when the user asks.", []parameter{
			optional("user_id", "string", ""), optional("app_id", "string", ""), optional("agent_id", "string", ""), optional("run_id", "string", ""),
			optional("dry_run", "boolean", "Only count."),
		}, deleteEntities},
		{"list_entities", reads, "List the users, projects, agents and runs that have memories.", []parameter{
			optional("type", "string", "user, app, agent or run."), page, pageSize,
		}, listEntities},
		{"list_events", reads, "List recent adds and deletions with their outcomes.", []parameter{page, pageSize, whose}, listEvents},
		{"get_event_status", reads, "See how an add or a deletion ended.", []parameter{required("event_id", "string", ""), whose}, getEventStatus},
		{"add_procedure", adds, "Record a task step by step, so that it can be resumed or repeated. Send all the steps so far each time.", owned(
			optional("task", "string", "The goal."),
			list("steps", "In order, with commands and results exact.", objectOf(required("action", "string", ""), optional("result", "string", ""), optional("failed", "boolean", ""))),
			list("messages", "The run as chat messages, instead of steps.", messages),
			optional("metadata", "object", ""),
		), addProcedure},
		{"get_procedure", reads, "Get a recorded procedure by id, or one of its steps uncut. With no id, get the newest one in order to resume it.", owned(
			optional("memory_id", "string", ""), optional("step", "integer", "From 1."), optional("tokens", "integer", "The budget when resuming."),
		), getProcedure},
	}
}
