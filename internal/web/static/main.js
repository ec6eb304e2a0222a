// Starts the page: signs in, lays out the frame, and shows the view that the address names.

import { hasSession, identify, signIn } from './api.js';
import { fill, h } from './dom.js';
import { current } from './route.js';
import { sidebar } from './sidebar.js';
import { signInForm } from './signin.js';
import { applyTheme } from './theme.js';
import { view } from './view.js';
import { later, reasonOf } from './widgets.js';

const app = /** @type {HTMLElement} */ (document.getElementById('app'));
const main = h('main', { tabindex: -1 });
/** @type {ReturnType<typeof sidebar>|undefined} */
let side;

async function start() {
  const ticket = new URLSearchParams(location.hash.slice(1)).get('ticket');
  try {
    if (ticket) {
      history.replaceState(null, '', '/');
      // A spent link does no harm in the browser that spent it.
      await signIn({ ticket }).catch((error) => hasSession() || Promise.reject(error));
    }
    if (!hasSession()) return showSignIn('');
    await identify();
  } catch (error) {
    return showSignIn(reasonOf(error));
  }
  side = sidebar();
  const skip = h('button', { class: 'button skip', click: () => main.focus() }, 'Skip to content');
  fill(app, h('div', 'frame', skip, side.element, main));
  show();
}

/** @param {string} reason */
function showSignIn(reason) {
  side = undefined;
  document.querySelector('dialog')?.close();
  document.title = 'Sign in · loci';
  fill(main);
  fill(app, signInForm(reason, start));
  app.querySelector('input')?.focus();
}

/** The name of the control that had the focus before the view was drawn again. */
let focused = '';

/** @param {Element|null} element */
const nameOf = (element) => element?.getAttribute('data-focus') ?? element?.getAttribute('name') ?? '';

function show() {
  if (!side) return;
  focused = main.contains(document.activeElement) ? nameOf(document.activeElement) : '';
  fill(main, later(view));
  main.focus({ preventScroll: true });
  side.mark();
}

main.addEventListener('loaded', () => {
  const { view, owner } = current();
  document.title = [owner?.name, view, 'loci'].filter(Boolean).join(' · ');
  side?.mark();
  if (document.activeElement !== main) return;
  const controls = [...main.querySelectorAll('button, input, select')];
  const target = main.querySelector('[autofocus]') ?? controls.find((control) => focused && nameOf(control) === focused);
  if (target instanceof HTMLElement) target.focus({ preventScroll: true });
});

addEventListener('hashchange', () => {
  document.querySelector('dialog')?.close();
  if (location.hash.startsWith('#ticket=')) start();
  else show();
  scrollTo(0, 0);
});
addEventListener('changed', () => {
  show();
  side?.refresh();
});
addEventListener('signedout', (event) => showSignIn(reasonOf(/** @type {CustomEvent} */ (event).detail)));
addEventListener('keydown', (event) => {
  if (event.key !== '/' || document.activeElement?.closest('input, textarea, select, dialog')) return;
  event.preventDefault();
  const box = main.querySelector('input[name=q]') ?? main.querySelector('[data-view=ask]');
  if (box instanceof HTMLInputElement) box.select();
  else if (box instanceof HTMLElement) box.click();
});

applyTheme();
start();
