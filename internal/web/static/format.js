// Numbers and dates in words.

/** @param {number} n */
export const number = (n) => n.toLocaleString('en');

/** @param {number} n */
export const compact = (n) => n.toLocaleString('en', { notation: 'compact', maximumSignificantDigits: 3 });

/** @param {number} n @param {string} one */
export const count = (n, one, many = `${one}s`) => `${number(n)} ${n === 1 ? one : many}`;

/** @param {number} n */
export const memories = (n) => count(n, 'memory', 'memories');

/** Turns a name such as personal_details, or the start of a message, into a label. @param {string} text */
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** Returns the day of a time on a clock that is offset seconds from UTC. @param {string} time */
export function day(time, offset = 0) {
  return new Date(Date.parse(time) + offset * 1000).toLocaleDateString('en-GB', { day: 'numeric', month: 'short', year: 'numeric', timeZone: 'UTC' });
}

/** Returns a time on the reader's clock. @param {string} time */
export const moment = (time) => new Date(time).toLocaleString('en-GB', { dateStyle: 'medium', timeStyle: 'short' });

/** Returns the largest unit that suits a span of seconds, and its length. @param {number} seconds @returns {[string, number]} */
export function unitFor(seconds) {
  if (seconds >= 2 * 86400) return ['day', 86400];
  if (seconds >= 2 * 3600) return ['hour', 3600];
  return seconds >= 120 ? ['minute', 60] : ['second', 1];
}

/** @param {number} seconds */
export function duration(seconds) {
  const [unit, length] = unitFor(seconds);
  return count(Math.round(seconds / length), unit);
}
