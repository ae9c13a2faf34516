// Shows the screen that the address names.

import { currentAddress } from "./address.js";
import { byId, element, fill } from "./dom.js";
import { clearError, dockFinder, isPassing, sentenceOf, showError } from "./errors.js";
import { closeMatches } from "./finder.js";
import { graphScreen, leaveGraph } from "./graph.js";
import { homeScreen, problemsScreen } from "./home.js";
import { impactScreen } from "./impact.js";
import { showPanel } from "./parts.js";
import { Refused } from "./server.js";
import { exported } from "./source.js";
import { clearStage } from "./stage.js";
import { statusScreen } from "./status.js";
import { unusedScreen } from "./unused.js";
import { counted } from "./words.js";

/** @type {Map<string, ScreenLoader>} */
const SCREENS = new Map(
  Object.entries(
    exported
      ? { graph: graphScreen, problems: problemsScreen }
      : { graph: graphScreen, impact: impactScreen, status: statusScreen, unused: unusedScreen },
  ),
);
const LINKS = exported
  ? exported.problems.length
    ? [
        ["graph", "Graph"],
        ["problems", counted(exported.problems.length, "problem")],
      ]
    : []
  : [
      ["impact", "Impact"],
      ["status", "Status"],
      ["unused", "Unused"],
    ];
let turns = 0;

async function showAddress() {
  const turn = ++turns;
  const { screen, query } = currentAddress();
  const named = screen === "graph" && !query.has("node") ? undefined : SCREENS.get(screen);
  const load = named ?? (exported ? graphScreen : homeScreen);
  byId("main").ariaBusy = "true";
  for (const link of byId("screens").querySelectorAll("a"))
    link.ariaCurrent = SCREENS.get(link.hash.slice(2)) === load ? "page" : null;
  try {
    const show = await load(query);
    if (turn !== turns) return;
    clearScreen(load);
    show();
  } catch (error) {
    if (turn !== turns) return;
    if (!(error instanceof Refused)) throw error;
    if (isPassing(error) || error.status === 401) showError(error, showAddress);
    else {
      clearScreen();
      showPanel("Not shown", "alone", element("h1", "", "This cannot be shown"), element("pre", "", sentenceOf(error)));
    }
  } finally {
    if (turn === turns) byId("main").ariaBusy = "false";
  }
}

/** @param {ScreenLoader} [next] */
function clearScreen(next) {
  clearError();
  if (next !== homeScreen && !byId("bar").contains(byId("finder"))) {
    closeMatches();
    dockFinder();
  }
  if (next === graphScreen) return;
  leaveGraph();
  if (next !== impactScreen) clearStage();
}

fill(
  byId("screens"),
  LINKS.map(([screen, label]) => element("a", { href: `#/${screen}` }, label)),
);
addEventListener("popstate", showAddress);
showAddress();
