// The status screen: broken and failing jobs, and overdue tables.

import { element } from "./dom.js";
import { badge, caveatBox, facts, jobLine, nodeLink, nodeLinks, reasonLine, section, showPanel } from "./parts.js";
import { ask } from "./server.js";
import { counted, moment, period, spaced } from "./words.js";

/** @type {ScreenLoader} */
export async function statusScreen() {
  /** @type {Status} */
  const status = await ask("api/v1/status");
  const { broken, failing, overdue, jobs } = status;
  /** @param {unknown[]} items @param {string} label */
  const troubleTile = (items, label) =>
    tile(items.length.toLocaleString("en"), items.length === 1 ? label : `${label}s`, items.length ? "bad" : "");
  return () =>
    showPanel(
      "Status",
      "alone",
      element("h1", "", "Status"),
      facts(status.as_of ? `As of the newest event, ${moment(status.as_of)}` : "The graph holds no events yet"),
      element(
        "div",
        "cards tiles",
        troubleTile(broken, "broken job"),
        troubleTile(failing, "failing job"),
        troubleTile(overdue, "overdue table"),
        tile(
          jobs ? `${Math.floor((100 * status.resolved_jobs) / jobs)}%` : "–",
          `of ${counted(jobs, "job")} fully resolved`,
        ),
      ),
      caveatBox(status.caveats),
      section("Broken jobs", broken, troubledJob),
      section("Failing jobs", failing, troubledJob),
      section("Overdue tables", overdue, (table) => [
        nodeLink(table.id),
        facts(
          table.written_at && `last written ${moment(table.written_at)}`,
          table.usual_interval_seconds && `usually every ${period(table.usual_interval_seconds)}`,
        ),
        causeLines(table),
      ]),
      section("Missing schemas", status.missing_schemas, (missing) => [
        nodeLink(missing.table),
        facts(`would repair ${counted(missing.jobs, "job")}`),
      ]),
    );
}

/** @param {string} figure @param {string} label */
export const tile = (figure, label, tone = "") =>
  element("div", `card ${tone}`, element("strong", "", figure), facts(label));

/** @param {TroubledJob} job */
const troubledJob = (job) => [
  jobLine(job, badge(job.dormant && "dormant")),
  reasonLine(job.reason),
  facts(
    `${job.state === "broken" ? "since" : "last failed"} ${moment(job.since)}`,
    job.failures > 0 && counted(job.failures, "failure"),
  ),
];

/** @param {Freshness} table */
export const causeLines = ({ cause }) =>
  cause && [
    cause.path.length > 1 && facts(["waits for ", nodeLinks(cause.path.slice(1), " ← ")]),
    reasonLine(
      cause.job
        ? `${cause.job.name ?? `The ${spaced(cause.job.kind)} job`} is ${cause.job.state}: ${cause.job.reason}`
        : "No job is failing; it has just not run.",
    ),
  ];
