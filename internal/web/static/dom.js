// Builds elements. Strings become text nodes, and nothing here parses markup.

/** @typedef {Node|string|false|null|undefined} Child */
/** @typedef {Record<string, string|number|boolean|null|undefined|((event: Event) => unknown)>} Attributes */

/**
 * Replaces an element's children, skipping those that are absent.
 * @template {Element} E
 * @param {E} element
 * @param {...(Child|Child[])} children
 */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat().flatMap((child) => (child ? [child] : [])));
  return element;
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes A function listens for the event of its name.
 */
function configure(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') element.addEventListener(name, value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? '' : String(value));
  }
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes|string} [attributes] A string is the class.
 * @param {...(Child|Child[])} children
 */
export function h(tag, attributes = {}, ...children) {
  const given = typeof attributes === 'string' ? { class: attributes || null } : attributes;
  return fill(configure(document.createElement(tag), given), ...children);
}

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Attributes} attributes
 * @param {...(Child|Child[])} children
 */
export function svg(tag, attributes, ...children) {
  return fill(configure(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes), ...children);
}
