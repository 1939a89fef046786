// What the cards of the status page are made of.

import { element, say } from "../shared/dom.js";

/** @typedef {import("../shared/dom.js").Child} Child */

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
 * Leaves alone what has not changed. A link that has the focus keeps it, for as long as it is listed.
 * @param {HTMLElement} place
 * @param {HTMLElement} content
 */
export function update(place, content) {
  const focused = place.querySelector("a:focus");
  say(place, content);
  if (!focused || focused.isConnected) return;
  const same = [...place.querySelectorAll("a")].find(link => link.isEqualNode(focused));
  (same ?? place).focus({ preventScroll: true });
}
