// Talks to the server, and keeps the page's half of the session.

/** @import {Caller} from './types.js' */

const OPENER = 'loci.session';

/** Who is signed in. @type {Caller} */
export const caller = { tenant: '', read_only: true };

/**
 * Sends a request and returns its response, or throws with the server's reason.
 * @param {string} request A method and a path, as in "GET /v1/ping/".
 * @param {object|string} [body] A string is sent as it is.
 */
export async function send(request, body) {
  const [method, path] = request.split(' ');
  const response = await fetch(path, {
    method,
    headers: { 'Content-Type': 'application/json', 'Loci-Session': localStorage.getItem(OPENER) ?? '' },
    body: typeof body === 'object' ? JSON.stringify(body) : body,
  }).catch((cause) => {
    throw new Error('The server does not answer. Is loci still running?', { cause });
  });
  if (response.ok) return response;
  const fromLoci = response.headers.get('Content-Type') === 'application/json';
  const reason = fromLoci ? (await response.json()).detail : `The server answered with status ${response.status}.`;
  if (response.status === 401 && path !== '/ui/session') {
    localStorage.removeItem(OPENER);
    dispatchEvent(new CustomEvent('signedout', { detail: reason }));
  }
  throw new Error(reason);
}

/**
 * Like send, for a reply in JSON.
 * @param {string} request
 * @param {object|string} [body]
 * @returns {Promise<any>}
 */
export async function call(request, body) {
  return JSON.parse(await (await send(request, body)).text(), keepDigits);
}

/**
 * Keeps an integer that is too large for a number, as metadata may hold, as it was written.
 * @param {string} _key
 * @param {unknown} value
 * @param {{source?: string}} [context]
 */
function keepDigits(_key, value, context) {
  const rounded = Number.isInteger(value) && !Number.isSafeInteger(value) && context?.source;
  return rounded ? Reflect.get(JSON, 'rawJSON')(rounded) : value;
}

/** Returns a query string of the values that are not empty. @param {Record<string, string|number|boolean|null|undefined>} values */
export function query(values) {
  return String(new URLSearchParams(Object.entries(values).flatMap(([name, value]) => (value ? [[name, String(value)]] : []))));
}

export const hasSession = () => localStorage.getItem(OPENER) !== null;

/** @param {{key: string}|{ticket: string}} proof */
export async function signIn(proof) {
  localStorage.setItem(OPENER, (await call('POST /ui/session', proof)).opener);
}

export async function signOut() {
  localStorage.removeItem(OPENER);
  await send('DELETE /ui/session');
  dispatchEvent(new CustomEvent('signedout', { detail: '' }));
}

export async function identify() {
  Object.assign(caller, { user_id: undefined }, await call('GET /v1/ping/'));
}
