// Building elements. Strings only ever become text nodes, so no name can become markup.

const byId = (id) => document.getElementById(id);

// Controls would be invisible, and direction marks could disguise a name.
const UNSAFE = /[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/g;
const visible = (text) => text.replace(UNSAFE, (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, "0")}`);

// The second argument lists classes; falsy classes and children are skipped.
function element(tag, classes, ...children) {
  const made = document.createElement(tag);
  made.className = [classes].flat().filter(Boolean).join(" ");
  for (const child of children.flat(Infinity)) if (child) made.append(typeof child === "string" ? visible(child) : child);
  return made;
}

function svgElement(tag, attributes) {
  const made = document.createElementNS(byId("wires").namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

// A button that selects a table or column; main.js listens for its clicks.
function nodeButton(node, classes, ...children) {
  const button = element("button", classes, children);
  button.dataset.node = node.id;
  button.title = visible(node.id);
  return button;
}

const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const KIND_NAMES = { table: "table", view: "view", materialized_view: "materialized view", location: "location", unknown: "only read" };
