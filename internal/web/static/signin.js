import { signIn } from './api.js';
import { fill, h } from './dom.js';
import { field, reasonOf } from './widgets.js';

export const brand = () => h('a', { class: 'brand', href: '#/' }, h('img', { src: '/ui/icon.svg', alt: '', width: 26, height: 26 }), 'loci');

/**
 * @param {string} reason Why the visitor is not signed in, if there is more to say.
 * @param {() => Promise<void>} enter
 */
export function signInForm(reason, enter) {
  const key = h('input', { type: 'password', required: true, autocomplete: 'off', placeholder: 'loci_…' });
  const problem = h('p', { class: 'problem', role: 'alert' }, reason);
  /** @param {Event} event */
  const submit = (event) => {
    event.preventDefault();
    signIn({ key: key.value }).then(enter, (error) => fill(problem, reasonOf(error)));
  };
  return h('main', 'signin', h('form', { class: 'card', submit },
    brand(),
    h('h1', '', 'See what your agents remember'),
    field('API key', key),
    problem,
    h('button', 'button primary', 'Sign in'),
    h('p', 'hint', h('code', '', 'loci keys create'), ' makes a key. On your own machine, ', h('code', '', 'loci ui'), ' needs none.')));
}
