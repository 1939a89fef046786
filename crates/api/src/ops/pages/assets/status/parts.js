// Tables and gauges.

import { element, fill } from "../shared/dom.js";

/** @typedef {import("../shared/dom.js").Child} Child */

/**
 * @param {string[]} headings
 * @param {Child[][]} rows
 */
export const table = (headings, rows) => element("table", {},
  element("thead", {}, element("tr", {}, ...headings.map(heading => element("th", { scope: "col" }, heading)))),
  element("tbody", {}, ...rows.map(row => element("tr", {}, ...row.map(cell => element("td", {}, cell))))));

/**
 * @param {number} fraction
 * @param {import("../shared/dom.js").Tone} tone
 */
export function gauge(fraction, tone) {
  const filled = element("span");
  filled.style.width = `${100 * fraction}%`;
  return element("span", { class: `gauge ${tone}` }, filled);
}

/** @param {Child[]} words */
export const empty = (...words) => element("p", { class: "empty" }, ...words);

/**
 * Leaves alone what has not changed, and a link that has the focus.
 * @param {HTMLElement} place
 * @param {HTMLElement} content
 */
export function update(place, content) {
  const isInUse = place.querySelector("a:focus") !== null;
  if (!isInUse && !content.isEqualNode(place.firstChild)) fill(place, content);
}
