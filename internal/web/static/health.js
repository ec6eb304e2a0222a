// Whether extraction does its job, what it costs, and what has failed.

import { call, caller, query } from './api.js';
import { badge } from './card.js';
import { chart } from './chart.js';
import { h } from './dom.js';
import { capital, compact, count, day, duration, moment, number, unitFor } from './format.js';
import { amended, KIND_NAMES, ownersOf, reload } from './route.js';
import { button, notices, pager, section, toast } from './widgets.js';

/** @import {Bucket, Job, Page, Stats} from './types.js' */

const JOBS_SHOWN = 20;
const DAY_MS = 86_400_000;
const FEWEST_DAYS = 7;

/** @param {Record<string, string>} params */
export async function health(params) {
  const page = Number(params.page) || 1;
  /** @type {[Stats, Page<Job>]} */
  const [stats, jobs] = await Promise.all([call('GET /v1/stats/'), call(`GET /v1/jobs/?${query({ page, page_size: JOBS_SHOWN })}`)]);
  const retries = !caller.read_only && stats.queue.failed > 0;
  const days = daysOf(stats);
  return [
    h('header', 'heading',
      h('div', '', h('p', 'eyebrow', caller.user_id ? `User ${caller.user_id}` : 'Whole tenant'), h('h1', '', 'Health')),
      h('div', 'actions', retries && button('Retry all failed', () => retry([])), button('Refresh', () => reload()))),
    h('p', 'summary', `Embedder: ${stats.model}. Language model: ${stats.llm || 'none, so conversations are kept word for word and no facts are drawn (set LOCI_LLM)'}.`),
    ...notices(stats.warnings),
    tiles(stats),
    jobs.count > 0 && section('Jobs',
      h('ul', 'card list', jobs.results.map(jobRow)),
      pager({ page, size: JOBS_SHOWN, total: jobs.count }, (to) => (location.hash = amended({ page: to })))),
    h('div', 'charts', extractionCharts(stats, days), queueChart(jobs.results), costCharts(stats, days)),
  ];
}

/** @param {Stats} stats */
function tiles({ facts, notes, turns, procedures, queue }) {
  const figures = { Facts: facts, Notes: notes, Turns: turns, Procedures: procedures, 'Jobs waiting': queue.pending + queue.running, 'Jobs failed': queue.failed };
  return h('dl', 'card tiles', Object.entries(figures).map(([name, n]) => h('div', '', h('dt', '', name), h('dd', '', n < 1e6 ? number(n) : compact(n)))));
}

/** Returns every day from the first with any activity to today, so that quiet days show as gaps. @param {Stats} stats */
function daysOf({ extraction, usage }) {
  const today = Math.floor(Date.now() / DAY_MS);
  const active = [...extraction.days, ...usage].map((row) => Date.parse(row.day) / DAY_MS);
  const first = Math.min(today - FEWEST_DAYS + 1, ...active);
  const dates = Array.from({ length: Math.max(today, ...active) - first + 1 }, (_, i) => new Date((first + i) * DAY_MS).toISOString().slice(0, 10));
  return {
    axis: { x: 'Day (UTC)', labels: dates.map((date) => day(date).replace(/ \d+$/, '')) },
    /** @type {<Row extends {day: string}>(rows: Row[], value: (row: Row) => number) => number[]} */
    sums: (rows, value) => dates.map((date) => rows.filter((row) => row.day === date).reduce((sum, row) => sum + value(row), 0)),
  };
}

/** @param {Bucket[]} buckets @param {string} name */
const histogram = (buckets, name) => ({ y: name, labels: buckets.map(({ label }) => label), series: [{ name, tone: 'good', values: buckets.map(({ count }) => count) }] });

/** @param {Stats} stats @param {ReturnType<typeof daysOf>} days */
function extractionCharts({ extraction }, { axis, sums }) {
  const none = 'No extraction has run lately.';
  /** @param {'failed'|'incomplete'|'nothing'|'stored'} outcome */
  const share = (outcome) => sums(extraction.days, (d) => (100 * d[outcome]) / (d.stored + d.nothing + d.incomplete + d.failed));
  const runs = extraction.days.reduce((sum, d) => sum + d.stored + d.nothing + d.incomplete + d.failed, 0);
  return [
    chart({
      title: 'Facts per conversation', note: 'Each extraction reads what is new in one conversation.', none,
      x: 'Facts drawn', ...histogram(extraction.facts_per_call, 'Extractions'),
    }),
    chart({
      title: 'Fact dates against the day of processing', none: 'No fact has a date yet.',
      note: `${number(extraction.dated_on_processing)} of ${count(extraction.backdated_facts, 'fact')} from earlier days took the day of processing as their date.`,
      x: 'Distance between the two', ...histogram(extraction.date_gaps, 'Facts'),
    }),
    chart({
      title: 'Empty and failed extractions', note: `Out of ${count(runs, 'extraction')}. Small talk rightly gives nothing.`, none,
      y: 'Per cent', top: 100, ...axis,
      series: [
        { name: 'Failed', tone: 'bad', values: share('failed') },
        { name: 'Cut off', tone: 'warm', values: share('incomplete') },
        { name: 'Empty', tone: 'plain', values: share('nothing') },
        { name: 'Gave facts', tone: 'good', values: share('stored') },
      ],
    }),
  ];
}

/** @param {Job} job */
const ageOf = (job) => Math.max((Date.now() - Date.parse(job.created_at)) / 1000, 1);

/** @param {Job[]} jobs */
function queueChart(jobs) {
  const [unit, length] = unitFor(Math.max(0, ...jobs.map(ageOf)));
  /** @param {boolean} failed */
  const ages = (failed) => jobs.map((job) => ((job.status === 'FAILED') === failed ? ageOf(job) / length : 0));
  return chart({
    title: 'Queue age', note: 'How long each listed job has been in the queue.', none: 'The queue is empty.',
    x: 'Job, oldest first', y: capital(`${unit}s`), labels: jobs.map((_, i) => String(i + 1)),
    series: [{ name: 'Waiting', tone: 'warm', values: ages(false) }, { name: 'Failed', tone: 'bad', values: ages(true) }],
  });
}

/** @param {Stats} stats @param {ReturnType<typeof daysOf>} days */
function costCharts({ usage }, { axis, sums }) {
  const none = 'No language model has been called lately.';
  return [
    chart({
      title: 'Tokens per day', note: 'What the language model read and wrote.', none, y: 'Tokens', ...axis,
      series: [
        { name: 'Input', tone: 'good', values: sums(usage, (row) => row.input_tokens) },
        { name: 'Output', tone: 'warm', values: sums(usage, (row) => row.output_tokens) },
      ],
    }),
    chart({
      title: 'Cost per day', note: 'At the prices in LOCI_LLM_PRICES, in their currency.', none: usage.length > 0 ? 'No prices are set.' : none,
      y: 'Cost', fractions: true, ...axis, series: [{ name: 'Cost', tone: 'good', values: sums(usage, (row) => row.cost) }],
    }),
  ];
}

/** @param {string[]} ids None means all. */
async function retry(ids) {
  const { retried } = await call('POST /v1/jobs/retry/', { job_ids: ids });
  toast(`Queued ${count(retried, 'job')} again.`);
  reload();
}

/** @param {Job} job */
function jobRow(job) {
  const failed = job.status === 'FAILED';
  return h('li', 'job',
    h('div', '',
      h('div', 'byline', badge(capital(job.status.toLowerCase()), failed ? 'bad' : 'warm'), h('strong', '', capital(job.kind)),
        ownersOf(job).map(({ type, name }) => h('span', '', `${KIND_NAMES[type]} `, h('bdi', '', name))),
        h('time', { title: moment(job.created_at) }, `${duration(ageOf(job))} old`), count(job.attempts, 'attempt')),
      job.error && h('p', 'text', job.error)),
    failed && !caller.read_only && button('Retry', () => retry([job.id])));
}
