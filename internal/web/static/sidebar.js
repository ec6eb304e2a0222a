// The list of owners, and the ways to everything that is not one owner's.

import { call, caller, query, signOut } from './api.js';
import { fill, h, svg } from './dom.js';
import { compact } from './format.js';
import { current, KIND_NAMES, KINDS, link } from './route.js';
import { brand } from './signin.js';
import { switchTheme } from './theme.js';
import { button, later, pager } from './widgets.js';

/** @import {Entities, Kind} from './types.js' */

const PAGE_SIZE = 15;
const TYPING_MS = 200;

export function sidebar() {
  /** @type {Kind} */
  let type = current().owner?.type ?? 'user';
  let page = 1;
  let typing = 0;

  const owners = h('div', { class: 'owners', tabindex: -1 });
  const finder = h('input', { type: 'search', placeholder: 'Find by name', 'aria-label': 'Find an owner by name' });
  finder.addEventListener('input', () => {
    clearTimeout(typing);
    typing = setTimeout(() => turn(1), TYPING_MS);
  });
  const switches = KINDS.map((kind) => button(`${KIND_NAMES[kind]}s`, () => {
    type = kind;
    turn(1);
  }, 'quiet'));
  const health = h('a', { class: 'row', href: link('health') }, 'Health',
    svg('svg', { viewBox: '0 0 18 14', width: 18, height: 14, 'aria-hidden': 'true' }, svg('path', { d: 'M1 7h4l2-5 4 10 2-5h4' })));
  const menu = button('Menu', () => unfold(menu.ariaExpanded !== 'true'), 'menu');
  const rights = [caller.tenant, caller.user_id && `only ${caller.user_id}`, caller.read_only && 'read-only'].filter(Boolean);
  const element = h('aside', 'sidebar', h('div', 'top', brand(), menu),
    h('nav', { 'aria-label': 'Owners' }, health, h('div', { class: 'kinds', role: 'group', 'aria-label': 'Kind of owner' }, switches), finder, owners),
    h('footer', '', h('p', 'hint', `Tenant: ${rights.join(' · ')}`), button('Switch theme', switchTheme, 'quiet'), button('Sign out', signOut, 'quiet')));

  /** @param {boolean} open */
  function unfold(open) {
    menu.ariaExpanded = String(open);
  }

  /** @param {number} to */
  function turn(to) {
    page = to;
    switches.forEach((control, i) => (control.ariaPressed = String(KINDS[i] === type)));
    if (owners.contains(document.activeElement)) owners.focus();
    fill(owners, later(async () => {
      /** @type {Entities} */
      const found = await call(`GET /v1/entities/?${query({ type, contains: finder.value.trim(), page, page_size: PAGE_SIZE })}`);
      const rows = found.results.map((entity) => h('a', { class: 'row', href: link('memories', entity), title: entity.name },
        h('bdi', '', entity.name), h('span', 'tally', compact(entity.total_memories))));
      const none = found.count === 0 && h('p', 'hint', `No ${KIND_NAMES[type].toLowerCase()}s${finder.value ? ' by that name' : ' yet'}.`);
      return [...rows, none, pager({ page, size: PAGE_SIZE, total: found.count }, turn)];
    }));
  }

  function markCurrent() {
    const { view, owner } = current();
    for (const row of element.querySelectorAll('.row')) {
      row.ariaCurrent = row.getAttribute('href') === link(owner ? 'memories' : view, owner) ? 'page' : null;
    }
  }

  /** Shows where the reader is. */
  function mark() {
    const kind = current().owner?.type ?? type;
    if (kind !== type) switches[KINDS.indexOf(kind)].click();
    unfold(false);
    markCurrent();
  }

  owners.addEventListener('loaded', markCurrent);
  turn(1);
  return { element, mark, refresh: () => turn(page) };
}
