// The small parts that every view uses.

import { fill, h } from './dom.js';
import { capital, number } from './format.js';

/** @import {Child} from './dom.js' */

const TOAST_MS = 6000;

/** @param {unknown} error */
export const reasonOf = (error) => capital(error instanceof Error ? error.message : String(error));

/** Says how an action went. A failure stays until it is dismissed. @param {string} message */
export function toast(message, failed = false) {
  /** @type {HTMLElement} */
  const note = h('div', failed ? 'toast failed' : 'toast', message, failed && button('Dismiss', () => note.remove(), 'quiet'));
  document.getElementById('toasts')?.replaceChildren(note);
  if (!failed) setTimeout(() => note.remove(), TOAST_MS);
}

/**
 * A button that takes no second press while its action runs, and reports a failure.
 * @param {string} label
 * @param {() => unknown} action
 * @returns {HTMLButtonElement}
 */
export function button(label, action, look = '') {
  const element = h('button', { type: 'button', class: `button ${look}`, 'data-focus': label }, label);
  element.addEventListener('click', async () => {
    if (element.ariaBusy) return;
    element.ariaBusy = 'true';
    try {
      await action();
    } catch (error) {
      toast(reasonOf(error), true);
    }
    element.ariaBusy = null;
  });
  return element;
}

/** @param {string} label @param {HTMLElement} control */
export const field = (label, control) => h('label', 'field', h('span', '', label), control);

/** @param {string} name @param {[value: string, label: string][]} choices @param {string} [chosen] */
export function select(name, choices, chosen) {
  return h('select', { name }, choices.map(([value, label]) => h('option', { value, selected: value === chosen }, label)));
}

/** @param {HTMLFormElement} form */
export const valuesOf = (form) => Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, String(value)]));

/** @param {string} title @param {string} hint @param {...Child} more */
export const empty = (title, hint, ...more) => h('div', 'empty', h('h2', '', title), h('p', '', hint), more);

/** @param {string} title @param {...(Child|Child[])} content */
export const section = (title, ...content) => h('section', { class: 'section', 'aria-label': title }, h('h2', '', title), ...content);

/** @param {string[]|null|undefined} texts */
export const notices = (texts) => (texts ?? []).map((text) => h('p', 'notice', capital(text)));

/** @param {string} text */
export const verbatim = (text) => h('pre', { tabindex: 0 }, text);

/**
 * Shows a placeholder, then what load gives, or why it failed.
 * @param {() => Promise<Child|Child[]>} load
 */
export function later(load) {
  const place = h('div', 'later');
  const run = async () => {
    place.ariaBusy = 'true';
    fill(place, h('div', { class: 'loading', role: 'img', 'aria-label': 'Loading' }, h('i'), h('i'), h('i')));
    try {
      fill(place, await load());
    } catch (error) {
      fill(place, h('div', { role: 'alert' }, empty('This could not be shown', reasonOf(error), button('Try again', run))));
    }
    place.ariaBusy = null;
    place.dispatchEvent(new Event('loaded', { bubbles: true }));
  };
  run();
  return place;
}

/**
 * Says which items a page holds, and leads to its neighbours. It is absent if one page holds all.
 * @param {{page: number, size: number, total: number}} position
 * @param {(page: number) => unknown} turn
 */
export function pager({ page, size, total }, turn) {
  if (total <= size && page === 1) return null;
  const last = Math.max(Math.ceil(total / size), 1);
  const [previous, next] = [button('Previous', () => turn(Math.min(page - 1, last))), button('Next', () => turn(page + 1))];
  [previous.disabled, next.disabled] = [page <= 1, page >= last];
  const range = page > last ? 'Past the end' : `${number((page - 1) * size + 1)}–${number(Math.min(page * size, total))}`;
  return h('nav', { class: 'pager', 'aria-label': 'Pages' }, h('span', '', `${range} of ${number(total)}`), previous, next);
}
