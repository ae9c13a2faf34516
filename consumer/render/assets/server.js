// The graph as `serve` gives it.

const TOKEN_KEY = "starrocks-lineage-token";
const FRESH_MS = 30_000;
const MAX_REMEMBERED = 100;

/** With status 0, the server did not answer. */
export class Refused extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** @param {string} token */
export const keepToken = (token) => localStorage.setItem(TOKEN_KEY, token);
export const hasToken = () => Boolean(localStorage.getItem(TOKEN_KEY));

/** @param {string} path Relative, so that a proxy may serve the page under any path. @param {object} [body] */
async function request(path, body) {
  const headers = new Headers(body ? { "Content-Type": "application/json" } : {});
  if (hasToken()) headers.set("Authorization", `Bearer ${localStorage.getItem(TOKEN_KEY)}`);
  const response = await fetch(path, { method: body ? "POST" : "GET", headers, body: JSON.stringify(body) }).catch(
    () => {
      throw new Refused(0, "the server does not answer");
    },
  );
  const answer = await response.json().catch(() => null);
  if (response.ok && answer) return answer;
  throw new Refused(response.status, answer?.detail ?? `the server answered ${response.status}`);
}

/** @type {Map<string, { at: number, answer: Promise<any> }>} */
const remembered = new Map();

/**
 * Answers are kept briefly, so that Back and a change of view are instant.
 * @param {string} path
 * @param {object} [body]
 */
export function ask(path, body) {
  const key = JSON.stringify([path, body]);
  const known = remembered.get(key);
  if (known && Date.now() - known.at < FRESH_MS) return known.answer;
  if (remembered.size >= MAX_REMEMBERED) remembered.clear();
  const answer = request(path, body);
  remembered.set(key, { at: Date.now(), answer });
  answer.catch(() => remembered.delete(key));
  return answer;
}

/** @param {string} path @param {Record<string, string>} query */
export const askFor = (path, query) => ask(`${path}?${new URLSearchParams(query)}`);

/** @type {Source} */
export const server = {
  maxTables: 300,
  search: (q, limit) => askFor("api/v1/search", { q, limit: String(limit) }),
  details: (name) => askFor("page/details", { name }),
  picture: (tables, jobs = []) => ask("page/picture", { tables: tables.toSorted(), jobs }),
};
