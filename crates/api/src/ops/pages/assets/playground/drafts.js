// The work that the page shows, and where it is saved.
//
// Work is a few texts by key: a program for each language, the prepared input, the cases. A text is
// only ever saved over what this tab last saw there. An edit that has no such place, because the work
// came in a link or another tab has changed it since, moves all of the work to a new copy.

import { lasting } from "../shared/storage.js";

/**
 * @typedef {{ kind: "own" } | { kind: "problem" | "copy", id: string } | { kind: "link" }} Place
 * @typedef {"language" | `draft:${string}` | "stdin" | "cases" | "function" | "problem" | "attributes"
 *   | "limits" | "withheld" | "images" | "tab" | "saved" | "cause"} Key
 * @typedef {Partial<Record<Key, string>>} Work
 */

/** @type {Place} */
let place = { kind: "own" };
/** @type {Map<string, string>} What this tab shows. */
let shown = new Map();
/** @type {((key: Key) => void)[]} */
const listeners = [];

export const currentPlace = () => place;

/** @param {Exclude<Place, { kind: "link" }>} where */
const prefixOf = where => (where.kind === "own" ? "" : `${where.kind}:${where.id}:`);

/** @param {(key: Key) => void} listener */
export const whenChanged = listener => listeners.push(listener);

/**
 * @param {Place} where
 * @param {Work} given All that a link holds, or what is fixed in any other place.
 */
export function open(where, given = {}) {
  place = where;
  const prefix = where.kind === "copy" ? prefixOf(where) : undefined;
  const saved = prefix ? lasting.keys(prefix).map(key => [key.slice(prefix.length), lasting.get(key)]) : [];
  shown = new Map(Object.entries({ ...Object.fromEntries(saved), ...given }));
}

/**
 * The newest text, which the caller then shows.
 * @param {Key} key
 */
export function load(key) {
  if (place.kind !== "link") shown.set(key, lasting.get(prefixOf(place) + key) ?? "");
  return current(key);
}

/** @param {Key} key */
export const current = key => shown.get(key) ?? "";

/**
 * Saves what the user has written.
 * @param {Key} key
 * @param {string} text
 */
export function save(key, text) {
  const isOvertaken = place.kind !== "link" && (lasting.get(prefixOf(place) + key) ?? "") !== current(key);
  if (place.kind === "link" || isOvertaken) moveToCopy(isOvertaken ? "tab" : "link");
  if (place.kind === "copy") lasting.set(`${prefixOf(place)}saved`, String(Date.now()));
  remember(key, text);
}

/**
 * Saves a choice, such as the language. That is no work, so the last tab to make one wins.
 * @param {Key} key
 * @param {string} text
 */
export function remember(key, text) {
  shown.set(key, text);
  if (place.kind !== "link") lasting.set(prefixOf(place) + key, text);
  for (const listener of listeners) listener(key);
}

/** @param {"link" | "tab"} cause */
function moveToCopy(cause) {
  const copy = (place = { kind: "copy", id: crypto.getRandomValues(new BigUint64Array(1))[0].toString(36) });
  for (const [key, text] of shown.set("cause", cause)) if (text) lasting.set(prefixOf(copy) + key, text);
  history.replaceState(null, "", `#copy=${copy.id}`);
}

/** The newest come first. */
export function copies() {
  const ids = lasting.keys("copy:").flatMap(key => /^copy:(\w+):saved$/.exec(key)?.[1] ?? []);
  return ids.map(id => {
    const text = (/** @type {Key} */ key) => lasting.get(prefixOf({ kind: "copy", id }) + key) ?? "";
    return { id, saved: Number(text("saved")), language: text("language"), source: text(`draft:${text("language")}`) };
  }).sort((one, other) => other.saved - one.saved);
}

/** @param {string} id */
export const deleteCopy = id => lasting.removeAll(prefixOf({ kind: "copy", id }));

/**
 * A text that is JSON. Storage and links can hold anything, so the caller checks its shape.
 * @param {string} text
 */
export function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

addEventListener("beforeunload", event => lasting.isWhole() || event.preventDefault());
