// The panel beside the graph: all that is known about the selected table or column.

import { addressOf, addressOfNode, go } from "./address.js";
import { button, distinct, element, fill, groupBy } from "./dom.js";
import { columnLinks, edgesOfTable } from "./model.js";
import {
  badge,
  caveatBox,
  codeBlock,
  copyButton,
  facts,
  jobLine,
  nodeLink,
  nodeLinks,
  readerLine,
  reasonLine,
  section,
  showPanel,
} from "./parts.js";
import { askFor } from "./server.js";
import { exported } from "./source.js";
import { causeLines } from "./status.js";
import { KIND_NAMES, captionOf, counted, moment, momentAndAge, period, shortName, spaced, wrappable } from "./words.js";

/**
 * @param {Details} details
 * @param {Model} model
 * @param {string[]} notes
 * @param {boolean} canRestart Whether the picture holds more than this node's own would.
 */
export function showDetails(details, model, notes, canRestart) {
  const candidates = [
    model.tables.get(details.table),
    details.tables.find((table) => table.id === details.table),
  ].filter((table) => table !== undefined);
  const [table] = candidates;
  const column = candidates.flatMap((found) => found.columns).find((found) => found.id === details.node);
  const node = column ?? table;
  const writers = newestFirst(details.jobs.filter((job) => job.writes.includes(table.id)));
  showPanel(
    shortName(node.id),
    "beside",
    element("div", "facts", column ? nodeLink(table.id) : captionOf(table).place),
    element(
      "div",
      "heading",
      element("h1", "", wrappable(column?.name ?? captionOf(table).title)),
      copyButton(shortName(node.id), "the name"),
    ),
    element(
      "div",
      "badges",
      badge(column ? "column" : KIND_NAMES[table.kind]),
      badge(column?.type),
      badge((table.dropped || node.dropped) && "dropped", "bad"),
    ),
    node.comment && element("p", "comment", node.comment),
    table.renamed_to && element("p", "", "Renamed to ", nodeLink(table.renamed_to)),
    freshnessElement(table),
    element(
      "div",
      "actions",
      canRestart && button("Start from here", () => go(addressOfNode(node.id))),
      impactLink(table, column),
    ),
    caveatBox(details.caveats, notes),
    column ? columnSections(details, writers, model) : tableSections(details, table, writers, model),
    section(
      "Named by jobs",
      details.used_by.filter((use) => use.source === node.id),
      (use) => [jobLine(use, badge(use.broken_reason && "broken", "bad")), reasonLine(use.broken_reason)],
    ),
    section(
      "Queried by",
      details.queried_by.filter((query) => query.source === node.id),
      (query) => [readerLine(query, badge(column && query.named === false && "only by *")), viaLine(query.via, model)],
    ),
    !column &&
      section("Columns", table.columns, (one) => [nodeLink(one.id, one.name), badge(one.type), facts(one.comment)]),
  );
}

/** @param {Details} details @param {Table} table @param {Job[]} writers @param {Model} model */
function tableSections(details, table, writers, model) {
  const columns = new Set(table.columns.map((column) => column.id));
  return [
    section("Comes from", edgesOfTable(details, "upstream"), (edge) => edgeLine(edge, edge.far, model), table.upstream),
    section("Feeds", edgesOfTable(details, "downstream"), (edge) => edgeLine(edge, edge.far, model), table.downstream),
    section("Written by", writers, jobElement),
    section(
      "Rows chosen by",
      details.influences.filter((edge) => edge.target === table.id && !columns.has(edge.source)),
      (edge) => edgeLine(edge, edge.source, model),
    ),
  ];
}

/** @param {Details} details @param {Job[]} writers @param {Model} model */
function columnSections(details, writers, model) {
  const { node } = details;
  const incoming = details.column_edges.filter((edge) => edge.target === node);
  const outgoing = [
    ...new Map(
      columnLinks(details)
        .filter((edge) => edge.source === node)
        .map((edge) => [edge.target, edge]),
    ).values(),
  ];
  const behindEdges = new Set(incoming.flatMap((edge) => edge.jobs ?? []));
  // Such as count(*) and rank(): made from rows, and from no column's values.
  const fromRows = writers.filter((job) => job.formulas?.[node]);
  const jobs =
    incoming.length || fromRows.length
      ? writers.filter((job) => behindEdges.has(job.id) || fromRows.includes(job))
      : writers;
  const byFormula = [...groupBy(incoming, (edge) => (edge.kind === "identity" ? "" : edge.expression))];
  return [
    section(
      "Comes from",
      byFormula,
      ([formula, edges]) => [
        formula && codeBlock(formula, "formula"),
        edges.map((edge) => element("div", "source", edgeLine(edge, edge.source, model))),
      ],
      incoming.length,
    ),
    section("Computed as", [...groupBy(fromRows, (job) => job.formulas?.[node] ?? "")], ([formula, own]) => {
      const read = distinct(own.flatMap((job) => job.reads));
      return [
        codeBlock(formula, "formula"),
        read.length > 0 && element("div", "source", "over the rows of ", nodeLinks(read)),
      ];
    }),
    !incoming.length && !fromRows.length && element("p", "quiet", "No column is known to feed this one."),
    section("Feeds", outgoing, (edge) => edgeLine(edge, edge.target, model)),
    section(
      "Chooses the rows of",
      details.influences.filter((edge) => edge.source === node),
      (edge) => edgeLine(edge, edge.target, model),
    ),
    section(incoming.length || fromRows.length ? "Written by" : "Its table is written by", jobs, jobElement),
  ];
}

/** @param {Edge} edge @param {string} far @param {Model} model */
const edgeLine = (edge, far, model) => [
  nodeLink(far),
  badge(edge.kind !== "identity" && edge.kind),
  edge.kinds?.map((kind) => badge(spaced(kind))),
  badge(edge.direct === false && "chooses rows"),
  badge(edge.guessed && "guessed", "warn"),
  badge(edge.retired_at && `retired ${edge.retired_at.slice(0, 10)}`),
  edge.via_columns?.length && edge.via?.length
    ? facts(["through ", nodeLinks(edge.via_columns)])
    : viaLine(edge.via, model),
];

/**
 * A scratch table is no node, so only what is drawn is a link.
 * @param {string[] | undefined} via
 * @param {Model} model
 */
const viaLine = (via, model) =>
  via?.length &&
  facts(["through ", via.map((id, place) => [place > 0 && ", ", model.tables.has(id) ? nodeLink(id) : shortName(id)])]);

/** @param {Job[]} jobs */
const newestFirst = (jobs) =>
  jobs.toSorted(
    (a, b) =>
      Number(Boolean(a.retired_at)) - Number(Boolean(b.retired_at)) ||
      (b.last_seen ?? "").localeCompare(a.last_seen ?? ""),
  );

/** @param {Job} job @param {number} place */
function jobElement(job, place) {
  const failing = job.last_failed_at && job.last_failed_at > (job.last_seen ?? "");
  const box = element(
    "details",
    "job",
    element(
      "summary",
      "",
      job.name ?? spaced(job.kind),
      badge(job.broken_reason && "broken", "bad"),
      badge(failing && "failing", "bad"),
      badge(job.retired_at && "retired"),
      job.problems.map((code) => badge(spaced(code), "warn")),
    ),
    facts(
      job.name && spaced(job.kind),
      job.user && `by ${job.user}`,
      job.last_seen && `ran ${moment(job.last_seen)}`,
      job.runs && counted(job.runs, "run"),
      job.failures && counted(job.failures, "failure"),
    ),
    reasonLine(job.broken_reason),
    job.last_failed_at &&
      (failing ? reasonLine : facts)(
        `Last failed ${moment(job.last_failed_at)}: ${job.last_error ?? "no error was logged"}`,
      ),
    job.sql && codeBlock(job.sql, "SQL"),
  );
  box.open = place === 0;
  return box;
}

/**
 * The server also knows whether the table is overdue, and why. That answer may come later.
 * @param {Table} table
 */
function freshnessElement(table) {
  const written = table.written_at && `Last written ${momentAndAge(table.written_at)}`;
  const box = element("div", "freshness", facts(written));
  if (exported || table.dropped || table.kind === "location") return box;
  askFor("api/v1/status", { name: table.id }).then(
    (/** @type {Status} */ { table: state }) =>
      state &&
      fill(
        box,
        facts(
          written,
          state.usual_interval_seconds && `usually every ${period(state.usual_interval_seconds)}`,
          state.overdue && element("strong", "reason", "overdue"),
        ),
        causeLines(state),
      ),
    () => fill(box, facts(written, "whether it is overdue is not known just now")),
  );
  return box;
}

/** @param {Table} table @param {Column} [column] */
function impactLink(table, column) {
  const verb = { table: "TABLE", unknown: "TABLE", view: "VIEW", materialized_view: "MATERIALIZED VIEW" }[table.kind];
  if (exported || !verb || table.dropped || (column && (verb !== "TABLE" || column.dropped))) return null;
  const parts = [table.catalog !== "default_catalog" && table.catalog, table.database, table.name];
  const name = parts
    .filter(Boolean)
    .map((part) => `\`${part}\``)
    .join(".");
  const sql = column ? `ALTER TABLE ${name} DROP COLUMN \`${column.name}\`` : `DROP ${verb} ${name}`;
  return element("a", { class: "button", href: addressOf("impact", { sql }) }, "What if it is dropped?");
}
