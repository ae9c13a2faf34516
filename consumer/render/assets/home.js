// The explorer's first screen, and an exported page's list of problems.

import { byId, element, groupBy } from "./dom.js";
import { findMatches, searchBox } from "./finder.js";
import { badge, facts, nodeLink, section, showPanel } from "./parts.js";
import { ask } from "./server.js";
import { exported } from "./source.js";
import { KIND_NAMES, counted, shortName, spaced } from "./words.js";

const QUESTIONS = [
  ["#/impact", "Is this change safe?", "Paste DDL, and see the jobs and dashboards that it would break."],
  ["#/status", "Why is it stale?", "Broken and failing jobs, and the tables that wait for them."],
  ["#/unused", "What can go?", "Tables and columns that no reader needs."],
];

/** @type {ScreenLoader} */
export async function homeScreen(query) {
  /** @type {Match[]} */
  const recent = await ask("page/recent");
  return () => {
    const wasTyping = document.activeElement === searchBox;
    showPanel(
      "",
      "alone",
      element("h1", "hero", "Where does it come from, and who depends on it?"),
      byId("finder"),
      element(
        "div",
        "cards",
        QUESTIONS.map(([href, title, text]) =>
          element("a", { class: "card", href }, element("strong", "", title), facts(text)),
        ),
      ),
      section("Tables with new jobs", recent, (table) => [
        nodeLink(table.id),
        badge(table.kind !== "table" && KIND_NAMES[table.kind]),
        facts(table.comment),
      ]),
      !recent.length && element("p", "quiet", "The graph holds no jobs yet. Fill it with run or ingest."),
    );
    if (!wasTyping || query.has("q")) searchBox.value = query.get("q") ?? "";
    searchBox.focus();
    findMatches();
  };
}

/** @type {ScreenLoader} */
export async function problemsScreen() {
  const problems = exported?.problems ?? [];
  return () =>
    showPanel(
      "Problems",
      "alone",
      element("h1", "", counted(problems.length, "problem")),
      element("p", "quiet", "Lineage may be missing where these statements ran."),
      [...groupBy(problems, (problem) => problem.code)].map(([code, own]) =>
        section(spaced(code), own, ({ place, message }) => [message, facts(shortName(place ?? ""))]),
      ),
    );
}
