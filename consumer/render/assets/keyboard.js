// The graph is one tab stop, and the arrow keys move within it. So the details are always one Tab away.

import { byId, closestTo } from "./dom.js";
import { bringIntoSight } from "./viewport.js";

/** @type {Record<string, number[]>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** @param {HTMLElement} target */
export function makeTabStop(target) {
  byId("boxes").querySelector('[tabindex="0"]')?.setAttribute("tabindex", "-1");
  target.tabIndex = 0;
}

/**
 * Up and down go through a layer's rows; left and right reach a table's + buttons, then the next layer.
 * @param {HTMLElement} from
 * @param {number[]} way
 */
function nearestButton(from, [right, down]) {
  const box = from.parentElement;
  const grow = right && box?.querySelector(right < 0 ? ".grow.upstream" : ".grow.downstream");
  if (from.matches(".grow")) {
    if (grow !== from) return box?.querySelector("button");
  } else if (grow && from.matches(".head")) return grow;
  const here = (from.matches(".grow") ? (box?.querySelector("button") ?? from) : from).getBoundingClientRect();
  let best = null,
    least = Infinity;
  for (const other of byId("boxes").querySelectorAll(".head, .row")) {
    const there = other.getBoundingClientRect();
    const across = there.left - here.left,
      along = there.top + there.height / 2 - here.top - here.height / 2;
    const sameLayer = Math.abs(across) < 1;
    const ahead = right ? !sameLayer && across * right > 0 : sameLayer && along * down > 0;
    const cost = Math.abs(across) * 1000 + Math.abs(along);
    if (ahead && cost < least) [best, least] = [other, cost];
  }
  return best;
}

byId("boxes").addEventListener("keydown", (event) => {
  const from = closestTo(event, "button");
  if (!from || !ARROWS[event.key] || event.altKey || event.metaKey) return;
  event.preventDefault();
  const next = nearestButton(from, ARROWS[event.key]);
  if (next instanceof HTMLElement) next.focus({ preventScroll: true });
});

byId("boxes").addEventListener("focusin", (event) => {
  const target = closestTo(event, "button");
  if (!target) return;
  makeTabStop(target);
  if (target.matches(":focus-visible")) bringIntoSight(target);
});
