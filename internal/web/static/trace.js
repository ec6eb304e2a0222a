// One memory: where it came from, what became of it, and the ways to correct it.

import { call, caller } from './api.js';
import { addressOf, badge, byline, card, isExpired, kindOf, saidOn, speakerOf, titleOf } from './card.js';
import { deleteMemory, edit, pin, restore, supersede } from './correct.js';
import { fill, h } from './dom.js';
import { day, moment } from './format.js';
import { KIND_NAMES, link, ownersOf } from './route.js';
import { steps } from './steps.js';
import { button, later, section, verbatim } from './widgets.js';

/** @import {Child} from './dom.js' */
/** @import {Change, Memory, Owner, Trace} from './types.js' */

/** The longest text that is set as a headline. */
const HEADLINE_CHARS = 200;

/** @type {Record<string, string>} */
const EVENTS = { ADD: 'Added', UPDATE: 'Edited', SUPERSEDE: 'Superseded', RESTORE: 'Restored' };

/** @param {Record<string, string>} params @param {Owner} [from] The owner whose list led here. */
export async function trace({ id }, from) {
  /** @type {Trace} */
  const { memory: m, conversation, facts, timeline } = await call(`GET /v1/memories/${encodeURIComponent(id)}/sources/?prefix=true`);
  const owner = from ?? ownersOf(m)[0];
  const title = titleOf(m);
  return [
    h('a', { class: 'back', href: link('memories', owner) }, '← ', h('bdi', '', owner.name)),
    h('header', 'subject',
      h('h1', { class: title.length > HEADLINE_CHARS ? 'text long' : 'text', dir: 'auto' }, title),
      byline(m),
      !caller.read_only && actions(m, owner, timeline)),
    h('div', 'trace',
      h('div', '',
        m.step_count ? section('Steps', steps(m)) : null,
        origin(m, conversation),
        facts.length > 0 && section('Facts drawn from it', h('ul', 'card list', facts.map((fact) => card(fact)))),
        timeline.length > 1 && section('Timeline', h('ol', 'timeline', timeline.map((entry) => stage(entry, m))))),
      h('div', '', section('Details', details(m)), history(m))),
  ];
}

/** @param {Memory} m @param {Owner} owner @param {Memory[]} timeline */
function actions(m, owner, timeline) {
  const changeable = !m.immutable;
  const toggle = button(m.pinned ? 'Unpin' : 'Pin', () => pin(m));
  toggle.dataset.focus = 'pin';
  return h('div', 'actions',
    changeable && button('Edit', () => edit(m)),
    changeable && toggle,
    changeable && !m.replaced_by && button('Supersede', () => supersede(m)),
    (m.replaced_by || isExpired(m)) && button('Restore', () => restore(m)),
    button('Delete', () => deleteMemory(m, owner, timeline.some((entry) => entry.replaced_by === m.id)), 'danger'));
}

/** @param {Memory} m @param {Memory[]} conversation */
function origin(m, conversation) {
  const kind = kindOf(m);
  if (kind === 'procedure') return h('details', 'more section', h('summary', '', 'The record as an agent reads it'), verbatim(m.memory));
  if (conversation.length === 0) {
    return section('Where it came from', h('p', 'hint', kind === 'note' ? 'It was written as a note, so it has no conversation.' : 'Its conversation is no longer kept.'));
  }
  return section(kind === 'turn' ? 'In its conversation' : 'Where it came from', h('ol', 'conversation', conversation.map((turn) => {
    const source = m.source_ids?.includes(turn.id);
    return h('li', source || turn.id === m.id ? 'card source' : 'card',
      h('div', 'byline', h('strong', { dir: 'auto' }, speakerOf(turn)), h('a', { href: addressOf(turn) }, saidOn(turn)), source && badge('Source', 'warm')),
      h('p', { class: 'text', dir: 'auto' }, turn.memory));
  })));
}

/** @param {Memory} entry @param {Memory} shown */
function stage(entry, shown) {
  return h('li', entry.replaced_by ? 'retired' : 'latest',
    h('div', 'byline', saidOn(entry), entry.replaced_by ? badge('Superseded') : badge('Latest', 'accent'), entry.id === shown.id && 'This memory'),
    h('a', { class: 'text', href: addressOf(entry), dir: 'auto' }, titleOf(entry)));
}

/** @param {Memory} m */
function details(m) {
  /** @param {string} name @param {Child} value */
  const row = (name, value) => value && h('div', '', h('dt', '', name), h('dd', '', value));
  return h('dl', 'details',
    ownersOf(m).map((owner) => row(KIND_NAMES[owner.type], h('a', { href: link('memories', owner) }, owner.name))),
    row('Said', saidOn(m)),
    row('About', m.date && day(m.date)),
    row('Stored', m.stored_at && moment(m.stored_at)),
    row('Last day', m.expiration_date && day(m.expiration_date)),
    row('Immutable', m.immutable && 'Yes'),
    row('Id', h('code', '', m.id)),
    row('Metadata', Object.keys(m.metadata).length > 0 && verbatim(JSON.stringify(m.metadata, null, 2))));
}

/** @param {Memory} m */
function history(m) {
  const changes = async () => {
    /** @type {Change[]} */
    const all = await call(`GET /v1/memories/${m.id}/history/`);
    return h('ol', 'timeline', all.map((change) => h('li', '',
      h('div', 'byline', h('strong', '', EVENTS[change.event] ?? change.event), moment(change.created_at)),
      change.old_memory && change.old_memory !== change.new_memory && h('del', { class: 'text', dir: 'auto' }, change.old_memory))));
  };
  const body = h('div');
  return h('details', { class: 'more', toggle: () => body.hasChildNodes() || fill(body, later(changes)) }, h('summary', '', 'History of changes'), body);
}
