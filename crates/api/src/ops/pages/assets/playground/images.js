// The files that a run made: images are shown, and any other can be saved.

import { element, fill, find } from "../shared/dom.js";
import { count } from "../shared/format.js";

/** @typedef {{ name: string, content: string }} Artifact Its content is in Base64. */

const TYPES = new Map([
  ["png", "image/png"], ["jpg", "image/jpeg"], ["jpeg", "image/jpeg"], ["gif", "image/gif"], ["webp", "image/webp"],
  ["svg", "image/svg+xml"],
]);
const MAX_SHOWN = 100;

export const IMAGE_PATTERNS = Array.from(TYPES.keys(), ending => `**/*.${ending}`);

/** @param {string} source */
export const mayDraw = source => new RegExp(`matplotlib|\\.(${[...TYPES.keys()].join("|")})\\b`).test(source);

/**
 * A `data:` address has no origin, so an SVG that is opened by itself cannot act as this server.
 * @param {string} name
 * @param {string} content
 */
export const download = (name, content) =>
  element("a", { href: `data:application/octet-stream;base64,${content}`, download: name }, name);

/** @param {Artifact[]} artifacts */
export function figures(artifacts) {
  const sorted = artifacts.toSorted((one, other) => one.name.localeCompare(other.name, "en", { numeric: true }));
  const shown = sorted.slice(0, MAX_SHOWN).map(({ name, content }) => {
    const type = TYPES.get(name.split(".").at(-1)?.toLowerCase() ?? "");
    return element("figure", {},
      type && element("img", { src: `data:${type};base64,${content}`, alt: name }),
      element("figcaption", {}, download(name, content)));
  });
  const more = sorted.length - shown.length;
  return more > 0 ? [...shown, element("p", { class: "hint" }, `${count(more)} more are not shown.`)] : shown;
}

/** @param {Artifact[]} artifacts */
export const showImages = artifacts => fill(find("div", "images"), ...figures(artifacts));
