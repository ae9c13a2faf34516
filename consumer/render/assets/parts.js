// The pieces that the screens' text is made of.

import { addressOfNode } from "./address.js";
import { button, byId, element, fill, visible } from "./dom.js";
import { sqlElement } from "./sql.js";
import { counted, moment, shortName, spaced, wrappable } from "./words.js";

const FIRST_ITEMS = 12,
  MORE_ITEMS = 200;

/**
 * @param {string} title Of the browser's tab.
 * @param {"beside" | "alone"} layout Whether the graph is shown too.
 * @param {Child[]} content
 */
export function showPanel(title, layout, ...content) {
  const panel = byId("panel");
  const hadFocus = panel.contains(document.activeElement);
  document.title = visible(title ? `${title} · Lineage` : "Lineage");
  byId("stage").hidden = layout === "alone";
  byId("main").className = layout;
  fill(panel, element("div", "sheet", content));
  panel.scrollTop = 0;
  if (hadFocus) panel.focus();
}

/** @param {string} node */
export const nodeLink = (node, label = shortName(node)) =>
  element("a", { href: addressOfNode(node), "data-node": node }, wrappable(label));

/** @param {string[]} nodes */
export const nodeLinks = (nodes, joint = ", ") => nodes.map((node, place) => [place > 0 && joint, nodeLink(node)]);

/** @param {Maybe<string | false>} text */
export const badge = (text, tone = "") => text && element("span", `badge ${tone}`, text);

/**
 * Small facts on one line.
 * @param {Child[]} items
 */
export function facts(...items) {
  const present = items.filter(Boolean);
  return (
    present.length > 0 &&
    element(
      "div",
      "facts",
      present.map((item, place) => [place > 0 && " · ", item]),
    )
  );
}

/**
 * Nothing if it is empty. A long list says how long it is, and opens on request.
 * @template Item
 * @param {string} title
 * @param {Item[]} items
 * @param {(item: Item, place: number) => Child} draw
 */
export function section(title, items, draw, total = items.length) {
  if (!items.length) return null;
  const list = element("ul", "");
  /** @param {number} count */
  const extend = (count) => {
    const start = list.children.length;
    list.append(
      ...items
        .slice(start, start + count)
        .map((item, place) => element("li", { tabindex: "-1" }, draw(item, start + place))),
    );
    more.textContent = `Show ${Math.min(MORE_ITEMS, items.length - list.children.length)} more`;
    more.hidden = list.children.length === items.length;
    if (start) list.querySelectorAll("li")[start]?.focus();
  };
  const more = button("", () => extend(MORE_ITEMS), "plain");
  extend(items.length > FIRST_ITEMS + 3 ? FIRST_ITEMS : items.length);
  return element(
    "section",
    { "aria-label": title },
    element("h2", "", title, element("span", "count", total.toLocaleString("en"))),
    list,
    more,
  );
}

/** @param {string} text @param {string} what */
export function copyButton(text, what) {
  const copy = button(
    "Copy",
    async () => {
      copy.textContent = (await copyText(text)) ? "Copied" : "Not allowed";
      copy.focus();
      setTimeout(() => (copy.textContent = "Copy"), 1500);
    },
    "copy",
  );
  copy.ariaLabel = `Copy ${what}`;
  return copy;
}

/**
 * A page served over plain HTTP from another machine has no `navigator.clipboard`.
 * @param {string} text
 */
async function copyText(text) {
  if (navigator.clipboard)
    return navigator.clipboard.writeText(text).then(
      () => true,
      () => false,
    );
  const holder = element("textarea", "unseen");
  holder.value = text;
  document.body.append(holder);
  holder.select();
  const done = document.execCommand("copy");
  holder.remove();
  return done;
}

/** @param {string} sql @param {"SQL" | "formula"} what */
export const codeBlock = (sql, what) =>
  element("div", "code", sqlElement(sql, what === "SQL"), copyButton(sql, `the ${what}`));

/** @param {Caveat[]} caveats @param {string[]} notes */
export function caveatBox(caveats, notes = []) {
  const messages = [...new Set([...notes, ...caveats.map((caveat) => caveat.message)])];
  if (!messages.length) return null;
  const box = element(
    "details",
    "caveats",
    element("summary", "", `This may be incomplete: ${counted(messages.length, "caveat")}`),
    messages.map((message) => element("p", "", message)),
  );
  box.open = messages.length <= 3;
  return box;
}

/** @param {JobSummary} job @param {Child[]} badges */
export const jobLine = (job, ...badges) => [
  element("div", "", nodeLinks(job.writes), badges),
  facts(job.name, spaced(job.kind), job.user && `by ${job.user}`, job.last_seen && `ran ${moment(job.last_seen)}`),
];

/** @param {Reader} reader */
export const readerName = (reader) =>
  [reader.app, reader.name].filter(Boolean).join(" ") || (reader.user ?? "an unknown user");

/** @param {Reader} reader @param {Child[]} badges */
export const readerLine = (reader, ...badges) => [
  element("div", "", element("strong", "", readerName(reader)), badges),
  facts(
    reader.user && reader.user !== readerName(reader) && `as ${reader.user}`,
    reader.queries && `${reader.queries.toLocaleString("en")} ${reader.queries === 1 ? "query" : "queries"}`,
    reader.last_seen && `last ${moment(reader.last_seen)}`,
  ),
];

/** @param {Maybe<string>} text */
export const reasonLine = (text) => text && element("div", "reason", text);
