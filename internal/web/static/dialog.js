import { fill, h } from './dom.js';
import { button, reasonOf, valuesOf } from './widgets.js';

/** @import {Child} from './dom.js' */

/**
 * Opens a form over the page. If submit fails, the form stays as it was typed and says why.
 * @param {{title: string, action?: string, danger?: boolean, submit?: (values: Record<string, string>) => Promise<unknown>}} options
 * @param {...(Child|Child[])} content
 */
export function openDialog({ title, action, danger, submit }, ...content) {
  const problem = h('p', { class: 'problem', role: 'alert' });
  const cancel = button(action ? 'Cancel' : 'Close', () => dialog.close());
  cancel.autofocus = Boolean(danger);
  const confirm = action && h('button', `button ${danger ? 'destructive' : 'primary'}`, action);
  const form = h('form', '', h('h2', '', title), ...content, problem, h('div', 'actions', cancel, confirm));
  /** @type {HTMLDialogElement} */
  const dialog = h('dialog', { 'aria-label': title, close: () => dialog.remove() }, form);
  form.addEventListener('submit', async (event) => {
    event.preventDefault();
    if (form.ariaBusy) return;
    form.ariaBusy = 'true';
    try {
      await submit?.(valuesOf(form));
      dialog.close();
    } catch (error) {
      fill(problem, reasonOf(error));
    }
    form.ariaBusy = null;
  });
  document.body.append(dialog);
  dialog.showModal();
}
