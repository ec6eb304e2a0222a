// A real loci, a scripted language model and a browser, all on loopback.

import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';

const { chromium } = createRequire(join(process.env.WEB_TEST_TOOLS, 'tools.js'))('playwright-core');

export const KEY = 'loci_THEKEYOFTHEBROWSERTESTS234';

export const example = (name) => JSON.parse(readFileSync(new URL(`../../examples/${name}`, import.meta.url), 'utf8'));

export function launch() {
  return chromium.launch({
    executablePath: process.env.CHROMIUM,
    args: ['--disable-gpu', '--disable-quic', '--no-first-run', '--disable-background-networking', '--disable-component-update', '--disable-sync',
      '--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'],
  });
}

/** Serves a handler on a free port. */
export async function listen(handler) {
  const server = createServer(handler).listen(0, '127.0.0.1').unref();
  await once(server, 'listening');
  return `http://127.0.0.1:${server.address().port}`;
}

/** Returns the settings for a model whose facts come from draw(asked); if that throws, it refuses the request. */
export async function scriptedModel(draw) {
  const url = await listen(async (request, response) => {
    const { messages } = await json(request);
    try {
      const asked = messages.at(-1).content.startsWith('{') ? JSON.parse(messages.at(-1).content) : {};
      const content = JSON.stringify({ facts: asked.messages ? draw(asked) : [] });
      const usage = { prompt_tokens: JSON.stringify(messages).length >> 2, completion_tokens: content.length >> 2 };
      response.end(JSON.stringify({ choices: [{ finish_reason: 'stop', message: { role: 'assistant', content } }], usage }));
    } catch (error) {
      response.writeHead(400).end(JSON.stringify({ error: { message: error.message } }));
    }
  });
  return { LOCI_LLM: 'openai/scripted', LOCI_LLM_URL: url, LOCI_LLM_KEY: 'not-a-real-key', LOCI_LLM_PRICES: '0.4,1.6' };
}

/** Starts a loci command that serves, on a new store. */
export async function startLoci(settings = {}, args = ['serve', '--listen', '127.0.0.1:0']) {
  const home = mkdtempSync(join(tmpdir(), 'loci-web-'));
  const inherited = Object.entries(process.env).filter(([name]) => !/^(LOCI|MEM0)_/.test(name));
  const env = { ...Object.fromEntries(inherited), LOCI_HOME: home, LOCI_API_KEY: KEY, LOCI_MODEL: 'none', LOCI_TIMEZONE: 'UTC', ...settings };
  const child = spawn(process.env.LOCI_BIN, args, { env, cwd: home });
  const exited = once(child, 'exit');
  const printed = once(child.stdout, 'data').then(([data]) => String(data).trim());
  let log = '';
  const url = await new Promise((resolve, reject) => {
    child.stderr.on('data', (data) => {
      const found = /listening url=(\S+)/.exec((log += data));
      if (found) resolve(found[1]);
    });
    exited.then(() => reject(new Error(`loci ended: ${log}`)));
  });
  const api = async (request, body) => {
    const [method, path] = request.split(' ');
    const response = await fetch(url + path, { method, headers: { Authorization: `Token ${KEY}` }, body: typeof body === 'object' ? JSON.stringify(body) : body });
    const text = await response.text();
    assert.ok(response.ok, `${request}: ${text}`);
    return JSON.parse(text);
  };
  return {
    url, home, printed, api,
    add: (body) => api('POST /v3/memories/add/', { async_mode: false, ...body }),
    note: async (user_id, text, more) => (await api('POST /v3/memories/add/', { user_id, text, ...more })).results[0].id,
    cli: (...words) => JSON.parse(execFileSync(process.env.LOCI_BIN, [...words, '--json'], { env, cwd: home, stdio: 'pipe' })),
    async stop() {
      child.kill();
      await exited;
      rmSync(home, { recursive: true, force: true });
    },
  };
}

/** Opens a page in a browser profile of its own. page.problems gathers console errors, policy violations among them. */
export async function visit(browser, url, options = {}) {
  const page = await browser.newPage({ viewport: { width: 1280, height: 860 }, ...options });
  page.problems = [];
  page.on('console', (message) => message.type() === 'error' && page.problems.push(message.text()));
  page.on('pageerror', (error) => page.problems.push(String(error)));
  page.on('dialog', (dialog) => (page.problems.push(`a script ran: ${dialog.message()}`), dialog.dismiss()));
  await page.goto(url);
  return page;
}

export async function signIn(page, key = KEY) {
  await page.getByLabel('API key').fill(key);
  await page.keyboard.press('Enter');
  await page.locator('.frame').waitFor();
  await settled(page);
}

/** Waits until nothing on the page is loading. */
export const settled = (page) => page.locator('[aria-busy]').first().waitFor({ state: 'detached' });

/** Shows a view of the page, such as "ask?user=ana". */
export async function show(page, view) {
  await page.evaluate((hash) => new Promise((resolve) => {
    if (location.hash === hash) return resolve();
    addEventListener('hashchange', () => resolve(), { once: true });
    location.hash = hash;
  }), `#/${view}`);
  await settled(page);
}
