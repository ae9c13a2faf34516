// The boxes: where they stand, which rows they show, and their elements.

const { header: HEADER, row: ROW, footer: FOOTER, rows: MAX_ROWS, chip: CHIP } = data.sizes;

// A scene has `boxes` by table, and `routes` by pair of tables: the points at which a wire passes other layers.
function buildScene({ detail, selected, path, isolated }) {
  const layout = data.layouts[detail];
  const scene = { ...layout, detail, boxes: new Map(), routes: new Map() };
  const pairs = isolated && new Set([...path.links].map(pairOf));
  for (const [id, [x, y]] of layout.centres) {
    const table = nodes.get(id);
    if (isolated && !path.tables.has(table)) continue;
    const onPath = isolated && !isTable(selected);
    const columns = detail === "tables" ? [] : table.columns.filter((column) => !onPath || path.nodes.has(column));
    const rows = rowsThatFit(columns, selected, path);
    const lines = Math.min(columns.length, MAX_ROWS);
    const height = detail === "tables" ? CHIP : HEADER + (lines && lines * ROW + FOOTER);
    scene.boxes.set(table, { table, x, y, height, rows, hidden: columns.length - rows.length });
  }
  for (const [source, target, points] of layout.routes) {
    const pair = pairKey(source, target);
    if (!isolated || pairs.has(pair)) scene.routes.set(pair, points.map(([x, y]) => ({ x, y, height: 0 })));
  }
  if (isolated) closeRanks(scene);
  return scene;
}

// A wide table shows the columns that matter most just now, in their own order.
function rowsThatFit(columns, selected, path) {
  if (columns.length <= MAX_ROWS) return columns;
  const weight = (column) =>
    column === selected ? 3 : path?.nodes.has(column) ? 2 : Math.min(1, column.incoming.length + column.outgoing.length);
  const kept = new Set([...columns].sort((a, b) => weight(b) - weight(a)).slice(0, MAX_ROWS - 1));
  return columns.filter((column) => kept.has(column));
}

// With the rest hidden, each layer keeps the order that Graphviz gave it and gives up the empty space.
function closeRanks(scene) {
  const items = [...scene.boxes.values(), ...[...scene.routes.values()].flat()];
  const left = Math.min(...items.map((item) => item.x));
  const step = scene.width + scene.gap;
  const layers = [...groupBy(items, (item) => Math.round((item.x - left) / step))].sort(([a], [b]) => a - b);
  layers.map(([, layer]) => layer).filter((layer) => layer.some((item) => item.table)).forEach((layer, place) => {
    let top = -layer.reduce((sum, item) => sum + item.height + scene.spacing, 0) / 2;
    for (const item of layer.sort((a, b) => a.y - b.y)) {
      Object.assign(item, { x: place * step, y: top + item.height / 2, placed: true });
      top += item.height + scene.spacing;
    }
  });
  for (const [pair, points] of scene.routes) scene.routes.set(pair, points.filter((point) => point.placed));
}

// The height at which wires meet a node. Columns that are out of sight share the last row.
function portOf(scene, node) {
  const box = scene.boxes.get(node.table);
  const top = box.y - box.height / 2;
  if (scene.detail === "tables") return box.y;
  if (isTable(node)) return top + HEADER / 2;
  const row = box.rows.indexOf(node);
  return top + HEADER + FOOTER / 2 + ((row < 0 ? box.rows.length : row) + 0.5) * ROW;
}

function boundsOf(scene, tables) {
  const boxes = [...scene.boxes.values()].filter((box) => !tables || tables.has(box.table));
  const items = tables ? boxes : [...boxes, ...[...scene.routes.values()].flat()];
  const bounds = { left: Infinity, right: -Infinity, top: Infinity, bottom: -Infinity };
  for (const { x, y, height } of items) {
    bounds.left = Math.min(bounds.left, x - scene.width / 2);
    bounds.right = Math.max(bounds.right, x + scene.width / 2);
    bounds.top = Math.min(bounds.top, y - height / 2);
    bounds.bottom = Math.max(bounds.bottom, y + height / 2);
  }
  return bounds;
}

function drawBoxes(scene, state) {
  byId("boxes").style.cssText = `--header: ${HEADER}px; --row: ${ROW}px`;
  byId("boxes").replaceChildren(...[...scene.boxes.values()].map((box) => boxElement(box, scene, state)));
}

function boxElement({ table, x, y, height, rows, hidden }, { width, detail }, { selected, path }) {
  const box = element(
    "div",
    ["box", table.kind, table.dropped && "dropped", table === selected && "selected", path && !path.tables.has(table) && !path.views.has(table.id) && "faded"],
    detail === "tables" ? chipElement(table) : headElement(table),
    rows.map((column) => rowElement(column, selected, path)),
    hidden > 0 && nodeButton(table, "row more", `${hidden.toLocaleString("en")} more columns`),
  );
  box.style.cssText = `left: ${x - width / 2}px; top: ${y - height / 2}px; width: ${width}px; height: ${height}px`;
  return box;
}

function chipElement(table) {
  return nodeButton(table, "head chip", element("span", "place", table.place), element("span", "title", table.title));
}

function headElement(table) {
  const tag = table.dropped ? "dropped" : table.kind !== "table" && KIND_NAMES[table.kind];
  return nodeButton(table, "head",
    element("span", "scope", element("span", "place", table.place.replace(/\.$/, "")), element("span", "tag", tag)),
    element("span", "title", table.title));
}

function rowElement(column, selected, path) {
  const light = column === selected ? "selected" : path && !isTable(selected) && (path.nodes.has(column) ? "lit" : "faded");
  return nodeButton(column, ["row", light, column.dropped && "dropped"],
    element("span", "name", column.name), element("span", "type", column.type));
}
