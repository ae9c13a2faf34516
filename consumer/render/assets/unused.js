// The unused screen: what no reader needs.

import { addressOf } from "./address.js";
import { element } from "./dom.js";
import { badge, caveatBox, facts, nodeLink, nodeLinks, readerName, section, showPanel } from "./parts.js";
import { Refused, askFor } from "./server.js";
import { tile } from "./status.js";
import { KIND_NAMES, moment, spaced } from "./words.js";

const PERIODS = { "1d": "1 day", "7d": "7 days", "30d": "30 days", "90d": "90 days", "365d": "1 year" };
const UNUSED_PAGE = 200;

/** @type {ScreenLoader} */
export async function unusedScreen(query) {
  const since = query.get("since") ?? "30d",
    offset = Number(query.get("offset"));
  let tablesOnly = query.has("only");
  const askForPage = () =>
    askFor("api/v1/unused", {
      since,
      offset: String(offset),
      limit: String(UNUSED_PAGE),
      tables_only: String(tablesOnly),
    });
  /** @type {Unused} */
  const unused = await askForPage().catch((error) => {
    // On a large graph the columns can take longer than the server allows.
    if (tablesOnly || !(error instanceof Refused && error.status === 504)) throw error;
    tablesOnly = true;
    return askForPage();
  });
  const only = tablesOnly && "tables";
  /** @param {string} label @param {number} start */
  const pageLink = (label, start) =>
    element(
      "a",
      { class: "button", href: addressOf("unused", { since, only, offset: start > 0 && String(start) }) },
      label,
    );
  return () =>
    showPanel(
      "Unused",
      "alone",
      element("h1", "", "Unused"),
      facts("What no reader has needed, directly or through any chain, in the last"),
      element(
        "div",
        "actions",
        Object.entries(PERIODS).map(([value, label]) =>
          element(
            "a",
            {
              class: "button",
              href: addressOf("unused", { since: value, only }),
              "aria-current": value === since ? "true" : null,
            },
            label,
          ),
        ),
      ),
      unused.watched
        ? element(
            "div",
            "cards tiles",
            tile(unused.table_count.toLocaleString("en"), "unused tables and views"),
            tablesOnly
              ? tile("–", "unused columns: they take too long here, so use the unused command")
              : tile(unused.column_count.toLocaleString("en"), "unused columns"),
          )
        : element(
            "div",
            "verdict warn",
            element(
              "strong",
              "",
              "Queries were not watched for the whole of this period, so nothing can be called unused",
            ),
          ),
      caveatBox(unused.caveats),
      section(
        "Tables and views, leaves first",
        unused.tables,
        (table) => [
          nodeLink(table.id),
          badge(table.kind !== "table" && KIND_NAMES[table.kind]),
          facts(lastRead(table.last_reader), table.written_at && `last written ${moment(table.written_at)}`),
          table.read_by.length > 0 && facts(["drop first: ", nodeLinks(table.read_by)]),
          table.jobs.length > 0 && facts(`can stop: ${table.jobs.map(jobLabel).join(", ")}`),
        ],
        unused.table_count,
      ),
      section(
        "Columns",
        unused.columns,
        (column) => [
          nodeLink(column.id),
          facts(
            lastRead(column.last_reader),
            column.used_by.length > 0 && [
              "change first the jobs that write ",
              nodeLinks([...new Set(column.used_by.flatMap((job) => job.writes))]),
            ],
          ),
        ],
        unused.column_count,
      ),
      element(
        "div",
        "actions",
        offset > 0 && pageLink("Previous page", offset - UNUSED_PAGE),
        offset + UNUSED_PAGE < Math.max(unused.table_count, unused.column_count) &&
          pageLink("Next page", offset + UNUSED_PAGE),
      ),
    );
}

/** @param {Maybe<Reader>} reader */
const lastRead = (reader) =>
  reader?.last_seen ? `last read by ${readerName(reader)}, ${moment(reader.last_seen)}` : "no query of it was seen";

/** @param {JobSummary} job */
const jobLabel = (job) => `${job.name ?? spaced(job.kind)}${job.user ? ` by ${job.user}` : ""}`;
