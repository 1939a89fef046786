// The chosen language, and a draft for each language that outlasts the page.

import { callForJson } from "../shared/api.js";
import { element, fill, find } from "../shared/dom.js";
import { lasting } from "../shared/storage.js";
import * as editor from "./editor.js";

/**
 * @typedef {object} Language
 * @property {number} id
 * @property {string} slug
 * @property {string} name
 * @property {string | null} file
 * @property {string} starter
 * @property {{ language: string, version: string }} live
 * @typedef {{ language: Language, source: string }} Program
 */

const picker = find("select", "language");
/** @type {{ languages: Language[], can_wait: boolean }} */
let offer = { languages: [], can_wait: true };
/** @type {Language | undefined} */
let chosen;
/** Whether the editor holds a program from a link, which is no draft until it is edited. */
let isBorrowed = false;

export const canWait = () => offer.can_wait;

/** @returns {Program | undefined} */
export const program = () => chosen && { language: chosen, source: editor.source() };

/** @param {string | null} slug */
const named = slug => offer.languages.find(language => language.slug === slug);

/** Asks again what is installed, and gives how many languages that is. */
export async function refresh() {
  const known = JSON.stringify(offer);
  offer = await callForJson("pages/languages.json");
  offer.languages.sort((one, other) => one.name.localeCompare(other.name, "en"));
  if (JSON.stringify(offer) === known) return offer.languages.length;

  const options = offer.languages.map(({ slug, name }) => element("option", { value: slug }, name));
  if (options.length > 0) fill(picker, ...options);
  picker.disabled = options.length === 0;
  picker.value = chosen?.slug ?? "";
  const usual = named(lasting.get("language")) ?? named("python") ?? offer.languages[0];
  if (chosen || isBorrowed) choose(named(picker.value));
  else if (usual) openDraft(usual);
  return offer.languages.length;
}

/**
 * Shows a program from elsewhere, and gives whether its language is installed.
 * @param {string} slug
 * @param {string} source
 */
export function borrow(slug, source) {
  isBorrowed = true;
  choose(named(slug));
  editor.show(source, slug);
  return chosen !== undefined;
}

/** @param {Language | undefined} language */
function choose(language) {
  chosen = language;
  picker.value = language?.slug ?? "";
  find("span", "file").textContent = language?.file ?? "";
  for (const id of ["start", "reset", "copy-link", "copy-curl"]) find("button", id).disabled = !language;
}

/** @param {Language} language */
function openDraft(language) {
  isBorrowed = false;
  choose(language);
  editor.show(lasting.get(`draft:${language.slug}`) || language.starter, language.slug);
}

picker.addEventListener("change", () => {
  const language = named(picker.value);
  if (!language) return;
  lasting.set("language", language.slug);
  if (isBorrowed && !chosen) borrow(language.slug, editor.source());
  else openDraft(language);
});
find("button", "reset").addEventListener("click", () => chosen && editor.replace(chosen.starter));
editor.whenEdited(() => {
  if (!chosen) return;
  lasting.set("language", chosen.slug);
  lasting.set(`draft:${chosen.slug}`, editor.source());
});
