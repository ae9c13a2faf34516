// Pan and zoom, by mouse, touch and buttons.

const camera = { x: 0, y: 0, scale: 1 };
const MIN_SCALE = 0.01, MAX_SCALE = 2.5, MAX_FIT_SCALE = 1.15, READABLE_SCALE = 0.6, MARGIN = 36, DRAG_THRESHOLD = 4;
const viewport = byId("viewport");

function moveCamera(x, y, scale) {
  Object.assign(camera, { x, y, scale });
  byId("world").style.transform = `translate(${x}px, ${y}px) scale(${scale})`;
  byId("wires").style.setProperty("--thicken", Math.max(1, Math.round(0.6 / scale))); // or far wires would vanish
}

function zoomBy(factor, x = viewport.clientWidth / 2, y = viewport.clientHeight / 2) {
  const ratio = Math.min(MAX_SCALE, Math.max(MIN_SCALE, camera.scale * factor)) / camera.scale;
  moveCamera(x - (x - camera.x) * ratio, y - (y - camera.y) * ratio, camera.scale * ratio);
}

function scaleToFit({ left, right, top, bottom }) {
  const across = (viewport.clientWidth - 2 * MARGIN) / (right - left);
  const down = (viewport.clientHeight - 2 * MARGIN) / (bottom - top);
  return Math.max(MIN_SCALE, Math.min(MAX_FIT_SCALE, across, down));
}

function centreOn(bounds, scale = scaleToFit(bounds)) {
  const [x, y] = [(bounds.left + bounds.right) / 2, (bounds.top + bounds.bottom) / 2];
  moveCamera(viewport.clientWidth / 2 - x * scale, viewport.clientHeight / 2 - y * scale, scale);
}

// As near to centred on the point as it can be without leaving part of the screen beyond the bounds.
function lookAt(point, { left, right, top, bottom }, scale) {
  const within = (value, low, high, pixels) => {
    const half = Math.min((pixels / 2 - MARGIN) / scale, (high - low) / 2);
    return Math.max(low + half, Math.min(high - half, value));
  };
  const [x, y] = [within(point.x, left, right, viewport.clientWidth), within(point.y, top, bottom, viewport.clientHeight)];
  centreOn({ left: x, right: x, top: y, bottom: y }, scale);
}

function isInSight({ left, right, top, bottom }) {
  const { x, y, scale } = camera;
  return left * scale + x >= 0 && right * scale + x <= viewport.clientWidth
    && top * scale + y >= 0 && bottom * scale + y <= viewport.clientHeight;
}

const pointers = new Map();
let dragged = 0;
const wasDragged = () => dragged > DRAG_THRESHOLD;

function pointOf(event) {
  const frame = viewport.getBoundingClientRect();
  return [event.clientX - frame.left, event.clientY - frame.top];
}

viewport.addEventListener("wheel", (event) => {
  event.preventDefault();
  const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
  zoomBy(Math.exp(-pixels * (event.ctrlKey ? 0.01 : 0.002)), ...pointOf(event)); // a touchpad's pinch sets ctrlKey
}, { passive: false });

viewport.addEventListener("pointerdown", (event) => {
  if (event.button !== 0) return;
  if (!pointers.size) dragged = 0;
  pointers.set(event.pointerId, pointOf(event));
});

addEventListener("pointermove", (event) => {
  const before = pointers.get(event.pointerId);
  if (!before) return;
  const now = pointOf(event);
  const distance = ([ax, ay], [bx, by]) => Math.hypot(ax - bx, ay - by);
  const other = [...pointers.values()].find((point) => point !== before);
  pointers.set(event.pointerId, now);
  dragged += distance(before, now);
  if (other) zoomBy(distance(now, other) / (distance(before, other) || 1), ...other);
  else moveCamera(camera.x + now[0] - before[0], camera.y + now[1] - before[1], camera.scale);
});

for (const name of ["pointerup", "pointercancel"]) addEventListener(name, (event) => pointers.delete(event.pointerId));
