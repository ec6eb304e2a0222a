// Makes the README's picture from the repository's examples.

import { fileURLToPath } from 'node:url';
import { addExamples, drawFacts } from './ana.js';
import { launch, scriptedModel, show, signIn, startLoci, visit } from './rig.js';

const loci = await startLoci({ ...(await scriptedModel(drawFacts)), LOCI_MODEL: undefined });
const browser = await launch();
try {
  await addExamples(loci);
  const page = await visit(browser, loci.url, { viewport: { width: 1280, height: 760 }, deviceScaleFactor: 1.5 });
  await signIn(page);
  await show(page, 'ask?user=ana&q=How+is+the+running+going%3F&tokens=250');
  await page.locator('main').focus();
  await page.screenshot({ path: fileURLToPath(new URL('../../docs/images/web.png', import.meta.url)) });
} finally {
  await browser.close();
  await loci.stop();
}
