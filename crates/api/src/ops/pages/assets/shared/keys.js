// The caller's API keys. They travel in headers, and are never put in an address or a copied text.

import { find } from "./dom.js";
import { ofThisTab } from "./storage.js";

/** @typedef {"authentication" | "authorization"} Kind */

/** @type {Kind[]} */
const KINDS = ["authentication", "authorization"];
const server = document.documentElement.dataset;
const dialog = find("dialog", "keys");

export const needsKey = server.needsKey === "true";

/** @param {Kind} kind */
export const apiKey = kind => ofThisTab.get(kind) ?? "";

/** The key that lets the caller in. Where only tenants' keys close a server, the operator has just its own. */
export const admission = () => apiKey("authentication") || apiKey("authorization");

/** @param {Kind} kind */
export const headerName = kind => server[kind] ?? "";

/** @returns {[string, string][]} */
export function keyHeaders() {
  // A header takes one byte for each character, and the server compares UTF-8.
  const bytewise = (/** @type {string} */ text) => String.fromCharCode(...new TextEncoder().encode(text));
  return KINDS.filter(apiKey).map(kind => [headerName(kind), bytewise(apiKey(kind))]);
}

/**
 * Gives whether keys were saved. All who ask at once share one dialog.
 * @param {string} reason
 * @param {Kind} wanted
 * @returns {Promise<boolean>}
 */
export function askForKeys(reason = "", wanted = "authentication") {
  if (!dialog.open) {
    find("p", "keys-reason").textContent = reason;
    for (const kind of KINDS) find("input", kind).value = apiKey(kind);
    dialog.returnValue = "";
    dialog.showModal();
    find("input", wanted).select();
  }
  return new Promise(resolve => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "saved"), { once: true });
  });
}

export const isAskingForKeys = () => dialog.open;

/** @param {() => void} listener */
export function whenKeysChange(listener) {
  dialog.addEventListener("close", () => dialog.returnValue === "saved" && listener());
}

find("button", "keys-cancel").addEventListener("click", () => dialog.close());
find("form", "keys-form").addEventListener("submit", event => {
  event.preventDefault();
  for (const kind of KINDS) ofThisTab.set(kind, find("input", kind).value.trim());
  dialog.close("saved");
});
