// Building elements. Strings only ever become text nodes, so no name can become markup.

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

// Controls would be invisible, and direction marks could disguise a name.
// eslint-disable-next-line no-control-regex
const UNSAFE = /[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/g;

/** @param {string} text */
export const visible = (text) =>
  text.replace(UNSAFE, (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, "0")}`);

/**
 * Falsy children are skipped.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Record<string, Maybe<string>>} attributes Alone, a string is the class.
 * @param {Child[]} children
 */
export function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(typeof attributes === "string" ? { class: attributes } : attributes)) {
    if (value) made.setAttribute(name, value);
  }
  addChild(made, children);
  return made;
}

/** @param {Element} parent @param {Child} child */
function addChild(parent, child) {
  if (Array.isArray(child)) for (const one of child) addChild(parent, one);
  else if (child) parent.append(typeof child === "string" ? visible(child) : child);
}

/** @param {Element} parent @param {Child[]} children */
export function fill(parent, ...children) {
  parent.replaceChildren();
  addChild(parent, children);
}

/** @param {unknown[]} names */
export const classes = (...names) => names.filter(Boolean).join(" ");

/** @param {string} tag @param {Record<string, string>} attributes */
export function svgElement(tag, attributes) {
  const made = document.createElementNS(byId("wires").namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

/** @param {string} label @param {() => void} action */
export function button(label, action, kind = "") {
  const made = element("button", { class: kind, type: "button" }, label);
  made.addEventListener("click", action);
  return made;
}

/** @param {Event} event @param {string} selector @returns {HTMLElement | null} */
export const closestTo = (event, selector) => (event.target instanceof Element ? event.target.closest(selector) : null);

/** @template Item, Key @param {Iterable<Item>} items @param {(item: Item) => Key} keyOf */
export function groupBy(items, keyOf) {
  /** @type {Map<Key, Item[]>} */
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}

/** @template Item @param {Iterable<Item>} items */
export const distinct = (items) => [...new Set(items)];
