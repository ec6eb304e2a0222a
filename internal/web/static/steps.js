// A procedure as folding steps. A step's result is fetched when it is unfolded.

import { call, query } from './api.js';
import { badge } from './card.js';
import { fill, h } from './dom.js';
import { later, pager, verbatim } from './widgets.js';

/** @import {Memory, Page, Step} from './types.js' */

const PAGE_SIZE = 50;

/** @param {Memory} m */
export function steps(m) {
  const place = h('div', { tabindex: -1 });
  /** @param {number} page @returns {HTMLElement} */
  const turn = (page) => fill(place, later(async () => {
    /** @type {Page<Step> & {progress?: string}} */
    const outline = await call(`GET /v1/memories/${m.id}/steps/?${query({ page, page_size: PAGE_SIZE })}`);
    return [
      outline.progress && h('p', 'summary', outline.progress),
      h('ol', 'card list', outline.results.map((step) => h('li', '', fold(m, step)))),
      pager({ page, size: PAGE_SIZE, total: outline.count }, (to) => turn(to).focus()),
    ];
  }));
  return turn(1);
}

/** @param {Memory} m @param {Step} step */
function fold(m, { number, action, failed }) {
  const whole = async () => {
    /** @type {Step} */
    const step = await call(`GET /v1/memories/${m.id}/steps/${number}/`);
    const parts = { Action: step.action, Result: step.result, Findings: step.findings, Context: step.context };
    return Object.entries(parts).flatMap(([name, text]) => (text ? [h('h3', 'eyebrow', name), verbatim(text)] : []));
  };
  const body = h('div', 'body');
  return h('details', { class: 'step', toggle: () => body.hasChildNodes() || fill(body, later(whole)) },
    h('summary', '', h('span', 'tally', String(number)), h('code', '', action), failed && badge('Error', 'bad')), body);
}
