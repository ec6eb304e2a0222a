// A column chart whose axis starts at zero, with its figures as a table.

import { h, svg } from './dom.js';
import { compact, number } from './format.js';

/**
 * @typedef {object} Chart
 * @property {string} title
 * @property {string} note How to read it.
 * @property {string} none What to say when there is nothing to draw.
 * @property {string} x What the labels are.
 * @property {string} y What the heights are.
 * @property {string[]} labels
 * @property {{name: string, tone: string, values: number[]}[]} series Stacked, the first at the bottom.
 * @property {boolean} [fractions] Whether values may lie between whole numbers.
 * @property {number} [top] The top of the axis, if the values should not decide it.
 */

const MOST_LABELS = 7;
const MOST_TICKS = 4;

/** @param {Chart} spec */
export function chart(spec) {
  const totals = spec.labels.map((_, i) => spec.series.reduce((sum, { values }) => sum + values[i], 0));
  const highest = Math.max(0, ...totals);
  const caption = h('figcaption', '', h('h2', '', spec.title), h('p', 'hint', spec.note));
  if (highest === 0) return h('figure', 'card chart', caption, h('p', 'none', spec.none));
  const legend = spec.series.length > 1 && spec.series.map(({ name, tone }) => h('span', `key ${tone}`, name));
  return h('figure', 'card chart', caption,
    h('div', 'legend', h('span', '', spec.y), legend),
    h('div', 'plot', plot(spec, spec.top ?? highest)),
    h('p', 'x', spec.x),
    h('details', 'more', h('summary', '', 'Figures'), table(spec, totals)));
}

/** Returns round values from zero to the first that is not below highest. @param {number} highest @param {boolean} [fractions] */
function ticks(highest, fractions) {
  const least = Math.max(highest / MOST_TICKS, fractions ? 0 : 1);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((multiple) => multiple * power >= least) ?? 10);
  return Array.from({ length: Math.ceil(highest / step) + 1 }, (_, i) => i * step);
}

/** @param {number} value */
const figure = (value) => (Number.isInteger(value) ? number(value) : compact(value));

/** @param {Chart} spec @param {number} highest */
function plot({ title, x, y, labels, series, fractions }, highest) {
  const marks = ticks(highest, fractions);
  const top = marks[marks.length - 1];
  const slot = 100 / labels.length;
  const width = Math.min(slot * 0.66, 12);
  const every = Math.ceil(labels.length / MOST_LABELS);
  /** @param {number} value */
  const level = (value) => `${100 - (100 * value) / top}%`;
  const columns = labels.flatMap((label, i) => {
    let stacked = 0;
    const middle = slot * (i + 0.5);
    return [
      ...series.filter(({ values }) => values[i] > 0).map(({ name, tone, values }) => svg('rect',
        { class: tone, x: `${middle - width / 2}%`, width: `${width}%`, y: level((stacked += values[i])), height: `${(100 * values[i]) / top}%` },
        svg('title', {}, `${label}, ${name}: ${figure(values[i])}`))),
      (labels.length - 1 - i) % every === 0 && svg('text', { x: `${middle}%`, y: '100%', dy: 17, 'text-anchor': 'middle' }, label),
    ];
  });
  return svg('svg', { role: 'img', 'aria-label': `${title}: ${y} against ${x}. The figures follow.` },
    marks.flatMap((mark) => [
      svg('line', { class: mark === 0 ? 'axis' : 'grid', x1: 0, x2: '100%', y1: level(mark), y2: level(mark) }),
      svg('text', { x: -8, y: level(mark), dy: 4, 'text-anchor': 'end' }, compact(mark)),
    ]),
    columns);
}

/** @param {Chart} spec @param {number[]} totals */
function table({ x, labels, series }, totals) {
  return h('table', '',
    h('tr', '', [x, ...series.map(({ name }) => name)].map((name) => h('th', { scope: 'col' }, name))),
    labels.map((label, i) => totals[i] > 0 && h('tr', '', h('th', { scope: 'row' }, label), series.map(({ values }) => h('td', '', figure(values[i]))))));
}
