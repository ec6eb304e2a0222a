// Every public method of npm's mem0ai. test_node.py starts the server and runs this.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { AuthenticationError, MemoryClient, MemoryNotFoundError, ValidationError, WebhookEvent } from "mem0ai";

const host = process.env.LOCI_URL;
assert.match(host ?? "", /^http:\/\/127\.0\.0\.1:/, "LOCI_URL must name a server on loopback");
const hasModel = process.env.HAS_MODEL === "True";

const driven = new Set();
// Untyped, since the client's own types disagree with what Mem0's service sends.
/** @type {any} */
const client = new Proxy(new MemoryClient({ apiKey: process.env.LOCI_API_KEY ?? "", host }), {
  get(target, name) {
    driven.add(name);
    return Reflect.get(target, name).bind(target);
  },
});

/** @param {() => Promise<unknown>} check */
async function eventually(check) {
  for (const deadline = Date.now() + 60_000; !(await check()); await sleep(50)) {
    assert.ok(Date.now() < deadline, "it never happened");
  }
}

/** @type {(userId: string, text: string) => Promise<string>} */
const note = async (userId, text) => (await client.add([{ role: "user", content: text }], { userId, infer: false })).results[0].id;

/** @type {(userId: string) => Promise<any[]>} */
const listed = async (userId) => (await client.getAll({ filters: { user_id: userId } })).results;

/** @param {string} userId */
async function converse(userId) {
  for (const [said, answered] of [
    ["Hello, I'm Noor. The colour I like best is teal.", "Teal it is, Noor."],
    ["I'm a harbour pilot at Tern Marine.", "A harbour pilot, noted."],
  ]) {
    const added = await client.add([{ role: "user", content: said }, { role: "assistant", content: answered }], { userId });
    assert.equal(added.status, hasModel ? "PENDING" : "SUCCEEDED");
    assert.ok(added.eventId);
  }
}

test("ping, and errors of the right class", async (t) => {
  await client.ping();
  await assert.rejects(client.get("not-an-id"), ValidationError);
  await assert.rejects(client.get("00000000-0000-0000-0000-000000000000"), MemoryNotFoundError);
  t.mock.method(console, "error", () => {});
  const stranger = new MemoryClient({ apiKey: "m0-wrong", host });
  await assert.rejects(stranger.ping(), AuthenticationError);
});

test("what is listed right after an add stays usable while facts are drawn", async () => {
  const userId = "noor";
  await converse(userId);
  const ids = (await listed(userId)).map((m) => m.id);
  assert.ok(ids.length > 0);
  const got = await client.get(ids[0]);
  assert.deepEqual([got.userId, got.metadata, Array.isArray(got.categories)], [userId, {}, true]);
  assert.ok(Date.parse(got.createdAt) <= Date.parse(got.updatedAt));
  await client.update(ids[0], { text: "Likes amber", metadata: { snake_key: 1, camelKey: 2 } });

  if (hasModel) await eventually(async () => (await listed(userId)).every((m) => m.memoryType === "semantic_memory"));
  const updated = await client.get(ids[0]);
  assert.deepEqual([updated.memory, updated.metadata], ["Likes amber", { snake_key: 1, camelKey: 2 }]);
  const history = await client.history(ids[0]);
  assert.deepEqual(history.map((/** @type {any} */ h) => [h.event, h.oldMemory]), [["ADD", null], ["UPDATE", got.memory]]);
  assert.equal(typeof (await client.delete(ids[0])).message, "string");
  await assert.rejects(client.get(ids[0]), MemoryNotFoundError);
  assert.equal(typeof (await client.deleteAll({ userId })).message, "string");
  await client.deleteUsers({ userId });
  assert.deepEqual(await listed(userId), []);
});

test("search answers a plain question and a vague one, before extraction and after", async () => {
  const userId = "sam";
  await converse(userId);
  for (const settled of [false, true]) {
    if (settled && hasModel) await eventually(async () => (await listed(userId)).every((m) => m.memoryType === "semantic_memory"));
    const found = await client.search("Which colour do I like?", { filters: { user_id: userId }, topK: 1 });
    assert.equal(found.results.length, 1);
    assert.match(found.results[0].memory, /teal/i);
    const vague = await client.search("What do you know about me?", { filters: { OR: [{ user_id: userId }] } });
    assert.ok(vague.results[0].score > 0);
  }
  assert.equal((await client.getAll({ filters: { userId }, page: 1, pageSize: 1 })).results.length, 1);
  const nobody = randomUUID();
  assert.deepEqual((await client.search("anything", { filters: { user_id: nobody } })).results, []);
  assert.deepEqual(await client.getAll({ filters: { user_id: nobody } }), { count: 0, next: null, previous: null, results: [] });
  assert.equal((await client.deleteAll({ userId: nobody })).deleted, 0);
});

test("batches, feedback and entities", async () => {
  const [first, second] = [await note("bo", "One"), await note("bo", "Two")];
  await client.batchUpdate([{ memoryId: first, text: "Uno" }]);
  await client.batchDelete([second]);
  assert.deepEqual((await listed("bo")).map((m) => m.memory), ["Uno"]);
  assert.equal((await client.feedback({ memoryId: first, feedback: "POSITIVE", feedbackReason: "Right" })).feedbackReason, "Right");
  const bo = (await client.users({ page: 1, pageSize: 10 })).results.find((/** @type {any} */ e) => e.name === "bo");
  await client.deleteUser({ entity_id: bo.id, entity_type: bo.type });
  assert.deepEqual(await listed("bo"), []);
});

test("project settings", async () => {
  const read = async () => (await client.getProject({ fields: ["customInstructions"] })).customInstructions;
  assert.equal(await read(), null);
  await client.updateProject({ customInstructions: "Keep hobbies" });
  assert.equal(await read(), "Keep hobbies");
  await client.updateProject({ customInstructions: "" });
  assert.equal(await read(), null);
});

test("webhooks", async (t) => {
  /** @type {any[]} */
  const received = [];
  const receiver = createServer(async (request, response) => {
    received.push(await json(request));
    response.setHeader("Connection", "close").end();
  }).listen(0, "127.0.0.1");
  t.after(() => receiver.close());
  await once(receiver, "listening");
  const url = `http://127.0.0.1:${/** @type {any} */ (receiver.address()).port}/`;

  const { webhookId } = await client.createWebhook({ name: "audit", url, eventTypes: [WebhookEvent.MEMORY_UPDATED] });
  assert.ok((await client.updateWebhook({ webhookId, name: "deletes", eventTypes: [WebhookEvent.MEMORY_DELETED] })).message);
  const [hook] = await client.getWebhooks();
  assert.deepEqual([hook.name, hook.url, hook.eventTypes, hook.isActive], ["deletes", url, ["memory_delete"], true]);
  const id = await note("kim", "Keeps goats");
  await client.delete(id);
  await eventually(async () => received.length > 0);
  assert.deepEqual([received[0].event_details.id, received[0].event_details.event], [id, "DELETE"]);
  await client.deleteWebhook({ webhookId });
  assert.deepEqual(await client.getWebhooks(), []);
});

test("profiles and exports", async () => {
  const schema = { type: "object", properties: { about_them: { type: "string", description: "What they do" } } };
  const exported = { schema: { about: "string" }, filters: { AND: [{ user_id: "ana" }] } };
  await note("ana", "Keeps goats");
  await client.updateProfileSettings({ enabled: true, schema });
  const settings = await client.getProfileSettings();
  assert.deepEqual([settings.enabled, settings.entities.user.schema], [hasModel, schema]);
  if (!hasModel) {
    assert.equal((await client.getProfile({ entityId: "ana" })).status, "not_enabled");
    await assert.rejects(client.generateProfile({ entityId: "ana" }), ValidationError);
    await assert.rejects(client.sampleProfiles(), ValidationError);
    await assert.rejects(client.getProfileJob(randomUUID()), MemoryNotFoundError);
    await assert.rejects(client.createMemoryExport(exported), ValidationError);
    await assert.rejects(client.getMemoryExport({ filters: exported.filters }), MemoryNotFoundError);
    return;
  }
  const { jobId } = await client.generateProfile({ entityId: "ana" });
  await eventually(async () => (await client.getProfileJob(jobId)).job.status === "SUCCEEDED");
  assert.deepEqual((await client.getProfile({ entityId: "ana" })).profile, { about_them: "Keeps goats" });
  assert.deepEqual((await client.sampleProfiles({ limit: 1 })).entityIds, ["ana"]);
  const { id } = await client.createMemoryExport(exported);
  assert.deepEqual(await client.getMemoryExport({ memoryExportId: id }), { about: "Keeps goats" });
});

test("four wildcards wipe the project", async () => {
  assert.ok((await client.users()).count > 0);
  await client.deleteAll({ userId: "*", agentId: "*", appId: "*", runId: "*" });
  assert.equal((await client.users()).count, 0);
});

test("every public method was driven", () => {
  const methods = Object.getOwnPropertyNames(MemoryClient.prototype).filter((name) => name !== "constructor" && !name.startsWith("_"));
  assert.ok(methods.length > 0);
  assert.deepEqual(methods.filter((name) => !driven.has(name)), []);
});
