// Names, numbers and times as people read them.

import { element } from "./dom.js";

/** @type {Record<string, string>} */
export const KIND_NAMES = {
  table: "table",
  view: "view",
  materialized_view: "materialized view",
  location: "location",
  unknown: "only read",
  column: "column",
};

/** @param {string} id */
export const shortName = (id) => id.replace(/^default_catalog\./, "");

/** @param {string} word */
export const spaced = (word) => word.replaceAll("_", " ");

/** @param {number} number @param {string} noun */
export const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

/**
 * A long name wraps after `_`, `.` or `/`, and is never cut.
 * @param {string} name
 */
export const wrappable = (name) =>
  name.split(/(?<=[_./])/).flatMap((part, place) => [place > 0 && element("wbr", ""), part]);

/**
 * A name in two pieces: `mart` and `sales`, or `s3://bucket/` and `events/*`.
 * @param {Table} table
 */
export function captionOf(table) {
  if (table.kind !== "location") return { place: shortName(`${table.catalog}.${table.database}`), title: table.name };
  const place = /^\w+:\/\/([^/]*\/(?=.))?/.exec(table.id)?.[0] ?? "";
  return { place, title: table.id.slice(place.length) };
}

/** @param {string} time */
export const moment = (time) => `${new Date(time).toISOString().slice(0, 16).replace("T", " ")} UTC`;

/** @param {number} seconds */
export function period(seconds) {
  /** @type {[string, number][]} */
  const units = [
    ["day", 86400],
    ["hour", 3600],
    ["minute", 60],
  ];
  const [unit, size] = units.find(([, length]) => seconds >= 2 * length) ?? ["second", 1];
  return counted(Math.round(seconds / size), unit);
}

/** @param {string} time */
export function momentAndAge(time) {
  const seconds = (Date.now() - Date.parse(time)) / 1000;
  return seconds > 0 ? `${moment(time)}, ${period(seconds)} ago` : moment(time);
}
