// What the page says when a request fails.

import { change } from "./address.js";
import { byId, element, fill } from "./dom.js";
import { showPanel } from "./parts.js";
import { Refused, hasToken, keepToken } from "./server.js";

const RETRY_MS = 3000;
/** @type {number | undefined} */
let retryTimer;

/** @param {unknown} error */
export const sentenceOf = (error) =>
  (error instanceof Error ? error.message : String(error)).replace(/^[a-z](?=[a-z]* )/, (first) => first.toUpperCase());

/**
 * Whether the same request may succeed in a moment.
 * @param {unknown} error
 */
export const isPassing = (error) => error instanceof Refused && [0, 429, 502, 503].includes(error.status);

export function clearError() {
  clearTimeout(retryTimer);
  byId("banner").hidden = true;
}

/**
 * What is on the screen stays there.
 * @param {unknown} error
 * @param {() => void} retry
 */
export function showError(error, retry = () => change({})) {
  clearError();
  if (error instanceof Refused && error.status === 401) return askForToken();
  if (isPassing(error)) retryTimer = setTimeout(retry, RETRY_MS);
  fill(
    byId("banner"),
    isPassing(error) && element("strong", "", "The lineage cannot be read just now; trying again. "),
    sentenceOf(error),
  );
  byId("banner").hidden = false;
}

function askForToken() {
  const input = element("input", {
    id: "token",
    type: "password",
    autocomplete: "off",
    required: "required",
    pattern: "\\s*[!-~]+\\s*",
  });
  const form = element(
    "form",
    "card narrow",
    element("h1", "", "This server needs a token"),
    element("p", "quiet", "Whoever runs it has set one in LINEAGE_SERVE_TOKEN. This browser will remember it."),
    hasToken() && element("p", "reason", "That token was refused."),
    element("label", { for: "token" }, "Token"),
    input,
    element("button", "primary", "Continue"),
  );
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    keepToken(input.value.trim());
    change({});
  });
  dockFinder();
  showPanel("Token", "alone", form);
  input.focus();
}

/** The home screen borrows the search box from the bar. */
export function dockFinder() {
  if (byId("finder").parentElement !== byId("bar")) byId("screens").before(byId("finder"));
}
