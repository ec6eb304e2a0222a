// managed-by: loci
// Passes OpenCode's events to `loci hook opencode`. Delete the line above to keep your own edits.
import { spawn } from "node:child_process";

const binary = "loci";
const timeoutMs = 10_000;

/**
 * @typedef {{ type: string, id?: string, text?: string, synthetic?: boolean, ignored?: boolean, sessionID?: string,
 *   messageID?: string, callID?: string, tool?: string,
 *   state?: { status: string, input?: object, output?: string, error?: string } }} Part
 * @typedef {{ info: { role: string, summary?: unknown }, parts: Part[] }} Message
 * @typedef {{ session: { messages(options: { path: { id: string } }): Promise<{ data?: Message[] }> } }} Client
 */

/**
 * Runs one hook, and resolves to the context that it gives. It never rejects.
 * @param {string} event
 * @param {object} input
 * @returns {Promise<string>}
 */
function hook(event, input) {
  return new Promise((resolve) => {
    const child = spawn(binary, ["hook", "opencode", event], { stdio: ["pipe", "pipe", "ignore"], timeout: timeoutMs });
    let output = "";
    child.stdout.setEncoding("utf8").on("data", (chunk) => (output += chunk));
    child.on("error", () => resolve("")).on("close", () => resolve(output.trim()));
    child.stdin.on("error", () => {}).end(JSON.stringify(input));
  });
}

/**
 * Returns what the person or the model wrote, without what tools and plugins added.
 * @param {Part[]} parts
 */
function spoken(parts) {
  return parts
    .filter((part) => part.type === "text" && !part.synthetic && !part.ignored)
    .map((part) => part.text)
    .join("\n");
}

/**
 * Returns a message, and the results of its tool calls, in loci's shape.
 * @param {Message} message
 */
function steps({ info, parts }) {
  const tools = parts.filter((part) => part.type === "tool");
  const calls = tools.map(({ callID, tool, state }) => ({ id: callID, name: tool, arguments: JSON.stringify(state?.input) }));
  const results = tools.map(({ callID, state }) => ({
    role: "tool",
    tool_call_id: callID,
    content: state?.output ?? state?.error ?? "",
    is_error: state?.status === "error",
  }));
  return [{ role: info.role, content: spoken(parts), calls }, ...results];
}

/** @param {{ client: Client, directory: string }} context */
export const Loci = async ({ client, directory }) => {
  /** Sessions that have had their standing context. @type {Set<string>} */
  const greeted = new Set();
  /** Subagents' sessions, whose prompts are not the user's words. @type {Set<string>} */
  const children = new Set();

  /** @type {(event: string, session: string, fields?: object) => Promise<string>} */
  const run = async (event, session, fields) =>
    children.has(session) ? "" : hook(event, { session_id: session, cwd: directory, ...fields });

  /** Returns a session's messages, without the summaries of its compactions. @param {string} id */
  const history = async (id) => {
    const { data = [] } = await client.session.messages({ path: { id } }).catch(() => ({ data: undefined }));
    return data.filter(({ info }) => info.summary !== true);
  };

  return {
    /** @type {(input: { sessionID: string }, output: { message: { id: string }, parts: Part[] }) => Promise<void>} */
    "chat.message": async ({ sessionID }, { message, parts }) => {
      const standing = greeted.has(sessionID) ? "" : await run("session.created", sessionID);
      greeted.add(sessionID);
      const text = [standing, await run("chat.message", sessionID, { prompt: spoken(parts) })].filter(Boolean).join("\n");
      if (text) {
        const id = `prt_${message.id.replace(/^msg_/, "")}loci`;
        parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true });
      }
    },

    /** @type {(input: { tool: string, sessionID: string, args?: object }, output: { output: string, metadata?: { exit?: number } }) => Promise<void>} */
    "tool.execute.after": async ({ tool, sessionID, args }, result) => {
      if (tool !== "bash" || result.metadata?.exit === 0) return;
      const tool_response = { output: result.output, exit_code: result.metadata?.exit };
      const text = await run("tool.execute.after", sessionID, { tool_name: tool, tool_input: args, tool_response });
      if (text) result.output += `\n\n${text}`;
    },

    /** @param {{ sessionID: string }} input */
    "experimental.session.compacting": async ({ sessionID }) => {
      await run("experimental.session.compacting", sessionID, { messages: (await history(sessionID)).flatMap(steps) });
      greeted.delete(sessionID);
    },

    /** @param {{ event: { type: string, properties: { sessionID?: string, info?: { id: string, parentID?: string } } } }} input */
    event: async ({ event: { type, properties } }) => {
      if (type === "session.created" && properties.info?.parentID) children.add(properties.info.id);
      if (type !== "session.idle" || !properties.sessionID) return;
      const last = (await history(properties.sessionID)).at(-1);
      const reply = last?.info.role === "assistant" ? spoken(last.parts) : "";
      await run(type, properties.sessionID, { last_assistant_message: reply });
    },
  };
};
