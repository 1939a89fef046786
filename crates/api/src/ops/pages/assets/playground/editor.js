// A textarea with line numbers, colours and indentation.

import { find } from "../shared/dom.js";
import { highlight } from "./highlight.js";
import { editFor } from "./indent.js";

/** In Chromium, the time of an insertion that can be undone grows with the square of its lines. */
const MAX_UNDOABLE_LINES = 400;

const sheet = find("div", "sheet");
let field = find("textarea", "source");
const coloured = find("pre", "coloured");
const numbers = find("pre", "line-numbers");
let slug = "";
let lineCount = 0;
/** Tab indents only for someone who has clicked or typed here, and has not pressed Esc since. */
let takesTab = false;
/** A browser reports each line that is inserted as an edit of its own. Only the whole is heeded. */
let isApplying = false;

export const source = () => field.value;

/**
 * @param {string} text
 * @param {string} languageSlug
 */
export function show(text, languageSlug) {
  slug = languageSlug;
  // The browser's history of edits belongs to the field. In a new one, Ctrl+Z cannot bring back another program.
  const [old, hadFocus] = [field, document.activeElement === field];
  field = /** @type {HTMLTextAreaElement} */ (old.cloneNode());
  field.value = text;
  old.replaceWith(field);
  field.setSelectionRange(0, 0);
  if (hadFocus) field.focus();
  paint();
}

/** @param {string} reason Why there is nothing to edit. With none, there is. */
export function lock(reason) {
  field.readOnly = reason !== "";
  field.placeholder = reason;
}

/**
 * As if it were typed, so that it can be undone.
 * @param {string} text
 */
export function replace(text) {
  field.focus();
  apply({ from: 0, to: field.value.length, text, selection: [0, 0] });
}

/** @param {() => void} listener */
export const whenEdited = listener => sheet.addEventListener("input", () => isApplying || listener());

function paint() {
  coloured.replaceChildren(...highlight(field.value, slug));
  const lines = field.value.split("\n").length;
  if (lines !== lineCount) numbers.textContent = Array.from({ length: lines }, (_, at) => at + 1).join("\n");
  lineCount = lines;
  follow();
}

function follow() {
  coloured.style.translate = `${-field.scrollLeft}px ${-field.scrollTop}px`;
  numbers.style.translate = `0 ${-field.scrollTop}px`;
}

/** @param {import("./indent.js").Edit} edit */
function apply({ from, to, text, selection }) {
  if (text === field.value.slice(from, to)) return;
  field.setSelectionRange(from, to);
  isApplying = true;
  if (text.split("\n").length > MAX_UNDOABLE_LINES) field.setRangeText(text);
  // Though it is deprecated, nothing else keeps the history that Ctrl+Z walks.
  else document.execCommand(text ? "insertText" : "delete", false, text);
  isApplying = false;
  if (selection) field.setSelectionRange(...selection);
  field.dispatchEvent(new Event("input", { bubbles: true }));
}

sheet.addEventListener("keydown", event => {
  if (event.isComposing || event.ctrlKey || event.metaKey || event.altKey || event.key === "Shift") return;
  if (event.key !== "Tab") takesTab = event.key !== "Escape";
  const edit = takesTab && !field.readOnly && editFor(event, field);
  if (!edit) return;
  event.preventDefault();
  apply(edit);
});
sheet.addEventListener("pointerdown", () => (takesTab = true));
sheet.addEventListener("focusout", () => (takesTab = false));
whenEdited(paint);
sheet.addEventListener("scroll", follow, { capture: true });
paint();
