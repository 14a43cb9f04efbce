// Builds elements. A string always becomes a text node, so no name or message is ever markup.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined>} Attributes */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} [attributes]
 * @param {...(Child | Child[])} children
 */
export function h(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children.flat());
}

/** @param {string} tag @param {Attributes} attributes @param {...Child} children */
export function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === false || value === null || value === undefined) continue;
    element.setAttribute(name, value === true ? "" : String(value));
  }
  for (const child of children) {
    if (child) element.append(typeof child === "string" ? printable(child) : child);
  }
  return element;
}

/** Escapes what has no glyph or would reorder what is shown. @param {string} text */
function printable(text) {
  const unsafe = /(?![\t\n\r])[\p{Cc}\p{Bidi_Control}]/gu;
  return text.replace(unsafe, (character) => `\\u{${character.charCodeAt(0).toString(16)}}`);
}

/**
 * Replaces what an element holds. Descendants with a `data-id` keep the focus, their scrolling, and
 * whether the user has opened them, so that an update does not get in the user's way.
 * @param {HTMLElement} element
 * @param {...(Child | Child[])} children
 */
export function redraw(element, ...children) {
  const marked = () => [...element.querySelectorAll("[data-id]")].filter(isHtml);
  const focused = document.activeElement;
  const before = new Map(
    marked().map((old) => [old.dataset.id, { old, left: old.scrollLeft, top: old.scrollTop }]),
  );
  element.replaceChildren();
  fill(element, {}, children.flat());
  for (const fresh of marked()) {
    const { old, left = 0, top = 0 } = before.get(fresh.dataset.id) ?? {};
    if (old instanceof HTMLDetailsElement && fresh instanceof HTMLDetailsElement) {
      if (old.open !== old.hasAttribute("data-opens")) fresh.open = old.open;
    }
    if (left || top) fresh.scrollTo(left, top);
    if (old === focused) fresh.focus({ preventScroll: true });
  }
}

/** @param {Element} element @returns {element is HTMLElement} */
function isHtml(element) {
  return element instanceof HTMLElement;
}

/** @param {string} selector */
export function find(selector) {
  const element = document.querySelector(selector);
  if (!(element instanceof HTMLElement)) throw new Error(`the page has no ${selector}`);
  return element;
}
