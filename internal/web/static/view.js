// Chooses the view for the address, and heads an owner's views.

import { call, caller } from './api.js';
import { ask } from './ask.js';
import { browse } from './browse.js';
import { addNote, deleteOwner } from './correct.js';
import { h } from './dom.js';
import { health } from './health.js';
import { current, KIND_NAMES, link } from './route.js';
import { tidy } from './tidy.js';
import { trace } from './trace.js';
import { exportOwner, importFile } from './transfer.js';
import { button, section, verbatim } from './widgets.js';

/** @import {Child} from './dom.js' */
/** @import {Entities, Owner} from './types.js' */

const TABS = [
  { name: 'memories', label: 'Memories', draw: browse },
  { name: 'ask', label: 'Ask', draw: ask },
  { name: 'tidy', label: 'Tidy', draw: tidy },
];

/** @returns {Promise<Child[]>} */
export async function view() {
  const { view: name, owner, params } = current();
  if (name === 'health') return health(params);
  if (name === 'memory') return trace(params, owner);
  if (owner) return ownerView(name, owner, params);

  const address = location.hash;
  /** @type {Entities} */
  const { results: [first] } = await call('GET /v1/entities/?page_size=1');
  if (!first) return welcome();
  if (location.hash === address) history.replaceState(null, '', link('memories', first));
  return ownerView('memories', first, {});
}

/** @param {string} name @param {Owner} owner @param {Record<string, string>} params */
function ownerView(name, owner, params) {
  const shown = TABS.find((tab) => tab.name === name) ?? TABS[0];
  const writes = !caller.read_only;
  const reach = owner.type !== 'user' && !caller.user_id ? ', across all users' : '';
  return [
    h('header', 'heading',
      h('div', '', h('p', 'eyebrow', KIND_NAMES[owner.type] + reach), h('h1', { dir: 'auto' }, owner.name)),
      h('div', 'actions',
        button('Export', () => exportOwner(owner), 'quiet'),
        writes && button('Import', () => importFile(owner), 'quiet'),
        writes && button('Delete all', () => deleteOwner(owner), 'quiet danger'),
        writes && button('Add memory', () => addNote(owner), 'primary'))),
    h('nav', { class: 'tabs', 'aria-label': 'Views' }, TABS.map((tab) =>
      h('a', { href: link(tab.name, owner), 'data-view': tab.name, 'aria-current': tab === shown && 'page' }, tab.label))),
    ...shown.draw(owner, params),
  ];
}

function welcome() {
  return [h('div', 'welcome',
    h('h1', '', 'Nothing is remembered yet'),
    h('p', 'lede', caller.read_only
      ? 'This key can only read. Memories will appear here once they are added in one of these ways.'
      : 'Write the first memory here, or let an agent do it.'),
    !caller.read_only && h('div', 'actions', button('Add memory', () => addNote(), 'primary'), button('Import', () => importFile())),
    section('From the command line', verbatim('loci add "I am allergic to sesame"')),
    section('From a coding agent', verbatim('loci install claude    # or codex, cursor, gemini, opencode')),
    section('From your app', verbatim(`from mem0 import MemoryClient

client = MemoryClient(api_key=KEY, host=URL)  # both from "loci serve"
client.add("I moved to Porto last week", user_id=${JSON.stringify(caller.user_id ?? 'ana')})`)))];
}
