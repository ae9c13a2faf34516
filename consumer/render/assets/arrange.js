// Pixels for the boxes. Their order comes from layout.py, but only the browser knows how large they are.

import { groupBy } from "./dom.js";
import { pairKey } from "./model.js";

const LAYER_GAP = innerWidth > 700 ? 76 : 54,
  BOX_GAP = 18,
  WIRE_GAP = 9,
  SWEEPS = 12;
/** Past either, tall layers are folded into several columns, and wires run straight. */
const MAX_BOXES_IN_LAYER = 32,
  MAX_WAYPOINTS = 600;

/** @typedef {{ slot: Slot, layer: number, order: number, linked: Item[], wanted: number }} Item */

/**
 * Sets each box's place and width.
 * @param {Model} model
 * @param {Map<string, Box>} boxes
 * @param {number} aspect Of the viewport.
 * @returns {Scene}
 */
export function arrange(model, boxes, aspect) {
  const { places } = model.picture;
  /** @type {Map<string, Item>} */
  const items = new Map(
    [...boxes].map(([id, slot]) => [id, { slot, layer: 0, order: places[id]?.[1] ?? 0, linked: [], wanted: 0 }]),
  );
  /** @param {string} id */
  const itemOf = (id) => /** @type {Item} */ (items.get(id));
  const wires = [
    ...new Map(
      model.tableWires
        .filter((wire) => wire.source !== wire.target)
        .map((wire) => [pairKey(wire.source, wire.target), wire]),
    ),
  ];
  const linked = new Set(wires.flatMap(([, wire]) => [itemOf(wire.source), itemOf(wire.target)]));
  closeUpLayers(
    wires.map(([, wire]) => wire),
    (id) => places[id]?.[0] ?? 0,
    itemOf,
  );

  const passed = wires.reduce(
    (sum, [, wire]) => sum + Math.abs(itemOf(wire.source).layer - itemOf(wire.target).layer) - 1,
    0,
  );
  const folded =
    passed > MAX_WAYPOINTS ||
    [...groupBy(linked, (item) => item.layer).values()].some((layer) => layer.length > MAX_BOXES_IN_LAYER);
  const all = [...linked];
  /** @type {Map<string, Slot[]>} */
  const routes = new Map();
  for (const [key, wire] of folded ? [] : wires) {
    const points = waypoints(itemOf(wire.source), itemOf(wire.target));
    routes.set(
      key,
      points.map((point) => point.slot),
    );
    all.push(...points);
  }
  const layers = [...groupBy(all, (item) => item.layer)]
    .sort(([a], [b]) => a - b)
    .map(([, layer]) => layer.sort((a, b) => a.order - b.order));
  const area = [...boxes.values()].reduce((sum, box) => sum + (box.width + LAYER_GAP) * (box.height + BOX_GAP), 0);
  const height = Math.max(400, Math.sqrt(area / aspect) * 1.2);
  const columns = folded ? layers.flatMap((layer) => fold(layer, height)) : layers;
  const loose = fold(
    [...items.values()].filter((item) => !linked.has(item)),
    height,
  );
  for (const column of [...columns, ...loose]) stack(column);
  if (!folded) straighten(columns);
  let x = 0;
  for (const column of [...columns, ...loose]) {
    const width = Math.max(...column.map((item) => item.slot.width));
    for (const { slot } of column) Object.assign(slot, { x, y: Math.round(slot.y), width });
    x += width + LAYER_GAP;
  }
  return { boxes, routes };
}

/**
 * An exported page shows part of a graph that was laid out whole. Left stays left, but the gaps close.
 * @param {Wire[]} wires
 * @param {(id: string) => number} layerOf
 * @param {(id: string) => Item} itemOf
 */
function closeUpLayers(wires, layerOf, itemOf) {
  const pairs = wires
    .map((wire) => [wire.source, wire.target].sort((a, b) => layerOf(a) - layerOf(b)))
    .sort(([a], [b]) => layerOf(a) - layerOf(b));
  for (const [left, right] of pairs) itemOf(right).layer = Math.max(itemOf(right).layer, itemOf(left).layer + 1);
  const fed = new Set(pairs.map(([, right]) => right));
  for (const [left, own] of groupBy(pairs, ([id]) => id)) {
    if (!fed.has(left)) itemOf(left).layer = Math.min(...own.map(([, right]) => itemOf(right).layer)) - 1;
  }
}

/**
 * A point in each layer that a wire passes, so that it runs between the boxes.
 * @param {Item} from
 * @param {Item} to
 */
function waypoints(from, to) {
  const span = Math.abs(to.layer - from.layer);
  /** @type {Item[]} */
  const points = Array.from({ length: Math.max(0, span - 1) }, (_, place) => ({
    slot: { x: 0, y: 0, width: 0, height: 0 },
    layer: from.layer + Math.sign(to.layer - from.layer) * (place + 1),
    order: from.order + ((to.order - from.order) * (place + 1)) / span,
    linked: [],
    wanted: 0,
  }));
  [from, ...points, to].reduce((before, item) => {
    before.linked.push(item);
    item.linked.push(before);
    return item;
  });
  return points;
}

/** @param {Item[]} layer @param {number} height */
function fold(layer, height) {
  const total = layer.reduce((sum, item) => sum + item.slot.height + BOX_GAP, 0);
  const each = Math.ceil(layer.length / Math.ceil(total / height));
  return [...groupBy(layer.entries(), ([place]) => Math.floor(place / each)).values()].map((entries) =>
    entries.map(([, item]) => item),
  );
}

/**
 * Moves each item level with those it is linked to, from left to right and back. Boxes keep their order.
 * @param {Item[][]} columns
 */
function straighten(columns) {
  for (let sweep = 0; sweep < SWEEPS; sweep++) {
    for (const column of sweep % 2 ? columns.toReversed() : columns) {
      for (const item of column)
        item.wanted = item.linked.reduce((sum, { slot }) => sum + slot.y + slot.height / 2, 0) / item.linked.length;
      const inOrder = column.filter((item) => item.slot.height);
      column.sort((a, b) => a.wanted - b.wanted);
      column.forEach((item, place) => item.slot.height && (column[place] = inOrder.shift() ?? item));
      stack(column);
    }
  }
}

/**
 * Centres each item as near to where it wants to be as it can without overlap: those that would collide move as one
 * block.
 * @param {Item[]} column
 */
function stack(column) {
  /** @type {{ first: number, count: number, shift: number }[]} */
  const blocks = [];
  let top = 0;
  column.forEach(({ slot, wanted }, first) => {
    slot.y = top;
    const block = { first, count: 1, shift: wanted - slot.height / 2 - top };
    for (let above = blocks.at(-1); above && above.shift >= block.shift; above = blocks.at(-1)) {
      const count = above.count + block.count;
      Object.assign(block, {
        first: above.first,
        count,
        shift: (above.shift * above.count + block.shift * block.count) / count,
      });
      blocks.pop();
    }
    blocks.push(block);
    top += slot.height + (slot.height || column[first + 1]?.slot.height ? BOX_GAP : WIRE_GAP);
  });
  for (const { first, count, shift } of blocks)
    for (const { slot } of column.slice(first, first + count)) slot.y += shift;
}
