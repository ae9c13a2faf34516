// The wires. All of one look are a single SVG path, which keeps thousands of them quick.

const TIP = 6;
const LOOKS = { flow: "feeds", influence: "influences rows", view: "reads a view", guessed: "guessed", retired: "retired" };

function lookOf(link) {
  if (link.retired_at) return "retired";
  if (link.type === "view") return "view";
  if (link.guessed) return "guessed";
  return link.type === "influence" || link.direct === false ? "influence" : "flow";
}

// Between tables, only table links. Between columns, a table's link only where no column stands behind it.
function linksToDraw(scene, { path, isolated }) {
  const links = data.links.filter((link) => path?.links.has(link) || !(isolated || isPossibleRead(link)));
  if (scene.detail === "tables") return links.filter((link) => isTable(link.from));
  const family = (link) => `${pairOf(link)}\0${lookOf(link)}`.replace(/guessed$/, "flow");
  const explained = new Set(links.filter((link) => !isTable(link.from)).map(family));
  return links.filter((link) => link.type !== "table" || !explained.has(family(link)));
}

function drawWires(scene, state) {
  const light = (link) => (!state.path ? "" : state.path.links.has(link) ? "lit" : "faded");
  const groups = groupBy(linksToDraw(scene, state), (link) => `${light(link)} ${lookOf(link)}`);
  const paths = [...groups.keys()].sort().flatMap((classes) => { // "lit" sorts last, so it is painted on top
    const shapes = groups.get(classes).map((link) => shapeOf(scene, link));
    return ["wire", "tip"].map((part) =>
      svgElement("path", { class: `${part} ${classes}`, d: [...new Set(shapes.map((shape) => shape[part]))].join("") }));
  });
  byId("wires").replaceChildren(...paths);
}

// A wire leaves and enters by the sides that face each other, so one that closes a cycle runs right to left.
function shapeOf(scene, link) {
  const [from, to] = [link.from, link.to].map((node) => ({ x: scene.boxes.get(node.table).x, y: portOf(scene, node) }));
  const half = scene.width / 2;
  if (Math.abs(to.x - from.x) < scene.width) return loopShape(from.x + half, from.y, to.y);
  const way = Math.sign(to.x - from.x);
  let [x, y] = [from.x + way * half, from.y];
  let wire = `M${x} ${y}`;
  const curveTo = (endX, endY) => `C${(x + endX) / 2} ${y} ${(x + endX) / 2} ${endY} ${endX} ${endY}`;
  const lane = lookOf(link) === "influence" ? -3 : 0; // or the dots would hide under a solid wire on the same route
  for (const point of scene.routes.get(pairOf(link)) ?? []) {
    wire += `${curveTo(point.x - way * half, point.y + lane)}h${way * scene.width}`;
    [x, y] = [point.x + way * half, point.y + lane];
  }
  const edge = to.x - way * (half + 1);
  return { wire: wire + curveTo(edge - way * TIP, to.y), tip: tipShape(edge, to.y, way) };
}

function loopShape(x, fromY, toY) {
  const spread = fromY === toY ? 5 : 0;
  const reach = Math.min(48, 26 + Math.abs(toY - fromY) / 5);
  const [start, end] = [fromY - spread, toY + spread];
  return { wire: `M${x} ${start}C${x + reach} ${start - spread} ${x + reach} ${end + spread} ${x + 1 + TIP} ${end}`, tip: tipShape(x + 1, end, -1) };
}

const tipShape = (x, y, way) => `M${x} ${y}l${-way * (TIP + 1)} -3.5v7z`;

// Explains only what this graph holds.
function drawLegend() {
  const kinds = new Set(data.tables.map((table) => (table.dropped ? "dropped" : table.kind)));
  const looks = new Set(data.links.map(lookOf));
  const sample = (look) => {
    const svg = svgElement("svg", {});
    svg.append(svgElement("path", { class: `wire ${look}`, d: "M0 4H26" }));
    return svg;
  };
  const entries = (names, present, draw) =>
    Object.entries(names).filter(([key]) => present.has(key)).map(([key, name]) => element("span", "", draw(key), name));
  byId("legend").append(
    ...entries({ ...KIND_NAMES, dropped: "dropped" }, kinds, (kind) => element("i", ["box", kind])),
    ...entries(LOOKS, looks, sample),
    element("span", "hint", "Click a column or table to follow it · drag to pan · scroll to zoom"),
  );
}
