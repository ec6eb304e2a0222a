// What a person does on the page: browse, ask, trace, correct and watch.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { after, afterEach, before, test } from 'node:test';
import { addExamples, drawFacts } from './ana.js';
import { launch, scriptedModel, settled, show, signIn, startLoci, visit } from './rig.js';

let loci, browser, page;
let modelIsDown = false;

before(async () => {
  const model = await scriptedModel((asked) => {
    if (modelIsDown) throw new Error('no such model <b>here</b>');
    return drawFacts(asked);
  });
  [loci, browser] = await Promise.all([startLoci(model), launch()]);
  page = await visit(browser, loci.url);
  await signIn(page);
});
afterEach(() => assert.deepEqual(page.problems.splice(0), []));
after(() => Promise.all([browser?.close(), loci?.stop()]));

const press = (name, within = page) => within.getByRole('button', { name, exact: true }).click();
const sees = (text, within = page.locator('main')) => within.getByText(text).first().waitFor();
const dialog = () => page.getByRole('dialog');
const told = async (text) => (await sees(text, page.locator('#toasts')), settled(page));
const listed = () => page.locator('.memory > .text').allTextContents();
const stored = (id) => loci.api(`GET /v1/memories/${id}/`);

async function open(text) {
  await page.getByRole('link', { name: text }).click();
  await page.getByRole('heading', { name: text }).waitFor();
}

test('an empty store shows how to begin, and takes a first memory by keyboard', async () => {
  await sees('Nothing is remembered yet');
  await sees('loci add');
  for (const key of ['Tab', 'Enter']) await page.keyboard.press(key);
  await page.keyboard.type('我对花生过敏');
  for (const key of ['Tab', 'Enter']) await page.keyboard.press(key);
  await sees('Say whose memory it is', dialog());
  await page.keyboard.type('李雷');
  await page.keyboard.press('Enter');
  await told('Remembered.');
  assert.deepEqual(await listed(), ['我对花生过敏']);
  await sees('李雷', page.locator('.sidebar [aria-current]'));
});

test('memories are browsed by owner, type, category and date', async () => {
  await addExamples(loci);
  await loci.note('bo', 'Deploys go out on Tuesdays', { app_id: 'shop' });
  await page.getByLabel('Find an owner').fill('AN');
  await page.locator('.sidebar').getByRole('link', { name: 'ana' }).click();
  await sees('9 memories, newest first');
  await page.getByLabel('Category').fill('family');
  await page.keyboard.press('Enter');
  await sees('2 memories');
  assert.deepEqual(await listed(), ['Ana has a cat called Miso', 'Ana’s sister Inês loves spicy food']);

  await show(page, 'memories?user=ana');
  await page.getByLabel('Type').selectOption('turns');
  await sees('17 memories');
  await page.getByLabel('From').fill('2025-03-01');
  await page.getByLabel('To', { exact: true }).fill('2025-03-15');
  await press('Filter');
  await sees('4 memories');
  await show(page, 'memories?user=ana&words=zebra');
  await page.getByRole('link', { name: 'Show everything' }).click();
  await sees('26 memories');
  await press('Next');
  await sees('26–26 of 26');

  await page.getByLabel('Find an owner').fill('');
  await press('Projects');
  await page.locator('.sidebar').getByRole('link', { name: 'shop' }).click();
  await sees('Deploys go out on Tuesdays');
});

test('a question shows what the agent gets, with its signals and tokens', async () => {
  await show(page, 'memories?user=ana');
  await page.keyboard.press('/');
  await page.locator('input[name=q]:focus').waitFor();
  await page.keyboard.type('allergic to sesame?');
  await page.keyboard.press('Enter');
  await sees('Context block');

  const asked = { query: 'allergic to sesame?', filters: { user_id: 'ana' }, explain: true };
  const { results } = await loci.api('POST /v3/memories/search/', asked);
  const block = await loci.api('POST /v3/memories/context/', asked);
  assert.match(results[0].memory, /sesame/);
  assert.deepEqual(await listed(), results.map((hit) => hit.memory));
  assert.equal(await page.locator('.memory').first().locator('.signals rect').count(), results[0].signals.filter((s) => s.value * s.weight).length);
  assert.equal(await page.locator('.context pre').textContent(), block.context);
  await sees(`${block.tokens} of 1,000 tokens`);
});

test('a fact is traced to its words, and to what it superseded', async () => {
  await show(page, 'memories?user=ana');
  await open('A physiotherapist cleared');
  await sees('the physio cleared my knee yesterday', page.locator('.conversation .source'));
  await sees('The Memory Police', page.locator('.conversation li:not(.source)'));
  assert.match(await page.getByRole('region', { name: 'Timeline' }).textContent(), /Superseded.*left knee aches.*Latest.*cleared/);
});

test('a procedure is read as folding steps', async () => {
  await show(page, 'memories?agent=deployer');
  await open('Release the billing service');
  await settled(page);
  assert.equal(await page.locator('.step').count(), 5);
  assert.equal(await page.locator('.step').getByText('timed out waiting for a lock').count(), 0);
  await page.locator('.step summary', { hasText: 'Error' }).press('Enter');
  await sees('timed out waiting for a lock', page.locator('.step'));
});

test('a memory is edited, pinned, superseded and restored', async () => {
  const id = await loci.note('cy', 'Lives in Gent', { categories: ['home, sweet'] });
  await show(page, `memory?id=${id}`);
  await press('Edit');
  await dialog().getByLabel('Text').fill('Lives in Ghent');
  await press('Save');
  await told('Saved.');
  await press('Pin');
  await told('Pinned.');
  const edited = await stored(id);
  assert.deepEqual([edited.memory, edited.pinned, edited.categories], ['Lives in Ghent', true, ['home, sweet']]);
  await page.getByText('History of changes').click();
  await sees('Lives in Gent');

  await press('Supersede');
  await dialog().getByLabel('What is true now').fill('Lives in Porto');
  await press('Supersede', dialog());
  await page.getByRole('heading', { name: 'Lives in Porto' }).waitFor();
  assert.equal((await stored((await stored(id)).replaced_by)).memory, 'Lives in Porto');
  await open('Lives in Ghent');
  await press('Restore');
  await told('Restored.');
  assert.equal((await stored(id)).replaced_by, null);
});

test('a delete says how much will go, and can be called off', async () => {
  const left = async () => (await loci.api('GET /v1/stats/?user_id=ana')).memories;
  await show(page, 'memories?user=ana');
  await open('Ana has a cat');
  await press('Delete');
  await sees('2 memories will be erased: this one, and 1 turn', dialog());
  await page.keyboard.press('Enter');
  await dialog().waitFor({ state: 'detached' });
  assert.equal(await left(), 26);
  await press('Delete');
  await press('Delete', dialog());
  await told('Deleted 2 memories.');
  assert.equal(await left(), 24);
});

test('a tidy plan is reviewed, and only what is ticked is applied', async () => {
  for (const text of ['Uses tabs in Go files', 'uses tabs in Go files.', 'Drinks oolong tea daily', 'drinks oolong tea daily.']) await loci.note('di', text);
  await show(page, 'tidy?user=di');
  await sees('Apply 2 changes');
  await page.getByRole('checkbox', { name: 'oolong' }).uncheck();
  await press('Apply 1 change');
  await told('Retired 1 memory.');
  const { results } = await loci.api('POST /v3/memories/', { filters: { user_id: 'di' } });
  assert.deepEqual(results.filter((m) => m.replaced_by).map((m) => /tabs/.test(m.memory)), [true]);
});

test('an owner is exported, deleted and imported again', async () => {
  await loci.api('POST /v3/memories/add/', '{"user_id": "ana", "text": "Has an order", "metadata": {"order": 12345678901234567891}}');
  const everything = () => loci.api('POST /v3/memories/', { filters: { user_id: 'ana', memory_type: '*' } });
  const original = await everything();
  await show(page, 'memories?user=ana');
  const [download] = await Promise.all([page.waitForEvent('download'), press('Export')]);
  const exported = readFileSync(await download.path(), 'utf8');
  await press('Delete all');
  await press(`Delete ${original.count} memories`);
  await told(`Deleted ${original.count} memories.`);
  assert.equal((await everything()).count, 0);

  const upload = async (buffer) => {
    await dialog().getByLabel('File', { exact: true }).setInputFiles({ name: 'ana.jsonl', mimeType: 'text/plain', buffer });
    await press('Import', dialog());
  };
  await press('Import');
  await upload(Buffer.from(`\uFEFF${exported}`, 'utf16le'));
  await sees('is not UTF-8', dialog());
  await upload(Buffer.from(`\uFEFF${exported}not a record\n`.replaceAll('\n', '\r\n')));
  await sees(`Imported ${original.count} of ${original.count + 1} memories`, dialog());
  await sees(`Record ${original.count + 1}:`, dialog());
  await press('Close');
  assert.deepEqual(await everything(), original);
  await show(page, 'memories?user=ana');
  await open('Has an order');
  await sees('12345678901234567891');
});

test('health is charted, and a failed job shows its cause and is retried', async () => {
  modelIsDown = true;
  assert.equal((await loci.add({ user_id: 'ed', messages: [{ role: 'user', content: 'My cat Miso is asleep' }] })).status, 'FAILED');
  modelIsDown = false;
  await page.getByRole('link', { name: 'Health', exact: true }).click();
  await sees('no such model <b>here</b>', page.locator('.job'));
  await press('Retry');
  await told('Queued 1 job again.');
  while ((await loci.api('GET /v1/jobs/')).count > 0) await page.waitForTimeout(100);
  await show(page, 'memories?user=ed');
  await sees('Ana has a cat called Miso');

  modelIsDown = true;
  await loci.add({ user_id: 'ed', messages: [{ role: 'user', content: 'And now she is awake' }] });
  await show(page, 'health');
  for (const name of ['Facts per conversation', 'Fact dates against', 'Empty and failed', 'Queue age', 'Tokens per day', 'Cost per day']) {
    assert.ok(await page.getByRole('img', { name }).locator('rect').count(), `${name} has no bar`);
  }
  const input = (await loci.api('GET /v1/stats/')).usage.reduce((sum, row) => sum + row.input_tokens, 0);
  const cells = await page.locator('.chart', { hasText: 'Tokens per day' }).locator('td:nth-of-type(1)').allTextContents();
  assert.equal(cells.reduce((sum, cell) => sum + Number(cell.replaceAll(',', '')), 0), input);
});

test('markup and Markdown stay text in every view', async () => {
  const text = '<script>alert(1)</script><img src=x onerror=alert(2)> **bold** [link](javascript:alert(3))';
  const name = '<i>eve</i> & co/?#%';
  const id = await loci.note(name, text, { categories: ['<u>c</u>'], metadata: { note: text } });
  const owner = new URLSearchParams({ user: name });
  for (const view of [`memories?${owner}`, `ask?${owner}&q=bold`, `memory?${owner}&id=${id}`]) {
    await show(page, view);
    assert.equal(await page.locator('main .text').first().textContent(), text);
    assert.equal(await page.locator('main :is(script, img, i, u, [href^=javascript]), [style]').count(), 0);
  }
});

test('it fits a phone, and has a dark theme', async () => {
  const id = await loci.note('ana', `${'很长的一句话'.repeat(40)} ${'x'.repeat(300)}`);
  await page.setViewportSize({ width: 360, height: 740 });
  for (const view of ['memories?user=ana', 'ask?user=ana&q=knee', `memory?id=${id}`, 'tidy?user=di', 'health']) {
    await show(page, view);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360, view);
  }
  const redOfPaper = () => page.evaluate(() => Number(/\d+/.exec(getComputedStyle(document.body).backgroundColor)));
  await page.emulateMedia({ colorScheme: 'dark' });
  assert.ok((await redOfPaper()) < 50);
  await press('Menu');
  await press('Switch theme');
  assert.ok((await redOfPaper()) > 200);
});
