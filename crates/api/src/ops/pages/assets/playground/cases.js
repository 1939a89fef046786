// The test cases and their results. Only a page of them has cards, so thousands cost no more than a few.

import { element, fill, find } from "../shared/dom.js";
import { count } from "../shared/format.js";
import { Card } from "./card.js";
import * as drafts from "./drafts.js";

/**
 * With a function, its two texts are the arguments and the expected value.
 * @typedef {{ stdin: string, expected_output: string, more?: Record<string, unknown> }} Case
 * @typedef {{ given: Case | null, result?: import("./submission.js").CaseResult }} Row
 */

const MAX_CASES = 10_000;
const PAGE_LENGTH = 50;
/** Every starter program passes it. */
const FIRST = { stdin: "", expected_output: "hello, world" };

const list = find("div", "cases");
const scroller = find("div", "scroller");
const functionField = find("input", "function");
const pagePicker = find("select", "page");
const addButton = find("button", "add-case");
const undoButton = find("button", "undo-remove");
/** @type {Row[]} */
let rows = [];
/** @type {Row[]} The rows as they were sent, which the user may have changed since. */
let judged = [];
/** @type {Map<Row, Card>} */
let cards = new Map();
/** @type {{ row: Row, index: number }[]} */
let removed = [];
let page = 0;
let isOutdated = false;

export const cases = () => rows.flatMap(row => row.given ?? []);

export function functionText() {
  const text = functionField.value.trim();
  return { text, isClass: Boolean(drafts.parsed(text)?.class) };
}

/**
 * The cases in something that was stored or came in a link, if it has the shape.
 * @param {unknown} value
 * @returns {(Case | null)[] | undefined}
 */
export function asCases(value) {
  const fits = Array.isArray(value) && value.length <= MAX_CASES &&
    value.every(it => it === null || (typeof it?.stdin === "string" && typeof it.expected_output === "string"));
  return fits ? value : undefined;
}

/** Shows the cases of the work that was just opened. A problem's are its own, and cannot be edited. */
export function openCases() {
  const isFixed = drafts.current("problem") !== "";
  const saved = isFixed ? [] : asCases(drafts.parsed(drafts.load("cases"))) ?? [{ ...FIRST }];
  functionField.value = drafts.load("function");
  find("label", "calling").hidden = find("div", "case-actions").hidden = isFixed;
  [rows, judged, removed] = [saved.map(given => ({ given })), [], []];
  showPage(0);
}

/** Drops the rows that only a result had filled, which are no part of a new submission. */
export function dropUnknownCases() {
  if (rows.every(row => row.given)) return;
  rows = rows.filter(row => row.given);
  showPage(page);
}

/** Clears the cards for new results, and gives their number. They stay in place, and so does the focus. */
export function awaitResults() {
  [judged, isOutdated] = [[...rows], false];
  for (const row of rows) row.result = undefined;
  showResults();
  return rows.length;
}

/**
 * @param {number} first The index of the first of them.
 * @param {import("./submission.js").CaseResult[]} results
 */
export function setResults(first, results) {
  const known = judged.length;
  while (judged.length < first + results.length) rows.push((judged[judged.length] = { given: null }));
  results.forEach((result, at) => {
    const row = judged[first + at];
    row.result = result;
    cards.get(row)?.show(result, isOutdated);
  });
  if (judged.length === known) return;
  if (cards.size < PAGE_LENGTH) showPage(page);
  else showPager();
}

export function outdateResults() {
  isOutdated = true;
  showResults();
}

function showResults() {
  for (const [row, card] of cards) card.show(row.result, isOutdated);
}

/** Brings the first case that failed into view, and its first difference. */
export function showFirstFailure() {
  const index = rows.findIndex(({ result }) => result && !["accepted", "skipped"].includes(result.verdict));
  if (index < 0 || isOutdated) return;
  const wanted = Math.floor(index / PAGE_LENGTH);
  if (wanted !== page) showPage(wanted);
  const card = cards.get(rows[index])?.node;
  const line = card?.querySelector("del, ins");
  // Each step keeps what it can of the one before.
  for (const part of [card, line?.nextElementSibling, line, line?.querySelector("mark")]) part?.scrollIntoView({ block: "nearest" });
}

/** @param {number} wanted */
function showPage(wanted) {
  page = Math.max(0, Math.min(wanted, pageCount() - 1));
  const { text, isClass } = functionText();
  const kind = isClass ? "class" : text ? "function" : "streams";
  cards = new Map(rows.slice(page * PAGE_LENGTH, (page + 1) * PAGE_LENGTH).map((row, at) =>
    [row, new Card(page * PAGE_LENGTH + at, row.given, kind, { edited: save, remove: () => remove(row) })]));
  showResults();
  fill(list, ...Array.from(cards.values(), card => card.node));
  addButton.disabled = rows.length >= MAX_CASES;
  undoButton.hidden = removed.length === 0 || addButton.disabled;
  showPager();
}

const pageCount = () => Math.ceil(rows.length / PAGE_LENGTH);

function showPager() {
  find("nav", "pager").hidden = pageCount() < 2;
  fill(pagePicker, ...Array.from({ length: pageCount() }, (_, at) =>
    element("option", { value: at }, `Cases ${count(at * PAGE_LENGTH + 1)} to ${count(Math.min((at + 1) * PAGE_LENGTH, rows.length))}`)));
  pagePicker.value = String(page);
}

/** @param {number} wanted */
function turnTo(wanted) {
  showPage(wanted);
  scroller.scrollTo(0, 0);
}

const save = () => drafts.save("cases", JSON.stringify(cases()));

/** @param {Row} row */
function remove(row) {
  removed.push({ row, index: rows.indexOf(row) });
  rows = rows.filter(other => other !== row);
  save();
  showPage(page);
  addButton.focus({ preventScroll: true });
}

/** @param {{ row: Row, index: number } | undefined} added */
function insert(added) {
  if (!added) return;
  rows.splice(added.index, 0, added.row);
  save();
  showPage(Math.floor(rows.indexOf(added.row) / PAGE_LENGTH));
  cards.get(added.row)?.node.querySelector("textarea")?.focus();
}

addButton.addEventListener("click", () => insert({ row: { given: { stdin: "", expected_output: "" } }, index: rows.length }));
undoButton.addEventListener("click", () => insert(removed.pop()));
functionField.addEventListener("input", () => {
  drafts.save("function", functionField.value);
  showPage(page);
});
pagePicker.addEventListener("change", () => turnTo(Number(pagePicker.value)));
find("button", "earlier-cases").addEventListener("click", () => turnTo(page - 1));
find("button", "later-cases").addEventListener("click", () => turnTo(page + 1));
