// The impact screen: a pasted change, what it would break, and where that lies in the graph.

import { addressOf, addressOfNode, go } from "./address.js";
import { byId, distinct, element } from "./dom.js";
import { isPassing, sentenceOf } from "./errors.js";
import { modelOf } from "./model.js";
import { badge, caveatBox, jobLine, nodeLink, readerLine, reasonLine, section, showPanel } from "./parts.js";
import { Refused, ask, server } from "./server.js";
import { clearStage, drawStage } from "./stage.js";
import { counted } from "./words.js";

const MAX_LIT_TABLES = 150;

/** @type {ScreenLoader} */
export async function impactScreen(query) {
  const sql = query.get("sql") ?? "",
    database = query.get("database") ?? "";
  /** @type {Impact | undefined} */
  let answer;
  let fault = "";
  try {
    if (sql.trim()) answer = await ask("api/v1/impact", { sql, database: database || null });
  } catch (error) {
    if (isPassing(error) || (error instanceof Refused && error.status === 401)) throw error;
    fault = sentenceOf(error);
  }
  const marks = marksOf(answer);
  const jobs = [...(answer?.breaks ?? []), ...(answer?.ends ?? [])].map((job) => job.job).slice(0, MAX_LIT_TABLES);
  const model = marks.size
    ? modelOf(await server.picture([...marks.keys()].slice(0, MAX_LIT_TABLES), jobs))
    : undefined;

  return () => {
    const form = changeForm(sql, database);
    showPanel(
      "Impact",
      "beside",
      element("h1", "", "Is this change safe?"),
      form,
      fault &&
        element(
          "div",
          { class: "verdict bad", role: "alert" },
          element("strong", "", "This could not be checked"),
          element("pre", "", fault),
        ),
      answer && impactSections(answer),
      marks.size > MAX_LIT_TABLES &&
        element("p", "quiet", `The graph shows the first ${MAX_LIT_TABLES} of ${counted(marks.size, "table")}.`),
    );
    byId("main").classList.add("asking");
    byId("path-only").hidden = byId("show-all").hidden = true;
    byId("empty").hidden = Boolean(model);
    byId("empty").textContent = answer ? "No other table is touched." : "What the change breaks will be lit here.";
    if (model)
      drawStage(
        model,
        { marks, columns: query.get("show") === "columns", opened: query.getAll("open"), canGrow: false },
        (_, node) => go(addressOfNode(node)),
      );
    else clearStage();
    if (!answer) form.querySelector("textarea")?.focus();
  };
}

/** @param {Impact} [answer] */
function marksOf(answer) {
  /** @type {Map<string, string>} */
  const marks = new Map();
  const lists = {
    breaks: answer?.breaks.flatMap((job) => job.writes),
    ends: answer?.ends.flatMap((job) => job.writes),
    affected: answer?.affected,
  };
  for (const [mark, tables] of Object.entries(lists))
    for (const table of distinct(tables ?? [])) if (!marks.has(table)) marks.set(table, mark);
  return marks;
}

/** @param {string} sql @param {string} database */
function changeForm(sql, database) {
  const text = element("textarea", {
    id: "change",
    rows: "5",
    required: "required",
    spellcheck: "false",
    placeholder: "ALTER TABLE shop.orders DROP COLUMN email",
  });
  const place = element("input", { id: "database", spellcheck: "false", placeholder: "optional" });
  [text.value, place.value] = [sql, database];
  const form = element(
    "form",
    "",
    element("label", { for: "change" }, "DDL, or new definitions of views and jobs. Nothing is run."),
    text,
    element(
      "div",
      "actions",
      element("label", { for: "database" }, "Database"),
      place,
      element("button", { class: "primary", title: "Ctrl+Enter" }, "Check"),
    ),
  );
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    go(addressOf("impact", { sql: text.value, database: place.value.trim() }));
  });
  text.addEventListener(
    "keydown",
    (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && form.requestSubmit(),
  );
  return form;
}

/** @param {Impact} answer */
function impactSections({ breaks, ends, affected, readers, caveats }) {
  const broken = readers.filter((reader) => reader.breaks);
  const active = [...breaks, ...broken].some((one) => !one.dormant);
  const counts = [
    breaks.length > 0 && counted(breaks.length, "job"),
    broken.length > 0 && counted(broken.length, "reader"),
  ]
    .filter(Boolean)
    .join(" and ");
  const [tone, verdict] = counts
    ? [active ? "bad" : "warn", `This breaks ${counts}${active ? "" : ", none of which has run lately"}`]
    : caveats.length
      ? ["warn", "No break was found, but see the caveats"]
      : ["good", "Nothing breaks"];
  /** @param {ImpactedJob} job */
  const impactedJob = (job) => [jobLine(job, badge(job.dormant && "dormant")), reasonLine(job.reason)];
  return [
    element("div", { class: `verdict ${tone}`, role: "status" }, element("strong", "", verdict)),
    caveatBox(caveats),
    section("Jobs that break", breaks, impactedJob),
    section("Readers that break", broken, (reader) => [
      readerLine(reader, badge(reader.dormant && "dormant")),
      reasonLine(reader.reason),
    ]),
    section("Jobs that end", ends, impactedJob),
    section("Affected tables", affected, (table) => nodeLink(table)),
    section(
      "Affected readers",
      readers.filter((reader) => !reader.breaks),
      (reader) => readerLine(reader, badge(reader.dormant && "dormant")),
    ),
  ];
}
