// Where the page gets its graph: from inside itself if it was exported, else from the server.

import { byId, groupBy } from "./dom.js";
import { Refused, server } from "./server.js";
import { shortName } from "./words.js";

/** @type {Exported | null} */
export const exported = JSON.parse(byId("data").textContent ?? "null");
export const source = exported ? exportedSource(exported) : server;

/** @param {Exported} graph @returns {Source} */
function exportedSource(graph) {
  const views = new Set(graph.tables.filter((table) => table.kind === "view").map((table) => table.id));
  const view_reads = graph.reads
    .filter(([from]) => views.has(from))
    .map(([from, target]) => ({ source: from, target }));
  const into = groupBy(graph.table_edges, (edge) => edge.target);
  const outOf = groupBy([...graph.table_edges, ...view_reads], (edge) => edge.source);
  const tables = graph.tables.map((table) => ({
    ...table,
    upstream: into.get(table.id)?.length ?? 0,
    downstream: outOf.get(table.id)?.length ?? 0,
  }));
  /** @type {Match[]} */
  const entries = tables.flatMap((table) => [
    { ...table, table: table.id },
    ...table.columns.map((column) => ({
      ...column,
      kind: "column",
      table: table.id,
      dropped: table.dropped || Boolean(column.dropped),
    })),
  ]);
  const tableOf = new Map(entries.map((entry) => [entry.id, entry.table]));

  return {
    maxTables: Infinity,
    async search(text, limit) {
      const found = ranked(entries, text);
      return { matches: found.slice(0, limit), more: found.length > limit };
    },
    async details(name) {
      const node = tableOf.has(name) ? name : `default_catalog.${name}`;
      const table = tableOf.get(node);
      if (!table) throw new Refused(404, `this page holds no table or column called ${name}`);
      return {
        ...graph,
        tables,
        view_reads,
        node,
        table,
        used_by: usesOf(graph, node),
        queried_by: queriesOf(graph, node),
      };
    },
    async picture(ids) {
      const shown = new Set(ids);
      /** @param {Edge[]} edges */
      const between = (edges) =>
        edges.filter((edge) => [edge.source, edge.target].every((end) => shown.has(tableOf.get(end) ?? "")));
      return {
        tables: tables.filter((table) => shown.has(table.id)),
        table_edges: between(graph.table_edges),
        column_edges: between(graph.column_edges),
        influences: between(graph.influences),
        reads: graph.reads.filter((pair) => pair.every((end) => shown.has(end))),
        places: graph.places,
        notes: graph.notes,
      };
    },
  };
}

/**
 * A trace lists uses; `analyze` gives them on its jobs.
 * @param {Exported} graph
 * @param {string} node
 * @returns {Use[]}
 */
function usesOf(graph, node) {
  if (graph.used_by.length) return graph.used_by;
  return graph.jobs
    .filter((job) => job.uses?.includes(node) || job.reads.includes(node))
    .map((job) => ({ ...job, job: job.id, source: node }));
}

/** @param {Exported} graph @param {string} node @returns {Query[]} */
function queriesOf(graph, node) {
  const readers = graph.readers.filter((reader) => reader.tables.includes(node) || reader.columns.includes(node));
  return [...graph.queried_by, ...readers.map((reader) => ({ ...reader, source: node }))];
}

/**
 * As on the server: whole names, then starts, then parts, then comments; tables before columns.
 * @param {Match[]} entries
 * @param {string} text
 */
function ranked(entries, text) {
  const wanted = text.replaceAll("`", "").trim().toLowerCase();
  const last = wanted.slice(wanted.lastIndexOf(".") + 1);
  const words = wanted.split(/\s+/);
  /** @param {Match} entry */
  const rank = (entry) => {
    const name = entry.name.toLowerCase();
    const id = (wanted.startsWith("default_catalog.") ? entry.id : shortName(entry.id))
      .replaceAll("`", "")
      .toLowerCase();
    const place = id.slice(0, -name.length);
    const qualifier = wanted.slice(0, wanted.length - last.length);
    const inPlace = `.${place}`.endsWith(`.${qualifier}`) || !qualifier;
    const isTable = entry.kind !== "column";
    const tests = [
      inPlace && name === last,
      inPlace && name.startsWith(last),
      (inPlace && name.includes(last)) || name.includes(wanted),
      words.every((word) => `${name} ${entry.comment?.toLowerCase() ?? ""}`.includes(word)),
      isTable && id.includes(wanted),
    ];
    const first = tests.indexOf(true);
    return first < 0 ? first : 2 * first + Number(!isTable);
  };
  return entries
    .map((entry) => ({ entry, rank: wanted ? rank(entry) : -1 }))
    .filter((found) => found.rank >= 0)
    .sort(
      (a, b) =>
        a.rank - b.rank ||
        Number(a.entry.dropped) - Number(b.entry.dropped) ||
        a.entry.name.length - b.entry.name.length,
    )
    .map((found) => found.entry);
}
