// The graph and the paths through it. page.py joins these scripts, in its order, into one module.

const data = JSON.parse(document.getElementById("data").textContent);

// Tables and columns by id. Each has `table` (a table's is itself), `incoming` and `outgoing`.
const nodes = new Map();
for (const table of data.tables) {
  for (const node of [table, ...table.columns]) nodes.set(node.id, Object.assign(node, { table, incoming: [], outgoing: [] }));
}
for (const link of data.links) {
  link.from = nodes.get(link.source);
  link.to = nodes.get(link.target);
  link.from.outgoing.push(link);
  link.to.incoming.push(link);
}
const jobs = new Map(data.jobs.map((job) => [job.id, job]));

const isTable = (node) => node.table === node;
const isPossibleRead = (link) => link.type === "view" && !link.certain;
const shortName = (id) => id.replace(/^default_catalog\./, "");

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

// Everything upstream and downstream of a node. A column's path ends at a table that it only influences.
function pathThrough(start) {
  const path = { nodes: new Set([start]), links: new Set() };
  for (const [side, end] of [["incoming", "from"], ["outgoing", "to"]]) {
    const reached = new Set([start]);
    for (const node of reached) {
      if (isTable(node) !== isTable(start)) continue;
      for (const link of node[side]) {
        if (isTable(link.from) !== isTable(start)) continue;
        if (isPossibleRead(link) && link.from !== start) continue;
        path.links.add(link);
        path.nodes.add(link[end]);
        reached.add(link[end]);
      }
    }
  }
  if (isTable(start)) addColumnLinks(path);
  path.tables = new Set([...path.nodes].map((node) => node.table));
  path.views = new Set([...path.links].flatMap((link) => link.via ?? []));
  return path;
}

function addColumnLinks(path) {
  const pairs = new Set([...path.links].map(pairOf));
  for (const link of data.links) if (!isPossibleRead(link) && pairs.has(pairOf(link))) path.links.add(link);
}

const pairKey = (source, target) => `${source}\0${target}`;
const pairOf = (link) => pairKey(link.from.table.id, link.to.table.id);
