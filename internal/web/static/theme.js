// Light or dark follows the system, until the reader chooses the other.

const THEME = 'loci.theme';

export function applyTheme() {
  document.documentElement.dataset.theme = localStorage.getItem(THEME) ?? '';
}

export function switchTheme() {
  const opposite = matchMedia('(prefers-color-scheme: dark)').matches ? 'light' : 'dark';
  if (localStorage.getItem(THEME) === opposite) localStorage.removeItem(THEME);
  else localStorage.setItem(THEME, opposite);
  applyTheme();
}
