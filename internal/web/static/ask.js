// Puts a question as an agent would, and shows why each result ranks where it does.

import { call } from './api.js';
import { badge, card, EXCERPT_CHARS } from './card.js';
import { h } from './dom.js';
import { memories, number } from './format.js';
import { filterOf, link, reload } from './route.js';
import { scaleOf, signalBars } from './signals.js';
import { button, empty, later, notices, section, select, toast, valuesOf, verbatim } from './widgets.js';

/** @import {Block, Hit, Owner, Page} from './types.js' */

const BUDGETS = [250, 500, 1000, 2000, 4000];
const DEFAULT_BUDGET = 1000;

/** @param {Owner} owner @param {Record<string, string>} params */
export function ask(owner, { q = '', tokens = String(DEFAULT_BUDGET) }) {
  const budget = select('tokens', BUDGETS.map((n) => [String(n), `${number(n)} tokens`]), tokens);
  budget.ariaLabel = 'Budget of the context';
  const form = h('form', { class: 'question', role: 'search' },
    h('input', { name: 'q', value: q, required: true, autofocus: !q, autocomplete: 'off', 'aria-label': 'Question', placeholder: 'Ask what an agent would ask' }),
    budget,
    h('button', 'button primary', 'Ask'));
  form.addEventListener('submit', (event) => {
    event.preventDefault();
    reload(link('ask', owner, valuesOf(form)));
  });
  return [form, q
    ? later(() => answer(owner, q, Number(tokens)))
    : empty('See what the agent would be told', 'Ask a question to get the memories that answer it, the signals behind each score, and the block that goes into the prompt.')];
}

/** @param {Owner} owner @param {string} question @param {number} tokens */
async function answer(owner, question, tokens) {
  const asked = { query: question, filters: filterOf(owner) };
  /** @type {[Page<Hit>, Block]} */
  const [found, block] = await Promise.all([
    call('POST /v3/memories/search/', { ...asked, explain: true, max_chars: EXCERPT_CHARS }),
    call('POST /v3/memories/context/', { ...asked, tokens }),
  ]);
  const scale = scaleOf(found.results);
  const results = found.results.length
    ? h('ol', 'card list', found.results.map((hit) => result(hit, scale, block.memory_ids.includes(hit.id))))
    : empty('Nothing relevant', 'No memory is close to this question in meaning or in words.');
  return [...notices(found.notices), h('div', 'answer', section('Results', results), context(block, tokens))];
}

/** @param {Hit} hit @param {number} scale @param {boolean} cited */
function result(hit, scale, cited) {
  const item = card(hit,
    h('span', { class: 'score', title: 'Score, from 0 to 1' }, h('span', 'unseen', 'Score '), hit.score.toFixed(2)),
    hit.passage && h('blockquote', { dir: 'auto' }, hit.passage),
    ...signalBars(hit, scale));
  if (cited) item.querySelector('.byline')?.append(badge('In context', 'accent'));
  return item;
}

/** @param {Block} block @param {number} budget */
function context(block, budget) {
  if (!block.context) return section('Context block', empty('The agent is told nothing', 'No memory is relevant enough to spend tokens on.'));
  const copy = () => navigator.clipboard.writeText(block.context).then(() => toast('Copied.'));
  return section('Context block', h('div', 'card context',
    h('header', '',
      h('p', '', h('strong', '', number(block.tokens)), ` of ${number(budget)} tokens · ${memories(block.memory_ids.length)}`),
      isSecureContext && button('Copy', copy, 'quiet')),
    h('progress', { value: block.tokens, max: budget, 'aria-label': 'Share of the budget used' }),
    verbatim(block.context)));
}
