// How a memory looks in a list.

import { h } from './dom.js';
import { capital, count, day } from './format.js';
import { current, KIND_NAMES, link, ownersOf } from './route.js';

/** @import {Child} from './dom.js' */
/** @import {Memory} from './types.js' */

/** How much of a text a list asks for. */
export const EXCERPT_CHARS = 360;

/** @param {Memory} m */
export function kindOf(m) {
  if (m.memory_type === 'episodic_memory') return 'turn';
  if (m.memory_type === 'procedural_memory') return 'procedure';
  return m.inferred ? 'fact' : 'note';
}

/** @param {Memory} m */
export const isExpired = (m) => Boolean(m.expiration_date && m.expiration_date < new Date().toISOString().slice(0, 10));

/** @param {Memory} m */
export const speakerOf = (m) => m.name ?? capital(m.role ?? '');

/** @param {Memory} m */
export const saidOn = (m) => h('time', { datetime: m.created_at }, day(m.created_at, m.utc_offset));

/** @param {{id: string}} m */
export const addressOf = (m) => link('memory', current().owner, { id: m.id });

/** Returns a memory's text or, for a procedure, what it set out to do. @param {Memory} m */
export function titleOf(m) {
  return (kindOf(m) === 'procedure' && /^\*\*Task Objective\*\*: (.+)/m.exec(m.memory)?.[1]) || m.memory;
}

/** @param {string} text */
export const badge = (text, tone = '') => h('span', `badge ${tone}`, text);

/** Says what kind of memory it is, whose, from when and in what state. @param {Memory} m */
export function byline(m) {
  const { owner } = current();
  const others = ownersOf(m).filter(({ type }) => type !== owner?.type && type !== 'run');
  return h('div', 'byline',
    h('span', `kind ${kindOf(m)}`, capital(kindOf(m))),
    kindOf(m) === 'turn' && h('bdi', '', speakerOf(m)),
    saidOn(m),
    m.step_count ? h('span', '', count(m.step_count, 'step')) : null,
    others.map(({ type, name }) => h('span', '', `${KIND_NAMES[type]} `, h('bdi', '', name))),
    m.pinned && badge('Pinned', 'warm'),
    m.replaced_by && badge('Superseded'),
    isExpired(m) && badge('Expired'),
    m.withheld && badge('Out of recall'),
    m.categories.map((category) => h('a', { class: 'badge category', href: link('memories', owner ?? ownersOf(m)[0], { category }) }, category)));
}

/** @param {Memory} m @param {...Child} more */
export function card(m, ...more) {
  return h('li', m.replaced_by || isExpired(m) ? 'memory retired' : 'memory',
    h('a', { class: 'text', href: addressOf(m), dir: 'auto' }, titleOf(m)), byline(m), more);
}
