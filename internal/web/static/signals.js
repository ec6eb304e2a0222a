// The terms of the weighted sum that ranks a result, as bars.

import { h, svg } from './dom.js';
import { capital } from './format.js';

/** @import {Hit, Signal} from './types.js' */

const LEADING = 4;

/** Plain words for the signals whose own names say too little. @type {Record<string, string>} */
const LABELS = {
  coverage: 'Question’s words held',
  typical: 'Typical of this owner',
  said_then: 'Said at that time',
  about_then: 'About that time',
  latest: 'Said lately',
  time_answer: 'Says when',
  number_answer: 'Says how many',
  name_answer: 'Says who or where',
  mentions: 'Mentions the person',
  subject: 'About the person',
  bias: 'Baseline for its type',
  opening: 'Matched further in',
  window_terms: 'Words in near turns',
  wide_terms: 'Words in wider turns',
  session_terms: 'Words in its session',
  session_meaning: 'Meaning of its session',
  question_terms: 'Words it answers',
  question_meaning: 'Meaning it answers',
  heard_terms: 'Words just heard',
  echo_terms: 'Only repeats words',
  reply_terms: 'Words in the reply',
  reply_meaning: 'Meaning of the reply',
  said_before_terms: 'Words said before',
  said_before_meaning: 'Meaning said before',
  said_after_terms: 'Words said after',
  named_speaker: 'Said by the person',
  first_named: 'Said by the first named',
  novel_terms: 'New words',
  first_person: 'Speaks of self',
  past: 'Speaks of the past',
  early: 'Early in its session',
  assistant: 'Said by the assistant',
  crowded: 'Better turns nearby',
  fact_terms: 'Words in its fact',
  fact_gain: 'Its fact matches better',
  no_fact: 'Gave no fact',
};

/** @param {Signal} signal */
const effectOf = (signal) => signal.value * signal.weight;

/** Returns the effect that fills a bar, so that all results share one scale. @param {Hit[]} hits */
export const scaleOf = (hits) => Math.max(...hits.flatMap((hit) => hit.signals ?? []).map((signal) => Math.abs(effectOf(signal))));

/** Shows the strongest signals, and folds the rest away. @param {Hit} hit @param {number} scale */
export function signalBars({ signals = [] }, scale) {
  /** The baseline is the same for every question, so it explains least. @param {Signal} signal */
  const interest = (signal) => (signal.name === 'bias' ? 0 : Math.abs(effectOf(signal)));
  const all = signals.filter(effectOf).sort((a, b) => interest(b) - interest(a)).map((signal) => bar(signal, scale));
  const rest = all.slice(LEADING);
  return [
    h('dl', 'signals', all.slice(0, LEADING)),
    rest.length > 0 && h('details', 'more', h('summary', '', `${rest.length} more`), h('dl', 'signals', rest)),
  ];
}

/** Draws what a signal adds or, in red, takes away. @param {Signal} signal @param {number} scale */
function bar(signal, scale) {
  const effect = effectOf(signal);
  const width = (100 * Math.abs(effect)) / scale;
  return h('div', { title: `${signal.name}: value ${signal.value.toFixed(2)} × weight ${signal.weight.toFixed(2)}` },
    h('dt', '', LABELS[signal.name] ?? capital(signal.name.replaceAll('_', ' '))),
    h('dd', '',
      svg('svg', { 'aria-hidden': 'true' },
        svg('rect', { class: effect < 0 ? 'bad' : 'good', y: 3, width: `${width}%`, height: 8, rx: 1.5 }),
        svg('line', { class: 'axis', y1: 0, y2: '100%' })),
      `${effect < 0 ? '−' : '+'}${Math.abs(effect).toFixed(2)}`));
}
