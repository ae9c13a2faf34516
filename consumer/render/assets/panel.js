// The side panel: where the selection comes from, by which expression and job, and where it goes.

function showPanel(...content) {
  byId("details").replaceChildren(element("div", "", content));
  byId("panel").hidden = false;
  byId("panel").scrollTop = 0;
}

function describeColumn(column) {
  const sources = column.incoming.filter((link) => link.type === "column");
  const byExpression = groupBy(sources, (link) => (link.kind === "identity" ? "" : link.expression));
  const outgoing = (type) => linkLines(column.outgoing.filter((link) => link.type === type), "to");
  showPanel(
    element("h2", "", column.name),
    element("p", "", nodeLink(column.table), noteElements([column.type, column.dropped && "dropped"])),
    section("Comes from", [...byExpression].map(([expression, links]) =>
      [expression && element("pre", "", expression), linkLines(links, "from")])),
    section("Written by", jobElements(sources.flatMap((link) => link.jobs))),
    section("Feeds", outgoing("column")),
    section("Influences the rows of", outgoing("influence")),
    section("May be read by", outgoing("view")),
    !column.incoming.length && !column.outgoing.length && element("p", "quiet", "No lineage is shown for this column."),
  );
}

function describeTable(table) {
  const writers = data.jobs.filter((job) => job.writes.includes(table.id)).map((job) => job.id);
  showPanel(
    element("h2", "", table.name),
    element("p", "quiet", table.id, noteElements([KIND_NAMES[table.kind], table.dropped && "dropped"])),
    section("Comes from", linkLines(table.incoming.filter((link) => isTable(link.from)), "from")),
    section("Written by", jobElements(writers)),
    section("Feeds", linkLines(table.outgoing, "to")),
    section("Rows influenced by", linkLines(table.incoming.filter((link) => link.type === "influence"), "from")),
    section("Columns", table.columns.map((column) =>
      element("p", "", nodeButton(column, "link", column.name), noteElements([column.type])))),
  );
}

function describeProblems() {
  showPanel(
    element("h2", "", counted(data.problems.length, "problem")),
    element("p", "quiet", "Lineage may be missing where these statements ran."),
    [...groupBy(data.problems, (problem) => problem.code)].map(([code, problems]) =>
      section(code, problems.map(({ place, message }) => element("p", "", place && element("span", "quiet", `${place}: `), message)))),
  );
}

const section = (title, items) => items.length > 0 && [element("h3", "", title), items];
const nodeLink = (node) => nodeButton(node, "link", shortName(node.id));
const noteElements = (notes) => notes.filter(Boolean).map((note) => element("span", "note", note));
const linkLines = (links, end) => links.map((link) => element("p", "", nodeLink(link[end]), noteElements(link.notes)));

function jobElements(ids) {
  return [...new Set(ids)].filter((id) => jobs.has(id)).map((id, place) => {
    const job = jobs.get(id);
    const details = element("details", "",
      element("summary", "", job.name ?? job.kind.replaceAll("_", " "), noteElements([job.name && job.kind.replaceAll("_", " "), job.user, job.last_seen && `ran ${job.last_seen.slice(0, 10)}`, job.retired_at && "retired"])),
      job.problems.map((code) => element("p", "problem", code)),
      element("pre", "", job.sql));
    details.open = place === 0;
    return details;
  });
}
