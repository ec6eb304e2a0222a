// Export to a file of JSON Lines, and import from one.

import { call, query, send } from './api.js';
import { openDialog } from './dialog.js';
import { fill, h } from './dom.js';
import { count, memories, number } from './format.js';
import { filterOf, reload } from './route.js';
import { field, notices, reasonOf, select, toast } from './widgets.js';

/** @import {ImportReport, Owner} from './types.js' */

// A character takes at most three bytes, so a part stays under the server's limit on a request.
const PART_CHARS = 2_000_000;
const PART_LINES = 5000;
const FAILURES_SHOWN = 20;

/** @param {Owner} owner */
export async function exportOwner(owner) {
  const file = await (await send('POST /v3/memories/export/', { filters: filterOf(owner) })).blob();
  const download = `loci-${owner.name}-${new Date().toISOString().slice(0, 10)}.jsonl`;
  const href = URL.createObjectURL(file);
  h('a', { href, download }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  toast(`Exported to ${download}, with conversations and history.`);
}

/** @param {Owner} [owner] */
export function importFile(owner) {
  const picker = h('input', { type: 'file', required: true, accept: '.jsonl,.ndjson,.json' });
  const progress = h('p', { class: 'hint', role: 'status' });
  /** @param {Record<string, string>} values */
  const submit = async ({ under }) => {
    const target = owner && under === 'here' ? { user_id: owner.name } : { keep_owners: true };
    const parts = split(await read(/** @type {FileList} */ (picker.files)[0]));
    /** @type {ImportReport[]} */
    const reports = [];
    try {
      for (const part of parts) {
        fill(progress, `Importing part ${reports.length + 1} of ${parts.length}…`);
        reports.push(await call(`POST /v3/memories/import/?${query(target)}`, part));
      }
    } catch (cause) {
      const kept = reports.length > 0 ? ' The parts before it are stored, and importing again adds nothing twice.' : '';
      throw new Error(`${reasonOf(cause)}.${kept}`, { cause });
    } finally {
      fill(progress);
      if (reports.length > 0) reload();
    }
    showReport(reports);
  };
  openDialog({ title: 'Import memories', action: 'Import', submit },
    field('File', picker),
    owner?.type === 'user' && field('Store them under', select('under', [['own', 'The owners named in the file'], ['here', owner.name]])),
    h('p', 'hint', 'This reads JSON Lines, as Export writes them. For Markdown, rule files and Mem0’s exports, use ', h('code', '', 'loci import'), '.'),
    progress);
}

/** @param {File} file */
async function read(file) {
  const bytes = await file.arrayBuffer();
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch (cause) {
    throw new Error(`${file.name} is not UTF-8: save it as UTF-8 and try again.`, { cause });
  }
}

/** Cuts a file into requests without parsing it, which would round large numbers. @param {string} text */
function split(text) {
  if (!text.trim()) throw new Error('The file is empty.');
  if (text.trimStart().startsWith('[')) return [text];
  /** @type {string[][]} */
  const parts = [];
  let size = Infinity;
  for (const line of text.split('\n').filter((line) => line.trim())) {
    if (size + line.length > PART_CHARS || parts[parts.length - 1].length === PART_LINES) {
      parts.push([]);
      size = 0;
    }
    parts[parts.length - 1].push(line);
    size += line.length;
  }
  return parts.map((lines) => lines.join('\n'));
}

/** @param {ImportReport[]} reports */
function showReport(reports) {
  /** @param {'total'|'imported'|'already_held'|'updated'|'outdated'|'masked'} name */
  const sum = (name, some = reports) => some.reduce((total, report) => total + (report[name] ?? 0), 0);
  const failures = reports.flatMap((report, i) => {
    const before = sum('total', reports.slice(0, i));
    return (report.failures ?? []).map(({ index, error }) => `Record ${number(before + index + 1)}: ${error}`);
  });
  const others = { 'Already held': sum('already_held'), Updated: sum('updated'), 'Older than what is held': sum('outdated'), 'Credentials masked': sum('masked') };
  openDialog({ title: `Imported ${number(sum('imported'))} of ${memories(sum('total'))}` },
    Object.entries(others).map(([name, n]) => n > 0 && h('p', '', `${name}: ${number(n)}`)),
    notices([...new Set(reports.flatMap((report) => report.notices ?? []))]),
    failures.length > 0 && h('p', '', `${count(failures.length, 'record')} refused${failures.length > FAILURES_SHOWN ? ', beginning with' : ''}:`),
    failures.slice(0, FAILURES_SHOWN).map((failure) => h('p', 'problem', failure)));
}
