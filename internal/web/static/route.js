// The address's fragment, as in #/ask?user=ana&q=pets, says what is shown.

import { query } from './api.js';

/** @import {Ids, Kind, Owner} from './types.js' */
/** @typedef {Record<string, string|number|undefined>} Params */

/** What each kind of owner is called. @type {Record<Kind, string>} */
export const KIND_NAMES = { user: 'User', agent: 'Agent', app: 'Project', run: 'Run' };
export const KINDS = /** @type {Kind[]} */ (Object.keys(KIND_NAMES));

export function current() {
  const [path] = location.hash.split('?');
  const params = Object.fromEntries(new URLSearchParams(location.hash.slice(path.length)));
  const type = KINDS.find((kind) => params[kind]);
  return { view: path.slice(2), params, owner: type && { type, name: params[type] } };
}

/**
 * @param {string} view
 * @param {Owner} [owner]
 * @param {Params} [params]
 */
export function link(view, owner, params = {}) {
  return `#/${view}?${query({ ...(owner && { [owner.type]: owner.name }), ...params })}`;
}

/** Returns the current address with some parameters changed. @param {Params} changes */
export function amended(changes) {
  const { view, params } = current();
  return link(view, undefined, { ...params, ...changes });
}

/** Shows an address afresh, with the owners' counts, after a change to the store. */
export function reload(address = location.hash) {
  if (address !== location.hash) history.pushState(null, '', address);
  dispatchEvent(new Event('changed'));
}

/** Returns the owners that ids name, the one that holds them first. @param {Ids} ids @returns {Owner[]} */
export function ownersOf(ids) {
  return /** @type {Kind[]} */ (['user', 'app', 'agent', 'run']).flatMap((type) => {
    const name = ids[`${type}_id`];
    return name ? [{ type, name }] : [];
  });
}

/** Returns the sets of ids that between them match all of an owner's memories, whichever user has them. @param {Owner} owner */
export function idsOf({ type, name }) {
  const own = { [`${type}_id`]: name };
  return type === 'user' ? [own] : [own, { ...own, user_id: '*' }];
}

/** @param {Owner} owner */
export const filterOf = (owner) => ({ OR: idsOf(owner) });
