// Who gets in, and what they see.

import assert from 'node:assert/strict';
import { after, before, test } from 'node:test';
import { KEY, launch, listen, show, signIn, startLoci, visit } from './rig.js';

let loci, browser, anas, bos;

before(async () => {
  [loci, browser] = await Promise.all([startLoci({}, ['serve', '--listen', '127.0.0.1:0', '--page-host', 'memory.test']), launch()]);
  anas = await loci.note('ana', 'Ana plays the oboe', { app_id: 'band' });
  bos = await loci.note('bo', 'Bo plays the drums', { app_id: 'band' });
});
after(() => Promise.all([browser?.close(), loci?.stop()]));

const keyFor = (...flags) => loci.cli('keys', 'create', '--tenant', 'default', ...flags).key;
const sees = (page, text) => page.getByText(text).first().waitFor();

test('a key signs in, scripts cannot read it, and signing out ends it', async () => {
  const page = await visit(browser, loci.url);
  await page.getByLabel('API key').fill('wrong');
  await page.keyboard.press('Enter');
  await sees(page, 'key is not valid');
  await signIn(page, ` ${KEY} `);
  const [cookie] = await page.context().cookies();
  assert.deepEqual([cookie.httpOnly, cookie.sameSite], [true, 'Strict']);
  assert.ok(!(await page.evaluate(() => JSON.stringify([localStorage, document.cookie, location.href]))).includes(KEY));
  await page.reload();
  await sees(page, 'Ana plays the oboe');
  await page.getByRole('button', { name: 'Sign out' }).click();
  await page.getByLabel('API key').waitFor();
  assert.deepEqual(await page.context().cookies(), []);
});

test('a read-only key is offered no change, and its session dies with it', async () => {
  const key = keyFor('--read-only');
  const page = await visit(browser, loci.url);
  await signIn(page, key);
  for (const view of ['memories?user=ana', `memory?id=${anas}`]) {
    await show(page, view);
    await sees(page, 'Ana plays the oboe');
    assert.equal(await page.getByRole('button', { name: /Add|Import|Delete|Edit|Pin|Supersede/ }).count(), 0);
  }
  assert.deepEqual(page.problems, []);
  loci.cli('keys', 'revoke', key);
  await show(page, 'memories?user=bo');
  await sees(page, 'key was revoked');
  assert.equal(await page.getByText('plays the').count(), 0);
});

test('a key that is bound to a user sees that user alone', async () => {
  const page = await visit(browser, loci.url);
  await signIn(page, keyFor('--user', 'ana'));
  assert.deepEqual(await page.locator('.owners bdi').allTextContents(), ['ana']);
  await show(page, 'memories?app=band');
  assert.deepEqual(await page.locator('.memory > .text').allTextContents(), ['Ana plays the oboe']);
  await show(page, 'health');
  await sees(page, 'User ana');
  assert.deepEqual(page.problems, []);
  await show(page, `memory?id=${bos}`);
  await sees(page, 'This could not be shown');
});

test('other host names and origins are refused', async () => {
  const page = await visit(browser, loci.url.replace('127.0.0.1', 'memory.test'));
  await signIn(page);
  assert.equal((await page.goto(loci.url.replace('127.0.0.1', 'other.test'))).status(), 403);

  await page.goto(loci.url);
  await signIn(page);
  // Another port of the same host is the same site, so the browser sends the cookie.
  await page.goto(await listen((_, response) => response.setHeader('Content-Type', 'text/html').end(`
    <form method="post" enctype="text/plain" action="${loci.url}/v3/memories/"><button>Send</button></form>`)));
  const [response] = await Promise.all([page.waitForResponse(/memories/), page.getByRole('button').click()]);
  assert.equal(response.status(), 403);
});

test('the link of loci ui signs in once', async (t) => {
  const local = await startLoci({}, ['ui', '--no-open']);
  t.after(local.stop);
  const link = await local.printed;
  const page = await visit(browser, link);
  await sees(page, 'Nothing is remembered yet');
  assert.equal(page.url(), `${local.url}/`);
  assert.deepEqual(page.problems, []);
  await sees(await visit(browser, link), 'link has been used');
});
