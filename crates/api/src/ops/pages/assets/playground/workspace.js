// The chosen language, and the program in the editor.

import { causeOf, read } from "../shared/api.js";
import { element, fill, find, notify } from "../shared/dom.js";
import { lasting, ofThisTab } from "../shared/storage.js";
import * as drafts from "./drafts.js";
import * as editor from "./editor.js";
import { starterFor, termsOf } from "./problem.js";

/**
 * @typedef {{ cpu_time_limit: number, wall_time_limit: number, memory_limit: number }} Limits
 * @typedef {object} Language
 * @property {number} id
 * @property {string} slug
 * @property {string} name
 * @property {string | null} file
 * @property {string} starter
 * @property {boolean} calls_functions
 * @property {Limits} limits
 * @property {{ language: string, version: string, wall_time_limit: number } | null} live
 *   A multi-file program cannot be run live, and has no source to edit.
 * @typedef {{ language: Language, source: string }} Program
 */

const USUAL = "python";
const picker = find("select", "language");
const undoButton = find("button", "undo-reset");
/** @type {{ languages: Language[], can_wait: boolean, defaults?: Limits }} */
let offer = { languages: [], can_wait: true };
/** The editor has a draft even before the server has said which languages there are. */
let slug = USUAL;
let starter = "";

export const canWait = () => offer.can_wait;
export const defaultLimits = () => offer.defaults;

const usable = () => offer.languages.filter(language => termsOf(language.slug));
const chosen = () => usable().find(language => language.slug === slug);

/** @returns {Program | undefined} */
export function program() {
  const language = chosen();
  return language && { language, source: editor.source() };
}

/** Asks again what is installed, and gives how many languages that is. */
export async function refresh() {
  const known = JSON.stringify(offer);
  offer = await read("pages/languages.json");
  offer.languages.sort((one, other) => one.name.localeCompare(other.name, "en"));
  if (JSON.stringify(offer) !== known) await settle();
  return offer.languages.length;
}

/**
 * Shows the program of the work that was just opened.
 * @param {string} [wanted] A language that its link names.
 */
export const openProgram = wanted => openDraft(wanted || drafts.load("language") || lasting.get("language") || USUAL);

/** @param {string} wanted */
function openDraft(wanted) {
  slug = wanted;
  editor.show(drafts.load(`draft:${slug}`), slug);
  return settle();
}

/**
 * Fits the controls to the languages, and fills an empty editor with the starter code.
 * @returns {Promise<void>}
 */
async function settle() {
  const [language, choices] = [chosen(), usable().filter(it => it.live)];
  const isFree = !language && editor.source() === "" && drafts.currentPlace().kind !== "link";
  if (isFree && choices.length > 0) return openDraft((choices.find(it => it.slug === USUAL) ?? choices[0]).slug);

  const isListed = choices.some(it => it === language);
  if (offer.languages.length > 0) {
    fill(picker, ...choices.map(it => element("option", { value: it.slug }, it.name)),
      !isListed && element("option", { value: slug }, language?.name ?? `${slug} (not available)`));
    picker.value = slug;
  }
  picker.disabled = choices.length === 0;
  find("span", "file").textContent = language?.live ? language.file : "";
  editor.lock(language && !language.live ? "This program is made of several files." : "");
  for (const id of ["start", "copy-link", "copy-curl"]) find("button", id).disabled = !language;
  find("button", "reset").disabled = true;
  drafts.remember("language", slug);
  showUndo();
  if (!language?.live) return;

  const place = drafts.currentPlace();
  const code = await starterFor(language).catch(error => void notify(causeOf(error)));
  if (code === undefined || chosen()?.slug !== language.slug || drafts.currentPlace() !== place) return;
  starter = code;
  find("button", "reset").disabled = false;
  if (editor.source() === "") editor.show(starter, slug);
}

/** Where the program that Reset took away is kept. */
const resetKey = () => `reset:${location.hash}:${slug}`;
const showUndo = () => (undoButton.hidden = !ofThisTab.get(resetKey()));

/**
 * Whatever the user wrote can be had back, even what was written after a Reset.
 * @param {string} text
 */
function swapFor(text) {
  const before = editor.source();
  if (before === text) return;
  editor.replace(text);
  ofThisTab.set(resetKey(), before === starter ? "" : before);
  showUndo();
}

picker.addEventListener("change", () => {
  // A program whose language is missing here goes along to another, unless that has a draft.
  const stray = chosen() ? "" : editor.source();
  if (stray && !drafts.load(`draft:${picker.value}`)) drafts.remember(`draft:${picker.value}`, stray);
  openDraft(picker.value);
});
find("button", "reset").addEventListener("click", () => swapFor(starter));
undoButton.addEventListener("click", () => swapFor(ofThisTab.get(resetKey()) ?? ""));
editor.whenEdited(() => drafts.save(`draft:${slug}`, editor.source()));
