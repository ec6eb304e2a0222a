import assert from 'node:assert/strict';
import { test } from 'node:test';
import { launch, settled, show, signIn, startLoci, visit } from './rig.js';

const MEMORIES = 100_000;
const PART = 20_000;
const MOST_BYTES = 60_000;

test('with 100,000 memories, no view loads more than it shows', async (t) => {
  const [loci, browser] = await Promise.all([startLoci(), launch()]);
  t.after(() => Promise.all([browser.close(), loci.stop()]));
  for (let first = 0; first < MEMORIES; first += PART) {
    const lines = Array.from({ length: PART }, (_, i) => JSON.stringify({
      memory: i < 100 ? `Depot ${i} is closed${'!'.repeat(first / PART)}` : `Parcel ${first + i} went to depot ${i % 97}`,
      categories: [`route${i % 5}`], created_at: new Date(1.7e12 + (first + i) * 60_000),
    }));
    assert.equal((await loci.api('POST /v3/memories/import/?user_id=max', lines.join('\n'))).imported, PART);
  }
  await loci.note('max', 'A long story. '.repeat(20_000));

  const page = await visit(browser, loci.url);
  const sizes = [];
  page.on('response', (response) => /\/v\d\//.test(response.url()) && sizes.push(response.body().then((body) => body.length)));
  const loads = async (name, text, act) => {
    await act();
    await page.getByText(text).first().waitFor();
    await settled(page);
    const bytes = (await Promise.all(sizes.splice(0))).reduce((sum, size) => sum + size, 0);
    t.diagnostic(`${name}: ${bytes} bytes`);
    assert.ok(bytes > 0 && bytes < MOST_BYTES, `${name} loaded ${bytes} bytes`);
  };
  await loads('first page', '1–25 of 100,001', () => signIn(page));
  await loads('last page', 'Depot 0 is closed', () => show(page, 'memories?user=max&page=4001'));
  await loads('category', '1–25 of 20,000', () => show(page, 'memories?user=max&category=route3'));
  await loads('ask', 'Context block', () => show(page, 'ask?user=max&q=parcel+4242'));
  await loads('trace', 'Where it came from', () => page.getByRole('link', { name: 'Parcel 4242 went' }).click());
  await loads('tidy', 'more will follow', () => show(page, 'tidy?user=max'));
  await loads('health', '100,001', () => show(page, 'health'));
  assert.deepEqual(page.problems, []);
});
