// The changes that a person can make to memories.

import { call, caller, query } from './api.js';
import { addressOf, kindOf, titleOf } from './card.js';
import { openDialog } from './dialog.js';
import { h } from './dom.js';
import { count, memories } from './format.js';
import { filterOf, KIND_NAMES, KINDS, link, ownersOf, reload } from './route.js';
import { field, toast } from './widgets.js';

/** @import {Memory, Owner} from './types.js' */

/** @param {string} label */
const textField = (label, text = '') => field(label, h('textarea', { name: 'text', rows: 4, required: true, dir: 'auto' }, text));

/** @param {string[]} names */
const categoriesField = (names) => field('Categories', h('input', { name: 'categories', value: names.join(', '), placeholder: 'With commas between' }));

/** @param {string} typed */
const splitCategories = (typed) => typed.split(/[,，、]/).map((name) => name.trim()).filter(Boolean);

/** @param {string} name @param {string} label */
const checkbox = (name, label) => h('label', 'check', h('input', { type: 'checkbox', name }), label);

/** Stores a note, says how that went, and returns it. @param {object} note @returns {Promise<{id: string}>} */
async function store(note) {
  const { results: [stored], masked } = await call('POST /v3/memories/add/', note);
  toast(stored.event === 'NONE' ? 'That was already remembered.' : `Remembered${masked ? `, with ${count(masked, 'credential')} masked` : ''}.`);
  return stored;
}

/** @param {Owner} [owner] */
export function addNote(owner) {
  const known = { user: caller.user_id, ...(owner && { [owner.type]: owner.name }) };
  const kinds = KINDS.filter((kind) => kind !== 'run' || owner?.type === 'run');
  /** @param {Record<string, string>} values */
  const submit = async (values) => {
    const ids = Object.fromEntries(kinds.filter((kind) => values[kind]).map((kind) => [`${kind}_id`, values[kind]]));
    const owners = ownersOf(ids);
    if (owners.length === 0) throw new Error('Say whose memory it is: give a user, an agent or a project.');
    await store({ ...ids, text: values.text, categories: splitCategories(values.categories), pinned: 'pinned' in values });
    reload(link('memories', owners.find(({ type }) => type === owner?.type) ?? owners[0]));
  };
  openDialog({ title: 'Add a memory', action: 'Remember', submit },
    textField('Text'),
    h('div', 'fields', kinds.map((kind) => field(KIND_NAMES[kind],
      h('input', { name: kind, value: Reflect.get(known, kind), readonly: kind === 'user' && Boolean(caller.user_id) })))),
    categoriesField([]),
    checkbox('pinned', 'Pin it, so that it leads every context'));
}

/** @param {Memory} m */
export function edit(m) {
  // A form normalises line ends, and a category may hold a comma, so only what was touched is sent.
  /** @param {Record<string, string>} values */
  const submit = async ({ text, categories, expires }) => {
    const patch = {
      ...(text !== m.memory.replace(/\r\n?/g, '\n') && { text }),
      ...(categories !== m.categories.join(', ') && { categories: splitCategories(categories) }),
      ...(expires !== (m.expiration_date ?? '') && { expiration_date: expires || null }),
    };
    if (Object.keys(patch).length > 0) await change(`PUT /v1/memories/${m.id}/`, patch, 'Saved.');
  };
  openDialog({ title: 'Edit this memory', action: 'Save', submit },
    textField('Text', m.memory),
    h('div', 'fields', categoriesField(m.categories), field('Last day on which it is found', h('input', { name: 'expires', type: 'date', value: m.expiration_date }))),
    kindOf(m) === 'fact' && h('p', 'hint', 'Rewording a fact takes the turns that it came from out of recall.'));
}

/** @param {string} request @param {object} body @param {string} outcome */
async function change(request, body, outcome) {
  await call(request, body);
  toast(outcome);
  reload();
}

/** @param {Memory} m */
export const pin = (m) => change(`PUT /v1/memories/${m.id}/`, { pinned: !m.pinned }, m.pinned ? 'Unpinned.' : 'Pinned.');

/** @param {Memory} m */
export const restore = (m) => change(`POST /v1/memories/${m.id}/restore/`, {}, 'Restored.');

/** @param {Memory} m */
const quote = (m) => h('blockquote', { dir: 'auto' }, titleOf(m));

/** @param {Memory} m */
export function supersede(m) {
  const { user_id, agent_id, app_id, run_id, categories } = m;
  /** @param {Record<string, string>} values */
  const submit = async ({ text }) => reload(addressOf(await store({ user_id, agent_id, app_id, run_id, categories, text, supersedes: [m.id] })));
  openDialog({ title: 'Supersede this memory', action: 'Supersede', submit },
    quote(m), textField('What is true now'), h('p', 'hint', 'The old memory stays, ranks below the new one, and can be restored.'));
}

/** @param {(dryRun: boolean, values: Record<string, string>) => Promise<{deleted: number}>} erase @param {string} next Where to go afterwards. */
const erasing = (erase, next) => async (/** @type {Record<string, string>} */ values) => {
  toast(`Deleted ${memories((await erase(false, values)).deleted)}.`);
  reload(next);
};

/** @param {Memory} m @param {Owner} owner @param {boolean} hasPredecessors */
export async function deleteMemory(m, owner, hasPredecessors) {
  /** @param {boolean} dryRun @param {Record<string, string>} values */
  const erase = (dryRun, { linked }) => call(`DELETE /v1/memories/${m.id}/?${query({ dry_run: dryRun, delete_linked: Boolean(linked) })}`);
  const { deleted } = await erase(true, {});
  const others = kindOf(m) === 'turn' ? 'fact' : 'turn';
  const along = deleted > 1 ? `: this one, and ${count(deleted - 1, others)} that ${deleted > 2 ? 'go' : 'goes'} with it` : '';
  openDialog({ title: 'Delete this memory?', action: 'Delete', danger: true, submit: erasing(erase, link('memories', owner)) },
    quote(m),
    h('p', '', `${memories(deleted)} will be erased${along}. This cannot be undone.`),
    hasPredecessors && checkbox('linked', `Also erase what it superseded: ${memories((await erase(true, { linked: 'on' })).deleted)} in all`));
}

/** @param {Owner} owner */
export async function deleteOwner(owner) {
  /** @param {boolean} dryRun */
  const erase = (dryRun) => call('POST /v3/memories/delete/', { filters: filterOf(owner), dry_run: dryRun });
  const { deleted } = await erase(true);
  const reach = owner.type === 'user' ? 'in every project and run' : 'including those that belong to its users';
  openDialog({ title: `Delete all of ${owner.name}?`, action: `Delete ${memories(deleted)}`, danger: true, submit: erasing(erase, '#/') },
    h('p', '', `${memories(deleted)} will be erased, ${reach}, with their history. Conversation turns are counted too. This cannot be undone.`));
}
