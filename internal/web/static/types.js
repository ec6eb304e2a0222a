// The shapes that the API answers with, as far as the page reads them.

/**
 * @typedef {{user_id?: string|null, agent_id?: string|null, app_id?: string|null, run_id?: string|null}} Ids
 * @typedef {Ids & {id: string, memory: string, memory_type: string, role?: string, name?: string,
 *   metadata: object, categories: string[], created_at: string, stored_at?: string, utc_offset?: number, date?: string,
 *   expiration_date: string|null, replaced_by: string|null, source_ids?: string[], step_count?: number,
 *   pinned?: boolean, immutable?: boolean, inferred?: boolean, withheld?: boolean}} Memory
 * @typedef {{name: string, value: number, weight: number}} Signal
 * @typedef {Memory & {score: number, passage?: string, signals?: Signal[]}} Hit
 * @typedef {{context: string, tokens: number, memory_ids: string[]}} Block
 * @typedef {{memory: Memory, conversation: Memory[], facts: Memory[], timeline: Memory[]}} Trace
 * @typedef {{event: string, old_memory: string|null, new_memory: string|null, created_at: string}} Change
 * @typedef {{number: number, action: string, result?: string, failed?: boolean, findings?: string, context?: string}} Step
 * @typedef {'user'|'agent'|'app'|'run'} Kind
 * @typedef {{type: Kind, name: string}} Owner
 * @typedef {Owner & {total_memories: number}} Entity
 * @typedef {Page<Entity> & Record<`total_${Kind}s`, number>} Entities
 * @typedef {{kind: string, id: string, memory: string, keep_memory?: string, reason: string, skipped?: string}} TidyAction
 * @typedef {{actions: TidyAction[]|null, suggestions?: TidyAction[], examined: number, omitted?: number}} TidyPlan
 * @typedef {Ids & {id: string, kind: string, status: string, attempts: number, error?: string, created_at: string}} Job
 * @typedef {{label: string, count: number}} Bucket
 * @typedef {{day: string, stored: number, nothing: number, incomplete: number, failed: number}} ExtractionDay
 * @typedef {{day: string, input_tokens: number, output_tokens: number, cost: number}} Usage
 * @typedef {{memories: number, turns: number, facts: number, notes: number, procedures: number,
 *   categories: Record<string, number>, model: string, llm: string, usage: Usage[], warnings: string[]|null,
 *   queue: {pending: number, running: number, failed: number, oldest_seconds: number},
 *   extraction: {days: ExtractionDay[], date_gaps: Bucket[], facts_per_call: Bucket[],
 *     backdated_facts: number, dated_on_processing: number}}} Stats
 * @typedef {{total: number, imported: number, already_held: number, updated?: number, outdated?: number, masked?: number,
 *   notices?: string[], failures?: {index: number, error: string}[]}} ImportReport
 * @typedef {{tenant: string, user_id?: string, read_only: boolean}} Caller
 */

/**
 * @template T
 * @typedef {{count: number, results: T[], notices?: string[]}} Page
 */

export {};
