// Puts a question as an agent would, and shows why each result ranks where it does.

import { call } from './api.js';
import { badge, card, EXCERPT_CHARS } from './card.js';
import { h, svg } from './dom.js';
import { capital, memories, number } from './format.js';
import { filterOf, link, reload } from './route.js';
import { button, empty, later, notices, section, select, toast, valuesOf, verbatim } from './widgets.js';

/** @import {Block, Hit, Owner, Page, Signal} from './types.js' */

const BUDGETS = [250, 500, 1000, 2000, 4000];
const DEFAULT_BUDGET = 1000;
const LEADING_SIGNALS = 4;

/** @param {Owner} owner @param {Record<string, string>} params */
export function ask(owner, { q = '', tokens = String(DEFAULT_BUDGET) }) {
  const budget = select('tokens', BUDGETS.map((n) => [String(n), `${number(n)} tokens`]), tokens);
  budget.ariaLabel = 'Budget of the context';
  const form = h('form', { class: 'question', role: 'search' },
    h('input', { name: 'q', value: q, required: true, autofocus: true, autocomplete: 'off', 'aria-label': 'Question', placeholder: 'Ask what an agent would ask' }),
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
  const scale = Math.max(...found.results.flatMap((hit) => hit.signals ?? []).map((signal) => Math.abs(effectOf(signal))));
  const results = found.results.length
    ? h('ol', 'card list', found.results.map((hit) => result(hit, scale, block.memory_ids.includes(hit.id))))
    : empty('Nothing relevant', 'No memory is close to this question in meaning or in words.');
  return [...notices(found.notices), h('div', 'answer', section('Results', results), context(block, tokens))];
}

/** @param {Signal} signal */
const effectOf = (signal) => signal.value * signal.weight;

/** @param {Hit} hit @param {number} scale The effect that fills a bar. @param {boolean} cited */
function result(hit, scale, cited) {
  const signals = (hit.signals ?? []).filter(effectOf).sort((a, b) => Math.abs(effectOf(b)) - Math.abs(effectOf(a)));
  /** @param {Signal[]} some */
  const bars = (some) => h('dl', 'signals', some.map((signal) => bar(signal, scale)));
  const rest = signals.slice(LEADING_SIGNALS);
  const item = card(hit,
    h('span', { class: 'score', title: 'Score, from 0 to 1' }, h('span', 'unseen', 'Score '), hit.score.toFixed(2)),
    hit.passage && h('blockquote', { dir: 'auto' }, hit.passage),
    bars(signals.slice(0, LEADING_SIGNALS)),
    rest.length > 0 && h('details', 'more', h('summary', '', `${rest.length} more`), bars(rest)));
  if (cited) item.querySelector('.byline')?.append(badge('In context', 'accent'));
  return item;
}

/** Draws what a signal adds to the right of a line, and what it takes away to the left. @param {Signal} signal @param {number} scale */
function bar(signal, scale) {
  const effect = effectOf(signal);
  const width = (50 * Math.abs(effect)) / scale;
  return h('div', { title: `Value ${signal.value.toFixed(2)} × weight ${signal.weight.toFixed(2)}` },
    h('dt', '', capital(signal.name.replaceAll('_', ' '))),
    h('dd', '',
      svg('svg', { 'aria-hidden': 'true' },
        svg('rect', { class: effect < 0 ? 'bad' : 'good', x: `${effect < 0 ? 50 - width : 50}%`, y: 3, width: `${width}%`, height: 8, rx: 1.5 }),
        svg('line', { class: 'axis', x1: '50%', x2: '50%', y1: 0, y2: '100%' })),
      `${effect < 0 ? '−' : '+'}${Math.abs(effect).toFixed(2)}`));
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
