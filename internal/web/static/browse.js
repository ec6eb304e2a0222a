// One page of an owner's memories, narrowed by type, category, date and words.

import { call, query } from './api.js';
import { card, EXCERPT_CHARS } from './card.js';
import { fill, h } from './dom.js';
import { memories } from './format.js';
import { amended, filterOf, idsOf, link } from './route.js';
import { empty, field, later, notices, pager, reasonOf, select, toast, valuesOf } from './widgets.js';

/** @import {Memory, Owner, Page, Stats} from './types.js' */

const PAGE_SIZE = 25;

/** @type {Record<string, {label: string, filter: object}>} */
const TYPES = {
  '': { label: 'Overview', filter: {} },
  facts: { label: 'Facts and notes', filter: { memory_type: 'semantic_memory' } },
  turns: { label: 'Turns', filter: { memory_type: 'episodic_memory' } },
  procedures: { label: 'Procedures', filter: { memory_type: 'procedural_memory' } },
  pinned: { label: 'Pinned', filter: { pinned: true, memory_type: '*' } },
  all: { label: 'Everything', filter: { memory_type: '*' } },
};

/** @param {Owner} owner @param {Record<string, string>} params */
export function browse(owner, params) {
  return [filters(owner, params), later(() => listing(owner, params))];
}

/** @param {Owner} owner @param {Record<string, string>} params */
function filters(owner, params) {
  const suggestions = h('datalist', { id: 'categories' });
  const category = h('input', { name: 'category', type: 'search', list: 'categories', placeholder: 'Any', autocomplete: 'off', value: params.category });
  category.addEventListener('focus', () => categoriesOf(owner).then(
    (names) => fill(suggestions, names.map((value) => h('option', { value }))),
    (error) => toast(reasonOf(error), true)), { once: true });

  const type = select('type', Object.entries(TYPES).map(([value, { label }]) => [value, label]), params.type);
  type.addEventListener('change', () => form.requestSubmit());
  const form = h('form', { class: 'filters', role: 'search' },
    field('Containing', h('input', { name: 'words', type: 'search', placeholder: 'Any words', value: params.words })),
    field('Type', type),
    field('Category', category),
    field('From', h('input', { name: 'from', type: 'date', value: params.from })),
    field('To', h('input', { name: 'to', type: 'date', value: params.to })),
    h('button', { class: 'button', 'data-focus': 'Filter' }, 'Filter'),
    suggestions);
  form.addEventListener('submit', (event) => {
    event.preventDefault();
    location.hash = link('memories', owner, valuesOf(form));
  });
  return form;
}

/** @param {Owner} owner */
async function categoriesOf(owner) {
  /** @type {Stats[]} */
  const parts = await Promise.all(idsOf(owner).map((ids) => call(`GET /v1/stats/?${query(ids)}`)));
  return [...new Set(parts.flatMap((stats) => Object.keys(stats.categories)))].sort();
}

/** @param {Owner} owner @param {Record<string, string>} params */
async function listing(owner, { type = '', category, words, from, to, page: asked }) {
  const page = Number(asked) || 1;
  /** @type {Page<Memory>} */
  const found = await call('POST /v3/memories/', {
    filters: { ...filterOf(owner), ...TYPES[type]?.filter },
    categories: category, keywords: words, start_date: from, end_date: to,
    show_expired: true, page, page_size: PAGE_SIZE, max_chars: EXCERPT_CHARS,
  });
  const narrowed = type || category || words || from || to;
  const all = h('a', { href: link('memories', owner, { type: 'all' }) }, 'Show everything');
  if (found.count === 0) {
    return narrowed
      ? empty('No memory matches', 'Try fewer words, another type or a wider span of dates.', all)
      : empty('Nothing to list', 'There are no facts, notes or procedures here. Turns that a model has read are under Turns.', all);
  }
  return [
    ...notices(found.notices),
    h('p', 'summary', `${memories(found.count)}, newest first`, !type && '. Turns that a model has distilled are under Turns.'),
    h('ul', { class: 'card list', 'aria-label': 'Memories' }, found.results.map((m) => card(m))),
    pager({ page, size: PAGE_SIZE, total: found.count }, (to) => (location.hash = amended({ page: to }))),
  ];
}
