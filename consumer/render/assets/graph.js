// The graph screen. Its address says which node is selected (`node`), which table the picture grew from (`at`),
// which tables were added (`with`) or opened (`open`), and how they are shown (`show`, `only`, `all`).

import { addressOf, change, currentAddress, go } from "./address.js";
import { showDetails } from "./details.js";
import { byId, closestTo, distinct, element } from "./dom.js";
import { modelOf, neighbours, pathThrough, tablesOnPath } from "./model.js";
import { showError } from "./errors.js";
import { caveatBox, nodeLink, section, showPanel, badge, facts } from "./parts.js";
import { exported, source } from "./source.js";
import { clearStage, drawStage, showsColumns } from "./stage.js";
import { KIND_NAMES, counted, shortName } from "./words.js";

const FIRST_NEIGHBOURS = 6,
  MORE_NEIGHBOURS = 10,
  MAX_PATH_TABLES = 40;
/** An exported graph with no more tables than this opens whole. */
const SMALL_GRAPH = 14;

/**
 * What is drawn, the tables that stay when the selection changes, and the table that it grew from.
 * @type {{ model: Model, kept: string[], at?: string } | undefined}
 */
let shownGraph;

/** @type {ScreenLoader} */
export async function graphScreen(query) {
  const name = query.get("node") ?? exported?.start;
  const selected = name ? await source.details(name) : undefined;
  const small = exported && exported.tables.length <= SMALL_GRAPH;
  const whole = exported && (small || query.has("all"));
  const at = query.get("at") ?? selected?.table ?? busiestTable();
  const kept =
    exported && whole
      ? exported.tables.map((table) => table.id)
      : distinct([...(at ? await surroundings(at) : []), ...query.getAll("with")]);
  const onPath = selected && selected.node !== selected.table ? tablesOnPath(selected) : [];
  const wanted = distinct([...(selected ? [selected.table] : []), ...onPath.slice(0, MAX_PATH_TABLES), ...kept]);
  let model = modelOf(await source.picture(wanted.slice(0, source.maxTables)));
  const pathOnly = Boolean(selected) && query.has("only");
  if (selected && pathOnly) model = modelOf(await source.picture([...pathThrough(model, selected.node).tables]));
  const notes = [...model.picture.notes];
  if (onPath.some((id, place) => place >= MAX_PATH_TABLES && !model.tables.has(id))) {
    notes.push(`The path has ${counted(onPath.length, "table")}, and the nearest ${MAX_PATH_TABLES} are drawn.`);
  }
  if (wanted.length > source.maxTables) notes.push(`At most ${source.maxTables} tables are drawn at once.`);

  return () => {
    shownGraph = { model, kept, at };
    if (selected)
      showDetails(selected, model, notes, !small && (at !== selected.table || query.has("with") || query.has("all")));
    else showSummary(notes);
    byId("empty").hidden = model.tables.size > 0;
    byId("empty").textContent = "No lineage was found.";
    Object.assign(byId("path-only"), { hidden: false, disabled: !selected, ariaPressed: String(pathOnly) });
    Object.assign(byId("show-all"), {
      hidden: !exported || small,
      ariaPressed: String(Boolean(whole)),
      textContent: `All ${counted(exported?.tables.length ?? 0, "table")}`,
    });
    if (!model.tables.size) return clearStage();
    drawStage(
      model,
      {
        selected: selected?.node,
        path: selected && pathThrough(model, selected.node),
        columns: showsColumns(query, kept.length) && !(pathOnly && onPath.length > 0 && !query.has("show")),
        opened: query.getAll("open"),
        canGrow: !pathOnly,
      },
      (action, node) =>
        action === "select"
          ? selectInPlace(node)
          : grow(node, action === "upstream" ? action : "downstream").catch(showError),
      query.has("all"),
    );
  };
}

/** @param {string} table */
async function surroundings(table) {
  const details = await source.details(table);
  return [
    details.table,
    ...neighbours(details, "upstream", FIRST_NEIGHBOURS),
    ...neighbours(details, "downstream", FIRST_NEIGHBOURS),
  ];
}

function busiestTable() {
  /** @type {Map<string, number>} */
  const degrees = new Map(exported?.tables.map((table) => [table.id, 0]));
  for (const edge of exported?.table_edges ?? [])
    for (const end of [edge.source, edge.target]) degrees.set(end, (degrees.get(end) ?? 0) + 1);
  return [...degrees].sort(([, a], [, b]) => b - a)[0]?.[0];
}

/**
 * The tables for the address's `with`, so that these stay or come.
 * @param {string[]} tables
 */
const including = (tables) => [
  ...currentAddress().query.getAll("with"),
  ...distinct(tables).filter((id) => !shownGraph?.kept.includes(id)),
];

/** @param {string} node */
function selectInPlace(node) {
  const table = shownGraph?.model.tableOf.get(node) ?? node;
  // A table that only the last path brought in stays, with the rest of that path, so nothing vanishes under the pointer.
  const staying = shownGraph?.kept.includes(table) ? [] : [...(shownGraph?.model.tables.keys() ?? [])];
  go(addressOf("graph", { node, at: shownGraph?.at, with: including(staying) }, currentAddress().query));
}

/** @param {string} table @param {Direction} direction */
async function grow(table, direction) {
  const shown = [...(shownGraph?.model.tables.keys() ?? [])];
  const added = neighbours(await source.details(table), direction, MORE_NEIGHBOURS, shown);
  if (added.length) change({ at: shownGraph?.at, with: including([table, ...added]) });
  else showError(new Error(`${shortName(table)} has too many neighbours to list them all; find the others by name`));
}

/**
 * An exported page with nothing selected.
 * @param {string[]} notes
 */
function showSummary(notes) {
  if (!exported) return showPanel("", "beside");
  const { tables, jobs, caveats } = exported;
  showPanel(
    "",
    "beside",
    element("h1", "", `${counted(tables.length, "table")}, ${counted(jobs.length, "job")}`),
    tables.length > 0 &&
      element(
        "p",
        "quiet",
        "Choose a table or column to follow it.",
        tables.length > SMALL_GRAPH &&
          " The picture starts at the best-connected table; a + shows more of a table's neighbours.",
      ),
    caveatBox(caveats, notes),
    section("Tables", tables, (table) => [
      nodeLink(table.id),
      badge(table.kind !== "table" && KIND_NAMES[table.kind]),
      facts(table.comment),
    ]),
  );
}

export function leaveGraph() {
  shownGraph = undefined;
}

// A link to something that is already drawn selects it there.
byId("panel").addEventListener("click", (event) => {
  const node = closestTo(event, "a[data-node]")?.dataset.node;
  if (!node || !shownGraph?.model.tableOf.has(node) || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  selectInPlace(node);
});

byId("path-only").addEventListener("click", () => change({ only: !currentAddress().query.has("only") && "path" }));
byId("show-all").addEventListener("click", () =>
  change({ all: !currentAddress().query.has("all") && "1", only: null }),
);
byId("viewport").addEventListener("keydown", (event) => {
  const node = currentAddress().query.get("node");
  if (event.key === "Escape" && node && shownGraph) selectInPlace(shownGraph.model.tableOf.get(node) ?? node);
});
