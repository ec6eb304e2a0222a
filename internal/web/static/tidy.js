// A plan to retire duplicates, conflicts and stale notes, to review before it is applied.

import { call, caller } from './api.js';
import { addressOf, badge } from './card.js';
import { h } from './dom.js';
import { capital, count, memories, number } from './format.js';
import { filterOf, reload } from './route.js';
import { button, empty, later, section, toast } from './widgets.js';

/** @import {Owner, TidyAction, TidyPlan} from './types.js' */

const AT_A_TIME = 50;

/** @param {Owner} owner */
export const tidy = (owner) => [later(async () => review(await call(`POST /v1/tidy/plan/?limit=${AT_A_TIME}`, { filters: filterOf(owner) })))];

/** @param {TidyPlan} plan */
function review(plan) {
  const [actions, suggestions] = [plan.actions ?? [], plan.suggestions ?? []];
  if (actions.length + suggestions.length === 0) {
    return empty('Nothing to tidy', `No duplicate, conflict or stale note among ${memories(plan.examined)}.`);
  }
  const chosen = new Set(actions);
  const apply = button('', async () => {
    /** @type {TidyPlan} */
    const done = await call('POST /v1/tidy/apply/', { actions: [...chosen] });
    const skipped = (done.actions ?? []).flatMap((action) => action.skipped ?? []);
    const left = skipped.length > 0 ? ` Left ${memories(skipped.length)}: ${[...new Set(skipped)].join('; ')}.` : '';
    toast(`Retired ${memories(chosen.size - skipped.length)}.${left}`, skipped.length > 0);
    reload();
  }, 'primary');
  const recount = () => {
    apply.textContent = `Apply ${count(chosen.size, 'change')}`;
    apply.disabled = chosen.size === 0;
  };
  recount();

  /** @param {TidyAction} action */
  const row = (action) => {
    const change = () => {
      if (!chosen.delete(action)) chosen.add(action);
      recount();
    };
    return h('li', 'proposal',
      !caller.read_only && h('input', { type: 'checkbox', checked: chosen.has(action), 'aria-label': `Retire: ${action.memory}`, change }),
      h('div', '',
        h('div', 'byline', badge(capital(action.kind), action.kind === 'conflict' ? 'warm' : ''), capital(action.reason)),
        h('p', '', h('span', 'eyebrow', 'Retire'), h('a', { class: 'text', href: addressOf(action), dir: 'auto' }, action.memory)),
        action.keep_memory && h('p', '', h('span', 'eyebrow', 'Keep'), h('span', { class: 'text', dir: 'auto' }, action.keep_memory))));
  };
  return [
    h('div', 'toolbar',
      h('p', 'hint', `Looked over ${memories(plan.examined)}. Tidying erases nothing: what it retires can be restored.`),
      !caller.read_only && apply),
    plan.omitted ? h('p', 'notice', `${number(plan.omitted)} more will follow as these are applied.`) : null,
    actions.length > 0 && section('Proposed', h('ul', 'card list', actions.map(row))),
    suggestions.length > 0 && section('For you to judge', h('ul', 'card list', suggestions.map(row))),
  ];
}
