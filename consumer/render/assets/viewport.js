// Pan and zoom, by mouse, touch and buttons.

import { byId } from "./dom.js";

const MIN_SCALE = 0.02,
  MAX_SCALE = 2.5,
  MAX_FIT_SCALE = 1.1,
  DRAG_THRESHOLD = 5;
/** Below this the names are hard to read, so only a request to fit goes there. */
const READABLE_SCALE = 0.72;
const viewport = byId("viewport");
const camera = { x: 0, y: 0, scale: 1 };
const margin = () => Math.min(40, viewport.clientWidth / 16);

/** @param {number} x @param {number} y @param {number} scale */
function moveCamera(x, y, scale) {
  Object.assign(camera, { x, y, scale });
  byId("world").style.transform = `translate(${x}px, ${y}px) scale(${scale})`;
  byId("wires").style.setProperty("--thicken", String(Math.max(1, Math.round(0.35 / scale)))); // or far wires would vanish
}

/** @param {number} right @param {number} down */
export const panBy = (right, down) => moveCamera(camera.x + right, camera.y + down, camera.scale);

/** @param {number} factor */
export function zoomBy(factor, x = viewport.clientWidth / 2, y = viewport.clientHeight / 2) {
  const ratio = Math.min(MAX_SCALE, Math.max(MIN_SCALE, camera.scale * factor)) / camera.scale;
  moveCamera(x - (x - camera.x) * ratio, y - (y - camera.y) * ratio, camera.scale * ratio);
}

/** @param {Slot[]} slots @returns {Bounds} */
export const boundsOf = (slots) => ({
  left: Math.min(...slots.map((slot) => slot.x)),
  right: Math.max(...slots.map((slot) => slot.x + slot.width)),
  top: Math.min(...slots.map((slot) => slot.y)),
  bottom: Math.max(...slots.map((slot) => slot.y + slot.height)),
});

/** @param {Bounds} bounds */
function scaleToFit({ left, right, top, bottom }) {
  const across = (viewport.clientWidth - 2 * margin()) / (right - left);
  const down = (viewport.clientHeight - 2 * margin()) / (bottom - top);
  return Math.max(MIN_SCALE, Math.min(MAX_FIT_SCALE, across, down));
}

/** @param {number} x @param {number} y @param {number} scale */
const centreOn = (x, y, scale) =>
  moveCamera(viewport.clientWidth / 2 - x * scale, viewport.clientHeight / 2 - y * scale, scale);

/** @param {Bounds} bounds */
export const fit = (bounds) =>
  centreOn((bounds.left + bounds.right) / 2, (bounds.top + bounds.bottom) / 2, scaleToFit(bounds));

/** @param {Bounds} bounds */
export const fitsReadably = (bounds) => scaleToFit(bounds) >= READABLE_SCALE;
export const isReadable = () => camera.scale >= READABLE_SCALE;

/**
 * As near to centred on the point as it can be without leaving part of the screen beyond the bounds.
 * @param {number} x
 * @param {number} y
 * @param {Bounds} bounds
 */
export function lookAt(x, y, { left, right, top, bottom }) {
  const scale = READABLE_SCALE * 1.1;
  /** @param {number} value @param {number} low @param {number} high @param {number} pixels */
  const within = (value, low, high, pixels) => {
    const half = Math.min((pixels / 2 - margin()) / scale, (high - low) / 2);
    return Math.max(low + half, Math.min(high - half, value));
  };
  centreOn(within(x, left, right, viewport.clientWidth), within(y, top, bottom, viewport.clientHeight), scale);
}

/**
 * Pans no further than it must.
 * @param {Element} target
 */
export function bringIntoSight(target) {
  const frame = viewport.getBoundingClientRect(),
    { left, right, top, bottom } = target.getBoundingClientRect();
  /** @param {number} before @param {number} after */
  const shift = (before, after) => (before > 0 ? before + margin() : after < 0 ? after - margin() : 0);
  panBy(shift(frame.left - left, frame.right - right), shift(frame.top - top, frame.bottom - bottom));
}

/** @type {Map<number, [number, number]>} */
const pointers = new Map();
let dragged = 0;
export const wasDragged = () => dragged > DRAG_THRESHOLD;

/** @param {MouseEvent} event @returns {[number, number]} */
function pointOf(event) {
  const frame = viewport.getBoundingClientRect();
  return [event.clientX - frame.left, event.clientY - frame.top];
}

viewport.addEventListener(
  "wheel",
  (event) => {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
    zoomBy(Math.exp(-pixels * (event.ctrlKey ? 0.01 : 0.002)), ...pointOf(event)); // a touchpad's pinch sets ctrlKey
  },
  { passive: false },
);

viewport.addEventListener("pointerdown", (event) => {
  if (event.button !== 0) return;
  if (!pointers.size) dragged = 0;
  pointers.set(event.pointerId, pointOf(event));
});

addEventListener("pointermove", (event) => {
  const before = pointers.get(event.pointerId);
  if (!before) return;
  const now = pointOf(event);
  /** @param {number[]} a @param {number[]} b */
  const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
  const other = [...pointers.values()].find((point) => point !== before);
  pointers.set(event.pointerId, now);
  dragged += distance(before, now);
  if (other) zoomBy(distance(now, other) / (distance(before, other) || 1), ...other);
  else panBy(now[0] - before[0], now[1] - before[1]);
});

addEventListener("pointerup", (event) => pointers.delete(event.pointerId));
addEventListener("pointercancel", (event) => pointers.delete(event.pointerId));
